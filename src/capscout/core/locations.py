"""Records where a candidate (a skill, tool, agent, server or plugin) is installed or hosted.

A harness is a coding agent such as Claude Code. A pin is an exact commit, version or digest. The
shelf is a folder of skills that capscout can search but that no harness loads.
"""

from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from capscout.core.values.identity import TypedAddress, id_within


@frozen
class Provenance:
    """An installer's record of where it got a skill. Addresses in it hold no credentials."""

    installer: str
    source: str  # a candidate's id, such as `github:owner/repo/folder`
    folder: str | None = ""  # the skill's folder inside `source`, or None if it is not recorded
    ref: str | None = None  # the branch, tag or commit that was asked for
    files_hash: str | None = None  # the hash of the files at install, in the installer's own form
    licence: str | None = None

    @property
    def origin(self) -> str:
        """Return the id that the skill has at its source."""
        return id_within(self.source, self.folder or "")


@frozen(kw_only=True)
class Installation:
    """Where an installed candidate is, where it came from, and which harnesses load it."""

    # One of: project, nested (a subfolder of the project), local (private to this user and
    # project), user, plugin, shelf, or root (an extra folder named in the settings).
    scope: str | None = None
    file: str = ""
    plugin: str | None = None  # the plugin that it comes with
    is_command: bool = False  # a slash command, which a search treats as a skill
    copies: tuple[str, ...] = ()  # the paths of other copies with the same text
    shelved_from: str | None = None

    loaded_by: tuple[str, ...] = ()  # the harnesses that offer it to their model
    # Maps a harness's name to the reason why it does not load this candidate.
    skipped_by: Mapping[str, str] = field(factory=dict, hash=False)
    obstacles: tuple[str, ...] = ()  # errors in its file that make some harnesses skip it
    shadowed_by: str | None = None  # the file of the same name that overrides it
    name_only: bool = False  # the harness lists its name without its description

    origin: str | None = None  # the id that it has at its source
    # True if `origin` is unverified. It then matches a policy's deny rules, but no allow rule.
    origin_is_claimed: bool = False
    provenance: Provenance | None = None
    served_by: str | None = None  # the id of the MCP server that offers this tool
    # For an MCP server: the ids of the package that it launches, or the host that it connects to.
    runs: tuple[str, ...] = ()


@frozen
class SiteDownload:
    """The download details of a skill that is hosted on a website."""

    type: str  # skill-md, archive or files
    url: str
    files: tuple[str, ...] = ()
    origin: str | None = None  # the configured site whose index led to the skill


@frozen(kw_only=True)
class Distribution:
    """The details, besides the id and pin, needed to fetch a remote candidate and set it up."""

    ref: str | None = None  # a branch, tag or version range; unlike a pin, it can move
    owner: str | None = None  # the publisher, for registries in which names are not unique
    download: SiteDownload | None = None

    # An MCP server's launch options, copied from the registry's server.json.
    packages: tuple[Any, ...] = field(default=(), hash=False)
    remotes: tuple[Any, ...] = field(default=(), hash=False)

    # A plugin's name, its marketplace, and the hooks and servers that its entry there declares.
    plugin: str | None = None
    marketplace: str | None = None
    plugin_entry: Mapping[str, Any] = field(factory=dict, hash=False)


@frozen(kw_only=True)
class FetchOptions:
    """Options for fetching a candidate. They are never stored or reported."""

    address: TypedAddress | None = None
    newest: bool = False  # look up the ref again, even if a copy is cached
    # The files will be installed, so a local folder's git-ignored files are left out.
    to_install: bool = False
