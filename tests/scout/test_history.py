import json
import re
import stat

import pytest
from attrs import evolve

from capscout import CapscoutError, Report, Settings, discover
from capscout.scout.history import saved_candidate
from capscout.store import record_outcome, save_report
from tests.making import EXACT, TASK, here, outside, popular, search, thing, write_skill


async def test_a_report_is_private_and_its_name_has_no_word_of_the_task():
    report = await search(outside(popular()))
    path = save_report(evolve(report, query="connect with password hunter2"))
    assert re.fullmatch(r"[0-9a-f]{16}\.json", path.name)
    assert path != save_report(evolve(report, query="connect with password hunter2?"))
    modes = [stat.S_IMODE(each.stat().st_mode) for each in (path, *path.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]


async def test_a_report_under_its_old_name_opens_until_the_task_is_saved_again():
    report = await search(outside(popular()))
    path = save_report(report)
    path.rename(path.with_name(f"extract-tables-from-a-pdf-{path.name}"))
    assert saved_candidate(report.best.candidate.id, Settings()).pin == report.best.candidate.pin
    assert [save_report(report)] == list(path.parent.iterdir())


async def test_a_saved_report_is_the_report_and_gives_back_its_candidates():
    report = await search(outside(popular()))
    path = save_report(report)
    assert Report.from_dict(json.loads(path.read_text())) == report
    assert (
        saved_candidate("github:ACME/skills/pdf-tables", Settings()).pin
        == report.best.candidate.pin
    )
    assert saved_candidate("npm:other", Settings()) is None


async def test_a_data_folder_that_cannot_be_written_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CapscoutError, match="cannot be written"):
        save_report(await search(here(thing())), settings=Settings(data_dir=tmp_path / "file"))


async def test_a_recorded_outcome_shows_in_later_searches(capscout_isolated):
    folder = write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)
    record_outcome(f"file:{folder}", TASK, worked=False)
    [adjustment] = (await discover(TASK)).best.breakdown.adjustments
    assert (adjustment.points, adjustment.reason) == (-0.25, "worked on 0 of 1 similar task")


async def test_a_damaged_outcome_file_is_reported_and_left_alone():
    path = Settings().data_dir / "outcomes.json"
    path.parent.mkdir()
    path.write_text("{broken")
    assert [error.path for error in (await discover(TASK)).source_errors] == [str(path)]
    with pytest.raises(CapscoutError, match="damaged"):
        record_outcome("a", TASK, worked=True)
    assert path.read_text() == "{broken"
