"""The `mcp-config` search source, which lists the MCP servers configured in coding agents.

Any value in a config may be a secret, so the search results contain only names from it.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from attrs import evolve

from capscout.core.candidate import Candidate, Kind, McpRole, Needs
from capscout.core.errors import FormatError
from capscout.core.hooks import hookimpl
from capscout.core.locations import Installation
from capscout.core.source import Query, SourceResult
from capscout.core.values.text import counted, listed
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.installed.origins import Origin, Origins, provenance_of
from capscout.harnesses.local_source import LocalSource
from capscout.harnesses.servers.configured import (
    ConfiguredServer,
    ConfiguredServers,
    configured_servers,
)
from capscout.harnesses.servers.launch import read_launch
from capscout.harnesses.servers.program import program_of
from capscout.settings import Settings

_SQL = "run SQL queries, list tables and inspect the schema"
_BROWSER = (
    "automate a web browser: open a page, click, log in, fill in forms, scrape, take a screenshot"
)
# A config gives little more than a name, so well-known servers get these descriptions.
_PURPOSES = {
    "postgres postgresql": f"query a Postgres (PostgreSQL) database: {_SQL}",
    "mysql mariadb": f"query a MySQL or MariaDB database: {_SQL}",
    "sqlite": f"query a SQLite database: {_SQL}",
    "bigquery snowflake clickhouse duckdb": f"query a data warehouse or database: {_SQL}",
    "supabase neon": f"manage a hosted Postgres database and its migrations: {_SQL}",
    "mongodb mongo": "query a MongoDB database: find, aggregate and update documents",
    "redis": "get, set and list keys in a Redis cache or database",
    "elasticsearch opensearch": "search and list indices and their documents",
    "github": "list, search, create and review GitHub issues, pull requests (PRs) and repositories",
    "gitlab": "list, search and create GitLab issues, merge requests, pipelines and projects",
    "git": "read a Git repository's status, log and diffs; commit and branch",
    "playwright puppeteer browserbase selenium": _BROWSER,
    "devtools": f"inspect a page's console, network requests and performance; {_BROWSER}",
    "filesystem": "read, write, move, list and search files and directories",
    "fetch": "fetch a URL and give the web page as Markdown",
    "brave tavily exa perplexity duckduckgo searxng": "search the web and the news",
    "firecrawl": "scrape and crawl web sites and extract their content",
    "context7": "look up current documentation and code examples for a library",
    "memory": "remember and recall facts between sessions",
    "slack discord": "read, search, send and post messages in channels and threads",
    "gmail outlook": "read, search, draft and send email",
    "calendar": "list, create and schedule calendar events and meetings",
    "gdrive": "search and read Google Drive files and documents",
    "notion": "search, read, create and update Notion pages and databases",
    "obsidian": "search, read and write notes in an Obsidian vault",
    "linear jira asana": "list, search, create and update issues, tickets, tasks and projects",
    "atlassian confluence": "search, create and update Jira issues, tickets and Confluence pages",
    "sentry": "look up errors, exceptions, stack traces and issues in production",
    "grafana datadog prometheus": "query metrics, logs, dashboards and alerts",
    "figma": "read Figma designs, frames and components",
    "stripe": "list and create payments, customers, invoices, refunds and subscriptions",
    "kubernetes k8s": "list and manage a Kubernetes cluster's pods, deployments and logs",
    "terraform": "look up Terraform providers and modules",
}
_BY_WORD = {word: purpose for words, purpose in _PURPOSES.items() for word in words.split()}
_GENERIC_WORDS = ("mcp", "server", "servers", "modelcontextprotocol")
# These identify a product only on their own: `linear-algebra` is not the Linear issue tracker.
_EVERYDAY_WORDS = ("memory", "fetch", "linear", "calendar", "git", "neon", "brave", "outlook")
_QUALIFIERS = ("google", "search", "app", "com")


class McpConfig(LocalSource):
    name = "mcp-config"

    def search_sync(self, query: Query) -> SourceResult:
        return self.read_all() if query.kinds is None or Kind.MCP in query.kinds else SourceResult()

    async def status(self) -> SourceResult:
        found = await self.list_all()
        note = "; ".join(filter(None, [counted(len(found.candidates), "server"), found.note]))
        return SourceResult(errors=found.errors, note=note)

    def read_all(self) -> SourceResult:
        found = configured_servers(self._settings)
        off = [server.name for server in found.switched_off]
        return SourceResult(
            [candidate for candidate, _ in server_candidates(self._settings, found)],
            errors=[evolve(error, source=self.name) for error in found.errors],
            note=f"switched off: {listed(off)}" if off else None,
        )


def server_candidates(
    settings: Settings, found: ConfiguredServers | None = None
) -> list[tuple[Candidate, ConfiguredServer]]:
    """Return (candidate, server) for each configured server, including the disabled ones."""
    found, origins = found or configured_servers(settings), Origins(ConfigFiles(settings))
    same_named: dict[str, list[ConfiguredServer]] = {}
    for server in found.servers:
        same_named.setdefault(server.name, []).append(server)
    return [
        *((_candidate(each, same_named[each.name], origins), each) for each in found.servers),
        *((_candidate(each, [each], origins), each) for each in found.switched_off),
    ]


def _candidate(
    server: ConfiguredServer, same_named: Sequence[ConfiguredServer], origins: Origins
) -> Candidate:
    # Only the launch as written is used, since any expanded variable could be a secret.
    launch, program = server.written, program_of(server.written)
    target = program.domain or program.runs or program.command
    purpose = server.description or purpose_of(program.runs, server.name, target)
    summary = f"MCP server {server.name}" + (f" ({target})" if target else "")
    on_the_path = [program.command] if program.command and program.command == launch.command else []
    needs = Needs(programs=on_the_path, variables=server.variables)
    notes = [f"it comes with the plugin {server.plugin}"] if server.plugin else []
    winners = [
        other
        for other in same_named[: same_named.index(server)]
        if not server.plugin and set(other.harnesses) & set(server.harnesses)
    ]
    notes += [f"it is shadowed by the {w.scope} server of this name in {w.path}" for w in winners]
    loaders = tuple(h for h in server.harnesses if not any(h in w.harnesses for w in winners))
    runs = [f"npm:{program.runs}"] if program.is_npm else []
    runs += [f"https://{program.domain}"] if program.domain else []
    candidate = Candidate(
        id=server.id,
        kind=Kind.MCP,
        mcp_role=McpRole.SERVER,
        name=server.name,
        description=f"{summary}: {purpose}" if purpose else summary,
        tags=dict.fromkeys(_distinctive_words(program.runs or "")),
        path=server.path,
        installed=True,
        npm_name=program.runs if program.is_npm else None,
        needs=None if needs == Needs() else needs,
        available_in=server.harnesses,
        off=server.off,
        notes=notes,
        installation=Installation(
            scope=server.scope,
            plugin=server.plugin,
            loaded_by=() if server.off else loaders,
            shadowed_by=None if loaders else winners[0].path,
            runs=tuple(runs),
        ),
        extra={
            "transport": launch.transport,
            "env": sorted(launch.env),
            "headers": sorted(launch.headers),
        },
    )
    # A lock entry applies only if the name matches, and so does the command or URL.
    for row in origins.rows_named(server.name, server.scope):
        with suppress(FormatError):
            locked = read_launch(row.get("server"))
            is_same = (locked.command, locked.url) == (launch.command, launch.url)
            if is_same and launch.args[: len(locked.args)] == locked.args:
                return Origin(provenance_of(row)).added_to(candidate)
    return candidate


def purpose_of(*names: str | None) -> str | None:
    """Return the stock description for the first name that has a known product's word in it."""
    for name in filter(None, names):
        words = [w for w in _distinctive_words(name.split("/")[-1]) if w not in _QUALIFIERS]
        for word in words:
            if word in _BY_WORD and (len(words) == 1 or word not in _EVERYDAY_WORDS):
                return _BY_WORD[word]
    return None


def _distinctive_words(name: str) -> list[str]:
    return [word for word in re.findall(r"[a-z0-9]+", name.lower()) if word not in _GENERIC_WORDS]


@hookimpl
def capscout_sources(settings: Settings) -> list[McpConfig]:
    return [McpConfig(settings)]
