import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.errors import FormatError
from capscout.harnesses.servers.launch import Launch, read_launch
from capscout.harnesses.servers.program import ServerProgram, program_of


def program(line):
    command, *args = line.split()
    return program_of(Launch(transport="stdio", command=command, args=tuple(args)))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("npx -y @a/server-b@1.2 hunter2", ServerProgram("npx", "@a/server-b", is_npm=True)),
        ("cmd /c npx.cmd -y b-mcp", ServerProgram("npx", "b-mcp", is_npm=True)),
        ("env KEY=hunter2 uvx b-mcp==1.0 --key hunter2", ServerProgram("uvx", "b-mcp")),
        ("uv --directory /srv run python -m weather", ServerProgram("uv", "weather")),
        ("docker run -i -e KEY=hunter2 ghcr.io/a/b:1", ServerProgram("docker", "b")),
        ("/usr/bin/node /srv/weather/dist/index.js hunter2", ServerProgram("node", "weather")),
        ("npx tsx weather.ts", ServerProgram("npx", "weather")),
        ("npx mcp-remote https://mcp.a.com/hunter2", ServerProgram("npx", domain="a.com")),
        ("npx --token hunter2 b-mcp", ServerProgram("npx")),
        ("docker run --unknown b hunter2", ServerProgram("docker")),
        ("node hunter2", ServerProgram("node")),
        ("own-server hunter2", ServerProgram("own-server")),
    ],
)
def test_only_a_name_is_taken_from_a_command_line(line, expected):
    assert program(line) == expected


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("https://me:hunter2@hunter2.mcp.a.com/hunter2?key=hunter2", "a.com"),
        ("https://hunter2.x:a/b@a.com", None),
        ("http://127.0.0.1:3000", None),
        ("http://[", None),
    ],
)
def test_only_the_domain_is_taken_from_a_url(url, domain):
    assert program_of(read_launch({"url": url})) == ServerProgram(domain=domain)


def test_each_dialect_gives_one_launch():
    claude = read_launch({"command": "srv", "args": ["--port", 80], "env": {"A": "b"}})
    opencode = read_launch({"command": ["srv", "--port", "80"], "environment": {"A": "b"}})
    assert claude == opencode
    assert claude.args == ("--port", "80")
    codex = read_launch({"url": "https://a.com", "bearer_token_env_var": "T"})
    assert codex == read_launch(
        {"serverUrl": "https://a.com", "headers": {"Authorization": "Bearer ${T}"}}
    )


def test_variables_are_expanded_in_each_dialect():
    args = ["${A}", "${env:A}", "{env:A}", "${B:-b}", "${UNSET}", "pa$A"]
    launch = read_launch({"command": "srv", "args": args})
    assert launch.expanded({"A": "a"}).args == ("a", "a", "a", "b", "${UNSET}", "pa$A")
    assert launch.expanded({"A": "a"}, bare=True).args[-1] == "paa"
    assert launch.variables() == ("A", "UNSET")


@given(
    st.dictionaries(
        st.sampled_from(["command", "args", "env", "url", "headers", "type", "cwd", "env_vars"]),
        st.recursive(
            st.none() | st.booleans() | st.text(" -/:=$.'\\{}").map("{}=hunter2".format),
            lambda inner: st.lists(inner) | st.dictionaries(st.text("ab"), inner),
            max_leaves=5,
        ),
    )
)
def test_no_value_of_any_entry_is_shown(entry):
    try:
        launch = read_launch(entry)
        shown = repr((launch, program_of(launch)))
    except FormatError as error:
        shown = str(error)
    assert "hunter2" not in shown
