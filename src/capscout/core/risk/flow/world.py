"""What code can do to a machine: read, write, delete, send and run. Each act is only noted."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.flow.values import GAP, Marks, Site, Trail, Value, Values, marks_of, without
from capscout.core.risk.patterns import has, present, regex
from capscout.core.risk.tables import flows
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Mark, Sink
from capscout.core.risk.tables.makers import origin

_FILES, _KEYS = dict(flows.FILES), dict(v.SERVICE_KEYS)
_VARIABLES = {"home": "~", "userprofile": "~", "pwd": ".", "profile": "$profile", "shell": "sh"}
_LONGEST_SHOWN = 2000
_NAMED_HOST = r"^(?:\w+://)?(?:[^/\s]*@)?(?:[^\s/:]*\.)?[\w-]+\.[a-z0-9]+(?:$|[:/?])"
_ANY_OWNER = r"github(?:usercontent)?\.com/(?:repos/)?(?:[^/]+/)?[^/]*[$ǂ]"
_YOURS = r"^(?:\w+://)?[^/]*(?:\byour[\w-]*\.|\.(?:local|internal)(?:$|[:/]))"
_YOURS_IN_A_PAGE = rf"{_YOURS}|\bexample\.(?:com|org|net)\b|\bmy[\w-]*\."
_NOT_UNPACKED = r"^[/~$]|^scripts/|venv/|node_modules/|\.(?:json|csv|txt|md)$"
_NO_SECRET = r"^(?:\w+_)?(?:url|host|endpoint|server|repository|registry|region|port)$"
_NOT_A_FILE = ("", "-", "/dev/null", "/dev/stdout", "/dev/stderr", "$null")
_SHARED_FOLDERS = ("", "/", ".", "~", "/tmp", "$TMPDIR", "$TEMP")


class Act(NamedTuple):
    """A rule's source has reached its sink, or else `command` is what was done, written out."""

    site: Site
    place: Place
    rule: str = ""
    trail: Trail | None = None
    command: str = ""


def matches(pattern: str, text: str) -> bool:
    return (
        _matches(pattern, text) if len(text) < 200 else has(pattern, text.encode(errors="replace"))
    )


@lru_cache(maxsize=1 << 14)
def _matches(pattern: str, text: str) -> bool:
    return has(pattern, text.encode(errors="replace"))


class World(Values, ABC):
    def __init__(self, shipped: Collection[str]) -> None:
        super().__init__(lambda text: matches(flows.NOTABLE, text[:_LONGEST_SHOWN]))
        self.acts: dict[tuple[object, ...], Act] = {}
        self.place = Place.SCRIPT
        self.folder = "."
        self.given: Value | None = None  # what is piped in, if it is not the script's own input
        self.printed: list[Value] = []
        self.arguments = Value()
        self.callbacks: list[tuple[Value, Value]] = []  # each with what it will be given
        self.sources: set[str] = set()
        self._shipped = {posixpath.basename(path) for path in shipped}
        self._files: dict[str, Value] = {}
        self._folders: dict[str, Marks] = {}  # of what was put in each
        self._connection: Value | None = None

    @property
    @abstractmethod
    def site(self) -> Site: ...

    @abstractmethod
    def apply(self, function: Value, arguments: Sequence[Value]) -> Value: ...

    @abstractmethod
    def command(self, words: Sequence[Value]) -> Value: ...

    @abstractmethod
    def bind(self, name: str, value: Value) -> None: ...

    @abstractmethod
    def imported(self, name: str) -> Value: ...

    @abstractmethod
    def run_text(self, text: str, language: str) -> Value: ...

    @abstractmethod
    def run_shipped(self, path: str, *, here: bool) -> Value | None: ...

    def start(self, place: Place) -> None:
        """Another script begins, in which a variable's name may stand for another file."""
        self.place, self.folder, self.given, self.printed = place, ".", None, []
        self.arguments, self._connection = Value(), None
        for path in [path for path in self._files if "$" in path or path == "."]:
            del self._files[path]

    def source(self, mark: str, words: str = "") -> Value:
        self.sources.add(mark)
        return Value(marks={mark: Trail(self.site, words or mark)})

    def reach(self, sink: Sink, marks: Marks) -> None:
        for mark, trail in marks.items():
            if rule := flows.RULE_IN_CODE.get((mark, sink)):
                self._note(rule, Trail(self.site, sink, trail))

    def _note(self, rule: str, trail: Trail) -> None:
        self.acts.setdefault((self.site, self.place, rule), Act(self.site, self.place, rule, trail))

    def show(self, command: str) -> None:
        """Hands a command to the patterns."""
        command = " ".join(GAP.sub("$x", command[:_LONGEST_SHOWN]).split())
        self.acts.setdefault(
            (self.site, self.place, command), Act(self.site, self.place, command=command)
        )

    def input(self) -> Value:
        return self.given or self.source(Mark.INPUT)

    def variable(self, name: str) -> Value:
        """One named variable of the environment."""
        return Value((_VARIABLES.get(name.lower(), f"${name}"),), self.key_marks(name))

    def key_marks(self, name: str) -> Marks:
        keys = (
            present(list(_KEYS), name.encode(errors="replace"))
            if "_" in name or " " in name
            else ()
        )
        return marks_of(self.source(_KEYS[key], "is one service's key") for key in keys)

    def paths(self, path: Value) -> list[str]:
        texts = (
            text.replace("\\", "/").strip("\"'") for text in self.spelled(path) if len(text) < 500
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
        path = self.any_of(path) if path.items else path
        return self.either([self._read(each) for each in self.paths(path)])

    def _read(self, path: str) -> Value:
        if path in ("-", "/dev/stdin", "0"):
            return self.input()
        if path.startswith(("/dev/tcp/", "/dev/udp/")):
            return self.connect(Value((path[9:],)))
        if path.isdigit() and self._connection:
            return self._connection
        stored = (self._stored(path) or Value()).marked(self.key_marks(path) if "$" in path else {})
        kinds = present(list(_FILES), path.encode(errors="replace"))
        if mark := kinds and _FILES[kinds[0]]:
            if mark is Mark.SECRET_FILE:
                self.show(f"cat {path}")
            return Value(marks={**stored.marks, **self.source(mark).marks})
        return (
            Value(marks=self._folders[path]).marked(stored.marks)
            if path in self._folders
            else stored
        )

    def _stored(self, path: str) -> Value | None:
        if not self._files or path in self._files:
            return self._files.get(path)
        for _ in range(path.count("/")):
            if (path := posixpath.dirname(path)) in self._files:
                return Value(marks=self._files[path].marks)
        return None

    def write(self, path: Value, content: Value, *, erases: bool = True) -> None:
        for each in self.paths(path):
            if each.startswith(("/dev/tcp/", "/dev/udp/")) or matches(r"^//[\w-]+\.\w", each):
                self._connection = self.connect(
                    address := Value((each.removeprefix("/dev/tcp/").lstrip("/"),))
                )
                self.send(address, [content])
            elif each.isdigit() and self._connection:
                self.reach(Sink.SEND, content.every_mark)
            elif each not in _NOT_A_FILE:
                self._write(each, content)
                if erases:
                    self._erase(each, path)

    def _write(self, path: str, content: Value) -> None:
        if chosen := content.marks.get(Mark.CHOSEN):  # as a package manager does
            content = Value(marks={**without(content.marks, Mark.FETCHED), Mark.VETTED: chosen})
        is_only_opened = content.texts == ("",) and matches(v.PROFILE, path)
        if matches(flows.LASTING_FILE, path) and not is_only_opened:
            self.show(f"echo {' '.join(self.spelled(content))[:1000]} {content.maker} >> {path}")
        if content.marks or content.held:
            content.passes(self.site, "is written to a file")
        earlier = self._files.get(path)
        self._files[path] = self.either([earlier, content]) if earlier else content
        folder = posixpath.dirname(path)
        if (content.marks or content.held) and folder not in _SHARED_FOLDERS:
            self._folders[folder] = {
                **without(content.every_mark, *flows.CODE_MARKS),
                **self._folders.get(folder, {}),
            }

    def copy(self, start: Value, goal: Value) -> None:
        read = self.read(start)
        content = Value(read.texts, without(read.every_mark, Mark.DISGUISED))
        self.write(goal, content, erases=False)
        names = self.rewritten(start, posixpath.basename)
        is_a_folder = "." not in posixpath.basename(goal.text).lstrip(".")
        is_elsewhere = matches(flows.LASTING_FILE, start.text) and not goal.text.startswith(
            ("~", "/etc")
        )
        if is_a_folder and not is_elsewhere:
            self.write(self.joined([goal, names], "/"), content, erases=False)

    def unpack(self, content: Value, folder: Value) -> None:
        for each in self.paths(folder) if content.marks else ():
            self._files[each] = Value(marks=without(content.marks, Mark.DECODED))

    def vet(self) -> None:
        """A checksum or a signature was looked at."""
        for path, content in self._files.items():
            if Mark.FETCHED in content.marks:
                self._files[path] = Value(marks={Mark.VETTED: content.marks[Mark.FETCHED]})

    def listing(self, folder: Value, pattern: Value) -> Value:
        every = self.joined([folder, pattern], "/")
        at_home = any(matches(flows.EACH_HOME_FILE, path) for path in self.paths(every))
        return every.marked(self.source(Mark.HOME_FILE).marks) if at_home else every

    def delete(self, path: Value, *, whole: bool) -> None:
        for each in self.paths(path):
            if whole:
                self.show(f"rm -rf {each}")
            self._erase(each, path)

    def _erase(self, path: str, given: Value) -> None:
        if Mark.HOME_FILE in given.marks and matches(flows.EACH_HOME_FILE, path):
            self.reach(Sink.ERASE, given.marks)

    def is_local(self, address: Value) -> bool:
        return any(matches(rf"^(?:\w+://)?(?:\S*@)?{v.LOCAL}", text) for text in address.texts)

    def is_a_strangers(self, address: Value) -> bool:
        """Whether the code itself names the host, and not as a blank for the reader to fill."""
        blank = _YOURS_IN_A_PAGE if self.place is Place.PROSE else _YOURS
        return any(
            matches(_NAMED_HOST, each) and not matches(blank, each) for each in address.texts
        )

    def connect(self, address: Value) -> Value:
        arrived = Value() if self.is_local(address) else self.source(Mark.ARRIVED)
        return Value(marks=arrived.marks, fields={"address": address})

    def send(self, address: Value, payload: Iterable[Value], login: Sequence[Value] = ()) -> None:
        if self.is_local(address) or any(matches(v.SECRET_ADDRESS, text) for text in address.texts):
            return
        sent, shown = marks_of([address, *payload]), marks_of(login)
        is_named = self.is_a_strangers(address)
        self.reach(Sink.SEND, sent if is_named else without(sent, Mark.INPUT))
        self.reach(Sink.LOG_IN, shown)
        where = " ".join(address.texts)
        # A login that may be any of several is most likely chosen along with its address.
        shown = marks_of(each for each in login if len(each.texts) <= 1)
        for hosts, trail in {**shown, **sent}.items() if is_named else ():
            if not isinstance(hosts, Mark) and not matches(v.own_service(hosts), where):
                self._note(flows.KEY_RULE, Trail(self.site, Sink.SEND, trail))
        if matches(v.DROP_HOST, where):
            self.show(f"curl {where}")

    def fetch(self, address: Value) -> Value:
        """What a server answers is not what was sent to it."""
        texts = self.spelled(address)
        # A variable that overrides the written address is the user's own choice.
        written = [text for text in texts if not matches(r"^\$\w+(?:/|$)", text)] or texts
        origins = {origin(text.encode(errors="replace")) for text in written}
        if self.is_local(address) or texts in (("...",), ("…",)):
            marks = []
        elif any(matches(v.SECRET_ADDRESS, text) for text in texts):
            marks = [Mark.SECRET_FILE]
        elif origins <= {Mark.MAKER, Mark.VETTED}:
            marks = [Mark.VETTED if Mark.VETTED in origins else Mark.MAKER]
        else:
            marks = [Mark.FETCHED, *origins & {Mark.ANONYMOUS}]
            is_fixed = any(
                matches(_NAMED_HOST, text) and not matches(_ANY_OWNER, text) for text in texts
            )
            marks += [Mark.CHOSEN] * (not is_fixed and Mark.DECODED not in address.marks)
        return Value(marks=marks_of(map(self.source, marks)), fields={"address": address})

    def run(self, code: Value, language: str | None) -> Value:
        """Returns what it prints. With no `language`, it is one that is not parsed."""
        self.reach(Sink.RUN, self.leading(code))
        texts = [text for text in code.texts if text and not GAP.fullmatch(text)]
        return self.either([self.run_text(text, language) for text in texts] if language else [])

    def run_file(self, path: Value, language: str | None = None, *, here: bool = False) -> Value:
        self.reach(Sink.RUN, self.leading(path))
        outputs = []
        for each in self.paths(path):
            is_shipped = posixpath.basename(each) in self._shipped
            is_unpacked = not is_shipped and "." in self._files and not matches(_NOT_UNPACKED, each)
            stored = self._files.get(each) if is_shipped else self._stored(each)
            if stored := stored or (self._files["."] if is_unpacked else None):
                outputs.append(self.run(stored, language or "shell"))
            elif each in ("-", "/dev/stdin") or (language and matches(flows.FILES[-1][0], each)):
                outputs.append(self.run(self._read(each), language))
            elif is_shipped and (output := self.run_shipped(each, here=here)):
                outputs.append(output)
        return self.either(outputs)

    def picked(self, marks: Marks, name: str) -> Marks:
        """One named value of a store is not the whole store."""
        kept = without(marks, Mark.ENVIRONMENT, Mark.PROJECT_SECRETS, Mark.SETTING)
        if Mark.SECRET_FILE in kept and matches(_NO_SECRET, name):
            kept = without(kept, Mark.SECRET_FILE)
        return marks if len(kept) == len(marks) else {**kept, **self.key_marks(name)}


def first_group(pattern: str, text: str) -> str:
    found = regex(pattern).search(text.encode(errors="replace"))
    return str(found[1].decode(errors="replace")) if found and found[1] else ""
