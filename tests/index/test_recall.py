import math

import pytest

from benchmarks import datasets
from capscout import Candidate
from capscout.core.relevance.fit import Match
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.index import Listing
from tests.index.pool import query


def with_typos(text):
    return " ".join(word[:3] + word[4:] if len(word) > 7 else word for word in text.split())


def best(task, candidates):
    fits = LexicalMatcher().judge(task, candidates, math.inf).fits
    places = [(list(Match).index(fit.match), -fit.closeness) for fit in fits]
    return candidates[places.index(min(places))].id if candidates else None


@pytest.mark.usefixtures("shared_data")
@pytest.mark.parametrize("name", ["everyday", "functions"])
async def test_judging_the_shortlist_is_as_accurate_as_judging_the_whole_pool(name):
    corpus, labelled = datasets.SETS[name]
    listing = Listing(datasets.corpus(corpus))
    tasks = [task for task in datasets.tasks(labelled) if task.relevant]
    whole = short = 0
    for task in tasks[:: len(tasks) // 12]:
        for text in (task.text, with_typos(task.text)):
            whole += best(text, listing.candidates) in task.relevant
            short += best(text, await listing.shortlist(query(text, limit=30))) in task.relevant
    assert short >= whole - 1 > 10


@pytest.mark.parametrize("place", ["body", "references"])
@pytest.mark.parametrize(
    ("text", "task"),
    [("帮助用户准备面试的回答", "准备面试"), ("Подготовка к собеседованию", "собеседование")],
)
async def test_another_script_is_found_deep_in_an_english_page(place, text, task):
    english = "Follow these steps with care. " * 200
    coach = Candidate(id="coach", name="coach", **{place: f"{english}{text}"})
    others = [Candidate(id=f"other-{n}", name=f"other-{n}", body=english) for n in range(40)]
    assert await Listing([*others, coach]).shortlist(query(task, limit=30)) == [coach]
