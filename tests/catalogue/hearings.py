"""Entries and files for the tests of the queue, the catalogue and the board."""

import json
import shutil
from pathlib import Path

import pytest

from capscout.catalogue.transfer import push
from capscout.files.row_file import RowFile
from capscout.settings import Settings

SAMPLES = Path(__file__).parent / "samples"
COMMIT, LATER_COMMIT = "a1" * 20, "b2" * 20

on_either_store = pytest.mark.usefixtures("either_store")
files_only = pytest.mark.parametrize("either_store", ["files"], indirect=True)


def heard(name="csv-merge", **fields):
    return {
        "name": name,
        "repo": "acme/skills",
        "path": f"skills/{name}",
        "description": "Merge CSV files on a shared column.",
        "pin": COMMIT,
        "keep": "yes",
        "runsHere": "yes",
        "rating": 8,
        "hearing": {"prosecutor": "Slow.", "defence": "Correct.", "verdict": "Keep it."},
    } | fields


def use_samples():
    settings = Settings()
    if settings.store_address:
        push(SAMPLES, settings)
    else:
        shutil.copytree(SAMPLES, settings.data_dir, dirs_exist_ok=True)


def stored(file):
    return json.loads(file.path.read_bytes())


def store(place, rows, **head):
    """Into a file or a table, in place of what it held."""
    file = getattr(place, "file", place)
    if isinstance(file, RowFile):
        file.path.parent.mkdir(parents=True, exist_ok=True)
        file.path.write_text(json.dumps({"version": 1, **head, file.key: rows}))
    else:
        with place.editing() as held:
            held[:] = rows
