"""Checks what skills and MCP servers cost in the model's context, and advises what to shelve.

The advice goes by the harness's budget for its list of skills, by what the transcripts show to be
unused, and by what fits none of the user's projects. It never names anything that was used lately.
"""

import os
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from capscout.agent.doctor import Check
from capscout.agent.setup.contents import SKILLS
from capscout.core.candidate import Candidate, Kind
from capscout.core.stack.affinity import is_misfit, shared_technology
from capscout.core.values.text import counted, listed
from capscout.files.row_file import StoreError
from capscout.harnesses import Harness
from capscout.harnesses.config_files import ConfigFiles
from capscout.harnesses.skills import listing_cost
from capscout.scout.usage.summary import as_moment, read_usage, recent_stacks
from capscout.settings import Settings

_LATELY_DAYS = 30
_MIN_DAYS = 14  # A shorter record, or a newer skill, is no evidence of disuse.
_DAY = 24 * 3600
_CHARACTERS_PER_TOKEN = 4
_SMALL_CONTEXT = 200_000
_SWITCH_OFF = "switch off the skills and plugins that you do not use"


class Habits:
    """The stacks of the user's recent projects, and how much each installed candidate is used."""

    def __init__(self, installed: Sequence[Candidate], settings: Settings) -> None:
        self.stacks = recent_stacks(settings)
        self.usage, self.on_record = {}, {}
        with suppress(StoreError):  # Use is then unknown, and `capscout usage` says why.
            usage = read_usage(installed, settings)
            self.usage = {row.id: row for row in usage.installed}
            self.on_record = dict(usage.on_record)

    def last_used(self, candidate: Candidate) -> float:
        row = self.usage.get(candidate.id)
        return row.last_used.timestamp() if row and row.last_used else 0

    def is_used_lately(self, candidate: Candidate) -> bool:
        return time.time() - self.last_used(candidate) < _LATELY_DAYS * _DAY

    def days_on_record(self, harness: Harness) -> int:
        coverage = self.on_record.get(harness.name)
        return int((time.time() - coverage.since) / _DAY) if coverage else 0

    def describe_record(self, harness: Harness) -> str:
        coverage = self.on_record[harness.name]
        conversations = counted(coverage.conversations, "conversation")
        return f"{conversations} on record since {as_moment(coverage.since):%Y-%m-%d}"

    def dispensable(
        self, skills: Sequence[Candidate], harness: Harness
    ) -> tuple[list[Candidate], str]:
        """Return the misfits and the unused among the skills, the surest first, and the reasons."""
        misfits, unused, reasons = [], [], []
        for skill in skills:
            if self.stacks and all(is_misfit(skill, stack) for stack in self.stacks):
                misfits.append(skill)
            elif self.days_on_record(harness) >= _MIN_DAYS and not self._is_new(skill):
                unused.append(skill)
        # A skill that is made for one of the user's projects is the last to go.
        unused.sort(
            key=lambda s: (any(shared_technology(s, at) for at in self.stacks), self.last_used(s))
        )
        if misfits:
            projects = "this project" if len(self.stacks) == 1 else "your projects"
            reasons.append(f"not for the stack of {projects}: {listed(s.name for s in misfits)}")
        if unused:
            days = min(_LATELY_DAYS, self.days_on_record(harness))
            period = f"in {days} days ({self.describe_record(harness)})"
            reasons.append(f"not used {period}: {listed(s.name for s in unused)}")
        return misfits + unused, "; ".join(reasons)

    def _is_new(self, skill: Candidate) -> bool:
        """Return whether a skill that was never used has not yet had the time to be."""
        with suppress(OSError):
            if time.time() - os.path.getmtime(skill.installation.file) >= _MIN_DAYS * _DAY:
                return False
        return not self.last_used(skill)


def check_idle_servers(
    harness: Harness, loaded: Sequence[Candidate], habits: Habits
) -> Iterator[Check]:
    """Report the MCP servers whose tools are in every conversation, and were never called."""
    servers = [each for each in loaded if each.kind is Kind.MCP and each.name != "capscout"]
    for server in servers if harness.name in habits.on_record else ():
        if (row := habits.usage.get(server.id)) and not row.uses:
            size = row.context_characters
            cost = f"{size:,} characters of context" if size else "context"
            says = f"the MCP server {server.name} costs {cost}, and has no call"
            says += f" in {habits.describe_record(harness)}"
            if habits.days_on_record(harness) >= _MIN_DAYS:
                # No file says when a server was added.
                mend = f"unless you added it lately, switch {server.name} off in {server.path}"
                yield Check("unused", False, says, mend)
            else:
                yield Check("unused", True, f"{says}, which is too short to judge by")


def check_budget(
    harness: Harness,
    loaded: Sequence[Candidate],
    settings: Settings,
    context: int | None,
    habits: Habits,
) -> Iterator[Check]:
    """Compare the list of skills with the harness's budget, and say how to get within it."""
    listing, budget = harness.listing, _budget(harness, settings, context)
    skills = [each for each in loaded if each.kind is Kind.SKILL and not each.person_only]
    if not skills:
        return
    skills.sort(key=lambda skill: -listing_cost(skill, listing))
    total = sum(listing_cost(skill, listing) for skill in skills)
    says = f"the listing of {counted(len(skills), 'skill')} takes {total:,} characters"
    if budget:
        says += f" of about {budget:,}"
        says += f", and its own take {listing.own_skills:,}" if listing.own_skills else ""
    says += "; most: " + ", ".join(f"{s.name} {listing_cost(s, listing):,}" for s in skills[:3])

    ours = {folder.name for folder in SKILLS}
    skills = [each for each in skills if each.name not in ours and not each.installation.name_only]
    idle = [each for each in skills if not habits.is_used_lately(each)]
    dispensable, reasons = habits.dispensable(idle, harness)
    if budget and (excess := total + listing.own_skills - budget) > 0:
        reasons = (
            reasons or "the record shows none to be unused, so the advice goes by length alone"
        )
        advice = _shelving_advice(harness, dispensable or idle, excess) or _SWITCH_OFF
        yield Check("budget", False, f"{says}; {reasons}", advice)
        return
    yield Check("budget", True, says)
    # With room to spare, only a long record is grounds for advice.
    advice = _shelving_advice(harness, dispensable, None)
    if advice and habits.days_on_record(harness) >= _MIN_DAYS:
        yield Check("idle", True, reasons, advice)


def can_be_moved(candidate: Candidate) -> bool:
    """Return whether `capscout shelve` can move the candidate to the shelf."""
    where = candidate.installation
    return candidate.kind is Kind.SKILL and where.scope == "user" and not where.is_command


def _budget(harness: Harness, settings: Settings, context: int | None) -> int | None:
    """Return how many characters the harness gives to its list of skills, or None for no limit."""
    listing, configs = harness.listing, ConfigFiles(settings)
    if (fixed := settings.env.get(listing.budget_variable or "", "")).isdecimal():
        return int(fixed)
    if not (listing.budget and listing.share_of_context):
        return listing.budget
    model = settings.env.get(listing.model_variable or "") or configs.setting(harness, "model")[0]
    tokens = context or configs.setting(harness, listing.context_setting or "")[0]
    if not tokens and listing.small_models and re.search(listing.small_models, str(model)):
        tokens = _SMALL_CONTEXT
    characters = listing.budget / listing.share_of_context
    if isinstance(tokens, int) and tokens:
        characters = tokens * _CHARACTERS_PER_TOKEN
    share, _ = configs.setting(harness, listing.share_setting or "")
    return round(
        characters * (share if isinstance(share, float) and share else listing.share_of_context)
    )


def _shelving_advice(harness: Harness, skills: Sequence[Candidate], excess: int | None) -> str:
    """Return the command that saves `excess` characters, or all that it can; "" if there is none.

    The command leaves the skills in place, unless only moving them saves enough.
    """
    listing = harness.listing
    if not listing.has_descriptions:
        return ""  # The shelf's listing would send the same names.
    in_place = {
        each.name: listing_cost(each, listing) - listing_cost(each, listing, name_only=True)
        for each in skills
        if any(switch.form == "states" for switch in harness.skill_switches)
        and each.installation.scope in ("user", "project")
        and not each.installation.is_command
    }
    moved = {each.name: listing_cost(each, listing) for each in skills if can_be_moved(each)}
    excess = excess or sum((in_place or moved).values())
    stays = in_place and (sum(in_place.values()) >= excess or sum(moved.values()) < excess)
    savings, flags = (in_place, ["--in-place"]) if stays else (moved, [])
    names = []
    for name, saving in savings.items():
        if excess > 0 and saving:
            excess -= saving
            names.append(name)
    if not names:
        return ""
    command = shlex.join(["capscout", "shelve", *flags, *names])
    return command if excess <= 0 else f"{command}  # and {_SWITCH_OFF}"
