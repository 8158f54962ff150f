"""Identify the licence in a file, by comparing it with the texts that `identify` keeps."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from identify.vendor.licenses import LICENSES
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

_LICENCE_FILE = re.compile(r"(?:un)?licen[cs]e(?:[.-][\w.-]*)?|copying(?:\.\w+)?", re.IGNORECASE)
_HOLDER = re.compile(r"(?m)^[^\w\n]*(?:copyright (?:\(c\)|©|\d|\[)|©|all rights reserved\.?$).*")
_DECLARED = re.compile(r"(?:spdx license identifier |the )?(.+?)(?: licen[cs]e)?")
_LONGEST = 100_000
_LEAST_PHRASES = 50
_OWN_WORDS = 25  # a title, and the names that a text leaves room for
_LIMITING = frozenset({"not", "no", "non", "only", "except", "unless", "prohibited"})


def is_licence_file(path: str) -> bool:
    return bool(_LICENCE_FILE.fullmatch(path))


def licence_file_for(folder: str, paths: Iterable[str]) -> str | None:
    """Return the repository's licence file that is nearest to `folder`: in it, or above it."""
    split = (path.rpartition("/") for path in paths)
    above = [
        "".join(parts)
        for parts in split
        if is_licence_file(parts[2]) and f"{folder}/".startswith(parts[0] + parts[1])
    ]
    return min(above, key=lambda path: (-path.count("/"), path), default=None)


def licence_in(files: Mapping[str, bytes]) -> str:
    """Return the top-level licence's SPDX id, or "see FILE" if it is unclear, or "" for none."""
    path = min(filter(is_licence_file, files), default=None)
    if path is None:
        return ""
    words = _words(files[path][:_LONGEST].decode("utf-8-sig", "replace"))
    return _named_by(words) or _text_of(words) or f"see {path}"


def spdx_of(stated: str | None) -> str | None:
    """Return the SPDX expression for an SPDX text, or for a usual name such as "Apache 2.0"."""
    try:
        return canonicalize_license_expression(stated[:300]) if stated else None
    except InvalidLicenseExpression:
        return _named_by([w for w in _words(stated or "") if w not in ("license", "version")])


def clearest(*stated: str | None) -> str | None:
    """Return the first that is a known licence, or else the first that says anything."""
    return next(filter(None, (*map(spdx_of, stated), *stated)), None)


def _named_by(words: Sequence[str]) -> str | None:
    """Return the licence of a file that says no more than its name, such as "MIT License"."""
    declared = _DECLARED.fullmatch(" ".join(words[:12]))
    names = (name for name, _ in LICENSES if declared and _words(name) == declared[1].split())
    return next(names, None)


def _text_of(words: Sequence[str]) -> str | None:
    """Return the closest licence. `identify.license_id` misses Apache's without its appendix."""
    phrases = _phrases(words)
    own = set(phrases)
    name, known = max(_known(), key=lambda row: len(own & row[1]) / len(own | row[1]))
    quoted = {at + step for at, each in enumerate(phrases) if each in known for step in range(3)}
    added = [word for at, word in enumerate(words) if at not in quoted]
    is_plain = len(added) <= _OWN_WORDS + len(words) // 200 and _LIMITING.isdisjoint(added)
    return name if is_plain and len(own & known) >= _LEAST_PHRASES else None


@cache
def _known() -> list[tuple[str, set[tuple[str, ...]]]]:
    return [(name, set(_phrases(_words(text)))) for name, text in LICENSES]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _HOLDER.sub("", text.lower().replace("\r", "")))


def _phrases(words: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(words, words[1:], words[2:], strict=False))
