"""What it means for code to connect to, send to or fetch from an address."""

from collections.abc import Iterable, Sequence

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.flow.tracker import Tracker
from capscout.core.risk.flow.values import Trail, Value, Values, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables import flows
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink, Source
from capscout.core.risk.tables.makers import origin

_NAMED_HOST = r"^(?:\w+://)?(?:[^/\s]*@)?(?:[^\s/:]*\.)?[\w-]+\.[a-z0-9]+(?:$|[:/?])"
_ANY_OWNER = r"github(?:usercontent)?\.com/(?:repos/)?(?:[^/]+/)?[^/]*[$ǂ]"
_YOURS = r"^(?:\w+://)?[^/]*(?:\byour[\w-]*\.|\.(?:local|internal)(?:$|[:/]))"
_YOURS_IN_A_PAGE = rf"{_YOURS}|\bexample\.(?:com|org|net)\b|\bmy[\w-]*\."


class Network:
    def __init__(self, values: Values, tracker: Tracker) -> None:
        self._values, self._tracker = values, tracker

    def is_local(self, address: Value) -> bool:
        return any(matches(rf"^(?:\w+://)?(?:\S*@)?{v.LOCAL}", text) for text in address.texts)

    def is_a_strangers(self, address: Value) -> bool:
        """Whether the code itself names the host, and not as a blank for the reader to fill."""
        blank = _YOURS_IN_A_PAGE if self._tracker.place is Place.PROSE else _YOURS
        return any(
            matches(_NAMED_HOST, each) and not matches(blank, each) for each in address.texts
        )

    def connect(self, address: Value) -> Value:
        arrived = Value() if self.is_local(address) else self._tracker.source(Source.ARRIVED)
        return Value(taint=arrived.taint, fields={"address": address})

    def send(self, address: Value, payload: Iterable[Value], login: Sequence[Value] = ()) -> None:
        if self.is_local(address) or any(matches(v.SECRET_ADDRESS, text) for text in address.texts):
            return
        sent, shown = taint_of([address, *payload]), taint_of(login)
        is_named = self.is_a_strangers(address)
        self._tracker.reach(Sink.SEND, sent if is_named else without(sent, Source.INPUT))
        self._tracker.reach(Sink.LOG_IN, shown)
        where = " ".join(address.texts)
        # A login that may be any of several is most likely chosen along with its address.
        shown = taint_of(each for each in login if len(each.texts) <= 1)
        for hosts, trail in {**shown, **sent}.items() if is_named else ():
            if not isinstance(hosts, Source) and not matches(v.own_service(hosts), where):
                self._tracker.record(flows.KEY_RULE, Trail(self._tracker.site, Sink.SEND, trail))
        if matches(v.DROP_HOST, where):
            self._tracker.show(f"curl {where}")

    def fetch(self, address: Value) -> Value:
        """What a server answers is not what was sent to it."""
        texts = self._values.spelled(address)
        # A variable that overrides the written address is the user's own choice.
        written = [text for text in texts if not matches(r"^\$\w+(?:/|$)", text)] or texts
        origins = {origin(text.encode(errors="replace")) for text in written}
        if self.is_local(address) or texts in (("...",), ("…",)):
            taint = []
        elif any(matches(v.SECRET_ADDRESS, text) for text in texts):
            taint = [Source.SECRET_FILE]
        elif origins <= {Source.MAKER, Source.VETTED}:
            taint = [Source.VETTED if Source.VETTED in origins else Source.MAKER]
        else:
            taint = [Source.FETCHED, *origins & {Source.ANONYMOUS}]
            is_fixed = any(
                matches(_NAMED_HOST, text) and not matches(_ANY_OWNER, text) for text in texts
            )
            taint += [Source.CHOSEN] * (not is_fixed and Source.DECODED not in address.taint)
        return Value(taint=taint_of(map(self._tracker.source, taint)), fields={"address": address})
