"""Parses candidate ids and repository addresses, and normalises them for comparison.

An id such as `github:owner/repo/folder` or `npm:name` says where a skill or package comes from. Its
prefix is called the scheme.
"""

import posixpath
import re
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from capscout.core.values.addresses import quote_credentials, redact

_SCHEME = re.compile(r"([a-z][a-z0-9+-]*):[^\s:]")
_REPOSITORY = r"(?a)([A-Za-z0-9][\w-]{0,38})/([\w.-]{1,100})"
_GITHUB_URL = r"(?i)(?:git\+)?(?:(?:https?|git|ssh)://)?(?:git@|www\.)?github\.com[/:]([^?#]*)"
_GIT_ADDRESS = r"(?i)(?:https?|ssh|git|file)://(?!-)/?|\w[\w.-]*@\w[\w.-]*:/?(?=[^-\s])"
_REMOTE = (
    r"(?i)(?P<scheme>\w+)://(?:(?P<user>[^/@]*)@)?(?P<host>\[.*?\]|[^/:]*)(?::(?P<port>\d*))?"
    r"(?P<path>/.*|)"
)
_SCP_FORM = r"^([\w.-]+@[\w.*-]+):/?"
# The (scheme, user, port) combinations under which a git host serves the same repository.
_STANDARD_ACCESS = {
    ("https", None, ""),
    ("https", None, "443"),
    ("ssh", "git", ""),
    ("ssh", "git", "22"),
}
_QUERY = r"(?:\?|&(?=\w+=))(?:(?!//)[^#])*"


def scheme_of(candidate_id: str) -> str | None:
    """Return `github` for `github:owner/repo`, or None if the id has no scheme."""
    found = _SCHEME.match(candidate_id)
    return found[1] if found else None


class GitHubFolder(NamedTuple):
    """A GitHub repository, or a folder or file in one. `ref` is not part of its `id`."""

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
        if not re.fullmatch(_REPOSITORY, "/".join(parts[:2])) or ".." in parts or parts[1] == ".":
            return None
        return cls(parts[0], parts[1], "/".join(parts[2:]), ref)

    @classmethod
    def from_url(cls, url: str | None) -> Self | None:
        """Parse a page or clone address on github.com. Return None for any other."""
        found = re.match(_GITHUB_URL, url or "")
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


class GitLocation(NamedTuple):
    """A folder in a git repository on any host, written `git:ADDRESS//folder#REF`."""

    address: str  # the address to pass to git, which may include a password
    path: str = ""
    ref: str | None = None

    @classmethod
    def parse(cls, text: str, *, allow_path: bool = False) -> Self | None:
        """Parse a git address.

        A local path is accepted only after `git:`, or if `allow_path` is set.
        """
        if text.startswith("git:") and not text.startswith("git://"):
            text, allow_path = text[4:], True
        text, query = quote_credentials(text.removeprefix("git+")), ""
        if text.lower().startswith("http") and (in_url := re.search(_QUERY, text)):
            # The query may hold a token, so keep it with the address even if it follows a folder.
            text, query = text[: in_url.start()] + text[in_url.end() :], in_url[0]
        text, _, ref = text.partition("#")
        start = found.end() if (found := re.match(_GIT_ADDRESS, text)) else 0
        if not (found or (allow_path and text.startswith(("/", ".")))) or not text.isprintable():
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
    """A git address that the user typed, which is therefore trusted and may hold a password.

    It cannot be loaded from a listing or a lock file, and its repr hides the credentials.
    """

    def __init__(self, address: str) -> None:
        self.address = address

    def __repr__(self) -> str:
        return GitLocation(self.address).shown


def id_within(candidate_id: str, folder: str) -> str:
    """Return the id of a folder inside a candidate. A package has one id for all its folders."""
    if not folder or scheme_of(candidate_id) not in ("git", "github", "file"):
        return candidate_id
    location = GitLocation.parse(candidate_id)
    return f"{candidate_id}{'//' if location and not location.path else '/'}{folder}"


def repository_of(candidate_id: str) -> str:
    """Return the identity of the repository or package that holds the candidate."""
    if scheme_of(identity := identity_of(candidate_id)) == "github":
        return "/".join(identity.split("/")[:2])
    location = GitLocation.parse(candidate_id)
    return identity_of(GitLocation(location.address).id) if location else candidate_id


def identity_of(candidate_id: str) -> str:
    """Normalise an id, so that ids that certainly refer to the same files are equal.

    GitHub ignores the letter case of a repository's name, and a git host serves the same repository
    over HTTPS and SSH.
    """
    if candidate_id.startswith("github:") and (folder := GitHubFolder.parse(candidate_id)):
        return GitHubFolder(folder.owner.lower(), folder.repo.lower(), folder.path).id
    if not (candidate_id.startswith("git:") and (location := GitLocation.parse(candidate_id))):
        return candidate_id
    address = location.shown.removesuffix(".git").rstrip("/")
    if address.startswith("/"):
        address = f"file://{address}"
    remote = _match_remote(address)
    if (
        remote
        and (remote["scheme"].lower(), remote["user"], remote["port"] or "") in _STANDARD_ACCESS
    ):
        address = f"https://{remote['host'].lower()}{remote['path']}"
        if (repository := GitHubFolder.from_url(address)) and not repository.path:
            return identity_of(id_within(repository.id, location.path))
    return GitLocation(address, location.path).id


def location_of(candidate_id: str) -> str:
    """Reduce an id to a host and a path, so that ids that may refer to the same files are equal.

    This ignores the address's protocol, user, port and letter case. Use it to block a candidate,
    but never to trust one. Wildcards are preserved.
    """
    scheme, _, rest = candidate_id.partition(":")
    if scheme == "github":
        owner, repo, path = [*rest.split("/", 2), "", ""][:3]
        location: GitLocation | None = GitLocation(f"https://github.com/{owner}/{repo}", path)
    else:
        location = GitLocation.parse(candidate_id) if scheme == "git" else None
    if location is None:
        return f"file:{posixpath.normpath(rest)}" if scheme == "file" else candidate_id
    address = location.shown.rstrip("/").removesuffix(".git")
    remote = _match_remote(address)
    if remote is None or remote["scheme"].lower() == "file":
        root = unquote(remote["path"]) if remote else address
        return f"file:{posixpath.normpath(f'{root}/{location.path}')}"
    host = remote["host"].lower().removeprefix("www.").rstrip(".")
    path = posixpath.normpath(f"{host}/{unquote(remote['path'])}/{location.path}").lower()
    return f"git:{path.removesuffix('/skill.md')}"


def _match_remote(address: str) -> re.Match[str] | None:
    return re.fullmatch(_REMOTE, re.sub(_SCP_FORM, r"ssh://\1/", address))
