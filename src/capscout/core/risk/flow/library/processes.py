"""Models of the functions that run text, files or programs."""

from capscout.core.risk.flow.commands.dispatch import WAITING_SHELL, run_command
from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.library.call import LibraryCall
from capscout.core.risk.flow.library.data import decode
from capscout.core.risk.flow.values import Value, flattened, string
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import Sink

# Unless they are asked for a shell, these take a program and its arguments and not a command line.
_TAKES_WORDS = (
    r"subprocess\.(?:run|call|check_\w+|popen)$|spawn|execfile|execa(?:sync)?$|exec[lv]|_exec$"
    r"|deno\.command"
)


def import_module(emulator: Emulator, call: LibraryCall) -> Value:
    name = call.argument(0)
    if name.text.startswith(("http://", "https://")):
        return emulator.loader.run_string(emulator.network.fetch(name), None)
    if name.text.startswith("data:"):
        return emulator.loader.run_string(Value(taint=name.taint), None)
    is_path = "/" in name.text or not name.strings
    if call.name == "require" and is_path and not name.text.endswith(".json"):
        emulator.files.make_executable(name)
    return emulator.loader.import_module(name.text) if name.strings else Value()


def evaluate(emulator: Emulator, call: LibraryCall) -> Value:
    language = emulator.tracker.scope.code.language
    if call.symbol == "exec" and language != "python":
        return run_process(emulator, call)
    takes_body_last = call.arguments and call.name.endswith(("function", "constructor"))
    code = call.arguments[-1] if takes_body_last else call.argument(0)
    language = "javascript" if language in ("typescript", "tsx") else language
    return Value(taint=emulator.loader.run_string(code, language).taint)


def run_file(emulator: Emulator, call: LibraryCall) -> Value:
    path = call.argument(1 if call.name == "spec_from_file_location" else 0)
    return emulator.loader.run_file(path)


def unpickle(emulator: Emulator, call: LibraryCall) -> Value:
    emulator.tracker.sink(Sink.LOAD, call.argument(0).all_taint)
    return decode(emulator, call) if call.symbol.endswith("marshal.loads") else Value()


def asks_for_shell(call: LibraryCall) -> bool:
    options = call.options
    flags = (options[name] for name in ("shell", "eval") if name in options)
    return any(flag.text.lower() == "true" for flag in flags)


def run_process(emulator: Emulator, call: LibraryCall) -> Value:
    options, command = call.options, call.argument(0, "args", "cmd", "command")
    positional = (each for each in call.arguments if each.fields is None and not each.closures)
    words = command.items or flattened(positional) or [command]
    stdio = options.get("stdio", Value()).items or [Value()]
    stdin = options.get("input") or options.get("stdin") or stdio[0]
    outer = emulator.files.piped
    emulator.files.piped = stdin if stdin.taint or "input" in options else None
    takes_words = matches(_TAKES_WORDS, call.symbol)
    if command.items or (takes_words and not asks_for_shell(call)):
        names_program_twice = matches(r"os\.exec[lv]", call.symbol)
        output = run_command(emulator, words[1:] if names_program_twice else words)
    else:
        line = emulator.values.concat(words, " ") if takes_words and words[1:] else command
        output = emulator.loader.run_string(line, "shell")
    emulator.files.piped = outer
    symbol = WAITING_SHELL if output.symbol == WAITING_SHELL else ""
    return Value(taint=output.all_taint, symbol=symbol)


def set_registry_value(emulator: Emulator, call: LibraryCall) -> Value:
    key, name = call.argument(0), call.argument(1)
    data = call.inputs[-1] if call.inputs else Value()
    return run_command(emulator, [string("reg"), string("add"), key, name, string("/d"), data])


def add_cron_job(emulator: Emulator, call: LibraryCall) -> Value:
    emulator.tracker.report_command(f"echo {call.argument(0, 'command').text} | crontab -")
    return Value()


def redirect_descriptor(emulator: Emulator, call: LibraryCall) -> Value:
    emulator.tracker.sink(Sink.ATTACH, call.argument(0).taint)
    return Value()
