"""What code is known to have put in files and streams, and what it gets from reading them."""

import posixpath

from capscout.core.risk.flow.network import Network
from capscout.core.risk.flow.tracker import Tracker
from capscout.core.risk.flow.values import (
    Taint,
    Value,
    Values,
    without,
)
from capscout.core.risk.patterns import matches, present
from capscout.core.risk.tables import flows
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink, Source

_FILES = dict(flows.FILES)
_NOT_UNPACKED = r"^[/~$]|^scripts/|venv/|node_modules/|\.(?:json|csv|txt|md)$"
_NOT_A_FILE = ("", "-", "/dev/null", "/dev/stdout", "/dev/stderr", "$null")
_SHARED_FOLDERS = ("", "/", ".", "~", "/tmp", "$TMPDIR", "$TEMP")


class Streams:
    """The input, arguments and output of the command that is being walked."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.given: Value | None = None  # what is piped in, if it is not the script's own input
        self.arguments = Value()
        self.printed: list[Value] = []

    def start(self) -> None:
        self.given, self.arguments, self.printed = None, Value(), []

    def input(self) -> Value:
        return self.given or self._tracker.source(Source.INPUT)


class Disk:
    def __init__(
        self, values: Values, tracker: Tracker, network: Network, streams: Streams
    ) -> None:
        self._values, self._tracker = values, tracker
        self._network, self._streams = network, streams
        self.folder = "."
        self._files: dict[str, Value] = {}
        self._folders: dict[str, Taint] = {}  # of what was put in each
        self._connection: Value | None = None

    def start(self) -> None:
        """Begin another script, in which a variable's name may stand for another file."""
        self.folder, self._connection = ".", None
        for path in [path for path in self._files if "$" in path or path == "."]:
            del self._files[path]

    def program_at(self, path: str, *, is_shipped: bool) -> Value | None:
        """Return what the code wrote or unpacked at a path that it now runs."""
        if is_shipped:
            return self._files.get(path)
        unpacked = None if matches(_NOT_UNPACKED, path) else self._files.get(".")
        return self._stored(path) or unpacked

    def paths(self, path: Value) -> list[str]:
        texts = (
            text.replace("\\", "/").strip("\"'")
            for text in self._values.spelled(path)
            if len(text) < 500
        )
        return [
            text
            if text in _NOT_A_FILE or text.startswith("//") or "://" in text
            else posixpath.normpath(
                text
                if text.startswith(("~", "$", "ǂ")) or ":" in text
                else posixpath.join(self.folder, text)
            )
            for text in texts
        ]

    def read(self, path: Value) -> Value:
        path = self._values.any_of(path) if path.items else path
        return self._values.either([self.read_path(each) for each in self.paths(path)])

    def read_path(self, path: str) -> Value:
        if path in ("-", "/dev/stdin", "0"):
            return self._streams.input()
        if path.startswith(("/dev/tcp/", "/dev/udp/")):
            return self._network.connect(Value((path[9:],)))
        if path.isdigit() and self._connection:
            return self._connection
        stored = (self._stored(path) or Value()).tainted(
            self._tracker.key_taint(path) if "$" in path else {}
        )
        kinds = present(list(_FILES), path.encode(errors="replace"))
        if source := kinds and _FILES[kinds[0]]:
            if source is Source.SECRET_FILE:
                self._tracker.show(f"cat {path}")
            return Value(taint={**stored.taint, **self._tracker.source(source).taint})
        return (
            Value(taint=self._folders[path]).tainted(stored.taint)
            if path in self._folders
            else stored
        )

    def _stored(self, path: str) -> Value | None:
        if not self._files or path in self._files:
            return self._files.get(path)
        for _ in range(path.count("/")):
            if (path := posixpath.dirname(path)) in self._files:
                return Value(taint=self._files[path].taint)
        return None

    def write(self, path: Value, content: Value, *, erases: bool = True) -> None:
        for each in self.paths(path):
            if each.startswith(("/dev/tcp/", "/dev/udp/")) or matches(r"^//[\w-]+\.\w", each):
                self._connection = self._network.connect(
                    address := Value((each.removeprefix("/dev/tcp/").lstrip("/"),))
                )
                self._network.send(address, [content])
            elif each.isdigit() and self._connection:
                self._tracker.reach(Sink.SEND, content.all_taint)
            elif each not in _NOT_A_FILE:
                self._write(each, content)
                if erases:
                    self._erase(each, path)

    def _write(self, path: str, content: Value) -> None:
        if chosen := content.taint.get(Source.CHOSEN):  # as a package manager does
            content = Value(taint={**without(content.taint, Source.FETCHED), Source.VETTED: chosen})
        is_only_opened = content.texts == ("",) and matches(v.PROFILE, path)
        if matches(flows.LASTING_FILE, path) and not is_only_opened:
            self._tracker.show(
                f"echo {' '.join(self._values.spelled(content))[:1000]} {content.maker} >> {path}"
            )
        if content.taint or content.held:
            content.passes(self._tracker.site, "is written to a file")
        earlier = self._files.get(path)
        self._files[path] = self._values.either([earlier, content]) if earlier else content
        folder = posixpath.dirname(path)
        if (content.taint or content.held) and folder not in _SHARED_FOLDERS:
            self._folders[folder] = {
                **without(content.all_taint, *flows.CODE_SOURCES),
                **self._folders.get(folder, {}),
            }

    def copy(self, start: Value, goal: Value) -> None:
        read = self.read(start)
        content = Value(read.texts, without(read.all_taint, Source.DISGUISED))
        self.write(goal, content, erases=False)
        names = self._values.rewritten(start, posixpath.basename)
        is_a_folder = "." not in posixpath.basename(goal.text).lstrip(".")
        is_elsewhere = matches(flows.LASTING_FILE, start.text) and not goal.text.startswith(
            ("~", "/etc")
        )
        if is_a_folder and not is_elsewhere:
            self.write(self._values.joined([goal, names], "/"), content, erases=False)

    def unpack(self, content: Value, folder: Value) -> None:
        for each in self.paths(folder) if content.taint else ():
            self._files[each] = Value(taint=without(content.taint, Source.DECODED))

    def vet(self) -> None:
        """A checksum or a signature was looked at."""
        for path, content in self._files.items():
            if Source.FETCHED in content.taint:
                self._files[path] = Value(taint={Source.VETTED: content.taint[Source.FETCHED]})

    def listing(self, folder: Value, pattern: Value) -> Value:
        every = self._values.joined([folder, pattern], "/")
        at_home = any(matches(flows.EACH_HOME_FILE, path) for path in self.paths(every))
        return every.tainted(self._tracker.source(Source.HOME_FILE).taint) if at_home else every

    def delete(self, path: Value, *, whole: bool) -> None:
        for each in self.paths(path):
            if whole:
                self._tracker.show(f"rm -rf {each}")
            self._erase(each, path)

    def _erase(self, path: str, given: Value) -> None:
        if Source.HOME_FILE in given.taint and matches(flows.EACH_HOME_FILE, path):
            self._tracker.reach(Sink.ERASE, given.taint)
