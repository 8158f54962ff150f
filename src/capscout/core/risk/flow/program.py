"""Puts the parts of the flow engine together, and follows one piece of code after another."""

from collections.abc import Mapping
from functools import partial

from capscout.core.risk.flow.calls import Functions
from capscout.core.risk.flow.evaluator import Exhausted
from capscout.core.risk.flow.modules import Modules
from capscout.core.risk.flow.tracker import Act
from capscout.core.risk.flow.values import Scope, Value
from capscout.core.risk.flow.world import World
from capscout.core.risk.syntax.code import Code

_SPARE_WORK = 50_000


class Program:
    def __init__(self, scripts: Mapping[str, Code]) -> None:
        self._world = world = World(scripts)
        self._functions = Functions(world)
        self._evaluator = self._functions.evaluator
        self._modules = Modules(scripts, world, self._functions)
        world.evaluator, world.modules = self._evaluator, self._modules
        self._evaluator.most_work = _SPARE_WORK

    @property
    def acts(self) -> list[Act]:
        return list(self._world.tracker.acts.values())

    def follow(self, code: Code, names: dict[str, Value]) -> str | None:
        """Walk the code, and return why it stopped short if it did. Blocks share their `names`."""
        world, functions, evaluator = self._world, self._functions, self._evaluator
        world.tracker.scope, evaluator.returned = Scope(names, code), []
        try:
            functions.settle(partial(self._enter, code, names))
            stores, called = evaluator.stores, list(functions.walk_uncalled())
            # A callback runs after the statement that hands it over, and those below it.
            for callback, given in tuple(world.callbacks):
                functions.settle(partial(evaluator.apply, callback, [given] * 3))
            # One of them may have stored what an earlier one reads.
            for closure in called if evaluator.stores != stores else ():
                functions.settle(partial(functions.walk, closure, [], {}))
        except RecursionError:
            return "it is nested too deeply to follow"
        except Exhausted:
            evaluator.most_work = world.values.work + _SPARE_WORK // 10
            return "it is too intricate to follow"
        finally:
            functions.forget_uncalled()
            world.callbacks.clear()
        return None

    def _enter(self, code: Code, names: dict[str, Value]) -> None:
        if code.is_a_file or not names:
            self._world.disk.start()
            self._world.streams.start()
        self._world.tracker.place = code.place
        self._modules.run_module(code, names)
