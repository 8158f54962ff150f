"""The `builtins` search source, which lists the tools built into each harness (coding agent).

The tables follow each harness's docs, and describe only tools for jobs that a user would ask for.
`capscout.core.relevance` matches a task against their `can` and `cannot` phrases.
"""

from collections.abc import Mapping
from typing import NamedTuple

from capscout.core.candidate import Candidate, Kind
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, SourceResult, Stage
from capscout.core.values.text import counted
from capscout.harnesses.local_source import LocalSource
from capscout.harnesses.table import harness_in_use, harness_named
from capscout.settings import Settings


class BuiltIn(NamedTuple):
    name: str
    description: str
    can: tuple[str, ...]
    cannot: tuple[str, ...] = ()


_READ_TEXT = ("read a file", "read a path", "read a code file", "read a script")
_READ_IMAGE = ("read an image",)
_READ_PDF = ("read a PDF",)
_READ_NOTEBOOK = ("read a notebook",)
_NO_OFFICE = ("read a spreadsheet", "read a Word document", "read a presentation", "read a video")
_NO_AUDIO = ("read audio", "transcribe audio")
_NO_PDF_WORK = (
    "extract tables from a PDF",
    "extract text from a PDF",
    "extract images from a PDF",
    "fill in a PDF form",
    "OCR a PDF",
    *(f"{verb} a PDF" for verb in ("merge", "split", "convert", "edit", "sign", "compress")),
)
_NO_IMAGE_WORK = tuple(f"{verb} an image" for verb in ("edit", "resize", "convert"))
_READER_LIMITS = (*_NO_PDF_WORK, *_NO_IMAGE_WORK, *_NO_OFFICE)

_WRITE = ("write a file", "write an empty file", "write a string to a file")
_ONLY_TEXT = ("a PDF", "a spreadsheet", "a Word document", "a presentation", "an image")
_NO_WRITE = tuple(f"create {what}" for what in _ONLY_TEXT)
_EDIT = (
    "edit a file",
    "edit a line in a file",
    "replace text in a file",
    "replace a string in a file",
    "search and replace in a file",
    "search and replace a string in a file",
)
_NO_EDIT = tuple(f"edit {what}" for what in _ONLY_TEXT)

_WHERE = ("", " in a folder", " in the code", " in a path")
_LIST = ("list a folder", *(f"list files{where}" for where in _WHERE), "show the files in a folder")
_FIND_FILES = (
    "find files named …",
    "find files by name",
    "find files by pattern",
    *(
        f"{verb} {what}{where}"
        for verb in ("find", "list")
        for what in ("files", "a glob", "PDF files")
        for where in _WHERE
    ),
)
_GREP = (
    "grep …",
    "find files containing …",
    "search the code for files containing …",
    *(
        f"search for {what}{where}"
        for what in ("a pattern", "the uses of a pattern")
        for where in (*_WHERE, " in files", " in the code files", " in the files of a folder")
    ),
)
_RUN = (
    "run a shell command",
    *(f"run {what}{where}" for what in ("a command", "a file", "a script") for where in _WHERE),
    "run a shell script",
    "run the tests",
)
_FETCH = ("fetch a URL", "read a URL", "fetch and read a URL")
_NO_FETCH = (
    "log in to a site",
    "scrape a site",
    "crawl a site",
    "run a site's JavaScript",
    "click on a site",
    "fill in a form on a site",
    "take a screenshot of a site",
    "download a URL to disk",
    "watch the video at a URL",
)
_SEARCH_WEB = ("search the web for …", "search for … on the web")

BUILT_IN_TOOLS: Mapping[str, tuple[BuiltIn, ...]] = {
    "claude-code": (
        BuiltIn(
            "Read",
            "Reads a text file, an image, a PDF or a Jupyter notebook.",
            (*_READ_TEXT, *_READ_IMAGE, *_READ_PDF, *_READ_NOTEBOOK),
            (*_READER_LIMITS, *_NO_AUDIO),
        ),
        BuiltIn("Write", "Creates or overwrites a text file.", _WRITE, _NO_WRITE),
        BuiltIn("Edit", "Replaces exact text in a file.", _EDIT, _NO_EDIT),
        BuiltIn(
            "NotebookEdit",
            "Replaces, inserts or deletes a cell of a Jupyter notebook.",
            (
                "edit a notebook",
                *(f"{verb} a notebook cell" for verb in ("edit", "add", "insert", "delete")),
            ),
            ("run a notebook",),
        ),
        BuiltIn("Glob", "Finds files by a pattern of their names.", (*_FIND_FILES, *_LIST)),
        BuiltIn("Grep", "Searches files' contents with a regular expression.", _GREP),
        BuiltIn("Bash", "Runs a shell command that you give it.", _RUN),
        BuiltIn("WebFetch", "Fetches a public web page as text.", _FETCH, _NO_FETCH),
        BuiltIn("WebSearch", "Searches the web, and gives titles and links.", _SEARCH_WEB),
    ),
    "codex": (
        BuiltIn(
            "exec_command",
            "Runs a shell command; Codex also reads, lists and searches text files with it.",
            (*_RUN, *_READ_TEXT, *_LIST, *_FIND_FILES, *_GREP),
            ("read a PDF", *_NO_PDF_WORK, *_NO_OFFICE, *_NO_AUDIO),
        ),
        BuiltIn(
            "apply_patch",
            "Creates, changes or deletes text files.",
            (*_WRITE, *_EDIT, "apply a patch"),
            (*_NO_WRITE, *_NO_EDIT),
        ),
        BuiltIn("view_image", "Looks at an image on disk.", _READ_IMAGE, _NO_IMAGE_WORK),
        BuiltIn("web_search", "Searches the web, by default in a cached index.", _SEARCH_WEB),
    ),
    "gemini-cli": (
        BuiltIn(
            "read_file",
            "Reads a text file, an image, a PDF or an audio file.",
            (*_READ_TEXT, *_READ_IMAGE, *_READ_PDF, "read audio"),
            _READER_LIMITS,
        ),
        BuiltIn("write_file", "Creates or overwrites a text file.", _WRITE, _NO_WRITE),
        BuiltIn("replace", "Replaces exact text in a file.", _EDIT, _NO_EDIT),
        BuiltIn("list_directory", "Lists what a folder holds.", _LIST),
        BuiltIn("glob", "Finds files by a pattern of their names.", _FIND_FILES),
        BuiltIn("grep_search", "Searches files' contents with a regular expression.", _GREP),
        BuiltIn("run_shell_command", "Runs a shell command that you give it.", _RUN),
        BuiltIn("web_fetch", "Fetches public web pages as text.", _FETCH, _NO_FETCH),
        BuiltIn("google_web_search", "Searches the web with Google.", _SEARCH_WEB),
    ),
    "cursor": (
        BuiltIn(
            "Read files",
            "Reads a text file or an image.",
            (*_READ_TEXT, *_READ_IMAGE),
            (*_READER_LIMITS, *_NO_AUDIO),
        ),
        BuiltIn(
            "Edit files",
            "Creates and changes text files.",
            (*_WRITE, *_EDIT),
            (*_NO_WRITE, *_NO_EDIT),
        ),
        BuiltIn(
            "Search files and folders",
            "Lists folders, and finds files by name or by what they contain.",
            (*_FIND_FILES, *_LIST, *_GREP),
        ),
        BuiltIn("Run shell commands", "Runs a shell command that you give it.", _RUN),
        BuiltIn("Web", "Searches the web.", _SEARCH_WEB),
        BuiltIn(
            "Browser",
            "Drives a browser: opens pages, clicks, types and takes screenshots.",
            (*_FETCH, "take a screenshot of a site", "open a URL in a browser"),
            ("scrape a site", "crawl a site"),
        ),
        BuiltIn(
            "Image generation",
            "Makes an image from a description.",
            ("generate an image of …", "create an image of …"),
        ),
    ),
    "opencode": (
        BuiltIn(
            "read",
            "Reads a text file, an image or a PDF.",
            (*_READ_TEXT, *_READ_IMAGE, *_READ_PDF),
            (*_READER_LIMITS, *_NO_AUDIO),
        ),
        BuiltIn("write", "Creates or overwrites a text file.", _WRITE, _NO_WRITE),
        BuiltIn("edit", "Replaces exact text in a file.", _EDIT, _NO_EDIT),
        BuiltIn("apply_patch", "Applies a patch to files.", ("apply a patch",)),
        BuiltIn("glob", "Finds files by a pattern of their names.", (*_FIND_FILES, *_LIST)),
        BuiltIn("grep", "Searches files' contents with a regular expression.", _GREP),
        BuiltIn("bash", "Runs a shell command that you give it.", _RUN),
        BuiltIn("webfetch", "Fetches a public web page as text.", _FETCH, _NO_FETCH),
        BuiltIn(
            "websearch",
            "Searches the web, with OpenCode's own provider or OPENCODE_ENABLE_EXA set.",
            _SEARCH_WEB,
        ),
    ),
}

# Session-control tools and former tool names. They are never suggested, but a skill may need one.
_OTHER_TOOLS: Mapping[str, str] = {
    "claude-code": """
        Agent Artifact AskUserQuestion BashOutput CronCreate CronDelete CronList EndConversation
        EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree KillShell ListAgents
        ListMcpResourcesTool LS LSP Monitor MultiEdit NotebookRead PowerShell PushNotification
        ReadMcpResourceTool RemoteTrigger ReportFindings ScheduleWakeup SendMessage SendUserFile
        ShareOnboardingGuide Skill SlashCommand Task TaskCreate TaskGet TaskList TaskOutput TaskStop
        TaskUpdate TodoRead TodoWrite ToolSearch WaitForMcpServers Workflow
    """,
    "codex": """
        exec followup_task interrupt_agent list_agents list_mcp_resource_templates
        list_mcp_resources read_mcp_resource request_user_input send_message shell shell_command
        sleep spawn_agent tool_search update_plan wait wait_agent write_stdin
    """,
    "gemini-cli": """
        activate_skill ask_user complete_task enter_plan_mode exit_plan_mode get_internal_docs
        list_mcp_resources read_many_files read_mcp_resource save_memory search_file_content
        tracker_add_dependency tracker_create_task tracker_get_task tracker_list_tasks
        tracker_update_task tracker_visualize update_topic write_todos
    """,
    "cursor": "AskQuestion Task TodoWrite WebFetch WebSearch",
    "opencode": "lsp question skill task todowrite",
}


def tool_names(harness: str) -> tuple[str, ...]:
    """Return the names of all of a harness's built-in tools, or () if they are not known."""
    rows = BUILT_IN_TOOLS.get(harness, ())
    return (*(tool.name for tool in rows), *_OTHER_TOOLS.get(harness, "").split())


class BuiltIns(LocalSource):
    name = "builtins"
    stage = Stage.BUILTIN

    def search_sync(self, query: Query) -> SourceResult:
        return _tools_of(query.harness)

    def read_all(self) -> SourceResult:
        return _tools_of(harness_in_use(self._settings))

    async def status(self) -> SourceResult:
        return SourceResult(note=self.read_all().note)


def _tools_of(harness_name: str | None) -> SourceResult:
    if harness_name is None:
        return SourceResult(note="no harness is named or detected; name one with --harness")
    harness = harness_named(harness_name)
    tools = [
        Candidate(
            id=f"builtin:{harness.name}/{tool.name}",
            kind=Kind.BUILTIN,
            installed=True,
            available_in=[harness.name],
            **tool._asdict(),
        )
        for tool in BUILT_IN_TOOLS.get(harness.name, ())
    ]
    if not tools:
        return SourceResult(note=f"the built-in tools of {harness.title} are not known")
    return SourceResult(tools, note=f"{counted(len(tools), 'tool')} of {harness.title}")


@hookimpl
def capscout_sources(settings: Settings) -> list[BuiltIns]:
    return [BuiltIns(settings)]
