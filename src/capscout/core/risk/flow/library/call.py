"""A call to a library function as its model sees it, and the model for unknown functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.tracker import CREDENTIAL_NAME
from capscout.core.risk.flow.values import Taint, Value, taint_of
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import UNTRUSTED_CODE, TaintSource

HTTP_CLIENT = (
    r"(?:^|\.)(?:requests|httpx|aiohttp|urllib3?|axios|got|ky|superagent|undici|needle|https?"
    r"|http2|net\.http|net\.webclient|xmlhttprequest)\b"
)


class LibraryCall(NamedTuple):
    symbol: str  # the function's dotted name, such as `requests.session().post`
    name: str  # the last part of that
    receiver: Value  # the object or module whose member it is
    arguments: Sequence[Value]
    keywords: Mapping[str, Value]  # by their names in lower case

    def argument(self, position: int, *names: str) -> Value:
        """Return the argument that has one of these names, or else this position."""
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        return self.arguments[position] if position < len(self.arguments) else Value()

    @property
    def inputs(self) -> list[Value]:
        return [*self.arguments, *self.keywords.values()]

    @property
    def options(self) -> dict[str, Value]:
        """Return the keywords along with the fields of any options object, as JavaScript has."""
        objects = (e.fields for e in self.arguments if e.fields and not e.symbol and not e.taint)
        fields = {name.lower(): value for each in objects for name, value in each.items()}
        return {**fields, **self.keywords}

    @property
    def subject(self) -> Value:
        """Return the path in both `path.unlink()` and `os.unlink(path)`."""
        is_module = self.receiver.symbol and not self.receiver.symbol.endswith(")")
        return self.arguments[0] if is_module and self.arguments else self.receiver


LibraryModel: TypeAlias = Callable[[Emulator, LibraryCall], Value]


def unknown_function(emulator: Emulator, call: LibraryCall) -> Value:
    """Propagate taint through a function that has no model.

    A secret stays with the result, unless it is passed as a login or as a child's environment.
    Untrusted code stays with it only from the receiver, or from a plain function's first argument.
    """
    inputs = [v for k, v in call.keywords.items() if k != "env" and not matches(CREDENTIAL_NAME, k)]
    inputs += [argument for argument in call.arguments if not argument.field("env")]
    is_method = call.receiver.symbol.endswith(")")
    of_first = {} if is_method else taint_of(call.arguments[:1])
    taint: Taint = {
        source: last
        for source, last in taint_of(inputs).items()
        if isinstance(source, TaintSource) and (source not in UNTRUSTED_CODE or source in of_first)
    }
    return Value(taint={**taint, **call.receiver.all_taint})
