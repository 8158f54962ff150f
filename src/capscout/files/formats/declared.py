"""Read the names of the direct dependencies in a project's manifests, for any use.

Build scripts are searched as text, never run. Exact versions are read by `formats.dependencies`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import translate
from functools import cache
from typing import Any

from capscout.files.formats.documents import read_json, read_text, read_toml, read_yaml
from capscout.files.formats.package import go_modules, python_names
from capscout.files.formats.records import table, text, texts

Reader = Callable[[bytes], Iterable[str]]


def manifest_reader(path: str) -> Reader | None:
    """Return the function that reads this kind of manifest. It raises FormatError."""
    found = _manifest_pattern().match(f"/{path.lower()}")
    return list(_READERS.values())[found.lastindex - 1] if found and found.lastindex else None


def _keys(document: object, *sections: str) -> Iterator[str]:
    for section in sections:
        yield from map(str, table(table(document).get(section)))


def _package_json(content: bytes) -> Iterator[str]:
    return _keys(read_json(content), "dependencies", "devDependencies", "peerDependencies")


def _pyproject(content: bytes) -> Iterator[str]:
    document = read_toml(content)
    project, tools = table(document.get("project")), table(document.get("tool"))
    poetry = table(tools.get("poetry"))
    lists = [project.get("dependencies"), table(tools.get("uv")).get("dev-dependencies")]
    for groups in (project.get("optional-dependencies"), document.get("dependency-groups")):
        lists += table(groups).values()
    yield from python_names(line for each in lists for line in texts(each))
    for group in (poetry, *table(poetry.get("group")).values()):
        yield from python_names(_keys(group, "dependencies", "dev-dependencies"))


def _conda(content: bytes) -> Iterator[str]:
    entries = table(read_yaml(content)).get("dependencies")
    for entry in entries if isinstance(entries, list) else ():
        lines = [entry] if isinstance(entry, str) else texts(table(entry).get("pip"))
        yield from python_names(line.rpartition("::")[2] for line in lines)


def _setup_script(content: bytes) -> Iterator[str]:
    lists = re.findall(
        r"(?is)require\w{0,20}\s*=\s*[\[{(](.{0,4000}?)[\]})]\s*,?\s*\n", _code(content)
    )
    return python_names(re.findall(r"""["']([A-Za-z][^"'\n]*)["']""", "\n".join(lists)))


def _setup_cfg(content: bytes) -> Iterator[str]:
    blocks = re.findall(r"(?m)^install_requires\s*=(.*(?:\n[ \t].*)*)", _code(content))
    return python_names("\n".join(blocks).splitlines())


def _cargo(content: bytes) -> Iterator[str]:
    document = read_toml(content)
    for part in (document, document.get("workspace")):
        yield from _keys(part, "dependencies", "dev-dependencies")


def _maven(content: bytes) -> Iterator[str]:
    # The names are ASCII, whichever encoding the XML declares.
    pom = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", content.decode(errors="replace"))
    for block in re.findall(r"<(?:dependency|parent)>\s*((?:<(\w+)>[^<]*</\2>\s*)+)", pom):
        fields = dict(re.findall(r"<(\w+)>\s*([^<\s]*)", block[0]))
        yield f"{fields.get('groupId')}:{fields.get('artifactId')}"


def _version_catalogue(content: bytes) -> Iterator[str]:
    entries: list[Any] = list(table(read_toml(content).get("libraries")).values())
    for entry in entries:
        fields = table(entry)
        yield (
            text(entry)
            or text(fields.get("module"))
            or f"{fields.get('group')}:{fields.get('name')}"
        )


def _matches(pattern: str, prefix: str = "") -> Reader:
    return lambda content: (prefix + name for name in re.findall(pattern, _code(content)))


def _code(content: bytes) -> str:
    """Return the text without the lines that are comments."""
    return re.sub(r"(?m)^[ \t]*(?:#|//|<!--).*", "", read_text(content))


@cache
def _manifest_pattern() -> re.Pattern[str]:
    """Return one expression, in which each reader's file names make a group."""
    globs = ("|".join(translate(glob) for glob in names.split()) for names in _READERS)
    return re.compile("|".join(f"({each})" for each in globs))


_READERS: Mapping[str, Reader] = {
    "*/package.json": _package_json,
    "*/pyproject.toml": _pyproject,
    "*requirements*.txt": lambda content: python_names(read_text(content).splitlines()),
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
