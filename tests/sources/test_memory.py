import pytest

from capscout.core.errors import UsageError
from capscout.sources import MemorySource, memory
from tests.index.pool import TASK, candidate, ids, pool, query


async def test_it_searches_and_lists_what_it_was_given():
    candidates = [*pool(50), candidate("best", TASK)]
    source = MemorySource(iter(candidates))
    assert ids(await source.search(query()))[0] == "best"
    assert list(await source.list_all()) == candidates


async def test_a_big_list_is_ready_before_its_first_searchs_time_starts(monkeypatch):
    monkeypatch.setattr(memory, "_MAX_LAZILY_INDEXED", 20)
    assert len(await MemorySource(pool(50)).search(query(deadline=0))) == 10


@pytest.mark.parametrize(("stage", "tier"), [("local", 1), ("catalogue", 1), ("remote", 2)])
def test_its_tier_follows_its_stage(stage, tier):
    assert MemorySource([], stage=stage).tier == tier


def test_what_is_not_a_candidate_is_refused_by_name():
    with pytest.raises(UsageError, match="mine: expected a Candidate, got 'x'"):
        MemorySource(["x"], name="mine")


def test_an_unknown_stage_is_refused_with_the_choices():
    with pytest.raises(UsageError, match="remote"):
        MemorySource([], stage="far")
