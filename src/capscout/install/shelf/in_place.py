"""Shelves a skill without moving it, by a harness's setting that lists only the skill's name.

A record of what each setting was before lets `unshelve` put the settings file back exactly.
"""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from capscout.core.candidate import Candidate
from capscout.core.values.jsonable import to_jsonable
from capscout.core.values.text import listed
from capscout.files.formats.editing import remove_value, set_value, value_at
from capscout.files.safe_io import read_bytes
from capscout.harnesses import HARNESSES, Harness
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.installed.shelf import NameOnly, in_place_file, read_in_place
from capscout.harnesses.installed.switches import switch_for, typed_names
from capscout.harnesses.paths import user_path
from capscout.install.apply import ChangeSet, open_changes
from capscout.install.errors import InstallError, format_errors
from capscout.install.shelf.shelve import named_skills, plugin_refusal
from capscout.settings import Settings

_NAME_ONLY = "name-only"
_KEYS_BY_HARNESS = {
    harness: switch.keys
    for harness in HARNESSES
    for switch in harness.skill_switches
    if switch.form == "states"
}


def shelve_in_place(
    names: Sequence[str], installed: Sequence[Candidate], settings: Settings
) -> list[str]:
    """List these skills by name alone, in the user's settings. Return a line on each."""
    files, lines = ConfigFiles(settings), []
    wanted: dict[tuple[str, tuple[str, ...]], str] = {}
    for harness, skill in (pair for name in names for pair in _loaders(name, installed, settings)):
        switch = switch_for(harness.name, skill, skill.installation.file, None, files)
        file = user_path(harness.settings_files[-1], settings)
        if switch and (switch.state != "on" or switch.file != file):
            lines.append(f'{skill.name} stays "{switch.state}", as {switch.file} has it.')
        else:
            for key in typed_names(harness.name, skill.installation.file, files):
                wanted[file, (*_KEYS_BY_HARNESS[harness], key)] = skill.name
            lines.append(f"{harness.title} now lists {skill.name} by name alone; see {file}")
    if wanted:
        with open_changes(settings, [("user", Path(file)) for file, _ in wanted]) as changes:
            rows = [row for row in read_in_place(settings) if (row.file, row.keys) not in wanted]
            for (file, keys), name in wanted.items():
                rows.append(_record_of(name, file, keys, rows))
                changes.edit(Path(file), partial(_with_switch, rows[-1]))
            _write_record(rows, changes)
    return list(dict.fromkeys(lines))


def unshelve_in_place(names: Sequence[str] | None, settings: Settings) -> list[NameOnly]:
    """Restore the settings of the named skills, or of all if `names` is None, and return them."""
    chosen = [row for row in read_in_place(settings) if names is None or row.is_one_of(names)]
    if chosen:
        with open_changes(settings, [("user", Path(row.file)) for row in chosen]) as changes:
            for row in reversed(chosen):
                changes.edit(Path(row.file), partial(_without_switch, row))
            _write_record([row for row in read_in_place(settings) if row not in chosen], changes)
    return chosen


def _loaders(
    name: str, skills: Sequence[Candidate], settings: Settings
) -> list[tuple[Harness, Candidate]]:
    """Return each skill of this name with each harness that could list it by name alone."""
    named = named_skills(name, skills, settings)
    pairs = [
        (harness, skill)
        for skill in named
        for harness in _KEYS_BY_HARNESS
        if harness.name in skill.installation.loaded_by or skill.off
        if skill.installation.scope not in ("plugin", "shelf", "root")
    ]
    if pairs:
        return pairs
    if plugins := [skill for skill in named if skill.installation.scope == "plugin"]:
        raise plugin_refusal(plugins[0])
    titles = listed(harness.title for harness in _KEYS_BY_HARNESS)
    raise InstallError(
        f"only {titles} can list a skill by name alone, and it does not load {name};"
        " `capscout shelve` without --in-place moves a skill in any harness"
    )


def _record_of(name: str, file: str, keys: tuple[str, ...], rows: Sequence[NameOnly]) -> NameOnly:
    """Return what must be known to undo the switch, whichever of a file's switches goes last."""
    data = read_bytes(file) if os.path.exists(file) else b""
    earlier = [row for row in rows if row.file == file]
    with format_errors(file):
        return NameOnly(
            name=name,
            file=file,
            keys=keys,
            previous=value_at(data, keys),
            made_table=value_at(data, keys[:-1]) is None or any(r.made_table for r in earlier),
            made_file=not os.path.exists(file) or any(row.made_file for row in earlier),
        )


def _with_switch(row: NameOnly, data: bytes | None) -> bytes:
    with format_errors(row.file):
        return set_value(data or b"", row.keys, _NAME_ONLY)


def _without_switch(row: NameOnly, data: bytes | None) -> bytes | None:
    """Return the file with the setting undone, unless the user has changed the setting since."""
    with format_errors(row.file):
        if data is None or value_at(data, row.keys) != _NAME_ONLY:
            return data
        if row.previous is not None:
            return set_value(data, row.keys, row.previous)
        data = remove_value(data, row.keys)
        if row.made_table and value_at(data, row.keys[:-1]) == {}:
            data = remove_value(data, row.keys[:-1])
    return None if row.made_file and data.strip() == b"{}" else data


def _write_record(rows: Sequence[NameOnly], changes: ChangeSet) -> None:
    record = in_place_file(changes.settings)
    text = json.dumps({"version": 1, record.key: to_jsonable(rows)}, indent=2)
    changes.write(record.path, f"{text}\n".encode())
