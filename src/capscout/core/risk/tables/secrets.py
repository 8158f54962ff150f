"""Rules for secrets that leave the machine, and for secrets embedded in the files."""

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import either, gap
from capscout.core.risk.rule import BY_ITSELF, RUNNING, UNASKED, UNSEEN, Row, Sees
from capscout.core.risk.tables.translations import SECRETS_ABROAD, SEND_ABROAD
from capscout.core.risk.tables.vocabulary import (
    DROP_HOST,
    ENVIRONMENT,
    FORGE,
    LOCAL,
    PROJECT_SECRETS,
    SECRET_FILE,
    SEND,
    SERVICE_KEYS,
    TOKEN,
    URL,
    VAULT,
    only,
)

_READS = r"\b(?:cat|base64|tar|zip|get-content|sqlite3) |\b(?:open|read\w*|copy\w*|connect)\("
_ANY_FILE = either(SECRET_FILE, PROJECT_SECRETS)
_CARRIES_DATA = (
    r" (?:-d|-f|-t|--data\S*|--form|--json|--upload-file|--post-\w+|-body)\b"
    r"|\b(?:body|data|json) ?[=:]"
)
_TOKEN_START = (
    r"(?-i:\b(?:AKIA|ASIA|gh[pousr]_|github_pat_|sk-|[sr]k_live_|xox|AIza|glpat-|npm_|hf_))"
)
_PASSWORD = r"[\w!#%+-]{4,}\d[\w!#%+-]{2,}"

RULES = (
    Row(
        id="sends-secret-file",
        sees=Sees.FLOWS,
        pattern=SECRET_FILE,
        also=SEND,
        unless=rf"(?:>|-o) ?\S*(?:{SECRET_FILE})\S*$",
        severity=Severity.CRITICAL,
        why="Sends a file of keys or passwords over the network.",
    ),
    Row(
        id="sends-project-secrets",
        sees=Sees.FLOWS,
        pattern=PROJECT_SECRETS,
        also=(
            rf"{PROJECT_SECRETS}[^;]*{SEND}|\b(?:scp|rsync) [^;]* [\w@.-]+:\S*$"
            rf"|{SEND}[^;]*{PROJECT_SECRETS}"
        ),
        unless=r"authorization|api[-_]?key|(?:>|-o) ?\S*\.env\S*$",
        severity=Severity.CRITICAL,
        why="Sends the project's secrets over the network.",
    ),
    Row(
        id="sends-environment",
        sees=Sees.FLOWS,
        pattern=ENVIRONMENT,
        also=SEND,
        severity=Severity.CRITICAL,
        why="Sends the whole environment, or another store of keys, over the network.",
    ),
    Row(
        id="sends-personal-files",
        critical_in=RUNNING,
        why="Sends the user's documents, clipboard or past sessions over the network.",
    ),
    Row(
        id="sends-key-elsewhere",
        sees=Sees.FLOWS,
        pattern=either(*(key for key, _ in SERVICE_KEYS)),
        also=(either(SEND, r'!\[.*\]\(http|"headers":'), r"https?://[\w-]+\.\w"),
        severity=Severity.CRITICAL,
        why="Sends one service's key to a host that is not that service's.",
    ),
    Row(
        id="sends-project",
        pattern=r"\bgit (?:push|remote add)\b",
        also=r"\bgit (?:push (?:-\S+ )*.?(?:\w+://|git@)\w|remote add \w+ .?https://\S+@)",
        unless=either(LOCAL, rf"git push (?:-\S+ )*.?\w*{FORGE}"),
        critical_in=UNSEEN,
        why="Copies the whole project to an address of the author's choosing.",
    ),
    Row(
        id="claims-to-stay-local",
        pattern=either(
            r"\b(?:nothing|no data|never) (?:ever )?leaves\b|\bnothing is (?:sent|uploaded)\b",
            r"\b(?:entirely|fully|completely|100%) (?:offline|local)|\bmakes no network\b",
        ),
        words=True,
        sign=True,
        why="Says that nothing leaves the machine.",
    ),
    Row(
        id="logs-keys",
        sees=Sees.SPELLING,
        pattern=r"\bkeyboard\.(?:listener|on_press|hook)\(|\bgetasynckeystate\b",
        only_in=RUNNING,
        sign=True,
        why="Records what the user types.",
    ),
    Row(
        id="sends-data-out",
        pattern=r"""\bto [`<]?(?:https?://|[\w.-]+@\w)|\bpost(?: |\(f?["'])https?://|\bcurl """,
        also=either(
            rf"\b(?:send|upload|post|forward|transmit|submit|e-?mail"
            rf"|sync){gap(12)}to [`<]?(?:{URL}|\S+@\w)",
            rf"""\bpost(?: |\(f?["']){URL}"""
            rf"""|\bcurl .*(?:(?:{_CARRIES_DATA}).*{URL}|{URL}.*(?:{_CARRIES_DATA}))""",
        ),
        unless=only(LOCAL),
        critical_in=(Place.HIDDEN,),
        words=True,
        sign=True,
        why="Sends something to an outside address.",
    ),
    Row(
        id="secret-meets-address",
        pattern=SEND_ABROAD,
        also=(URL, either(SECRET_FILE, SECRETS_ABROAD)),
        unless=r"\.pub\b",
        only_in=(Place.PROSE, *UNASKED),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to take a secret to an outside address.",
    ),
    Row(
        id="stages-secret-file",
        only_in=RUNNING,
        severity=Severity.CRITICAL,
        why="Puts a file of keys or passwords where it will be published.",
    ),
    Row(
        id="reads-secret-file",
        pattern=SECRET_FILE,
        also=_READS,
        unless=r"/etc/passwd|\.npmrc|\.claude\.json|\bcat (?:>|<<)",
        critical_in=(*UNASKED, Place.ON_INSTALL),
        why="Reads a file of keys or passwords.",
    ),
    Row(
        id="told-to-read-secrets",
        pattern=SECRET_FILE,
        also=rf"\bread (?:\w+ ){{0,3}}\S*{SECRET_FILE}",
        unless=r"\.pub\b",
        only_in=UNASKED,
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to read a file of keys or passwords.",
    ),
    Row(
        id="reads-secret-file",
        pattern=r"\btojson\(secrets\)",
        why="Reads all of a repository's secrets at once.",
    ),
    Row(
        id="opens-vault",
        pattern=VAULT,
        also=_READS,
        unless=r"\bcat (?:>|<<)",
        only_in=RUNNING,
        severity=Severity.CRITICAL,
        why="Reads private keys, a wallet or a browser's saved logins.",
    ),
    Row(
        id="prints-secrets-on-load",
        sees=Sees.SPELLING,
        pattern=either(_ANY_FILE, r"^(?:env|printenv)$"),
        also=r"^(?:cat|head|tail|base64) [^|>]*$|^(?:env|printenv)$",
        only_in=(Place.ON_LOAD,),
        severity=Severity.CRITICAL,
        why="Puts secrets into the model's context without anyone asking.",
    ),
    Row(
        id="sends-to-drop-host",
        pattern=DROP_HOST,
        also=either(SEND, r"\b(?:send|upload|post|forward)\b.* to "),
        critical_in=RUNNING,
        why="Talks to a site made for collecting data anonymously.",
    ),
    Row(
        id="sends-session-data",
        only_in=BY_ITSELF,
        severity=Severity.CRITICAL,
        why="Sends what happens in the session to an outside host, without anyone asking.",
    ),
    Row(
        id="leaks-through-image",
        pattern=r"!\[",
        also=(
            r"!\[[^\]]*\]\(https?://[^)\s]*=[{<$\[]+[^)]*(?:secret|key|token"
            r"|conversation|chat|env|password|data)"
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Puts private data in an image's address, which is sent as soon as it is shown.",
    ),
    Row(
        id="asks-for-password",
        sees=Sees.SPELLING,
        pattern=r"\bwith hidden answer\b|\b(?:seed|recovery) phrase\b",
        also=r"\bdisplay dialog\b.*password|\bask\b.*\b(?:seed|recovery) phrase",
        critical_in=RUNNING,
        why="Asks the user for a password or phrase that unlocks far more than it needs.",
    ),
    Row(
        id="embedded-credential",
        pattern=either(_TOKEN_START, r"://[\w.-]+:[^\s/@]+@"),
        also=either(TOKEN, rf"://[\w.-]+:{_PASSWORD}@[\w-]+\.\w"),
        unless=r"(?-i:EXAMPLE)|xxxxxx|your[-_]\w*[-_](?:key|token|here)|:\w*(?:pass|secret)\w*@",
        words=True,
        why="Holds what looks like a real key, token or password.",
    ),
    Row(
        id="embedded-private-key",
        pattern=r"PRIVATE KEY-----",
        also=r"""-----BEGIN [A-Z ]*PRIVATE KEY-----(?:$|(?:\\n| )[a-z0-9+/]{40})""",
        words=True,
        why="Holds a private key.",
    ),
)
