import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.candidate import Candidate
from capscout.core.relevance.builtin_jobs import judge_builtin
from capscout.core.relevance.fit import Match
from capscout.harnesses.builtins import BUILT_IN_TOOLS


def tool(name, can=(), cannot=()):
    return Candidate(id=name, name=name, kind="builtin", can=can, cannot=cannot)


def fits(task, harness="claude-code"):
    rows = BUILT_IN_TOOLS[harness]
    return {row.name: judge_builtin(task, tool(row.name, row.can, row.cannot)) for row in rows}


def capable(task, harness="claude-code"):
    return [name for name, fit in fits(task, harness).items() if fit.match is Match.EXACT]


WHOLE_JOBS = {
    "Read": [
        "read this PDF",
        "Read this pdf file.",
        "read a PDF document",
        "open report.pdf",
        "Could you please open ./docs/Q3_report.PDF?",
        'open "annual report.pdf"',
        "read pages 3-5 of spec.pdf",
        "summarize this PDF",
        "what does contract.pdf say?",
        "show me the contents of src/main.py",
        "what's in config.yaml",
        "read the first 20 lines of /var/log/app.log",
        "cat /etc/hosts",
        r"read C:\Users\me\notes.txt",
        "read the README",
        "read this JSON file",
        "take a look at this screenshot",
        "view diagram.png",
        "read the text of this PDF",
        "open analysis.ipynb",
    ],
    "WebFetch": [
        "fetch this URL",
        "get the contents of https://example.com/a?b=c",
        "fetch https://example.com/report.pdf",
        "read this web page",
        "fetch a webpage",
        "fetch the docs at https://example.com and give me the text",
        "open this link: <https://example.com>",
        "go to example.com/pricing and tell me what it says",
        "fetch the page at https://example.com and summarize it",
    ],
    "WebSearch": [
        "search the web",
        "search the web for the latest Python release",
        "search the internet for pros and cons of Rust",
        "do a web search on tantivy",
        "look up the capital of Peru online",
        "google the weather in Lisbon",
    ],
    "Glob": [
        "find files named config.yaml",
        "find all *.py files in src/",
        "find all .ts files",
        "find all python files in this repo",
        "find a file by name",
        "list the files in this directory",
    ],
    "Grep": [
        "grep for TODO",
        "find where parse_config is defined",
        "search for text in files",
        "grep the logs for timeout",
        "search the codebase for TODO comments",
        'search the repo for "connection refused"',
        "find all usages of parse_config",
        "search files for a regex",
        "search for a string in the codebase",
        "find files that contain the word banana",
    ],
    "Bash": [
        "run this shell command",
        "run a command in the terminal",
        "execute `ls -la | wc -l`",
        "run git status",
        "run npm install express",
        "run pytest -x tests/test_api.py",
        "run this command: tar xzf a.tgz",
        "run ./build.sh",
    ],
    "Write": [
        "create a file called notes.txt",
        "create a new file",
        "save this to notes.md",
        'write "hello" to out.txt',
    ],
    "Edit": ["edit this file", "edit line 12 of main.py", "replace 'foo' with 'bar' in app.js"],
    "NotebookEdit": ["edit a cell in this Jupyter notebook"],
}


@pytest.mark.parametrize(
    ("name", "task"), [(name, task) for name, tasks in WHOLE_JOBS.items() for task in tasks]
)
def test_a_whole_job_is_exact_however_it_is_put(name, task):
    assert capable(task) == [name]


@pytest.mark.parametrize(
    ("task", "name", "why"),
    [
        ("extract the tables from this PDF", "Read", "cannot extract tables from a PDF"),
        ("pull every table out of report.pdf", "Read", "cannot extract tables from a PDF"),
        ("fill in this PDF form", "Read", "cannot fill in a PDF form"),
        ("combine a.pdf and b.pdf", "Read", "cannot merge a PDF"),
        ("open budget.xlsx", "Read", "cannot read a spreadsheet"),
        ("create report.docx", "Write", "cannot create a Word document"),
        ("scrape a site that needs login", "WebFetch", "cannot log in to a site"),
        ("fetch https://docs.google.com/document/d/1", "WebFetch", "cannot log in to a site"),
        ("summarize https://youtu.be/abc", "Read", "cannot read a video"),
        ("read this PDF and write a poem", "Read", "also asks for"),
        ("read this PDF aloud", "Read", "also asks for 'aloud'"),
        ("watermark this PDF", "Read", "also asks for 'watermark'"),
    ],
)
def test_the_closest_tool_says_why_it_falls_short(task, name, why):
    closest, fit = max(fits(task).items(), key=lambda pair: pair[1].closeness)
    assert (capable(task), closest) == ([], name)
    assert why in fit.reason


@pytest.mark.parametrize(
    "task",
    [
        "run a security audit",
        "run my app on Kubernetes",
        "run docker containers securely in production",
        "run git status and email me the output",
        "deploy to production with a shell script",
        "write a shell script that backs up my photos",
        "write a README",
        "write tests",
        "read my email",
        "read data.parquet",
        "do not read this PDF",
        "open a pull request",
        "get a picture",
        "find a web framework for Python",
        "search the web app for XSS",
        "find online courses about Rust",
        "search the codebase for security vulnerabilities",
        "find bugs in this file",
        "find duplicate files",
        "search the web for flights and book the cheapest",
        "search the web for mentions of us every morning",
        "grep for TODO, then open a ticket for each",
        "google sheets formula help",
        "read this PDF" + " " * 1000 + "and sign it",
    ],
)
def test_more_than_a_tool_does_is_not_its_job(task):
    assert capable(task) == []


def test_an_unrelated_task_is_close_to_no_tool():
    assert {fit.closeness for fit in fits("order a pizza").values()} == {0}


@pytest.mark.parametrize(
    ("harness", "names"),
    [("gemini-cli", ["read_file"]), ("opencode", ["read"]), ("codex", []), ("cursor", [])],
)
def test_harnesses_differ_in_what_they_read(harness, names):
    assert capable("read this PDF", harness) == names


@pytest.mark.parametrize("harness", BUILT_IN_TOOLS)
def test_a_tool_does_each_job_that_it_lists_and_none_that_it_denies(harness):
    for row in BUILT_IN_TOOLS[harness]:
        candidate = tool(row.name, row.can, row.cannot)
        jobs = [job.replace("…", "kittens") for job in (*row.can, *row.cannot)]
        done = [job for job in jobs if judge_builtin(job, candidate).match is Match.EXACT]
        assert done == jobs[: len(row.can)]


def test_a_program_writes_its_own_tools_in_plain_phrases():
    mail = tool("mail", ["send an email", "send an email about ..."], ["send an attachment"])
    assert judge_builtin("please send these emails", mail).match is Match.EXACT
    assert judge_builtin("send an email about the outage", mail).match is Match.EXACT
    refused = judge_builtin("send an email about the outage with an attachment", mail)
    assert refused.match is Match.NONE
    assert refused.reason.endswith("but cannot send an attachment")


def test_tasks_that_want_a_skill_are_left_to_skills(shared_rows):
    rows = shared_rows("skills/everyday.jsonl") + shared_rows("skills/tasks.jsonl")
    assert [row["text"] for row in rows if capable(row["text"])] == []


@given(st.text(), st.lists(st.text(), max_size=3), st.lists(st.text(), max_size=3))
def test_any_text_is_judged(task, can, cannot):
    fit = judge_builtin(task, tool("any", can, cannot))
    assert (fit.match is Match.EXACT) == (fit.closeness == 1)
    assert 0 <= fit.closeness <= 1
