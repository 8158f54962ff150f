"""Models of the functions that build strings and collections: propagators and sanitizers."""

import re

from capscout.core.risk.flow.emulator import ENVIRONMENTS, Emulator, collected_settings
from capscout.core.risk.flow.library.call import HTTP_CLIENT, LibraryCall, LibraryModel
from capscout.core.risk.flow.library.files import ARCHIVE, FILE, write
from capscout.core.risk.flow.tracker import CREDENTIAL_NAME
from capscout.core.risk.flow.values import HOLE, Value, array, derived, string, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import TaintSource

RESOLVE = "promise.resolver"  # the symbol of a promise's `resolve`, which keeps its arguments
_FORMAT_FIELD = re.compile(r"\{(\w*)[^{}]{0,9}\}|%[sdr]")


def source(kind: TaintSource) -> LibraryModel:
    return lambda emulator, _: emulator.tracker.source(kind)


def constant(text: str) -> LibraryModel:
    return lambda _emulator, _call: string(text)


def sanitize(emulator: Emulator, call: LibraryCall) -> Value:
    return Value()


def propagate(emulator: Emulator, call: LibraryCall) -> Value:
    return derived(call.receiver, *call.inputs)


def first_argument(emulator: Emulator, call: LibraryCall) -> Value:
    return call.argument(0)


def receiver(emulator: Emulator, call: LibraryCall) -> Value:
    """Model a method whose result is, for our purposes, the object that it is called on."""
    value = call.receiver
    is_known = value.strings or value.fields or value.items or value.closures or value.taint
    return value if is_known or call.name == "bind" else propagate(emulator, call)


def decode(emulator: Emulator, call: LibraryCall) -> Value:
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
        return propagate(emulator, call)
    return derived(emulator.tracker.source(TaintSource.DECODED), call.receiver, *call.inputs)


def join(emulator: Emulator, call: LibraryCall) -> Value:
    """Model the joining of a path's parts, or of a list of strings."""
    is_of_a_path = call.name != "join" or call.receiver.symbol.endswith(("path", "posix"))
    if is_of_a_path or call.arguments[1:]:
        parts = [call.receiver, *call.arguments] if call.name == "joinpath" else call.arguments
        return parts[0] if len(parts) == 1 else emulator.values.concat(parts, "/")
    separator, strings = call.argument(0), call.receiver
    if strings.items is None and emulator.tracker.scope.code.language == "python":
        separator, strings = strings, separator
    if strings.items and not strings.taint:
        return emulator.values.concat(strings.items, separator.text)
    return derived(strings)


def format_string(emulator: Emulator, call: LibraryCall) -> Value:
    start, *rest = _FORMAT_FIELD.split(call.receiver.text)
    arguments = iter(call.argument(0).items or call.arguments)
    parts = [emulator.values.from_string(start)]
    for name, text in zip(rest[::2], rest[1::2], strict=True):
        parts.append(call.keywords.get(name) or next(arguments, Value()))
        parts.append(emulator.values.from_string(text))
    return emulator.values.concat(parts) if rest else propagate(emulator, call)


def replace(emulator: Emulator, call: LibraryCall) -> Value:
    value, old = call.receiver, call.argument(0).text
    new = emulator.values.strings_of(call.argument(1))[0]
    if not value.strings or not old or len(new) * value.text.count(old) > len(value.text) + 999:
        return propagate(emulator, call)
    return emulator.values.map_strings(value, lambda s: s.replace(old, new)).with_taint(value.taint)


def split(emulator: Emulator, call: LibraryCall) -> Value:
    value, separator = call.receiver, call.argument(0).text
    if value.symbol in ("shlex", "re"):
        value, separator = call.argument(0), ""
    if separator == "=" and (last := value.taint.get(TaintSource.PROJECT_SECRETS)):
        others = without(value.taint, TaintSource.PROJECT_SECRETS)
        return Value(taint={**others, TaintSource.SETTING: last})
    is_known = len(value.strings) == 1 and len(value.text) < 500 and not HOLE.fullmatch(value.text)
    if call.name != "split" or not is_known:
        return derived(value)
    parts = value.text.split(separator or None)
    return array(emulator.values.from_string(part.strip("\"'")) for part in parts)


def search(emulator: Emulator, call: LibraryCall) -> Value:
    """Model a regular expression, which picks one entry out of a store of secrets."""
    if call.name == "sub" and not any(argument.closures for argument in call.arguments):
        return propagate(emulator, call)
    searched = taint_of([call.receiver, *call.arguments])
    return Value(taint=emulator.tracker.member_taint(searched, ""))


def make_dictionary(emulator: Emulator, call: LibraryCall) -> Value:
    taint, inner = taint_of(call.arguments), taint_of(call.keywords.values())
    taint = {**taint, **collected_settings(taint)}
    return Value(taint=taint, inner_taint=inner, fields=dict(call.keywords))


def is_lookup(call: LibraryCall) -> bool:
    """Return whether the call is a dictionary's `get` or `pop`, and not an HTTP request."""
    table = call.receiver
    if call.name not in ("get", "pop") or not call.arguments or "://" in call.arguments[0].text:
        return False
    is_client = matches(HTTP_CLIENT + r"[^(]*(?:(?:session|client|create)\(\))?$", table.symbol)
    is_literal = table.fields and not table.symbol
    return not is_client and bool(table.symbol in ENVIRONMENTS or table.all_taint or is_literal)


def look_up(emulator: Emulator, call: LibraryCall) -> Value:
    table, (key, *default) = call.receiver, call.arguments[:2]
    if "configparser" in table.symbol and default:  # it takes a section, then the key
        return emulator.get_member(table, default[0])
    return emulator.values.union([emulator.get_member(table, key), *default])


def add(emulator: Emulator, call: LibraryCall) -> Value:
    """Model a method that puts its arguments into a collection, a form or a message."""
    target, added = call.receiver, call.arguments
    if call.name == "assign":
        target, added = call.argument(0), added[1:]
    if target.symbol.startswith((ARCHIVE, FILE)):
        return write(emulator, call)
    is_login = "header" in call.symbol and added[1:] and matches(CREDENTIAL_NAME, added[0].text)
    if is_login or target.symbol in ENVIRONMENTS:
        return target
    if target.items is not None and call.name in ("append", "push", "add", "extend"):
        items = (call.argument(0).items or added) if call.name == "extend" else added
        emulator.values.spend(len(items) // 8)
        target.items += items
        target.add_inner_taint(taint_of(added))
    elif target.fields is not None and all(each.fields and not each.taint for each in added):
        for fields in [*(each.fields for each in added), call.keywords]:
            target.fields.update(fields or {})
        target.add_inner_taint(taint_of(call.inputs))
    else:
        target.add_taint(taint_of([*added, *call.keywords.values()]))
    return target


def get_variable(emulator: Emulator, call: LibraryCall) -> Value:
    name = call.argument(0, "key")
    known = [emulator.tracker.environment_variable(s) for s in name.strings if not HOLE.search(s)]
    return emulator.values.union([*(known or [Value(taint=name.taint)]), *call.arguments[1:]])


def set_variable(emulator: Emulator, call: LibraryCall) -> Value:
    emulator.export(call.argument(0), call.argument(1))
    return Value()


def get_password(emulator: Emulator, call: LibraryCall) -> Value:
    """Model a keychain, whose entry for a service is that service's key."""
    return Value(taint=emulator.tracker.key_taint(f"{call.argument(0).text}_token"))


def get_aws_key(emulator: Emulator, call: LibraryCall) -> Value:
    return emulator.tracker.environment_variable("AWS_SECRET_ACCESS_KEY")


def prompt(emulator: Emulator, call: LibraryCall) -> Value:
    return emulator.tracker.user_input(call.argument(0, "prompt"))


def promise(emulator: Emulator, call: LibraryCall) -> Value:
    resolve = Value(symbol=RESOLVE, items=[])
    emulator.evaluator.call(call.argument(0), [resolve])
    return emulator.values.union(resolve.items or [])
