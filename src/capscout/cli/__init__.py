"""The command line. The module of a command is imported only when that command runs."""

import errno
import gc
import io
import logging
import os
import sys
import threading
from importlib import import_module
from typing import Any

import click

from capscout.core.errors import CapscoutError, UsageError
from capscout.core.values.addresses import redact_text
from capscout.core.values.text import printable

# Each module defines `NAME_command` for its commands. `--help` lists them in this order.
_COMMANDS_BY_MODULE = {
    "search": ("search",),
    "suggest": ("suggest",),
    "listing": ("list", "sources"),
    "sync": ("sync",),
    "inspect": ("inspect", "show"),
    "install": ("install", "update", "outdated", "restore", "remove"),
    "audit": ("audit", "accept"),
    "setup": ("setup",),
    "agent": ("doctor", "hook", "mcp"),
    "shelf": ("shelve", "unshelve"),
    "usage": ("usage", "mute", "unmute", "outcome"),
    "duplicates": ("duplicates",),
    "queue": ("queue", "scout"),
    "catalogue": ("catalogue",),
    "store": ("store", "board"),
}
_MODULES = {name: module for module, names in _COMMANDS_BY_MODULE.items() for name in names}
_EXIT_GRACE_SECONDS = 1.0
_SANDBOX_ADVICE = "; in a harness's sandbox, use capscout's MCP tools or ask to run this outside it"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"{__name__}.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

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
    """For this task, what should I use?

    capscout finds the skill, tool, agent or MCP server that fits a task, on this machine or
    outside, and scans it for risks. Only a person approves an install.

    Start with: capscout search "what you want done"
    """


def run() -> None:
    """Run the command line, and exit even if a plugin has left a thread stuck."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # This logger reports, for example, that a killed command's changes were rolled back.
    logging.getLogger("capscout.files").addHandler(logging.StreamHandler())
    try:
        main(prog_name="capscout")
    except SystemExit as ending:
        timer = threading.Timer(_EXIT_GRACE_SECONDS, os._exit, [ending.code or 0])
        timer.daemon = True
        timer.start()
        gc.freeze()  # or Python takes every module apart on its way out
        raise
