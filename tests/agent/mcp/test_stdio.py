import json
import subprocess

from tests.making import PROGRAM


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
