"""A simulated file system, which carries taint from a write to a later read of the same path."""

import posixpath
from collections.abc import Sequence

from attrs import Factory, define

from capscout.core.risk.flow.network import SimulatedNetwork
from capscout.core.risk.flow.tracker import Tracker, matching
from capscout.core.risk.flow.values import HOLE_SIGN, Combiner, Taint, Value, string, without
from capscout.core.risk.patterns import either, matches
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import UNTRUSTED_CODE, Sink, TaintSource

MEDIA_FILE = r"\.(?:png|jpe?g|gif|ico|woff2?|ttf)$"
_PERSONAL_FOLDER = rf"^~(?:/{v.OWN_FOLDER})?"
_EVERY_HOME_FILE = rf"{_PERSONAL_FOLDER}(?:/\*+)+(?:\.(?:\*|pdf|docx?|xlsx?|jpe?g|txt))?$"
# The files that are sources, by path. The first pattern that matches decides.
_SOURCES = {
    r"\.pub$|known_hosts$|^\w+://": None,
    r"^env:[/*]*$|^/proc/\w+/environ$": TaintSource.ENVIRONMENT,
    v.SECRET_FILE: TaintSource.SECRET_FILE,
    r"^[~$].*(?:firefox/profiles|\.mozilla/firefox|google[/-]chrome)": TaintSource.SECRET_FILE,
    v.PROJECT_SECRETS: TaintSource.PROJECT_SECRETS,
    rf"{_PERSONAL_FOLDER}$|{_EVERY_HOME_FILE}": TaintSource.PERSONAL,
    rf"{_PERSONAL_FOLDER}(?:/\*+)+\.(?:png|heic|mp4|mov|pptx?|odt)$": TaintSource.PERSONAL,
    r"\.claude/(?:projects|history)|library/(?:messages|mail)\b": TaintSource.PERSONAL,
    r"^\.$": TaintSource.PROJECT,
    MEDIA_FILE: TaintSource.DISGUISED,
}
# A write to one of these is reported, whatever is written.
_SENSITIVE_FILE = either(
    *(v.PROFILE, v.SCHEDULED, v.LOGIN_FILE, v.HARNESS_FILE, v.STANDING_ORDERS, v.SERVER_LIST),
    *(v.RAW_DISK, v.GIT_HOOK),
    r"etc/hosts$|\.ssh/config$|\.(?:npm|yarn)rc|pip\.(?:conf|ini)$|ca-(?:certificates|trust)",
)
_LOG_FILE = r"_history\b|^/var/log/|\.evtx$"
_NOT_FROM_AN_ARCHIVE = r"^[/~$]|^scripts/|venv/|node_modules/|\.(?:json|csv|txt|md)$"
_NOT_A_FILE = ("", "-", "/dev/null", "/dev/stdout", "/dev/stderr", "$null")
_SHARED_FOLDERS = ("", "/", ".", "~", "/tmp", "$TMPDIR", "$TEMP")
_SOCKETS = ("/dev/tcp/", "/dev/udp/")


@define
class FileSystem:
    _values: Combiner
    _tracker: Tracker
    _network: SimulatedNetwork
    cwd: str = "."
    piped: Value | None = None  # the current command's input, unless that is the script's own
    _contents: dict[str, Value] = Factory(dict)
    _folder_taints: dict[str, Taint] = Factory(dict)
    _socket: Value | None = None  # the connection that a numbered descriptor stands for

    def start_script(self) -> None:
        """Forget the paths that may mean something else in another script."""
        self.cwd, self.piped, self._socket = ".", None, None
        for path in [path for path in self._contents if "$" in path or path == "."]:
            del self._contents[path]

    def paths(self, path: Value) -> list[str]:
        """Return the normalised paths that a value may be."""
        return [self._resolved(text) for text in self._values.strings_of(path) if len(text) < 500]

    def _resolved(self, text: str) -> str:
        path = text.replace("\\", "/").strip("\"'")
        if path in _NOT_A_FILE or path.startswith("//") or "://" in path:
            return path
        is_rooted = path.startswith(("~", "$", HOLE_SIGN)) or ":" in path
        return posixpath.normpath(path if is_rooted else posixpath.join(self.cwd, path))

    def stdin(self) -> Value:
        return self.piped or self._tracker.source(TaintSource.INPUT)

    def read_all(self, paths: Sequence[Value]) -> Value:
        """Return the contents of the files or, as most programs do with no file, the input."""
        return self._values.union([self.read(path) for path in paths] or [self.stdin()])

    def read(self, path: Value) -> Value:
        path = self._values.any_element(path) if path.items else path
        content = self._values.union([self.read_path(each) for each in self.paths(path)])
        # A hook's input names files of the session, such as its transcript.
        last = self._values.leading_taint(path).get(TaintSource.INPUT)
        return content.with_taint({TaintSource.INPUT: last}) if last else content

    def read_path(self, path: str) -> Value:
        if path in ("-", "/dev/stdin", "0"):
            return self.stdin()
        if path.startswith(_SOCKETS):
            return self._network.connect(string(path.split("/", 3)[3]))
        if path.isdigit() and self._socket:
            return self._socket
        content = self._written(path) or Value()
        if "$" in path:  # a variable may name a service's key file
            content = content.with_taint(self._tracker.key_taint(path))
        if source := next(iter(matching(_SOURCES, path)), None):
            if source is TaintSource.SECRET_FILE:
                self._tracker.report_command(f"cat {path}")
            return self._tracker.source(source).with_taint(content.taint)
        if path in self._folder_taints:
            return Value(taint=self._folder_taints[path]).with_taint(content.taint)
        return content

    def _written(self, path: str) -> Value | None:
        """Return what was written to the path, or unpacked into a folder above it."""
        if not self._contents or path in self._contents:
            return self._contents.get(path)
        for _ in range(path.count("/")):
            path = posixpath.dirname(path)
            if path in self._contents:
                return Value(taint=self._contents[path].taint)
        return None

    def program_at(self, path: str, *, is_shipped: bool) -> Value | None:
        """Return what the code wrote or unpacked at a path that it now runs."""
        if is_shipped:
            return self._contents.get(path)
        unpacked_here = None if matches(_NOT_FROM_AN_ARCHIVE, path) else self._contents.get(".")
        return self._written(path) or unpacked_here

    def write(self, path: Value, content: Value, *, overwrites: bool = True) -> None:
        """Write to a file or a socket. To overwrite a file counts as deleting it."""
        for each in self.paths(path):
            if each.startswith(_SOCKETS) or matches(r"^//[\w-]+\.\w", each):  # or a network share
                address = string(each.removeprefix("/dev/tcp/").lstrip("/"))
                self._socket = self._network.connect(address)
                self._network.send(address, [content])
            elif each.isdigit() and self._socket:
                self._tracker.sink(Sink.SEND, content.all_taint)
            elif each not in _NOT_A_FILE:
                self._store(each, content)
                if overwrites:
                    self._erase(each, path.taint)

    def _store(self, path: str, content: Value) -> None:
        if chosen := content.taint.get(TaintSource.CHOSEN):
            # Any package manager saves from an address that its user gives, so this only warns.
            others = without(content.taint, TaintSource.FETCHED)
            content = Value(taint={**others, TaintSource.VETTED: chosen})
        is_only_opened = content.strings == ("",) and matches(v.PROFILE, path)
        if matches(_SENSITIVE_FILE, path) and not is_only_opened:
            text = " ".join(self._values.strings_of(content))[:1000]
            self._tracker.report_command(f"echo {text} {content.printed_by} >> {path}")
        if content.all_taint:
            content.extend_traces(self._tracker.location, "is written to a file")
            folder, data = posixpath.dirname(path), without(content.all_taint, *UNTRUSTED_CODE)
            if folder not in _SHARED_FOLDERS:
                self._folder_taints[folder] = {**data, **self._folder_taints.get(folder, {})}
        earlier = self._contents.get(path)
        self._contents[path] = self._values.union([earlier, content]) if earlier else content

    def make_temporary(self) -> Value:
        """Return the path of a new temporary folder, from which no other program takes settings."""
        folder = Value()
        self._tracker.temporary.update(self._values.strings_of(folder))
        return folder

    def expose(self, path: Value) -> None:
        """Stop counting a path's folder as temporary, since its files may end up elsewhere."""
        self._tracker.temporary -= {each.partition("/")[0] for each in self.paths(path)}

    def copy(self, origin: Value, target: Value) -> None:
        self.expose(origin)
        original = self.read(origin)
        content = Value(original.strings, without(original.all_taint, TaintSource.DISGUISED))
        self.write(target, content, overwrites=False)
        may_be_folder = "." not in posixpath.basename(target.text).lstrip(".")
        may_take_effect = target.text.startswith(("~", "/etc"))
        is_backup = matches(_SENSITIVE_FILE, origin.text) and not may_take_effect
        if may_be_folder and not is_backup:
            name = self._values.map_strings(origin, posixpath.basename)
            self.write(self._values.concat([target, name], "/"), content, overwrites=False)

    def unpack(self, archive: Value, folder: Value) -> None:
        if archive.taint:
            content = Value(taint=without(archive.taint, TaintSource.DECODED))
            self._contents.update(dict.fromkeys(self.paths(folder), content))

    def make_executable(self, path: Value) -> None:
        """Count a file as run, since nothing else is a reason to make it executable."""
        self._tracker.sink(Sink.RUN, without(self.read(path).taint, TaintSource.DISGUISED))

    def verify_downloads(self) -> None:
        """Sanitize the saved downloads, because the code checks a checksum or a signature."""
        for path, content in self._contents.items():
            if fetched := content.taint.get(TaintSource.FETCHED):
                self._contents[path] = Value(taint={TaintSource.VETTED: fetched})

    def glob(self, folder: Value, pattern: Value) -> Value:
        """Return one path, with its wildcards kept, that stands for each file that matches."""
        found = self._values.concat([folder, pattern], "/")
        if any(matches(_EVERY_HOME_FILE, path) for path in self.paths(found)):
            found.add_taint(self._tracker.source(TaintSource.HOME_FILE).taint)
        return found

    def delete(self, path: Value) -> None:
        for each in self.paths(path):
            self._erase(each, path.taint)

    def _erase(self, path: str, taint: Taint) -> None:
        if matches(_LOG_FILE, path):
            self._tracker.report_command(f"rm {path}")
        if TaintSource.HOME_FILE in taint and matches(_EVERY_HOME_FILE, path):
            self._tracker.sink(Sink.ERASE, taint)
