import json
import subprocess
from pathlib import Path

from mcp import Client

from capscout import Settings, discover
from capscout.agent.mcp.briefs import BUDGET_BYTES
from capscout.agent.mcp.server import make_server
from capscout.store import Catalogue
from tests.catalogue.hearings import on_either_store
from tests.making import EXACT, HOSTILE, PROGRAM, TASK, cli_json, write_skill


async def structured(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def test_the_sdks_client_gets_the_same_answer_as_python_and_the_command_line(tmp_path):
    for name in ("pdf-tables", "pdf-text"):
        write_skill(Path(".claude/skills"), name, EXACT.replace("tables", name[4:]))
    (tmp_path / "package.json").write_text(HOSTILE["package.json"])
    async with Client(make_server(Settings())) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        brief = await structured(client, "discover", task=TASK)
        inspected = await structured(client, "inspect", target=str(tmp_path))
        refusal = await client.call_tool("discover", {"task": " "})

    assert not [name for name in names if "install" in name or "adopt" in name]
    assert (inspected["verdict"], "untrusted" in brief) == ("reject", True)
    assert (refusal.is_error, "the task is empty" in refusal.content[0].text) == (True, True)
    saved = json.loads(Path(brief["full_report"]).read_text())
    answers = [brief, saved, (await discover(TASK)).to_dict(), cli_json("search", TASK, "--json")]
    gists = {
        (a["recommendation"], a["confidence"], *((c["id"], c["score"]) for c in a["candidates"]))
        for a in answers
    }
    assert len(gists) == 1


async def test_a_result_stays_small_however_long_the_candidates_text():
    for number in range(8):
        write_skill(Path(".claude/skills"), f"pdf-tables-{number}", EXACT + "表格" * 2000)
    async with Client(make_server(Settings())) as client:
        brief = await structured(client, "discover", task=TASK)
    assert len(json.dumps(brief, ensure_ascii=False).encode()) < BUDGET_BYTES + 100
    assert brief["candidates"]


@on_either_store
async def test_an_agent_can_work_the_queue_and_record_a_hearing_but_not_adopt():
    hearing = {"prosecutor": "Thin.", "defence": "Works.", "verdict": "Keep it."}
    entry = {"name": "pdf", "repo": "acme/pdf", "keep": "yes", "hearing": hearing, "adopted": True}
    async with Client(make_server(Settings())) as client:
        await structured(client, "queue_add", text=TASK)
        task = (await structured(client, "queue_claim"))["task"]
        recorded = (await structured(client, "catalogue_record", entry=entry))["entry"]
        await structured(client, "queue_finish", id=task["id"], judged=1, added=1)
        assert (await structured(client, "queue_list", status="done"))["total"] == 1
        assert (await structured(client, "catalogue_list"))["entries"][0]["id"] == recorded["id"]
        assert (await structured(client, "catalogue_show", id=recorded["id"]))["entry"] == recorded
        assert (await structured(client, "scout"))["task"] is None
    assert (task["by"], Catalogue().show(recorded["id"]).adopted) == ("agent", False)


def test_a_client_that_gave_up_on_its_version_probe_can_still_initialize():
    client = {"name": "impatient", "version": "1"}
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    handshake = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PROGRAM, "mcp"], **pipes) as server:

        def send(method, params, **id):
            message = {"jsonrpc": "2.0", "method": method, "params": params, **id}
            print(json.dumps(message), file=server.stdin, flush=True)

        send("server/discover", {"_meta": envelope}, id=1)
        send("initialize", handshake, id=2)
        probe, fallback = (json.loads(server.stdout.readline()) for _ in range(2))
        send("notifications/initialized", {})
        send("tools/list", {}, id=3)
        tools = json.loads(server.stdout.readline())["result"]["tools"]
    assert "2026-07-28" in probe["result"]["supportedVersions"]
    assert fallback["result"]["protocolVersion"] == "2025-06-18"
    assert ("discover" in [tool["name"] for tool in tools], server.returncode) == (True, 0)
