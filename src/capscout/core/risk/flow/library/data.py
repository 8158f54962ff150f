"""Functions that make one value from others."""

import re

from capscout.core.risk.flow.library.use import SETTLE, Meaning, Use
from capscout.core.risk.flow.values import GAP, Value, listed, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables.flows import Source

_BLANK = re.compile(r"\{(\w*)[^{}]{0,9}\}|%[sdr]")


def first(use: Use) -> Value:
    return use.at(0)


def converts(use: Use) -> Value:
    return Value(taint=taint_of([use.of, *use.every]))


def decodes(use: Use) -> Value:
    text = use.at(0) if use.given else use.of
    if use.name in ("reversed", "reverse") and (
        text.items or not text.texts or GAP.fullmatch(text.text)
    ):
        return text
    if use.name == "chr" and not (text.taint or text.text.isdigit() or text.items):
        return Value()
    if use.name in ("from", "decode", "tostring") and not any(
        matches("^(?:base64|hex|rot)", each.text) for each in use.given[1:]
    ):
        return first(use)
    if use.name in ("bytes", "bytearray") and not (text.items and text.items[0].text.isdigit()):
        return converts(use)
    return use.world.tracker.source(Source.DECODED).tainted(taint_of([use.of, *use.every]))


def joins(use: Use) -> Value:
    world = use.world
    if use.of.ref.endswith(("path", "path.posix")) or use.name != "join" or len(use.given) > 1:
        parts = [use.of, *use.given] if use.name == "joinpath" else use.given
        return world.values.joined(parts, "/") if len(parts) != 1 else parts[0]
    between, parts_of = (
        (use.at(0), use.of)
        if use.of.items is not None or use.world.tracker.site.code.language != "python"
        else (use.of, use.at(0))
    )
    if parts_of.items and not parts_of.taint:
        return world.values.joined(parts_of.items, between.text)
    return Value(taint=parts_of.all_taint)


def formats(use: Use) -> Value:
    world, pieces, at = use.world, [], 0
    given = iter(use.given[0].items or use.given if use.given else ())
    for blank in _BLANK.finditer(form := use.of.text):
        pieces += [
            world.values.of_text(form[at : blank.start()]),
            use.named.get(blank[1] or "") or next(given, Value()),
        ]
        at = blank.end()
    return (
        world.values.joined([*pieces, world.values.of_text(form[at:])]) if pieces else converts(use)
    )


def replaces(use: Use) -> Value:
    old, new = use.at(0).text, use.world.values.spelled(use.at(1))[0]
    if not use.of.texts or not old or len(new) * use.of.text.count(old) > len(use.of.text) + 999:
        return converts(use)
    return use.world.values.rewritten(use.of, lambda text: text.replace(old, new)).tainted(
        use.of.taint
    )


def splits(use: Use) -> Value:
    text = use.at(0) if use.of.ref in ("shlex", "re") else use.of
    between = "" if text is not use.of else use.at(0).text
    if between == "=" and (trail := text.taint.get(Source.PROJECT_SECRETS)):
        return Value(taint={**without(text.taint, Source.PROJECT_SECRETS), Source.SETTING: trail})
    if (
        len(text.texts) == 1
        and not GAP.fullmatch(text.text)
        and len(text.text) < 500
        and use.name == "split"
    ):
        return listed(
            use.world.values.of_text(each.strip("\"'")) for each in text.text.split(between or None)
        )
    return Value(taint=text.all_taint)


def finds(use: Use) -> Value:
    if use.name == "sub" and not any(each.closures for each in use.given):
        return converts(use)
    return Value(taint=use.world.tracker.picked(taint_of([use.of, *use.given]), ""))


def makes_table(use: Use) -> Value:
    taint = taint_of(use.given)
    if Source.SETTING in taint:
        taint = {**taint, Source.PROJECT_SECRETS: taint[Source.SETTING]}
    return Value(taint=taint, held=taint_of(use.named.values()), fields=dict(use.named))


def gets_variable(use: Use) -> Value:
    world, name = use.world, use.at(0, "key")
    known = [world.tracker.variable(text) for text in name.texts if not GAP.search(text)]
    return world.values.either([*(known or [Value(taint=name.taint)]), *use.given[1:]])


def sets_variable(use: Use) -> Value:
    for text in use.world.values.joined(use.given[:2], "=").texts:
        use.world.tracker.show(f"export {text}")
    return Value()


def promises(use: Use) -> Value:
    settle = Value(ref=SETTLE, items=[])
    use.world.evaluator.apply(use.at(0), [settle])
    return use.world.values.either(settle.items or [])


def gives(source: Source) -> Meaning:
    return lambda use: use.world.tracker.source(source)
