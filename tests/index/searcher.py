"""Another process that searches a stored listing: `searcher CACHE SIZE MISHAP`."""

import asyncio
import json
import os
import resource
import signal
import sys
from pathlib import Path

from capscout.files.cache import DiskCache
from capscout.index import StoredListing, item_index
from tests.index.pool import Items, made_up

NOBODY = 65534


async def main(cache, size, mishap):
    item_index.ITEMS_PER_COMMIT = 100
    items = Items(int(size))
    mishap, _, amount = mishap.partition("=")
    if mishap == "file-size":
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(amount), int(amount)))
    if mishap == "unprivileged" and os.geteuid() == 0:
        await items.ask(StoredListing(None, "imports"))
        os.setuid(NOBODY)
    if mishap == "killed":

        def load(key):
            if key == amount:
                os.kill(os.getpid(), signal.SIGKILL)
            return made_up(key)

        items.load = load
    if mishap == "killed-in-a-commit":
        DiskCache.write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)

    answers = []
    for stamp in amount.split(",") if mishap == "edits" else ["1"]:
        items.stamps |= dict.fromkeys(list(items.stamps)[::3], stamp)
        answers.append(await items.ask(StoredListing(Path(cache), "things")))
    print(json.dumps(answers))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
