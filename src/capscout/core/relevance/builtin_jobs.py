"""Decide whether one of a harness's built-in tools does the whole of a task.

A built-in tool lists its jobs as phrases, such as "read a PDF". A `…` in a job stands for any
subject, as in "search the web for …". The task and the jobs are reduced to a small vocabulary, in
which "could you open ./docs/report.pdf?" and "read a PDF" are the same. A job covers a task that
asks for all of it and for nothing more.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import Fit, Match
from capscout.core.relevance.text.terms import terms
from capscout.core.values.text import listed

_LONGEST_TASK = 1000  # characters; no single job takes longer to ask for
_LONGEST_SUBJECT = 16  # words
_GAP = re.compile(r"…|\.\.\.(?= |$)")
_BEFORE_A_SUBJECT = ("for", "about", "on", "of")
# A PDF is a file, so "read this PDF file" asks for no more than "read a PDF".
_KINDS_OF_FILE = frozenset(("pdf", "image", "notebook", "audio", "glob", "script"))
_SECOND_STEP = re.compile(
    r"[;.?!]|\b(?:then|every|whenever|automatically|daily)\b"
    r"|\band (?:\w+ (?:an?|the|it|them|me|my|this|all|each)\b"
    r"|(?:save|write|send|email|post|download|make|create|fix|delete|remove|replace|rename)\b)"
)
_FILLER_WORDS = """
    a an the this that these those my our your me us i we you it its them please kindly just
    can could would will need needs want wants like help let lets d s do does is are am be how
    what here there now quickly for to of from in into on at inside within under across through
    with and up out all every any some one each given following attached local current whole
    entire full new existing content contents text tell thanks hi hey recursively which
    give
"""
_FILLERS = frozenset(_FILLER_WORDS.split())
_SYNONYMS = {
    "read": "open view show display see cat summarise summarize describe",
    "fetch": "get retrieve load visit grab curl",
    "search": "find locate",
    "write": "create save make overwrite",
    "edit": "modify change update",
    "run": "execute launch",
    "list": "ls",
    "extract": "pull parse",
    "merge": "combine",
    "convert": "turn",
    "url": "link webpage website site",
    "image": "picture photo png jpg jpeg gif",
    "folder": "directory dir subfolder subdirectory",
    "code": "codebase repo repository project workspace src source",
    "shell": "bash terminal zsh",
    "notebook": "jupyter",
    "spreadsheet": "excel xlsx workbook",
    "presentation": "powerpoint pptx slides",
    "pattern": "regex regexp",
    "login": "password paywall authentication authenticated",
    "named": "called matching",
    "containing": "mentioning",
    "uses": "usages occurrences references mentions",
}
_EXTENSIONS = {
    "pdf": "pdf",
    "image": "png jpg jpeg gif webp",
    "notebook": "ipynb",
    "spreadsheet": "xlsx xlsm xls ods",
    "docx": "docx doc odt rtf",
    "presentation": "pptx ppt odp",
    "audio": "mp3 wav m4a flac ogg aac",
    "video": "mp4 mov mkv avi webm",
    "archive": "zip gz tgz tar 7z rar",
    "url": "com org net io dev ai edu gov co app",
    "file": """txt md mdx rst log csv tsv json jsonl yaml yml toml ini cfg conf env xml html css
        scss svg py js mjs jsx ts tsx go rs java kt c h cc cpp hpp cs rb php swift sh sql tf vue
        lock tex gitignore""",
}
_NOUN_OF = {ext: noun for noun, extensions in _EXTENSIONS.items() for ext in extensions.split()}
_URL_NOUNS = (
    (r"youtu\.?be|vimeo\.com", "video url"),
    (r"(?:docs|drive|mail)\.google\.com|atlassian\.net|notion\.so|slack\.com", "login url"),
)
_PROGRAMS = (
    "ls|pwd|cat|echo|df|du|ps|git|gh|make|npm|npx|pnpm|yarn|node|pip|uv|python3?|pytest|ruff|mypy"
    "|cargo|go|mvn|gradle|docker|kubectl|terraform|curl|tsc|eslint"
)
_TEXT_KINDS = "csv|json|yaml|toml|xml|markdown|log|config|configuration|source|python|plain"
_COMMAND_LINE = re.compile(
    rf"(?i)\b(?:run|execute) (?:\w+ ){{0,2}}?(?:command: .*|(?:command )?(?:`[^`]+`|(?:{_PROGRAMS})"
    r"(?: (?:install|run|add|push|pull|get|checkout|compose)(?: \w+){0,2})?"
    r"(?: [a-z]+)?(?: (?:-\S+|\S*[./=]\S+))*(?=[.?!]?$|,| (?:in|for|and) )))"
)
_QUOTED = re.compile(r"""(?<!\w)(?:`([^`]*)`|"([^"]*)"|'([^']*)'|“([^”]*)”)(?!\w)""")
_IDENTIFIER = re.compile(r"(?:TODO|FIXME|HACK|XXX)s?|[a-z]+[A-Z]\w*|\w*_\w*|[\w.]+\(\)")
# These are applied in order, to lower-case text.
_IDIOMS = (
    (r"\b(?:get|give me|print|show|show me|fetch) (?:the )?(?:contents?|text) (?:of|at)\b", "read"),
    (r"\b(?:(?:take|have) a )?look at\b|\bwhat(?:'s| is) (?:in|on|at)\b|\bpull up\b", "read"),
    (r"\bwhat does (.{1,60}) say\b", r"read \1"),
    (r"\b(?:and )?(?:tell me|see) what it says\b", ""),
    (r"\b(?:go|browse|navigate) to\b", "fetch"),
    (r"^(?:please )?google\b(?! (?:\w+s|drive|cloud|calendar|workspace)\b)", "search the web for"),
    (r"\b(?:(?:do|run|perform) an? )?(?:web|internet|google) search\b", "search the web"),
    (r"\b(?:look (?:up|for)|lookup|where (?:is|are))\b", "search for"),
    (r"\b(?:(?:on )?the (?:internet|web|net)|online)\b|(?<=search )(?:google|internet)\b", "web"),
    (r"\b(?:web ?pages?|web sites?|html of)\b|\bpage(?= at url| url|\W*$)", "url"),
    (r"\b(?:first|last|next) (?:\d+ |few )?(?:lines?|pages?)\b", ""),
    (r"\b(?:lines?|pages?|cells?) \d+(?:(?: ?- ?| to )\d+)?", ""),
    (rf"\b(?:{_TEXT_KINDS}) files?\b|\b(?:this|that|these) (?:{_TEXT_KINDS})s?\b(?!\W+\w)", "file"),
    (r"\b(read|open|show|show me|view) (?:\w+ )?(?:readme|makefile|dockerfile)\b", r"\1 file"),
    (r"\bword (?:document|doc|file)s?\b", "docx"),
    (r"\bpdf doc(?:ument)?s?\b", "pdf"),
    (r"\b(?:this|that|the) screenshot\b", "image"),
    (r"\bregular expressions?\b", "pattern"),
    (r"\bthe (?:word|string|text|phrase) (?!of |in |from )\w+", "pattern"),
    (r"\ba (?:string|keyword|word)\b(?! doc)|(?<=search for )text\b", "pattern"),
    (r"\ba (?:function|class|variable|symbol) name\b", "pattern"),
    (r"\b(?:where )?pattern is (?:defined|used|called)\b", "pattern"),
    (r"\b(?:docs|documentation|article|post|json|html) (?:at|from) url\b", "url"),
    (r"^(?!.*\b(?:find|search|locate)\b)(.*\bfile) (?:called|named)\b", r"\1"),
    (r"\bunit tests\b", "tests"),
    (r"\bpattern comments?\b", "pattern"),
    (r"\b(?:that|which) (?:contain|mention)s?\b", "containing"),
    (r"\b(?:(?:that )?end(?:ing|s)? (?:in|with)|with the (?:name|extension))\b", "named"),
    (r"\b(?:log|sign)(?:ged|ging|ed|ing)?[ -]?in(?:to)?\b", "login"),
    (r"\bcommand[ -]line\b", "shell"),
)
_WORD = re.compile(r"\w+|[;…]|[.?!](?= +\w)")


class _Word(NamedTuple):
    text: str
    meanings: tuple[str, ...]  # terms of the small vocabulary; none for a filler


def judge_builtin(task: str, candidate: Candidate) -> Fit:
    """Return an exact fit or none. A tool that is refused but related has a closeness above 0."""
    words, name = _words(task[:_LONGEST_TASK]), candidate.name
    asked = _meanings(words)
    similarities = {job: _similarity(_words(job), asked) for job in candidate.can}
    nearest = max(similarities, key=similarities.__getitem__, default="")
    similarity, can = similarities.get(nearest, 0.0), f"can {_GAP.sub('anything', nearest)}, but "

    limits = [job for job in candidate.cannot if set() < _meanings(_words(job)) <= asked]
    # "Read this PDF and write a summary" has the words of "write a PDF", but not its sense.
    if limits := [job for job in limits if similarity or _is_in_order(_words(job), words)]:
        limit = max(limits, key=lambda job: len(_meanings(_words(job))))
        closeness = 0.9 - 0.3 / len(_meanings(_words(limit)))
        return Fit(Match.NONE, closeness, f"{name} {can if similarity else ''}cannot {limit}")
    for job in candidate.can if len(task) <= _LONGEST_TASK else ():
        if _covers(_words(job), words):
            reason = f"{name} can {_GAP.sub('anything', job)}"
            return Fit(Match.EXACT, 1.0, reason, probability=1.0, chance=1.0)
    if not similarity:
        return Fit(Match.NONE, 0.0, f"{name} does not do this")
    done = _meanings(_words(nearest))
    more = dict.fromkeys(w.text for w in words if w.text.isalnum() and set(w.meanings) - done)
    but = f"the task also asks for {listed(map(repr, more), 4)}" if more else "that is not the task"
    return Fit(Match.NONE, similarity, f"{name} {can}{but}")


def _covers(job: Sequence[_Word], task: Sequence[_Word]) -> bool:
    gap = next((at for at, word in enumerate(job) if word.text == "…"), None)
    if gap is None:
        return bool(_meanings(job)) and _meanings(job) == _meanings(task)
    head, tail = _meanings(job[:gap]), _meanings(job[gap + 1 :])
    needs_preposition = gap > 0 and job[gap - 1].text in _BEFORE_A_SUBJECT
    for start in range(1, len(task) + 1):
        has_preposition = task[start - 1].text in _BEFORE_A_SUBJECT or start == len(task)
        if (has_preposition or not needs_preposition) and _meanings(task[:start]) == head:
            for end in range(start, min(start + _LONGEST_SUBJECT, len(task)) + 1):
                subject = " ".join(word.text for word in task[start:end])
                if _meanings(task[end:]) == tail and not _SECOND_STEP.search(subject):
                    return True
    return False


def _is_in_order(job: Sequence[_Word], task: Sequence[_Word]) -> bool:
    """Return whether the task has the job's first word, and its last word after that."""
    wanted, found = ([one for word in words for one in word.meanings] for words in (job, task))
    return wanted[0] in found and wanted[-1] in found[found.index(wanted[0]) :]


def _similarity(job: Sequence[_Word], asked: frozenset[str]) -> float:
    """Return up to 0.5, or 0 if the task is not about the job's object."""
    meanings = _meanings(job)
    verb = next((word.meanings for word in job if word.meanings), ())
    if not meanings or not (meanings - set(verb) or meanings) <= asked:
        return 0.0
    shared = len(meanings & asked)
    return round(0.3 * shared / len(meanings) + 0.2 * shared / len(asked), 3)


def _meanings(words: Sequence[_Word]) -> frozenset[str]:
    found = {meaning for word in words if word.text != "…" for meaning in word.meanings}
    return frozenset(found - {"file"} if found & _KINDS_OF_FILE else found)


@lru_cache(maxsize=1024)
def _words(request: str) -> tuple[_Word, ...]:
    """Reduce a task or a job to the small vocabulary."""
    text = " ".join(_GAP.sub("…", request).replace("’", "'").split())
    text = _COMMAND_LINE.sub("run command", text)
    text = _QUOTED.sub(lambda quoted: _noun_for(quoted[0][1:-1]) or "pattern", text)
    text = " ".join(map(_as_noun, text.split())).lower()
    for idiom, plain in _IDIOMS:
        text = re.sub(idiom, plain, text)
    stemmed = ((word, _stems(word)) for word in _WORD.findall(text))
    return tuple(_Word(w, () if w in _FILLERS else _synonyms().get(own, own)) for w, own in stemmed)


def _as_noun(token: str) -> str:
    name = token.rstrip(".,;:?!>").lstrip("<@")
    noun = _noun_for(name) or _noun_for(name.strip("()"))
    return f"{noun}{token[len(token.rstrip('.,;?!')) :]}" if noun else token


def _noun_for(name: str) -> str | None:
    """Return the noun for what a URL, a path, a glob or an identifier names."""
    if name.lower().startswith(("http://", "https://", "www.")):
        return next((noun for host, noun in _URL_NOUNS if re.search(host, name)), "url")
    if name.startswith("*") or "/*" in name or "*." in name:
        return "glob"
    stem, dot, extension = name.replace("\\", "/").rpartition("/")[2].rpartition(".")
    if _NOUN_OF.get(name.partition("/")[0].rpartition(".")[2]) == "url" and "." in name[1:]:
        return "url"
    if dot and extension.lower() in _NOUN_OF:
        return _NOUN_OF[extension.lower()] if stem or extension in ("env", "gitignore") else "glob"
    if "/" in name and not dot and (name.startswith(("/", ".", "~")) or name.endswith("/")):
        return "folder" if name.endswith("/") else "path"
    return "pattern" if _IDENTIFIER.fullmatch(name) and "." not in name.rstrip("()") else None


def _stems(word: str) -> tuple[str, ...]:
    return tuple(terms(word)) or (word,)


@cache
def _synonyms() -> dict[tuple[str, ...], tuple[str, ...]]:
    return {
        _stems(word): (plain,)
        for plain, words in _SYNONYMS.items()
        for word in (plain, *words.split())
    }
