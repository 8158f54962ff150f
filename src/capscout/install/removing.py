"""TEMPORARY, until agent/setup calls `capscout.install.remove.add_removal`."""

from capscout.install import remove
from capscout.install.apply import ChangeSet
from capscout.install.lock import Locked


def add_removal(_1: object, _2: object, entry: Locked, _3: object, changes: ChangeSet) -> None:
    remove.add_removal(entry.placed, changes)
