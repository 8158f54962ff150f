"""What the hook has already told the model in a conversation. Nothing of a prompt is kept."""

import hashlib
import os
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from capscout.disk.private import make_private_folder

_REMEMBERED_SECONDS = 30 * 24 * 3600


class Reply(NamedTuple):
    """The hook's output, and the lines to add to two files once it is printed."""

    output: str
    file: str | None = None  # This is the conversation's.
    lines: str = ""
    offers_file: str = ""
    offers: str = ""


class Conversation:
    """A file of digests, one for each thing that was said. Without an id, nothing is kept."""

    def __init__(self, folder: str | None, conversation_id: str | None) -> None:
        self._file = None
        self._said: set[str] = set()
        if folder and conversation_id:
            self._file = os.path.join(folder, _digest(conversation_id))
            with suppress(OSError), open(self._file, errors="replace") as lines:
                self._said = set(lines.read().split())

    @property
    def is_remembered(self) -> bool:
        return self._file is not None

    def has(self, key: str) -> bool:
        return _digest(key) in self._said

    def forget(self) -> None:
        """Forget all that was said, as the model has."""
        _write(self._file, "", "w")

    def reply(self, output: str, *keys: str) -> Reply:
        """Return a reply that marks these keys as said if it reaches the harness."""
        return Reply(output, self._file, "".join(f"{_digest(key)}\n" for key in keys))


def remember(reply: Reply) -> None:
    if reply.lines:
        _write(reply.file, reply.lines, "a")
    if reply.offers:
        with suppress(OSError):
            make_private_folder(os.path.dirname(reply.offers_file))
            with open(reply.offers_file, "a", opener=partial(os.open, mode=0o600)) as offers:
                offers.write(reply.offers)


def _write(file: str | None, lines: str, mode: str) -> None:
    if file is None:
        return
    with suppress(OSError):  # The hook then repeats itself, which is better than silence.
        is_new = not os.path.exists(file)
        make_private_folder(os.path.dirname(file))
        with open(file, mode) as out:
            out.write(lines)
        if is_new:
            _delete_old_files(os.path.dirname(file))


def _delete_old_files(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file() and time.time() - entry.stat().st_mtime > _REMEMBERED_SECONDS:
                os.unlink(entry.path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
