"""One call, as its meaning sees it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from capscout.core.risk.flow.programs.line import LOGIN_NAME
from capscout.core.risk.flow.values import Trail, Value, taint_of, without
from capscout.core.risk.flow.world import World
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import CODE_SOURCES, Source

ENVIRONMENTS = frozenset({"os.environ", "os.environb", "process.env", "bun.env", "deno.env"})
SETTLE = "settle"  # a promise's `resolve`, which keeps what it is given
FILE, ARCHIVE = "file", "archive"
CLIENT = (
    r"(?:^|\.)(?:requests|httpx|aiohttp|urllib3?|axios|got|ky|superagent|undici|needle|https?"
    r"|http2|net\.http|net\.webclient|xmlhttprequest)\b"
)


class Use(NamedTuple):
    """One call."""

    world: World
    ref: str
    of: Value  # what it is a method of
    given: Sequence[Value]
    named: Mapping[str, Value]

    @property
    def name(self) -> str:
        return self.ref.rpartition(".")[2]

    def at(self, place: int, *names: str) -> Value:
        found = next((self.named[name] for name in names if name in self.named), None)
        return found or (self.given[place] if place < len(self.given) else Value())

    @property
    def options(self) -> dict[str, Value]:
        """Its named arguments, and in JavaScript the fields of its objects."""
        tables = (each.fields or {} for each in self.given if not each.ref and not each.taint)
        return {
            **{key.lower(): value for table in tables for key, value in table.items()},
            **self.named,
        }

    @property
    def subject(self) -> Value:
        """What it works on, whether it is written `path.read_text()` or `read(path)`."""
        return (
            self.of
            if self.of.ref.endswith(")") or not self.of.ref or not self.given
            else self.given[0]
        )

    @property
    def every(self) -> list[Value]:
        return [*self.given, *self.named.values()]


Meaning: TypeAlias = Callable[[Use], Value]


def unknown(use: Use) -> Value:
    """A secret stays with whatever is made from it, unless it is a login or a child's"""
    """ environment."""
    inputs = [
        value
        for name, value in use.named.items()
        if name != "env" and not matches(LOGIN_NAME, name)
    ]
    inputs += [each for each in use.given if "env" not in (each.fields or ())]
    secrets: dict[str, Trail] = {
        source: trail for source, trail in taint_of(inputs).items() if isinstance(source, Source)
    }
    first = taint_of(use.given[:1]) if not use.of.ref.endswith(")") else {}
    return Value(
        taint={
            **without(secrets, *(source for source in CODE_SOURCES if source not in first)),
            **use.of.all_taint,
        }
    )
