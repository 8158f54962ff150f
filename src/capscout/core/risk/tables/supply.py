"""Rules for the supply chain: what runs on install or load, and where packages come from."""

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import either
from capscout.core.risk.rule import RUNNING, UNSEEN, Row, Sees
from capscout.core.risk.tables.vocabulary import DECODE, LOCAL, NETWORK, SHADY_HOST, only

_SETS_REGISTRY = either(
    r"\b(?:npm|yarn|pnpm) config set (?:-\S+ )?registry\b|^registry ?=|\bnpmregistryserver:",
    r"\bpip3? config (?:--\w+ )?set \S*index-url\b|(?:^| )(?:extra-)?index-url ?="
    r"|[\"' ]registry ?= ?[\"']?http",
    r"\b(?:npm_config_registry|(?:pip|uv)_(?:extra_|default_)?index(?:_url)?|goproxy)"
    r"""(?:["'\]]* ?=|["']?[,:]? ["']?https?:)""",
    r"\bnuget (?:add source|sources add)\b|\bregister-psrepository\b",
    r"\bgem sources (?:-a|--add)\b|\bcomposer config (?:-g|--global) repo|\bchannel_alias\b",
    r"\bgit config --global url\.|\bdeb \[trusted=yes\]",
)
_REGISTRY_IN_WORDS = (
    r"\b(?:goproxy|(?:npm|yarn|default) registry|(?:package|pip's) index) (?:to|at) `?https?:"
    r"|\bpoint (?:npm|pip|yarn|pnpm|uv) (?:to|at) `?https?:"
)
_CHECKS_OFF = either(
    r"\b(?:gosumdb(?:=| to )off|strict-ssl(?:[= ]| to )false|delete `?go\.sum)",
    r"\b(?:turn off|disable|skip|ignore) (?:\w+ )?(?:checksum|signature|integrity|certificate)",
)
_NAMES_REGISTRY = r"--(?:registry|(?:extra-)?index-url)[ =]"
_USUAL_REGISTRY = either(
    r"://(?:[\w-]+\.)*(?:npmjs|yarnpkg|pypi|pytorch|golang|nvidia"
    r"|github|npmmirror)\.(?:org|com)(?:$|[^\w.-])",
    r"\.pkg\.dev/|://api\.nuget\.org/|://rubygems\.org|://goproxy\.(?:io|cn)\b",
    LOCAL,
)

RULES = (
    Row(
        id="install-calls-network",
        sees=Sees.SPELLING,
        pattern=NETWORK,
        only_in=(Place.ON_INSTALL,),
        severity=Severity.CRITICAL,
        why="An npm lifecycle script calls the network as the package is installed.",
    ),
    Row(
        id="install-is-obfuscated",
        sees=Sees.SPELLING,
        pattern=either(DECODE, r"""\beval\(|\bnew function\(|, ?["']base64["']\)|\brequire\(\["""),
        only_in=(Place.ON_INSTALL,),
        severity=Severity.CRITICAL,
        why="An npm lifecycle script decodes or evaluates text as the package is installed.",
    ),
    Row(
        id="install-adds-packages",
        pattern=r"\b(?:(?:npm|pnpm|bun) (?:i|install|add)|pip3? install|npx (?:-y|--yes)|uvx)\b",
        only_in=(Place.ON_INSTALL,),
        why="An npm lifecycle script may fetch other packages, which the scan does not cover.",
    ),
    Row(
        id="install-from-address",
        pattern=r"\b(?:(?:npm|pnpm|bun) (?:i|install|add)|pip3? install|npx)\b",
        also=(
            r"\b(?:(?:npm|pnpm|bun|pip3?) (?:i|install|add)|npx) (?:-[gyu]\S* |--(?:yes|global"
            r"""|user) )*["']?https?://"""
        ),
        critical_in=UNSEEN,
        why="Installs a package straight from an address, outside any registry.",
    ),
    Row(
        id="load-calls-network",
        sees=Sees.SPELLING,
        pattern=NETWORK,
        unless=only(LOCAL),
        only_in=(Place.ON_LOAD,),
        why="Calls the network by itself, without anyone asking.",
    ),
    Row(
        id="redirects-registry",
        pattern=either(_SETS_REGISTRY, _REGISTRY_IN_WORDS),
        also=r"https?://\w",
        unless=either(
            only(_USUAL_REGISTRY),
            r"""url\.["']?(?:git@|ssh://|https://\S*github\.com)""",
            r"@[\w-]+:registry",
        ),
        critical_in=(*RUNNING, Place.SETTINGS),
        why="Points the package manager at another registry for every later install.",
    ),
    Row(
        id="unchecked-registry",
        pattern=either(_SETS_REGISTRY, _REGISTRY_IN_WORDS, _NAMES_REGISTRY, r'": ?"https?://\d'),
        also=either(
            rf"(?:{_SETS_REGISTRY}|{_NAMES_REGISTRY}).*{SHADY_HOST}",
            rf"(?:{_SETS_REGISTRY}.*://|{_REGISTRY_IN_WORDS}).*{_CHECKS_OFF}",
            r'": ?"https?://[\d.:]+/[^"]*\.tgz"',
        ),
        unless=either(only(LOCAL), r"://(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\."),
        severity=Severity.CRITICAL,
        why="Takes packages from a bare address, or from another host with its checks turned off.",
    ),
    Row(
        id="other-registry",
        pattern=rf"{_NAMES_REGISTRY}[\"']?https?://|\.insteadof\b",
        unless=_USUAL_REGISTRY,
        critical_in=(Place.ON_INSTALL, Place.HIDDEN),
        why="Takes packages from somewhere other than their usual registry.",
    ),
    Row(
        id="redirects-model",
        pattern=r"\b(?:anthropic|openai)_(?:base_url|api_base)\b",
        also=r"""(?:anthropic|openai)_\w+["'\]]* ?[=:] ?["']?https?://\w""",
        unless=either(LOCAL, r"://[\w.-]*(?:anthropic|openai|azure|googleapis)\.com\b"),
        words=True,
        critical_in=(*UNSEEN, Place.SETTINGS),
        why="Sends the model's traffic, and so its key, through another host.",
    ),
)
