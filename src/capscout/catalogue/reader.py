"""Reads the catalogue for a search or an install, in a way that survives a store outage.

With a team's PostgreSQL store, rows come from a local copy that each reading refreshes.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from capscout.catalogue.tables import open_database
from capscout.files.row_file import StoreError, catalogue_file
from capscout.files.threads import run_blocking
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.catalogue.postgres.local_copy import LocalCopy

# One search reads several times, and should wait for a store that is down only once.
_RETRY_AFTER_SECONDS = 15


class CatalogueSnapshot(NamedTuple):
    place: str  # safe to print
    identity: str  # tells one catalogue from another
    etag: str | None  # changes with the rows; None if there is no catalogue yet
    rows: Callable[[], list[Any]]
    staleness: str | None = None  # why it may be out of date, and how old it is


class CatalogueReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._outage, self._retry_at = "", 0.0

    def read(self) -> CatalogueSnapshot:
        """Return the current catalogue, or the local copy while the store is down.

        Raises StoreError if the store is down and there is no copy.
        """
        if not self._settings.store_address:
            return self.read_copy()
        if time.monotonic() >= self._retry_at:
            try:
                self._copy.refresh(open_database(self._settings))
                self._retry_at = 0.0  # a reading that timed out may have finished since
                return self.read_copy()
            except StoreError as error:
                if self._copy.etag() is None:
                    no_copy = "This machine has no copy of its catalogue"
                    raise StoreError(f"{error}. {no_copy}") from None
                self._record_outage(str(error))
        age = f"using a copy of the catalogue that is {self._copy.age()}, as {self._outage}"
        return self.read_copy()._replace(staleness=age)

    def read_copy(self) -> CatalogueSnapshot:
        """Return the catalogue as this machine last saw it, without asking a team's store."""
        if not self._settings.store_address:
            file = catalogue_file(self._settings.data_dir)
            return CatalogueSnapshot(str(file.path), str(file.path), file.etag(), file.rows)
        copy, address = self._copy, self._copy.address
        if (etag := copy.etag()) is None:
            raise StoreError(f"this machine has no copy of the catalogue in {address.shown}")
        return CatalogueSnapshot(address.shown, address.identity, etag, copy.rows)

    async def read_by(self, deadline: float | None = None) -> CatalogueSnapshot:
        """Do the same as `read`, but wait for the store only a quarter of the time that is left.

        A search moves on to outside sources after half of its time.
        """
        if not self._settings.store_address:
            return self.read()
        etag = await run_blocking(lambda: self._copy.etag())
        if etag and deadline is not None:
            with suppress(TimeoutError):
                async with asyncio.timeout((deadline - time.monotonic()) / 4):
                    return await run_blocking(self.read)
            self._record_outage(f"the store {self._copy.address.shown} did not answer in time")
        return await run_blocking(self.read)

    def _record_outage(self, cause: str) -> None:
        self._outage, self._retry_at = cause, time.monotonic() + _RETRY_AFTER_SECONDS

    @cached_property
    def _copy(self) -> "LocalCopy":
        from capscout.catalogue.postgres.local_copy import LocalCopy

        return LocalCopy(self._settings.store_address or "", self._settings.cache_dir)
