"""Defines `Harness`, one row of the table of harnesses, and the types of its columns.

A row says where a harness keeps its files, how its settings are written, and how it runs hooks.
Fields that hold a "place" are path templates, which `capscout.harnesses.paths` resolves.
"""

from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

from capscout.harnesses.paths import Scope, install_path, scope_of
from capscout.settings import Settings


class Obstacle(StrEnum):
    """A trait of a skill that keeps some harnesses from offering it to the model."""

    CATEGORY = "it lies in a category folder"
    FILE_NAME = "its file's name is not SKILL.md, in that letter case"
    BYTE_ORDER_MARK = "its file starts with a byte-order mark"
    NO_FRONT_MATTER = "its file does not start with front matter"
    COMMENT_ABOVE = "a comment stands above its front matter"
    INVALID_YAML = "its front matter is not valid YAML"
    NO_NAME = "it has no name"
    NO_DESCRIPTION = "it has no description"
    LONG_DESCRIPTION = "its description is over 1,024 characters"
    PATHS = "it waits until a file that matches its `paths` is touched"


class McpFile(NamedTuple):
    """A config file that lists MCP servers."""

    place: str
    key: str = "mcpServers"  # The key of the table of servers.
    projects_key: str | None = None  # The key of a table with more servers for each project.

    @property
    def scope(self) -> Scope:
        return scope_of(self.place)

    def path(self, settings: Settings) -> Path:
        return install_path(self.place, settings)


class McpDialect(NamedTuple):
    """How a harness writes an MCP server in its config, and on its command line.

    An entry's `shape` is the "usual" `command` and `args`, one "command-list", or Codex's "toml".
    After `add_command` come the "usual" arguments, the same with "options-first", or "flags".
    """

    table: str = "mcpServers"
    shape: Literal["usual", "command-list", "toml"] = "usual"
    reference: str = r"${\1}"  # How an entry refers to an environment variable.
    bare_references: bool = False  # Whether `$NAME` is a reference too.
    url_key: str = "url"
    sse_url_key: str = "url"  # The key of the URL, for the older SSE transport.
    sse_key: str | None = None  # The key that marks that transport, where `typed` does not.
    typed: bool = False  # Whether every entry has a `type`.
    add_command: str = ""
    arguments: Literal["usual", "options-first", "flags"] = "usual"
    withholds: Literal["nothing", "secrets", "most"] = "nothing"  # From a server's environment.
    note: str = ""


class PluginStore(NamedTuple):
    """Where a harness keeps its plugins: in a "list" file, a versioned "cache", or "folders"."""

    form: Literal["list", "cache", "folders"]
    place: str
    how_to_disable: str  # Advice for the user, about the plugin `{plugin}`.


class AskRules(NamedTuple):
    """The form of the rules that make a harness ask first, and their file if setup can write it."""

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
    compaction_mark: str | None = None  # With no event, this text in the transcript shows one.
    tool_event: str | None = None  # Only where a hook must do the job of ask-first rules.
    session_key: str = "session_id"  # The field of an event that identifies its conversation.
    layout: Literal["group", "own-file", "plugin", "manual"] = "group"
    output: Literal["text", "hookSpecificOutput", "additionalContext", "context"] = "text"
    timeout: int = 5  # Five seconds, in the harness's unit.

    # The doctor reads these to tell whether the harness will run a hook.
    off_when: tuple[tuple[str, bool], ...] = ()  # Each is a dotted setting and its value.
    off_in: tuple[str, ...] = ()  # The files where those count, if not the usual settings.
    project_trust: str | None = None  # A project's files count only if this file trusts it.
    disabled_list: str | None = None  # The dotted setting that lists the hooks that are off.
    needs_trust: bool = False  # Whether the user must trust each hook.
    trusted_folders: str | None = None  # The file that names the folders where no hook may run.

    @property
    def events(self) -> list[str]:
        """Return all the events that capscout's hook serves in this harness."""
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


class SkillListing(NamedTuple):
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
    def has_descriptions(self) -> bool:
        return "{description}" in self.entry


class Harness(NamedTuple):
    """All that capscout knows of one harness. New files go to the first place of their scope."""

    name: str
    title: str
    aliases: tuple[str, ...] = ()
    detected_by: tuple[str, ...] = ()  # The variables that it sets for the commands it runs.

    skills: tuple[str, ...] = ()
    also_skills: tuple[str, ...] = ()  # Shared places, and other harnesses', that it loads too.
    nested_skills: str | None = None  # A place that it also seeks below the working folder.
    skips: tuple[Obstacle, ...] = ()
    # Of skills with one name, it loads that of the first of these places or scopes; or all, if ().
    precedence: tuple[str, ...] = ("project", "user")
    skill_command: str = "/{name}"  # What a person types to call a skill.
    commands: tuple[str, ...] = ()
    command_suffix: str = ".md"
    model_runs_commands: bool = False
    runs_hooks: bool = False  # Whether it runs the hooks in a skill's or an agent's front matter.
    listing: SkillListing = SkillListing()

    agents: tuple[str, ...] = ()
    also_agents: tuple[str, ...] = ()
    agent_suffix: str = ".md"
    agents_are_folders: bool = False  # Each then has a SKILL.md, which is its manifest.

    mcp_files: tuple[McpFile, ...] = ()
    mcp: McpDialect = McpDialect(sse_key="type")
    user_mcp: McpDialect | None = None  # Only where the user's file has another dialect.
    plugins: PluginStore | None = None
    plugin_format: Literal["marketplace", "npm"] | None = None  # The plugins capscout can add.

    settings_files: tuple[str, ...] = ()  # The file that overrides the others comes first.
    skill_switches: tuple[Switch, ...] = ()  # The first that names a skill decides.
    agent_switches: tuple[Switch, ...] = ()
    disabled_servers: tuple[str, ...] = ()  # The dotted settings that list servers that are off.
    disabled_project_servers: tuple[str, ...] = ()  # Those that apply only to a project's file.

    hook: Hook | None = None
    ask_rules: AskRules | None = None
    reads_shelf_with_cat: bool = False  # Its file tool refuses a path outside the workspace.
    transcripts: tuple[str, ...] = ()  # Glob patterns for its records of conversations.

    def skill_folder(self, scope: Scope, settings: Settings) -> Path | None:
        """Return where to install a skill, or None if the harness has no such place."""
        return _first_path(self.skills, scope, settings)

    def agent_folder(self, scope: Scope, settings: Settings) -> Path | None:
        return _first_path(self.agents, scope, settings)


def _first_path(places: tuple[str, ...], scope: Scope, settings: Settings) -> Path | None:
    return next((install_path(p, settings) for p in places if scope_of(p) == scope), None)
