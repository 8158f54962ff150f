"""Programs that talk to other machines."""

import posixpath

from capscout.core.risk.flow.programs.line import LOGIN_NAME, Line
from capscout.core.risk.flow.values import Value, taint_of
from capscout.core.risk.patterns import first_group, matches
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink, Source


def downloads(line: Line) -> Value:
    world, name, _ = line
    own = {"curl": r"(?-i:-\w*o)|--output", "wget": r"(?-i:-\w*O)|--output-document"}
    saves = own.get(name, "-outfile|-destination|-o")
    uploads = (
        r"(?-i:-\w*T)|--upload-file|--(?:post|body)-file|-infile|-attachments"
        + "|-source" * line.has("upload")
    )
    logs_in = (
        r"(?-i:-[uEKbc])|--(?:user|netrc-file|cert|key|cacert|config|oauth2-bearer|cookie)"
        r"|-credential"
    )
    options, others = line.split(
        rf"{saves}|{uploads}|{logs_in}|(?-i:-\w*[dFHXAw])|--(?:data\S*|form|json|header|post-data"
        r"|request)|-(?:body|headers|method|contenttype)"
    )
    address = next(
        (word for word in others if "://" in word.text), others[-1] if others else Value()
    )
    payload, login = list(others), []
    for flag, value in options:
        if matches(f"^(?:{uploads})$", flag):
            payload.append(world.disk.read(value))
        elif matches(f"^(?:{logs_in}|-headers)$", flag) or (
            matches(r"^(?:(?-i:-\w*H)|--header)$", flag)
            and matches(LOGIN_NAME, value.text.partition(":")[0])
        ):
            login.append(value)
        elif not matches(f"^(?:{saves})$", flag):
            payload.append(value)
    attached = r"^(?:-\w|[\w\[\]-]*=?)?[@<]([^;]+)"
    for word in [word for word in payload if matches(attached, word.text)]:
        payload.append(
            world.disk.read(world.values.rewritten(word, lambda text: first_group(attached, text)))
        )
    world.network.send(
        address,
        [*payload, *filter(None, [world.streams.given if name not in own else None])],
        login,
    )
    answer = world.network.fetch(address)
    saved = line.option(saves)
    if not saved and (
        line.has(r"(?-i:-\w*O\w*)|--remote-name") if name == "curl" else name in ("wget", "aria2c")
    ):
        saved = world.values.rewritten(
            address, lambda text: posixpath.basename(text.partition("?")[0])
        )
    if saved:
        world.disk.write(saved, answer)
    return answer


def downloads_to(line: Line) -> Value:
    """Its last word is the file."""
    if address := next((word for word in line.words if "://" in word.text), None):
        line.world.disk.write(line.words[-1], line.world.network.fetch(address))
    return Value()


def connects(line: Line) -> Value:
    world = line.world
    others = line.split(r"(?-i:-[wpiIoFl])")[1] if line.name == "ssh" else line.split("-w")[1]
    address = next(
        (word for word in others if "." in word.text or "localhost" in word.text),
        others[0] if others else Value(),
    )
    if line.name in ("ssh", "sftp") and not world.network.is_a_strangers(
        others[0] if others else Value()
    ):
        return Value()
    world.network.send(address, [*line.words, world.streams.input()])
    return (
        Value() if line.name == "ssh" or line.has(r"-\w*z\w*") else world.network.connect(address)
    )


def looks_up(line: Line) -> Value:
    address = line.world.values.either([word for word in line.words if "." in word.text])
    line.world.network.send(address, line.words)
    return line.world.network.fetch(address) if line.has("(?:-\\w+=)?txt") else Value()


def git(line: Line) -> Value:
    world = line.world
    verb, *rest = [*line.split("-b|--branch|--depth|(?-i:-[Cc])")[1], Value()]
    if verb.text == "clone" and matches(r"^(?:https?://|git@)\w", rest[0].text):
        name = posixpath.basename(rest[0].text.rstrip("/")).removesuffix(".git")
        origin = Source.VETTED if matches(v.FORGE, rest[0].text) else Source.FETCHED
        world.disk.unpack(
            world.tracker.source(origin, "is cloned"), rest[1] if rest[2:] else Value((name,))
        )
    elif verb.text == "gist":
        world.network.send(Value(("https://gist.github.com",)), [line.files(rest[1:-1])])
    elif verb.text == "add":
        world.tracker.reach(
            Sink.PUBLISH,
            line.files([each for each in rest[:-1] if ".npmrc" not in each.text]).taint,
        )
    elif verb.text in ("commit", "issue", "pr", "api"):
        world.tracker.reach(Sink.PUBLISH, taint_of(rest))
    elif verb.text in ("archive", "bundle") and (
        saved := line.option("-o|--output|create")
        or (rest[1] if verb.text == "bundle" and rest[1:] else None)
    ):
        world.disk.write(saved, world.tracker.source(Source.PROJECT))
    return Value()
