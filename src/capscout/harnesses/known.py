"""The table of harnesses. Adding one is adding a row."""

from collections.abc import Mapping

from capscout.core.errors import UsageError
from capscout.harnesses.harness import Harness, Hook, Listing, McpFile, Switch
from capscout.harnesses.skill_folders import SKILL_FOLDERS
from capscout.settings import Settings

CLAUDE_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
CODEX_HOME = "${CODEX_HOME:-~/.codex}"
_COPILOT_HOME = "${COPILOT_HOME:-~/.copilot}"
GEMINI_HOME = "${GEMINI_CLI_HOME:-~}/.gemini"
_CONFIG = "${XDG_CONFIG_HOME:-~/.config}"
_OPENCODE_HOME = f"{_CONFIG}/opencode"
_OPENCLAW_HOME = "${OPENCLAW_STATE_DIR:-~/.openclaw}"

# These belong to no one harness. Any agent can read them, though not every harness loads them.
SHARED_SKILLS = (".agents/skills", "skills", "~/.agents/skills", "~/.config/agents/skills")
_COMMON = (".agents/skills", "~/.agents/skills")
_CLAUDES = (".claude/skills", "~/.claude/skills")

HARNESSES = (
    Harness(
        "claude-code",
        "Claude Code",
        aliases=("claude",),
        signs=("CLAUDECODE",),
        skills=(".claude/skills", f"{CLAUDE_HOME}/skills"),
        commands=(".claude/commands", f"{CLAUDE_HOME}/commands"),
        skill_that_wins="user",
        agents=(".claude/agents", f"{CLAUDE_HOME}/agents"),
        mcp_files=(
            McpFile(".mcp.json"),
            McpFile("${CLAUDE_CONFIG_DIR:-~}/.claude.json", projects_key="projects"),
        ),
        runs_hooks=True,
        settings_files=(
            ".claude/settings.local.json",
            ".claude/settings.json",
            f"{CLAUDE_HOME}/settings.json",
        ),
        skill_switch=Switch(("skillOverrides",), "states"),
        agent_switch=Switch(("permissions", "deny"), "denials"),
        listing=Listing(longest_description=1536, share_of_context=0.01),
        hook=Hook(f"{CLAUDE_HOME}/settings.json", "UserPromptSubmit", "SessionStart"),
    ),
    Harness(
        "codex",
        "Codex",
        aliases=("codex-cli",),
        signs=("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
        skills=(".agents/skills", ".codex/skills", f"{CODEX_HOME}/skills"),
        also_skills=_COMMON,
        skill_that_wins=None,
        agents=(".codex/agents", f"{CODEX_HOME}/agents"),
        agent_suffix=".toml",
        mcp_files=(
            McpFile(".codex/config.toml", "mcp_servers"),
            McpFile(f"{CODEX_HOME}/config.toml", "mcp_servers"),
        ),
        settings_files=(f"{CODEX_HOME}/config.toml",),
        skill_switch=Switch(("skills", "config"), "rules"),
        listing=Listing(descriptions=False, share_of_context=0.02),
        hook=Hook(f"{CODEX_HOME}/hooks.json", "UserPromptSubmit", "SessionStart"),
    ),
    Harness(
        "cursor",
        "Cursor",
        signs=("CURSOR_AGENT",),
        skills=(".cursor/skills", "~/.cursor/skills"),
        also_skills=(*_COMMON, *_CLAUDES, ".codex/skills", "~/.codex/skills"),
        commands=(".cursor/commands", "~/.cursor/commands"),
        agents=(".cursor/agents", "~/.cursor/agents"),
        also_agents=(".claude/agents", "~/.claude/agents"),
        mcp_files=(McpFile(".cursor/mcp.json"), McpFile("~/.cursor/mcp.json")),
    ),
    Harness(
        "github-copilot",
        "GitHub Copilot",
        aliases=("copilot",),
        signs=("COPILOT_CLI", "COPILOT_AGENT"),
        skills=(".github/skills", f"{_COPILOT_HOME}/skills"),
        also_skills=(*_COMMON, *_CLAUDES),
        agents=(".github/agents", f"{_COPILOT_HOME}/agents"),
        also_agents=(".claude/agents",),
        agent_suffix=".agent.md",
        mcp_files=(
            McpFile(".vscode/mcp.json", "servers"),  # VS Code's; the others are Copilot CLI's
            McpFile(".github/mcp.json"),
            McpFile(f"{_COPILOT_HOME}/mcp-config.json"),
        ),
        settings_files=(f"{_COPILOT_HOME}/settings.json",),
        skill_switch=Switch(("disabledSkills",), "names"),
        hook=Hook(
            f"{_COPILOT_HOME}/hooks/capscout.json",
            "userPromptSubmitted",
            "sessionStart",
            compaction_event="preCompact",
            tool_event="preToolUse",
            layout="own-file",
            output="additionalContext",
        ),
    ),
    Harness(
        "gemini-cli",
        "Gemini CLI",
        aliases=("gemini",),
        signs=("GEMINI_CLI",),
        skills=(".gemini/skills", f"{GEMINI_HOME}/skills"),
        also_skills=_COMMON,
        commands=(".gemini/commands", f"{GEMINI_HOME}/commands"),
        agents=(".gemini/agents", f"{GEMINI_HOME}/agents"),
        mcp_files=(McpFile(".gemini/settings.json"), McpFile(f"{GEMINI_HOME}/settings.json")),
        settings_files=(".gemini/settings.json", f"{GEMINI_HOME}/settings.json"),
        skill_switch=Switch(("skills", "disabled"), "names"),
        hook=Hook(
            f"{GEMINI_HOME}/settings.json",
            "BeforeAgent",
            "SessionStart",
            compaction_event="PreCompress",
            output="hookSpecificOutput",
            timeout=5000,
        ),
    ),
    Harness(
        "opencode",
        "OpenCode",
        signs=("OPENCODE",),
        skills=tuple(
            f"{home}/{name}"
            for home in (".opencode", _OPENCODE_HOME)
            for name in ("skills", "skill")
        ),
        also_skills=(*_COMMON, *_CLAUDES),
        commands=(".opencode/commands", f"{_OPENCODE_HOME}/commands"),
        agents=tuple(
            f"{home}/{name}"
            for home in (".opencode", _OPENCODE_HOME)
            for name in ("agents", "agent")
        ),
        mcp_files=tuple(
            McpFile(f"{folder}opencode.{suffix}", "mcp")
            for folder in ("", ".opencode/", f"{_OPENCODE_HOME}/")
            for suffix in ("json", "jsonc")
        ),
        settings_files=tuple(
            f"{folder}opencode.{suffix}"
            for folder in (".opencode/", "", f"{_OPENCODE_HOME}/")
            for suffix in ("jsonc", "json")
        ),
        skill_switch=Switch(("permission", "skill"), "permissions"),
        hook=Hook(
            f"{_OPENCODE_HOME}/plugins/capscout.js",
            "UserPromptSubmit",
            "SessionStart",
            layout="plugin",
        ),
    ),
    Harness(
        "windsurf",
        "Windsurf",
        skills=(".windsurf/skills", "~/.codeium/windsurf/skills"),
        also_skills=_COMMON,
        mcp_files=(
            McpFile("~/.codeium/windsurf/mcp_config.json"),
            McpFile("~/.codeium/mcp_config.json"),  # of its plugins for other editors
        ),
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
    ),
    Harness("autonoetic", "Autonoetic", agents=("agents",), agents_are_folders=True),
    *(Harness(name, name, skills=tuple(places.split())) for name, places in SKILL_FOLDERS.items()),
)


def harness_named(name: str) -> Harness:
    wanted = "-".join(name.lower().replace("_", " ").split())
    for harness in HARNESSES:
        if wanted == harness.name or wanted in harness.aliases:
            return harness
    names = ", ".join(harness.name for harness in HARNESSES)
    raise UsageError(f"unknown harness {name!r}; choose from {names}")


def detect_harness(env: Mapping[str, str]) -> str | None:
    """The harness that started this process, if it says so."""
    for harness in HARNESSES:
        if any(env.get(sign, "").lower() not in ("", "0", "false") for sign in harness.signs):
            return harness.name
    return None


def harness_in_use(settings: Settings, named: str | None = None) -> str | None:
    name = named or settings.harness
    return harness_named(name).name if name else detect_harness(settings.env)
