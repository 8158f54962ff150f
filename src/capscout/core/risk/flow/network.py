"""The sources and sinks of the network: connecting to, sending to and fetching from an address."""

from collections.abc import Iterable, Sequence

from attrs import define

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.flow.tracker import Tracker
from capscout.core.risk.flow.values import Combiner, Value, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import KEY_RULE, Sink, TaintSource
from capscout.core.risk.tables.makers import origin

ADDRESS = "address"  # the field in which a connection, a client or a response keeps its address
_LOCAL_HOST = rf"^(?:\w+://)?(?:\S*@)?{v.LOCAL}"
_NAMED_HOST = r"^(?:\w+://)?(?:[^/\s]*@)?(?:[^\s/:]*\.)?[\w-]+\.[a-z0-9]+(?:$|[:/?])"
_ANY_GITHUB_OWNER = r"github(?:usercontent)?\.com/(?:repos/)?(?:[^/]+/)?[^/]*[$ǂ]"
_PLACEHOLDER = r"^(?:\w+://)?[^/]*(?:\byour[\w-]*\.|\.(?:local|internal)(?:$|[:/]))"
_PLACEHOLDER_IN_PAGE = rf"{_PLACEHOLDER}|\bexample\.(?:com|org|net)\b|\bmy[\w-]*\."


@define
class SimulatedNetwork:
    _values: Combiner
    _tracker: Tracker

    def is_local(self, address: Value) -> bool:
        return any(matches(_LOCAL_HOST, text) for text in address.strings)

    def is_hard_coded(self, address: Value) -> bool:
        """Return whether the code names the host, and not as a placeholder for the user's own."""
        placeholder = _PLACEHOLDER_IN_PAGE if self._tracker.place is Place.PROSE else _PLACEHOLDER
        return any(
            matches(_NAMED_HOST, text) and not matches(placeholder, text)
            for text in address.strings
        )

    def connect(self, address: Value) -> Value:
        """Return a connection, which has the taint of whatever arrives on it."""
        incoming = Value() if self.is_local(address) else self._tracker.source(TaintSource.ARRIVED)
        return Value(taint=incoming.taint, fields={ADDRESS: address})

    def send(self, address: Value, payload: Iterable[Value], login: Sequence[Value] = ()) -> None:
        """Send data. `login` is what authenticates the request, and so is expected to be secret."""
        where = " ".join(address.strings)
        if self.is_local(address) or matches(v.SECRET_ADDRESS, where):
            return
        sent, is_hard_coded = taint_of([address, *payload]), self.is_hard_coded(address)
        self._tracker.sink(Sink.SEND, sent if is_hard_coded else without(sent, TaintSource.INPUT))
        self._tracker.sink(Sink.LOG_IN, taint_of(login))
        # A login that may be any of several is most likely chosen along with its address.
        exposed = {**taint_of(value for value in login if len(value.strings) <= 1), **sent}
        for source, last in exposed.items():
            is_service_key = not isinstance(source, TaintSource)
            if is_service_key and is_hard_coded and not matches(v.own_service(source), where):
                self._tracker.report_flow(KEY_RULE, Sink.SEND, last)
        if matches(v.DROP_HOST, where):
            self._tracker.report_command(f"curl {where}")

    def fetch(self, address: Value) -> Value:
        """Return a server's response, whose taint depends only on whose address it is."""
        taint = taint_of(map(self._tracker.source, self._sources_at(address)))
        return Value(taint=taint, fields={ADDRESS: address})

    def _sources_at(self, address: Value) -> list[TaintSource]:
        urls = self._values.strings_of(address)
        if self.is_local(address) or urls in (("...",), ("…",)):
            return []
        if any(matches(v.SECRET_ADDRESS, url) for url in urls):
            return [TaintSource.SECRET_FILE]
        # A variable that overrides the written address is the user's own choice.
        written = [url for url in urls if not matches(r"^\$\w+(?:/|$)", url)] or urls
        origins = {origin(url.encode()) for url in written}
        if origins <= {TaintSource.MAKER, TaintSource.VETTED}:
            return [TaintSource.VETTED if TaintSource.VETTED in origins else TaintSource.MAKER]
        sources = [TaintSource.FETCHED, *origins & {TaintSource.ANONYMOUS}]
        is_fixed = any(matches(_NAMED_HOST, u) and not matches(_ANY_GITHUB_OWNER, u) for u in urls)
        is_chosen = not is_fixed and TaintSource.DECODED not in address.taint
        return [*sources, TaintSource.CHOSEN] if is_chosen else sources
