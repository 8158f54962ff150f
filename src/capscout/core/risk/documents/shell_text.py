"""Rewrites commands that are not quite shell as shell, each on the line that it came from."""

import re
from textwrap import dedent

from capscout.core.risk.patterns import has, regex

_PLACEHOLDER = re.compile(rb"(?<!<)<[A-Za-z][\w .:/-]{0,60}+(?<! )>")
_PROMPT = re.compile(rb"(?m)^[ \t]*+(?:\$|>>>|>) ")
_MAKEFILE = r"(?:^|/)(?:gnu)?makefile$|\.mk$"
_MAKE_VARIABLE = r"^(?:(?:export|override) +)?(\w+) *[:?+!]*= *(.*)"


def file_as_shell(path: str, text: bytes) -> bytes | None:
    """Return a batch file or a Makefile as shell, near enough for its flows."""
    if path.lower().endswith((".bat", ".cmd")):
        text = regex(r"%(\w+)%").sub(rb"${\1}", text.replace(b"\\", b"/").replace(b"^", b""))
        return bytes(regex(r"""(?m)^[ \t]*(?:@|call |set )|"" """).sub(b"", text))
    return _recipes(text) if has(_MAKEFILE, path.encode(errors="replace")) else None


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


def as_typed(code: bytes, language: str) -> bytes:
    """Return a page's code without its prompts, and with a variable for each `<blank>`."""
    if code[:1] in b" >$\t" or b"\n$ " in code:
        code = dedent(_PROMPT.sub(b"", code).decode(errors="replace")).encode()
    return _PLACEHOLDER.sub(b"$PLACEHOLDER", code) if language == "shell" and b"<" in code else code
