"""The default matcher, which needs no download."""

from collections.abc import Sequence

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import Fits
from capscout.core.relevance.scale import judge, scale_of, with_chances
from capscout.core.relevance.task import parse_task


class LexicalMatcher:
    name = "lexical"

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        need, scale = parse_task(task), scale_of(self.name)
        return Fits(with_chances([judge(need, candidate, scale) for candidate in candidates]))
