"""Defines the result of `Toolbox.select`, and keeps it within the caller's limits."""

import json
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import field, frozen

from capscout.core.errors import SourceError, UsageError
from capscout.core.values.text import listed
from capscout.tools.provider_specs import FORMS, Form, write_spec
from capscout.tools.tool import Tool

_log = logging.getLogger("capscout")


class ChosenTool(NamedTuple):
    tool: Tool
    name: str  # as providers accept it
    reason: str
    is_essential: bool = True  # whether stable mode should lose its prompt cache to add it

    @property
    def key(self) -> str:
        """Its name in the toolbox."""
        return self.tool.candidate.name

    def spec(self, form: str) -> dict[str, Any] | None:
        return write_spec(form, self.tool, self.name)

    @property
    def tokens(self) -> int:
        spec = self.spec("openai") or self.tool.spec
        text = json.dumps(spec, separators=(",", ":"), ensure_ascii=False, default=str)
        return math.ceil(len(text.encode(errors="replace")) / 4)


@frozen(repr=False)
class Selection:
    """The tools that `Toolbox.select` chose, the most important first."""

    _chosen: Sequence[ChosenTool] = field(hash=False)
    errors: Sequence[SourceError] = field(default=(), hash=False)  # spec files that were skipped

    @property
    def tools(self) -> list[Any]:
        """The objects that were added to the toolbox, and not copies."""
        return [each.tool.given for each in self._chosen]

    @property
    def reasons(self) -> Mapping[str, str]:
        """Why each tool was chosen, by its name in `specs`."""
        return {each.name: each.reason for each in self._chosen}

    @property
    def tokens(self) -> int:
        """An estimate: one for every four bytes of the OpenAI specs as compact JSON."""
        return sum(each.tokens for each in self._chosen)

    def specs(self, form: Form) -> list[dict[str, Any]]:
        """Return the specs in a provider's form. Another provider's hosted tool is left out."""
        if form not in FORMS:
            raise UsageError(f"no spec form {form!r}; choose from {', '.join(FORMS)}")
        specs = {each.name: each.spec(form) for each in self._chosen}
        if lacking := [name for name, spec in specs.items() if spec is None]:
            _log.warning("left out %s: a hosted tool has no %s spec", listed(lacking), form)
        return [spec for spec in specs.values() if spec is not None]

    def tool(self, name: str) -> Any:
        """Return the object behind the name by which the model calls it."""
        for each in self._chosen:
            if name in (each.name, each.key, each.tool.qualified_name):
                return each.tool.given
        raise UsageError(
            f"{name!r} is not among the chosen tools: {listed(self.reasons) or 'none'}"
        )

    def __repr__(self) -> str:
        return f"Selection({list(self.reasons)})"


def within_limits(
    always: Iterable[ChosenTool], wanted: Iterable[ChosenTool], limit: int, max_tokens: int | None
) -> list[ChosenTool]:
    """Return `always` and as many others as fit. One that is too large is skipped."""
    kept = {each.name: each for each in always}
    spent = sum(each.tokens for each in kept.values()) if max_tokens is not None else 0
    if len(kept) > limit:
        raise UsageError(f"`always` has {len(kept)} tools; raise `limit` from {limit}")
    if max_tokens is not None and spent > max_tokens:
        raise UsageError(f"`always` takes {spent} tokens; raise `max_tokens` from {max_tokens}")
    for each in wanted if len(kept) < limit else ():
        tokens = 0 if max_tokens is None else each.tokens
        if each.name not in kept and spent + tokens <= (max_tokens or 0):
            kept[each.name] = each
            spent += tokens
        if len(kept) == limit:
            break
    return list(kept.values())
