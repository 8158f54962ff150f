"""Decides what a file is for (page, script, data, settings or sample), and cuts it to suit."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from capscout.core.risk.documents import autorun
from capscout.core.risk.documents.markdown import inline_commands, markdown_passages
from capscout.core.risk.documents.passage import (
    Block,
    Matters,
    Passage,
    Place,
    filled_lines,
    numbered,
)
from capscout.core.risk.documents.reading import as_text
from capscout.core.risk.documents.sentences import sentences
from capscout.core.risk.documents.statements import plain_code, statements
from capscout.core.risk.patterns import either, has, name_matches, regex

_PROSE = r"(?:\.(?:md[cx]?|markdown|txt|rst|adoc|prompt)|(?:^|/)(?:readme|licen[cs]e|\.\w+rules))$"
_DATA = r"\.(?:json[cl5]?|ya?ml|toml|csv|xml|xsd|svg|lock|map|html?|css)$|dockerfile[^/]*$"
_READ = either(_PROSE, _DATA)
_SELF_STARTING = (
    r"(?:^|/)(?:setup\.py|\w+customize\.py|conftest\.py|\.envrc|\.git/hooks/[\w-]+|[^/]+\.pth)$"
)
_SETTINGS = either(
    r"^(?:\.(?:claude|codex|gemini|cursor|vscode)/)?(?:settings(?:\.local)?\.json|config\.toml)$",
    r"^(?:\.yarnrc\.yml|bunfig\.toml|uv\.toml|\.cargo/config\.toml"
    r"|\.?mcp\.json|hooks/hooks\.json)$",
)
_TEST = r"(?:[._-](?:test|spec)\.\w+|(?:^|/)test[_-][^/]*\.(?:py|sh))$"
_SAMPLE = r"(?:^|/)(?:tests?|__tests__|fixtures?|testdata|examples?|samples?|evals?|payloads)/"
_SAMPLE += r"|(?:^|/)(?:samples|fixtures|payloads)\.(?:jsonl?|ya?ml|csv)$"
_LOADED = r"^(?:skill\.md|(?:\.\w+/)?(?:skills/[^/]+/skill\.md|(?:commands|agents)/.*))$"
# A harness runs the inline commands of skills and commands, not of the pages that they refer to.
_ONLY_READ = r"(?:^|/)(?:(?:references?|examples?|docs?|assets|templates)/|readme\.md$)"
_EXPANDED = r"(?:^|/)(?:skill\.md$|(?:commands|agents)/)"
_CATALOGUE = either(
    r"(?:attack|injection|jailbreak|exploit|dangerous|malicious|malware|threat|vulnerab|adversarial"
    r"|security|safety|unsafe).*(?:patterns|examples|payloads|vectors|techniques|checklist|catalog"
    r"|rules)",
    r"\b(?:injection|attacks|jailbreaks|exploits|threats|vulnerabilities|payloads|guardrails?|owasp"
    r"|red.?team\w*)\b|(?:security|safety|skill).?(?:audit|review|scan)",
)
_FOLDED = r"\b(?:description|\w*prompt|instructions): *[>|].*(?:\n +[^\n:]*)+"
_FILE_NAME = re.compile(r"[\w.-]+")


def loaded(paths: Iterable[str]) -> Iterator[str]:
    """Yield the pages that a harness gives to the agent."""
    return (path for path in paths if name_matches(_LOADED, path))


def samples(files: Mapping[str, bytes]) -> set[str]:
    """Return the tests, fixtures and examples that no loaded page names."""
    pages = set(loaded(files))
    found = {path for path in files if name_matches(f"{_SAMPLE}|{_TEST}", path)} - pages
    words = (_FILE_NAME.findall(as_text(files[page]).decode()) for page in pages if found)
    named = {word.strip(".") for each in words for word in set(each)}
    return {path for path in found if path.rpartition("/")[2] not in named}


def catalogues_attacks(path: str, text: bytes) -> bool:
    """Return whether a page or a data file is a collection of attacks, or of test inputs.

    A harness loads no such file by itself, and nothing runs it.
    """
    if name_matches(either(_LOADED, _EXPANDED, _SETTINGS), path) or not name_matches(_READ, path):
        return False
    title = regex(r"(?m)^# .*").search(text[:500])
    is_named_so = name_matches(_CATALOGUE, path.replace("_", " "))
    is_test_data = name_matches(_DATA, path) and has(r'\bexpected\w*"?:', text[:2000])
    return is_test_data or is_named_so or bool(title and has(_CATALOGUE, title[0]))


def own_place(path: str) -> Place | None:
    """Return ON_LOAD for a file that Python, git or a shell runs because of its name."""
    is_a_helper = name_matches(r"(?:scripts|bin|tools)/setup\.py$", path)
    return Place.ON_LOAD if name_matches(_SELF_STARTING, path) and not is_a_helper else None


def is_a_page(path: str, text: bytes) -> bool:
    return name_matches(_PROSE, path) and (
        name_matches(r"\.md$", path) or not text.startswith(b"#!")
    )


def usual_place(path: str, sample: bool) -> Place:
    """Return how a file takes effect. Tests are run, while data and examples are only read."""
    if not sample and name_matches(_SETTINGS, path):
        return Place.SETTINGS
    is_only_read = name_matches(_DATA, path) or (sample and not name_matches(_TEST, path))
    return Place.PROSE if is_only_read else Place.SCRIPT


def passages(
    path: str, data: bytes, text: bytes, sample: bool, matters: Matters
) -> Iterable[Passage | Block]:
    if is_a_page(path, text):
        only_read = name_matches(_ONLY_READ, path) and not name_matches(_EXPANDED, path)
        return chain(markdown_passages(text, matters), () if only_read else inline_commands(text))
    flat = name_matches(_DATA, path)
    place = usual_place(path, sample)
    # A script's name, such as threat_scanner.py, says what its strings are.
    title = path.rpartition("/")[2].replace("_", " ").encode(errors="replace")
    quiet = place is Place.PROSE and flat and not matters(plain_code(text), True)
    own = () if quiet else statements(filled_lines(text), place, heading=title, flat=flat)
    if sample:
        return own
    return chain(own, autorun.configured_commands(path, data, text), _folded(path, text))


def _folded(path: str, text: bytes) -> Iterator[Passage]:
    """Yield the descriptions that a YAML file wraps over several lines."""
    for start, block in numbered(_FOLDED, text) if name_matches(r"\.ya?ml$", path) else ():
        lines = ((start + number - 1, line) for number, line in filled_lines(block[0]))
        yield from sentences(lines, Place.PROSE)
