"""Stable mode: during a conversation tools are only appended, so a provider's cache survives."""

import threading
from collections.abc import Callable, Hashable, Sequence

from cachetools import LRUCache

from capscout.tools.selecting.messages import Answered, Call, Event, Said
from capscout.tools.selecting.selection import Chosen

MOST_TOOLS = 128  # OpenAI's Chat Completions API refuses a request with more
_REMEMBERED = 4096  # requests

Choose = Callable[[Sequence[Event]], list[Chosen]]


class StableLists:
    """Remembers the list that each request got. A forgotten one is worked out from the messages."""

    def __init__(self) -> None:
        self._sent: LRUCache[int, list[Chosen]] = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()

    def extend(
        self,
        events: Sequence[Event],
        options: Hashable,
        choose: Choose,
        refresh: Callable[[Chosen], Chosen | None],
        max_tokens: int | None,
    ) -> list[Chosen]:
        """Return the list of the conversation's last request, with what this one adds.

        `refresh` gives a remembered tool as it is now, or None if it may no longer be sent.
        """
        # Results are left out of the keys, since frameworks add them at different moments.
        keys = [hash(options)]
        for event in events:
            keys.append(keys[-1] if isinstance(event, Answered) else hash((keys[-1], event)))
        requests = [at for at in range(1, len(events)) if _opens_a_reply(events, at)]
        with self._lock:
            known = next((at for at in [len(events), *requests[::-1]] if keys[at] in self._sent), 0)
            sent = self._sent[keys[known]] if known else []
        sent = [now for each in sent if (now := refresh(each))]
        for end in [*(at for at in requests if at > known), len(events)]:
            sent = _appended(sent, choose(events[:end]), max_tokens)
            with self._lock:
                self._sent[keys[end]] = sent
        return sent


def _opens_a_reply(events: Sequence[Event], at: int) -> bool:
    before, this = (
        isinstance(each, Call) or (isinstance(each, Said) and not each.by_user)
        for each in events[at - 1 : at + 1]
    )
    return this and not before


def _appended(sent: list[Chosen], chosen: list[Chosen], max_tokens: int | None) -> list[Chosen]:
    """Add the new tools if any is essential. A list that would outgrow its limits starts again."""
    names = {each.name for each in sent}
    new = [each for each in chosen if each.name not in names]
    if sent and not any(each.is_essential for each in new):
        return sent
    longer = sent + new
    is_too_large = max_tokens is not None and sum(each.tokens for each in longer) > max_tokens
    return chosen if is_too_large or len(longer) > MOST_TOOLS else longer
