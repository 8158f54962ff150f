"""Programs that run text, files or other programs."""

from capscout.core.risk.flow.programs.line import WAITING, Line, unknown
from capscout.core.risk.flow.values import Value, listed, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax.parsing import LANGUAGES
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink, Source


def interprets(line: Line) -> Value:
    world, name, words = line
    language = "shell" if name in ("cmd", "fish") else LANGUAGES.get(name)
    is_a_shell = language in ("shell", "powershell")
    inline = (
        r"-[a-z]*c|/[ck]"
        if language == "shell"
        else r"-c(?:ommand)?"
        if language in ("python", "powershell")
        else r"-[epr]|--eval|--print|eval"
    )
    at = 0
    while at < len(words) and (
        matches(r"^-.|^/\w$|^run$", words[at].text) or matches(f"^(?:{inline})$", words[at].text)
    ):
        if matches(f"^(?:{inline})$", flag := words[at].text):
            whole = name in ("cmd", "powershell", "pwsh")
            code = (
                world.values.joined(words[at + 1 :], " ")
                if whole
                else world.values.either(words[at + 1 : at + 2])
            )
            world.streams.arguments = listed(words[at + 1 :])
            return Value(
                taint=taint_of([world.run(code, language), world.streams.given or Value()])
            )
        if flag == "-m" or matches(r"^(?:-[Vvn]|--version|--help|--check)$", flag):
            return (
                unknown(line) if words[at + 1 :] == [] else world.evaluator.command(words[at + 1 :])
            )
        if flag == "-s" and is_a_shell:
            at = len(words)
        at += 1 + matches(r"^-(?:w\w*|e[px]\w*|o|[a-z]+o)$", flag) * is_a_shell
    if at < len(words) and words[at].text != "-":
        world.streams.arguments = listed(words[at:])
        if name == "deno" and words[at].text.startswith(("http://", "https://")):
            return world.run(world.network.fetch(words[at]), None)
        return Value(
            taint=taint_of([world.run_file(words[at], language), world.streams.given or Value()])
        )
    world.streams.arguments = listed(words[at:])
    piped, world.streams.given = world.streams.given, None
    output = world.run(piped, language) if piped else Value()
    return Value(
        taint={
            **output.all_taint,
            **(
                world.tracker.source(Source.SHELL).taint
                if is_a_shell and (not piped or line.has("-i"))
                else {}
            ),
        },
        ref=WAITING,
    )


def evaluates(line: Line) -> Value:
    words = line.split()[1] if line.name != "eval" else line.words
    code = line.world.values.joined(words, " ") if words else line.world.streams.given or Value()
    return line.world.run(
        code, {"eval": "shell", "trap": "shell", "add-type": None}.get(line.name, "powershell")
    )


def starts(line: Line) -> Value:
    world = line.world
    words = line.split("-verb|-windowstyle|-workingdirectory")[1]
    program, *rest = [
        each for each in words if not matches(r"^/(?:[a-z]|wait|min)$", each.text)
    ] or [Value()]
    if line.name in ("source", ".", "import-module"):
        return world.run_file(
            program, "shell" if line.name != "import-module" else "powershell", here=True
        )
    if world.values.leading(program):  # an address that a server gave is opened, not run
        return Value()
    world.run_file(program)
    return (
        world.run(
            world.values.joined(
                [program, *(each for word in rest for each in word.items or [word])], " "
            ),
            "shell",
        )
        if rest
        else Value()
    )


def makes_runnable(line: Line) -> Value:
    if line.has(r"\w*\+\w*x\w*|0?7\d\d"):
        for path in line.split()[1][1:]:
            line.world.tracker.reach(
                Sink.RUN,
                without(line.world.disk.read(path).taint, Source.DISGUISED)
                if path.text[-1:] != "/"
                and path.text != "."
                and not matches(v.SECRET_FILE, path.text)
                else {},
            )
    return Value()


def new_object(line: Line) -> Value:
    kind, *rest = line.split()[1] or [Value()]
    return line.world.evaluator.apply(
        line.world.modules.imported(kind.text),
        [each for word in rest for each in word.items or [word]],
    )


def aliases(line: Line) -> Value:
    words = line.split()[1]
    if line.name != "alias" and words[1:]:
        line.world.evaluator.bind(f"{words[0].text.lower()}()", words[1])
    return Value(("",))
