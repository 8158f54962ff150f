"""Models of the functions that work on files and streams."""

import posixpath

from attrs import evolve

from capscout.core.risk.flow.commands.dispatch import WAITING_SHELL
from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.library.call import LibraryCall
from capscout.core.risk.flow.library.network import request
from capscout.core.risk.flow.network import ADDRESS
from capscout.core.risk.flow.values import HOLE, Value, array, derived, string, taint_of
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import TaintSource

FILE, ARCHIVE = "file", "archive"  # the symbols of what is open. Its path is in the field `name`.
_WRITE_MODE = r"^(?:[wax][bt+]*(?::\w+)?|rb?\+b?)$|o_(?:wronly|rdwr)"
_EXECUTABLE_MODE = r"^0?o?7\d\d$|s_i(?:exec|xusr|rwxu)"


def special_folder(emulator: Emulator, call: LibraryCall) -> Value:
    """Model .NET's `GetFolderPath("MyDocuments")`."""
    return string(f"~/{call.argument(0).text.lower().removeprefix('my')}")


def make_temporary(emulator: Emulator, call: LibraryCall) -> Value:
    return emulator.files.make_temporary()


def link(emulator: Emulator, call: LibraryCall) -> Value:
    emulator.files.expose(emulator.values.union([call.receiver or Value(), *call.inputs]))
    return Value()


def open_file(emulator: Emulator, call: LibraryCall) -> Value:
    path = call.argument(0, "file", "name", "fileobj")
    if call.name == "open" and call.receiver.strings:
        path = call.subject
    elif call.name == "open" and any(matches("^https?://", e.text) for e in call.arguments[:2]):
        return request(emulator, call)
    symbol = ARCHIVE if matches("zipfile|tarfile", call.symbol) else FILE
    file = Value(symbol=symbol, fields={"name": path})
    modes = [value for value in call.inputs if value is not path]
    if matches("write|append", call.name) or _has_mode(modes, _WRITE_MODE):
        appends = _has_mode(modes, "^a|append") or "flags" in call.options
        emulator.files.write(path, string(""), overwrites=not appends)
    else:
        file.add_taint(emulator.files.read(path).all_taint)
        file.add_taint(path.taint if symbol == ARCHIVE else {})  # an archive may be in memory
    return file


def _has_mode(values: list[Value], pattern: str) -> bool:
    """Return whether a value is such a mode, written as a literal or as a library's constant."""
    modes = (e.text if e.strings and not HOLE.search(e.text) else e.symbol for e in values)
    return any(matches(pattern, mode) for mode in modes)


def read_file(emulator: Emulator, call: LibraryCall) -> Value:
    path = call.receiver if call.name in ("read_text", "read_bytes") else call.argument(0)
    if call.name == "dotenv_values" and not path.strings:
        path = string(".env")
    content = emulator.files.read(path)
    return evolve(content, strings=emulator.values.strings_of(content))


def read(emulator: Emulator, call: LibraryCall) -> Value:
    """Model `stream.read()`, `stream.read(buffer)` and `parser.read(path)`."""
    first = call.argument(0)
    if matches("[/.]", emulator.values.union(first.items or [first]).text):
        content = read_file(emulator, call)
        call.receiver.add_taint(content.taint)
        return content
    if not first.text.isdigit():
        first.add_taint(call.receiver.taint)
    return derived(call.receiver)


def write_file(emulator: Emulator, call: LibraryCall) -> Value:
    if call.name in ("write_text", "write_bytes"):
        emulator.files.write(call.receiver, call.argument(0, "data"))
    else:
        appends = "append" in call.name
        emulator.files.write(call.argument(0), call.argument(1), overwrites=not appends)
    return Value()


def write(emulator: Emulator, call: LibraryCall) -> Value:
    if call.receiver.symbol == ARCHIVE and call.name in ("write", "add"):
        return add_to_archive(emulator, call)
    content = emulator.values.union([value for value in call.inputs if not value.closures])
    _write_to_stream(emulator, content, call.receiver)
    return Value(taint=call.receiver.taint)


def pipe(emulator: Emulator, call: LibraryCall) -> Value:
    _write_to_stream(emulator, call.receiver, call.argument(0))
    return call.argument(0).with_taint(call.receiver.taint)


def dump(emulator: Emulator, call: LibraryCall) -> Value:
    """Model a function that writes its first argument to its last."""
    stream = call.argument(max(1, len(call.arguments) - 1), "fp", "stream")
    _write_to_stream(emulator, call.argument(0), stream)
    return Value()


def print_values(emulator: Emulator, call: LibraryCall) -> Value:
    if "file" in call.keywords:
        text = emulator.values.concat(call.arguments, " ")
        _write_to_stream(emulator, text, call.keywords["file"])
    else:
        emulator.loader.printed.append(derived(*call.arguments))
    return Value()


def _write_to_stream(emulator: Emulator, content: Value, stream: Value) -> None:
    path, address = stream.field("name"), stream.field(ADDRESS)
    if stream.symbol.startswith(WAITING_SHELL) or ".standardinput" in stream.symbol:
        emulator.loader.run_string(content, "shell")
    elif path and stream.symbol in (FILE, ARCHIVE):
        emulator.files.write(path, content, overwrites=False)
        if "bytesio" in path.symbol:
            path.add_taint(content.all_taint)
    elif stream.symbol.endswith("stdout"):
        emulator.loader.printed.append(content)
    elif address or TaintSource.ARRIVED in stream.taint or TaintSource.REQUESTED in stream.taint:
        emulator.network.send(address or Value(), [content])
    else:
        stream.add_taint(content.all_taint)


def copy(emulator: Emulator, call: LibraryCall) -> Value:
    emulator.files.copy(call.argument(0, "src"), call.argument(1, "dst"))
    return Value()


def add_to_archive(emulator: Emulator, call: LibraryCall) -> Value:
    _write_to_stream(emulator, emulator.files.read(call.argument(0)), call.receiver)
    return call.receiver


def make_archive(emulator: Emulator, call: LibraryCall) -> Value:
    path = emulator.values.concat([call.argument(0, "base_name"), string(".zip")])
    emulator.files.write(path, emulator.files.read(call.argument(2, "root_dir")))
    return path


def extract(emulator: Emulator, call: LibraryCall) -> Value:
    archive, folder = call.receiver, call.argument(0, "path")
    if call.name == "unpack_archive":
        archive, folder = emulator.files.read(call.argument(0)), call.argument(1, "extract_dir")
    emulator.files.unpack(archive, folder if call.inputs else string("."))
    return Value()


def delete(emulator: Emulator, call: LibraryCall) -> Value:
    deletes_trees = matches(r"rmtree|rimraf|rm_rf|directory\.delete|extra\.", call.symbol)
    if deletes_trees or "recursive" in call.options:
        for path in emulator.files.paths(call.subject):
            emulator.tracker.report_command(f"rm -rf {path}")
    emulator.files.delete(call.subject)
    return Value()


def list_files(emulator: Emulator, call: LibraryCall) -> Value:
    pattern = call.argument(0)
    if call.receiver.symbol in ("glob", "") and not call.receiver.strings:
        if root := call.options.get("cwd") or call.options.get("root_dir"):
            pattern = emulator.values.concat([root, pattern], "/")
        folder = emulator.values.map_strings(pattern, posixpath.dirname)
        return emulator.files.glob(folder, emulator.values.map_strings(pattern, posixpath.basename))
    glob = pattern if call.name.endswith("glob") else string("*")
    paths = emulator.files.glob(call.subject, glob)
    names = Value(("*",), paths.taint)
    if call.name == "walk":
        return array([array([call.subject, array([names]), array([names])])])
    return array([names if call.name.startswith(("listdir", "readdir")) else paths])


def chmod(emulator: Emulator, call: LibraryCall) -> Value:
    if _has_mode(call.inputs, _EXECUTABLE_MODE):
        emulator.files.make_executable(call.subject)
    return Value()


def checksum(emulator: Emulator, call: LibraryCall) -> Value:
    if not call.arguments or TaintSource.FETCHED in taint_of(call.arguments):
        emulator.files.verify_downloads()
    return Value()
