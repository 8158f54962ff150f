from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout import Outcome, Stage
from capscout.core import scoring
from capscout.core.preferences import MAX_OUTCOME_POINTS
from capscout.core.relevance.fit import Fit, Match
from tests.making import NOW, TASK, UNRELATED, here, ids, outside, popular, search, thing

EXACT = Fit(Match.EXACT, 1.0, "covers all")


def scored(candidate, fit=EXACT, stage=Stage.REMOTE, tier=2):
    return scoring.breakdown(candidate, fit, stage=stage, tier=tier, now=NOW)


@pytest.mark.parametrize(
    ("criterion", "fields", "value"),
    [
        *(
            ("popularity", {"stars": n}, v)
            for n, v in [(1000, 5), (999, 3), (100, 3), (50, 2), (49, 1)]
        ),
        *(("popularity", {"downloads": n, "stars": 9000}, v) for n, v in [(10_000, 5), (99, 1)]),
        *(
            ("recency", {"updated_at": NOW - timedelta(days=days)}, value)
            for days, value in [(30, 5), (31, 3), (183, 3), (184, 2), (365, 2), (366, 1)]
        ),
        *(
            ("dependencies", {"dependencies": ["d"] * count}, value)
            for count, value in [(0, 5), (4, 5), (5, 3), (15, 3), (16, 1)]
        ),
        ("dependencies", {"dependencies": [], "native": True}, 1),
        ("trust", {}, 4),
        ("trust", {"verified": True, "npm_name": "@a/b"}, 4.5),
        ("trust", {"npm_name": "@a/b"}, 4.5),
    ],
)
def test_each_criterion_follows_its_bands(criterion, fields, value):
    assert scored(thing(**fields)).criteria[criterion].value == value


def test_what_is_unknown_counts_one_and_says_so():
    criteria = scored(thing()).criteria
    for name in ("popularity", "recency", "dependencies"):
        assert (criteria[name].value, criteria[name].reason.partition(":")[0]) == (1, "unknown")


def test_an_installed_thing_has_only_relevance_and_trust():
    weights = {name: c.weight for name, c in scored(thing(), stage=Stage.LOCAL).criteria.items()}
    assert weights == pytest.approx({"relevance": 2 / 3, "trust": 1 / 3})


def test_by_the_weights_alone_a_popular_unrelated_package_scores_3_65():
    assert scoring.total(scored(popular(), Fit(Match.NONE, 0.0, ""))) == 3.65


async def test_a_blocked_inspection_and_an_install_script_each_cost_a_point():
    script = {"package.json": '{"name": "a", "scripts": {"install": "echo done"}}'}
    for files, reason in ((None, "inspection blocked"), (script, "install script")):
        [entry] = (await search(outside(popular("npm:pdf-tables"), files=files))).ranked
        [adjustment] = entry.breakdown.adjustments
        assert (adjustment.points, reason in adjustment.reason) == (-1, True)


@given(
    st.sampled_from(Match),
    st.floats(0, 1),
    st.sampled_from(Stage),
    st.integers(1, 4),
    st.builds(thing, stars=st.none() | st.integers(0, 10**9), verified=st.booleans()),
)
def test_a_score_is_its_weighted_sum_and_relevance_keeps_to_its_band(match, near, stage, tier, one):
    breakdown = scored(one, Fit(match, near, ""), stage, tier)
    assert sum(c.weight for c in breakdown.criteria.values()) == pytest.approx(1)
    assert 1 <= scoring.total(breakdown) <= 5
    value = breakdown.relevance.value
    assert match == ("exact" if value >= 4 else "partial" if value >= 3 else "none")


def outcomes(id, worked, task=TASK, times=1):
    return [Outcome(id=id, task=task, worked=worked, recorded_at=NOW)] * times


async def test_outcomes_on_similar_tasks_move_the_order_by_a_bounded_amount():
    pool = here(thing("a", name="pdf-tables"), thing("b", name="pdf-tables"))
    report = await search(pool, outcomes=outcomes("b", True, "extract the PDF's tables", times=500))
    assert ids(report) == ["b", "a"]
    assert 0 < report.best.breakdown.adjustments[0].points < MAX_OUTCOME_POINTS
    assert ids(await search(pool, outcomes=outcomes("a", False))) == ["b", "a"]
    assert ids(await search(pool, outcomes=outcomes("b", True, "tune a piano"))) == ["a", "b"]


async def test_an_outcome_may_name_what_is_installed():
    report = await search(
        here(thing("7", name="pdf-tables")), outcomes=outcomes("pdf-tables", True)
    )
    assert report.best.breakdown.adjustments[0].points > 0


async def test_outcomes_cannot_make_an_unrelated_thing_fit():
    report = await search(here(thing("jazz", UNRELATED)), outcomes=outcomes("jazz", True, times=50))
    assert (report.recommendation, report.ranked[0].breakdown.adjustments) == ("build-custom", ())


async def test_a_hosted_server_is_not_marked_down_for_stars_or_its_records_age():
    old = thing(
        "mcp:com.acme/pdf",
        kind="mcp",
        mcp_role="server",
        endpoint="https://a.example/mcp",
        updated_at="2020-01-01",
    )
    report = await search(outside(old, files=None))
    assert (report.recommendation, [*report.best.breakdown.criteria]) == (
        "review",
        ["relevance", "trust"],
    )
