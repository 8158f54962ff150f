"""Functions that run text, files or programs."""

from capscout.core.risk.flow.library.data import decodes
from capscout.core.risk.flow.library.use import Use
from capscout.core.risk.flow.programs.line import WAITING
from capscout.core.risk.flow.programs.table import run_command
from capscout.core.risk.flow.values import Value, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import Sink, Source


def imports(use: Use) -> Value:
    world, name = use.world, use.at(0)
    if name.text.startswith(("http://", "https://", "data:")):
        return world.run(
            world.network.fetch(name) if name.text[0] == "h" else Value(taint=name.taint), None
        )
    if (
        use.name == "require"
        and not name.text.endswith(".json")
        and ("/" in name.text or not name.texts)
    ):
        world.tracker.reach(Sink.RUN, without(world.disk.read(name).taint, Source.DISGUISED))
    return world.modules.imported(name.text) if name.texts else Value()


def runs_code(use: Use) -> Value:
    language = use.world.tracker.site.code.language
    if use.ref == "exec" and language != "python":
        return runs_shell(use)
    code = (
        use.given[-1] if use.given and use.name.endswith(("function", "constructor")) else use.at(0)
    )
    return Value(
        taint=use.world.run(
            code, "javascript" if language in ("typescript", "tsx") else language
        ).taint
    )


def runs_file(use: Use) -> Value:
    return use.world.run_file(use.at(1 if use.name == "spec_from_file_location" else 0))


def unpickles(use: Use) -> Value:
    use.world.tracker.reach(Sink.LOAD, taint_of(use.given[:1]))
    return decodes(use) if use.ref.endswith("marshal.loads") else Value()


def runs_shell(use: Use) -> Value:
    world, options = use.world, use.options
    command = use.at(0, "args", "cmd", "command")
    words = (
        [*command.items]
        if command.items
        else [
            each
            for word in use.given
            if word.fields is None and not word.closures
            for each in word.items or [word]
        ]
        or [command]
    )
    stdin = (
        options.get("input")
        or options.get("stdin")
        or world.values.either((options.get("stdio", Value()).items or [])[:1])
    )
    outer, world.streams.given = (
        world.streams.given,
        stdin if stdin.taint or "input" in options else None,
    )
    takes_words = matches(
        r"subprocess\.(?:run|call|check_\w+|popen)$|spawn|execfile|execa(?:sync)?$|exec[lv]"
        r"|_exec$|deno\.command",
        use.ref,
    )
    if (takes_words and options.get("shell", Value()).text.lower() != "true") or command.items:
        output = run_command(world, words[1:] if matches(r"os\.exec[lv]", use.ref) else words)
    else:
        output = world.run(
            world.values.joined(words, " ") if takes_words and words[1:] else command, "shell"
        )
    world.streams.given = outer
    return Value(taint=output.all_taint, ref=WAITING if output.ref == WAITING else "")


def attaches(use: Use) -> Value:
    use.world.tracker.reach(Sink.ATTACH, use.at(0).taint)
    return Value()
