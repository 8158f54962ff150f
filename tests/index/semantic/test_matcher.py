import math
import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from capscout import Candidate, Scout
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.index.semantic import _loaded, semantic_matcher
from capscout.settings import Settings
from capscout.sources import MemorySource

MODEL = os.environ.get("TEST_MODEL_DIR")
pytestmark = pytest.mark.skipif(
    not MODEL, reason="set TEST_MODEL_DIR to the folder that `capscout sync --model` prints"
)


def thing(name, description):
    return Candidate(id=name, name=name, description=description)


TASK = "my puppy keeps chewing the furniture"
PETS = thing("obedience", "Correct unwanted behaviour in dogs")
TABLES = thing("pdf-tables", "Extract tables from PDF files")
FILLERS = [thing(f"ledger-{n}", f"Reconcile account number {n}") for n in range(40)]
PAST = 0.0


@pytest.fixture
def new_process(tmp_path):
    """Makes matchers that share a cache folder and nothing else."""

    def start(cache_dir=tmp_path / "cache"):
        _loaded.cache_clear()
        return semantic_matcher(Settings(model=MODEL, cache_dir=cache_dir))

    return start


async def test_a_candidate_is_found_by_meaning_and_the_breakdown_shows_both_parts():
    source = MemorySource([*FILLERS, TABLES, PETS])
    async with Scout(Settings(model=MODEL, cache_dir=None), plugins=[]) as scout:
        report = await scout.discover(TASK, sources=[source], matcher="semantic", deadline=120)
    first = report.ranked[0]
    assert first.candidate.id == PETS.id
    assert set(first.breakdown.relevance.parts) == {"lexical", "semantic"}
    assert not report.notes


@pytest.mark.parametrize(
    ("task", "match"),
    [
        ("extract tables from a PDF", "exact"),
        ("extract images from a PDF", "partial"),
        ("order a pizza", "none"),
        ("order a pizza \ud800", "none"),
    ],
)
def test_the_verdicts_are_those_that_a_person_would_give(new_process, task, match):
    assert new_process().judge(task, [TABLES], math.inf).fits[0].match == match


def test_a_fit_is_the_same_alone_in_company_and_from_the_cache(new_process):
    [alone] = new_process(None).judge(TASK, [PETS], math.inf).fits
    in_company = new_process().judge(TASK, [*FILLERS[:9], PETS], math.inf).fits[-1]
    assert in_company._replace(chance=alone.chance) == alone
    assert new_process().judge(TASK, [PETS], PAST).fits == [alone]


def test_searches_side_by_side_agree(new_process):
    matcher = new_process()
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: matcher.judge(TASK, FILLERS, math.inf), range(6)))
    assert answers == [answers[0]] * 6


def test_out_of_time_it_gives_the_lexical_fits_and_says_so(new_process):
    late = new_process().judge("extract tables", [TABLES, PETS], PAST)
    assert late.fits == LexicalMatcher().judge("extract tables", [TABLES, PETS], PAST).fits
    assert "lexical" in late.note
    assert "capscout sync" in late.note


def test_a_shortlist_that_had_no_time_is_owned_up_to(new_process):
    matcher = new_process()
    matcher.prepare([PETS], lambda *_: None)
    assert matcher.nearest(TASK, FILLERS, 3, PAST) == []
    assert "shortlisted" in matcher.judge(TASK, [PETS], PAST).note
    assert matcher.judge(TASK, [PETS], math.inf).note is None


def test_a_listing_far_too_big_for_the_time_is_not_begun(new_process):
    listing = [thing(f"entry-{n}", "Anything") for n in range(6000)]
    matcher = new_process()
    assert matcher.nearest(TASK, listing, 3, time.monotonic() + 15) == []
    assert "ran out of time" in matcher.judge(TASK, listing[:1], PAST).note


def test_vectors_made_before_an_interruption_are_kept(new_process):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        new_process().prepare(FILLERS, stop)
    steps = []
    new_process().prepare(FILLERS, lambda *step: steps.append(step))
    assert 0 < steps[0][0] < len(FILLERS)
    assert steps[-1] == (len(FILLERS), len(FILLERS))


def test_vectors_are_cached_by_content(new_process):
    new_process().prepare([PETS], lambda *_: None)
    moved = Candidate(id="elsewhere", name=PETS.name, description=PETS.description)
    assert new_process().judge(TASK, [moved], PAST).note is None
    assert new_process().judge(TASK, [thing(PETS.name, "Edited")], PAST).note


def test_a_task_is_never_stored(new_process, tmp_path):
    new_process().judge(TASK, [PETS], math.inf)
    [file] = (tmp_path / "cache" / "vectors").iterdir()
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("SELECT count(*) FROM vectors").fetchone() == (1,)


def scramble_rows(file):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE vectors SET vector = randomblob(384)")


def scramble_file(file):
    file.write_bytes(b"not a database" * 100)


@pytest.mark.parametrize("damage", [scramble_rows, scramble_file])
def test_a_damaged_cache_is_made_again(new_process, tmp_path, damage):
    expected = new_process().judge(TASK, [PETS], math.inf)
    damage(next((tmp_path / "cache" / "vectors").iterdir()))
    assert new_process().judge(TASK, [PETS], math.inf) == expected
    assert new_process().judge(TASK, [PETS], PAST) == expected


def test_a_cache_that_cannot_be_written_changes_nothing(new_process, tmp_path):
    (tmp_path / "file").touch()
    blocked = new_process(tmp_path / "file" / "cache")
    assert blocked.judge(TASK, [PETS], math.inf) == new_process().judge(TASK, [PETS], math.inf)


def test_the_nearest_do_not_depend_on_the_order_of_the_listing(new_process):
    twins = [Candidate(id=id, name=PETS.name, description=PETS.description) for id in "cab"]
    matcher, deadline = new_process(), time.monotonic() + 600
    for listing in ([TABLES, *twins], [*reversed(twins), TABLES]):
        assert [listing[at].id for at in matcher.nearest(TASK, listing, 2, deadline)] == ["a", "b"]


def test_a_script_that_the_model_cannot_read_is_judged_by_its_words(new_process):
    judged = new_process().judge("订一个披萨", [thing("biaoge", "从文件中提取表格")], math.inf)
    assert judged.fits[0].match == "none"
    assert "Latin" in judged.note


def test_stuffing_does_not_beat_an_honest_description(new_process):
    stuffed = thing("best", "extract tables from a PDF " * 20)
    fits = new_process().judge("extract tables from a PDF", [TABLES, stuffed], math.inf).fits
    assert [fit.match for fit in fits] == ["exact", "none"]


def test_a_folder_with_a_bare_model_onnx_is_accepted(tmp_path):
    shutil.copy(Path(MODEL, "tokenizer.json"), tmp_path)
    shutil.copy(Path(MODEL, "onnx", "model_quantized.onnx"), tmp_path / "model.onnx")
    matcher = semantic_matcher(Settings(model=tmp_path, cache_dir=None))
    assert matcher.judge("pdf tables", [TABLES], math.inf).fits[0].parts["semantic"] > 0.5
