"""What is wrong with each harness's skills and wiring, and the command that mends it."""

import asyncio
import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import CapscoutError
from capscout.core.relevance.text.fields import WHEN_TO_USE
from capscout.core.source import SourceResult
from capscout.core.values.text import listed
from capscout.duplicates import sure_duplicates
from capscout.harnesses import HARNESSES, Harness
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.harness import scope_of, user_path
from capscout.harnesses.known import SHARED_SKILLS
from capscout.hook import PROBE
from capscout.scout import Scout
from capscout.scout.overview import installed
from capscout.settings import Settings
from capscout.setup.additions import HOOKS, SKILLS
from capscout.setup.wired import wired_hook, wired_servers
from capscout.threads import run_blocking
from capscout.tools.mcp_client import list_tools

_PATIENCE_SECONDS = 20
_CHARACTERS_A_TOKEN = 4
# The share of the context for the listing of skills, and the most characters of one description.
_BUDGETS = {"claude-code": (0.01, 1536), "codex": (0.02, 1024)}
_MAY_NOT_LOAD = ("its front matter", "a comment stands", "it has no front", "it has no description")


@frozen
class Check:
    topic: str  # hook, server, budget, broken, shadowed or duplicate
    ok: bool
    says: str
    mend: str | None = None


async def examine(settings: Settings, context: int) -> dict[str, list[Check]]:
    """By harness: the one in the settings, or else each that is in use here."""

    async def seen_by(harness: str | None) -> SourceResult:
        async with Scout(evolve(settings, harness=harness)) as scout:
            return await installed(scout)

    async def checks(harness: Harness) -> list[Check]:
        things = (await seen_by(harness.name)).candidates
        loaded = [each for each in things if harness.name in each.extra.get("loaded_by", ())]
        return [
            *await run_blocking(lambda: list(_hook(harness, settings))),
            *await _server(harness, settings),
            *_budget(harness, loaded, settings, context),
            *_doubles(harness, things, loaded),
        ]

    everything = await seen_by(settings.harness)
    first = {
        name
        for each in everything.candidates
        if each.extra.get("scope") == "project"
        for name in each.available_in[:1]
    }
    chosen = [
        harness
        for harness in HARNESSES
        if (
            harness.name == settings.harness
            if settings.harness
            else harness.name in first or _has_a_home(harness, settings)
        )
    ]
    results = await asyncio.gather(*map(checks, chosen))
    by_harness = {harness.name: found for harness, found in zip(chosen, results, strict=True)}
    return by_harness | {"files": list(_broken(everything))}


def _has_a_home(harness: Harness, settings: Settings) -> bool:
    own = (
        p
        for p in harness.skills
        if scope_of(p) == "user" and "agents/skills" not in p and p not in SHARED_SKILLS
    )
    return any(os.path.isdir(os.path.dirname(user_path(place, settings))) for place in own)


def _hook(harness: Harness, settings: Settings) -> Iterator[Check]:
    if harness.name not in HOOKS:
        return
    mend = f"capscout setup {harness.name} --apply"
    if not (command := wired_hook(harness.name, settings)):
        yield Check("hook", False, "not in your settings", mend)
        return
    event = {"hook_event_name": HOOKS[harness.name].event, "prompt": "fill in a form", PROBE: True}
    try:
        said = subprocess.run(
            command,  # the user's own, which the harness too gives to a shell
            shell=True,
            input=json.dumps({**event, "cwd": str(settings.cwd)}).encode(),
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        ).stdout
    except subprocess.TimeoutExpired:
        said = b""
    is_off, file = next(ConfigFiles(settings).setting(harness.name, "disableAllHooks"), (False, ""))
    if is_off is True:
        yield Check(
            "hook", False, "all hooks are switched off", f"take disableAllHooks out of {file}"
        )
    elif b"the hook answers" in said:
        yield Check("hook", True, "answers")
    else:
        yield Check(
            "hook", False, f"no answer from `{command}`", f"take that out of your settings; {mend}"
        )


async def _server(harness: Harness, settings: Settings) -> list[Check]:
    mend, servers = (
        f"capscout setup {harness.name} --apply",
        await run_blocking(wired_servers, settings),
    )
    if not (server := next((each for each in servers if harness.name in each.harnesses), None)):
        return [Check("server", False, "not in your settings", mend)] if harness.mcp_files else []
    try:
        tools = await list_tools(server.launch, _PATIENCE_SECONDS)
    except CapscoutError as error:
        return [
            Check(
                "server",
                False,
                f"no answer: {error}",
                f"in capscout's clone, run pip install '.[mcp]'; {mend}",
            )
        ]
    return [Check("server", True, f"answers, with {len(tools)} tools")]


def _budget(
    harness: Harness, loaded: Sequence[Candidate], settings: Settings, context: int
) -> Iterator[Check]:
    share, longest = _BUDGETS.get(harness.name, (0, 1024))
    budget = _characters(harness.name, share, context, settings)
    listing = [each for each in loaded if each.kind is Kind.SKILL and not each.person_only]
    costs = sorted(((_cost(each, longest), each) for each in listing), key=lambda pair: -pair[0])
    total = sum(cost for cost, _ in costs)
    if not costs:
        return
    says = f"{len(costs):,} skills take {total:,} characters" + (
        f" of about {budget:,}" if budget else ""
    )
    says += "; most: " + ", ".join(f"{each.name} {cost:,}" for cost, each in costs[:3])
    if not budget or total <= budget:
        yield Check("budget", True, says)
        return
    names, own = [], {folder.name for folder in SKILLS}
    for cost, each in costs:
        if total > budget and _can_be_shelved(each) and each.name not in own:
            names.append(each.name)
            total -= cost
    mend = shlex.join(["capscout", "shelve", *dict.fromkeys(names)]) if names else ""
    rest = "switch off plugins or project skills that you do not use" if total > budget else ""
    yield Check("budget", False, says, "  # and ".join(filter(None, [mend, rest])))


def _characters(harness: str, share: float, context: int, settings: Settings) -> int:
    if harness == "claude-code":
        if (fixed := settings.env.get("SLASH_COMMAND_TOOL_CHAR_BUDGET", "")).isdecimal():
            return int(fixed)
        own, _ = next(ConfigFiles(settings).setting(harness, "skillListingBudgetFraction"), (0, ""))
        share = own if isinstance(own, float) else share
    return round(share * context * _CHARACTERS_A_TOKEN)


def _cost(skill: Candidate, longest: int) -> int:
    scope = skill.body.partition("\n\n")[0] if skill.body.startswith(WHEN_TO_USE) else ""
    words = len(skill.description) + len(scope.removeprefix(WHEN_TO_USE))
    return len(f"- {skill.name}: \n") + (0 if skill.extra.get("name_only") else min(longest, words))


def _can_be_shelved(thing: Candidate) -> bool:
    extra = thing.extra
    return thing.kind is Kind.SKILL and extra.get("scope") == "user" and not extra.get("command")


def _doubles(
    harness: Harness, things: Sequence[Candidate], loaded: Sequence[Candidate]
) -> Iterator[Check]:
    by_file = {each.extra.get("file"): each for each in things}
    for thing in things:
        winner = by_file.get(thing.extra.get("shadowed_by", ""))
        if winner and harness.name in thing.available_in and winner in loaded:
            says = f"{winner.path} is loaded in place of {thing.path}"
            yield Check("shadowed", False, says, _one_less(winner, thing))
    for pair in sure_duplicates(each for each in loaded if each.kind in (Kind.SKILL, Kind.AGENT)):
        both = (pair.first, pair.second)
        names = [
            str(each.path) if pair.first.name == pair.second.name else each.name for each in both
        ]
        yield Check("duplicate", False, f"{listed(names)} do the same", _one_less(*both))


def _one_less(*both: Candidate) -> str:
    one = next(filter(_can_be_shelved, both), None)
    others = [each for each in both if each is not one]
    if one and not (_can_be_shelved(others[0]) and others[0].name == one.name):
        return shlex.join(["capscout", "shelve", one.name])
    return shlex.join(["diff", "-r", *(str(each.path) for each in both)]) + "  # and keep one"


def _broken(found: SourceResult) -> Iterator[Check]:
    faults = [(error.path or error.source, error.error) for error in found.errors]
    faults += [
        (each.extra.get("file", ""), note)
        for each in found.candidates
        for note in each.notes
        if note.startswith(_MAY_NOT_LOAD)
    ]
    for path, cause in faults:
        is_a_dead_link = Path(path).is_symlink() and not os.path.exists(path)
        yield Check(
            "broken",
            False,
            f"{path}: {cause}",
            f"{'rm' if is_a_dead_link else '$EDITOR'} {shlex.quote(path)}",
        )
