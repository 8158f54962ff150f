"""Refit the matchers' models, the classifier of mentions and the conversational words.

    python -m benchmarks.fit [--matcher lexical|semantic]... [--model FOLDER] [--ablate]

Every figure is out of fold: it comes from a model that saw neither that publisher's prompts nor
that repository's turns. The semantic matcher needs its model (`capscout sync --model`).
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.chart import curve_chart
from benchmarks.fit.ablation import ablate_inputs, ablate_rules
from benchmarks.fit.cases import cases
from benchmarks.fit.mentions import fit_mentions
from benchmarks.fit.report import Outcome
from benchmarks.fit.table import Table, conversation_shares
from benchmarks.fit.training import (
    NETWORK,
    RANKER,
    SEMANTIC_RANKER,
    Signs,
    as_data,
    fit,
    fit_each_fold,
    fit_ranker,
    out_of_fold,
)
from capscout import Settings
from capscout.core import relevance
from capscout.index.semantic import semantic_matcher

DATA = Path(relevance.__file__).with_name("data")
CHART = Path(__file__).parents[2] / "docs" / "internals" / "hook.svg"


def write_talk_table() -> None:
    by_share = defaultdict(list)
    for term, share in conversation_shares().items():
        by_share[share].append(term)
    lines = (f"{share} {' '.join(by_share[share])}\n" for share in sorted(by_share, reverse=True))
    (DATA / "talk.txt").write_text("".join(lines), encoding="utf-8")


def refit(matcher: str, table: Table, ranker: Signs) -> Outcome:
    everything = np.full(len(table.kind), True)
    table.find_conflicts(fit_ranker(table, ranker, everything).of(table.features))
    model = fit(table, ranker, NETWORK, everything)
    parts = (f' "{name}": {json.dumps(part)}' for name, part in as_data(model).items())
    (DATA / f"{matcher}.json").write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")
    outcome = Outcome(table, *out_of_fold(table, fit_each_fold(table, ranker, NETWORK)))
    print(f"\n{matcher.upper()}, out of fold")
    outcome.show()
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--matcher", action="append", choices=["lexical", "semantic"])
    parser.add_argument("--model", type=Path, help="the model's folder, if not the downloaded one")
    parser.add_argument(
        "--ablate", action="store_true", help="also measure what each input and rule earns"
    )
    options = parser.parse_args()
    (DATA / "mentions.txt").write_text(fit_mentions(), encoding="utf-8")
    write_talk_table()
    for matcher in options.matcher or ("lexical", "semantic"):
        semantic = semantic_matcher(Settings(model=options.model)) if matcher != "lexical" else None
        table = Table(list(cases(semantic)), semantic)
        outcome = refit(matcher, table, SEMANTIC_RANKER if semantic else RANKER)
        if not semantic:
            curve = [outcome.hook(threshold) for threshold in np.arange(0.15, 0.9, 0.01)]
            CHART.write_text(curve_chart(curve, outcome.hook()), encoding="utf-8")
        if options.ablate and not semantic:
            ablate_inputs(table)
            ablate_rules(table)


if __name__ == "__main__":
    main()
