"""The PostgreSQL store: claims across a crash of the server, and a write as the catalogue grows.

It starts its own server on loopback, with fsync on. The tasks and entries are made up.
"""

import multiprocessing
import statistics
import sys
import time
from collections import Counter

from benchmarks.catalogue import made_up
from capscout.catalogue.hearings import first_hearing
from capscout.files.row_file import timestamp
from capscout.settings import Settings
from capscout.store import Catalogue, Queue, StoreError
from tests.servers.postgres import programs, run_sql, running

PROCESSES, TASKS = 16, 10_000
SIZES = (1000, 100_000)
ROUNDS = 200
TARGET = 2
_BATCH = 5000


def settings(address):
    return Settings(store=address, env={})


def claim_all(address):
    queue, claimed, failures = Queue(settings(address)), [], 0
    while True:
        try:
            task = queue.claim()
        except StoreError:
            failures += 1
            time.sleep(0.2)
            continue
        if task is None:
            return claimed, failures
        claimed.append((task.id, task.taken_by))


def claims(server):
    address = server.new_store()
    queue = Queue(settings(address))
    asked = {queue.add(f"task {number}").id for number in range(TASKS)}
    taken = "SELECT count(*) FROM capscout_tasks WHERE body->>'status' = 'taken'"
    began = time.perf_counter()
    with multiprocessing.get_context("fork").Pool(PROCESSES) as pool:
        work = pool.map_async(claim_all, [address] * PROCESSES, chunksize=1)
        while (before := run_sql(address, taken)[0][0]) < TASKS / 3:
            time.sleep(0.5)
        with server.stopped():
            time.sleep(1)
        results = work.get()
    seconds = time.perf_counter() - began
    claimed = [claim for each, _ in results for claim in each]
    times = Counter(task_id for task_id, _ in claimed)
    lost, twice = len(asked - set(times)), sum(count > 1 for count in times.values())
    agree = dict(claimed) == {task.id: task.taken_by for task in queue.list().items}
    print(
        f"{PROCESSES} processes claimed {len(claimed):,} of {TASKS:,} tasks in {seconds:.0f} s; "
        f"the server was killed after {before:,}, and {sum(n for _, n in results)} calls failed\n"
        f"lost {lost}, taken twice {twice}, every holder as stored: {agree}"
    )
    return not lost and not twice and agree


def filled(server, size):
    catalogue = Catalogue(settings(server.new_store()))
    for start in range(0, size, _BATCH):
        with catalogue._table.editing([]) as rows:
            for number in range(start, min(start + _BATCH, size)):
                rows.append(first_hearing(made_up(number) | {"id": str(number)}, timestamp()).row)
    return catalogue


def writes(server):
    """The sizes take turns, so that the machine's load weighs on both alike."""
    catalogues, met = [filled(server, size) for size in SIZES], True
    for name, write in {
        "a new entry": lambda catalogue, n: catalogue.record(made_up(SIZES[-1] + n)),
        "a second hearing": lambda catalogue, n: catalogue.record(made_up(n)),
        "an adoption": lambda catalogue, n: catalogue.adopt(str(n)),
    }.items():
        times = [], []
        for number in range(ROUNDS):
            for catalogue, taken in zip(catalogues, times, strict=True):
                began = time.perf_counter()
                write(catalogue, number)
                taken.append(1000 * (time.perf_counter() - began))
        small, large = map(statistics.median, times)
        met &= large <= TARGET * small
        print(
            f"{name:18}{small:5.1f} ms with {SIZES[0]:,}, {large:5.1f} ms with {SIZES[1]:,}: "
            f"{large / small:.2f}x, target at most {TARGET}x"
        )
    return met


def main():
    if programs() is None:
        sys.exit("this benchmark needs PostgreSQL's server programs")
    with running(durable=True) as server:
        met = [claims(server), writes(server)]
    print("met" if all(met) else "MISSED")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
