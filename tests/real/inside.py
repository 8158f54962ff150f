"""The first process of a sandbox: it raises loopback, serves the model, and runs one command.

It reads the job as JSON on standard input, and prints the outcome as JSON. The kernel ends every
other process of the sandbox when this one exits.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from model import Model

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def main():
    job = json.load(sys.stdin)
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "this is not an empty network namespace"
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    model = Model(job["prompt"], job["calls"])
    threading.Thread(target=model.serve_forever, daemon=True).start()
    # A pipe would stay open for as long as a process that the command left behind.
    with tempfile.TemporaryFile("w+") as log:
        try:
            code = subprocess.run(
                job["command"], stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=300
            ).returncode
        except subprocess.TimeoutExpired:
            code = None
        log.seek(0)
        json.dump({"code": code, "output": log.read(), "requests": model.requests}, sys.stdout)


main()
