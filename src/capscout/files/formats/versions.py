"""Parses version ranges as npm writes them, and chooses the version to pin."""

from collections.abc import Container, Iterable

from semver import Version

from capscout.core.errors import FormatError

MAX_RANGE_LENGTH = 256


def exact_version(text: str) -> Version | None:
    """Return the version that the text names, or None if it is a range or no version at all."""
    try:
        return Version.parse(text.removeprefix("v")) if len(text) <= MAX_RANGE_LENGTH else None
    except ValueError:
        return None


class Range:
    """A range such as `^1.2` or `1.x || 2.0.0 - 2.4`. Raises FormatError for any other text."""

    def __init__(self, text: str) -> None:
        from nodesemver import make_range  # type: ignore[import-untyped]

        if len(text) > MAX_RANGE_LENGTH:
            raise FormatError(f"a version range is over {MAX_RANGE_LENGTH} characters long")
        try:
            self._range = make_range(text, loose=False)
        except ValueError:
            raise FormatError(f"{text!r} is not a version or a range of versions") from None

    def __contains__(self, version: Version) -> bool:
        return bool(self._range.test(str(version)))


def choose_version(
    versions: Iterable[str],
    *,
    deprecated: Container[str] = (),
    latest: str | None = None,
    within: Range | None = None,
) -> str | None:
    """Return the best version, avoiding pre-releases and deprecated versions if it can.

    Among equals the one that its publisher calls `latest` wins, as with npm, then the highest.
    """
    ranked = [
        (text not in deprecated, not version.prerelease, text == latest, version, text)
        for text in versions
        if (version := exact_version(text)) and (within is None or version in within)
    ]
    return max(ranked)[-1] if ranked else None
