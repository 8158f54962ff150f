"""One command, as its program sees it."""

from collections.abc import Sequence
from typing import NamedTuple

from capscout.core.risk.flow.values import Value, taint_of
from capscout.core.risk.flow.world import World
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink

LOGIN_NAME = r"auth|key|token|secret|cookie|bearer|signature"
WAITING = "waiting"  # the name of an interpreter that runs whatever is written to it


class Line(NamedTuple):
    """One program's words, without its name."""

    world: World
    name: str
    words: Sequence[Value]

    def split(self, takes_value: str = "$^") -> tuple[list[tuple[str, Value]], list[Value]]:
        """Its options, each with its value, and its other words."""
        options, others, words = [], [], iter(self.words)
        for word in words:
            flag, equals, _ = word.text.partition("=")
            if not flag.startswith("-") or flag == "-":
                others.append(word)
            elif equals and flag.startswith("--"):
                options.append(
                    (flag, self.world.values.rewritten(word, lambda text: text.partition("=")[2]))
                )
            elif matches(f"^(?:{takes_value})$", flag):
                options.append((flag, next(words, Value())))
            else:
                options.append((flag, word))
        return options, others

    def option(self, pattern: str) -> Value | None:
        return next(
            (value for flag, value in self.split(pattern)[0] if matches(f"^(?:{pattern})$", flag)),
            None,
        )

    def has(self, pattern: str) -> bool:
        return any(matches(f"^(?:{pattern})$", word.text) for word in self.words)

    def files(self, paths: Sequence[Value]) -> Value:
        """What the files hold, or with none of them, its input."""
        return self.world.values.either(
            [self.world.disk.read(path) for path in paths] or [self.world.streams.input()]
        )


def for_each(world: World, words: Sequence[Value], item: Value) -> Value:
    slots = [at for at, word in enumerate(words) if "{}" in word.text]
    filled = [
        world.values.joined(
            [
                world.values.of_text(word.text.partition("{}")[0]),
                item,
                world.values.of_text(word.text.partition("{}")[2]),
            ]
        )
        if at in slots
        else word
        for at, word in enumerate(words)
    ]
    return world.evaluator.command(filled if slots else [*words, item])


def unknown(line: Line) -> Value:
    world, given = line.world, line.world.streams.given or Value()
    if any(matches(v.NO_PROMPTS, word.text) for word in line.words if word.text.startswith("--")):
        world.tracker.reach(Sink.RUN, taint_of([given, *line.words]))
    blocks = [
        world.evaluator.apply(word, [world.values.any_of(given)])
        for word in line.words
        if word.closures
    ]
    return Value(taint=taint_of([given, *blocks]))
