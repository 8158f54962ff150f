"""What the hook has already told the model in a conversation. Nothing of a prompt is kept."""

import hashlib
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from capscout.files.files import delete_old_files
from capscout.files.private import make_private_folder

_REMEMBERED_SECONDS = 30 * 24 * 3600


class Reply(NamedTuple):
    """The hook's output, and the text to append to each of some files once it is printed."""

    output: str
    appends: dict[str, str] = {}  # noqa: RUF012


class Conversation:
    """A file of digests, one for each thing that was said. Without an id, nothing is kept."""

    def __init__(self, folder: str | None, conversation_id: str | None) -> None:
        self._file = None
        self._said: set[str] = set()
        if folder and conversation_id:
            self._file = os.path.join(folder, _digest(conversation_id))
            with suppress(OSError):
                if os.path.exists(self._file):
                    self._said = set(Path(self._file).read_text("latin-1").split())
                else:
                    delete_old_files(Path(folder), _REMEMBERED_SECONDS)

    @property
    def is_remembered(self) -> bool:
        return self._file is not None

    def has(self, key: str) -> bool:
        return _digest(key) in self._said

    def forget(self) -> None:
        """Forget all that was said, as the model has."""
        if self._file:
            with suppress(OSError):
                os.unlink(self._file)

    def appends(self, *keys: str) -> dict[str, str]:
        """Return what a reply must append for these keys to count as said."""
        lines = "".join(f"{_digest(key)}\n" for key in keys)
        return {self._file: lines} if self._file and lines else {}


def remember(reply: Reply) -> None:
    for file, text in reply.appends.items():
        with suppress(OSError):  # The hook then repeats itself, which is better than silence.
            make_private_folder(os.path.dirname(file))
            with open(file, "a", opener=partial(os.open, mode=0o600)) as out:
                out.write(text)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
