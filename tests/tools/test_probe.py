import json
import sys
from pathlib import Path

import pytest

from capscout import Settings, SourceFailure, UsageError, discover
from capscout.sources import Toolbox
from capscout.views import tool_call
from tests.making import cli

SECRET = "very-secret-value"


def configure(mark, *more, command=sys.executable):
    arguments = [str(Path(__file__).with_name("adder.py")), str(mark), f"--api-key={SECRET}", *more]
    server = {
        "command": command,
        "args": arguments,
        "env": {"ADDER_KEY": SECRET, "NODE_OPTIONS": "-r x"},
    }
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"adder": server}}))


@pytest.mark.parametrize(("answer", "exit_code"), [("n\n", 0), ("\n", 0), ("", 1)])
def test_without_a_yes_the_command_is_shown_and_nothing_starts(answer, exit_code, tmp_path):
    configure(tmp_path / "started")
    result = cli("sync", "--probe", input=answer)
    assert (result.exit_code, "adder.py" in result.stderr) == (exit_code, True)
    assert SECRET not in result.output
    assert "NODE_OPTIONS=-r x" in result.stderr
    assert not (tmp_path / "started").exists()


def test_a_server_that_cannot_start_is_named(tmp_path):
    configure(tmp_path / "started", command="no-such-program")
    result = cli("sync", "--probe", input="y\n")
    assert (result.exit_code, "capscout: adder:" in result.stderr) == (1, True)


async def test_approved_tools_are_remembered_searched_and_invoked_until_the_command_changes(
    tmp_path,
):
    configure(mark := tmp_path / "started")
    result = cli("sync", "--probe", input="y\n")
    assert result.stdout == "adder: 1 tool\n"
    assert SECRET not in (Settings().data_dir / "mcp-tools.json").read_text()

    mark.unlink()
    call = tool_call(await discover("add two numbers"), {"a": "41"})
    assert not mark.exists()
    toolbox = Toolbox(settings=Settings())
    assert await toolbox.invoke(call) == {"sum": 42}
    with pytest.raises(SourceFailure, match=r"refused with \*\*\*"):
        await toolbox.invoke({"tool": "add_numbers", "arguments": {"a": -1}})

    configure(mark, "--changed")
    assert "has changed" in (await discover("add two numbers")).source_errors[0].error
    with pytest.raises(UsageError, match="sync --probe"):
        await toolbox.invoke(call)

    configure(mark)
    assert (await toolbox.list_all()).candidates
    cli("sync", "--probe", input="n\n")
    with pytest.raises(UsageError, match="sync --probe"):
        await toolbox.invoke(call)
