"""Functions that work on files."""

import posixpath

from attrs import evolve

from capscout.core.risk.flow.library.network import requests
from capscout.core.risk.flow.library.use import ARCHIVE, ENVIRONMENTS, FILE, Use
from capscout.core.risk.flow.programs.line import LOGIN_NAME, WAITING
from capscout.core.risk.flow.values import GAP, Value, listed, taint_of, without
from capscout.core.risk.flow.world import World
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import Sink, Source


def home(use: Use) -> Value:
    return Value(
        ("~" if use.name != "getfolderpath" else f"~/{use.at(0).text.lower().removeprefix('my')}",)
    )


def opens(use: Use) -> Value:
    world = use.world
    if (
        use.name == "open"
        and not use.of.texts
        and any(each.text.startswith(("http://", "https://")) for each in use.given[:2])
    ):
        return Value() if "webbrowser" in use.ref else requests(use)
    path = (
        use.subject if use.name == "open" and use.of.texts else use.at(0, "file", "name", "fileobj")
    )
    modes = " ".join(
        each.ref if not each.texts or GAP.search(each.text) else each.text
        for each in use.every
        if each is not path
    )
    is_written = matches(r"write|append", use.name) or matches(
        r"(?:^| )(?:[wax][bt+]*(?::\w+)?|r[b]?\+b?)(?: |$)|o_(?:wronly|rdwr)", modes
    )
    is_an_archive = matches("zipfile|tarfile", use.ref)
    if is_written:
        world.disk.write(path, Value(("",)))
    content = (
        Value()
        if is_written
        else world.disk.read(path).tainted(path.taint if is_an_archive else {})
    )
    return Value(
        taint=content.all_taint, ref=ARCHIVE if is_an_archive else FILE, fields={"name": path}
    )


def reads(use: Use) -> Value:
    world = use.world
    if use.name == "read" and not (
        use.given
        and matches(r"[/.]", world.values.either(use.given[0].items or use.given[:1]).text)
    ):
        for buffer in use.given[:1]:
            buffer.absorb(use.of.taint if not buffer.text.isdigit() else {})
        return Value(taint=use.of.all_taint)
    path = use.of if use.name in ("read_text", "read_bytes") else use.at(0)
    content = world.disk.read(
        world.values.any_of(path)
        if path.items
        else path
        if path.texts or use.name != "dotenv_values"
        else Value((".env",))
    )
    if use.name == "read":
        use.of.absorb(content.taint)
    return evolve(content, texts=world.values.spelled(content))


def writes(use: Use) -> Value:
    world, name = use.world, use.name
    if name in ("write_text", "write_bytes"):
        world.disk.write(use.of, use.at(0, "data"))
    elif matches(r"file|all", name) or use.of.ref == "bun":
        world.disk.write(use.at(0), use.at(1))
    elif name in ("pipe", "copyto", "copytoasync", "pipeto"):
        _pour(world, use.of, use.at(0))
        return use.at(0).tainted(use.of.taint)
    elif name in ("dump", "copyfileobj", "pipeline"):
        _pour(world, use.at(0), use.given[-1] if use.given[1:] else use.at(1, "fp", "stream"))
    elif use.of.ref == ARCHIVE and name in ("write", "add"):
        _pour(world, world.disk.read(use.at(0)), use.of)
    else:
        _pour(world, world.values.either([each for each in use.every if not each.closures]), use.of)
    return Value(taint=use.of.taint)


def _pour(world: World, content: Value, into: Value) -> None:
    fields = into.fields or {}
    if into.ref.startswith(WAITING) or ".standardinput" in into.ref:
        world.run(content, "shell")
    elif into.ref in (FILE, ARCHIVE) and "name" in fields:
        world.disk.write(fields["name"], content)
        fields["name"].absorb(
            content.all_taint if into.ref == ARCHIVE and "bytesio" in fields["name"].ref else {}
        )
    elif into.ref.endswith("stdout"):
        world.streams.printed.append(content)
    elif "address" in fields or (Source.ARRIVED in into.taint or Source.REQUESTED in into.taint):
        world.network.send(fields.get("address", Value()), [content])
    else:
        into.absorb(content.all_taint)


def prints(use: Use) -> Value:
    if "file" in use.named:
        _pour(use.world, use.world.values.joined(use.given, " "), use.named["file"])
    elif taint := taint_of(use.given):
        use.world.streams.printed.append(Value(taint=taint))
    return Value()


def copies(use: Use) -> Value:
    if use.name == "make_archive":
        archive = use.world.values.joined([use.at(0, "base_name"), Value((".zip",))])
        use.world.disk.write(archive, use.world.disk.read(use.at(2, "root_dir")))
        return archive
    if use.name in ("extractall", "unpack_archive"):
        packed = use.of if use.name == "extractall" else use.world.disk.read(use.at(0))
        folder = use.at(use.name != "extractall", "path", "extract_dir")
        use.world.disk.unpack(packed, folder if use.every else Value((".",)))
    else:
        use.world.disk.copy(use.at(0, "src"), use.at(1, "dst"))
    return Value()


def deletes(use: Use) -> Value:
    is_whole = (
        matches(r"rmtree|rimraf|rm_rf|directory\.delete|extra\.", use.ref)
        or "recursive" in use.options
    )
    use.world.disk.delete(use.subject, whole=is_whole)
    return Value()


def lists(use: Use) -> Value:
    world, anything = use.world, Value(("*",))
    if use.of.ref in ("glob", "") and not use.of.texts:
        return world.disk.listing(
            world.values.rewritten(use.at(0), posixpath.dirname),
            world.values.rewritten(use.at(0), posixpath.basename),
        )
    folder = use.subject
    every = world.disk.listing(folder, use.at(0) if use.name.endswith("glob") else anything)
    names = Value(("*",), every.taint)
    if use.name == "walk":
        return listed([listed([folder, listed([names]), listed([names])])])
    return listed([names if matches("^(?:listdir|readdir)", use.name) else every])


def makes_runnable(use: Use) -> Value:
    if any(
        matches(
            r"^0?o?7\d\d$|s_i(?:exec|xusr|rwxu)",
            f"{each.text}" if each.texts and not each.ref else each.ref,
        )
        for each in use.given
    ):
        use.world.tracker.reach(
            Sink.RUN, without(use.world.disk.read(use.subject).taint, Source.DISGUISED)
        )
    return Value()


def checks(use: Use) -> Value:
    if Source.FETCHED in taint_of(use.given) or not use.given:
        use.world.disk.vet()
    return Value()


def adds(use: Use) -> Value:
    target, given = (use.at(0), use.given[1:]) if use.name == "assign" else (use.of, use.given)
    if target.ref.startswith((ARCHIVE, FILE)):
        return writes(use)
    if target.ref in ENVIRONMENTS or (
        given[1:] and matches(LOGIN_NAME, given[0].text) and "header" in use.ref
    ):
        return target
    if target.items is not None and use.name in ("append", "push", "add", "extend"):
        target.items += given[0].items or given if use.name == "extend" and given else given
        target.hold(taint_of(given))
    elif target.fields is not None and all(each.fields and not each.taint for each in given):
        target.fields.update(
            {key: value for each in given for key, value in (each.fields or {}).items()},
            **use.named,
        )
        target.hold(taint_of(use.every))
    else:
        target.absorb(taint_of([*given, *use.named.values()]))
    return target
