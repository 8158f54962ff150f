import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capscout.core.errors import FormatError
from capscout.files.formats import editing
from capscout.files.formats.documents import read_json, read_toml
from capscout.files.formats.editing import remove_value, set_value, value_at

SERVER = {"command": "npx", "args": ["-y", "a b", "🎉"], "env": {"A": "${A}"}}
JSON_FILES = [
    b"{}\n",
    b'{"a": 1}',
    b'{ "a": 1, }',
    b'{"servers": {"old": 1,},}',
    b'{\n  "a": 1\n}\n',
    b'{\n\t"a": [1, {"b": "}"}], // why\n\t/* "servers": {} */\n}\n',
    b'// top\n{\n    "a": "//not a comment" // why\n    // last\n}\n',
    b'\xef\xbb\xbf{\r\n  "servers": {\r\n    "old": {} // mine\r\n  },\r\n  "z": 1\r\n}\r\n',
    b"{\n  // nothing yet\n}\n",
    b"{ servers: { 'old': 1 } }",
]
TOML_FILES = [
    b"",
    b'# top\nmodel = "x" # why\n',
    b'model = "x"\r\n\r\n[servers.old] # mine\r\ncommand = "y"\r\n',
    b'[servers.old]\ncommand = "y"\n\n# about b\n[b]\nc = 1\n',
    b'[servers.old]\ncommand = "y"\n[b]\nc = 1\n[servers.older]\ncommand = "z"\n',
    b'servers = { old = { command = "y" } }\n',
    b'servers.old.command = "y"\nmodel = "x"\nsandbox_mode = "read-only"\n',
    b'model = "x"\nservers.a.b = 1\nlimit = nan\nservers.c.d = 2\n[t]\nu = 1979-05-27\n',
    b'[servers]\nold.command = "y"\nother = 1\n',
]


def written(document):
    return json.dumps(document, sort_keys=True, default=str)


def without_the_server(data, toml=False):
    data = remove_value(data, ["servers", "new"], toml=toml)
    has_others = value_at(data, ["servers"], toml=toml)
    return data if has_others else remove_value(data, ["servers"], toml=toml)


@pytest.mark.parametrize("before", JSON_FILES)
def test_a_json_value_is_set_once_and_removed_without_a_trace(before):
    after = set_value(before, ["servers", "new"], SERVER)
    expected = read_json(before)
    expected.setdefault("servers", {})["new"] = SERVER
    assert read_json(after) == expected
    assert set_value(after, ["servers", "new"], SERVER) == after
    assert without_the_server(after) == before


@pytest.mark.parametrize("before", TOML_FILES)
def test_a_toml_value_is_set_and_removed_with_every_comment_kept(before):
    after = set_value(before, ["servers", "new"], SERVER, toml=True)
    expected = read_toml(before)
    expected.setdefault("servers", {})["new"] = SERVER
    assert written(read_toml(after)) == written(expected)
    undone = without_the_server(after, toml=True)
    assert undone.split() == before.split()


def test_removing_a_toml_table_keeps_the_comment_above_the_next():
    before = b'[servers.a]\nx = 1\n[servers.a.env]\nA = "1"\n\n# about b\n[b]\nc = 1\n'
    assert remove_value(before, ["servers", "a"], toml=True) == b"# about b\n[b]\nc = 1\n"


def test_new_json_follows_the_files_indent_and_line_endings():
    after = set_value(b'{\r\n\t"a": 1 // one\r\n}\r\n', ["b", 0], "c")
    assert after == b'{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t"c"\r\n\t]\r\n}\r\n'


@pytest.mark.parametrize("before", [b"", b" \n", b"// only a comment"])
def test_a_file_with_no_value_yet_becomes_an_object(before):
    after = set_value(before, ["a"], 1)
    assert read_json(after) == {"a": 1}
    assert before.strip() in after


def test_list_items_are_added_replaced_and_removed():
    data = set_value(b'{"a": ["x"]}', ["a", 1], "y")
    data = set_value(data, ["a", 0], "w")
    assert data == b'{"a": ["w", "y"]}'
    assert remove_value(data, ["a", 0]) == b'{"a": ["y"]}'
    assert value_at(data, ["a", 2]) is None


def test_a_key_written_twice_is_removed_twice():
    assert remove_value(b'{"a": 1, "b": 2, "a": 3}', ["a"]) == b'{"b": 2}'


@pytest.mark.parametrize(
    ("before", "cause"),
    [(b'{"a": [', "not valid JSON"), (b'{"a": 1}', "a is not a table"), (b"[]", "not a table")],
)
def test_a_file_of_another_shape_is_refused(before, cause):
    with pytest.raises(FormatError, match=cause):
        set_value(before, ["a", "b"], 1)


values = st.recursive(
    st.none() | st.integers(-9, 9) | st.text('a"\\/*,{}[]: é', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.sampled_from("abc"), values),
    st.sampled_from("abc"),
    values,
    st.sampled_from([None, 2, "\t"]),
)
def test_edits_agree_with_those_of_a_dictionary(document, key, value, indent):
    data = json.dumps(document, indent=indent).encode()
    assert json.loads(set_value(data, [key], value)) == document | {key: value}
    document.pop(key, None)
    assert json.loads(remove_value(data, [key])) == document


def test_a_new_json_key_can_go_in_front_of_another():
    assert set_value(b'{"a": 1, "c": 3}', ["b"], 2, before="c") == b'{"a": 1, "b": 2, "c": 3}'
    assert set_value(b'{\n "c": 3\n}', ["b"], 2, before="c") == b'{\n "b": 2,\n "c": 3\n}'


def test_an_edit_that_would_change_anything_else_is_refused(monkeypatch):
    monkeypatch.setattr(editing, "_set_in_json", lambda *_: '{"b": 2}')
    monkeypatch.setattr(editing, "_remove_in_json", lambda *_: "{}")
    with pytest.raises(FormatError, match="cannot be changed safely"):
        set_value(b'{"a": 1}', ["b"], 2)
    with pytest.raises(FormatError, match="cannot be changed safely"):
        remove_value(b'{"a": 1, "b": 2}', ["b"])


TOP_LINES = [
    "m = 1",
    "# c",
    "servers.a.x = 1",
    "servers.a.y = [1]",
    "servers.b = {x = 1}",
    "t.u = 1",
]
TABLES = ["[z]\nv = 1", "[servers.c]\nx = 1\n# c", "[servers.a.env]\nA = '1'", "[[r]]\nw = 1"]


@given(
    st.lists(st.sampled_from(TOP_LINES), unique=True),
    st.lists(st.sampled_from(TABLES), unique=True),
    st.sampled_from(["new", "a", "b", "c"]),
)
@settings(max_examples=80)
def test_toml_edits_agree_with_those_of_a_dictionary_in_any_layout(lines, tables, name):
    before = "\n".join([*lines, *tables, ""]).encode()
    expected = read_toml(before)
    expected.setdefault("servers", {})[name] = SERVER
    after = set_value(before, ["servers", name], SERVER, toml=True)
    assert read_toml(after) == expected
    del expected["servers"][name]
    for data in (before, after):
        assert {"servers": {}} | read_toml(
            remove_value(data, ["servers", name], toml=True)
        ) == expected
