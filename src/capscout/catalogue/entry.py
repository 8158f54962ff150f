"""Defines a catalogue entry: one candidate, such as a skill, with its reviews.

A review is called a hearing. To adopt an entry is for a person to approve the candidate at the
reviewed version. Rows may also come from dsh-skill-scout, a plugin for DeepSeek Harness.
"""

import re
import shlex
from datetime import UTC, datetime
from typing import Any, ClassVar

from attrs import Factory, field, frozen

from capscout.catalogue.ids import candidate_id_of
from capscout.catalogue.tables import version_of
from capscout.core.candidate import Answer, Candidate, Judgement, Keep, Kind, Pin
from capscout.core.errors import FormatError
from capscout.core.values.identity import GitHubFolder, scheme_of
from capscout.core.values.text import counted
from capscout.files.row_file import Row
from capscout.files.rows import OutOfTen, StoredRow, camel_case, from_row

# dsh-skill-scout's users also write "after porting", which means that it does not run as it is.
RUNS_HERE = {answer.value: answer for answer in Answer} | {"after porting": Answer.NO}
DERIVED_FIELDS = ("candidate_id", "hearings", "install_cmd", "adoption_stands")
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\][^\s]*", re.IGNORECASE)


@frozen(kw_only=True)
class Hearing:
    """A review of a candidate: the case against it, the case for it, and the verdict."""

    verdict: str = ""
    # Each side is its argument or, as dsh-skill-scout writes it, its strength out of 10.
    prosecutor: Any = field(default=None, hash=False)
    defence: Any = field(default=None, hash=False)
    cases: Any = field(default=None, hash=False)  # the number of hearings, if it is a number


@frozen(kw_only=True)
class TakenIdea:
    """An idea worth taking from a candidate, whether or not the candidate was kept."""

    _SHORTHAND: ClassVar[str] = "part"

    part: str = ""
    home: Any = field(default="", hash=False)
    trigger: Any = field(default="", hash=False)
    needs: Any = field(default="", hash=False)
    state: Any = field(default="", hash=False)


def is_score(side: object) -> bool:
    """Return whether one side of a hearing is a score out of 10 and not an argument."""
    return type(side) in (int, float)


def normalise_runs_here(given: Any) -> str:
    """Normalise a `runsHere` value, which may be a boolean, to lower-case text."""
    if isinstance(given, bool):
        return "yes" if given else "no"
    return str(given).strip().lower()


@frozen(kw_only=True)
class CatalogueEntry(StoredRow):
    _NEEDED: ClassVar[set[str]] = {"id", "keep", "hearing", "earlierHearings"}

    id: str
    name: str = Factory(lambda entry: entry.id, takes_self=True)
    keep: Keep  # whether the reviewer found the candidate worth keeping
    # As the reviewer wrote it. The `runs` property gives it as yes, no or unknown.
    runs_here: str = field(default="unknown", converter=normalise_runs_here)
    hearing: Hearing = Hearing()
    rating: OutOfTen | None = None
    pin: Pin | None = None  # the commit, version or digest that was reviewed
    harness: str | None = None  # the coding agent for which `runs_here` was judged
    kind: Kind = Kind.SKILL
    description: str = ""
    tags: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()  # tasks that it was judged to do
    repo: str = ""
    path: str = ""
    url: str = ""
    npm_name: str | None = None
    stars: int | None = None
    taken: tuple[TakenIdea, ...] = ()  # ideas worth reusing
    earlier_hearings: tuple[dict[str, Any], ...] = field(default=(), hash=False)
    note: str = ""
    found_at: datetime | None = None
    checked_at: datetime | None = None
    heard_by: str | None = None  # who recorded the review
    added_at: datetime | None = None
    adopted: bool = False
    adopted_at: datetime | None = None
    adopted_by: str | None = None
    adopted_as: str | None = None  # the `target` that the person saw

    @property
    def version(self) -> str:
        """A digest of the stored row, for a write that must fail if the row has changed."""
        return version_of(self.row)

    @property
    def candidate_id(self) -> str:
        return candidate_id_of(self.row)

    @property
    def target(self) -> str:
        """The candidate id with the pin that was judged, as `capscout install` takes it."""
        return f"{self.candidate_id}@{self.pin.value}" if self.pin else self.candidate_id

    @property
    def install_cmd(self) -> str | None:
        """The install command, or None if the entry was refused or has no location.

        It is never read from the row, which an agent wrote after reading untrusted text.
        """
        if self.keep is Keep.NO or not (scheme_of(self.target) and self.target.isprintable()):
            return None
        return f"capscout install {shlex.quote(self.target)}"

    @property
    def adoption_stands(self) -> bool:
        """Whether the entry is adopted at the version that it now describes."""
        return self.adopted and self.adopted_as in (None, self.target)

    @property
    def runs(self) -> Answer:
        return RUNS_HERE.get(self.runs_here, Answer.UNKNOWN)

    @property
    def hearings(self) -> int:
        cases = str(self.hearing.cases).removesuffix(".0")[:9]
        return max(int(cases) if cases.isdecimal() else 0, len(self.earlier_hearings) + 1)

    @property
    def rating_text(self) -> str:
        """The rating with the number of hearings behind it, as every view shows it."""
        sides = {"prosecutor": self.hearing.prosecutor, "defence": self.hearing.defence}
        scores = [f"{side} {score}/10" for side, score in sides.items() if is_score(score)]
        rating = ", ".join(scores) if self.rating is None else f"{self.rating:g}/10"
        return f"{rating or 'unrated'} ({counted(self.hearings, 'hearing')})"

    @property
    def entered_at(self) -> datetime | None:
        """When it entered the catalogue. dsh-skill-scout's early entries have no `addedAt`."""
        return self.added_at or self.found_at or self.checked_at

    @property
    def judged_at(self) -> datetime | None:
        return self.checked_at or self.entered_at

    @property
    def link(self) -> str | None:
        """The address of its web page, or None if it has no plain HTTP one."""
        if _WEB_ADDRESS.fullmatch(self.url) and self.url.isprintable():
            return self.url
        own = self.candidate_id
        folder = GitHubFolder.parse(own) if own.startswith("github:") and not self.url else None
        return folder.url if folder and own.isprintable() else None

    def judged_before(self, other: "CatalogueEntry") -> bool:
        never = datetime.min.replace(tzinfo=UTC)
        return (self.judged_at or never) < (other.judged_at or never)

    def to_candidate(self) -> Candidate:
        """Return the entry as a search result, with its review as the `judgement`."""
        return Candidate(
            id=self.candidate_id,
            name=self.name,
            description=self.description,
            kind=self.kind,
            tags=self.tags,
            body="\n".join(" ".join(task.split()) for task in self.answers),
            url=self.link,
            stars=self.stars,
            pin=self.pin,
            npm_name=self.npm_name,
            install_cmd=self.install_cmd if self.pin else None,
            judgement=Judgement(
                keep=self.keep,
                runs_here=self.runs,
                verdict=self.hearing.verdict,
                judged_at=self.judged_at,
                rating=self.rating,
                hearings=self.hearings,
            ),
            extra={"entry": self.id, "harness": self.harness, "adopted": self.adoption_stands},
        )

    def to_dict(self) -> Row:
        """Return the stored row with the derived fields added."""
        return {**self.row, **{camel_case(name): getattr(self, name) for name in DERIVED_FIELDS}}


def read_entry(row: object) -> CatalogueEntry:
    """Parse a row. Raises FormatError if it has no verdict, id or name."""
    entry = from_row(row, CatalogueEntry)
    if not entry.hearing.verdict.strip():
        raise FormatError("an entry cannot be read without a verdict: hearing.verdict is empty")
    if not entry.id.strip() or not entry.name.strip():
        raise FormatError("an entry needs an id and a name")
    return entry
