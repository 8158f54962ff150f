"""Validates the locations that a listing names: URLs, npm packages and GitHub folders."""

import re
from collections.abc import Iterable
from urllib.parse import urljoin, urlsplit

from capscout.core.errors import FormatError
from capscout.core.values.identity import GitHubFolder

FULL_SHA = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
NPM_NAME = re.compile(r"(?:@[\w~-][\w.~-]{0,213}/)?[A-Za-z0-9~][\w.~-]{0,213}", re.ASCII)
_RAW_FILE = re.compile(
    r"https?://raw\.githubusercontent\.com/([^/]+/[^/]+)/(?:refs/(?:heads|tags)/)?(.+)",
    re.IGNORECASE,
)


def web_address(link: str, base: str = "") -> str:
    """Return the link resolved against `base`. Raises FormatError unless it is HTTP(S)."""
    url = urljoin(base, link.strip())
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise FormatError(f"{link!r:.80} is not an http or https address")
    return url


def first_web_address(links: Iterable[object]) -> str | None:
    """Return the first HTTP(S) link, if there is one. Other values are ignored."""
    texts = (link for link in links if isinstance(link, str))
    return next((link for link in texts if link.lower().startswith(("http://", "https://"))), None)


def npm_name(name: str) -> str:
    """Return the name unchanged. Raises FormatError if npm would not allow it."""
    if not NPM_NAME.fullmatch(name):
        raise FormatError(f"{name!r:.80} is not the name of an npm package")
    return name


def github_folder(url: str | None) -> GitHubFolder | None:
    """Return the GitHub folder of a page's URL, a clone address or a raw file's URL."""
    if raw := _RAW_FILE.fullmatch(url or ""):
        url = f"https://github.com/{raw[1]}/blob/{raw[2]}"
    return GitHubFolder.from_url(url)


def folder_named(name: str) -> GitHubFolder:
    """Parse `owner/repo/path`. Raises FormatError."""
    if not (folder := GitHubFolder.parse(name)):
        raise FormatError(f"{name!r:.80} is not a repository or a folder in one")
    return folder


def subfolder(folder: GitHubFolder, path: str) -> GitHubFolder:
    """Return the folder at `path` below `folder`. Raises FormatError if it leads outside."""
    found = GitHubFolder.parse(f"{folder.id}/{path}", folder.ref)
    if not found:
        raise FormatError(f"the path {path!r:.80} leads out of its repository")
    return found
