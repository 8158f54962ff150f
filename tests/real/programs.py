"""How to start each real harness against the scripted model, and what it calls its tools."""

from collections.abc import Callable
from typing import NamedTuple

from tests.real.model import URL


class Program(NamedTuple):
    executable: str  # A pattern below node_modules.
    command: tuple[str, ...]  # The prompt goes last.
    environment: dict[str, str]
    files: dict[str, str | dict]
    skills: str  # A folder of the user's skills that it loads.
    discover: str
    shell: Callable[[str], tuple[str, dict]]
    read: Callable[[str], tuple[str, dict]]
    write: Callable[[str], tuple[str, dict]]


CODEX_CONFIG = f"""\
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "DUMMY_KEY"
"""

PROGRAMS = {
    "claude-code": Program(
        "@anthropic-ai/claude-code-linux-*/claude",
        ("claude", "--permission-mode=acceptEdits", "--allowedTools=Bash,mcp__capscout", "-p"),
        {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_CONNECTION_NONBLOCKING": "false",
            "MCP_CONNECT_TIMEOUT_MS": "120000",
            "MCP_TIMEOUT": "120000",
        },
        {"~/.claude/settings.json": {"includeCoAuthoredBy": False}},
        skills="~/.claude/skills",
        discover="mcp__capscout__discover",
        shell=lambda command: ("Bash", {"command": command}),
        read=lambda path: ("Read", {"file_path": path}),
        write=lambda path: ("Write", {"file_path": path, "content": "changed"}),
    ),
    "codex": Program(
        "@openai/codex-linux-*/vendor/*/bin/codex",
        ("codex", "exec", "--sandbox=workspace-write"),
        {"DUMMY_KEY": "dummy"},
        {"~/.codex/config.toml": CODEX_CONFIG},
        skills="~/.codex/skills",
        discover="mcp__capscout.discover",
        shell=lambda command: ("exec_command", {"cmd": command, "yield_time_ms": 30_000}),
        read=lambda path: ("exec_command", {"cmd": f"cat {path}"}),
        write=lambda path: ("exec_command", {"cmd": f"echo changed > {path}"}),
    ),
    "gemini-cli": Program(
        ".bin/gemini",
        # Headless, it offers no tool that would have to ask.
        ("gemini", "--approval-mode=yolo", "-p"),
        {
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        },
        {
            "~/.gemini/settings.json": {
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "model": {"name": "gemini-2.5-pro"},
                "privacy": {"usageStatisticsEnabled": False},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
            }
        },
        skills="~/.gemini/skills",
        discover="mcp_capscout_discover",
        shell=lambda command: ("run_shell_command", {"command": command}),
        read=lambda path: ("run_shell_command", {"command": f'cat "{path}"'}),
        write=lambda path: ("write_file", {"file_path": path, "content": "changed"}),
    ),
    "github-copilot": Program(
        "@github/copilot-linux-*/copilot",
        ("copilot", "--allow-all-tools", "--disallow-temp-dir", "-p"),
        {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "gpt-4.1",
        },
        {},
        skills="~/.copilot/skills",
        discover="capscout-discover",
        shell=lambda command: ("bash", {"command": command, "description": "Run it"}),
        read=lambda path: ("view", {"path": path}),
        write=lambda path: ("create", {"path": path, "file_text": "changed"}),
    ),
    "opencode": Program(
        "opencode-linux-*/bin/opencode",
        ("opencode", "run"),
        {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            # With any plugin present, it first tries to fetch its plugin library from npm.
            "npm_config_offline": "true",
        },
        {
            "~/.config/opencode/opencode.json": {
                "$schema": "https://opencode.ai/config.json",
                "model": "scripted/model",
                "provider": {
                    "scripted": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
                        "models": {"model": {}},
                    }
                },
            }
        },
        skills="~/.config/opencode/skills",
        discover="capscout_discover",
        shell=lambda command: ("bash", {"command": command, "description": "Run it"}),
        read=lambda path: ("read", {"filePath": path}),
        write=lambda path: ("write", {"filePath": path, "content": "changed"}),
    ),
}
