"""The public names for stored data: saved reports, outcomes, the queue and the catalogue."""

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.entry import CatalogueEntry
from capscout.catalogue.queue import Queue
from capscout.catalogue.rendering import export_catalogue
from capscout.catalogue.task import Task
from capscout.catalogue.transfer import import_catalogue
from capscout.files.row_file import StoreError
from capscout.scout.history import record_outcome, save_report

__all__ = [
    "Catalogue",
    "CatalogueEntry",
    "Queue",
    "StoreError",
    "Task",
    "export_catalogue",
    "import_catalogue",
    "record_outcome",
    "save_report",
]
