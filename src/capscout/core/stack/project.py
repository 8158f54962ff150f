"""Detects a project's stack (the technologies it uses) from its file names and dependencies.

The known technologies are the rows of a table, `technologies.txt`.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import translate
from functools import cache
from typing import NamedTuple

from capscout.core.relevance.tables import rarity
from capscout.core.relevance.text.terms import terms
from capscout.core.stack.technologies import (
    LANGUAGE,
    language_of,
    mentions,
    technologies,
    with_requirements,
)

# A language with a smaller share of the source files does not count as a main language.
_MIN_MAIN_SHARE = 0.1
# Ignore a package whose name has only common words, such as `debug`.
_MIN_RARITY = 0.6
_MAX_PACKAGES = 500


class Evidence(NamedTuple):
    """The evidence that a project uses a technology."""

    text: str  # such as "fastapi, in pyproject.toml"
    is_main: bool  # False if only a few scripts, or another part of a monorepo, use it.
    share: float = 1  # its language's share of the source files, if it has a language


# Only names from the table of technologies are keys, so a stack holds no private package's name.
Stack = Mapping[str, Evidence]


def stack_of(
    paths: Iterable[str], dependencies: Mapping[str, Collection[str]], working_folder: str = ""
) -> dict[str, Evidence]:
    """Return a project's technologies, the most characteristic first.

    Args:
        paths: its files, relative to its root and with forward slashes, the shallowest first.
        dependencies: the names that each of its manifests declares, by the manifest's path.
        working_folder: the package of a monorepo in which the user works.
    """
    paths = list(paths)
    whole = _evidence(paths, dependencies)
    in_folder = {}
    if working_folder:
        own = [path for path in paths if _applies_to_folder(path, working_folder)]
        in_folder = _evidence(
            own, {path: dependencies[path] for path in own if path in dependencies}
        )
        whole = {name: each._replace(is_main=False) for name, each in whole.items()}
    found = whole | in_folder
    sections = list(dict.fromkeys(each.section for each in technologies().values()))
    names = sorted(
        (name for name in technologies() if name in found),
        key=lambda name: (sections.index(technologies()[name].section), -found[name].share),
    )
    return {name: found[name] for name in names}


def other_packages(dependencies: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Return the evidence for each dependency that the table lacks, by `hyphenated` name.

    These may be private, so they are only ever compared with what is on this machine.
    """
    found: dict[str, str] = {}
    for path, packages in dependencies.items():
        for package in packages:
            name = hyphenated(package)
            if (
                len(found) < _MAX_PACKAGES
                and name not in found
                and any(rarity(term) >= _MIN_RARITY for term in terms(name))
                and not any(mentions(name))
            ):
                found[name] = f"{package[:100]}, in {path}"
    return found


def hyphenated(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name[:100].lower()))


def _technologies_of_file(path: str) -> list[str]:
    """Return the technologies that a file of this name belongs to."""
    path = f"/{path.lower()}"
    by_extension, any_pattern, patterns = _file_patterns()
    names = list(by_extension.get(path.rpartition(".")[2], ()))
    if any_pattern.search(path):
        names += [name for name, pattern in patterns.items() if re.search(pattern, path)]
    return names


def _evidence(
    paths: Iterable[str], dependencies: Mapping[str, Collection[str]]
) -> dict[str, Evidence]:
    texts = dict(reversed(list(_declared(dependencies))))
    sources = Counter[str]()
    for path in paths:
        for name in _technologies_of_file(path):
            if technologies()[name].section == LANGUAGE and path not in dependencies:
                sources[name] += 1
            else:
                texts.setdefault(name, path)
    by_language = Counter[str | None]()
    for name, count in sources.items():
        by_language[language_of(name)] += count
        if count >= _MIN_MAIN_SHARE * sources.total():
            texts.setdefault(name, f"{count:,} {name} {'file' if count == 1 else 'files'}")
    found: dict[str, Evidence] = {}
    for name, text in texts.items():
        language = language_of(name)
        share = by_language[language] / sources.total() if language and sources else 1
        found[name] = Evidence(text, share >= _MIN_MAIN_SHARE, round(share, 2))
        for required in with_requirements(name)[1:]:
            found.setdefault(required, found[name])
    return found


def _declared(dependencies: Mapping[str, Collection[str]]) -> Iterator[tuple[str, str]]:
    """Yield (technology, evidence) for each known dependency in a manifest of its language.

    The language is checked because, for example, a Rust crate named `express` is not Express.
    """
    patterns = _package_patterns()
    for path, packages in dependencies.items():
        languages = {None, *map(language_of, _technologies_of_file(path))}
        for name, pattern in patterns.items():
            if language_of(name) in languages and (
                package := next(filter(pattern.match, packages), None)
            ):
                yield name, f"{package}, in {path}"


def _applies_to_folder(path: str, working_folder: str) -> bool:
    """Return whether a file is in the working folder or directly in a folder above it."""
    folder = path.rpartition("/")[0]
    return (
        path.startswith((f"{working_folder}/", "."))
        or not folder
        or working_folder.startswith(f"{folder}/")
    )


@cache
def _package_patterns() -> Mapping[str, re.Pattern[str]]:
    return {
        each.name: re.compile("|".join(map(translate, each.packages)), re.IGNORECASE)
        for each in technologies().values()
        if each.packages
    }


@cache
def _file_patterns() -> tuple[Mapping[str, list[str]], re.Pattern[str], Mapping[str, str]]:
    """Return technologies by extension, a regex for all other patterns, and one per technology."""
    by_extension: dict[str, list[str]] = {}
    patterns = {}
    for technology in technologies().values():
        others = []
        for pattern in technology.files:
            if re.fullmatch(r"\*\.\w+", pattern):
                by_extension.setdefault(pattern[2:], []).append(technology.name)
            else:
                others.append(re.escape(pattern).replace(r"\*", "[^/]*"))
        if others:
            patterns[technology.name] = f"/(?:{'|'.join(others)})$"
    return by_extension, re.compile("|".join(patterns.values())), patterns
