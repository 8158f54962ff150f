"""Defines `Candidate`: a skill, tool, agent, server or plugin that could be used for a task.

Sources return candidates, whether installed or remote, and a search ranks them. A harness is a
coding agent such as Claude Code. A hearing is a recorded review of a candidate. A pin is an exact
commit, version or digest.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from typing import Any

from attrs import evolve, field, frozen
from attrs.converters import optional

from capscout.core.errors import UsageError, number_or_none, text_or_none
from capscout.core.locations import Distribution, FetchOptions, Installation
from capscout.core.values.choice import Choice
from capscout.core.values.identity import GitHubFolder, scheme_of


class Kind(Choice):
    BUILTIN = "builtin"
    SKILL = "skill"
    TOOL = "tool"
    AGENT = "agent"
    MCP = "mcp"
    PLUGIN = "plugin"
    PROFILE = "profile"
    ORCHESTRATOR = "orchestrator"
    UI = "ui"
    RUNTIME = "runtime"
    WORKFLOW = "workflow"


class McpRole(Choice):
    SERVER = "server"
    MANAGER = "manager"
    CLIENT = "client"
    BRIDGE = "bridge"
    UNKNOWN = "unknown"


class PinKind(Choice):
    COMMIT = "commit"
    VERSION = "version"
    DIGEST = "digest"


class Answer(Choice):
    """Whether a candidate can run on this machine."""

    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


class Keep(Choice):
    """A hearing's verdict on whether a candidate is worth keeping."""

    YES = "yes"
    WITH_A_BOUNDARY = "with a boundary"
    NO = "no"


def strings(values: Iterable[str] | str) -> tuple[str, ...]:
    """Return a tuple of strings. A single string becomes one item; it is not split."""
    items = (values,) if isinstance(values, str) else tuple(values)
    for item in items:
        if not isinstance(item, str):
            raise UsageError(f"expected text, got {item!r:.60}")
    return items


def aware(moment: datetime | date | str) -> datetime:
    """Return a timezone-aware datetime. A naive value is assumed to be in UTC."""
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment)
        except ValueError:
            raise UsageError(f"expected an ISO 8601 date, got {moment!r:.60}") from None
    if not isinstance(moment, date):
        raise UsageError(f"expected a date, got {moment!r:.60}")
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _text(value: str | None) -> str:
    return "" if value is None else value


@frozen
class Pin:
    """An exact revision of a candidate: a full commit, an exact version or `sha256:<hex>`."""

    kind: PinKind = field(converter=PinKind)
    value: str = field(converter=str)

    def __str__(self) -> str:
        return f"{self.kind} {self.value}"


@frozen(kw_only=True)
class Needs:
    """A candidate's requirements of the machine and the harness."""

    systems: tuple[str, ...] = field(default=(), converter=strings)  # any of linux, macos, windows
    programs: tuple[str, ...] = field(default=(), converter=strings)
    variables: tuple[str, ...] = field(default=(), converter=strings)
    tools: tuple[str, ...] = field(default=(), converter=strings)  # the harness's own tools
    hooks: bool = field(default=False, converter=bool)
    runtimes: tuple[str, ...] = field(default=(), converter=strings)  # such as "node >=20"
    # Free-text requirements from the author, which are not checked.
    remark: str | None = field(default=None, converter=text_or_none)


@frozen(kw_only=True)
class Judgement:
    """The result of an earlier hearing on a candidate."""

    keep: Keep = field(converter=Keep)
    runs_here: Answer = field(default=Answer.UNKNOWN, converter=Answer)
    verdict: str = field(default="", converter=str)
    judged_at: datetime | None = field(default=None, converter=optional(aware))
    rating: float | None = field(default=None, converter=number_or_none)
    hearings: int = field(default=1, converter=int)


@frozen(kw_only=True, cache_hash=True)
class Candidate:
    """A skill, tool, agent, server or plugin. An unknown value is None, never zero."""

    id: str
    name: str
    description: str = field(default="", converter=_text)
    kind: Kind = field(default=Kind.SKILL, converter=Kind)
    body: str = field(default="", converter=_text, repr=False)
    # The text of a skill's other Markdown files. Like the body, it is searched but not reported.
    references: str = field(default="", converter=_text, repr=False)
    tags: tuple[str, ...] = field(default=(), converter=strings)
    url: str | None = None
    path: str | None = field(default=None, converter=text_or_none)
    installed: bool = False
    sources: tuple[str, ...] = field(default=(), converter=strings)
    stars: int | None = None
    downloads: int | None = None
    updated_at: datetime | None = field(default=None, converter=optional(aware))
    license: str | None = None
    dependencies: tuple[str, ...] | None = field(default=None, converter=optional(strings))
    version: str | None = None
    pin: Pin | None = None
    npm_name: str | None = None
    category: str | None = None
    mcp_role: McpRole | None = field(default=None, converter=optional(McpRole))
    # "*" means every capability, and "!Name" excludes one.
    capabilities: tuple[str, ...] | None = field(default=None, converter=optional(strings))
    input_schema: Mapping[str, Any] | None = field(default=None, hash=False)
    tier: int | None = None  # trust, from 1 (the most) to 4; None uses the tier of its source
    verified: bool | None = None
    native: bool | None = None
    archived: bool | None = None
    deprecated: bool | None = None
    needs: Needs | None = None
    # The harnesses in which it works. Empty means all of them.
    available_in: tuple[str, ...] = field(default=(), converter=strings)
    off: str | None = None  # why it is disabled, such as "switched off in ..."
    person_only: bool = False  # a person may call it, but a model may not
    install_cmd: str | None = None
    endpoint: str | None = None  # the URL of a hosted service, which has no files to scan
    # Phrases that describe what a built-in tool can and cannot do.
    can: tuple[str, ...] = field(default=(), converter=strings)
    cannot: tuple[str, ...] = field(default=(), converter=strings)
    judgement: Judgement | None = None
    notes: tuple[str, ...] = field(default=(), converter=strings)
    # Data specific to the source. capscout passes it through to the report.
    extra: Mapping[str, Any] = field(factory=dict, hash=False)
    installation: Installation = field(default=Installation())
    distribution: Distribution = field(default=Distribution())
    fetch_options: FetchOptions = field(default=FetchOptions())

    def __attrs_post_init__(self) -> None:
        # Validate types now, so that a bad value loses one record and cannot break the scoring.
        for name, expected in _FIELD_TYPES:
            value = getattr(self, name)
            if value is not None and not isinstance(value, expected):
                raise UsageError(f"a candidate's {name} cannot be {value!r:.60}")
        if not self.id or not self.name:
            raise UsageError("a candidate needs an id and a name")
        if abs(self.stars or 0) + abs(self.downloads or 0) >= 2**64:
            raise UsageError("a candidate's count of stars or downloads is out of range")
        if self.tier not in (None, 1, 2, 3, 4):
            raise UsageError(f"a candidate's tier is 1, 2, 3 or 4, not {self.tier}")


_FIELD_TYPES: tuple[tuple[str, type], ...] = (
    *((name, str) for name in ("id", "name", "description", "body", "url", "license", "version")),
    *((name, str) for name in ("npm_name", "category", "install_cmd", "endpoint", "off")),
    *((name, bool) for name in ("installed", "verified", "native", "archived", "deprecated")),
    *((name, int) for name in ("stars", "downloads", "tier")),
    ("references", str),
    ("person_only", bool),
    ("pin", Pin),
    ("needs", Needs),
    ("judgement", Judgement),
    ("input_schema", Mapping),
    ("extra", Mapping),
    ("installation", Installation),
    ("distribution", Distribution),
)


def with_installation(candidate: Candidate, **changes: Any) -> Candidate:
    return evolve(candidate, installation=evolve(candidate.installation, **changes))


def with_ref(candidate: Candidate, ref: str | None) -> Candidate:
    return evolve(candidate, distribution=evolve(candidate.distribution, ref=ref))


def origin_of(candidate: Candidate) -> Candidate | None:
    """Return a copy whose id and pin refer to the package or repository that holds its files.

    Only registry entries (`mcp:` and `ard:` ids) need this. Return None if one names neither.
    """
    if scheme_of(candidate.id) not in ("mcp", "ard"):
        return candidate
    kind = candidate.pin.kind if candidate.pin else None
    if candidate.npm_name and kind in (None, PinKind.VERSION):
        stated = Pin(PinKind.VERSION, candidate.version) if candidate.version else None
        return evolve(candidate, id=f"npm:{candidate.npm_name}", pin=candidate.pin or stated)
    if folder := GitHubFolder.from_url(candidate.url):
        # A registry entry's version does not identify a commit of its repository.
        pin = candidate.pin if kind == PinKind.COMMIT else None
        return with_ref(evolve(candidate, id=folder.id, pin=pin), folder.ref)
    return None
