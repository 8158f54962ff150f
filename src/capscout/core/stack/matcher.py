"""The matchers behind `suggest`, which judge a candidate against a project and not a task."""

import re
from collections.abc import Mapping, Sequence

from attrs import frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.relevance.fit import Fit, Fits, Match
from capscout.core.stack.affinity import is_misfit, rival_stack, shared_package, subject_of
from capscout.core.stack.project import Stack
from capscout.core.stack.technologies import LANGUAGE, mentions, technologies, with_requirements

# These words in a name say what kind of help it gives, and add no subject of their own.
_GUIDANCE = frozenset(
    """
    best practice pattern guideline convention idiom idiomatic style standard basic fundamental
    essential core guide expert pro senior specialist developer development dev engineer
    engineering coding code programming modern advanced architecture architect design skill
    agent assistant helper toolkit tool and with for the of using use writing write
    """.split()  # noqa: SIM905
)
# These words name routine jobs, which any project that uses the technology has.
_ROUTINE_JOBS = frozenset(
    """
    test testing tester unit integration e2e debug debugging review reviewer refactor
    refactoring lint linting performance optimization optimize profiling security hardening
    error handling async concurrency type safety doc documentation config configuration
    structure dependency management manager package packaging build builder module library
    template component state api backend frontend mobile web app project table schema query
    router workflow observability logging resilience resource anti cli server mcp
    """.split()  # noqa: SIM905
)
# Nothing in a project's files says that it is about to be started or moved.
_ONE_OFF = re.compile(r"migrat|upgrad|moderniz|create|scaffold|setup|onboard|quickstart|\d+$")
# So much is built on these that a skill named for one and for something else is about the latter.
_BROAD_SECTIONS = (LANGUAGE, "platform")


@frozen
class StackMatcher:
    """Judges whether candidates are worth having for one of a project's technologies."""

    stack: Stack
    technology: str
    name: str = "stack"

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        return Fits([self._fit(candidate) for candidate in candidates])

    def _fit(self, candidate: Candidate) -> Fit:
        subject, technology = subject_of(candidate), technologies()[self.technology]
        if not _can_be_suggested(candidate):
            return Fit(Match.NONE, 0, "only skills and agents are suggested for adding")
        if why := rival_stack(candidate, self.stack):
            return Fit(Match.NONE, 0, why)
        if absent := sorted(subject.named - self.stack.keys()):
            return Fit(Match.NONE, 0, f"it is for {absent[0]}, which this project does not use")
        is_named = self.technology in subject.named
        if not (is_named or self._is_the_opening_subject(candidate)):
            return Fit(Match.NONE, 0, f"it is not about {self.technology}")
        words = _words_beside_technologies(candidate.name)
        jobs, topics = words & _ROUTINE_JOBS, words - _ROUTINE_JOBS - _GUIDANCE
        by_maker = is_by_maker(candidate, self.technology)
        if topics and (technology.section in _BROAD_SECTIONS or not (is_named or by_maker)):
            return Fit(Match.NONE, 0, f"it is about {min(topics)}")
        foreign = subject.described - self.stack.keys()
        is_niche = len(topics) > 1 or any(map(_ONE_OFF.match, topics))
        is_niche |= bool(topics) and any(technologies()[n].role == "cloud" for n in foreign)
        if is_niche and not by_maker:
            return Fit(Match.NONE, 0, "it is for a special job, which the project may not have")
        reason = self.stack[self.technology].text + ("; by its maker" if by_maker else "")
        doubts = len(jobs) + 2 * len(topics) + len(foreign) + (0 if is_named else 1)
        closeness = (0.5 if by_maker else 0) + 0.5 / (1 + doubts / 2)
        return Fit(Match.PARTIAL if topics and not by_maker else Match.EXACT, closeness, reason)

    def _is_the_opening_subject(self, candidate: Candidate) -> bool:
        """Return whether the description's first sentence is about this technology alone."""
        opening = re.split(r"(?<=[.!?])\s", candidate.description[:300], maxsplit=1)[0]
        named = {each.technology for each in mentions(opening) if each.is_sure}
        return self.technology in named and named <= {*with_requirements(self.technology)}


@frozen
class PackageMatcher:
    """Judges whether candidates are named for a dependency that the table lacks."""

    stack: Stack
    packages: Mapping[str, str]
    name: str = "packages"

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        return Fits([self._fit(candidate) for candidate in candidates])

    def _fit(self, candidate: Candidate) -> Fit:
        package = shared_package(candidate, self.packages)
        if not package or is_misfit(candidate, self.stack) or not _can_be_suggested(candidate):
            return Fit(Match.NONE, 0, "it is for none of this project's dependencies")
        return Fit(Match.EXACT, 0.5 * len(package) / len(candidate.name), self.packages[package])


def _can_be_suggested(candidate: Candidate) -> bool:
    return candidate.installed or candidate.kind in (Kind.SKILL, Kind.AGENT)


def is_by_maker(candidate: Candidate, technology: str) -> bool:
    """Return whether the candidate lies in a GitHub account of the technology's makers."""
    scheme, _, place = candidate.id.lower().partition(":")
    known = technologies().get(technology)
    return bool(known and scheme == "github" and place.partition("/")[0] in known.makers)


def _words_beside_technologies(name: str) -> set[str]:
    for mention in reversed(list(mentions(name := name[:200]))):
        # A version, as in react18, stays: such a skill is for one upgrade.
        version = "".join(re.findall(r"\d{2,}$", name[: mention.end]))
        name = f"{name[: mention.start]} {version} {name[mention.end :]}"
    words = re.findall(r"[^\W_]+", name.lower())
    known = _ROUTINE_JOBS | _GUIDANCE
    singular = (re.sub(r"ies$", "y", word).removesuffix("s") for word in words)
    return {one if one in known else word for word, one in zip(words, singular, strict=True)}
