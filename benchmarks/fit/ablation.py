"""Measure what each of the model's inputs, and each hand-set rule and constant, earns.

The losses are out of fold, and lower is better. Whatever raises neither of them should go, unless a
test shows a case that needs it and that the labelled sets lack, or it bounds the time.
"""

import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pkgutil import resolve_name
from types import CodeType, FunctionType
from unittest.mock import patch

from benchmarks.asking import row
from benchmarks.fit.report import Outcome
from benchmarks.fit.table import Table
from benchmarks.fit.training import NETWORK, RANKER, fit_each_fold, out_of_fold
from capscout.core.relevance import document, tables, task
from capscout.core.relevance.text import mentions, spelling

PACKAGE = "capscout.core.relevance"
# The modules whose numbers are each turned off in turn.
MODULES = ("document", "overlap", "features", "task", "frame", "conflicts", "text.spelling")
_NEVER = "(?!)"
# Each rule, by its path in the package, with a value that turns it off.
RULES = {
    "document._KINDS": frozenset(),
    "document._AVOIDED": _NEVER,
    "task.is_light_verb": lambda _: False,
    "task._VALUE": _NEVER,
    "task._other_spellings": lambda *_: (),
    "task.is_remark": lambda _: False,
    "frame._context": lambda _: frozenset(),
    "frame._BOTH_WAYS": _NEVER,
    "frame._BEFORE_EXAMPLES": frozenset(),
    "frame._TO_AFTER_VERB": {},
    "frame._LINKS": frozenset(),
    "text.clauses._PARTICLES": frozenset(),
    "text.clauses._STARTS_A_STATEMENT": frozenset(),
    "text.disclaimers._DISCLAIMER": _NEVER,
}
_ONE_CASE_IN, _CANDIDATES = 4, 4

Change = tuple[str, AbstractContextManager]


def ablate_inputs(table: Table) -> None:
    row("Without each input", "ranker", "network", "Hit@1", "noise", "names")
    for name in ["(all are kept)", *(RANKER | NETWORK)]:
        parts = ({k: sign for k, sign in part.items() if k != name} for part in (RANKER, NETWORK))
        _show(name, Outcome(table, *out_of_fold(table, fit_each_fold(table, *parts))))


def ablate_rules(table: Table) -> None:
    """Compute the features of a sample again with each rule or number off, and refit on them."""
    score, _ = out_of_fold(table, fit_each_fold(table, RANKER, NETWORK))
    is_kept = iter((table.places(score) < _CANDIDATES) | table.right | table.wrong)
    shortened = [
        c._replace(candidates=[each for each in c.candidates if next(is_kept)]) for c in table.cases
    ]
    rules = ((path, patch(f"{PACKAGE}.{path}", value)) for path, value in RULES.items())
    row("Without each rule or number", "ranker", "network", "Hit@1", "noise", "names")
    known_bodies = cache(document.Body)
    for label, change in [("(all are kept)", nullcontext()), *rules, *_numbers()]:
        for each in (task.parse_task, mentions.read_mentions, tables.rarity, spelling.corrected):
            each.cache_clear()
        body = document.Body if "Body" in label else known_bodies
        with change, patch.object(document, "_documents", {}), patch.object(document, "Body", body):
            try:
                sample = Table(shortened[::_ONE_CASE_IN])
                sample.find_conflicts(sample.features["words_mentioned"])
            except (ArithmeticError, LookupError, ValueError):
                row(label, "is needed")  # It is a position or a count, and not a weight.
                continue
        _show(label, Outcome(sample, *out_of_fold(sample, fit_each_fold(sample, RANKER, NETWORK))))


def _numbers() -> Iterator[Change]:
    """Yield a change for each named constant, and for each number that is written in a function."""
    for name in MODULES:
        module = resolve_name(f"{PACKAGE}.{name}")
        for key, value in vars(module).items():
            if key.startswith("_") and type(value) in (int, float):
                yield f"{name}.{key}", patch.object(module, key, _turned_off(value))
        classes = [each for _, each in inspect.getmembers(module, inspect.isclass)]
        for owner in (module, *classes):
            for function in map(inspect.unwrap, filter(callable, vars(owner).values())):
                if inspect.isfunction(function) and function.__module__ == module.__name__:
                    for number, code in _without_each_number(function.__code__):
                        label = f"{name}.{function.__qualname__}: {number}"
                        yield label, _with_code(function, code)


@contextmanager
def _with_code(function: FunctionType, code: CodeType) -> Iterator[None]:
    original, function.__code__ = function.__code__, code
    try:
        yield
    finally:
        function.__code__ = original


def _without_each_number(code: CodeType) -> Iterator[tuple[float, CodeType]]:
    for at, value in enumerate(code.co_consts):
        changes = _without_each_number(value) if isinstance(value, CodeType) else []
        if type(value) in (int, float) and abs(value) not in (0, 1):
            changes = [(value, _turned_off(value))]
        for number, new in changes:
            constants = (*code.co_consts[:at], new, *code.co_consts[at + 1 :])
            yield number, code.replace(co_consts=constants)


def _turned_off(number: float) -> float:
    """Make a fraction vanish, and an exponent of two linear. Put any other number out of reach."""
    return number / 1000 if isinstance(number, float) else 1 if number == 2 else number * 10


def _show(label: str, outcome: Outcome) -> None:
    row(label, *(f"{loss:.4f}" for loss in outcome.log_losses()), outcome.hit(), *outcome.hook())
