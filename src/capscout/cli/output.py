"""Prints for the commands, escaping untrusted text.

Results go to standard output, and everything else to standard error.
"""

import json
import os
import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from capscout.core.errors import SourceError
from capscout.core.values.text import counted, printable, shorten

_MAX_ERRORS = 20
_QUIET_SECONDS = 1.0
_PIPED_WIDTH = 10_000  # a pipe has no edge to cut at
_PIPED_LAST_COLUMN = 100


def is_styled() -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not plain


def print_json(data: object) -> None:
    """Print JSON as ASCII, so that no control character gets through."""
    click.echo(json.dumps(data, indent=2 if sys.stdout.isatty() else None))


def print_line(text: str = "", *, indent: int = 0, **style: Any) -> None:
    """Print one escaped line. `style` is that of `click.style`, such as `fg="red"`."""
    line = " " * indent + printable(text)
    click.echo(click.style(line, **style) if style and is_styled() else line)


def print_command(lead: str, command: str, **style: Any) -> None:
    """Print a shell command exactly, with unprintable characters in `$'...'`."""
    if not command.isprintable():
        command = " ".join(map(_quoted, shlex.split(command)))
    line = f"  {lead}{command}"
    click.echo(click.style(line, **style) if style and is_styled() else line)


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    plain = (
        chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\x{b:02x}" for b in os.fsencode(word)
    )
    return f"$'{''.join(plain)}'"


def say(text: str) -> None:
    """Print one escaped line to standard error."""
    click.echo(printable(text), err=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that sets a status line, which is shown once the work is slow."""
    doing, ended, on_terminal = [""], threading.Event(), sys.stderr.isatty()

    def tell() -> None:
        started, said = time.monotonic(), ""
        while not ended.wait(_QUIET_SECONDS):
            line = shorten(printable(doing[-1]), 70)
            if on_terminal:
                click.echo(
                    f"\r\x1b[K{line} ({time.monotonic() - started:.0f} s)", err=True, nl=False
                )
            elif line != said:
                say(line)
            said = line
        if said and on_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)

    thread = threading.Thread(target=tell, daemon=True)
    thread.start()
    try:
        yield doing.append
    finally:
        ended.set()
        thread.join()


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def should_ask(yes: bool, as_json: bool) -> bool:
    """Return whether to ask before erasing something. A script is never asked."""
    return not (yes or as_json) and is_interactive()


def confirm(question: str) -> None:
    """Exit unless the person agrees to erase."""
    if not click.confirm(printable(question), default=False):
        say("Nothing was erased.")
        raise SystemExit(1)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, wrap: bool = False
) -> None:
    """Print a table. The last column takes the width that is left, and is cut unless `wrap`."""
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.text import Text

    lines = [[printable("" if cell is None else str(cell)) for cell in row] for row in rows]
    lines.insert(0, list(headers))
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)][:-1]
    console = Console()
    start = sum(widths) + 2 * len(widths)
    room = max(24, (console.width if sys.stdout.isatty() else _PIPED_WIDTH) - start)
    for number, (*cells, last) in enumerate(lines):
        text = Text(last if wrap or sys.stdout.isatty() else shorten(last, _PIPED_LAST_COLUMN))
        if not wrap:
            text.truncate(room, overflow="ellipsis")
        tail = f"\n{' ' * start}".join(part.plain.rstrip() for part in text.wrap(console, room))
        line = "  ".join([*map(set_cell_size, cells, widths), tail]).rstrip()
        click.echo(click.style(line, dim=True) if number == 0 and is_styled() else line)


def say_errors(errors: Sequence[SourceError]) -> None:
    for error in errors[:_MAX_ERRORS]:
        cause = error.error.removeprefix(f"{error.source}: ")
        say(": ".join(filter(None, ["warning", error.source, error.path, cause])))
    if len(errors) > _MAX_ERRORS:
        say(f"warning: {counted(len(errors) - _MAX_ERRORS, 'more error')}; --json lists them all")
