from capscout.views import agent_choice, dsh
from tests.making import HOSTILE, UNRELATED, cli_json, here, outside, popular, search, thing


async def test_the_agent_that_fits_is_recommended():
    choice = agent_choice(
        await search(here(thing(kind="agent"), thing("jazz", UNRELATED, kind="agent")))
    )
    assert (choice["recommendation"], choice["needs_new_agent"]) == ("pdf-tables", False)
    first, second = choice["ranked_candidates"]
    assert (first["agent_id"], 1 >= first["score"] > second["score"] >= 0) == ("pdf-tables", True)


async def test_a_skill_or_an_unrelated_agent_is_no_agent_for_the_task():
    choice = agent_choice(await search(here(thing(), thing("jazz", UNRELATED, kind="agent"))))
    assert (choice["recommendation"], choice["needs_new_agent"]) == (None, True)


def test_with_no_agent_installed_a_new_one_is_needed_and_nothing_outside_is_asked(monkeypatch):
    monkeypatch.delenv("CAPSCOUT_OUTSIDE")
    choice = cli_json("search", "review this code", "--format", "agents", "--offline")
    assert (choice["ranked_candidates"], choice["needs_new_agent"]) == ([], True)
    assert (choice["reason"], choice["confidence"]) == ("Nothing fits.", "medium")


async def test_dsh_callers_get_their_shape_and_no_rejected_result():
    good, bad = popular(kind="plugin", license="MIT"), popular("npm:pdf-tables", kind="plugin")
    far = outside(good, bad, files={bad.id: HOSTILE, good.id: {"README.md": good.description}})
    view = dsh(await search(far, outside(name="down", error="no route"), kinds=["plugin"]))
    assert (view["type"], view["generatedAt"]) == ("plugin", "2026-06-01T00:00:00.000Z")
    assert view["sourceErrors"] == [{"source": "down", "error": "no route"}]
    assert view["sourceSummary"][1] == {"source": "outside", "ok": True, "count": 2}
    [result] = view["results"]
    assert (result["fullName"], result["stars"], result["license"]) == ("acme/skills", 2000, "MIT")
