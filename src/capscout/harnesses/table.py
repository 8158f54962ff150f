"""Lists every harness (coding agent) that capscout knows. To add one, add a row to `HARNESSES`."""

from collections.abc import Mapping

from capscout.core.errors import UsageError
from capscout.harnesses.harness import (
    AskRules,
    Harness,
    Hook,
    McpDialect,
    McpFile,
    Obstacle,
    PluginStore,
    SkillListing,
    Switch,
)
from capscout.settings import Settings

_CLAUDE_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_CODEX_HOME = "${CODEX_HOME:-~/.codex}"
_COPILOT_HOME = "${COPILOT_HOME:-~/.copilot}"
_GEMINI_HOME = "${GEMINI_CLI_HOME:-~}/.gemini"
_CONFIG = "${XDG_CONFIG_HOME:-~/.config}"
_OPENCODE_HOME = f"{_CONFIG}/opencode"
_OPENCLAW_HOME = "${OPENCLAW_STATE_DIR:-~/.openclaw}"

# These skill folders belong to no single harness. Any can read them, but not all load them.
SHARED_SKILLS = (".agents/skills", "skills", "~/.agents/skills", "~/.config/agents/skills")
_COMMON = (".agents/skills", "~/.agents/skills")
_CLAUDE_SKILLS = (".claude/skills", "~/.claude/skills")
_XML_ENTRY = (
    "<skill>\n  <name>{name}</name>\n  <description>{description}</description>\n"
    "  <location>project</location>\n</skill>\n"
)
_MALFORMED = (Obstacle.FILE_NAME, Obstacle.NO_FRONT_MATTER, Obstacle.COMMENT_ABOVE)

# For these harnesses only the skill folders are known. They match those of `npx skills` 1.5.18.
_WITH_A_FOLDER_OF_THEIR_NAME = """
    adal aider-desk augment bob codebuddy codemaker codestudio continue jazz junie kode
    lingma mcpjam moxby mux neovate ona openhands pochi qoder reasonix roo rovodev terramind
    tinycloud trae zcode zencoder
"""
_SKILL_FOLDERS = {
    **{name: f".{name}/skills ~/.{name}/skills" for name in _WITH_A_FOLDER_OF_THEIR_NAME.split()},
    **dict.fromkeys(("cline", "dexto", "kimi-code-cli", "loaf", "warp", "zed"), " ".join(_COMMON)),
    "amp": ".agents/skills ${XDG_CONFIG_HOME:-~/.config}/agents/skills",
    "antigravity": ".agents/skills ~/.gemini/antigravity/skills",
    "antigravity-cli": ".agents/skills ~/.gemini/antigravity-cli/skills",
    "astrbot": "data/skills ~/.astrbot/data/skills",
    "autohand-code": ".autohand/skills ${AUTOHAND_HOME:-~/.autohand}/skills",
    "codearts-agent": ".codeartsdoer/skills ~/.codeartsdoer/skills",
    "command-code": ".commandcode/skills ~/.commandcode/skills",
    "cortex": ".cortex/skills ~/.snowflake/cortex/skills",
    "crush": ".crush/skills ~/.config/crush/skills",
    "deepagents": ".agents/skills ~/.deepagents/agent/skills",
    "devin": ".devin/skills ${XDG_CONFIG_HOME:-~/.config}/devin/skills",
    "droid": ".factory/skills ~/.factory/skills",
    "eve": "agent/skills",
    "firebender": ".agents/skills ~/.firebender/skills",
    "forgecode": ".forge/skills ~/.forge/skills",
    "goose": ".goose/skills ${XDG_CONFIG_HOME:-~/.config}/goose/skills",
    "iflow-cli": ".iflow/skills ~/.iflow/skills",
    "inference-sh": ".inferencesh/skills ~/.inferencesh/skills",
    "kilo": ".kilocode/skills ~/.kilocode/skills",
    "kiro-cli": ".kiro/skills ~/.kiro/skills",
    "mistral-vibe": ".vibe/skills ${VIBE_HOME:-~/.vibe}/skills",
    "pi": ".pi/skills ~/.pi/agent/skills",
    "promptscript": ".agents/skills",
    "qoder-cn": ".qoder/skills ~/.qoder-cn/skills",
    "qwen-code": ".qwen/skills ~/.qwen/skills",
    "replit": ".agents/skills ${XDG_CONFIG_HOME:-~/.config}/agents/skills",
    "tabnine-cli": ".tabnine/agent/skills ~/.tabnine/agent/skills",
    "trae-cn": ".trae/skills ~/.trae-cn/skills",
    "zenflow": ".zencoder/skills ~/.zencoder/skills",
}


def _in_opencode_folders(*names: str) -> tuple[str, ...]:
    folders = (".opencode", _OPENCODE_HOME, "~/.opencode")
    return tuple(f"{folder}/{name}" for folder in folders for name in names)


HARNESSES = (
    Harness(
        "claude-code",
        "Claude Code",
        aliases=("claude",),
        detected_by=("CLAUDECODE",),
        transcripts=(f"{_CLAUDE_HOME}/projects/**/*.jsonl",),
        skills=(".claude/skills", f"{_CLAUDE_HOME}/skills"),
        commands=(".claude/commands", f"{_CLAUDE_HOME}/commands"),
        model_runs_commands=True,
        nested_skills=".claude/skills",
        skips=(Obstacle.CATEGORY, Obstacle.FILE_NAME, Obstacle.PATHS),
        precedence=("user", "project"),
        agents=(".claude/agents", f"{_CLAUDE_HOME}/agents"),
        mcp_files=(
            McpFile(".mcp.json"),
            McpFile("${CLAUDE_CONFIG_DIR:-~}/.claude.json", projects_key="projects"),
        ),
        mcp=McpDialect(typed=True, add_command="claude mcp add --scope {scope}"),
        plugins=PluginStore(
            "list",
            f"${{CLAUDE_CODE_PLUGIN_CACHE_DIR:-{_CLAUDE_HOME}/plugins}}",
            "run `claude plugin disable {plugin}`",
        ),
        plugin_format="marketplace",
        runs_hooks=True,
        settings_files=(
            ".claude/settings.local.json",
            ".claude/settings.json",
            f"{_CLAUDE_HOME}/settings.json",
        ),
        skill_switches=(
            Switch(("permissions", "deny"), "denials"),
            Switch(("skillOverrides",), "states"),
        ),
        agent_switches=(Switch(("permissions", "deny"), "denials"),),
        disabled_servers=("disabledMcpServers",),
        disabled_project_servers=("disabledMcpjsonServers",),
        listing=SkillListing(
            max_description=1536,
            own_skills=6_300,
            budget=30_000,
            budget_variable="SLASH_COMMAND_TOOL_CHAR_BUDGET",
            share_of_context=0.01,
            share_setting="skillListingBudgetFraction",
            model_variable="ANTHROPIC_MODEL",
            small_models=r"claude-(3|[a-z]+-4(?!-[7-9]))(?!.*\[1m])",
        ),
        hook=Hook(
            f"{_CLAUDE_HOME}/settings.json",
            "UserPromptSubmit",
            "SessionStart",
            off_when=(("disableAllHooks", True),),
        ),
        ask_rules=AskRules("permission-lists", f"{_CLAUDE_HOME}/settings.json"),
    ),
    Harness(
        "codex",
        "Codex",
        aliases=("codex-cli",),
        detected_by=("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
        transcripts=(
            f"{_CODEX_HOME}/sessions/**/rollout-*",
            f"{_CODEX_HOME}/archived_sessions/**/rollout-*",
        ),
        skills=(".agents/skills", ".codex/skills", f"{_CODEX_HOME}/skills"),
        also_skills=_COMMON,
        skips=(*_MALFORMED, Obstacle.BYTE_ORDER_MARK, Obstacle.NO_DESCRIPTION),
        precedence=(),
        skill_command="${name}",
        model_runs_commands=True,  # Only its plugins have commands.
        agents=(".codex/agents", f"{_CODEX_HOME}/agents"),
        agent_suffix=".toml",
        mcp_files=(
            McpFile(".codex/config.toml", "mcp_servers"),
            McpFile(f"{_CODEX_HOME}/config.toml", "mcp_servers"),
        ),
        mcp=McpDialect(
            "mcp_servers",
            "toml",
            add_command="codex mcp add",
            withholds="most",
            note="`codex mcp add` adds a server for the user, so in every project",
        ),
        plugins=PluginStore(
            "cache",
            f"{_CODEX_HOME}/plugins/cache",
            "set `enabled = false` in its table under [plugins] in Codex's config.toml",
        ),
        settings_files=(f"{_CODEX_HOME}/config.toml",),
        skill_switches=(Switch(("skills", "config"), "rules"),),
        listing=SkillListing(
            "- {name}: (file: r0/{name}/SKILL.md)\n",
            own_skills=900,
            budget=21_760,
            share_of_context=0.02,
            context_setting="model_context_window",
        ),
        hook=Hook(
            f"{_CODEX_HOME}/hooks.json",
            "UserPromptSubmit",
            "SessionStart",
            off_when=(("features.hooks", False), ("features.codex_hooks", False)),
            needs_trust=True,
        ),
        ask_rules=AskRules("prefix-rules", f"{_CODEX_HOME}/rules/capscout.rules"),
    ),
    Harness(
        "cursor",
        "Cursor",
        detected_by=("CURSOR_AGENT",),
        skills=(".cursor/skills", "~/.cursor/skills"),
        also_skills=(*_COMMON, *_CLAUDE_SKILLS, ".codex/skills", "~/.codex/skills"),
        commands=(".cursor/commands", "~/.cursor/commands"),
        agents=(".cursor/agents", "~/.cursor/agents"),
        also_agents=(".claude/agents", "~/.claude/agents"),
        mcp_files=(McpFile(".cursor/mcp.json"), McpFile("~/.cursor/mcp.json")),
        mcp=McpDialect(reference=r"${env:\1}"),
        ask_rules=AskRules("instructions", "~/.cursor/permissions.json"),
    ),
    Harness(
        "github-copilot",
        "GitHub Copilot",
        aliases=("copilot",),
        detected_by=("COPILOT_CLI", "COPILOT_AGENT"),
        transcripts=(f"{_COPILOT_HOME}/session-state/*/events.jsonl",),
        skills=(".github/skills", f"{_COPILOT_HOME}/skills"),
        also_skills=(*_COMMON, ".claude/skills"),
        skips=(*_MALFORMED, Obstacle.INVALID_YAML, Obstacle.LONG_DESCRIPTION),
        precedence=(
            ".github/skills",
            ".agents/skills",
            "project",
            f"{_COPILOT_HOME}/skills",
            "user",
        ),
        commands=(".claude/commands",),
        model_runs_commands=True,
        agents=(".github/agents", f"{_COPILOT_HOME}/agents"),
        also_agents=(".claude/agents",),
        agent_suffix=".agent.md",
        mcp_files=(
            McpFile(".vscode/mcp.json", "servers"),  # VS Code's; the others are Copilot CLI's
            McpFile(".github/mcp.json"),
            McpFile(f"{_COPILOT_HOME}/mcp-config.json"),
        ),
        mcp=McpDialect(
            "servers",
            reference=r"${env:\1}",
            typed=True,
            note="the project scope sets it up for VS Code, the user scope for Copilot CLI",
        ),
        user_mcp=McpDialect(typed=True, add_command="copilot mcp add"),
        settings_files=(f"{_COPILOT_HOME}/settings.json",),
        skill_switches=(Switch(("disabledSkills",), "names"),),
        disabled_servers=("disabledMcpServers",),
        listing=SkillListing(_XML_ENTRY, budget=15_000, budget_variable="SKILL_CHAR_BUDGET"),
        hook=Hook(
            f"{_COPILOT_HOME}/hooks/capscout.json",
            "userPromptSubmitted",
            "sessionStart",
            compaction_event="preCompact",
            tool_event="preToolUse",
            session_key="sessionId",
            layout="own-file",
            output="additionalContext",
            off_when=(("disableAllHooks", True),),
            project_trust=f"{_COPILOT_HOME}/config.json",
            # In the user's settings.json, that setting does not disable hooks in separate files.
            off_in=(
                ".github/copilot/settings.local.json",
                ".github/copilot/settings.json",
                f"{_COPILOT_HOME}/hooks/capscout.json",
            ),
        ),
        ask_rules=AskRules("auto-approve"),  # These are VS Code's. In the CLI, the hook asks.
    ),
    Harness(
        "gemini-cli",
        "Gemini CLI",
        aliases=("gemini",),
        detected_by=("GEMINI_CLI",),
        transcripts=(f"{_GEMINI_HOME}/tmp/*/chats/**/*.json*",),
        skills=(".gemini/skills", f"{_GEMINI_HOME}/skills"),
        also_skills=_COMMON,
        skips=(*_MALFORMED, Obstacle.CATEGORY, Obstacle.NO_NAME, Obstacle.NO_DESCRIPTION),
        precedence=(".agents/skills", "project", "~/.agents/skills", "user"),
        commands=(".gemini/commands", f"{_GEMINI_HOME}/commands"),
        command_suffix=".toml",
        agents=(".gemini/agents", f"{_GEMINI_HOME}/agents"),
        mcp_files=(McpFile(".gemini/settings.json"), McpFile(f"{_GEMINI_HOME}/settings.json")),
        mcp=McpDialect(
            bare_references=True,
            url_key="httpUrl",
            add_command="gemini mcp add --scope {scope}",
            arguments="options-first",
            withholds="secrets",
        ),
        plugins=PluginStore(
            "folders", f"{_GEMINI_HOME}/extensions", "run `gemini extensions disable {plugin}`"
        ),
        settings_files=(".gemini/settings.json", f"{_GEMINI_HOME}/settings.json"),
        skill_switches=(Switch(("skills", "disabled"), "names"),),
        disabled_servers=("mcp.excluded",),
        listing=SkillListing(_XML_ENTRY),
        hook=Hook(
            f"{_GEMINI_HOME}/settings.json",
            "BeforeAgent",
            "SessionStart",
            # Its PreCompress event fires before every request, even if nothing is compacted.
            compaction_mark="<state_snapshot>",
            output="hookSpecificOutput",
            timeout=5000,
            off_when=(("hooksConfig.enabled", False),),
            disabled_list="hooksConfig.disabled",
            trusted_folders=f"{_GEMINI_HOME}/trustedFolders.json",
        ),
        ask_rules=AskRules("policy", f"{_GEMINI_HOME}/policies/capscout.toml"),
        reads_shelf_with_cat=True,
    ),
    Harness(
        "opencode",
        "OpenCode",
        detected_by=("OPENCODE",),
        transcripts=("${XDG_DATA_HOME:-~/.local/share}/opencode/opencode*.db",),
        skills=_in_opencode_folders("skills", "skill"),
        also_skills=(*_COMMON, *_CLAUDE_SKILLS),
        skips=(*_MALFORMED, Obstacle.NO_NAME, Obstacle.NO_DESCRIPTION),
        precedence=(
            "~/.opencode/skills",
            ".opencode/skills",
            f"{_OPENCODE_HOME}/skills",
            "project",
            "user",
        ),
        commands=_in_opencode_folders("commands"),
        agents=_in_opencode_folders("agents", "agent"),
        mcp_files=tuple(
            McpFile(f"{folder}opencode.{suffix}", "mcp")
            for folder in ("", ".opencode/", f"{_OPENCODE_HOME}/")
            for suffix in ("json", "jsonc")
        ),
        mcp=McpDialect("mcp", "command-list", reference=r"{env:\1}"),
        settings_files=(
            *(
                f"{folder}opencode.{suffix}"
                for folder in (".opencode/", "", f"{_OPENCODE_HOME}/")
                for suffix in ("jsonc", "json")
            ),
            f"{_OPENCODE_HOME}/config.json",
        ),
        skill_switches=(Switch(("permission", "skill"), "permissions"),),
        agent_switches=(Switch(("permission", "task"), "permissions"),),
        listing=SkillListing(_XML_ENTRY),
        hook=Hook(
            f"{_OPENCODE_HOME}/plugins/capscout.js",
            "UserPromptSubmit",
            compaction_event="PostCompact",
            layout="plugin",
        ),
        ask_rules=AskRules("patterns", f"{_OPENCODE_HOME}/opencode.json"),
    ),
    Harness(
        "windsurf",
        "Windsurf",
        skills=(".windsurf/skills", "~/.codeium/windsurf/skills"),
        also_skills=_COMMON,
        mcp_files=(
            McpFile("~/.codeium/windsurf/mcp_config.json"),
            McpFile("~/.codeium/mcp_config.json"),  # Its plugins for other editors use this one.
        ),
        mcp=McpDialect(reference=r"${env:\1}", url_key="serverUrl", sse_url_key="serverUrl"),
        ask_rules=AskRules("deny-list"),
    ),
    Harness(
        "openclaw",
        "OpenClaw",
        skills=("skills", f"{_OPENCLAW_HOME}/skills", f"{_OPENCLAW_HOME}/workspace/skills"),
        also_skills=_COMMON,
    ),
    Harness(
        "hermes",
        "Hermes",
        aliases=("hermes-agent",),
        skills=(".hermes/skills", "${HERMES_HOME:-~/.hermes}/skills"),
        mcp=McpDialect(
            "mcp_servers",
            sse_key="transport",
            add_command="hermes mcp add",
            arguments="flags",
            note="`hermes mcp add` starts the server to list its tools, and adds it for the user",
        ),
        hook=Hook(
            "${HERMES_HOME:-~/.hermes}/config.yaml",
            "pre_llm_call",
            layout="manual",
            output="context",
        ),
    ),
    Harness(
        "dsh",
        "DeepSeek Harness",
        aliases=("deepseek", "deepseek-harness"),
        skills=(".dsh/skills", "${DSH_HOME:-~/.dsh}/skills"),
        plugin_format="npm",
    ),
    Harness("autonoetic", "Autonoetic", agents=("agents",), agents_are_folders=True),
    *(Harness(n, n, skills=tuple(_SKILL_FOLDERS[n].split())) for n in sorted(_SKILL_FOLDERS)),
)


_BY_NAME = {name: harness for harness in HARNESSES for name in (harness.name, *harness.aliases)}


def harness_named(name: str) -> Harness:
    """Return the harness with this name or alias, ignoring case and the kind of separator."""
    if harness := _BY_NAME.get("-".join(name.lower().replace("_", " ").split())):
        return harness
    names = ", ".join(harness.name for harness in HARNESSES)
    raise UsageError(f"unknown harness {name!r}; choose from {names}")


def detect_harness(env: Mapping[str, str]) -> str | None:
    """Return the name of the harness that started this process, if its variables show it."""
    for harness in HARNESSES:
        if any(env.get(name, "").lower() not in ("", "0", "false") for name in harness.detected_by):
            return harness.name
    return None


def harness_in_use(settings: Settings, named: str | None = None) -> str | None:
    """Return the harness that the caller or the settings name, or else the one that is detected."""
    name = named or settings.harness
    return harness_named(name).name if name else detect_harness(settings.env)
