"""Reads the exact package versions that a candidate's manifests, lock files and scripts ask for.

They are looked up for security advisories. A dependency from a private registry is marked with
`has_own_index`, because its name may be private too.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from attrs import frozen

from capscout.core.errors import FormatError
from capscout.files.formats.dependency_names import (
    go_modules,
    normalised_name,
    pyproject_requirements,
)
from capscout.files.formats.documents import read_json, read_plain_lines, read_toml, read_yaml
from capscout.files.formats.links import NPM_NAME
from capscout.files.formats.records import table, tables, text
from capscout.files.formats.versions import exact_version

# The ecosystems, as OSV names them.
NPM, PYPI, CRATES, GO, GEMS = "npm", "PyPI", "crates.io", "Go", "RubyGems"

_REQUIREMENT = re.compile(r"\s*(\w[\w.-]*)\s*(?:\[[^]]*\])?\s*\(?===?\s*(\d[\w.!+-]*)(?![\w.!+*-])")
_INDEX_OPTION = re.compile(r"(?m)^\s*(?:-[if]\b|--(?:extra-)?index-url|--find-links)")
_INCLUDE_OPTION = re.compile(rb"(?:^|\W)(?:-[rc]|--requirement|--constraint)[ =]*([\w./-]+)")
_SCRIPT_HEADER = re.compile(r"(?m)^# /// script\n((?:#.*\n)+?)# ///$")
_NPM_IMPORT = re.compile(r"""["']npm:((?:@[\w.-]+/)?[\w.-]+)@(\d[\w.+-]*)""")
_YARN_ENTRY = re.compile(r'(?m)^"?(@?[^\s"@]+)@(.*):\n((?:  .*\n?)+)')
_PNPM_KEY = re.compile(r"/?((?:@[^/@]+/)?[^/@]+)[@/](\d[^(_]*)")


@frozen(order=True)
class PackageVersion:
    ecosystem: str
    name: str
    version: str = ""  # An empty version means the latest.


class Dependency(NamedTuple):
    package: PackageVersion
    path: str = ""  # the file that declares the dependency
    url: str = ""  # where a lock file says to download it
    has_own_index: bool = False  # whether it comes from a registry other than the public one


def read_dependencies(files: Mapping[str, bytes]) -> tuple[list[Dependency], list[str]]:
    """Return the pinned dependencies in these files, and a message on each file that is broken."""
    found, errors = [], []
    included = _included_requirements(files)
    for path, content in files.items():
        name = "requirements.txt" if path in included else path.rpartition("/")[2].lower()
        read = next((read for glob, read in _READERS.items() if fnmatchcase(name, glob)), None)
        try:
            found += [each._replace(path=path) for each in read(content)] if read else []
        except FormatError as error:
            errors.append(f"{path}: {error}")
    # A lock file does not say that its manifest, or an .npmrc, chose the registry.
    custom = {
        each.package.ecosystem for each in found if each.has_own_index and not each.package.name
    }
    found = [
        each._replace(has_own_index=each.has_own_index or each.package.ecosystem in custom)
        for each in found
        if each.package.name
    ]
    return found, errors


def _included_requirements(files: Mapping[str, bytes]) -> set[str]:
    """Return the requirements files, including those that another one names with `-r`."""
    waiting = [path for path in files if fnmatchcase(path.lower(), "*requirements*.txt")]
    found = set(waiting)
    while waiting:
        path = waiting.pop()
        for name in map(os.fsdecode, _INCLUDE_OPTION.findall(files[path])):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            if other in files and other not in found:
                found.add(other)
                waiting.append(other)
    return found


def python_dependencies(requirements: Iterable[str]) -> Iterator[Dependency]:
    for found in filter(None, map(_REQUIREMENT.match, requirements)):
        yield _python(found[1], found[2])


def _python(name: str, version: str) -> Dependency:
    return Dependency(PackageVersion(PYPI, normalised_name(name), version))


def _own_index(ecosystem: str, is_named: object) -> list[Dependency]:
    """Return a dependency with no name, which marks all of the others in that ecosystem."""
    return [Dependency(PackageVersion(ecosystem, ""), has_own_index=True)] if is_named else []


def _npm(name: str, version: object, url: object = None) -> Iterator[Dependency]:
    """Yield the dependency if it has a valid name and an exact version."""
    version = (text(version) or "").removeprefix("=")
    if version.startswith("npm:"):  # an alias for another package
        name, _, version = version.removeprefix("npm:").rpartition("@")
    if NPM_NAME.fullmatch(name) and exact_version(version):
        yield Dependency(PackageVersion(NPM, name, version.removeprefix("v")), url=text(url) or "")


def _package_json(content: bytes) -> Iterator[Dependency]:
    manifest = table(read_json(content))
    for key in ("dependencies", "optionalDependencies", "devDependencies"):
        for name, version in table(manifest.get(key)).items():
            yield from _npm(name, version)


def _package_lock(content: bytes) -> Iterator[Dependency]:
    lock = table(read_json(content))
    for location, entry in table(lock.get("packages")).items():
        if "node_modules/" in location:
            name = text(table(entry).get("name")) or location.rpartition("node_modules/")[2]
            yield from _npm(name, table(entry).get("version"), table(entry).get("resolved"))
    nested = [] if "packages" in lock else [lock]  # Version 1 nests its dependencies.
    while nested:
        for name, entry in table(nested.pop().get("dependencies")).items():
            nested.append(table(entry))
            yield from _npm(name, nested[-1].get("version"), nested[-1].get("resolved"))


def _yarn_lock(content: bytes) -> Iterator[Dependency]:
    for name, wanted, body in _YARN_ENTRY.findall(read_plain_lines(content)):
        fields = dict(re.findall(r'(?m)^  (\w+):? "?([^"\s]*)', body))
        if alias := re.match(r"npm:(@?[^@\s,]+)@", wanted):
            name = alias[1]
        if not re.match(r"(?!npm:)\w+:", wanted):  # a workspace, a link or a repository
            yield from _npm(name, fields.get("version"), fields.get("resolved"))


def _pnpm_lock(content: bytes) -> Iterator[Dependency]:
    for key, entry in table(table(read_yaml(content)).get("packages")).items():
        if found := _PNPM_KEY.match(str(key)):
            yield from _npm(
                found[1], found[2], table(table(entry).get("resolution")).get("tarball")
            )


def _npmrc(content: bytes) -> list[Dependency]:
    lines = read_plain_lines(content)
    return _own_index(NPM, re.search(r"(?im)^[^#;\n]*registry(?:server)?\s*[=:]", lines))


def _javascript(content: bytes) -> Iterator[Dependency]:
    if b"npm:" in content:
        for name, version in _NPM_IMPORT.findall(read_plain_lines(content)):
            yield from _npm(name, version)


def _requirements(content: bytes) -> list[Dependency]:
    lines = read_plain_lines(content)
    return [
        *python_dependencies(lines.splitlines()),
        *_own_index(PYPI, _INDEX_OPTION.search(lines)),
    ]


def _pyproject(content: bytes) -> Iterator[Dependency]:
    document = read_toml(content)
    yield from python_dependencies(pyproject_requirements(document))
    tools = table(document.get("tool"))
    keys = {key for tool in ("uv", "poetry", "pdm") for key in table(tools.get(tool))}
    yield from _own_index(PYPI, keys & {"index", "index-url", "extra-index-url", "source"})


def _python_script(content: bytes) -> Iterator[Dependency]:
    if b"# /// script" in content and (header := _SCRIPT_HEADER.search(read_plain_lines(content))):
        yield from _pyproject(re.sub(r"(?m)^# ?", "", header[1]).encode())


def _python_lock(content: bytes) -> Iterator[Dependency]:
    """Read the lock file of uv, Poetry or PDM, or a standard pylock.toml."""
    document = read_toml(content)
    entries = tables(document.get("package") or document.get("packages"))
    indexes = {
        str(table(each.get("source")).get("registry") or each.get("index")) for each in entries
    }
    yield from _own_index(PYPI, len(indexes - {"None"}) > 1)
    for entry in entries:
        source, name, version = table(entry.get("source")), entry.get("name"), entry.get("version")
        is_from_an_index = not source or "registry" in source or source.get("type") == "legacy"
        if is_from_an_index and text(name) and text(version) and "directory" not in entry:
            yield _python(str(name), str(version))._replace(has_own_index="type" in source)


def _pipfile_lock(content: bytes) -> Iterator[Dependency]:
    lock = table(read_json(content))
    yield from _own_index(PYPI, tables(table(lock.get("_meta")).get("sources"))[1:])
    for group in ("default", "develop"):
        entries = table(lock.get(group)).items()
        yield from python_dependencies(
            f"{name}{table(entry).get('version')}" for name, entry in entries
        )


def _cargo_lock(content: bytes) -> Iterator[Dependency]:
    for entry in tables(read_toml(content).get("package")):
        if (source := text(entry.get("source")) or "").startswith(("registry+", "sparse+")):
            package = PackageVersion(CRATES, str(entry.get("name")), str(entry.get("version")))
            yield Dependency(package, has_own_index=CRATES not in source)


def _go_mod(content: bytes) -> Iterator[Dependency]:
    # A module's name is its address, so nothing in the file tells a private one from a public one.
    for name, version in go_modules(content, indirect=True).items():
        yield Dependency(PackageVersion(GO, name, version), has_own_index=True)


def _gemfile_lock(content: bytes) -> Iterator[Dependency]:
    sections = re.findall(r"(?m)^GEM\n((?: .*\n)+)", read_plain_lines(content))
    yield from _own_index(GEMS, "".join(sections).count("remote:") > 1)
    for name, version in re.findall(r"(?m)^    (\S+) \((\d[^-)]*)", "".join(sections)):
        yield Dependency(PackageVersion(GEMS, name, version))


_READERS: Mapping[str, Callable[[bytes], Iterable[Dependency]]] = {
    "package.json": _package_json,
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _package_lock),
    "yarn.lock": _yarn_lock,
    "pnpm-lock.yaml": _pnpm_lock,
    **dict.fromkeys((".npmrc", ".yarnrc.yml"), _npmrc),
    **dict.fromkeys(("*.[jt]s", "*.[cm][jt]s", "deno.json*"), _javascript),
    **dict.fromkeys(("*requirements*.txt", "constraints*.txt"), _requirements),
    "pyproject.toml": _pyproject,
    "*.py": _python_script,
    **dict.fromkeys(("uv.lock", "*.py.lock", "poetry.lock", "pdm.lock"), _python_lock),
    "pylock*.toml": _python_lock,
    "pipfile.lock": _pipfile_lock,
    "cargo.lock": _cargo_lock,
    "go.mod": _go_mod,
    "gemfile.lock": _gemfile_lock,
}
