"""`capscout sync --probe`: list each configured MCP server's tools, if a person allows it."""

import re
import shlex
import sys

import click

from capscout.cli.findings import print_diff, print_how_to_accept
from capscout.cli.output import print_line, say, say_errors
from capscout.core.errors import SourceFailure
from capscout.core.risk.findings import Severity, Verdict
from capscout.core.values.addresses import redact_text
from capscout.core.values.text import counted, listed
from capscout.harnesses.servers.configured import ConfiguredServer, configured_servers
from capscout.install.audit import audit
from capscout.install.audit.tool_pins import TOOL_CHANGED, diff_tools, refresh_offered_tools
from capscout.scout.api import run_sync
from capscout.settings import Settings
from capscout.tools.mcp_client import describe_server, require_sdk
from capscout.tools.probed import read_probes, remember_probe, withdraw_probe

_START_SECONDS = 60  # a first `npx` downloads the server
# Only plain values are hidden: whatever could run something stays in view.
_SECRET_VALUE = re.compile(
    r"(?i)((?:key|token|secret|password|passwd|pwd|auth)[\w-]{0,20}(?:[= ]|: ?(?:bearer )?)"
    r"|://[^\s:/@]{0,100}:(?=[^\s/@]*@))[\w.+%~!#*=-]+"
)
# Variables that change what the command runs, so their values are shown too.
_CHOOSES_CODE = re.compile(
    r"(?i)(?:NODE_|PYTHON)?PATH|(?:LD|DYLD)_(?:PRELOAD|\w*LIBRAR\w+)|NODE_OPTIONS|BASH_ENV|RUBYOPT"
    r"|PERL5OPT|JAVA_TOOL_OPTIONS"
)


def probe_servers(settings: Settings) -> bool:
    """Probe each server that the person allows, and return whether all of those answered."""
    require_sdk()
    found = configured_servers(settings)
    say_errors(found.errors)
    if not found.servers:
        say("No MCP server is configured here.")
    succeeded, listed_now = True, []
    for server in found.servers:
        if settings.network_forbidden and not server.launch.command:
            say(f"{server.name}: offline, so not asked")
            continue
        answer = _ask(server)
        if answer is None:
            say("No answer, so nothing more is started. Run this in a terminal.")
            succeeded = False
            break
        if not answer:
            withdraw_probe(settings, server.id)
            continue
        try:
            listing = run_sync(describe_server(server.launch, _START_SECONDS))
            remember_probe(settings, server.id, server.written, listing)
            listed_now.append(server)
        except SourceFailure as failure:
            say(f"capscout: {server.name}: {failure}")
            succeeded = False
    if listed_now:
        _report(listed_now, settings)
    return succeeded


def _ask(server: ConfiguredServer) -> bool | None:
    """Show what would be started, and return the person's answer, or None if there is no input."""
    launch = server.written
    say(f"{server.name}, set up in {server.path}")
    if server.scope == "project":
        say("This file is part of the project, so whoever wrote the project chose the command.")
    shown = (
        shlex.join([launch.command, *launch.args])
        if launch.command
        else redact_text(launch.url or "")
    )
    say(("command: " if launch.command else "address: ") + _SECRET_VALUE.sub(r"\1***", shown))
    if launch.cwd:
        say(f"in: {launch.cwd}")
    for name in (*launch.env, *launch.headers):
        shown = f"{name}={launch.env.get(name, '')}" if _CHOOSES_CODE.fullmatch(name) else name
        say("sets: " + _SECRET_VALUE.sub(r"\1***", shown))
    if server.variables:
        say(f"takes from your environment: {listed(server.variables, len(server.variables))}")
    click.echo("Start it to list its tools, and let them be invoked? [y/N] ", nl=False, err=True)
    line = sys.stdin.readline()
    if not line or not sys.stdin.isatty():
        click.echo(err=True)
    return line.strip().lower() in ("y", "yes") if line else None


def _report(servers: list[ConfiguredServer], settings: Settings) -> None:
    """Print each server's changes and findings, and record the verdict on it."""
    results = refresh_offered_tools(settings)
    probes = {probe.server: probe for probe in read_probes(settings).items}
    for server in servers:
        probe, result = probes[server.id], results[server.id]
        withheld = len(probe.latest.tools) - len(probe.tools)
        rest = f", and {withheld} withheld" if withheld else ""
        print_line(f"{server.name}: {counted(len(probe.tools), 'tool')}{rest}")
        print_diff(diff_tools(probe))
        for finding in result.findings:
            if finding.severity is not Severity.NOTE and finding.rule != TOOL_CHANGED:
                left_out = "; left out" if finding.severity is Severity.CRITICAL else ""
                say(f"warning: {server.name}: {finding.path}: {finding.why.rstrip('.')}{left_out}")
        if result.verdict is Verdict.REJECT:
            say(f"{server.name} is rejected, so none of its tools is used; see `capscout audit`")
        if probe.changed:
            print_how_to_accept(server.name, TOOL_CHANGED)
    for warning in run_sync(audit(settings, only={server.id for server in servers})).warnings:
        say(f"warning: {warning}")
