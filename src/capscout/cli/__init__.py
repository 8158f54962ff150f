"""The command line. The module of a command is imported only when that command runs."""

import atexit
import errno
import io
import logging
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from capscout.core.errors import CapscoutError, UsageError
from capscout.core.values.addresses import redact_text
from capscout.core.values.text import printable

# The sections of `--help`, each with its modules. A module defines `NAME_command` for each command.
_SECTIONS = {
    "Find": {
        "search": ("search",),
        "suggest": ("suggest",),
        "listing": ("list", "sources"),
        "duplicates": ("duplicates",),
        "sync": ("sync",),
    },
    "Scan and install": {
        "inspect": ("inspect", "show"),
        "install": ("install", "update", "outdated", "restore", "remove"),
        "audit": ("audit", "accept"),
    },
    "Work inside a coding agent (a harness)": {
        "setup": ("setup",),
        "agent": ("doctor", "hook", "mcp"),
        "shelf": ("shelve", "unshelve"),
        "usage": ("usage", "mute", "unmute", "outcome"),
    },
    "Queue searches, and record reviews (hearings) of the results": {
        "queue": ("queue", "scout"),
        "catalogue": ("catalogue",),
        "store": ("store", "board"),
    },
}
_MODULES = {
    name: module
    for section in _SECTIONS.values()
    for module, names in section.items()
    for name in names
}
_EXIT_GRACE_SECONDS = 1.0
_SANDBOX_ADVICE = "; in a harness's sandbox, use capscout's MCP tools or ask to run this outside it"


def _load(name: str) -> click.Command:
    module = import_module(f"{__name__}.{_MODULES[name]}")
    command: click.Command = getattr(module, f"{name}_command")
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            names = [name for names in section.values() for name in names]
            with formatter.section(title):
                formatter.write_dl([(name, _load(name).get_short_help_str(100)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except click.UsageError as error:
            # It may quote a misplaced address.
            if (message := redact_text(error.format_message())) != error.format_message():
                raise click.UsageError(message, error.ctx) from None
            raise
        except (CapscoutError, OSError) as error:
            message = printable(redact_text(str(error)))
            if os.strerror(errno.EROFS) in message:
                message += _SANDBOX_ADVICE
            click.echo(f"capscout: {message}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)


@click.group("capscout", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="capscout")
def main() -> None:
    """Find, scan and install skills, tools and MCP servers for AI coding agents.

    capscout recommends one for your task, from this machine or online. Every install needs a
    person's approval.

    Start with: capscout search "what you want done"
    """


def run() -> None:
    """Run the command line, and exit even if a plugin has left a thread stuck."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # This logger reports, for example, that a killed command's changes were rolled back.
    logging.getLogger("capscout.files").addHandler(logging.StreamHandler())
    exit_codes: list[int] = []
    atexit.register(_skip_teardown, exit_codes)  # It runs after the handlers that plugins add.
    try:
        main(prog_name="capscout")
    except SystemExit as ending:
        exit_codes.append(int(ending.code or 0))
        timer = threading.Timer(_EXIT_GRACE_SECONDS, os._exit, exit_codes)
        timer.daemon = True
        timer.start()
        raise


def _skip_teardown(exit_codes: list[int]) -> None:
    """End a finished command now, since Python would go on to take every module apart."""
    if exit_codes:
        logging.shutdown()
        with suppress(AttributeError, OSError, ValueError):  # Python deals with a closed output.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_codes[0])
