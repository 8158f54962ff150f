"""Saves a command's report. A failure to save is only a warning."""

from capscout.cli.output import say
from capscout.core.errors import CapscoutError
from capscout.core.report import Report
from capscout.scout.history.reports import save_report
from capscout.settings import Settings


def save_or_warn(report: Report, settings: Settings) -> None:
    try:
        save_report(report, settings=settings)
    except CapscoutError as error:
        say(f"warning: the report was not saved: {error}")
