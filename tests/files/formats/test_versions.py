import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from semver import Version

from capscout.core.errors import FormatError
from capscout.files.formats.versions import Range, choose_version


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("^1.2.3", "1.9.0", "2.0.0"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("~1.2", "1.2.9", "1.3.0"),
        (">= 18", "22.1.0", "17.9.9"),
        (">18", "19.0.0", "18.9.0"),
        ("<=1.2", "1.2.9", "1.3.0"),
        (">=18 <23", "22.9.0", "23.0.0"),
        ("1.x || 2.0.0 - 2.4", "2.4.7", "2.5.0"),
        ("*", "0.0.1", "1.0.0-rc.1"),
        (">=1.0.0-beta.1", "1.0.0-beta.2", "1.1.0-beta.1"),
    ],
)
def test_a_range_means_what_it_does_to_npm(text, inside, outside):
    assert Version.parse(inside) in Range(text)
    assert Version.parse(outside) not in Range(text)


def test_versions_are_compared_as_numbers():
    assert choose_version(["1.9.0", "1.10.0", "junk"]) == "1.10.0"


def test_a_pre_release_or_a_deprecated_version_is_the_last_resort():
    versions = ["1.0.0", "1.1.0", "2.0.0-rc.1"]
    assert choose_version(versions, deprecated={"1.1.0"}, latest="2.0.0-rc.1") == "1.0.0"
    assert choose_version(["2.0.0-rc.1"]) == "2.0.0-rc.1"
    assert choose_version(["1.0.0"], deprecated={"1.0.0"}) == "1.0.0"


@given(st.text(alphabet="0123.x*^~<>=|- v+a", max_size=20))
def test_any_text_is_a_range_or_is_refused(text):
    with contextlib.suppress(FormatError):
        assert choose_version(["1.2.3"], within=Range(text)) in ("1.2.3", None)
