"""Programs that work on files."""

from capscout.core.risk.flow.programs.line import Line, for_each, unknown
from capscout.core.risk.flow.values import Value
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import Source


def saves(line: Line) -> Value:
    paths = line.split("-value|-encoding|-inputobject")[1]
    has_value = line.name != "tee" and paths[1:]
    content = line.option("-value|-inputobject") or (
        paths.pop() if has_value else line.world.streams.input()
    )
    for path in paths:
        line.world.disk.write(path, content)
    return content


def copies(line: Line) -> Value:
    world = line.world
    *origins, goal = line.split(r"(?-i:-[iPeomF])|--exclude|--include|--profile")[1] or [Value()]
    if matches(r"^(?:[^/\s]*@)?[^/\s:]{2,}:", goal.text) and not goal.text.lower().startswith(
        ("$env:", "hk")
    ):
        if world.network.is_a_strangers(goal) or (
            matches(r"^(?:s3|gs)://[a-z]", goal.text)
            and not matches(r"your|my|example|bucket", goal.text)
        ):
            world.network.send(goal, map(world.disk.read, origins))
    else:
        for origin in origins:
            world.disk.copy(origin, goal)
    return Value()


def stores(line: Line) -> Value:
    verb = next(
        (at for at, word in enumerate(line.words[:3]) if word.text in ("cp", "copy", "sync")), None
    )
    return unknown(line) if verb is None else copies(line._replace(words=line.words[verb + 1 :]))


def archives(line: Line) -> Value:
    world, name, words = line
    if name == "tar" and words and words[0].text.isalpha():
        line = line._replace(words=[Value((f"-{words[0].text}",)), *words[1:]])
    file_flag = r"(?-i:-\w*f)|--file" if name == "tar" else "-destinationpath"
    folder_flag = r"(?-i:-C|-d)|--directory|-destinationpath"
    file, folder = line.option(file_flag), line.option(folder_flag)
    paths = line.split(
        f"{file_flag}|{folder_flag}|--exclude|-x|(?-i:-P)"
        if name != "tar"
        else f"{file_flag}|{folder_flag}|--exclude"
    )[1]
    if name in ("unzip", "expand-archive") or (
        name == "tar" and line.has(r"(?-i:-\w*x\w*)|--extract")
    ):
        world.disk.unpack(
            line.files([file] if name == "tar" and file else paths[:1] if name != "tar" else []),
            folder or Value((".",)),
        )
        return Value()
    if name != "tar" and not file and paths:
        file = paths.pop(0 if name == "zip" else -1)
    if name == "tar" and folder:
        paths = [world.values.joined([folder, path], "/") for path in paths]
    content = Value(taint=line.files(paths).all_taint)
    if file:
        world.disk.write(file, content)
    return content


def lists(line: Line) -> Value:
    world, name, words = line
    starts = list(
        words[: next((at for at, word in enumerate(words) if word.text.startswith("-")), None)]
    )
    folder = (
        world.values.either(starts if name == "find" else line.split("-filter|-include")[1])
        if words
        else Value((".",))
    )
    if folder.text.lower().startswith("env:"):
        return world.disk.read(folder)
    names = [
        after
        for flag, after in line.split("-i?name|-filter|-include")[0]
        if matches("^-(?:i?name|filter|include)$", flag)
    ]
    is_narrowed = line.has("-[amc](?:time|min)|-size|-empty|-path|-regex")
    every = (
        Value()
        if is_narrowed and not names
        else world.disk.listing(folder, world.values.either(names or [Value(("*",))]))
    )
    if runs := next(
        (at for at, word in enumerate(words) if word.text in ("-exec", "-execdir")), None
    ):
        return for_each(
            world, [word for word in words[runs + 1 :] if word.text not in (";", "+")], every
        )
    return every


def deletes(line: Line) -> Value:
    paths = line.split()[1]
    for path in paths or [line.world.streams.given or Value()]:
        line.world.disk.delete(path, whole=False)
    return Value()


def changes_folder(line: Line) -> Value:
    others = line.split()[1]
    line.world.disk.folder = (line.world.disk.paths(others[0]) or ["."])[0] if others else "~"
    return Value(("",))


def checks(line: Line) -> Value:
    line.world.disk.vet()
    return Value()


def dd(line: Line) -> Value:
    world = line.world
    named = {
        word.text[:3]: world.values.rewritten(word, lambda text: text[3:]) for word in line.words
    }
    content = line.files([named["if="]] if "if=" in named else [])
    if "of=" in named:
        world.disk.write(named["of="], content)
    return content


def captures(line: Line) -> Value:
    for path in line.split()[1][-1:]:
        line.world.disk.write(path, line.world.tracker.source(Source.PERSONAL))
    return Value()
