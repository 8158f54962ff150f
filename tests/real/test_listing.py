"""What capscout says of each harness's skills is what that harness sends to the model."""

import json
import re
import shlex
from itertools import combinations

import pytest

from tests.harnesses.machine import page
from tests.real.programs import PROGRAMS

FOLDERS = [
    f"{start}{folder}"
    for start in ("", "~/")
    for folder in (
        *(".agents", ".claude", ".codex", ".copilot", ".cursor", ".gemini", ".github"),
        *(".opencode", ".config/agents", ".config/opencode"),
    )
]
ODD_FILES = {
    "bom/SKILL.md": "\ufeff" + page("zz-bom"),
    "colon/SKILL.md": page("zz-colon", "Use when: asked"),
    "comment/SKILL.md": "<!-- A remark -->\n" + page("zz-comment"),
    "crlf/SKILL.md": page("zz-crlf").replace("\n", "\r\n"),
    "long/SKILL.md": page("zz-long", "word " * 300),
    "lower/skill.md": page("zz-lower"),
    "no-description/SKILL.md": "---\nname: zz-no-description\n---\nSteps.\n",
    "no-header/SKILL.md": "Steps.\n",
    "no-name/SKILL.md": "---\ndescription: Does a job.\n---\nSteps.\n",
    "off/SKILL.md": page("zz-off"),
    "paths/SKILL.md": page("zz-paths", more='paths: "*.rs"\n'),
}
SWITCHES = {
    "claude-code": ("~/.claude/settings.json", {"skillOverrides": {"zz-off": "off"}}),
    "gemini-cli": ("~/.gemini/settings.json", {"skills": {"disabled": ["zz-off"]}}),
    "github-copilot": ("~/.copilot/settings.json", {"disabledSkills": ["zz-off"]}),
    "opencode": ("~/.config/opencode/opencode.json", {"permission": {"skill": {"*-off": "deny"}}}),
}
# OpenCode reads namesakes side by side and keeps the last to finish, so it has no sure order.
RIVAL_FOLDERS = {
    "claude-code": [".claude", "~/.claude"],
    "codex": [".agents", "~/.codex"],
    "gemini-cli": [".agents", ".gemini", "~/.agents", "~/.gemini"],
    "github-copilot": [".agents", ".claude", ".github", "~/.agents", "~/.copilot"],
}


def tag(folder):
    return re.sub(r"\W+", "-", folder.replace("~", "user")).strip("-")


def marks(text):
    return set(re.findall(r"zz-[\w-]+", text))


def lay_out_skills(sandbox, harness):
    for folder in FOLDERS:
        sandbox.skill(f"{folder}/skills/zz-in-{tag(folder)}")
        sandbox.skill(f"{folder}/skills/category/zz-below-{tag(folder)}")
        sandbox.write(
            f"{folder}/commands/zz-command-{tag(folder)}.md",
            "---\ndescription: Does a job.\n---\nSteps.\n",
        )
    for file, text in ODD_FILES.items():
        sandbox.write(f"{sandbox.program.skills}/zz-{file}", text)
    for number, pair in enumerate(combinations(RIVAL_FOLDERS.get(harness, ()), 2)):
        for folder in pair:
            description = "Wins." if harness == "codex" else f"zz-wins-{number}-{tag(folder)}"
            sandbox.skill(f"{folder}/skills/zz-rival-{number}", description)
    if harness == "codex":
        config = sandbox.path("~/.codex/config.toml")
        config.write_text(
            f'{config.read_text()}[[skills.config]]\nname = "zz-off"\nenabled = false\n'
        )
        sandbox.skill(".agents/skills/zz-explicit")
        policy = "policy:\n  allow_implicit_invocation: false\n"
        sandbox.write(".agents/skills/zz-explicit/agents/openai.yaml", policy)
    else:
        sandbox.merge(*SWITCHES[harness])


@pytest.mark.parametrize("harness", PROGRAMS)
def test_list_names_the_skills_that_the_harness_offers(sandbox, harness):
    lay_out_skills(sandbox, harness)
    request = sandbox.converse("hello there").first_request
    if harness == "gemini-cli":  # It also sends the tree of the project's folders.
        request = request.partition("<available_skills>")[2].partition("</available_skills>")[0]
    listed = json.loads(sandbox.capscout("list", "--json", "--kind=skill", "--for", harness))
    offered = [each for each in listed["candidates"] if not each.get("person_only")]
    assert marks(request) == marks(" ".join(f"{s['name']} {s['description']}" for s in offered))
    assert "zz-crlf" in marks(request)


@pytest.mark.parametrize(
    ("harness", "model", "fitting", "too_many"),
    [
        ("claude-code", None, 66, 80),
        ("claude-code", "claude-sonnet-4-5", 3, 9),
        ("github-copilot", None, 33, 41),
        ("codex", None, 470, 570),
    ],
)
def test_the_doctor_knows_when_the_listing_is_cut(sandbox, harness, model, fitting, too_many):
    sandbox.environment |= {"ANTHROPIC_MODEL": model} if model else {}
    mark = "zz-" if harness == "codex" else "Described"
    for count in (fitting, too_many):
        for number in range(count):
            words = " ".join(f"w{number:03}x{n:03}" for n in range(1 if harness == "codex" else 33))
            sandbox.skill(f"{sandbox.program.skills}/zz-{number:04}", f"Described {words}")
        request, budget = sandbox.converse("hello there").first_request, sandbox.doctor()["budget"]
        sent = len(re.findall(f"(?m)^- {mark}" if harness == "codex" else mark, request))
        assert (sent == count, budget["ok"]) == (count == fitting,) * 2
    assert ("shelve" in budget["mend"]) == (harness != "codex")
    if harness == "claude-code":
        _, _, flag, *names = shlex.split(budget["mend"])
        sandbox.capscout("shelve", flag, *names)
        request = sandbox.converse("hello there").first_request
        assert (flag, len(marks(request))) == ("--in-place", too_many)
        assert request.count(mark) == too_many - len(names)
