"""Programs that make one text from others."""

from capscout.core.risk.flow.programs.line import Line
from capscout.core.risk.flow.values import Value, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax.lowering import unescaped
from capscout.core.risk.tables.flows import Source


def prints(line: Line) -> Value:
    world = line.world
    words = [word for word in line.words if not matches(r"^-(?:[neE]+|-)$", word.text)]
    if line.name != "printf" or not words:
        return world.values.joined(words, " ") if words else world.streams.given or Value(("",))
    form, *rest = words
    pieces = unescaped(form.text).replace("%b", "%s").split("%s")
    filled = [
        each
        for piece, word in zip(pieces, [*rest, *[Value(("",))] * len(pieces)], strict=False)
        for each in (world.values.of_text(piece), word)
    ]
    return world.values.joined([*filled, *rest[len(pieces) :]])


def reads(line: Line) -> Value:
    return line.files(line.split("-[nc]|-encoding|-tail|-totalcount")[1])


def filters(line: Line) -> Value:
    """Its first word is a little program, and the others are files."""
    options, others = line.split("-[vF]|--arg(?:json)?")
    program = others[0].text if others else ""
    content = (
        line.files(others[1:]) if not line.has("-n|--null-input") or line.name != "jq" else Value()
    )
    taint = {**content.all_taint, **taint_of([*others, *(value for _, value in options)])}
    if line.name in ("jq", "yq") and matches(r"^\.\w", program):
        taint = dict(line.world.tracker.picked(taint, program.lstrip(".")))
    if line.name == "sed" and line.has("-i.*") and others:
        line.world.disk.write(others[-1], others[0], erases=False)
    return Value(
        taint=without(taint, Source.PROJECT_SECRETS) if "=" in program or line.has("-F=") else taint
    )


def searches(line: Line) -> Value:
    pattern, *paths = line.split("-[ABCm]")[1] or [Value()]
    taint = without(line.files(paths).all_taint, Source.PROJECT)
    if line.has(r"(?-i:-\w*[cql]\w*)"):
        return Value()
    names_one = (
        matches(r"^\^?(?:export )?(?-i:[A-Z0-9]+_\w+|\w+=|\$\w+=|ǂ)", pattern.text)
        and "|" not in pattern.text
    )
    return Value(
        taint=line.world.tracker.picked(taint, pattern.text.strip("^=")) if names_one else taint
    )


def converts(line: Line) -> Value:
    paths = (
        []
        if line.name in ("tr", "cut")
        else line.split("-w|-k|-pass|-out")[1][line.name == "openssl" :]
    )
    content = line.files([given] if (given := line.option("-in|--input|-i")) else paths)
    output = Value(
        taint=without(content.all_taint, *[Source.PROJECT_SECRETS] * line.has("-d.?=?|="))
        if line.name == "cut"
        else content.all_taint
    )
    if line.has("s_client"):
        return line.world.evaluator.command([Value(("nc",)), *line.words[1:]])
    if saved := line.option("-out|--output|-o"):
        line.world.disk.write(saved, output)
    return output


def reads_into(line: Line) -> Value:
    asks = line.option(r"-\w*p")
    given = line.world.values.any_of(line.world.streams.input())
    if asks and matches(r"\b(?:sudo|login|system|macos|root) password", asks.text):
        given = line.world.tracker.source(Source.ENVIRONMENT, "is the user's password")
    for name in line.split(r"-\w*[pdnNtu]" if line.name == "read" else "-[dnu]")[1]:
        line.world.evaluator.bind(name.text, given)
    return Value(("",))


def joins_path(line: Line) -> Value:
    return line.world.values.joined(line.split()[1], "/")


def names_file(line: Line) -> Value:
    return line.world.values.either(line.split()[1][:1])
