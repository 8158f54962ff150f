"""Find and read the Markdown files that lie beside a skill's own, which say what it covers."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from capscout.core.relevance.text.fields import REFERENCES_LENGTH

_MOST_FILES = 40
_MOST_FOLDERS = 40
# A skill's test prompts would match the very requests that they were written to check.
_SKIPPED = frozenset(
    {"eval", "evals", "evaluation", "evaluations", "test", "tests", "__tests__", "fixtures"}
) | {"benchmark", "benchmarks", "node_modules", "skill.md", "changelog.md", "license.md"}


def reference_stamp(skill_file: str) -> str:
    """Return a string that changes whenever one of the skill's references does."""
    stamps = []
    for entry in _files(skill_file):
        with suppress(OSError):
            stamps.append(f"+{entry.stat().st_ctime_ns}-{entry.stat().st_size}")
    return "".join(stamps)


def read_references(skill_file: str) -> str:
    """Return the start of each reference, so that every file has an equal share of the limit."""
    files, texts = _files(skill_file), []
    for entry in files:
        # A reference only helps a skill to be found, so one that cannot be read is no fault.
        with suppress(OSError), open(entry, encoding="utf-8-sig", errors="replace") as file:
            texts.append(file.read(REFERENCES_LENGTH // len(files) - 1))
    return "\n".join(texts)


def _files(skill_file: str) -> Sequence[os.DirEntry[str]]:
    return list(islice(_markdown_below(os.path.dirname(skill_file)), _MOST_FILES))


def _markdown_below(folder: str) -> Iterator[os.DirEntry[str]]:
    """Yield the nearest first. Links are not followed, as they may lead out of the skill."""
    folders = [folder]
    for path in islice(folders, _MOST_FOLDERS):  # the list grows as it is read
        with suppress(OSError), os.scandir(path) as listing:
            for entry in sorted(listing, key=lambda each: each.name):
                name = entry.name.lower()
                if name in _SKIPPED or name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif name.endswith(".md") and entry.is_file(follow_symlinks=False):
                    yield entry
