"""Checks how much of the model's context window the installed skills and MCP servers use.

A harness (a coding agent such as Claude Code) sends the model a list of its skills, and may limit
that list to a budget. The checks advise which skills to shelve, that is, to take out of the list
while keeping them searchable. They pick skills that are unused or irrelevant to the user's
projects, and never one that was used recently.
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

_RECENT_DAYS = 30
_MIN_DAYS = 14  # A shorter history, or a newer skill, is no evidence of disuse.
_DAY = 24 * 3600
_CHARACTERS_PER_TOKEN = 4
_SMALL_CONTEXT = 200_000
_DISABLE_ADVICE = "disable the skills and plugins that you do not use"


class UsageHistory:
    """The tech stacks of the user's recent projects, and how often each installed item is used."""

    def __init__(self, installed: Sequence[Candidate], settings: Settings) -> None:
        self.stacks = recent_stacks(settings)
        self.usage, self.on_record = {}, {}
        with suppress(StoreError):  # Usage is then unknown; `capscout usage` shows the error.
            usage = read_usage(installed, settings)
            self.usage = {row.id: row for row in usage.installed}
            self.on_record = dict(usage.on_record)

    def last_used(self, candidate: Candidate) -> float:
        row = self.usage.get(candidate.id)
        return row.last_used.timestamp() if row and row.last_used else 0

    def is_recently_used(self, candidate: Candidate) -> bool:
        return time.time() - self.last_used(candidate) < _RECENT_DAYS * _DAY

    def days_of_history(self, harness: Harness) -> int:
        coverage = self.on_record.get(harness.name)
        return int((time.time() - coverage.since) / _DAY) if coverage else 0

    def describe_history(self, harness: Harness) -> str:
        coverage = self.on_record[harness.name]
        conversations = counted(coverage.conversations, "conversation")
        return f"{conversations} on record since {as_moment(coverage.since):%Y-%m-%d}"

    def worth_shelving(
        self, skills: Sequence[Candidate], harness: Harness
    ) -> tuple[list[Candidate], str]:
        """Return the irrelevant or unused skills, safest to shelve first, and the reasons."""
        irrelevant, unused, reasons = [], [], []
        for skill in skills:
            if self.stacks and all(is_misfit(skill, stack) for stack in self.stacks):
                irrelevant.append(skill)
            elif self.days_of_history(harness) >= _MIN_DAYS and not self._is_new(skill):
                unused.append(skill)
        # Skills that match one of the user's projects come last.
        unused.sort(
            key=lambda s: (any(shared_technology(s, at) for at in self.stacks), self.last_used(s))
        )
        if irrelevant:
            projects = "this project" if len(self.stacks) == 1 else "your projects"
            reasons.append(f"not relevant to {projects}: {listed(s.name for s in irrelevant)}")
        if unused:
            days = min(_RECENT_DAYS, self.days_of_history(harness))
            period = f"in {days} days ({self.describe_history(harness)})"
            reasons.append(f"not used {period}: {listed(s.name for s in unused)}")
        return irrelevant + unused, "; ".join(reasons)

    def _is_new(self, skill: Candidate) -> bool:
        """Return whether a skill has never been used, but is too new to count as unused."""
        with suppress(OSError):
            if time.time() - os.path.getmtime(skill.installation.file) >= _MIN_DAYS * _DAY:
                return False
        return not self.last_used(skill)


def check_idle_servers(
    harness: Harness, loaded: Sequence[Candidate], history: UsageHistory
) -> Iterator[Check]:
    """Report the MCP servers that take up context in every conversation but were never called."""
    servers = [each for each in loaded if each.kind is Kind.MCP and each.name != "capscout"]
    for server in servers if harness.name in history.on_record else ():
        if (row := history.usage.get(server.id)) and not row.uses:
            size = row.context_characters
            cost = f"{size:,} characters of context" if size else "context"
            message = f"the MCP server {server.name} costs {cost}, but was never called"
            message += f" in {history.describe_history(harness)}"
            if history.days_of_history(harness) >= _MIN_DAYS:
                # Config files do not record when a server was added, so it may simply be new.
                fix = f"unless you added it recently, disable {server.name} in {server.path}"
                yield Check("unused", False, message, fix)
            else:
                yield Check("unused", True, f"{message}, which is too short to judge by")


def check_budget(
    harness: Harness,
    loaded: Sequence[Candidate],
    settings: Settings,
    context: int | None,
    history: UsageHistory,
) -> Iterator[Check]:
    """Compare the size of the skill list with the harness's budget, and advise what to shelve."""
    listing, budget = harness.listing, _budget(harness, settings, context)
    skills = [each for each in loaded if each.kind is Kind.SKILL and not each.person_only]
    if not skills:
        return
    skills.sort(key=lambda skill: -listing_cost(skill, listing))
    total = sum(listing_cost(skill, listing) for skill in skills)
    message = f"the listing of {counted(len(skills), 'skill')} takes {total:,} characters"
    if budget:
        message += f" of about {budget:,}"
        message += (
            f", and built-in skills take {listing.own_skills:,}" if listing.own_skills else ""
        )
    message += "; largest: " + ", ".join(
        f"{s.name} {listing_cost(s, listing):,}" for s in skills[:3]
    )

    ours = {folder.name for folder in SKILLS}
    skills = [each for each in skills if each.name not in ours and not each.installation.name_only]
    idle = [each for each in skills if not history.is_recently_used(each)]
    worth_shelving, reasons = history.worth_shelving(idle, harness)
    if budget and (excess := total + listing.own_skills - budget) > 0:
        reasons = reasons or "no skill is known to be unused, so the longest are suggested"
        advice = _shelving_advice(harness, worth_shelving or idle, excess) or _DISABLE_ADVICE
        yield Check("budget", False, f"{message}; {reasons}", advice)
        return
    yield Check("budget", True, message)
    # Within the budget, advise shelving only if the usage history is long enough to trust.
    advice = _shelving_advice(harness, worth_shelving, None)
    if advice and history.days_of_history(harness) >= _MIN_DAYS:
        yield Check("idle", True, reasons, advice)


def can_be_moved(candidate: Candidate) -> bool:
    """Return whether `capscout shelve` can move the candidate to the shelf."""
    where = candidate.installation
    return candidate.kind is Kind.SKILL and where.scope == "user" and not where.is_command


def _budget(harness: Harness, settings: Settings, context: int | None) -> int | None:
    """Return the size limit of the harness's skill list in characters, or None if it has none."""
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
    """Return a `shelve` command that saves `excess` characters, or "" if nothing can be saved.

    If `excess` is None or out of reach, the command saves as much as it can. It uses `--in-place`,
    which hides only the descriptions, unless the skills must be moved to save enough.
    """
    listing = harness.listing
    if not listing.has_descriptions:
        # The list has only names, and the hook would send the same names for shelved skills.
        return ""
    in_place = {
        each.name: listing_cost(each, listing) - listing_cost(each, listing, name_only=True)
        for each in skills
        if any(switch.form == "states" for switch in harness.skill_switches)
        and each.installation.scope in ("user", "project")
        and not each.installation.is_command
    }
    moved = {each.name: listing_cost(each, listing) for each in skills if can_be_moved(each)}
    excess = excess or sum((in_place or moved).values())
    use_in_place = in_place and (sum(in_place.values()) >= excess or sum(moved.values()) < excess)
    savings, flags = (in_place, ["--in-place"]) if use_in_place else (moved, [])
    names = []
    for name, saving in savings.items():
        if excess > 0 and saving:
            excess -= saving
            names.append(name)
    if not names:
        return ""
    command = shlex.join(["capscout", "shelve", *flags, *names])
    return command if excess <= 0 else f"{command}  # and {_DISABLE_ADVICE}"
