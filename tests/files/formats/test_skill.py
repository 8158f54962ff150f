import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.candidate import Needs
from capscout.core.errors import FormatError
from capscout.files.formats.skill import read_skill

CLEAN = "---\nname: tidy\ndescription: Tidies a table.\n---\nFirst\n\n---\nSecond\n"


def read(text):
    return read_skill(text.encode() if isinstance(text, str) else text, id="x", folder_name="dir")


def with_header(lines):
    return read(f"---\nname: tidy\n{lines}\n---\nThe steps.")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("---\n", "--- \n", 2),
        CLEAN.replace("name", "Name"),
        CLEAN.replace("Tidies a", ">-\n  Tidies\n  a"),
    ],
)
def test_how_a_file_was_saved_changes_nothing(text):
    assert read(text) == read(CLEAN)
    assert (read(text).name, read(text).body) == ("tidy", "First\n\n---\nSecond")


@pytest.mark.parametrize(
    "description", ["Use when: a table is untidy", "[beta] Tidies", "`tidy` it", '"Tidy" a table']
)
def test_prose_that_is_invalid_yaml_is_read_as_meant(description):
    skill = with_header(f"description: {description}\ntags: [Read]")
    assert (skill.description, skill.tags) == (description, ("Read",))
    assert "not valid YAML" in skill.notes[0]


def test_with_no_front_matter_the_folder_and_first_paragraph_serve():
    skill = read("# Title\n\nTidies\na table.\n\nMore.")
    assert (skill.name, skill.description) == ("dir", "Tidies a table.")
    assert "no front matter" in skill.notes[0]


def test_a_missing_name_and_a_long_description_are_only_noted():
    skill = read(f"---\ndescription: {'word ' * 300}\n---\n")
    assert (skill.name, len(skill.description), len(skill.notes)) == ("dir", 1499, 2)


def test_allowed_tools_grants_leave_and_is_no_requirement():
    assert with_header("allowed-tools: Read, Bash(git add:*)").needs is None


@pytest.mark.parametrize("comment", ["<!-- SPDX: MIT\n-->", "# Copyright Acme\n# MIT", "// Ours"])
def test_a_comment_above_the_front_matter_is_passed_over_and_noted(comment):
    skill = read(f"{comment}\n\n---\nname: tidy\ndescription: Tidies.\n---\nSteps.")
    assert (skill.name, skill.description, skill.body) == ("tidy", "Tidies.", "Steps.")
    assert "harness may not read it" in skill.notes[0]


def test_a_rule_under_a_title_opens_no_front_matter():
    assert read("# Tidy\n\n---\n\nTidies a table.").description == "Tidies a table."


def test_needs_come_from_every_dialect():
    skill = with_header(
        "version: 1.10\ncompatibility: Needs a GPU\nplatforms: [darwin, Linux]\n"
        "hooks: {Stop: [x]}\nmetadata:\n"
        '  openclaw: {"requires": {"bins": ["jq"], "env": ["API_KEY"]}}\n'
        "  hermes: {requires_tools: [web_search], tags: [tables]}"
    )
    assert (skill.version, skill.tags) == ("1.10", ("tables",))
    assert skill.needs == Needs(
        systems=["macos", "linux"],
        programs=["jq"],
        variables=["API_KEY"],
        tools=["web_search"],
        hooks=True,
        remark="Needs a GPU",
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("---\nname: tidy\n", "never ends"),
        ("---\nname: [tidy\n---\n", "not valid YAML at line 3"),
        ("---\n- a\n---\n", "key: value"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        pytest.param(f"---\na: {'[' * 500}\n---\n", "100 levels", id="deep"),
        pytest.param(f"---\na: {'x' * 200_000}\n---\n", "200,000 characters", id="long"),
    ],
)
def test_what_cannot_be_read_names_its_cause(data, cause):
    with pytest.raises(FormatError, match=cause):
        read(data)


@given(st.text("ab:-[]{}&*!|>#'\", \t\n"), st.sampled_from(["name", "metadata", "tags", "tools"]))
def test_any_header_keeps_the_body_or_is_refused_with_a_cause(value, key):
    try:
        outcome = read(f"---\n{key}: {value}\n---\nThe steps.").body
    except FormatError as error:
        outcome = str(error)
    assert outcome.endswith("The steps.") or "YAML" in outcome


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("---\nname: a\ndescription: b\n---\n", []),
        ("Only text", ["NO_FRONT_MATTER"]),
        ("<!-- c -->\n---\nname: a\n---\nText", ["COMMENT_ABOVE", "NO_DESCRIPTION"]),
        ("---\ndescription: b: c\npaths: src\n---\n", ["INVALID_YAML", "NO_NAME", "PATHS"]),
        (f"---\nname: a\ndescription: {'b' * 1025}\n---\n", ["LONG_DESCRIPTION"]),
    ],
)
def test_what_may_make_a_harness_skip_a_skill_is_given_as_codes(text, codes):
    skill = read_skill(text.encode(), id="x", folder_name="dir")
    assert list(skill.installation.obstacles) == codes
