"""Fit the matchers' weights, into `capscout/core/relevance/data/weights.json`.

    python -m benchmarks.fit [--model FOLDER] [--lexical]

It uses the half of each labelled set that is not held out, `twins.jsonl` and `replies.jsonl`.
The semantic matcher needs its model (`capscout sync --model`).
"""

import argparse
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import datasets
from benchmarks.datasets import Task
from capscout import Candidate, Settings
from capscout.core import relevance
from capscout.core.relevance.conflicts import KINDS, conflicts
from capscout.core.relevance.document import document_of
from capscout.core.relevance.overlap import Measures, overlap
from capscout.core.relevance.scale import strengths
from capscout.core.relevance.task import parse_task
from capscout.index.term_index import TermIndexWriter, probe_for
from capscout.semantic import semantic_matcher

FILE = Path(relevance.__file__).with_name("data") / "weights.json"
# What one task of each set weighs. Small sets would otherwise have no say.
WEIGHTS = {"tasks": 3, "everyday": 4, "tools": 1, "functions": 0.7, "routing": 2.5, "own": 2.5}
WEIGHTS["replies"] = 0.3
TWIN, NO_FIT, WRONG, WHOLLY = 0.8, 2.5, 5, 4
MISLABELLED = 0.02
RIDGE = 0.03
EXACT_FROM = 0.78  # the chance of being right
# What a verdict weighs besides closeness. With more, the closest would often stand behind others.
OF_THE_TASK = ("start", "task_weight", "task_weight_root", "lacks_particulars")
FITS_BY = (
    *OF_THE_TASK,
    *KINDS,
    *("description_length", "lengths_together", "covered_subjects", "asked_name_nearly"),
    *("lacks_action_without_body", "lacks_subjects", "lacks_call_for_its_subject"),
)
EXACT_BY = (*OF_THE_TASK, "lacks_claim_in_few_words", "asked_opening_in_few_words")

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Case(NamedTuple):
    weight: float
    task: Task
    pool: Sequence[Candidate]


class Table(NamedTuple):
    case: Case
    rows: np.ndarray
    right: np.ndarray
    wrong: np.ndarray


def cases(nearest: Callable[..., list[int]] | None) -> Iterator[Case]:
    indexes = {}
    sets = datasets.SETS | {"replies": ("skills/corpus.jsonl", "replies.jsonl")}
    for name, (corpus, queries) in sets.items():
        pool = datasets.corpus(corpus)
        if corpus not in indexes:
            writer = TermIndexWriter()
            for candidate in pool:
                writer.add(candidate)
            indexes[corpus] = writer.finish()
        for task in (
            task for task in datasets.tasks(queries) if name == "replies" or not task.held_out
        ):
            rows = [row for _, row in indexes[corpus].best(probe_for(task.text), 30)]
            rows += nearest(task.text, pool, 30, math.inf) if nearest else ()
            if rows:
                yield Case(WEIGHTS[name], task, [pool[row] for row in dict.fromkeys(rows)])
    for twin in datasets.twins("twins.jsonl"):
        own = frozenset([twin.candidate.id])
        yield Case(TWIN, Task("", twin.does, own), [twin.candidate])
        yield Case(TWIN / NO_FIT, Task("", twin.does_not, frozenset()), [twin.candidate])


def table(case: Case, more: Sequence[Sequence[float]]) -> Table:
    need = parse_task(case.task.text)
    rows = [
        [*strengths(conflicts(need, offer)), *overlap(need, offer).measures, *own]
        for offer, own in zip(map(document_of, case.pool), more, strict=True)
    ]
    ids = [candidate.id for candidate in case.pool]
    marks = (np.isin(ids, list(chosen)) for chosen in (case.task.relevant, case.task.wrong))
    return Table(case, np.array(rows), *marks)


def ranking(tables: Sequence[Table]) -> Loss:
    """That a labelled candidate comes first."""
    useful = [each for each in tables if each.right.any() and len(each.right) > 1]
    rows, right = np.vstack([t.rows for t in useful]), np.concatenate([t.right for t in useful])
    sizes, weights = [len(t.right) for t in useful], np.array([t.case.weight for t in useful])
    starts, task = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)

    def loss(by: np.ndarray) -> tuple[float, np.ndarray]:
        odds = rows @ by
        chance = np.exp(odds - np.maximum.reduceat(odds, starts)[task])
        chance /= np.add.reduceat(chance, starts)[task]
        hit = np.add.reduceat(chance * right, starts)
        smoothed = hit + MISLABELLED / 30
        pull = (weights / smoothed)[task] * chance * (hit[task] - right)
        return -weights @ np.log(smoothed), rows.T @ pull

    return loss


def choosing(examples: Sequence[tuple[Sequence[float], bool, float]]) -> Loss:
    """That the odds are above 0 for the true ones. Each is a row, its truth and its weight."""
    rows, truth, weights = map(np.array, zip(*examples, strict=True))
    signs = 2 * truth - 1

    def loss(by: np.ndarray) -> tuple[float, np.ndarray]:
        chance = expit(signs * (rows @ by))
        smoothed = chance + MISLABELLED
        pull = -weights * signs * chance * (1 - chance) / smoothed
        return -weights @ np.log(smoothed), rows.T @ pull

    return loss


def solve(names: Sequence[str], *losses: tuple[float, Loss]) -> np.ndarray:
    """Sharing more can only help, and lacking or clashing can only harm."""

    def bounds(name: str) -> tuple[float | None, float | None]:
        if name.startswith(("covered", "asked", "alike", "odds")):
            return 0, None
        return (None, 0) if name.startswith(("lacks", *KINDS)) else (None, None)

    def total(by: np.ndarray) -> tuple[float, np.ndarray]:
        parts = [(share, *loss(by)) for share, loss in losses]
        value = RIDGE * by @ by + sum(share * value for share, value, _ in parts)
        return value, 2 * RIDGE * by + sum(share * slope for share, _, slope in parts)

    limits = list(map(bounds, names))
    return minimize(total, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=limits).x


def verdicts(tables: Sequence[Table], by: np.ndarray) -> Iterator[tuple[np.ndarray, bool, float]]:
    """The best that should fit, or else the best that should not.

    Some prompts ask for just what their `wrong` skill says that it does, and its publisher only
    thinks it not needed. No reading of the text can learn from those, so they are left out.
    """
    usual = np.median([(t.rows[t.right] @ by).max() for t in tables if t.right.any()])
    for case, rows, right, wrong in tables:
        among = right if case.task.relevant else wrong if case.task.wrong else ~right
        weight = 1 if case.task.relevant else WRONG if case.task.wrong else NO_FIT
        if among.any() and not (case.task.wrong and (rows[among] @ by).max() > usual):
            yield rows[among][(rows[among] @ by).argmax()], bool(right.any()), case.weight * weight


def exactness(
    tables: Sequence[Table], closeness: np.ndarray, fits: np.ndarray
) -> Iterator[tuple[np.ndarray, bool, float]]:
    """The first few that fit, and whether each is a labelled one."""
    for case, rows, right, _ in (each for each in tables if not each.case.task.wrong):
        odds = rows @ closeness
        standing = (odds * fits[0] + rows @ fits[1:] > 0) & (rows[:, : len(KINDS)].max(1) < 0.25)
        for place, at in enumerate([at for at in np.argsort(-odds) if standing[at]][:3]):
            # Only a twin's label says that it does the whole task.
            yield rows[at], right[at], case.weight * (WHOLLY if len(rows) == 1 else 1 / (1 + place))


def fit_scale(tables: Sequence[Table], names: Sequence[str]) -> dict[str, dict[str, float]]:
    order = ranking(tables)
    first_try = choosing(list(verdicts(tables, solve(names, (1, order)))))
    closeness = solve(names, (1, order), (0.03, first_try))

    def verdict(
        examples: Iterable[tuple[np.ndarray, bool, float]], by: Sequence[str]
    ) -> np.ndarray:
        kept = np.array([True, *(name in by for name in names)])
        rows = [(np.array([row @ closeness, *row]) * kept, *rest) for row, *rest in examples]
        return solve(["odds", *names], (1, choosing(rows)))

    fits = verdict(verdicts(tables, closeness), FITS_BY)
    exact = verdict(exactness(tables, closeness, fits), EXACT_BY)
    exact[1 + names.index("start")] -= math.log(EXACT_FROM / (1 - EXACT_FROM))
    return {
        "closeness": dict(zip(names, closeness, strict=True)),
        "fits": dict(zip(["odds", *names], fits, strict=True)),
        "exact": dict(zip(["odds", *names], exact, strict=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", type=Path, help="the model's folder, if not the downloaded one")
    parser.add_argument("--lexical", action="store_true", help="leave the semantic weights alone")
    options = parser.parse_args()
    names, weights = [*KINDS, *Measures._fields], json.loads(FILE.read_text())
    tables = [table(case, [()] * len(case.pool)) for case in cases(None)]
    weights |= {f"lexical {part}": by for part, by in fit_scale(tables, names).items()}
    if not options.lexical:
        matcher = semantic_matcher(Settings(model=options.model))
        tables = [
            table(case, likeness)
            for case in cases(matcher.nearest)
            if (likeness := matcher.likeness(case.task.text, case.pool, math.inf))
        ]
        names += matcher.likeness("a", tables[0].case.pool, math.inf)[0]._fields
        weights |= {f"semantic {part}": by for part, by in fit_scale(tables, names).items()}
    rounded = {part: {k: round(v, 3) + 0.0 for k, v in by.items()} for part, by in weights.items()}
    FILE.write_text(json.dumps(rounded, indent=1) + "\n")
    print("fitted:", ", ".join(weights))


if __name__ == "__main__":
    main()
