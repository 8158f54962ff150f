"""Decides whether a candidate suits a project's stack, which is the technologies that it uses.

Technologies with the same role, such as Django and Flask, are rivals. A candidate may be made for
the project's stack, for a rival one, or for no stack in particular.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.stack.project import Stack, hyphenated
from capscout.core.stack.technologies import LANGUAGE, mentions, technologies, with_requirements
from capscout.core.values.text import listed

_DESCRIPTION_CHARACTERS = 1024
# A skill that "extracts tables with Python" serves any project. One for "Python code" does not.
_CODE_AFTER = re.compile(
    r"(?i)[\w/+#. -]{0,24}?\b(code|codebases?|projects?|apps?|applications?|services?|tests?"
    r"|testing|components?|developers?|development|backends?|monorepos?)\b"
)
_FILE_NAME = re.compile(r"(?<=\w)\.\w{1,6}\b")


class Topics(NamedTuple):
    """The technologies that a candidate is about."""

    named: frozenset[str]  # mentioned in its name
    described: frozenset[str]  # mentioned in its description
    required: frozenset[str]  # it needs these; where several share a role, any one will do


def subject_of(candidate: Candidate) -> Topics:
    return _topics(candidate.name[:200], candidate.description[:_DESCRIPTION_CHARACTERS])


def rival_stack(candidate: Candidate, stack: Stack, asked: Collection[str] = ()) -> str | None:
    """Return why the candidate is for a rival stack, or None if it is not.

    `asked` holds the technologies that the task names, which are never rivals.
    """
    topics = subject_of(candidate)
    if not topics.required.isdisjoint(asked):
        return None
    theirs, ours = _by_role(topics.required), _by_role(stack)
    allowed = _by_role([*stack, *asked])
    for role, names in sorted(theirs.items(), key=lambda pair: pair[0] != LANGUAGE):
        if role in ours and set(names).isdisjoint(allowed[role]):
            return f"it is for {listed(names, 3)}, and this project uses {listed(ours[role], 3)}"
    return None


def is_misfit(candidate: Candidate, stack: Stack) -> bool:
    """Return whether it is for a rival stack, or is named for a technology that is not in use."""
    return not subject_of(candidate).named <= stack.keys() or bool(rival_stack(candidate, stack))


def shared_technology(
    candidate: Candidate, stack: Stack, asked: Collection[str] = ()
) -> str | None:
    """Return the project's technology that the candidate is for, unless the task wants another."""
    topics = subject_of(candidate)
    if not topics.named <= stack.keys():
        return None
    wanted, theirs = _by_role(asked), _by_role(topics.required)
    if any(set(theirs[role]).isdisjoint(wanted[role]) for role in wanted.keys() & theirs.keys()):
        return None
    return next((name for name in stack if name in topics.required and stack[name].is_main), None)


def shared_package(candidate: Candidate, packages: Collection[str]) -> str | None:
    """Return the project dependency that is a prefix of the candidate's name, if any."""
    starts = accumulate(hyphenated(candidate.name).split("-"), "{}-{}".format)
    return next((start for start in starts if start in packages), None)


@lru_cache(maxsize=16)
def technologies_in_task(task: str) -> frozenset[str]:
    """Return the technologies that a task names, in any letter case or by a file's extension."""
    found = {each.technology for each in mentions(task) if each.is_sure or each.technology != "Go"}
    extensions = {f"*{extension.lower()}" for extension in _FILE_NAME.findall(task)}
    found.update(each.name for each in technologies().values() if extensions & {*each.files})
    return frozenset(found)


@lru_cache(maxsize=4096)
def _topics(name: str, description: str) -> Topics:
    in_description = list(mentions(description))
    capitalised = {each.technology for each in in_description if description[each.start].isupper()}
    named = frozenset(
        each.technology for each in mentions(name) if each.is_sure or each.technology in capitalised
    )
    sure = [each for each in in_description if each.is_sure or each.technology in named]
    described = frozenset(each.technology for each in sure)
    is_for_code = any(
        technologies()[each.technology].section in ("framework", LANGUAGE)
        and _CODE_AFTER.match(description, each.end)
        for each in sure
    )
    # If the name mentions no technology, a candidate about code requires those in its description.
    return Topics(named, described, named or (described if is_for_code else frozenset()))


def _by_role(names: Iterable[str]) -> dict[str, list[str]]:
    """Group the technologies, and those that they are built on, by their role."""
    roles: dict[str, list[str]] = {}
    for name in sorted({each for one in names for each in with_requirements(one)}):
        if role := technologies()[name].role:
            roles.setdefault(role, []).append(name)
    return roles
