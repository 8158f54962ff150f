"""How often the arguments that are read from a task are the labelled ones.

    python -m benchmarks.tool_calls --leaderboard FOLDER [--show-wrong]

The folder is `berkeley-function-call-leaderboard/bfcl_eval/data` of ShishirPatil/gorilla
(Apache-2.0). Only its `live_multiple` tasks are read. Each task is put to its labelled function,
and text is compared as the leaderboard does: without letter case, spaces and some punctuation.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.datasets import tasks
from capscout.tools.calls.arguments import fill_arguments
from capscout.tools.calls.literals import is_date
from capscout.tools.calls.parameter import Parameter
from capscout.tools.schema import standard_schema

FILE, TARGET = "BFCL_v4_live_multiple.json", 0.95
DEFAULTS = "defaults, which are not read"


class Reading(NamedTuple):
    kind: str
    held_out: bool
    is_right: bool
    story: str


def by_id(path: Path) -> dict[str, dict]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {row["id"]: row for row in rows}


def comparable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(comparable, value))
    return re.sub(r"[ ,./\-_*^]", "", value).lower() if isinstance(value, str) else value


def kind_of(parameter: Parameter) -> str:
    if "enum" in parameter.schema or "enum" in parameter.item.schema:
        return "a choice from an enum"
    if parameter.types & {"integer", "number"}:
        return "a number"
    return "a date" if is_date(parameter) else "other text, lists and flags"


def readings(folder: Path) -> Iterator[Reading]:
    questions, answers = by_id(folder / FILE), by_id(folder / "possible_answer" / FILE)
    for task in (task for task in tasks("functions/queries.jsonl") if task.id in answers):
        [(name, labelled)] = answers[task.id]["ground_truth"][0].items()
        function = next(f for f in questions[task.id]["function"] if f["name"] == name)
        schema = standard_schema(function["parameters"])
        parameters = Parameter.of("", schema, schema).members
        filled = fill_arguments(schema, {}, task.text)
        for key, value in filled.arguments.items():
            # The empty string among a label's values says that the argument may be left out.
            allowed = labelled.get(key, [""])
            is_default = key in filled.defaults
            is_right = comparable(value) in comparable(allowed) or (is_default and "" in allowed)
            story = f"{key}={value!r}, not {allowed}: {task.text:.200}"
            kind = DEFAULTS if is_default else kind_of(parameters[key])
            yield Reading(kind, task.held_out, is_right, story)


def main() -> bool:
    parser = argparse.ArgumentParser()
    parser.add_argument("--leaderboard", type=Path, required=True)
    parser.add_argument("--show-wrong", action="store_true", help="those of the tuning half")
    options = parser.parse_args()
    results: dict[str, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
    for each in readings(options.leaderboard):
        for kind in [DEFAULTS] if each.kind == DEFAULTS else ["all", each.kind]:
            results[kind][each.held_out].append(each.is_right)
        if options.show_wrong and not (each.is_right or each.held_out or each.kind == DEFAULTS):
            print(each.story)
    print(f"{f'Right, of those read (target: {TARGET:.0%})':40}{'tuning':>20}{'held out':>20}")
    for kind, halves in sorted(results.items()):
        cells = (f"{sum(h)} of {len(h)}, {sum(h) / max(1, len(h)):.1%}" for h in halves)
        print(f"{kind:40}" + "".join(f"{cell:>20}" for cell in cells))
    del results[DEFAULTS]
    return any(sum(a + b) < TARGET * len(a + b) for a, b in results.values())


if __name__ == "__main__":
    sys.exit(main())
