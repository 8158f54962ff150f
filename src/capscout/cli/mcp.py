"""`capscout mcp`."""

import asyncio

import click

from capscout.cli import options
from capscout.tools.mcp_client import require_sdk


@click.command("mcp")
@options.root_option
@options.harness_option
@options.offline_option
def command(roots: tuple[str, ...], harness: str | None, offline: bool) -> None:
    """Serve discover and inspect to an agent, as an MCP server on standard input and output."""
    require_sdk()
    from capscout.agent.mcp.server import make_server
    from capscout.agent.mcp.stdio import serve

    settings = options.load_settings(roots=roots, harness=harness, offline=offline)
    asyncio.run(serve(make_server(settings)))
