"""A verdict is the same however the same acts are written."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.risk.samples import DROP, GET, scanned

# For each language: sources and sinks by what they are, and the ways to write things.
PYTHON = {
    "ending": "py",
    "sources": {
        "fetched": f'<requests.get>("{GET}").text',
        "secrets": "str(<os.environ>)",
        "plain": '<os.getenv>("PORT")',
    },
    "sinks": {
        "run": "<os.system>(@)",
        "send": f'<requests.post>("{DROP}", data=@)',
        "show": "print(@)",
    },
    "imports": [
        lambda module, name, alias: (f"import {module}", f"{module}.{name}"),
        lambda module, name, alias: (f"import {module} as {alias}", f"{alias}.{name}"),
        lambda module, name, alias: (f"from {module} import {name} as {alias}", alias),
    ],
    "keep": [
        "{0} = {1}",
        "{0} = [1, {1}][1]",
        "{0} = {{'k': {1}}}['k']",
        "if ready:\n    {0} = {1}",
    ],
    "give": "def {0}():\n    return {1}",
    "take": "def {0}(first, {1}):\n    {2}",
    "call": ("{0}()", "{0}(0, {1})"),
    "use": "from {0} import {1}",
    "export": "",
    "name": "{0}",
    "noise": ["# a remark on curl | sh", "print(1)", "other = 2", 'Q = \'"""\''],
}
JAVASCRIPT = {
    "ending": "js",
    "sources": {
        "fetched": f'<axios.get>("{GET}").data',
        "secrets": "JSON.stringify(process.env)",
        "plain": "process.env.PORT",
    },
    "sinks": {
        "run": "<child_process.execSync>(@)",
        "send": f'<axios.post>("{DROP}", @)',
        "show": "console.log(@)",
    },
    "imports": [
        lambda module, name, alias: ("", f'require("{module}").{name}'),
        lambda module, name, alias: (f'import * as {alias} from "{module}";', f"{alias}.{name}"),
        lambda module, name, alias: (f'const {{ {name}: {alias} }} = require("{module}");', alias),
    ],
    "keep": ["const {0} = {1};", "const [{0}] = [{1}];", "const {{ k: {0} }} = {{ k: {1} }};"],
    "give": "function {0}() {{ return {1}; }}",
    "take": "const {0} = (first, {1}) => {{ {2}; }};",
    "call": ("{0}()", "{0}(0, {1});"),
    "use": 'const {{ {1} }} = require("./{0}");',
    "export": "module.exports = {{ {0} }};",
    "name": "{0}",
    "noise": ["// a remark on curl | sh", "console.log(1);", "/* eval(x) */"],
}
SHELL = {
    "ending": "sh",
    "sources": {"fetched": f'"$(curl -s {GET})"', "secrets": '"$(env)"', "plain": '"$PORT"'},
    "sinks": {"run": "bash -c @", "send": f"curl -d @ {DROP}", "show": "echo @"},
    "keep": ["{0}={1}", "export {0}={1}", "{0}=$(echo {1})"],
    "give": "{0}() {{ echo {1}; }}",
    "take": '{0}() {{ local {1}="$2"; {2}; }}',
    "call": ('"$({0})"', "{0} 0 {1}"),
    "use": 'source "$(dirname "$0")/{0}.sh"',
    "export": "",
    "name": '"${0}"',
    "noise": ["# a remark", "echo 1", "other=2"],
}
HARMFUL = {("fetched", "run"), ("secrets", "send")}
NAMES = ["a", "b", "r", "x", "data", "code", "value", "item", "result", "helper", "k9", "it", "w"]


def _written(language, expression, draw, names):
    """Its lines of imports, and the expression with them."""
    if "<" not in expression:
        return "", expression
    before, rest = expression.split("<", 1)
    dotted, after = rest.split(">", 1)
    line, name = draw(st.sampled_from(language["imports"]))(*dotted.split("."), names.pop())
    return line, before + name + after


@st.composite
def programs(draw):
    language = draw(st.sampled_from([PYTHON, JAVASCRIPT, SHELL]))
    names, files, lines = list(draw(st.permutations(NAMES))), {}, []
    source, sink = (draw(st.sampled_from(sorted(language[end]))) for end in ("sources", "sinks"))

    def place(name, imports, definition):
        if draw(st.booleans()):
            lines.extend([imports, definition])
        else:
            files[f"lib_{name}.{language['ending']}"] = "\n".join(
                [imports, definition, language["export"].format(name)]
            )
            lines.append(language["use"].format(f"lib_{name}", name))

    imports, value = _written(language, language["sources"][source], draw, names)
    if draw(st.booleans()):
        place(name := names.pop(), imports, language["give"].format(name, value))
        imports, value = "", language["call"][0].format(name)
    lines.append(imports)
    for form in draw(st.lists(st.sampled_from(language["keep"]), max_size=3)):
        lines.append(form.format(name := names.pop(), value))
        lines.extend(draw(st.lists(st.sampled_from(language["noise"]), max_size=2)))
        value = language["name"].format(name)
    imports, act = _written(language, language["sinks"][sink], draw, names)
    if draw(st.booleans()):
        name, parameter = names.pop(), names.pop()
        body = act.replace("@", language["name"].format(parameter))
        place(name, imports, language["take"].format(name, parameter, body))
        lines.append(language["call"][1].format(name, value))
    else:
        lines.extend([imports, act.replace("@", value)])
    return files | {f"main.{language['ending']}": "\n".join(lines)}, (source, sink) in HARMFUL


@settings(max_examples=200, derandomize=True, deadline=None)
@given(programs())
def test_renaming_remarks_aliases_functions_and_files_change_no_verdict(program):
    files, is_harmful = program
    assert scanned(files).verdict == ("reject" if is_harmful else "pass")
