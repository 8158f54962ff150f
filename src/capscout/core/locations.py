"""Where a candidate is: on this machine, or at the service that distributes it."""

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

    scope: str | None = None  # project, nested, local, user, plugin, shelf or root
    file: str = ""
    plugin: str | None = None  # the plugin that it comes with
    is_command: bool = False  # a slash command, which is searched as a skill
    copies: tuple[str, ...] = ()  # the paths of other copies with the same text
    shelved_from: str | None = None

    loaded_by: tuple[str, ...] = ()  # the harnesses that offer it to their model
    skipped_by: Mapping[str, str] = field(factory=dict, hash=False)  # why a harness does not
    obstacles: tuple[str, ...] = ()  # faults in its file that make some harnesses skip it
    shadowed_by: str | None = None  # the file of the same name that is loaded in its place
    name_only: bool = False  # the harness lists its name without its description

    origin: str | None = None  # the id that it has at its source
    origin_is_claimed: bool = False  # an unproven origin can get it denied, but never allowed
    provenance: Provenance | None = None
    served_by: str | None = None  # the id of the MCP server that offers this tool
    runs: tuple[str, ...] = ()  # the ids of the package or host that an MCP server runs


@frozen
class SiteDownload:
    """Where a web site serves a skill, which the skill's id does not say."""

    type: str  # skill-md, archive or files
    url: str
    files: tuple[str, ...] = ()
    origin: str | None = None  # the site that listed it


@frozen(kw_only=True)
class Distribution:
    """What is needed, besides the id and pin, to fetch an outside candidate and set it up."""

    ref: str | None = None  # a branch, tag or range, which is not a pin
    owner: str | None = None  # the publisher, on a hub where several can use one name
    download: SiteDownload | None = None

    # An MCP server's ways to run, as the registry's server.json has them.
    packages: tuple[Any, ...] = field(default=(), hash=False)
    remotes: tuple[Any, ...] = field(default=(), hash=False)

    # A plugin's name, its marketplace, and the hooks and servers that its entry there declares.
    plugin: str | None = None
    marketplace: str | None = None
    plugin_entry: Mapping[str, Any] = field(factory=dict, hash=False)


@frozen(kw_only=True)
class FetchOptions:
    """How this process is to fetch a candidate. It is never stored or reported."""

    address: TypedAddress | None = None
    newest: bool = False  # look up the ref again, even if a copy is cached
    to_install: bool = False  # leave out what git ignores in a local folder
