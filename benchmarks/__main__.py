"""Every benchmark, or those named, each in its own process: `python -m benchmarks [NAME...]`."""

import subprocess
import sys

from benchmarks.datasets import DATA

NAMES = (
    "publishers",
    "accuracy",
    "speed",
    "event_loop",
    "selection",
    "scanner",
    "outside",
    "queries",
    "hook",
    "mcp_registry",
    "catalogue",
    "store",
    "planning",
    "usage",
    "stack_noise",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"unknown benchmark {min(unknown)}; choose from {', '.join(NAMES)}")
if not DATA.is_dir():
    sys.exit(f"the benchmarks need the data sets in {DATA}")
failed = False
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0
sys.exit(failed)
