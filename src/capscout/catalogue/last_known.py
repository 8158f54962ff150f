"""Reads the catalogue for a search or an install, from the file or the store's local copy."""

import asyncio
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from attrs import frozen

from capscout.catalogue.tables import open_database
from capscout.files.row_file import StoreError, catalogue_file
from capscout.files.threads import run_blocking
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.postgres.copy import Copy

# One search reads several times, and should wait for a store that is down only once.
_RETRY_AFTER_SECONDS = 15


@frozen
class Known:
    """One reading of the catalogue. Its rows are loaded only when asked for."""

    place: str
    identity: str
    edition: str | None  # None if there is nothing yet
    rows: Callable[[], list[Any]]
    staleness: str | None = None  # why it may be out of date, and how old it is


class LastKnown:
    """Reads the catalogue. Raises StoreError if the store is down and there is no copy."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._outage, self._ask_again = "", 0.0

    def read(self) -> Known:
        """Return the current catalogue, or the local copy while the store is down."""
        if (copy := self._copy) is None:
            file = catalogue_file(self._settings.data_dir)
            return Known(str(file.path), str(file.path), file.edition(), file.rows)
        if time.monotonic() >= self._ask_again or copy.edition() is None:
            try:
                copy.refresh(open_database(self._settings))
            except StoreError as error:
                self._note_outage(str(error))
            else:
                self._ask_again = 0.0
                return Known(copy.place, copy.identity, copy.edition(), copy.rows)
        if (edition := copy.edition()) is None:
            raise StoreError(f"{self._outage}. This machine has no copy of its catalogue")
        staleness = f"using a copy of the catalogue that is {copy.age()}, as {self._outage}"
        return Known(copy.place, copy.identity, edition, copy.rows, staleness)

    def read_copy(self) -> Known:
        """Return the catalogue as this machine last saw it, without asking a team's store."""
        if (copy := self._copy) is None:
            return self.read()
        if (edition := copy.edition()) is None:
            raise StoreError(f"this machine has no copy of the catalogue in {copy.place}")
        return Known(copy.place, copy.identity, edition, copy.rows)

    async def read_by(self, deadline: float | None = None) -> Known:
        """Like `read`, but give the store only a quarter of the time that is left.

        A search moves on to outside sources after half of its time.
        """
        if not self._settings.store_address:
            return self.read()
        copy = await run_blocking(lambda: self._copy)
        edition = await run_blocking(copy.edition) if copy else None
        if copy and edition is not None and deadline is not None:
            try:
                async with asyncio.timeout((deadline - time.monotonic()) / 4):
                    return await run_blocking(self.read)
            except TimeoutError:
                self._note_outage(f"the store {copy.place} did not answer in time")
        return await run_blocking(self.read)

    def _note_outage(self, cause: str) -> None:
        self._outage, self._ask_again = cause, time.monotonic() + _RETRY_AFTER_SECONDS

    @cached_property
    def _copy(self) -> "Copy | None":
        if not (address := self._settings.store_address):
            return None
        from capscout.catalogue.postgres.address import read_address
        from capscout.catalogue.postgres.copy import Copy

        return Copy(read_address(address), self._settings.cache_dir)
