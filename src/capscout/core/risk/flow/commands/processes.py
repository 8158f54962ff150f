"""Models of the programs that run text, scripts or other programs."""

from collections.abc import Sequence

from capscout.core.risk.flow.commands.dispatch import (
    WAITING_SHELL,
    CommandLine,
    is_word,
    models,
    report,
    run_command,
    run_for_each,
    unknown_program,
)
from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.values import Value, array, derived, flattened, string
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax.parsing import LANGUAGES, SHELLS
from capscout.core.risk.tables.flows import TaintSource

# The option after which an interpreter takes its code, by language.
_CODE_FLAGS = {"shell": "-[a-z]*c|/[ck]", "python": "-c", "powershell": "-c(?:ommand)?"}
_SHELL_FLAG_WITH_VALUE = r"-w\w*|-e[px]\w*|-[a-z]*o"


@models("sh bash zsh dash ksh fish cmd pwsh powershell", is_reported=False)
@models("python node deno bun perl ruby php", is_reported=False)
def interpret(emulator: Emulator, command: CommandLine) -> Value:
    """Model an interpreter, which runs inline code, a script or else its input."""
    program, words, loader = command.program, list(command.words), emulator.loader
    language = "shell" if program in ("cmd", "fish") else LANGUAGES.get(program)
    code_flags = _CODE_FLAGS.get(language or "", "-[epr]|--eval|--print|eval")
    while words and is_word(rf"-.+|/\w|run|{code_flags}", words[0].text):
        flag = words.pop(0).text
        if is_word(code_flags, flag):
            takes_the_rest = program in ("cmd", "powershell", "pwsh") or not words
            code = emulator.values.concat(words, " ") if takes_the_rest else words[0]
            loader.arguments = array(words)
            return derived(loader.run_string(code, language), emulator.files.piped)
        if flag == "-m" or is_word("-[vn]|--version|--help|--check", flag):
            return run_command(emulator, words) if words else unknown_program(emulator, command)
        if language in SHELLS and flag == "-s":
            words = []
        elif language in SHELLS and is_word(_SHELL_FLAG_WITH_VALUE, flag):
            words = words[1:]
    loader.arguments = array(words)
    if not words or words[0].text == "-":
        return _run_input(emulator, command, language)
    if program == "deno" and words[0].text.startswith(("http://", "https://")):
        return loader.run_string(emulator.network.fetch(words[0]), None)
    return derived(loader.run_file(words[0], language), emulator.files.piped)


def _run_input(emulator: Emulator, command: CommandLine, language: str | None) -> Value:
    code, emulator.files.piped = emulator.files.piped, None
    output = emulator.loader.run_string(code, language) if code else Value()
    if language in SHELLS and (not code or command.has("-i")):
        output = derived(emulator.tracker.source(TaintSource.SHELL), output)
    return Value(taint=output.all_taint, symbol=WAITING_SHELL)


@models("eval trap iex invoke-expression add-type")
def evaluate(emulator: Emulator, command: CommandLine) -> Value:
    words = command.words if command.program == "eval" else command.operands()
    code = emulator.values.concat(words, " ") if words else emulator.files.piped or Value()
    languages = {"eval": "shell", "trap": "shell", "add-type": None}
    return emulator.loader.run_string(code, languages.get(command.program, "powershell"))


@models("source . import-module")
def source(emulator: Emulator, command: CommandLine) -> Value:
    path, *_ = command.operands() or [Value()]
    language = "powershell" if command.program == "import-module" else "shell"
    return emulator.loader.run_file(path, language, sourced=True)


@models("start start-process saps invoke-item msiexec")
def start(emulator: Emulator, command: CommandLine) -> Value:
    operands = command.operands("-verb|-windowstyle|-workingdirectory")
    words = [word for word in operands if not is_word("/(?:[a-z]|wait|min)", word.text)]
    if words and words[0].strings == ("",):  # the window's title
        del words[0]
    if not words or emulator.values.leading_taint(words[0]):  # an address is opened, not run
        return Value()
    emulator.loader.run_file(words[0])
    if not words[1:]:
        return Value()
    return emulator.loader.run_string(emulator.values.concat(flattened(words), " "), "shell")


@models("java installer rundll32 regsvr32 wscript cscript")
def launch(emulator: Emulator, command: CommandLine) -> Value:
    path = command.option("-jar|-pkg") or emulator.values.union(command.operands()[:1])
    return derived(emulator.loader.run_file(path), emulator.files.piped)


@models("sudo doas env nohup exec command builtin time timeout nice setsid", is_reported=False)
@models("stdbuf busybox watch torsocks proxychains retry", is_reported=False)
def wrapper(emulator: Emulator, command: CommandLine) -> Value:
    if command.program == "command" and command.has("-v"):
        return Value()
    if words := _wrapped(command.words):
        return run_command(emulator, words)
    report(emulator, command)
    return Value()


@models("xargs")
def xargs(emulator: Emulator, command: CommandLine) -> Value:
    words = _wrapped(command.words) or [string("echo")]
    return run_for_each(emulator, words, emulator.files.stdin())


def _wrapped(words: Sequence[Value]) -> Sequence[Value]:
    """Return the command that follows a wrapper's own options."""
    index = 0
    while index < len(words) and matches(r"^-|^\w+=|^\d+[smh]?$|^\{\}$", words[index].text):
        index += 2 if words[index].text in ("-u", "-g", "-I") else 1
    return words[index:]


@models("new-object")
def new_object(emulator: Emulator, command: CommandLine) -> Value:
    name, *arguments = command.operands() or [Value()]
    return emulator.evaluator.call(emulator.loader.import_module(name.text), flattened(arguments))


@models("set-alias new-alias sal")
def set_alias(emulator: Emulator, command: CommandLine) -> Value:
    operands = command.operands()
    if operands[1:]:
        emulator.evaluator.set_variable(f"{operands[0].text.lower()}()", operands[1])
    return string("")
