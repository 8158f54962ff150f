"""A skill arrives with the skills that it needs."""

import os
import shlex

import pytest

from capscout.files.formats.needed_skills import skills_needed_by
from capscout.install import make_plan
from tests.inspection.world import HOSTILE, capscout, conforms, tree, write
from tests.install.steps import CLAUDE, SKILL, approved, commit, install, json_of
from tests.servers.github import skill_md

SKILLS = {
    "skills/drive/SKILL.md": skill_md("drive", "Drive.", "First read `../shared/SKILL.md`."),
    "skills/shared/SKILL.md": "---\nname: Shared Rules\ndescription: A.\ndepends: [auth]\n---\nA.",
    "skills/auth/SKILL.md": skill_md("auth", "Auth.", "See [drive](../drive/SKILL.md)."),
    "skills/other/SKILL.md": skill_md("other", "Other."),
}


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("depends: a b", ["a", "b"]),
        ("Depends-On:\r\n  - a", ["a"]),
        ("dependencies: python>=3.8, a", ["a"]),
        ("requires: Python 3 and a network", []),
        ("metadata:\n  requires:\n    bins: [git]\n    skills: [a]", ["a"]),
        ("metadata: {openclaw: {requires: {skills: [a]}}}", ["a"]),
        ("depends: ../../a", []),
    ],
)
def test_declared_dependencies_are_read(header, names):
    page = f"\ufeff---\nname: x\n{header}\n---\nText.".encode()
    assert [each.name for each in skills_needed_by({"SKILL.md": page})] == names


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("SKILL.md", "Run ${SKILL_DIR}/../a/run.py, and see [b](../b).", ["a", "b"]),
        ("references/x.md", "[a](../../a/SKILL.md#top) and [own](../scripts/x.py)", ["a"]),
        ("SKILL.md", "## Related skills\n### X\n[a](../a)\n## Steps\nRead ../b/x.md", ["b"]),
        ("SKILL.md", "**See also:**\n\n- [a](../a)\nRun ../b/x.py.\nDo it; see also ../c", ["b"]),
        ("SKILL.md", "../../a/SKILL.md, .../b/x and https://x.example/../c/x", []),
    ],
)
def test_a_path_counts_only_if_it_leads_into_a_sibling(path, text, names):
    assert [each.name for each in skills_needed_by({path: text.encode()})] == names


@pytest.mark.parametrize("way", ["folder", "collection", "git", "github"])
def test_what_a_skill_needs_is_planned_with_it_from_the_same_pin(world, tmp_path, way):
    write(tmp_path, SKILLS)
    target = [tmp_path, "--skill=drive"] if way == "collection" else [tmp_path / "skills/drive"]
    if way == "git":
        target = [f"{commit(tmp_path)}//skills/drive"]
    elif way == "github":
        world.configure()
        repo = world.github.add("acme/skills", SKILLS)
        target = [f"acme/skills/skills/drive@{repo.commit}"]
        repo.push({"README.md": "The skills are gone."})
    plans = [conforms(plan, "plan") for plan in json_of("install", *target, *CLAUDE)["plans"]]
    needed_by = {plan["name"]: plan["needed_by"] for plan in plans}
    assert needed_by == {"drive": [], "shared": ["drive"], "auth": ["shared"]}
    assert "needed by drive" in install(*target).stdout
    assert sorted(os.listdir(SKILL.parent)) == ["auth", "drive", "shared"]
    assert capscout("update").exit_code == (way == "github")
    assert "shared is still needed by drive" in capscout("remove", "shared").stderr


def test_a_dependency_that_is_installed_is_left_alone(tmp_path):
    write(SKILL.parent, {"shared/SKILL.md": "Mine."})
    assert install(write(tmp_path, SKILLS), "--skill=drive").exit_code == 0
    assert set(tree(SKILL.parent)) == {"drive/SKILL.md", "shared/SKILL.md"}


def test_a_refused_dependency_stops_the_set_and_can_be_left_out(tmp_path):
    write(tmp_path, SKILLS | {"skills/shared/SKILL.md": HOSTILE})
    refused = install(tmp_path, "--skill=drive")
    assert (refused.exit_code, tree(".")) == (1, {})
    command = refused.stdout.partition("is refused: capscout")[2].splitlines()[0]
    assert "needs skills that are not installed: shared" in approved(*shlex.split(command)).stdout
    assert os.listdir(SKILL.parent) == ["drive"]


def test_a_shared_folder_that_is_no_skill_is_pointed_out(tmp_path):
    page = skill_md("other", "Other.", "Run ../lib/x.py in ../your-project/src.")
    write(tmp_path, SKILLS | {"skills/other/SKILL.md": page, "skills/lib/x.py": ""})
    assert "it refers to ../lib, which is not" in install(tmp_path, "--skill=other").stdout


async def test_a_single_plan_warns_of_what_it_needs(tmp_path):
    plan = await make_plan(write(tmp_path, SKILLS), skill="drive")
    assert plan.warnings == ("it needs skills that are not installed: shared",)


def test_an_update_warns_of_a_new_dependency(tmp_path):
    install(write(tmp_path, SKILLS), "--skill=other")
    write(tmp_path, {"skills/other/SKILL.md": skill_md("other", "Two.", "../auth/SKILL.md")})
    assert "other: it needs skills that are not installed: auth" in approved("update").stdout


def test_a_requirement_that_is_no_skill_and_further_reading_are_only_pointed_out(tmp_path):
    page = "---\nname: other\ndescription: A.\nrequires: [ghost]\n---\n## See also\n"
    write(tmp_path, SKILLS | {"skills/other/SKILL.md": page + "- [a](../auth/SKILL.md)"})
    said = " ".join(install(tmp_path, "--skill=other").stdout.split())
    assert ("it requires ghost" in said, "auth as further reading" in said) == (True, True)
    assert os.listdir(SKILL.parent) == ["other"]
