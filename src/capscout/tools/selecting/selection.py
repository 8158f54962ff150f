"""The tools that were chosen, within the caller's limits."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import field, frozen

from capscout.core.errors import SourceError, UsageError
from capscout.core.values.text import listed
from capscout.tools.forms import FORMS, Form, spec_in, tokens_in
from capscout.tools.inventory import Tool

_log = logging.getLogger("capscout")


class Chosen(NamedTuple):
    tool: Tool
    name: str  # as providers accept it
    reason: str
    is_essential: bool = True

    def spec(self, form: str) -> dict[str, Any] | None:
        """Return its spec, or None for a hosted tool that has none in this form."""
        if not self.tool.is_portable:
            return None
        return spec_in(form, self.tool.spec, self.tool.candidate, self.name)

    @property
    def tokens(self) -> int:
        return tokens_in(self.spec("openai") or self.tool.spec)


@frozen(repr=False)
class Selection:
    """What `Toolbox.select` chose, in the order of their claims."""

    _chosen: Sequence[Chosen] = field(hash=False)
    errors: Sequence[SourceError] = field(default=(), hash=False)  # spec files that were skipped

    @property
    def tools(self) -> list[Any]:
        """The very objects that were added."""
        return [each.tool.given for each in self._chosen]

    @property
    def reasons(self) -> Mapping[str, str]:
        """By each tool's name in `specs`."""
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
            if name in (each.name, each.tool.candidate.name, each.tool.qualified_name):
                return each.tool.given
        raise UsageError(
            f"{name!r} is not among the chosen tools: {listed(self.reasons) or 'none'}"
        )

    def __repr__(self) -> str:
        return f"Selection({list(self.reasons)})"


def within_limits(
    always: Iterable[Chosen], wanted: Iterable[Chosen], limit: int, max_tokens: int | None
) -> list[Chosen]:
    """Return `always` and as many others as fit. One that is too large is passed over."""
    kept = {each.name: each for each in always}
    spent = sum(each.tokens for each in kept.values()) if max_tokens is not None else 0
    if len(kept) > limit:
        raise UsageError(f"`always` has {len(kept)} tools; raise `limit` from {limit}")
    if max_tokens is not None and spent > max_tokens:
        raise UsageError(f"`always` takes {spent} tokens; raise `max_tokens` from {max_tokens}")
    for each in wanted if len(kept) < limit else ():
        if each.name in kept:
            continue
        if max_tokens is not None:
            if spent + (tokens := each.tokens) > max_tokens:
                continue
            spent += tokens
        kept[each.name] = each
        if len(kept) == limit:
            break
    return list(kept.values())
