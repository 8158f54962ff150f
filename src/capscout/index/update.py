"""Bringing a stored listing up to date: keep the segments that stand, and write the rest anew."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.source import SourceResult
from capscout.files.files import cause_of
from capscout.index.job import Job, keep_to
from capscout.index.segment import Item, Segment, SegmentWriter
from capscout.index.snapshot import Snapshot

# Bounds the work that a killed process loses.
SEGMENT_BYTES = 16_000_000
_SMALL_SEGMENTS = 4

_Loaded = tuple[str, str, SourceResult]  # a key, its stamp and what it holds


class _Share(NamedTuple):
    """The items of a segment that are still current."""

    segment: Segment
    items: list[Item]

    @property
    def size(self) -> int:
        return sum(item.size for item in self.items)

    @property
    def is_mostly_stale(self) -> bool:
        return 2 * len(self.items) < len(self.segment.items)

    @property
    def stale_rows(self) -> list[int]:
        current = {row for item in self.items for row in item.rows}
        return [row for row in range(self.segment.term_index.rows) if row not in current]


def update(segments: dict[str, Segment], folder: Path | None, job: Job) -> Snapshot:
    """Each new segment goes into `segments` at once, so that an update cut short is not lost."""
    missing = dict(job.read_stamps())
    total = len(missing)
    shares, repacked = _tidy(_claim(segments.values(), missing))
    unread: dict[str, Any] = {}
    pending = chain(_repack(repacked), _load(missing, total, job, unread))
    for first in pending:
        writer = SegmentWriter(folder)
        try:
            for loaded in chain([first], pending):
                writer.add(*loaded)
                keep_to(job.deadline)
                if writer.size >= SEGMENT_BYTES:
                    break
        finally:
            segment = writer.finish()
            segments[segment.name] = segment
        shares.append(_Share(segment, segment.items))
    flawed = sorted(item for share in shares for item in share.items if item.errors)
    errors = [error for item in flawed for error in item.errors]
    return Snapshot({share.segment: share.stale_rows for share in shares}, errors, unread)


def _claim(segments: Iterable[Segment], missing: dict[str, str]) -> list[_Share]:
    """Takes out of `missing` whatever a segment has at the same stamp."""
    offers = [
        _Share(segment, [item for item in segment.items if missing.get(item.key) == item.stamp])
        for segment in segments
    ]
    offers.sort(key=lambda offer: (offer.is_mostly_stale, -len(offer.items), offer.segment.name))
    shares = []
    for segment, items in offers:
        if taken := [item for item in items if missing.pop(item.key, None) is not None]:
            shares.append(_Share(segment, taken))
    return shares


def _tidy(shares: Iterable[_Share]) -> tuple[list[_Share], list[_Share]]:
    """Those that stand, and those to pack anew: the mostly stale, and a pile of small ones."""
    standing, small, repacked = [], [], []
    for share in sorted(shares, key=attrgetter("size")):
        if share.is_mostly_stale:
            repacked.append(share)
        elif share.size < SEGMENT_BYTES / 2:
            small.append(share)
        else:
            standing.append(share)
    if len(small) <= _SMALL_SEGMENTS:
        return standing + small, repacked
    # One that outweighs all the smaller ones stands, or each few edits would index it again.
    while len(small) > 2 and small[-1].size > sum(share.size for share in small[:-1]):
        standing.append(small.pop())
    return standing, repacked + small


def _repack(shares: Iterable[_Share]) -> Iterator[_Loaded]:
    for segment, items in shares:
        for item in items:
            errors = [SourceError(**error) for error in item.errors]
            yield item.key, item.stamp, SourceResult(segment.candidates_of(item), errors=errors)


def _load(
    missing: Mapping[str, str], total: int, job: Job, unread: dict[str, Any]
) -> Iterator[_Loaded]:
    for done, key in enumerate(sorted(missing), start=total - len(missing) + 1):
        try:
            loaded = job.load(key)
        except OSError as error:
            unread[key] = {"kind": ErrorKind.FILE, "error": cause_of(error), "path": key}
            continue
        if job.progress:
            job.progress(done, total)
        yield key, missing[key], SourceResult([loaded]) if isinstance(loaded, Candidate) else loaded
