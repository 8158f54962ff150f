"""Stores, in `mcp-tools.json`, the tools that each MCP server listed when it was probed.

To probe a server is to start it, with a person's approval, and ask for its tools. The first list
is pinned, so that a later change to a tool or to the server's command can be detected.
"""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

from attrs import evolve, field, frozen

from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.files.row_file import objects, probe_file, timestamp
from capscout.files.rows import RowsRead, from_rows
from capscout.harnesses.servers.launch import Launch
from capscout.settings import Settings

_KEYS_IN_OLD_RECORDS = ("name", "description", "inputSchema")


@frozen
class ToolList:
    """The tools and instructions that a server gives a model."""

    tools: list[dict[str, Any]] = field(hash=False)
    instructions: str = ""


@frozen(kw_only=True)
class Probe:
    server: str  # its candidate's id
    probed_at: str
    # The fingerprint is of the configured command, which may hold secrets, so it is salted.
    salt: str
    fingerprint: str
    tools: list[Any] = field(hash=False)  # those on offer: approved, unchanged and harmless
    approved: ToolList | None = None  # None in a record that has only `tools`
    changed: ToolList | None = None  # what it lists now, if that is not what was approved
    withdrawn: bool = False  # a person has since declined to start it

    @property
    def latest(self) -> ToolList:
        return self.changed or self.approved or ToolList(objects(self.tools))

    def approves(self, launch: Launch) -> bool:
        """Return whether `tools` may be offered for this command. A withdrawn probe has none."""
        return self.withdrawn or self.fingerprint == _fingerprint(self.salt, launch)


def read_probes(settings: Settings) -> RowsRead[Probe]:
    return from_rows(probe_file(settings.data_dir).rows(), _read)


def remember_probe(settings: Settings, server: str, launch: Launch, listed: ToolList) -> None:
    """Store what the server listed, with no tool on offer yet. Its first list is approved."""

    def probed(earlier: Probe | None) -> Probe:
        approved = _approved(earlier, listed) if earlier else listed
        salt = os.urandom(16).hex()
        return Probe(
            server=server,
            probed_at=timestamp(),
            salt=salt,
            fingerprint=_fingerprint(salt, launch),
            tools=[],
            approved=approved,
            changed=None if approved == listed else listed,
        )

    edit_probe(settings, server, probed)


def withdraw_probe(settings: Settings, server: str) -> None:
    """Stop offering the server's tools. What was approved stays, for the next probe to compare."""

    def withdrawn(old: Probe | None) -> Probe | None:
        return old and evolve(old, tools=[], approved=old.approved or old.latest, withdrawn=True)

    if any(probe.server == server for probe in read_probes(settings).items):
        edit_probe(settings, server, withdrawn)


def edit_probe(
    settings: Settings, server: str, change: Callable[[Probe | None], Probe | None]
) -> None:
    with probe_file(settings.data_dir).editing() as rows:
        own = [row for row in objects(rows) if row.get("server") == server]
        probe = change(next(iter(from_rows(own, _read).items), None))
        rows[:] = [row for row in rows if row not in own] + ([to_jsonable(probe)] if probe else [])


def _read(row: object) -> Probe:
    return from_jsonable(row, Probe)


def _approved(earlier: Probe, listed: ToolList) -> ToolList:
    """Return the approved list. An old record has only three keys of each tool, and pins those."""
    if earlier.approved:
        return earlier.approved
    now = {tool.get("name"): tool for tool in listed.tools}

    def completed(tool: dict[str, Any]) -> dict[str, Any]:
        new = now.get(tool.get("name"), {})
        return new if all(new.get(key) == tool.get(key) for key in _KEYS_IN_OLD_RECORDS) else tool

    return ToolList(list(map(completed, earlier.latest.tools)), listed.instructions)


def _fingerprint(salt: str, launch: Launch) -> str:
    parts = (launch.transport, launch.command, launch.args, launch.cwd, launch.url)
    written = json.dumps([salt, *parts, dict(launch.env), dict(launch.headers)], sort_keys=True)
    return hashlib.sha256(written.encode()).hexdigest()
