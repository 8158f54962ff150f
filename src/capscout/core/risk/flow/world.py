"""The parts that the models of programs and library functions work with."""

import posixpath
from collections.abc import Collection, Sequence
from typing import Protocol

from capscout.core.risk.flow.disk import Disk, Streams
from capscout.core.risk.flow.network import Network
from capscout.core.risk.flow.tracker import LONGEST_SHOWN, Tracker
from capscout.core.risk.flow.values import (
    GAP,
    Value,
    Values,
)
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables import flows
from capscout.core.risk.tables.flows import Sink


class Evaluates(Protocol):
    """What a model may ask of the evaluator."""

    def apply(self, function: Value, arguments: Sequence[Value]) -> Value: ...

    def command(self, words: Sequence[Value]) -> Value: ...

    def bind(self, name: str, value: Value) -> None: ...


class LoadsModules(Protocol):
    """What a model may ask about the candidate's other files, and about text that is run."""

    def imported(self, name: str) -> Value: ...

    def run_text(self, text: str, language: str) -> Value: ...

    def run_shipped(self, path: str, *, here: bool) -> Value | None: ...


class World:
    """A made-up machine, on which each act is only noted. `Program` supplies the last two parts."""

    evaluator: Evaluates
    modules: LoadsModules

    def __init__(self, shipped: Collection[str]) -> None:
        self.values = Values(lambda text: matches(flows.NOTABLE, text[:LONGEST_SHOWN]))
        self.tracker = Tracker()
        self.streams = Streams(self.tracker)
        self.network = Network(self.values, self.tracker)
        self.disk = Disk(self.values, self.tracker, self.network, self.streams)
        self.callbacks: list[tuple[Value, Value]] = []  # each with what it will be given
        self._shipped = {posixpath.basename(path) for path in shipped}

    def run(self, code: Value, language: str | None) -> Value:
        """Returns what it prints. With no `language`, it is one that is not parsed."""
        self.tracker.reach(Sink.RUN, self.values.leading(code))
        texts = [text for text in code.texts if text and not GAP.fullmatch(text)]
        return self.values.either(
            [self.modules.run_text(text, language) for text in texts] if language else []
        )

    def run_file(self, path: Value, language: str | None = None, *, here: bool = False) -> Value:
        self.tracker.reach(Sink.RUN, self.values.leading(path))
        outputs = []
        for each in self.disk.paths(path):
            is_shipped = posixpath.basename(each) in self._shipped
            if stored := self.disk.program_at(each, is_shipped=is_shipped):
                outputs.append(self.run(stored, language or "shell"))
            elif each in ("-", "/dev/stdin") or (language and matches(flows.FILES[-1][0], each)):
                outputs.append(self.run(self.disk.read_path(each), language))
            elif is_shipped and (output := self.modules.run_shipped(each, here=here)):
                outputs.append(output)
        return self.values.either(outputs)
