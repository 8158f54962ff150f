"""Picks the canonical folder of a skill when its repository also has copies ("mirrors") of it.

A mirror is a copy that is kept for a documentation site, as an example, or in a hidden folder.
"""

from collections.abc import Mapping

_MIRROR_FOLDERS = frozenset(
    {"docs", "doc", "site", "website", "public", "static", "dist", "build", "vendor"}
    | {"examples", "example", "samples", "templates", "test", "tests", "fixtures"}
)


def originals(contents: Mapping[str, object]) -> list[str]:
    """Return the folders that are not mirrors, given the contents of skills that share a name.

    A folder is a mirror if another has a higher-priority path, or has the same content and sorts
    first.
    """
    ranked = sorted(contents, key=lambda f: (_rank(f), not f.startswith("skills/"), f))
    distinct: dict[object, str] = {}
    for folder in ranked:
        if _rank(folder) == _rank(ranked[0]):
            distinct.setdefault(contents[folder], folder)
    return list(distinct.values())


def without_mirrors(shas: Mapping[str, str]) -> list[str]:
    """Return the SKILL.md paths, dropping any with an identical copy at a higher-priority path."""
    best: dict[str, tuple[bool, bool]] = {}
    ranks = {path: _rank(path.rpartition("/")[0]) for path in shas}
    for path, rank in ranks.items():
        best[shas[path] or path] = min(rank, best.get(shas[path] or path, rank))
    return [path for path, rank in ranks.items() if rank == best[shas[path] or path]]


def _rank(folder: str) -> tuple[bool, bool]:
    """Return a sort key: ordinary folders first, then hidden ones, then docs and examples."""
    above = folder.lower().split("/")[:-1]
    return not _MIRROR_FOLDERS.isdisjoint(above), any(part.startswith(".") for part in above)
