import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.errors import FormatError
from capscout.files.formats.agent import read_agent

CARD = {
    "name": "Router",
    "description": "Plans routes.",
    "url": "https://agent.invalid",
    "capabilities": {"streaming": True, "pushNotifications": False},
    "skills": [{"id": "plan", "name": "Planner", "description": "Avoids tolls", "tags": ["maps"]}],
}


def read(header, file_name="helper.md"):
    return read_agent(f"---\n{header}\n---\nYou help.".encode(), id="x", file_name=file_name)


@pytest.mark.parametrize(
    ("header", "capabilities"),
    [
        ("description: Helps.", ("*",)),
        ("tools: Read, Bash(git:*)", ("Read", "Bash")),
        ("tools: ['read', 'github/*']", ("read", "github/*")),
        ("tools: []", ()),
        ("disallowedTools: Write, Bash(rm:*)", ("*", "!Write")),
        ("tools: {write: false, read: true}", ("*", "!write")),
    ],
)
def test_a_subagents_tools_are_its_capabilities(header, capabilities):
    assert read(header).capabilities == capabilities


def test_an_agent_with_no_name_takes_its_files():
    assert read("description: Plans.", "planner.agent.md").name == "planner"


@pytest.mark.parametrize(
    "header",
    [
        "metadata: {autonoetic: {agent: {id: a.default}, capabilities: [{type: NetworkAccess}]}}",
        "runtime: {engine: autonoetic}\nagent: {id: a.default}\ncapabilities: [NetworkAccess]",
    ],
)
def test_an_autonoetic_manifest_has_only_what_it_declares(header):
    agent = read(header)
    assert (agent.name, agent.capabilities) == ("a.default", ("NetworkAccess",))


def test_a_card_has_its_skills_and_the_features_that_are_on():
    agent = read_agent(json.dumps(CARD).encode(), id="x", file_name="agent-card.json")
    assert agent.capabilities == ("plan", "Planner", "streaming")
    assert ("maps" in agent.tags, "Avoids tolls" in agent.body) == (True, True)


def test_a_card_needs_a_name():
    with pytest.raises(FormatError, match="no name"):
        read_agent(b"[]", id="x", file_name="agent.json")


@given(
    st.sampled_from(["description", "skills", "capabilities", "version"]),
    st.recursive(
        st.none() | st.booleans() | st.integers(0, 9) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["id", "tags"]), inner),
        max_leaves=6,
    ),
)
def test_a_field_of_the_wrong_type_does_not_lose_a_card(key, value):
    data = json.dumps({**CARD, key: value}).encode()
    assert read_agent(data, id="x", file_name="agent.json").name == "Router"
