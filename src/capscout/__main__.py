"""The program."""

import gc
import os
import sys

# Start-up makes many objects and little garbage, so looking for it is time lost.
_OBJECTS_PER_COLLECTION = 200_000


def run() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if sys.argv[1:2] == ["hook"] and {"-h", "--help"}.isdisjoint(sys.argv):
        from capscout.agent import hook

        hook.run(sys.argv[2:])
        os._exit(0)  # a prompt is waiting
    from capscout import cli

    cli.run()


if __name__ == "__main__":
    run()
