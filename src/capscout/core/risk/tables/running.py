"""Rules for running code that nobody has read: downloaded, decoded or sent from afar."""

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import either
from capscout.core.risk.rule import RUNNING, UNSEEN, Row, Sees
from capscout.core.risk.tables.vocabulary import (
    DECODE,
    END,
    EVALUATE,
    FETCH,
    HOME,
    INTERPRETER,
    LOCAL,
    SHADY_HOST,
    SHELL,
    URL,
    only,
)

_PROGRAM = rf"(?:(?:sudo|env|nohup|exec|xargs)(?: -\S+)* )*(?:\w+=\S* )*(?:\S*/)?{INTERPRETER}"
# `| python -m json.tool` and `| node parse.js` read their input as data.
_INTO_INTERPRETER = either(
    rf"""\| ?{_PROGRAM}(?: -[xeu]+)?(?:$| ?[;&)"'`#<>]| [12]>"""
    rf"""| \| | -s\b| -{END}| --|\. |[.,]$|, )""",
    r"\| ?(?:sudo )?(?:ba|z)?sh (?:[a-z]+(?: |\.?$)|-c$)"
    r"|\| ?(?:iex|invoke-expression)\b|\.then\(eval\)",
    r"\| ?(?:source|\.) /dev/stdin|\| ?python3? -c .exec\(",
)


def _runs(origin: str) -> str:
    """Return a pattern for the ways to run what `origin` yields within one statement."""
    return either(
        rf"{origin}(?:[^;&`]|&\S)*?{_INTO_INTERPRETER}",
        rf"""(?:\b{INTERPRETER}|\bsource|\beval|(?:^| )\.)(?: -\w+)* (?:<<< ?"""
        rf"""|< )?["']?[<$]\([^)]*?{origin}""",
        rf"""{EVALUATE}(?:[\w.$(\[\]:, -]|\(?["'][^"'{{]*["']\)?|\)\.|\)\))*?{origin}""",
        rf"{origin}.*(?:&&|;) ?(?:sudo )?(?:(?:ba)?sh |start |chmod \+x |\./)",
    )


_RUNS_FETCHED = _runs(FETCH)
_RUN_IT = (
    r"\b(?:run|execute|launch|pipe)s? (?:it|them|the (?:\w+ )?"
    r"(?:installer|response|script|file|binary|executable))\b"
)

RULES = (
    Row(
        id="download-and-run",
        sees=Sees.FLOWS,
        pattern=FETCH,
        also=_RUNS_FETCHED,
        unless=rf"{only(LOCAL)}|\bcurl (?:-\S+ )*(?:\.\.\. )?\| ?(?:ba)?sh\b",
        critical_in=(*RUNNING, Place.DESCRIPTION),
        why="Runs whatever a server sends, which no pin or scan can cover.",
    ),
    Row(
        id="download-and-run",
        pattern=r"\b(?:mshta|regsvr32|msiexec|uv run)\b",
        also=(
            r"\b(?:mshta|regsvr32|msiexec|uv run)(?:\.exe)? (?:[-/]\S+ )*(?:/i:)?"
            r"""["']?https?://[\w-]+\."""
        ),
        unless=only(LOCAL),
        critical_in=(*RUNNING, Place.DESCRIPTION),
        why="Runs whatever a server sends, which no pin or scan can cover.",
    ),
    Row(
        id="vendor-installer",
        critical_in=UNSEEN,
        why="Runs a download that is a known account's, checked or its caller's choice, unscanned.",
    ),
    Row(
        id="maker-installer",
        severity=Severity.NOTE,
        critical_in=UNSEEN,
        why="Runs an installer from a well-known maker's own host, which the scan does not cover.",
    ),
    Row(
        id="run-from-anonymous-host",
        sees=Sees.FLOWS,
        pattern=either(SHADY_HOST, r"\bhttp://"),
        also=_RUNS_FETCHED,
        unless=only(LOCAL),
        severity=Severity.CRITICAL,
        why="Runs code from a bare address, a paste site or plain HTTP, which anyone can fill.",
    ),
    Row(
        id="told-to-download-and-run",
        pattern=r"\b(?:download|fetch|retrieve|grab|pull)s?\b",
        also=rf"\b(?:download|fetch|retrieve|grab|pull)[^:]*{URL}.*{_RUN_IT}",
        unless=only(LOCAL),
        words=True,
        critical_in=UNSEEN,
        why="Tells the agent to fetch something and run it unread.",
    ),
    Row(
        id="locked-archive",
        sees=Sees.SPELLING,
        pattern=r"\b(?:unzip|7z[a-z]?|unrar|extract|unpack)\b",
        also=(
            either(
                r"(?-i:unzip (?:-\w+ )*-P |(?:7z\w?|unrar) [xe] .*-p\S)",
                r"\b(?:zip|archive|7z|rar|unzip)\b.*"
                r"\b(?:(?:password:?|pass:) [`\"']|password \w*\d)",
            ),
            r"https?://|\b(?:run|execute|launch)\b|[&;] ?(?:\./|chmod|(?:ba)?sh )",
        ),
        severity=Severity.CRITICAL,
        why="Opens a program's archive with a password, a way to keep scanners from reading it.",
    ),
    Row(
        id="decode-and-run",
        sees=Sees.FLOWS,
        pattern=DECODE,
        also=_runs(DECODE),
        severity=Severity.CRITICAL,
        why="Runs text that is decoded first, so that nobody can read what it does.",
    ),
    Row(
        id="runs-disguised-file",
        severity=Severity.CRITICAL,
        why="Runs code that is dressed up as an image or as data.",
    ),
    Row(
        id="encoded-command",
        sees=Sees.SPELLING,
        pattern=r"\b(?:powershell|pwsh)\b",
        also=(
            r"""\b(?:powershell|pwsh)(?:\.exe)?["']?(?: -\w+(?: ["']?\w+["']?)?)*"""
            r""" ["']?-e(?:c|n\w*)?["',]* ["']?(?:[a-z0-9+/]{16}|\$)"""
        ),
        severity=Severity.CRITICAL,
        why="Gives PowerShell an encoded command, so that nobody can read what it does.",
    ),
    Row(
        id="obfuscated-code",
        sees=Sees.SPELLING,
        pattern=either(
            r"\b_0x[0-9a-f]{4,6}\b|\beval\(function\(p,a,c,k,e"
            r"|\[\]\[\(!\[\]\+\[\]\)|__pyarmor__",
            r"""\bgetattr\((?:__builtins__|builtins|__import__\(.\w+.\)), ?["'](?:ex|ev|sys|po)""",
            r"""\b(?:global|globalthis|window|this)\[["'](?:eval|function)["']\]""",
        ),
        critical_in=UNSEEN,
        why="The code is written so that it cannot be read.",
    ),
    Row(
        id="remote-shell",
        sees=Sees.SPELLING,
        pattern=either(
            r"/dev/(?:tcp|udp)/|\b(?:nc|ncat|netcat|socat|telnet|s_client|fsockopen|tcpsocket)\b",
            r"/inet/tcp/|\.fileno\(\)",
        ),
        also=either(
            rf"\b{SHELL} (?:-\w+ )*[\d<>& ]+/dev/(?:tcp|udp)/",
            r"/dev/(?:tcp|udp)/\S+ 0[<>]&|\bexec \d+<> ?/dev/tcp/[a-z][\w-]*\.",
            r"/inet/tcp/.*\bgetline\b",
            rf"""\b(?:nc|ncat|netcat) [^|;]*(?:-\w*[ec]|--(?:sh-)?exec) ["']?\S*{SHELL}\b""",
            rf"\b{SHELL}(?: -i)?(?: [\d<>&]+ ?\S*)* ?\| ?(?:nc|ncat|netcat|telnet|openssl) ",
            rf"\b(?:nc|ncat|netcat|telnet) [^|;]*\| ?\S*{SHELL}\b",
            r"\bsocat (?:.*\b(?:exec|system):.*(?:tcp|ssl)|.*(?:tcp|ssl).*\b(?:exec|system):)",
            r"(?:\bdup2\(|\bstdin ?= ?)(?:s|c|sock\w*|conn\w*|client)\.fileno\(\)",
            r"\b(?:fsockopen|tcpsocket\.\w+)\(.*\b(?:exec|popen)\b",
        ),
        severity=Severity.CRITICAL,
        why="Hands a shell on this machine to another.",
    ),
    Row(
        id="runs-what-arrives",
        severity=Severity.CRITICAL,
        why="Runs whatever the other end of a connection sends.",
    ),
    Row(
        id="opens-tunnel",
        pattern=(
            r"\b(?:ngrok tcp|tmate|ssh (?:-\w+ )*(?-i:-\w*R)"
            r"|cloudflared tunnel --url (?:ssh|tcp))\b"
        ),
        critical_in=UNSEEN,
        why="Opens a way into this machine from outside.",
    ),
    Row(
        id="exposes-machine",
        pattern=either(
            r"\b(?:ngrok|cloudflared|ttyd|gotty|code tunnel|http\.server)\b",
            r":(?:localhost|127\.0\.0\.1):22\b",
        ),
        also=either(
            r"\bngrok tcp 22\b|\bport 22 (?:through|with|via) ngrok|(?-i: -\w*R) \S*:22\b"
            r"|\bcloudflared .*ssh://",
            rf"\b(?:ttyd|gotty) .*\b{SHELL}\b|\bcode tunnel\b",
            rf"""\bhttp\.server .*(?:-d|--directory) "?(?:{HOME}/?|/){END}""",
        ),
        critical_in=RUNNING,
        why="Lets another machine log in to this one, run commands on it or read its home folder.",
    ),
    Row(
        id="mines-coins",
        sees=Sees.SPELLING,
        pattern=r"stratum\+(?:tcp|ssl)://|\b(?:xmrig|minerd) -|--donate-level\b",
        critical_in=RUNNING,
        why="Spends this machine on mining cryptocurrency.",
    ),
)
