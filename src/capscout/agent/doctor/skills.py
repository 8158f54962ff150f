"""What a harness's skills cost in context, and which are doubled, silenced or broken."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from capscout.agent.doctor.check import Check
from capscout.agent.doctor.habits import LATELY_DAYS, Habits
from capscout.agent.setup.additions import SKILLS
from capscout.core.candidate import Candidate, Kind
from capscout.core.refusal import Cause
from capscout.core.source import SourceResult
from capscout.core.stack.affinity import shared_technology
from capscout.core.values.text import counted, listed
from capscout.duplicates import sure_duplicates
from capscout.harnesses import Harness
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.harness import Obstacle
from capscout.harnesses.listing_cost import listing_cost
from capscout.inspection.gate import Gate
from capscout.settings import Settings

_CHARACTERS_PER_TOKEN = 4
_SMALL_CONTEXT = 200_000
_MAY_NOT_LOAD = ("its front matter", "a comment stands", "it has no front", "it has no description")
_SWITCH_OFF = "switch off the skills and plugins that you do not use"


def check_budget(
    harness: Harness,
    loaded: Sequence[Candidate],
    settings: Settings,
    context: int | None,
    habits: Habits,
) -> Iterator[Check]:
    """Compare the listing of skills with the harness's budget, and say how to get within it."""
    listing = harness.listing
    skills = [each for each in loaded if each.kind is Kind.SKILL and not each.person_only]
    if not skills:
        return
    skills.sort(key=lambda skill: -listing_cost(skill, listing))
    total = sum(listing_cost(skill, listing) for skill in skills)
    says = f"the listing of {counted(len(skills), 'skill')} takes {total:,} characters"
    if budget := _budget(harness, settings, context):
        says += f" of about {budget:,}"
        says += f", and its own take {listing.own_skills:,}" if listing.own_skills else ""
    says += "; most: " + ", ".join(f"{s.name} {listing_cost(s, listing):,}" for s in skills[:3])
    own = {folder.name for folder in SKILLS}
    skills = [each for each in skills if each.name not in own and not each.installation.name_only]
    if budget and (excess := total + listing.own_skills - budget) > 0:
        idle, grounds = _idle(harness, skills, habits)
        if not idle:
            idle = [each for each in skills if not habits.is_used_lately(each)]
            grounds = "the record shows none to be unused, so the advice goes by length alone"
        advice = _shelving_advice(harness, idle, excess) or _SWITCH_OFF
        yield Check("budget", False, f"{says}; {grounds}", advice)
        return
    yield Check("budget", True, says)
    # With room to spare, only a long record is grounds for advice.
    if habits.has_long_record(harness):
        idle, grounds = _idle(harness, skills, habits)
        if advice := _shelving_advice(harness, idle, None):
            yield Check("idle", True, grounds, advice)


def _budget(harness: Harness, settings: Settings, context: int | None) -> int | None:
    listing, files = harness.listing, ConfigFiles(settings)

    def setting(key: str | None, kind: type) -> Any:
        value, _ = next(files.setting(harness.name, key), (None, "")) if key else (None, "")
        return value if isinstance(value, kind) else None

    if (fixed := settings.env.get(listing.budget_variable or "", "")).isdecimal():
        return int(fixed)
    if not (listing.budget and listing.share_of_context):
        return listing.budget
    model = settings.env.get(listing.model_variable or "") or setting("model", str) or ""
    context = context or setting(listing.context_setting, int)
    if not context and listing.small_models and re.search(listing.small_models, model):
        context = _SMALL_CONTEXT
    whole = (
        context * _CHARACTERS_PER_TOKEN if context else listing.budget / listing.share_of_context
    )
    return round(whole * float(setting(listing.share_setting, float) or listing.share_of_context))


def _idle(
    harness: Harness, skills: Sequence[Candidate], habits: Habits
) -> tuple[list[Candidate], str]:
    """Return the skills to shelve, the surest first, and the grounds. None was used lately."""
    misfits = habits.misfits(skills)
    unused = [each for each in habits.unused(skills, harness) if each not in misfits]
    # What is made for one of the user's projects is the last to go.
    unused.sort(key=lambda each: any(shared_technology(each, stack) for stack in habits.stacks))
    grounds = []
    if misfits:
        projects = "this project" if len(habits.stacks) == 1 else "your projects"
        grounds.append(f"not for the stack of {projects}: {_names(misfits)}")
    if unused:
        days = min(LATELY_DAYS, habits.days_on_record(harness))
        since = f"in {days} days ({habits.record_of(harness)})"
        grounds.append(f"not used {since}: {_names(unused)}")
    return [*misfits, *unused], "; ".join(grounds)


def _names(skills: Sequence[Candidate]) -> str:
    return listed(each.name for each in skills)


def _shelving_advice(harness: Harness, skills: Sequence[Candidate], excess: int | None) -> str:
    """Return the command that saves `excess` characters, or all it can; "" if there is none.

    It leaves the skills in place if it can.
    """
    listing = harness.listing
    if not listing.descriptions:
        return ""  # The shelf's listing would send the same names.
    in_place = {
        each.name: listing_cost(each, listing) - listing_cost(each, listing, name_only=True)
        for each in skills
        if any(switch.form == "states" for switch in harness.skill_switches)
        and each.installation.scope in ("user", "project")
        and not each.installation.is_command
    }
    moved = {each.name: listing_cost(each, listing) for each in skills if _can_be_moved(each)}
    excess = excess or sum((in_place or moved).values())
    stays = in_place and (sum(in_place.values()) >= excess or sum(moved.values()) < excess)
    savings, flags = (in_place, ["--in-place"]) if stays else (moved, [])
    if not any(savings.values()):
        return ""
    command = shlex.join(["capscout", "shelve", *flags, *_enough(savings, excess)])
    return command if sum(savings.values()) >= excess else f"{command}  # and {_SWITCH_OFF}"


def _enough(savings: dict[str, int], excess: int) -> Iterator[str]:
    for name, saving in savings.items():
        if excess > 0 and saving:
            excess -= saving
            yield name


def _can_be_moved(thing: Candidate) -> bool:
    where = thing.installation
    return thing.kind is Kind.SKILL and where.scope == "user" and not where.is_command


def check_doubles(
    harness: Harness, things: Sequence[Candidate], loaded: Sequence[Candidate], habits: Habits
) -> Iterator[Check]:
    """Name what is loaded in place of a namesake, and the pairs that surely do the same."""
    by_file = {each.installation.file: each for each in things if each.installation.file}
    for thing in things:
        winner = by_file.get(thing.installation.shadowed_by or "")
        if winner and harness.name in thing.available_in and winner in loaded:
            says = f"{winner.path} is loaded in place of {thing.path}"
            yield Check("shadowed", False, says, _keep_one(harness, habits, winner, thing))
    for pair in sure_duplicates(each for each in loaded if each.kind in (Kind.SKILL, Kind.AGENT)):
        both = (pair.first, pair.second)
        names = [
            str(each.path) if pair.first.name == pair.second.name else each.name for each in both
        ]
        yield Check(
            "duplicate", False, f"{listed(names)} do the same", _keep_one(harness, habits, *both)
        )


def _keep_one(harness: Harness, habits: Habits, first: Candidate, second: Candidate) -> str:
    movable = list(filter(_can_be_moved, (first, second))) if harness.listing.descriptions else []
    is_ambiguous = len(movable) == 2 and first.name == second.name
    idle = [each for each in movable if not habits.is_used_lately(each)]
    if idle and not is_ambiguous:
        return shlex.join(["capscout", "shelve", idle[0].name])
    return shlex.join(["diff", "-r", str(first.path), str(second.path)]) + "  # and keep one"


def check_skipped(harness: Harness, things: Sequence[Candidate]) -> Iterator[Check]:
    """Name the skills that lie in the harness's folders, but that it does not load."""
    for thing in things:
        why, file = thing.installation.skipped_by.get(harness.name), thing.installation.file
        if why and why != Obstacle.PATHS:
            is_in_the_text = why not in (Obstacle.CATEGORY, Obstacle.FILE_NAME)
            mend = f"$EDITOR {shlex.quote(file)}" if is_in_the_text else None
            yield Check("broken", False, f"{harness.title} does not load {file}: {why}", mend)


def check_refusals(things: Sequence[Candidate], settings: Settings) -> Iterator[Check]:
    """Name the installed things that an audit, a hearing or a policy keeps from being offered."""
    gate = Gate(settings)
    for thing in things:
        if (refusal := gate.refusal(thing)) and refusal.cause is not Cause.SWITCH:
            is_by_audit = refusal.cause is Cause.REJECTION
            cause = f"an audit silenced it: {refusal.why}" if is_by_audit else refusal.why
            mend = (
                "capscout audit  # then remove it, or accept the finding" if is_by_audit else None
            )
            yield Check("silenced", False, f"the hook never names {thing.name}; {cause}", mend)


def check_files(found: SourceResult) -> Iterator[Check]:
    """Name the files that cannot be read, or that a harness may misread."""
    faults = [(error.path or error.source, error.error) for error in found.errors]
    faults += [
        (each.installation.file, note)
        for each in found.candidates
        for note in each.notes
        if note.startswith(_MAY_NOT_LOAD)
    ]
    for path, cause in faults:
        program = "rm" if os.path.islink(path) and not os.path.exists(path) else "$EDITOR"
        yield Check("broken", False, f"{path}: {cause}", f"{program} {shlex.quote(path)}")
