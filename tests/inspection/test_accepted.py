import json
import shlex
from datetime import date

from capscout import Settings
from capscout.inspection.accepted import read_accepted
from tests.inspection.world import DOWNLOAD_AND_RUN, HOSTILE, capscout, conforms, write
from tests.install.steps import CLAUDE, SKILL, install, json_of

WHY = "--reason=Our own installer"


def test_an_overruled_finding_lets_those_bytes_be_installed_and_its_reason_is_shown(tmp_path):
    write(tmp_path, {"skills/pdf/SKILL.md": HOSTILE})
    told = install(tmp_path).stdout.partition("overrule it: capscout")[2].splitlines()[0]
    assert capscout(*shlex.split(told)).exit_code == 2
    assert capscout(*shlex.split(told.replace("WHY", "'Our own installer'"))).exit_code == 0
    inspected = conforms(json_of("inspect", tmp_path), "inspection")
    assert (inspected["verdict"], "Our own" in inspected["findings"][0]["overruled"]) == (
        "pass",
        True,
    )

    digest = json_of("install", tmp_path, *CLAUDE)["digest"]
    assert "Our own installer" in install(tmp_path).stdout
    assert "Our own installer" in capscout("audit").stdout
    assert json_of("audit")["verdict"] == "pass"
    write(SKILL, {"SKILL.md": HOSTILE + "More."})
    assert json_of("audit")["verdict"] == "reject"

    saved = Settings().data_dir / "accepted.json"
    saved.write_text(saved.read_text().replace("Our own", "Their"))
    assert json_of("install", tmp_path, *CLAUDE, "--replace")["digest"] != digest


def test_it_can_be_for_one_rule_and_can_expire():
    write(SKILL, {"SKILL.md": HOSTILE, "tool": b"\x7fELF\0\0"})
    assert capscout("accept", "pdf-forms", WHY, "--until=2001-01-01").exit_code == 2
    capscout("accept", "pdf-forms", WHY, "--until=2999-01-01", "--rule=download-and-run")
    assert json_of("audit")["verdict"] == "caution"
    assert [len(read_accepted(Settings(), date(2999, 1, day))) for day in (1, 2)] == [1, 0]
    assert json.loads((Settings().data_dir / "accepted.json").read_text())["version"] == 2


def test_repeats_of_one_rule_are_folded(tmp_path):
    shown = capscout("inspect", write(tmp_path, {"a.sh": f"{DOWNLOAD_AND_RUN}\n" * 3})).stdout
    assert (shown.count("download-and-run"), "also at a.sh:2 and a.sh:3" in shown) == (1, True)


def test_accepting_keeps_the_comments_and_other_keys_of_a_teams_file():
    write(SKILL, {"SKILL.md": HOSTILE, "tool": b"\x7fELF\0\0"})
    text = '{\r\n  // Ask Security first.\r\n  "owner": "us",\r\n  "accepted": []\r\n}\r\n'
    file = write(".", {"team.json": text}) / "team.json"
    for options in (["--rule=download-and-run"], ["--until=2999-01-01"]):
        assert capscout("accept", "pdf-forms", WHY, "--accepted", file, *options).exit_code == 0
    assert json_of("audit", "--accepted", file)["verdict"] == "pass"
    assert file.read_bytes().startswith(text.partition("[")[0].encode())
