"""Models of what shell programs and PowerShell commands do with their arguments."""

from capscout.core.risk.flow.commands import files, network, processes, text  # noqa: F401
from capscout.core.risk.flow.commands.dispatch import run_command

__all__ = ["run_command"]
