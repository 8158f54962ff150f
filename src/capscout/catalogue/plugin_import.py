"""Imports an export, or the two files of the DeepSeek Harness plugin dsh-skill-scout."""

import os
from pathlib import Path

from capscout.catalogue.entry import read_entry
from capscout.catalogue.merging import Imported, Tally, merge_entries, merge_tasks
from capscout.catalogue.tables import entry_table, task_table
from capscout.catalogue.task import read_task
from capscout.files.row_file import RowFile, StoreError, catalogue_file, queue_file
from capscout.files.rows import from_rows
from capscout.harnesses.harness import user_path
from capscout.settings import Settings


def import_catalogue(
    folder: str | os.PathLike[str] | None = None, *, settings: Settings | None = None
) -> Imported:
    """Merge in the files from `folder`, or else from `DSH_HOME`, without changing them.

    `folder` may also be a file from `catalogue export --json`. A second import adds nothing.
    Adoptions are imported too, so never offer this to an agent.
    """
    settings = settings or Settings.load()
    source = Path(folder or user_path("${DSH_HOME:-~/.dsh}", settings))
    if source.is_file():
        if source.name not in (catalogue_file(source).path.name, queue_file(source).path.name):
            return _import_export(source, settings)
        source = source.parent
    catalogue, queue = catalogue_file(source), queue_file(source)
    if catalogue.edition() is None and queue.edition() is None:
        raise StoreError(
            f"{source}: has neither {catalogue.path.name} nor {queue.path.name}; "
            "name the folder that does, or set DSH_HOME"
        )
    entries, tasks = from_rows(catalogue.rows(), read_entry), from_rows(queue.rows(), read_task)
    problems = [f"{catalogue.path}: {problem}" for problem in entries.problems]
    problems += [f"{queue.path}: {problem}" for problem in tasks.problems]
    with (
        entry_table(settings).editing() as our_entries,
        task_table(settings).editing() as our_tasks,
    ):
        # That plugin judges whether a thing runs in its own harness, and does not say so.
        entry_tally = merge_entries(our_entries, entries.items, problems, harness="dsh")
        task_tally = merge_tasks(our_tasks, tasks.items)
    return Imported(str(source), entry_tally, task_tally, tuple(problems))


def _import_export(file: Path, settings: Settings) -> Imported:
    entries = from_rows(RowFile(file, "entries").rows(), read_entry)
    problems = [f"{file}: {problem}" for problem in entries.problems]
    with entry_table(settings).editing() as ours:
        tally = merge_entries(ours, entries.items, problems)
    return Imported(str(file), tally, Tally(), tuple(problems))
