"""Models of the functions that talk to other machines."""

from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.library.call import HTTP_CLIENT, LibraryCall, unknown_function
from capscout.core.risk.flow.network import ADDRESS
from capscout.core.risk.flow.tracker import CREDENTIAL_NAME
from capscout.core.risk.flow.values import Value, array
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import REMOTE, TaintSource

_LOGIN_OPTION = r"^(?:auth|cert|verify|cookies|ca|key|(?:https)?agent|ssl|context|proxy|proxies)$"
# Many things that are not HTTP clients have methods with these names.
_AMBIGUOUS_VERBS = ("get", "put", "delete", "head", "route", "stream", "request", "open")


def request(emulator: Emulator, call: LibraryCall) -> Value:
    """Model an HTTP request, which is a sink for its arguments and a source of its response."""
    options, is_client = call.options, matches(HTTP_CLIENT, call.symbol)
    has_handler = any(argument.closures for argument in call.arguments)
    if not is_client and has_handler and call.argument(0).text.startswith("/"):  # a server's route
        return emulator.tracker.source(TaintSource.REQUESTED)
    payload = [each for each in call.arguments if each.fields is None or each.symbol or each.taint]
    address = _address(call, payload)
    uploads = matches(r"upload_?file\w*$|(?:sftp|scp)\w*\(\)\.put$", call.symbol)
    has_body = options.keys() & {"data", "json", "body", "files"}
    if call.name in _AMBIGUOUS_VERBS and not (
        uploads or is_client or has_body or matches(r"^\w+://", address.text)
    ):
        return unknown_function(emulator, call)
    headers = options.pop("headers", Value())
    login = [Value(taint=headers.taint)]
    for name, value in (headers.fields or {}).items():
        (login if matches(CREDENTIAL_NAME, name) else payload).append(value)
    for name, value in options.items():
        is_body_field = call.name in ("post", "put") and name not in call.keywords
        (login if matches(_LOGIN_OPTION, name) and not is_body_field else payload).append(value)
    if uploads:
        payload += map(emulator.files.read, call.arguments)
    path = call.argument(1, "filename") if matches("urlretrieve|downloadfile", call.name) else None
    emulator.network.send(address, [value for value in payload if value is not path], login)
    is_python = emulator.tracker.scope.code.language == "python"
    if is_python and call.symbol in ("urllib.request.request", "request"):  # it is opened later
        return Value(emulator.values.strings_of(address))
    response = emulator.network.fetch(address)
    if not path:
        return response
    emulator.files.write(path, response)
    return array([path, Value()])


def _address(call: LibraryCall, positional: list[Value]) -> Value:
    if call.name in ("request", "open", "stream") and call.argument(0).text.isupper():
        positional = positional[1:]  # the first is the HTTP method
    options = call.options
    named = [options[name] for name in ("url", "uri", "hostname", "host") if name in options]
    given = [*positional, *named, Value()][0]
    base = call.receiver.field(ADDRESS)
    return base if base and "://" not in given.text else given


def get_response(emulator: Emulator, call: LibraryCall) -> Value:
    return emulator.network.fetch(call.receiver.field(ADDRESS) or Value())


def make_client(emulator: Emulator, call: LibraryCall) -> Value:
    options = call.options
    address = options.get("base_url") or options.get("baseurl") or call.argument(0, "host")
    return Value(fields={ADDRESS: address} if address.strings else {})


def connect(emulator: Emulator, call: LibraryCall) -> Value:
    address, socket = call.argument(0, "host"), call.receiver
    if address.items:  # (host, port)
        address = address.items[0]
    elif address.text.isdigit():  # port, host
        address = call.argument(1)
    if call.name == "connect" and socket.fields is not None:
        socket.fields[ADDRESS] = address
        if emulator.network.is_local(address):
            socket.taint = {}
    is_address = not address.closures and not address.symbol.startswith("socket.")
    return emulator.network.connect(address if is_address else Value())


def send(emulator: Emulator, call: LibraryCall) -> Value:
    """Model sending over a socket, by mail, to a bucket or in a DNS query."""
    if matches("^https?://", call.argument(0).text):  # as in `form.submit(url)`
        emulator.network.send(call.argument(0), [call.receiver, *call.inputs])
        return Value()
    paths = list(call.arguments[:2] if "upload" in call.name else ())
    attachments = call.options.get("attachments", Value()).items or ()
    paths += filter(None, (attachment.field("path") for attachment in attachments))
    names_address = matches("beacon|resolve|lookup|byname|addrinfo", call.name)
    address = call.receiver.field(ADDRESS) or (call.argument(0) if names_address else Value())
    is_connection = call.receiver.taint.keys() & REMOTE or matches(HTTP_CLIENT, call.symbol)
    if is_connection or call.name not in ("send", "emit", "submit"):
        emulator.network.send(address, [*call.inputs, *map(emulator.files.read, paths)])
    if "txt" in call.name or call.argument(1).text == "TXT":
        return emulator.network.fetch(address)
    return Value(taint=call.receiver.taint)
