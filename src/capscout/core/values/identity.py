"""Parses candidate ids and repository addresses, and says when two name the same thing."""

import posixpath
import re
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from capscout.core.values.addresses import quote_credentials, redact

_SCHEME = re.compile(r"([a-z][a-z0-9+-]*):[^\s:]")
_REPOSITORY = re.compile(r"([A-Za-z0-9][\w-]{0,38})/([\w.-]{1,100})", re.ASCII)
_GITHUB_URL = re.compile(
    r"(?:git\+)?(?:(?:https?|git|ssh)://)?(?:git@|www\.)?github\.com[/:]([^?#]*)", re.IGNORECASE
)
_GIT_ADDRESS = re.compile(r"(?i)(?:https?|ssh|git|file)://(?!-)/?|\w[\w.-]*@\w[\w.-]*:/?(?=[^-\s])")
_REMOTE = re.compile(
    r"(?i)(?P<scheme>\w+)://(?:(?P<user>[^/@]*)@)?(?P<host>\[.*?\]|[^/:]*)(?::(?P<port>\d*))?"
    r"(?P<path>/.*|)"
)
_SCP_FORM = re.compile(r"^([\w.-]+@[\w.*-]+):/?")
# Each a scheme, a user and a port under which a forge serves one and the same repository.
_USUAL_ACCESS = {
    ("https", None, ""),
    ("https", None, "443"),
    ("ssh", "git", ""),
    ("ssh", "git", "22"),
}
_QUERY = re.compile(r"(?:\?|&(?=\w+=))(?:(?!//)[^#])*")


def scheme_of(candidate_id: str) -> str | None:
    """Return `github` for `github:owner/repo`, or None for an id that is private to its source."""
    found = _SCHEME.match(candidate_id)
    return found[1] if found else None


class GitHubFolder(NamedTuple):
    """A repository, or a folder or file in one. `ref` is no part of its identity."""

    owner: str
    repo: str
    path: str = ""
    ref: str | None = None

    @classmethod
    def parse(cls, text: str, ref: str | None = None) -> Self | None:
        """Parse `owner/repo[/path]`, with or without `github:`. Return None for other text."""
        parts = [part for part in text.removeprefix("github:").split("/") if part not in ("", ".")]
        if len(parts) > 2 and parts[-1].lower() == "skill.md":
            parts.pop()
        if len(parts) >= 2:
            parts[1] = parts[1].removesuffix(".git")
        if not _REPOSITORY.fullmatch("/".join(parts[:2])) or ".." in parts or parts[1] == ".":
            return None
        return cls(parts[0], parts[1], "/".join(parts[2:]), ref)

    @classmethod
    def from_url(cls, url: str | None) -> Self | None:
        """Parse a page or clone address on github.com. Return None for any other."""
        found = _GITHUB_URL.match(url or "")
        if not found:
            return None
        parts = unquote(found[1]).split("/")
        if len(parts) > 3 and parts[2] in ("tree", "blob"):
            ref = None if parts[3] == "HEAD" else parts[3]
            return cls.parse("/".join(parts[:2] + parts[4:]), ref)
        return cls.parse("/".join(parts[:2]))

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.repo}"

    @property
    def id(self) -> str:
        return f"github:{self.full_name}/{self.path}".rstrip("/")

    @property
    def url(self) -> str:
        root = f"https://github.com/{self.full_name}"
        if not self.path and not self.ref:
            return root
        return f"{root}/tree/{quote(self.ref or 'HEAD', safe='')}/{quote(self.path)}".rstrip("/")


class GitPlace(NamedTuple):
    """A folder in a repository on any host: `git:ADDRESS//folder`, with `#REF` as a target."""

    address: str  # as git takes it, and perhaps with a password
    path: str = ""
    ref: str | None = None

    @classmethod
    def parse(cls, text: str, *, surely: bool = False) -> Self | None:
        """Parse a git address. A local path counts only after `git:`, or with `surely`."""
        if text.startswith("git:") and not text.startswith("git://"):
            text, surely = text[4:], True
        text, query = quote_credentials(text.removeprefix("git+")), ""
        if text.lower().startswith("http") and (in_url := _QUERY.search(text)):
            # It may hold a token, and belongs to the address even if typed after a folder or ref.
            text, query = text[: in_url.start()] + text[in_url.end() :], in_url[0]
        text, _, ref = text.partition("#")
        start = found.end() if (found := _GIT_ADDRESS.match(text)) else 0
        if not (found or (surely and text.startswith(("/", ".")))) or not text.isprintable():
            return None
        end, _, path = text[start:].partition("//")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        address = text[:start] + end.rstrip("/") + query
        return None if ".." in parts else cls(address, "/".join(parts), ref or None)

    @property
    def shown(self) -> str:
        """The address without its credentials and query, which is safe to print and store."""
        return redact(self.address)

    @property
    def id(self) -> str:
        return f"git:{self.shown}" + (self.path and f"//{self.path}")

    @property
    def name(self) -> str:
        return (
            re.split("[/:]", self.path or self.shown.removesuffix(".git").rstrip("/"))[-1] or "git"
        )


class TypedAddress:
    """A git address as its user gave it. No listing or lock file can make one, or print it."""

    def __init__(self, address: str) -> None:
        self.address = address

    def __repr__(self) -> str:
        return GitPlace(self.address).shown


def id_within(candidate_id: str, folder: str) -> str:
    """Return the id of a folder inside a candidate. A package has one id for all its folders."""
    if not folder or scheme_of(candidate_id) not in ("git", "github", "file"):
        return candidate_id
    place = GitPlace.parse(candidate_id)
    return f"{candidate_id}{'//' if place and not place.path else '/'}{folder}"


def repository_of(candidate_id: str) -> str:
    """Return the identity of the repository or package that holds the candidate."""
    if scheme_of(identity := identity_of(candidate_id)) == "github":
        return "/".join(identity.split("/")[:2])
    place = GitPlace.parse(candidate_id)
    return identity_of(GitPlace(place.address).id) if place else candidate_id


def identity_of(candidate_id: str) -> str:
    """Return the form in which ids that surely name one thing are equal.

    GitHub ignores the letter case of a repository's name, and a forge serves the same repository
    over HTTPS and SSH.
    """
    if candidate_id.startswith("github:") and (folder := GitHubFolder.parse(candidate_id)):
        return GitHubFolder(folder.owner.lower(), folder.repo.lower(), folder.path).id
    if not (candidate_id.startswith("git:") and (place := GitPlace.parse(candidate_id))):
        return candidate_id
    address = place.shown.removesuffix(".git").rstrip("/")
    if address.startswith("/"):
        address = f"file://{address}"
    remote = _remote(address)
    if remote and (remote["scheme"].lower(), remote["user"], remote["port"] or "") in _USUAL_ACCESS:
        address = f"https://{remote['host'].lower()}{remote['path']}"
        if (repository := GitHubFolder.from_url(address)) and not repository.path:
            return identity_of(id_within(repository.id, place.path))
    return GitPlace(address, place.path).id


def location_of(candidate_id: str) -> str:
    """Return the form in which ids that may name one thing are equal: a host and a path.

    It ignores the protocol, user, port and letter case of a repository's address, so it may be
    used to refuse a candidate, but never to trust one. Wildcards pass through it.
    """
    scheme, _, rest = candidate_id.partition(":")
    if scheme == "github":
        owner, repo, path = [*rest.split("/", 2), "", ""][:3]
        place: GitPlace | None = GitPlace(f"https://github.com/{owner}/{repo}", path)
    else:
        place = GitPlace.parse(candidate_id) if scheme == "git" else None
    if place is None:
        return f"file:{posixpath.normpath(rest)}" if scheme == "file" else candidate_id
    address = place.shown.rstrip("/").removesuffix(".git")
    remote = _remote(address)
    if remote is None or remote["scheme"].lower() == "file":
        root = unquote(remote["path"]) if remote else address
        return f"file:{posixpath.normpath(f'{root}/{place.path}')}"
    host = remote["host"].lower().removeprefix("www.").rstrip(".")
    path = posixpath.normpath(f"{host}/{unquote(remote['path'])}/{place.path}").lower()
    return f"git:{path.removesuffix('/skill.md')}"


def _remote(address: str) -> re.Match[str] | None:
    return _REMOTE.fullmatch(_SCP_FORM.sub(r"ssh://\1/", address))
