"""Reads the names of the direct dependencies in a project's manifests, in a dozen ecosystems.

Build scripts are searched as text, and never run. `pinned_dependencies` reads exact versions.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import translate
from functools import cache

from capscout.files.formats.documents import (
    lossy_text,
    read_json,
    read_plain_lines,
    read_text,
    read_toml,
    read_yaml,
)
from capscout.files.formats.records import Record, table, text, texts

Reader = Callable[[bytes], Iterable[str]]


def manifest_reader(path: str) -> Reader | None:
    """Return the function that reads this kind of manifest. It raises FormatError."""
    found = _manifest_pattern().match(f"/{path.lower()}")
    return list(_READERS.values())[found.lastindex - 1] if found and found.lastindex else None


def normalised_name(name: str) -> str:
    """Return a package's name as PEP 503 compares it. `packaging.utils` is slow to import."""
    return re.sub(r"[-_.]+", "-", name).lower()


def python_names(requirements: Iterable[str]) -> Iterator[str]:
    """Yield the normalised name, or the address, of each of these requirement lines."""
    for line in requirements:
        if found := re.match(r"\s*+(?:-e\s++)?(\w[\w+]*+://\S+|\w[\w.-]*)", line):
            yield found[1] if "://" in found[1] else normalised_name(found[1])


def requirements_names(content: bytes) -> Iterator[str]:
    return python_names(read_text(content).splitlines())


def pyproject_requirements(document: Record, *, optional: bool = True) -> Iterator[str]:
    """Yield the requirement lines of a pyproject.toml, or of a script's inline metadata.

    With `optional`, those of the extras and the development groups are included.
    """
    project, tools = table(document.get("project")), table(document.get("tool"))
    poetry = table(tools.get("poetry"))
    lists = [document.get("dependencies"), project.get("dependencies")]
    poetry_tables = [poetry.get("dependencies")]
    if optional:
        lists.append(table(tools.get("uv")).get("dev-dependencies"))
        lists += table(project.get("optional-dependencies")).values()
        lists += table(document.get("dependency-groups")).values()
        poetry_tables.append(poetry.get("dev-dependencies"))
        poetry_tables += (table(g).get("dependencies") for g in table(poetry.get("group")).values())
    for lines in lists:
        yield from texts(lines)
    for name, wanted in (item for each in poetry_tables for item in table(each).items()):
        version = text(wanted) or text(table(wanted).get("version")) or ""
        if name != "python":
            yield f"{name}=={version.lstrip('=')}"


def go_modules(content: bytes, *, indirect: bool = False) -> dict[str, str]:
    """Return the version of each module that a go.mod file requires."""
    lines = "\n".join(map(str.strip, read_text(content).splitlines()))
    lines = re.sub(r"(?m)^(?:exclude|retract) (?:\([^)]*\)|.*)", "", lines)
    found = re.findall(r"(?m)^(?:require[ \t]+)?(\S+)[ \t]+v(\d\S*+)[ \t]*(//.*)?$", lines)
    return {name: version for name, version, note in found if indirect or "indirect" not in note}


def _keys(document: object, *sections: str) -> Iterator[str]:
    for section in sections:
        yield from map(str, table(table(document).get(section)))


def _package_json(content: bytes) -> Iterator[str]:
    return _keys(read_json(content), "dependencies", "devDependencies", "peerDependencies")


def _conda(content: bytes) -> Iterator[str]:
    entries = table(read_yaml(content)).get("dependencies")
    for entry in entries if isinstance(entries, list) else ():
        lines = [entry] if isinstance(entry, str) else texts(table(entry).get("pip"))
        yield from python_names(line.rpartition("::")[2] for line in lines)


def _setup_script(content: bytes) -> Iterator[str]:
    lists = re.findall(
        r"(?is)require\w{0,20}\s*=\s*[\[{(](.{0,4000}?)[\]})]\s*,?\s*\n", _without_comments(content)
    )
    return python_names(re.findall(r"""["']([A-Za-z][^"'\n]*)["']""", "\n".join(lists)))


def _setup_cfg(content: bytes) -> Iterator[str]:
    blocks = re.findall(r"(?m)^install_requires\s*=(.*(?:\n[ \t].*)*)", _without_comments(content))
    return python_names("\n".join(blocks).splitlines())


def _cargo(content: bytes) -> Iterator[str]:
    document = read_toml(content)
    for part in (document, document.get("workspace")):
        yield from _keys(part, "dependencies", "dev-dependencies")


def _maven(content: bytes) -> Iterator[str]:
    # The names are ASCII, whichever encoding the XML declares.
    pom = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", lossy_text(content))
    for block in re.findall(r"<(?:dependency|parent)>\s*((?:<(\w+)>[^<]*</\2>\s*)+)", pom):
        fields = dict(re.findall(r"<(\w+)>\s*([^<\s]*)", block[0]))
        yield f"{fields.get('groupId')}:{fields.get('artifactId')}"


def _version_catalogue(content: bytes) -> Iterator[str]:
    for entry in table(read_toml(content).get("libraries")).values():
        fields = table(entry)
        module = text(entry) or text(fields.get("module"))
        yield module or f"{fields.get('group')}:{fields.get('name')}"


def _matches(pattern: str, prefix: str = "") -> Reader:
    return lambda content: (
        prefix + name for name in re.findall(pattern, _without_comments(content))
    )


def _without_comments(content: bytes) -> str:
    return re.sub(r"(?m)^[ \t]*(?:#|//|<!--).*", "", read_plain_lines(content))


@cache
def _manifest_pattern() -> re.Pattern[str]:
    """Return one expression, in which each reader's file names make a group."""
    globs = ("|".join(translate(glob) for glob in names.split()) for names in _READERS)
    return re.compile("|".join(f"({each})" for each in globs))


_READERS: Mapping[str, Reader] = {
    "*/package.json": _package_json,
    "*/pyproject.toml": lambda content: python_names(pyproject_requirements(read_toml(content))),
    "*requirements*.txt": requirements_names,
    "*/pipfile": lambda content: python_names(
        _keys(read_toml(content), "packages", "dev-packages")
    ),
    "*/environment.yml": _conda,
    "*/setup.py": _setup_script,
    "*/setup.cfg": _setup_cfg,
    "*/go.mod": go_modules,
    "*/cargo.toml": _cargo,
    "*/pom.xml": _maven,
    "*/libs.versions.toml": _version_catalogue,
    "*/build.gradle */build.gradle.kts": _matches(r"""["']([a-z][\w-]*[.:][\w.-]+(?::[\w.-]+)?)"""),
    "*.csproj *.fsproj */directory.packages.props": _matches(
        r"""(?i)(?:<Package(?:Reference|Version)\b[^<>]{0,200}?Include|\bSdk)\s*=\s*["']([\w.-]+)"""
    ),
    "*/gemfile *.gemspec": _matches(r"""(?:\bgem|_dependency)[ (]+["']([\w.-]+)"""),
    "*/composer.json": lambda content: _keys(read_json(content), "require", "require-dev"),
    "*/pubspec.yaml": lambda content: _keys(read_yaml(content), "dependencies", "dev_dependencies"),
    "*/mix.exs": _matches(r"\{:(\w+),"),
    "*/docker-compose*.y*ml */compose*.y*ml": _matches(
        r"""(?m)^[ \t]+image:[ \t]*["']?(?:[\w.-]+/)*([\w.-]+)"""
    ),
    "*.tf": _matches(r'(?m)^(?:provider|resource|data)[ \t]+"([a-z0-9]+)', "provider:"),
}
