"""The entry point of the `capscout` command."""

import gc
import os
import sys

# Start-up creates many objects and little garbage, so frequent collections would only slow it.
_OBJECTS_PER_COLLECTION = 200_000


def run() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if sys.argv[1:2] == ["hook"] and {"-h", "--help"}.isdisjoint(sys.argv):
        # The hook runs on every prompt, so it skips click.
        from capscout.agent import hook

        hook.run(sys.argv[2:])
        os._exit(0)  # The prompt is waiting, so the interpreter is not shut down cleanly.
    from capscout import cli

    cli.run()


if __name__ == "__main__":
    run()
