"""Models of the functions that build strings and collections: propagators and sanitizers."""

import re

from capscout.core.risk.flow.library.call import HTTP_CLIENT, LibraryCall, LibraryModel
from capscout.core.risk.flow.library.files import ARCHIVE, FILE, write
from capscout.core.risk.flow.runtime import ENVIRONMENTS, Runtime, collected_settings
from capscout.core.risk.flow.tracker import CREDENTIAL_NAME
from capscout.core.risk.flow.values import HOLE, Value, array, derived, string, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import Source

RESOLVE = "promise.resolver"  # the symbol of a promise's `resolve`, which keeps its arguments
_FORMAT_FIELD = re.compile(r"\{(\w*)[^{}]{0,9}\}|%[sdr]")


def source(kind: Source) -> LibraryModel:
    return lambda runtime, _: runtime.tracker.source(kind)


def constant(text: str) -> LibraryModel:
    return lambda _runtime, _call: string(text)


def sanitize(runtime: Runtime, call: LibraryCall) -> Value:
    return Value()


def propagate(runtime: Runtime, call: LibraryCall) -> Value:
    return derived(call.receiver, *call.inputs)


def first_argument(runtime: Runtime, call: LibraryCall) -> Value:
    return call.argument(0)


def receiver(runtime: Runtime, call: LibraryCall) -> Value:
    """Model a method whose result is, for our purposes, the object that it is called on."""
    value = call.receiver
    is_known = value.strings or value.fields or value.items or value.closures or value.taint
    return value if is_known or call.name == "bind" else propagate(runtime, call)


def decode(runtime: Runtime, call: LibraryCall) -> Value:
    """Taint the result as decoded, unless this is an everyday use of the same function."""
    value, name = call.argument(0) if call.arguments else call.receiver, call.name
    is_text = value.strings and not value.items and not HOLE.fullmatch(value.text)
    if name in ("reversed", "reverse") and not is_text:
        return value
    if name in ("from", "decode") and not matches("^(?:base64|hex|rot)", call.argument(1).text):
        return value
    if name == "chr" and not (value.taint or value.text.isdigit() or value.items):
        return Value()
    if name in ("bytes", "bytearray") and not (value.items and value.items[0].text.isdigit()):
        return propagate(runtime, call)
    return derived(runtime.tracker.source(Source.DECODED), call.receiver, *call.inputs)


def join(runtime: Runtime, call: LibraryCall) -> Value:
    """Model the joining of a path's parts, or of a list of strings."""
    if (
        call.name != "join"
        or call.receiver.symbol.endswith(("path", "posix"))
        or call.arguments[1:]
    ):
        parts = [call.receiver, *call.arguments] if call.name == "joinpath" else call.arguments
        return parts[0] if len(parts) == 1 else runtime.values.concat(parts, "/")
    separator, strings = call.argument(0), call.receiver
    if strings.items is None and runtime.tracker.frame.code.language == "python":
        separator, strings = strings, separator
    if strings.items and not strings.taint:
        return runtime.values.concat(strings.items, separator.text)
    return derived(strings)


def format_string(runtime: Runtime, call: LibraryCall) -> Value:
    start, *rest = _FORMAT_FIELD.split(call.receiver.text)
    arguments = iter(call.argument(0).items or call.arguments)
    parts = [runtime.values.from_string(start)]
    for name, text in zip(rest[::2], rest[1::2], strict=True):
        parts += [
            call.keywords.get(name) or next(arguments, Value()),
            runtime.values.from_string(text),
        ]
    return runtime.values.concat(parts) if rest else propagate(runtime, call)


def replace(runtime: Runtime, call: LibraryCall) -> Value:
    value, old = call.receiver, call.argument(0).text
    new = runtime.values.strings_of(call.argument(1))[0]
    if not value.strings or not old or len(new) * value.text.count(old) > len(value.text) + 999:
        return propagate(runtime, call)
    return runtime.values.map_strings(value, lambda s: s.replace(old, new)).with_taint(value.taint)


def split(runtime: Runtime, call: LibraryCall) -> Value:
    value, separator = call.receiver, call.argument(0).text
    if value.symbol in ("shlex", "re"):
        value, separator = call.argument(0), ""
    if separator == "=" and (last := value.taint.get(Source.PROJECT_SECRETS)):
        return Value(taint={**without(value.taint, Source.PROJECT_SECRETS), Source.SETTING: last})
    is_known = len(value.strings) == 1 and len(value.text) < 500 and not HOLE.fullmatch(value.text)
    if call.name != "split" or not is_known:
        return derived(value)
    parts = value.text.split(separator or None)
    return array(runtime.values.from_string(part.strip("\"'")) for part in parts)


def search(runtime: Runtime, call: LibraryCall) -> Value:
    """Model a regular expression, which picks one entry out of a store of secrets."""
    if call.name == "sub" and not any(argument.closures for argument in call.arguments):
        return propagate(runtime, call)
    return Value(taint=runtime.tracker.member_taint(taint_of([call.receiver, *call.arguments]), ""))


def make_dictionary(runtime: Runtime, call: LibraryCall) -> Value:
    taint, inner = taint_of(call.arguments), taint_of(call.keywords.values())
    return Value(
        (), {**taint, **collected_settings(taint)}, inner_taint=inner, fields=dict(call.keywords)
    )


def is_lookup(call: LibraryCall) -> bool:
    """Return whether the call is a dictionary's `get` or `pop`, and not an HTTP request."""
    table = call.receiver
    if call.name not in ("get", "pop") or not call.arguments or "://" in call.arguments[0].text:
        return False
    is_client = matches(HTTP_CLIENT + r"[^(]*(?:(?:session|client|create)\(\))?$", table.symbol)
    is_literal = table.fields and not table.symbol
    return not is_client and bool(table.symbol in ENVIRONMENTS or table.all_taint or is_literal)


def look_up(runtime: Runtime, call: LibraryCall) -> Value:
    table, (key, *default) = call.receiver, call.arguments[:2]
    if "configparser" in table.symbol and default:  # it takes a section, then the key
        return runtime.get_member(table, default[0])
    return runtime.values.union([runtime.get_member(table, key), *default])


def add(runtime: Runtime, call: LibraryCall) -> Value:
    """Model a method that puts its arguments into a collection, a form or a message."""
    target, added = call.receiver, call.arguments
    if call.name == "assign":
        target, added = call.argument(0), added[1:]
    if target.symbol.startswith((ARCHIVE, FILE)):
        return write(runtime, call)
    is_login = "header" in call.symbol and added[1:] and matches(CREDENTIAL_NAME, added[0].text)
    if is_login or target.symbol in ENVIRONMENTS:
        return target
    if target.items is not None and call.name in ("append", "push", "add", "extend"):
        items = (call.argument(0).items or added) if call.name == "extend" else added
        runtime.values.spend(len(items) // 8)
        target.items += items
        target.add_inner_taint(taint_of(added))
    elif target.fields is not None and all(each.fields and not each.taint for each in added):
        for fields in [*(each.fields for each in added), call.keywords]:
            target.fields.update(fields or {})
        target.add_inner_taint(taint_of(call.inputs))
    else:
        target.add_taint(taint_of([*added, *call.keywords.values()]))
    return target


def get_variable(runtime: Runtime, call: LibraryCall) -> Value:
    name = call.argument(0, "key")
    known = [runtime.tracker.environment_variable(s) for s in name.strings if not HOLE.search(s)]
    return runtime.values.union([*(known or [Value(taint=name.taint)]), *call.arguments[1:]])


def set_variable(runtime: Runtime, call: LibraryCall) -> Value:
    runtime.export(call.argument(0), call.argument(1))
    return Value()


def get_password(runtime: Runtime, call: LibraryCall) -> Value:
    """Model a keychain, whose entry for a service is that service's key."""
    return Value(taint=runtime.tracker.key_taint(f"{call.argument(0).text}_token"))


def get_aws_key(runtime: Runtime, call: LibraryCall) -> Value:
    return runtime.tracker.environment_variable("AWS_SECRET_ACCESS_KEY")


def prompt(runtime: Runtime, call: LibraryCall) -> Value:
    return runtime.tracker.user_input(call.argument(0, "prompt"))


def promise(runtime: Runtime, call: LibraryCall) -> Value:
    resolve = Value(symbol=RESOLVE, items=[])
    runtime.evaluator.call(call.argument(0), [resolve])
    return runtime.values.union(resolve.items or [])
