"""The interface through which the core runs blocking work off the event loop."""

from collections.abc import Callable
from typing import ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Workers(Protocol):
    async def run_blocking(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...

    def checkpoint(self) -> None:
        """Raise CancelledError if nobody waits for the current work any more."""
