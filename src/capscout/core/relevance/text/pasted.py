"""Separate what a person wrote in a task from the logs and code that they pasted into it."""

import re
from itertools import filterfalse

_PROSE_LENGTH = 8000
_PASTED_LENGTH = 2000
_MAX_LINES = 2000
_SYMBOL = re.compile(r"[\d{}()\[\]<>=;:/\\_|$@]")
_LOG_OR_CODE = re.compile(
    r"""```|\W{0,3}(?:\d{2,4}[-/:]\d\d[-/:]\d\d|(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b)
    |\s+at\s\S+[.(\s]|\s*File\s"|Traceback\s\(|npm\s(?:ERR|WARN)
    |\s*(?:import\s[\w.]+$|from\s\S+\simport\s|def\s\w+\(|(?:const|let|var)\s\w+\s=|[\w.]+\s=\s)
    |(?:\t|\s{4})\s*[a-z_][^(=]*[(=]|.*[{};]$""",
    re.VERBOSE,
)


def split_pasted(task: str) -> tuple[str, str]:
    """Return the task's prose, and its pasted text.

    A very long task keeps its two ends, since people ask before what they paste, or after it.
    """
    lines = task.splitlines()
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES // 2 : -_MAX_LINES // 2] = []
    prose, pasted, is_fenced = [], [], False
    for whole in lines:
        line = _ends(whole.rstrip(), _PROSE_LENGTH)
        if is_fenced or _LOG_OR_CODE.match(line):
            pasted.append(line)
        elif len(_SYMBOL.findall(line)) <= 4 + len(line) / 6:
            prose.append(line)
        else:  # The sentence has paths in it, or runs on into a line of a log.
            prose.append(" ".join(filterfalse(_SYMBOL.search, line.split())))
            pasted.append(" ".join(filter(_SYMBOL.search, line.split())))
        is_fenced ^= line.count("```") % 2 == 1
    return _ends(_distinct(prose), _PROSE_LENGTH), _ends(_distinct(pasted), _PASTED_LENGTH)


def _distinct(lines: list[str]) -> str:
    """Join the lines, leaving out those that repeat another but for their numbers."""
    return "\n".join({re.sub(r"\d+", "", line): line for line in lines if line}.values())


def _ends(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} {text[-length // 2 :]}"
