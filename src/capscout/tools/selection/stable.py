"""Implements stable mode, in which a conversation's tools are only ever appended to.

Tools come first in a prompt, so any other change would invalidate the provider's prompt cache.
"""

import threading
from collections.abc import Callable, Hashable, Sequence

from cachetools import LRUCache

from capscout.tools.selection.messages import Event, TextMessage, ToolCall, ToolResult
from capscout.tools.selection.result import ChosenTool

_MAX_TOOLS = 128  # OpenAI's Chat Completions API refuses a request with more
_MAX_REQUESTS = 4096


class StableLists:
    """Remembers the list that each request got. A forgotten one is worked out from the messages."""

    def __init__(self) -> None:
        self._sent: LRUCache[int, list[ChosenTool]] = LRUCache(_MAX_REQUESTS)
        self._lock = threading.Lock()

    def extend(
        self,
        events: Sequence[Event],
        options: Hashable,
        choose: Callable[[Sequence[Event]], list[ChosenTool]],
        refresh: Callable[[ChosenTool], ChosenTool | None],
        max_tokens: int | None,
    ) -> list[ChosenTool]:
        """Return the list of the conversation's last request, with what this one adds.

        `refresh` gives a remembered tool as it is now, or None if it may no longer be sent.
        """
        # Results are left out of the keys, since frameworks add them at different moments.
        keys = [hash(options)]
        for event in events:
            keys.append(keys[-1] if isinstance(event, ToolResult) else hash((keys[-1], event)))
        requests = [at for at in range(1, len(events)) if _starts_a_reply(events, at)]
        with self._lock:
            known = next((at for at in [len(events), *requests[::-1]] if keys[at] in self._sent), 0)
            sent = self._sent[keys[known]] if known else []
        sent = [now for each in sent if (now := refresh(each))]
        for end in [*(at for at in requests if at > known), len(events)]:
            sent = _appended(sent, choose(events[:end]), max_tokens)
            with self._lock:
                self._sent[keys[end]] = sent
        return sent


def _starts_a_reply(events: Sequence[Event], at: int) -> bool:
    before, this = (
        isinstance(each, ToolCall) or (isinstance(each, TextMessage) and not each.by_user)
        for each in events[at - 1 : at + 1]
    )
    return this and not before


def _appended(
    sent: list[ChosenTool], chosen: list[ChosenTool], max_tokens: int | None
) -> list[ChosenTool]:
    """Add the new tools if any is essential. A list that would outgrow its limits starts again."""
    names = {each.name for each in sent}
    new = [each for each in chosen if each.name not in names]
    if sent and not any(each.is_essential for each in new):
        return sent
    longer = sent + new
    is_too_large = max_tokens is not None and sum(each.tokens for each in longer) > max_tokens
    return chosen if is_too_large or len(longer) > _MAX_TOOLS else longer
