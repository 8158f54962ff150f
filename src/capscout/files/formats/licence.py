"""Identifies a package's licence, by comparing its licence file with the texts in `identify`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from identify.vendor.licenses import LICENSES
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from capscout.files.formats.documents import lossy_text

_LICENCE_FILE = re.compile(r"(?:un)?licen[cs]e(?:[.-][\w.-]*)?|copying(?:\.\w+)?", re.IGNORECASE)
_HOLDER = re.compile(r"(?m)^[^\w\n]*(?:copyright (?:\(c\)|©|\d|\[)|©|all rights reserved\.?$).*")
_DECLARED = re.compile(r"(?:spdx license identifier |the )?(.+?)(?: licen[cs]e)?")
_MAX_LENGTH = 100_000
_MIN_SHARED_PHRASES = 50
_MAX_ADDED_WORDS = 25  # A copy may add this many words, for a title and the holders' names.
_RESTRICTING_WORDS = frozenset({"not", "no", "non", "only", "except", "unless", "prohibited"})


def is_licence_file(path: str) -> bool:
    return bool(_LICENCE_FILE.fullmatch(path))


def licence_file_for(folder: str, paths: Iterable[str]) -> str | None:
    """Return the repository's licence file that is nearest to `folder`: in it, or above it."""
    above = []
    for path in paths:
        parent, slash, name = path.rpartition("/")
        if is_licence_file(name) and f"{folder}/".startswith(parent + slash):
            above.append(path)
    return min(above, key=lambda path: (-path.count("/"), path), default=None)


def licence_in(files: Mapping[str, bytes]) -> str:
    """Return the top-level licence's SPDX id, or "see FILE" if it is unclear, or "" for none."""
    path = min(filter(is_licence_file, files), default=None)
    if path is None:
        return ""
    words = _words(lossy_text(files[path][:_MAX_LENGTH]))
    return _licence_named(words) or _licence_quoted(words) or f"see {path}"


def spdx_of(stated: str | None) -> str | None:
    """Return the SPDX expression for an SPDX text, or for a usual name such as "Apache 2.0"."""
    try:
        return canonicalize_license_expression(stated[:300]) if stated else None
    except InvalidLicenseExpression:
        return _licence_named([w for w in _words(stated or "") if w not in ("license", "version")])


def best_licence(*stated: str | None) -> str | None:
    """Return the first that is a known licence, or else the first that says anything."""
    return next(filter(None, (*map(spdx_of, stated), *stated)), None)


def _licence_named(words: Sequence[str]) -> str | None:
    """Return the licence of a file that says no more than its name, such as "MIT License"."""
    declared = _DECLARED.fullmatch(" ".join(words[:12]))
    names = (name for name, _ in LICENSES if declared and _words(name) == declared[1].split())
    return next(names, None)


def _licence_quoted(words: Sequence[str]) -> str | None:
    """Return the closest licence. `identify.license_id` misses Apache's without its appendix."""
    phrases = _phrases(words)
    own = set(phrases)
    name, known = max(_known_licences(), key=lambda row: len(own & row[1]) / len(own | row[1]))
    quoted = {at + step for at, each in enumerate(phrases) if each in known for step in range(3)}
    added = [word for at, word in enumerate(words) if at not in quoted]
    if len(added) > _MAX_ADDED_WORDS + len(words) // 200 or _RESTRICTING_WORDS.intersection(added):
        return None
    return name if len(own & known) >= _MIN_SHARED_PHRASES else None


@cache
def _known_licences() -> list[tuple[str, set[tuple[str, ...]]]]:
    return [(name, set(_phrases(_words(text)))) for name, text in LICENSES]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _HOLDER.sub("", text.lower().replace("\r", "")))


def _phrases(words: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(words, words[1:], words[2:], strict=False))
