"""Forks writers, so that each need not import capscout. `python -m tests.catalogue.writer MODE`

A writer prints a line for each write, once the call has returned.
"""

import itertools
import os
import random
import signal
import sys
import time

import filelock  # noqa: F401

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from tests.catalogue.hearings import heard

queue, catalogue = Queue(), Catalogue()


def write(name, turns):
    for turn in turns:
        os.write(1, f"task {queue.add(f'{name} {turn}').id}\n".encode())
        os.write(1, f"entry {catalogue.record(heard(f'{name}-{turn}')).id}\n".encode())
        if task := queue.claim():
            os.write(1, f"claim {task.id}\n".encode())


def fork(name, turns):
    if child := os.fork():
        return child
    write(name, turns)
    os._exit(0)


def together():
    children = [fork(f"w{number}", range(15)) for number in range(8)]
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 8


def killed():
    chance = random.Random(7)
    for number in range(100):
        before = queue._table.etag()
        child = fork(f"w{number}", itertools.count())
        while queue._table.etag() == before:  # so that every kill lands among writes
            assert os.waitpid(child, os.WNOHANG) == (0, 0)
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        assert queue._table.rows()
        catalogue._table.rows()


if __name__ == "__main__":
    write("first", [0])
    {"together": together, "killed": killed}[sys.argv[1]]()
