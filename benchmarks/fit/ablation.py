"""Measure what each of the model's inputs, and each hand-set rule and constant, earns.

The losses are out of fold, and lower is better. Whatever raises neither of them should go, unless a
test shows a case that needs it and that the labelled sets lack.
"""

from functools import cache
from unittest.mock import patch

from benchmarks.asking import row
from benchmarks.fit.report import Outcome
from benchmarks.fit.table import Table
from benchmarks.fit.training import NETWORK, RANKER, fit_each_fold, out_of_fold
from capscout.core.relevance import document, task

_NEVER = "(?!)"
# Each rule or constant, by its path in `capscout.core.relevance`, with a value that turns it off.
NEUTRAL = {
    "document._IN_NAME": 0.01,
    "document._LENGTH_DECAY": 0,
    "document._POSITION_DECAY": 0,
    "document._KINDS": frozenset(),
    "overlap._HALF_WEIGHT_SHARE": 1e9,
    "overlap._MENTIONS_IN_DESCRIPTION": 1,
    "overlap._PADDING_DECAY": 0,
    "overlap._DAMPING": 0,
    "task._MAX_TERMS": 200,
    "task._MAX_PASTED_TERMS": 0,
    "task._MAX_TYPOS": 0,
    "task._REPETITION_POWER": 0,
    "task.is_light_verb": lambda _: False,
    "task._SYNONYM_STRENGTH": 0,
    "task._MIN_SUBJECT": 0,
    "task._VALUE": _NEVER,
    "task._FILE_NAME": _NEVER,
    "task._other_spellings": lambda *_: (),
    "task.is_remark": lambda _: False,
    "frame._context": lambda _: frozenset(),
    "frame._BOTH_WAYS": _NEVER,
    "frame._BEFORE_EXAMPLES": frozenset(),
    "frame._TO_AFTER_VERB": {},
    "conflicts._SHORT_TASK": 1e9,
    "text.clauses._PARTICLES": frozenset(),
    "text.clauses._STARTS_A_STATEMENT": frozenset(),
    "text.negation._FORBIDDEN_FIRST": _NEVER,
    "text.negation._FORBIDDEN_LAST": _NEVER,
    "text.negation._DISCLAIMER": _NEVER,
    "text.spelling._RAREST_HALF": 0,
}
_ONE_CASE_IN, _CANDIDATES = 4, 5


def ablate_inputs(table: Table) -> None:
    row("Without each input", "ranker", "network", "Hit@1", "noise", "names")
    for name in ["(all are kept)", *(RANKER | NETWORK)]:
        parts = ({k: sign for k, sign in part.items() if k != name} for part in (RANKER, NETWORK))
        _show(name, Outcome(table, *out_of_fold(table, fit_each_fold(table, *parts))))


def ablate_rules(table: Table) -> None:
    """Compute the features of a sample again with each rule off. The models stay as they are."""
    models = fit_each_fold(table, RANKER, NETWORK)
    score, _ = out_of_fold(table, models)
    is_kept = iter((table.places(score) < _CANDIDATES) | table.right | table.wrong)
    shortened = [
        c._replace(candidates=[each for each in c.candidates if next(is_kept)]) for c in table.cases
    ]
    row("Without each rule", "ranker", "network", "Hit@1", "noise", "names")
    with patch.object(document, "Body", cache(document.Body)):
        for path, value in {"conflicts.NOTABLE": 0.25, **NEUTRAL}.items():
            fresh = patch.object(document, "_documents", {})
            with patch(f"capscout.core.relevance.{path}", value), fresh:
                task.parse_task.cache_clear()
                sample = Table(shortened[::_ONE_CASE_IN])
                sample.find_conflicts(models[0].ranker.of(sample.features))
            sample.fold = table.fold[::_ONE_CASE_IN]
            predictions = out_of_fold(sample, models)
            _show(path if path in NEUTRAL else "(all are kept)", Outcome(sample, *predictions))


def _show(label: str, outcome: Outcome) -> None:
    row(label, *(f"{loss:.4f}" for loss in outcome.log_losses()), outcome.hit(), *outcome.hook())
