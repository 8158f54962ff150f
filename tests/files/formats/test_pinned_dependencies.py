import json

import pytest

from capscout.files.formats.pinned_dependencies import read_dependencies

LEFT_PAD = [("npm", "left-pad", "1.3.0")]
SCOPED = [("npm", "@acme/ui", "2.0.0-rc.1")]
YAML = [("PyPI", "ruamel-yaml", "0.18.6")]
FILES = {
    "package.json": (
        json.dumps(
            {
                "dependencies": {"left-pad": "1.3.0", "ranged": "^1.0.0", "local": "file:../x"},
                "devDependencies": {"alias": "npm:@acme/ui@2.0.0-rc.1"},
            }
        ),
        LEFT_PAD + SCOPED,
    ),
    "scripts/package-lock.json": (
        json.dumps(
            {
                "lockfileVersion": 3,
                "packages": {
                    "": {"name": "own", "version": "1.0.0"},
                    "node_modules/a/node_modules/left-pad": {"version": "1.3.0"},
                    "node_modules/alias": {"name": "@acme/ui", "version": "2.0.0-rc.1"},
                    "node_modules/linked": {"link": True},
                },
            }
        ),
        LEFT_PAD + SCOPED,
    ),
    "npm-shrinkwrap.json": (
        '{"dependencies": {"a": {"dependencies": {"left-pad": {"version": "1.3.0"}}}}}',
        LEFT_PAD,
    ),
    "yarn.lock": (
        '# yarn lockfile v1\n\nleft-pad@^1.0.0, left-pad@^1.2.0:\n  version "1.3.0"\n\n'
        '"@acme/ui@npm:^2":\n  version: 2.0.0-rc.1\n  dependencies:\n    x: 1.0.0\n\n'
        '"own@workspace:.":\n  version: 0.0.0-use.local\n',
        LEFT_PAD + SCOPED,
    ),
    "pnpm-lock.yaml": (
        "packages:\n  /left-pad/1.3.0: {}\n  '@acme/ui@2.0.0-rc.1(react@18.0.0)': {}\n",
        LEFT_PAD + SCOPED,
    ),
    "run.ts": ('import pad from "npm:left-pad@1.3.0";\nimport "npm:loose@1";\n', LEFT_PAD),
    "Requirements-dev.txt": (
        "ruamel.YAML[jinja2] == 0.18.6 \\\n  --hash=sha256:00\n# old==1\nany>=1\nstar==1.*\n",
        YAML,
    ),
    "pyproject.toml": (
        '[project]\ndependencies = ["ruamel_yaml==0.18.6; os_name == \'nt\'", "any"]\n'
        '[tool.poetry.dependencies]\npython = "3.11"\nsix = "1.16.0"\nloose = "^1"\n',
        [*YAML, ("PyPI", "six", "1.16.0")],
    ),
    "fill.py": ('# /// script\n# dependencies = [\n#   "ruamel.yaml==0.18.6",\n# ]\n# ///\n', YAML),
    "uv.lock": (
        '[[package]]\nname = "ruamel-yaml"\nversion = "0.18.6"\n'
        'source = { registry = "https://index.example/simple" }\n'
        '[[package]]\nname = "own"\nversion = "1"\nsource = { editable = "." }\n',
        YAML,
    ),
    "pylock.toml": ('[[packages]]\nname = "ruamel.yaml"\nversion = "0.18.6"\n', YAML),
    "Pipfile.lock": ('{"default": {"ruamel.yaml": {"version": "==0.18.6"}, "vcs": {}}}', YAML),
    "Cargo.lock": (
        '[[package]]\nname = "rand"\nversion = "0.8.5"\nsource = "registry+https://index.example"\n'
        '[[package]]\nname = "own"\nversion = "0.1.0"\n',
        [("crates.io", "rand", "0.8.5")],
    ),
    "go.mod": (
        "module a.example/m\n\nrequire (\n\tb.example/x v1.2.3 // indirect\n)\n"
        "exclude (\n\tb.example/y v1.0.0\n)\n",
        [("Go", "b.example/x", "1.2.3")],
    ),
    "Gemfile.lock": (
        "GEM\n  remote: https://gems.example/\n  specs:\n      b (>= 1)\n    rack (3.0.1-java)\n",
        [("RubyGems", "rack", "3.0.1")],
    ),
}


SAVED = {
    "clean": str,
    "on Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with trailing spaces": lambda text: text.replace("\n", " \n"),
    "with no last line end": str.rstrip,
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("path", FILES)
def test_only_exact_versions_of_published_packages_are_read(path, saved):
    content, expected = FILES[path]
    found, faults = read_dependencies({path: SAVED[saved](content).encode()})
    assert faults == []
    assert [(d.package.ecosystem, d.package.name, d.package.version) for d in found] == expected


def test_a_broken_file_is_named_and_the_rest_are_read():
    found, faults = read_dependencies({"uv.lock": b"[[", "requirements.txt": b"six==1.16.0"})
    assert (len(found), [fault.partition(":")[0] for fault in faults]) == (1, ["uv.lock"])
