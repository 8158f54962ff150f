"""Whether a built-in tool does the whole of a task.

A job is a phrase such as "read a PDF". It covers a task that asks for all of it and for nothing
more. A `…` in it stands for any subject, as in "search the web for …".
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from capscout.core.candidate import Candidate
from capscout.core.relevance.builtin.plain_wording import Word, plain_words
from capscout.core.relevance.fit import Fit, Match
from capscout.core.values.text import listed

# No single job is this long to ask for; of a longer task only the start is read, for the reason.
_LONGEST_TASK = 1000
_LONGEST_SUBJECT = 16  # words
_GAP = re.compile(r"…|\.\.\.(?= |$)")
_LEADS_TO_A_SUBJECT = ("for", "about", "on", "of")
# A PDF is a file, so "read this PDF file" asks for no more than "read a PDF".
_KINDS_OF_FILE = frozenset(("pdf", "image", "notebook", "audio", "glob", "script"))
_SECOND_STEP = re.compile(
    r"[;.?!]|\b(?:then|every|whenever|automatically|daily)\b"
    r"|\band (?:\w+ (?:an?|the|it|them|me|my|this|all|each)\b"
    r"|(?:save|write|send|email|post|download|make|create|fix|delete|remove|replace|rename)\b)"
)


def judge_builtin(task: str, candidate: Candidate) -> Fit:
    """Exact or none. A tool that is refused but related has a closeness above 0."""
    words = _words(task[:_LONGEST_TASK])
    asked, name = _meanings(words), candidate.name
    related = [(_kinship(_words(job), asked), job) for job in candidate.can]
    kinship, nearest = max(related, key=lambda pair: pair[0], default=(0.0, ""))

    limits = [job for job in candidate.cannot if set() < _meanings(_words(job)) <= asked]
    # "Read this PDF and write a summary" has the words of "write a PDF", but not its sense.
    limits = [job for job in limits if kinship or _in_order(_words(job), words)]
    if limits:
        limit = max(limits, key=lambda job: len(_meanings(_words(job))))
        able = f"can {_shown(nearest)}, but " if kinship else ""
        closeness = 0.9 - 0.3 / len(_meanings(_words(limit)))
        return Fit(Match.NONE, closeness, f"{name} {able}cannot {limit}")
    for job in candidate.can if len(task) <= _LONGEST_TASK else ():
        if _covers(_words(job), words):
            return Fit(Match.EXACT, 1.0, f"{name} can {_shown(job)}", probability=1.0, chance=1.0)
    if not kinship:
        return Fit(Match.NONE, 0.0, f"{name} does not do this")
    done = _meanings(_words(nearest))
    more = dict.fromkeys(w.text for w in words if w.text.isalnum() and set(w.meanings) - done)
    but = f"the task also asks for {listed(map(repr, more), 4)}" if more else "that is not the task"
    return Fit(Match.NONE, kinship, f"{name} can {_shown(nearest)}, but {but}")


def _covers(job: Sequence[Word], task: Sequence[Word]) -> bool:
    gap = next((at for at, word in enumerate(job) if word.text == "…"), None)
    if gap is None:
        return bool(_meanings(job)) and _meanings(job) == _meanings(task)
    head, tail = _meanings(job[:gap]), _meanings(job[gap + 1 :])
    needs_a_lead = gap > 0 and job[gap - 1].text in _LEADS_TO_A_SUBJECT
    for start in range(1, len(task) + 1):
        has_a_lead = task[start - 1].text in _LEADS_TO_A_SUBJECT or start == len(task)
        if (has_a_lead or not needs_a_lead) and _meanings(task[:start]) == head:
            for end in range(start, min(start + _LONGEST_SUBJECT, len(task)) + 1):
                subject = " ".join(word.text for word in task[start:end])
                if _meanings(task[end:]) == tail and not _SECOND_STEP.search(subject):
                    return True
    return False


def _in_order(job: Sequence[Word], task: Sequence[Word]) -> bool:
    """Whether the job's last word is in the task after its first."""
    wanted, said = ([one for word in words for one in word.meanings] for words in (job, task))
    return wanted[0] in said and wanted[-1] in said[said.index(wanted[0]) :]


def _kinship(job: Sequence[Word], asked: frozenset[str]) -> float:
    """Up to 0.5. A shared verb alone is none: the task must be about the job's object."""
    meanings = _meanings(job)
    verb = next((word.meanings for word in job if word.meanings), ())
    if not meanings or not (meanings - set(verb) or meanings) <= asked:
        return 0.0
    shared = len(meanings & asked)
    return round(0.3 * shared / len(meanings) + 0.2 * shared / len(asked), 3)


def _meanings(words: Sequence[Word]) -> frozenset[str]:
    found = {meaning for word in words if word.text != "…" for meaning in word.meanings}
    return frozenset(found - {"file"} if found & _KINDS_OF_FILE else found)


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[Word, ...]:
    return plain_words(_GAP.sub("…", text))


def _shown(job: str) -> str:
    return _GAP.sub("anything", job)
