import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.errors import FormatError
from capscout.files.formats.documents import read_json, read_toml, read_yaml

LAUGHS = "a0: &a0 [ha, ha]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 14)
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text("ab :#-é"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("abc"), inner),
    max_leaves=10,
)


def test_json_may_have_a_bom_comments_and_trailing_commas():
    data = b'\xef\xbb\xbf{\r\n// note\r\n"url": "http://a/*b*/", /* x */ "n": [1,],}'
    assert read_json(data) == {"url": "http://a/*b*/", "n": [1]}


def test_yaml_keeps_dates_and_words_as_text():
    assert read_yaml(b"a: no\nb: 2025-13-01\nc: 3") == {"a": "no", "b": "2025-13-01", "c": 3}


def test_yaml_aliases_work_within_the_limit():
    assert read_yaml(b"a: &x {k: v}\nb: {<<: *x}") == {"a": {"k": "v"}, "b": {"k": "v"}}


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_json, '{\n"key": hunter2}'),
        (read_toml, "\nkey = hunter2"),
        (read_yaml, "\nkey: *hunter2"),
        (read_yaml, "\nkey: !hunter2 x"),
    ],
)
def test_an_error_names_the_line_and_quotes_nothing(read, text):
    with pytest.raises(FormatError, match="line 2") as raised:
        read(text.encode())
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("read", "text", "limit"),
    [
        pytest.param(read_json, "[" * 100_000, "100 levels", id="json"),
        pytest.param(read_toml, "a = " + "[" * 100_000, "100 levels", id="toml"),
        pytest.param(read_toml, "a." * 100_000 + "b = 1", "100 levels", id="dotted"),
        pytest.param(read_toml, "b = {" + "a . 'b'." * 100_000, "100 levels", id="unfinished"),
        pytest.param(read_yaml, "[" * 100_000, "100 levels", id="flow"),
        pytest.param(read_yaml, "- " * 101 + "x", "100 levels", id="block"),
        pytest.param(read_yaml, LAUGHS, "aliases", id="aliases"),
        pytest.param(read_yaml, "a: &a [*a]", "aliases", id="endless"),
    ],
)
def test_a_document_past_a_limit_is_refused(read, text, limit):
    with pytest.raises(FormatError, match=limit):
        read(text.encode())


@given(VALUES)
def test_values_come_back_whole(value):
    data = json.dumps(value).encode()
    assert read_json(data) == read_yaml(data) == value


@given(st.binary() | st.text("[]{}:,-&*!?=\"'\n a1.<").map(str.encode))
def test_rubbish_raises_nothing_but_a_format_error(data):
    for read in (read_json, read_toml, read_yaml):
        with suppress(FormatError):
            assert read(data) == read(b"\xef\xbb\xbf" + data)


def test_half_an_emoji_in_json_spoils_only_itself():
    assert read_json(json.dumps(["🙂 \\ud83d \ud83d"]).encode()) == ["🙂 \\ud83d \ufffd"]
