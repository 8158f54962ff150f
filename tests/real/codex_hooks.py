"""Print the lines of config.toml with which Codex's `/hooks` would trust every hook."""

import json
import subprocess

pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
with subprocess.Popen(["codex", "app-server"], text=True, **pipes) as server:
    client = {"clientInfo": {"name": "test", "version": "1"}}
    for method, params in (("initialize", client), ("hooks/list", {})):
        server.stdin.write(json.dumps({"id": method, "method": method, "params": params}) + "\n")
        server.stdin.flush()
        reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == method)
    server.kill()
for hook in reply["result"]["data"][0]["hooks"]:
    print(f'[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"')
