"""One row of the table of harnesses, and how its places become paths.

A place that starts with `~` or `$` is the user's; any other lies in a project.
`${NAME:-default}` is an environment variable with its default, as in a shell.
"""

import os
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

from capscout.settings import Settings

Scope = Literal["project", "user"]


class Obstacle(StrEnum):
    """A trait of a skill that keeps some harnesses from offering it to the model."""

    CATEGORY = "it lies in a category folder"
    FILE_NAME = "its file's name is not SKILL.md, in that letter case"
    BYTE_ORDER_MARK = "its file starts with a byte-order mark"
    NO_FRONT_MATTER = "its file does not start with front matter"
    INVALID_YAML = "its front matter is not valid YAML"
    NO_NAME = "it has no name"
    NO_DESCRIPTION = "it has no description"
    LONG_DESCRIPTION = "its description is over 1,024 characters"
    PATHS = "it waits until a file that matches its `paths` is touched"


class McpFile(NamedTuple):
    place: str
    key: str = "mcpServers"  # of the table of servers
    projects_key: str | None = None  # of a table that holds more of them for each project folder

    @property
    def scope(self) -> Scope:
        return scope_of(self.place)

    def path(self, settings: Settings) -> Path:
        return _path(self.place, settings)


class McpDialect(NamedTuple):
    """How a harness writes an MCP server in its config, and on its command line.

    An entry's `shape` is the "usual" `command` and `args`, one "command-list", or Codex's "toml".
    After `add_command` come the "usual" arguments, the same with "options-first", or "flags".
    """

    table: str = "mcpServers"
    shape: Literal["usual", "command-list", "toml"] = "usual"
    reference: str = r"${\1}"  # How an entry refers to an environment variable.
    bare_references: bool = False  # Whether `$NAME` is a reference too.
    url: str = "url"
    sse_key: str | None = None  # The key that marks the older transport, where `typed` does not.
    typed: bool = False
    add_command: str = ""
    arguments: Literal["usual", "options-first", "flags"] = "usual"
    withholds: Literal["nothing", "secrets", "most"] = "nothing"  # Of a server's environment.
    note: str = ""


class PluginStore(NamedTuple):
    """Where a harness keeps its plugins: in a "list" file, a versioned "cache", or "folders"."""

    form: Literal["list", "cache", "folders"]
    place: str
    how_to_disable: str  # Advice for the user, about the plugin `{plugin}`.


class AskRules(NamedTuple):
    """The form of a harness's ask-first rules, and their file if capscout can write it."""

    form: Literal[
        "permission-lists",
        "prefix-rules",
        "policy",
        "patterns",
        "instructions",
        "auto-approve",
        "deny-list",
    ]
    place: str | None = None


class Hook(NamedTuple):
    """Where a harness keeps its hooks, what it calls their events, and how it reads the output.

    The `layout` is how the hook is written into its file: as a matcher "group" in a shared
    settings file, as an "own-file" of hooks, as a JavaScript "plugin", or by the user ("manual").
    The `output` is "text" for plain text, or else the JSON key under which the text goes.
    """

    place: str
    prompt_event: str
    start_event: str | None = None  # A conversation starts, resumes or has been compacted.
    compaction_event: str | None = None  # Only where a compaction does not send `start_event`.
    compaction_mark: str | None = None  # With no event, this text in the transcript tells of one.
    tool_event: str | None = None  # Only where a hook must do the job of ask-first rules.
    layout: Literal["group", "own-file", "plugin", "manual"] = "group"
    output: Literal["text", "hookSpecificOutput", "additionalContext", "context"] = "text"
    timeout: int = 5  # This is five seconds, in the harness's unit.
    off_when: tuple[tuple[str, bool], ...] = ()  # Each is a dotted setting and its value.
    off_in: tuple[str, ...] = ()  # The files where those count, if not the usual settings.
    project_trust: str | None = None  # A project's count only if this file trusts its folder.
    disabled_list: str | None = None  # The dotted setting that lists the hooks that are off.
    needs_trust: bool = False
    trusted_folders: str | None = None  # The file that names the folders where no hook may run.

    @property
    def events(self) -> list[str]:
        """All the events that capscout's hook serves in this harness."""
        events = (self.prompt_event, self.start_event, self.compaction_event, self.tool_event)
        return [event for event in events if event]


class Switch(NamedTuple):
    """The setting that switches skills or agents off, and the form of its value.

    | form | the value |
    | --- | --- |
    | states | a table from a name to "on", "off", "name-only" or "user-invocable-only" |
    | names | a list of the names that are off |
    | rules | a list of tables with `enabled`, and a `name` or a `path` |
    | permissions | an action, or a table from a pattern to one; the last match wins |
    | denials | a list of permission rules such as `Agent(NAME)` |
    """

    keys: tuple[str, ...]
    form: Literal["states", "names", "rules", "permissions", "denials"]


class Listing(NamedTuple):
    """How a harness lists its skills in the model's context. Lengths are in characters."""

    entry: str = "- {name}: {description}\n"
    longest_description: int = 1024
    own_skills: int = 0  # What its bundled skills take of the budget.
    budget: int | None = None  # This holds for its default model and settings.
    budget_variable: str | None = None
    share_of_context: float | None = None  # Only where the budget follows the model's context.
    share_setting: str | None = None
    context_setting: str | None = None
    model_variable: str | None = None
    small_models: str | None = None  # A pattern for those with a context of 200,000 tokens.

    @property
    def descriptions(self) -> bool:
        return "{description}" in self.entry


class Harness(NamedTuple):
    """Of each kind of place, the first of a scope is where new things go."""

    name: str
    title: str
    aliases: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()  # variables that it sets for the commands that it runs
    skills: tuple[str, ...] = ()
    also_skills: tuple[str, ...] = ()  # places of other harnesses, or shared ones, that it loads
    nested_skills: str | None = None  # A place that it also seeks below the working folder.
    skips: tuple[Obstacle, ...] = ()
    # Of skills with one name, it loads that of the first of these places or scopes; or all, if ().
    precedence: tuple[str, ...] = ("project", "user")
    skill_command: str = "/{name}"  # What a person types to call a skill.
    commands: tuple[str, ...] = ()
    command_suffix: str = ".md"
    model_runs_commands: bool = False
    agents: tuple[str, ...] = ()
    also_agents: tuple[str, ...] = ()
    agent_suffix: str = ".md"
    agents_are_folders: bool = False  # each with a SKILL.md that is its manifest
    mcp_files: tuple[McpFile, ...] = ()
    mcp: McpDialect = McpDialect(sse_key="type")
    user_mcp: McpDialect | None = None  # Only where the user's file has another dialect.
    plugins: PluginStore | None = None
    runs_hooks: bool = False  # those that a skill or an agent declares in its front matter
    settings_files: tuple[str, ...] = ()  # The file that overrides the others comes first.
    skill_switches: tuple[Switch, ...] = ()  # The first that names a skill decides.
    agent_switches: tuple[Switch, ...] = ()
    server_switch: Switch | None = None  # Only where it is not in the servers' own file.
    listing: Listing = Listing()
    hook: Hook | None = None
    transcripts: tuple[str, ...] = ()  # These are glob patterns of its records of conversations.
    ask_rules: AskRules | None = None
    reads_shelf_with_cat: bool = False  # Its file tool refuses a path outside the workspace.

    def skill_folder(self, scope: Scope, settings: Settings) -> Path | None:
        """Where to install a skill; None if the harness has no such place."""
        return _first_path(self.skills, scope, settings)

    def agent_folder(self, scope: Scope, settings: Settings) -> Path | None:
        return _first_path(self.agents, scope, settings)


def scope_of(place: str) -> Scope:
    return "user" if place.startswith(("~", "$")) else "project"


def user_path(place: str, settings: Settings) -> str:
    if place.startswith("${"):
        variable, _, rest = place[2:].rpartition("}")
        name, _, default = variable.partition(":-")
        place = (settings.env.get(name, "").strip() or user_path(default, settings)) + rest
    if place == "~" or place.startswith("~/"):
        place = f"{settings.home}{place[1:]}"
    return os.path.normpath(os.path.join(settings.cwd, place))


def project_folders(settings: Settings) -> list[str]:
    """From the working folder up to its repository's root; outside one, the working folder."""
    folders = [str(settings.cwd)]
    while not os.path.lexists(os.path.join(folders[-1], ".git")):
        parent = os.path.dirname(folders[-1])
        if parent in (folders[-1], str(settings.home)):
            return folders[:1]
        folders.append(parent)
    return folders


def _path(place: str, settings: Settings) -> Path:
    if scope_of(place) == "user":
        return Path(user_path(place, settings))
    return Path(project_folders(settings)[-1], place)


def _first_path(places: tuple[str, ...], scope: Scope, settings: Settings) -> Path | None:
    return next((_path(place, settings) for place in places if scope_of(place) == scope), None)
