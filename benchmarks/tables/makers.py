"""Build `capscout/core/risk/tables/makers.txt`, the well-known makers' domains and accounts.

    python -m benchmarks.tables.makers FOLDER

FOLDER holds these repositories, each as `owner/name`:

| repository                | commit       | licence    | what is taken                            |
| ScoopInstaller/Main       | 5ce3ffd21d4b | Unlicense  | home pages and download hosts of tools   |
| cncf/landscape            | 153d699bddf7 | Apache-2.0 | home pages and repositories of products  |
| simple-icons/simple-icons | 34c22501f9ac | CC0-1.0    | the sites of popular brands              |
| publicsuffix/list         | e8c9a2b2b285 | MPL-2.0    | nothing; it says what to leave out       |

A row of the table is `.domain`, a download `host`, or `@account` on GitHub.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from capscout.core.risk import tables

# Sites that serve what their users upload, or shorten links, under their own name. The Public
# Suffix List knows only those that give each user a subdomain.
OPEN_SITES = """
    4shared anaconda archive backblazeb2 bintray bio bitbucket bitly box cloudflarestorage
    cloudinary cloudsmith codeberg codepen codesandbox crates cutt debian deviantart discord
    discordapp dropbox dropboxusercontent esm fandom figshare file filen fosshub fossies free
    gitcode gitea gitee github githubusercontent gitlab glitch gnu googlesource gumroad hackmd
    huggingface imgur ipfs itch jfrog jsdelivr jsfiddle jsr kaggle keybase launchpad linkfire linktr
    linkvertise lnkd maven mediafire medium mega mirror mirrors modelscope myget nongnu notion npmjs
    npmmirror ntfy nuget observablehq opensuse osdn osf packagecloud packagist pastebin patreon
    powershellgallery pypi pythonhosted rb rebrandly reddit repl replit rubygems short skypack
    sourceforge sourcehut sr stackblitz telegram telegraph tinyurl tumblr unpkg wetransfer wikimedia
    wikipedia wordpress yandex yarnpkg zenodo
"""
# A download host that serves the tools of this many unrelated sites is a shared one.
_MOST_SITES = 2
_HTTPS = re.compile(r"""https://[^\s"]+""")


class Suffixes:
    def __init__(self, listing: str) -> None:
        public, private = (
            {line.lstrip("*.!") for line in part.split("\n") if line and line[:2] != "//"}
            for part in listing.split("// ===BEGIN PRIVATE DOMAINS===")
        )
        self._public, self._private = public, private

    def domain(self, host: str) -> str | None:
        """Return the registered domain of a host, or None if anyone can publish there."""
        labels = host.split(".")
        tails = [".".join(labels[at:]) for at in range(len(labels))]
        suffix = next((at for at, tail in enumerate(tails) if tail in self._public), 0)
        if not suffix or not set(labels[:suffix]).isdisjoint(OPEN_SITES.split()):
            return None
        return tails[suffix - 1] if self._private.isdisjoint(tails) else None


def scoop_tools(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield each tool's home page and the addresses that it is downloaded from."""
    for path in sorted(folder.glob("ScoopInstaller/Main/bucket/*.json")):
        tool = json.loads(path.read_bytes())
        builds = [tool, *tool.get("architecture", {}).values()]
        yield tool["homepage"], _HTTPS.findall(json.dumps([each.get("url") for each in builds]))


def home_pages(folder: Path) -> Iterator[str]:
    landscape = yaml.safe_load((folder / "cncf/landscape/landscape.yml").read_bytes())
    for category in landscape["landscape"]:
        for item in (item for group in category["subcategories"] for item in group["items"] or ()):
            yield from filter(None, (item.get("homepage_url"), item.get("repo_url")))
    brands = folder / "simple-icons/simple-icons/data/simple-icons.json"
    for brand in json.loads(brands.read_bytes()):
        # A logo may have been taken from a stranger's site, so the address has to name the brand.
        name = re.sub(r"\W", "", brand["title"].split()[0].lower())
        for address in filter(None, (brand["source"], brand.get("guidelines"))):
            parts = urlsplit(address.lower())
            owner = parts.path.split("/")[1] if parts.hostname == "github.com" else parts.hostname
            if name in re.sub(r"\W", "", owner):
                yield address


def rows(folder: Path) -> Iterator[str]:
    listing = folder / "publicsuffix/list/public_suffix_list.dat"
    suffixes, tools = Suffixes(listing.read_text(encoding="utf-8")), list(scoop_tools(folder))
    sites_served = defaultdict(set)
    for page, downloads in tools:
        for address in downloads:
            sites_served[urlsplit(address).hostname].add(suffixes.domain(urlsplit(page).hostname))
    for host, sites in sites_served.items():
        if suffixes.domain(host) and len(sites) <= _MOST_SITES:
            yield host
    downloads = (address for _, each in tools for address in each if "//github.com/" in address)
    for address in (*home_pages(folder), *(page for page, _ in tools), *downloads):
        parts = urlsplit(address.lower())
        if parts.hostname == "github.com" and (account := parts.path.strip("/").split("/")[0]):
            yield f"@{account}"
        elif domain := suffixes.domain(parts.hostname or ""):
            yield f".{domain}"


if __name__ == "__main__":
    text = "".join(f"{row}\n" for row in sorted(set(rows(Path(sys.argv[1])))))
    Path(tables.__file__).with_name("makers.txt").write_text(text, encoding="utf-8", newline="\n")
