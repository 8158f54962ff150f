"""Finds the code in pages, Makefiles and batch files, and prepares it for the parser."""

import re
from collections.abc import Callable, Iterator
from textwrap import dedent

from capscout.core.risk.documents.passage import Block, Form, Passage
from capscout.core.risk.flow.analysis import is_risky_shell
from capscout.core.risk.patterns import name_matches, regex
from capscout.core.risk.syntax.parsing import LANGUAGES, Code, guessed_language

_PLACEHOLDER = re.compile(rb"(?<!<)<[A-Za-z][\w .:/-]{0,60}+(?<! )>")
_PROMPT = re.compile(rb"(?m)^[ \t]*+(?:\$|>>>|>) ")
_MAX_SPANS = 20  # of one sentence
_MAKEFILE = r"(?:^|/)(?:gnu)?makefile$|\.mk$"
_MAKE_VARIABLE = r"^(?:(?:export|override) +)?(\w+) *[:?+!]*= *(.*)"


def block_code(path: str, block: Block, checkpoint: Callable[[], object]) -> Code | None:
    """Return a page's code block as code, or None if its language is not one that is parsed."""
    if not (language := LANGUAGES.get(block.label or guessed_language(block.text))):
        return None
    text = _as_typed(block.text, language)
    code = Code(path, text, language, block.place, checkpoint, block.first_line)
    code.lead, code.heading = block.lead, block.heading
    return code


def inline_code(
    path: str, sentence: Passage, checkpoint: Callable[[], object]
) -> Iterator[tuple[bytes, Code]]:
    """Yield each span of a sentence that is a risky command and can be parsed."""
    if sentence.form is not Form.SENTENCE:
        return
    parts, offset = sentence.text.split(b"`", 2 * _MAX_SPANS), 0
    for outside, span in zip(parts[:-2:2], parts[1::2], strict=False):
        offset += len(outside) + 1
        if b" " in span and is_risky_shell(command := span.replace(b"\\|", b"|")):
            language = guessed_language(command)
            text = _as_typed(command, language)
            code = Code(path, text, language, sentence.place, checkpoint, sentence.line)
            code.within = sentence, offset
            if not code.syntax_fault:
                yield span, code
        offset += len(span) + 1


def file_as_shell(path: str, text: bytes) -> bytes | None:
    """Return a batch file or a Makefile as shell, near enough for its flows."""
    if path.lower().endswith((".bat", ".cmd")):
        text = regex(r"%(\w+)%").sub(rb"${\1}", text.replace(b"\\", b"/").replace(b"^", b""))
        return bytes(regex(r"""(?m)^[ \t]*(?:@|call |set )|"" """).sub(b"", text))
    return _recipes(text) if name_matches(_MAKEFILE, path) else None


def _recipes(makefile: bytes) -> bytes:
    text = regex(r"\$\$|\$\((\w+)\)|\$\(shell ").sub(
        lambda use: b"${%s}" % use[1] if use[1] else b"$" if use[0] == b"$$" else b"$(", makefile
    )
    lines: list[bytes] = []
    for line in text.split(b"\n"):
        if lines and lines[-1].endswith(b"\\"):
            lines.append(line)
        elif line.startswith(b"\t"):
            lines.append(line.lstrip(b"\t @+-"))
        elif (variable := regex(_MAKE_VARIABLE).search(line)) and not line.endswith(b"\\"):
            lines.append(b'%s="%s"' % (variable[1], variable[2].replace(b'"', b"")))
        else:  # a rule may have its recipe after a semicolon, and `$(shell)` runs anywhere
            lines.append(line.partition(b";")[2] or b"".join(line.partition(b"$(")[1:]))
    return b"\n".join(lines)


def _as_typed(code: bytes, language: str) -> bytes:
    """Return a page's code without its prompts, and with a variable for each `<blank>`."""
    if code[:1] in b" >$\t" or b"\n$ " in code:
        code = dedent(_PROMPT.sub(b"", code).decode()).encode()
    return _PLACEHOLDER.sub(b"$PLACEHOLDER", code) if language == "shell" and b"<" in code else code
