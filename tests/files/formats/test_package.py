import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.files.formats.package import read_package


def package(files):
    return read_package({path: text.encode() for path, text in files.items()})


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("package.json", '\ufeff{"dependencies": {"a": "1"}, "devDependencies": {"b": "1"}}', "a"),
        ("pyproject.toml", '[project]\ndependencies = ["Py_PDF[all]>=3", "x"]', "py-pdf x"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3"\nrich = "*"', "rich"),
        ("scripts/requirements.txt", "\ufeffa==1\r\n# b\r\n--no-index\r\nc ; os_name", "a c"),
        ("Cargo.toml", '[dependencies]\nserde = "1"', "serde"),
        (
            "go.mod",
            "go 1.22\rrequire a/b v1.0.0\r\nrequire (\n c v2.0.0\n d v1 // indirect\n)",
            "a/b c",
        ),
    ],
)
def test_dependencies_are_those_needed_to_run(path, text, names):
    assert package({path: text}).dependencies == tuple(names.split())


def test_a_broken_manifest_makes_dependencies_unknown_and_is_named():
    read = package({"package.json": "{", "requirements.txt": "a"})
    assert read.dependencies is None
    assert "package.json" in read.faults[0]


@pytest.mark.parametrize(
    "files",
    [{"binding.gyp": ""}, {"lib/a.node": ""}, {"package.json": '{"dependencies": {"nan": "2"}}'}],
)
def test_native_code_is_noticed(files):
    assert package(files).native
    assert not package({"index.js": ""}).native


@pytest.mark.parametrize(
    ("files", "licence"),
    [
        ({"package.json": '{"license": {"type": "ISC"}}'}, "ISC"),
        ({"package.json": '{"license": "UNLICENSED"}'}, ""),
        ({"LICENSE.txt": "SPDX-License-Identifier: Apache-2.0\r\n"}, "Apache-2.0"),
        ({"licence": "All rights reserved."}, "see licence"),
    ],
)
def test_the_licence_comes_from_a_manifest_or_its_file(files, licence):
    assert package(files).license == licence


def test_npm_systems_and_engines_are_needs():
    needs = package({"package.json": '{"os": ["!win32"], "engines": {"node": ">=20"}}'}).needs
    assert (needs.systems, needs.runtimes) == (("linux", "macos"), ("node >=20",))


KEYS = st.sampled_from(["name", "bin", "os", "engines", "node", "license", "type", "dependencies"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@given(VALUES, st.binary(max_size=40))
def test_any_manifest_is_read_or_named_as_a_fault(value, noise):
    files = dict.fromkeys(["pyproject.toml", "go.mod", "requirements.txt", "LICENSE"], noise)
    for read in (read_package({"package.json": json.dumps(value).encode()}), read_package(files)):
        assert (read.dependencies is None) == bool(read.faults)
