"""Functions that talk to other machines."""

from collections.abc import Sequence

from capscout.core.risk.flow.library.use import CLIENT, Use, unknown
from capscout.core.risk.flow.programs.line import LOGIN_NAME
from capscout.core.risk.flow.values import Value, listed
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import FROM_AFAR, Source

_LOGS_IN = (
    "auth",
    "cert",
    "verify",
    "cookies",
    "ca",
    "key",
    "agent",
    "httpsagent",
    "ssl",
    "context",
    "proxies",
    "proxy",
)


def requests(use: Use) -> Value:
    world, options = use.world, use.options
    plain = [each for each in use.given if each.fields is None or each.ref or each.taint]
    is_a_route = any(each.closures for each in use.given) and use.at(0).text.startswith("/")
    if is_a_route and not matches(CLIENT, use.ref):
        return world.tracker.source(Source.REQUESTED)
    address = _address(use, plain)
    if (
        use.name in ("get", "put", "delete", "head", "stream", "request", "open")
        and not matches(CLIENT, use.ref)
        and not matches(r"^\w+://", address.text)
        and not options.keys() & {"data", "json", "body", "files"}
    ):
        return unknown(use)
    headers = options.pop("headers", Value())
    login = [
        options.pop(name)
        for name in _LOGS_IN
        if (name in options and name in (use.named or options) and use.name not in ("post", "put"))
        or name in use.named
    ]
    for name, value in (headers.fields or {}).items():
        (login if matches(LOGIN_NAME, name) else plain).append(value)
    saved = use.at(1, "filename") if matches("urlretrieve|downloadfile", use.name) else None
    if matches("^upload_?file", use.name):
        plain += [world.disk.read(each) for each in use.given]
    world.network.send(
        address,
        [*(each for each in plain if each is not saved), *options.values()],
        [*login, Value(taint=headers.taint)],
    )
    answer = world.network.fetch(address)
    if use.ref.endswith("urllib.request.request") or (
        use.ref == "request" and world.tracker.site.code.language == "python"
    ):
        return Value(world.values.spelled(address))
    if saved:
        world.disk.write(saved, answer)
        return listed([saved, Value()])
    return answer


def _address(use: Use, plain: Sequence[Value]) -> Value:
    options = use.options
    named = [options[name] for name in ("url", "uri", "hostname", "host") if name in options]
    own = (use.of.fields or {}).get("address")
    is_a_verb = use.name in ("request", "open", "stream") and use.at(0).text.isupper()
    first = plain[is_a_verb] if len(plain) > is_a_verb else named[0] if named else Value()
    return own if own and "://" not in first.text else first


def makes_client(use: Use) -> Value:
    options = use.options
    address = options.get("base_url") or options.get("baseurl") or use.at(0, "host")
    return Value(fields={"address": address} if address.texts else {})


def connects(use: Use) -> Value:
    first = use.at(0, "host")
    address = (
        use.world.values.either(first.items[:1])
        if first.items
        else use.at(1)
        if first.text.isdigit()
        else first
    )
    if use.name == "connect" and use.of.fields is not None:
        use.of.fields["address"] = address
        use.of.taint = {} if use.world.network.is_local(address) else use.of.taint
    return (
        use.world.network.connect(address)
        if not address.closures and not address.ref.startswith("socket.")
        else use.world.network.connect(Value())
    )


def sends(use: Use) -> Value:
    world = use.world
    files = [world.disk.read(each) for each in use.given[:2]] if "upload" in use.name else []
    address = (use.of.fields or {}).get("address") or (
        use.at(0) if matches("beacon|resolve|lookup|byname|addrinfo", use.name) else Value()
    )
    if (
        use.name not in ("send", "emit")
        or any(source in use.of.taint for source in (*FROM_AFAR, Source.REQUESTED))
        or matches(CLIENT, use.ref)
    ):
        world.network.send(address, [*use.every, *files])
    return (
        world.network.fetch(address)
        if "txt" in use.name or use.at(1).text == "TXT"
        else Value(taint=use.of.taint)
    )
