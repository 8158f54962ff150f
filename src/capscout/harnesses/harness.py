"""Defines `Harness`, which describes one coding agent, such as Claude Code or Codex.

It says where the agent keeps its files, what format its settings have, and how it runs hooks. The
instances are in `capscout.harnesses.table`. Files and folders are given as path templates, such as
`${CODEX_HOME:-~/.codex}/skills`, which `capscout.harnesses.paths` resolves.
"""

from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

from capscout.harnesses.paths import Scope, install_path, scope_of
from capscout.settings import Settings


class Obstacle(StrEnum):
    """A reason why some harnesses do not load a skill. The value is shown to the user."""

    CATEGORY = "it lies in a category folder"  # That is, in a subfolder of the skills folder.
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

    place: str  # A path template.
    key: str = "mcpServers"  # The key of the table of servers.
    projects_key: str | None = None  # The key of a table with more servers for each project.

    @property
    def scope(self) -> Scope:
        return scope_of(self.place)

    def path(self, settings: Settings) -> Path:
        return install_path(self.place, settings)


class McpDialect(NamedTuple):
    """How a harness describes an MCP server in its config file and on its command line.

    `shape` is the form of a config entry: "usual" has `command` and `args`, "command-list" has one
    list for both, and "toml" is Codex's. `arguments` is the form of what follows `add_command`:
    "usual" is `NAME OPTIONS -- COMMAND`, "options-first" puts the options before the name, and
    "flags" uses `--command` and `--args`.
    """

    table: str = "mcpServers"
    shape: Literal["usual", "command-list", "toml"] = "usual"
    reference: str = r"${\1}"  # How an entry refers to an environment variable.
    bare_references: bool = False  # Whether `$NAME` is a reference too.
    url_key: str = "url"
    sse_url_key: str = "url"  # The URL's key for the older SSE transport.
    sse_key: str | None = None  # The key that is set to "sse" for that transport, unless `typed`.
    typed: bool = False  # Whether every entry has a `type`.
    add_command: str = ""
    arguments: Literal["usual", "options-first", "flags"] = "usual"
    # Which environment variables the harness hides from a server.
    withholds: Literal["nothing", "secrets", "most"] = "nothing"
    note: str = ""


class PluginStore(NamedTuple):
    """Where a harness keeps its plugins: in a "list" file, a versioned "cache", or "folders"."""

    form: Literal["list", "cache", "folders"]
    place: str  # A path template.
    how_to_disable: str  # Advice for the user, with a `{plugin}` placeholder.


class AskRules(NamedTuple):
    """The format of the rules that make a harness ask before a command, and their file.

    The file is None if `capscout setup` cannot write the rules itself.
    """

    form: Literal[
        "permission-lists",
        "prefix-rules",
        "policy",
        "patterns",
        "instructions",
        "auto-approve",
        "deny-list",
    ]
    place: str | None = None  # A path template.


class Hook(NamedTuple):
    """Where a harness keeps its hooks, what it calls their events, and how it reads the output.

    The `layout` is how the hook is written into its file: as a matcher "group" in a shared
    settings file, as an "own-file" of hooks, as a JavaScript "plugin", or by the user ("manual").
    The `output` is "text" for plain text, or else the JSON key under which the text goes.
    """

    place: str  # The path template of the file of hooks.
    prompt_event: str
    start_event: str | None = None  # A conversation starts, resumes or has been compacted.
    compaction_event: str | None = None  # Set only if compaction does not send `start_event`.
    compaction_mark: str | None = None  # Transcript text that marks a compaction, if no event does.
    tool_event: str | None = None  # Set only if the hook must ask for approval, for lack of rules.
    session_key: str = "session_id"  # The field of an event that identifies its conversation.
    layout: Literal["group", "own-file", "plugin", "manual"] = "group"
    output: Literal["text", "hookSpecificOutput", "additionalContext", "context"] = "text"
    timeout: int = 5  # Five seconds, in the harness's unit.

    # The doctor reads these to tell whether the harness will run a hook.
    off_when: tuple[tuple[str, bool], ...] = ()  # (dotted setting, value) pairs that disable hooks.
    off_in: tuple[str, ...] = ()  # The files to check for those, if not `Harness.settings_files`.
    project_trust: str | None = None  # A project's settings apply only if this file trusts it.
    disabled_list: str | None = None  # The dotted setting that lists the disabled hooks.
    needs_trust: bool = False  # Whether the user must trust each hook.
    trusted_folders: str | None = None  # The file that says in which folders hooks may run.

    @property
    def events(self) -> list[str]:
        """Return all the events that capscout's hook handles in this harness."""
        events = (self.prompt_event, self.start_event, self.compaction_event, self.tool_event)
        return [event for event in events if event]


class Switch(NamedTuple):
    """The setting that disables skills or agents, and the form of its value.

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
    max_description: int = 1024
    own_skills: int = 0  # The part of the budget that its built-in skills use.
    budget: int | None = None  # The size limit with the default model and settings.
    budget_variable: str | None = None  # The environment variable that overrides the budget.
    share_of_context: float | None = None  # Set if the budget is a fraction of the context window.
    share_setting: str | None = None  # The setting that overrides that fraction.
    context_setting: str | None = None  # The setting that gives the context window's size.
    model_variable: str | None = None  # The environment variable that selects the model.
    small_models: str | None = None  # A regex for the models with a 200,000-token window.

    @property
    def has_descriptions(self) -> bool:
        return "{description}" in self.entry


class Harness(NamedTuple):
    """Everything that capscout knows about one coding agent.

    Where a field lists several path templates, installs use the first of the requested scope.
    """

    name: str
    title: str
    aliases: tuple[str, ...] = ()
    # Environment variables that it sets for the commands it runs.
    detected_by: tuple[str, ...] = ()

    skills: tuple[str, ...] = ()
    also_skills: tuple[str, ...] = ()  # Shared folders, and other harnesses', that it also loads.
    nested_skills: str | None = None  # A skill folder that it also looks for in subdirectories.
    skips: tuple[Obstacle, ...] = ()  # It does not load a skill to which one of these applies.
    # When skills share a name, the first of these templates or scopes wins. If empty, all load.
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
    agents_are_folders: bool = False  # If so, each has a SKILL.md as its manifest.

    mcp_files: tuple[McpFile, ...] = ()
    mcp: McpDialect = McpDialect(sse_key="type")
    user_mcp: McpDialect | None = None  # Set only if the user-level file has a different dialect.
    plugins: PluginStore | None = None
    plugin_format: Literal["marketplace", "npm"] | None = None  # The kind that capscout can add.

    settings_files: tuple[str, ...] = ()  # The file that overrides the others comes first.
    skill_switches: tuple[Switch, ...] = ()  # The first that mentions a skill decides.
    agent_switches: tuple[Switch, ...] = ()
    disabled_servers: tuple[str, ...] = ()  # The dotted settings that list disabled servers.
    disabled_project_servers: tuple[str, ...] = ()  # The same, for servers in a project's file.

    hook: Hook | None = None
    ask_rules: AskRules | None = None
    reads_shelf_with_cat: bool = False  # Set if its file tool cannot read outside the workspace.
    transcripts: tuple[str, ...] = ()  # Glob patterns for its conversation logs.

    def skill_folder(self, scope: Scope, settings: Settings) -> Path | None:
        """Return where to install a skill, or None if the harness has no folder for this scope."""
        return _first_path(self.skills, scope, settings)

    def agent_folder(self, scope: Scope, settings: Settings) -> Path | None:
        return _first_path(self.agents, scope, settings)


def _first_path(templates: tuple[str, ...], scope: Scope, settings: Settings) -> Path | None:
    return next((install_path(p, settings) for p in templates if scope_of(p) == scope), None)
