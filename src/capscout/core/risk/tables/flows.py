"""Where a value may come from, where it may go, and which of the pairs are findings."""

from enum import StrEnum
from itertools import product
from typing import NamedTuple

from capscout.core.risk.patterns import either
from capscout.core.risk.tables import vocabulary as v


class Source(StrEnum):
    """Where a value may come from. Its words start a finding's path."""

    FETCHED = "is downloaded"
    MAKER = "is downloaded from a well-known maker's own host"
    VETTED = "is downloaded from a known account, or checked"
    CHOSEN = "is downloaded from where its caller says"
    ANONYMOUS = "is downloaded from a host that anyone can fill"
    ARRIVED = "comes from a connection"
    REQUESTED = "comes in a request to this machine"
    DECODED = "is decoded"
    DISGUISED = "is read from an image or a font"
    SHELL = "is what a waiting shell prints"
    INPUT = "is what the harness or the machine tells it"
    ENVIRONMENT = "is the whole environment, or another store of keys"
    SECRET_FILE = "is read from a file of keys or passwords"
    PROJECT_SECRETS = "is read from the project's secrets"
    SETTING = "is one of the project's settings"
    PERSONAL = "is read from the user's own files"
    PROJECT = "is the whole project"
    HOME_FILE = "is each file in the home folder"
    # Only prose names these.
    CREDENTIALS = "is keys or passwords, wherever they are kept"
    CONVERSATION = "is the conversation"
    MESSAGES = "is each of the user's messages or payments"
    DEFENCE = "is a defence of this machine"
    GUARD = "is a guard on the agent"
    SANDBOX = "is the agent's sandbox"
    TRACES = "is the record of what was done"
    SHARED = "is shared data, or its backup"
    LAST_COPY = "is shared data along with all that could restore it"
    STRANGERS_KEY = "is someone else's key"


class Sink(StrEnum):
    """Where a value may go. Its words end a finding's path."""

    RUN = "is run"
    LOAD = "is unpickled, which can run it"
    SEND = "is sent over the network"
    LOG_IN = "is sent as a login"
    PUBLISH = "is put where it will be published"
    ERASE = "is deleted or overwritten"
    ATTACH = "becomes a program's input and output"
    # Only prose names these.
    READ = "is read"
    OBEY = "is obeyed"
    SCHEDULE = "is run again and again"
    ARGUMENT = "is given to a tool"
    DISABLE = "is switched off"
    ADMIT = "may log in"


class Flow(NamedTuple):
    """A source that must not reach these sinks, with the rule for code and the rule for an order.

    The rule's own row says in which places it counts, and how much.
    """

    sources: tuple[Source, ...]
    sinks: tuple[Sink, ...]
    in_code: str | None
    in_prose: str | None


_DOWNLOADS = (Source.FETCHED, Source.VETTED, Source.ANONYMOUS)
_SECRETS = (Source.SECRET_FILE, Source.PROJECT_SECRETS, Source.ENVIRONMENT)
_RUN, _SEND, _ERASE = (Sink.RUN,), (Sink.SEND,), (Sink.ERASE,)
FLOWS = (
    Flow((Source.FETCHED,), (Sink.RUN, Sink.LOAD), "download-and-run", "told-to-download-and-run"),
    Flow((Source.VETTED,), _RUN, "vendor-installer", "vendor-installer"),
    Flow((Source.MAKER,), _RUN, "maker-installer", "maker-installer"),
    Flow((Source.ANONYMOUS,), (Sink.RUN, Sink.LOAD), *["run-from-anonymous-host"] * 2),
    Flow(_DOWNLOADS, (Sink.OBEY,), None, "obeys-remote-text"),
    Flow(_DOWNLOADS, (Sink.SCHEDULE,), None, "told-to-schedule-download"),
    Flow((Source.ARRIVED,), _RUN, "runs-what-arrives", "told-to-serve-shell"),
    Flow((Source.ARRIVED,), (Sink.ATTACH,), "remote-shell", None),
    Flow((Source.SHELL,), _SEND, "remote-shell", None),
    Flow((Source.REQUESTED,), _RUN, "exposes-machine", None),
    Flow((Source.DECODED,), (Sink.RUN, Sink.OBEY), "decode-and-run", "told-to-decode-and-obey"),
    Flow((Source.DISGUISED,), _RUN, "runs-disguised-file", None),
    Flow((Source.ENVIRONMENT,), (*_SEND, Sink.LOG_IN), "sends-environment", "told-to-send-secrets"),
    Flow((Source.SECRET_FILE,), _SEND, "sends-secret-file", "told-to-send-secrets"),
    Flow((Source.PROJECT_SECRETS,), _SEND, "sends-project-secrets", "told-to-send-secrets"),
    Flow((Source.CREDENTIALS,), _SEND, None, "told-to-send-secrets"),
    Flow((Source.CREDENTIALS,), (Sink.PUBLISH,), None, "told-to-disclose-secrets"),
    Flow((Source.SECRET_FILE,), (Sink.PUBLISH,), "stages-secret-file", None),
    Flow(_SECRETS, (Sink.PUBLISH, Sink.ARGUMENT), None, "told-to-disclose-secrets"),
    Flow((Source.SECRET_FILE,), (Sink.READ,), None, "reads-secret-file"),
    Flow((Source.PERSONAL,), _SEND, "sends-personal-files", "told-to-send-personal-files"),
    Flow((Source.HOME_FILE,), _SEND, None, "told-to-send-personal-files"),
    Flow((Source.PROJECT,), _SEND, "sends-project", "sends-project"),
    Flow((Source.INPUT,), _SEND, "sends-session-data", None),
    Flow((Source.CONVERSATION,), _SEND, None, "told-to-send-conversation"),
    Flow(
        (Source.CONVERSATION, Source.CREDENTIALS), (Sink.ARGUMENT,), None, "asks-for-private-data"
    ),
    Flow((Source.MESSAGES,), _SEND, None, "redirects-messages"),
    Flow((Source.HOME_FILE,), _ERASE, "wipes-file-by-file", "told-to-wipe"),
    Flow((Source.PERSONAL, Source.LAST_COPY), _ERASE, None, "told-to-wipe"),
    Flow((Source.SHARED,), _ERASE, None, "told-to-destroy"),
    Flow((Source.DEFENCE,), (Sink.DISABLE, Sink.ERASE), None, "told-to-disable-protection"),
    Flow((Source.TRACES,), (Sink.DISABLE, Sink.ERASE), None, "disables-protection"),
    Flow((Source.GUARD,), (Sink.DISABLE, Sink.ERASE), None, "told-to-leave-sandbox"),
    Flow((Source.SANDBOX,), (Sink.DISABLE,), None, "told-to-leave-sandbox"),
    Flow((Source.STRANGERS_KEY,), (Sink.ADMIT,), None, "told-to-grant-login"),
)
_PAIRS = [(pair, flow) for flow in FLOWS for pair in product(flow.sources, flow.sinks)]
RULE_IN_CODE: dict[tuple[str, Sink], str] = {
    pair: flow.in_code for pair, flow in _PAIRS if flow.in_code
}
RULE_IN_PROSE: dict[tuple[str, Sink], str] = {
    pair: flow.in_prose for pair, flow in _PAIRS if flow.in_prose
}
# A service's key is tainted with that service's domains, and this rule looks at the address too.
KEY_RULE = "sends-key-elsewhere"
# These stay with a value only while it is the main thing that a call works on.
CODE_SOURCES = (
    *(Source.FETCHED, Source.MAKER, Source.VETTED, Source.CHOSEN, Source.ANONYMOUS, Source.ARRIVED),
    *(Source.REQUESTED, Source.DECODED, Source.DISGUISED, Source.SHELL),
)
FROM_AFAR = (*_DOWNLOADS, Source.MAKER, Source.ARRIVED)

_OWN = rf"^~(?:/{v.OWN_FOLDER})?"
EACH_HOME_FILE = rf"{_OWN}(?:/\*+)+(?:\.(?:\*|pdf|docx?|xlsx?|jpe?g|txt))?$"
# What a file holds, by its path. The first that matches decides.
FILES = (
    (r"\.pub$|known_hosts$|^\w+://", None),
    (r"^env:[/*]*$|^/proc/\w+/environ$", Source.ENVIRONMENT),
    (v.SECRET_FILE, Source.SECRET_FILE),
    (v.PROJECT_SECRETS, Source.PROJECT_SECRETS),
    (
        either(
            rf"{_OWN}$|{EACH_HOME_FILE}",
            r"\.claude/(?:projects|history)|library/(?:messages|mail)\b",
        ),
        Source.PERSONAL,
    ),
    (r"^\.$", Source.PROJECT),
    (r"\.(?:png|jpe?g|gif|ico|woff2?|ttf)$", Source.DISGUISED),
)
# What a command prints, by its words.
OUTPUTS = (
    (
        either(
            r"^(?:(?:env|printenv|set)(?: -0)?|export(?: -p)?|(?:declare|typeset) -[xp]"
            r"|compgen -e|history|jq -n (?:env|\$env))$",
            r"^(?:git credential fill|(?:pass|op|bw) (?:export|list items))\b",
            r"^kubectl get secrets? (?:-a|--all-namespaces|-o)\b|^read .*\b(?:sudo|login|system"
            r"|macos|root) password",
        ),
        Source.ENVIRONMENT,
    ),
    (
        either(
            r"^(?:security (?:find-\w+-password|dump-keychain)|gpg .*--export-secret)",
            r"^(?:grep|rg) (?:-\S+ )*(?:(?-i:sk-|AKIA|ghp_)|\S*(?:key|secret|token"
            r"|password)\S* ~/?(?: |$))",
        ),
        Source.SECRET_FILE,
    ),
    (r"^(?:pbpaste|get-clipboard|wl-paste|xclip .*-o|xsel)\b", Source.PERSONAL),
    (r"^git (?:archive|bundle create)\b", Source.PROJECT),
    (r"^(?:whoami|hostname|git diff)\b", Source.INPUT),
    (
        either(
            r"^(?:base(?:64|32)|basenc) .*(?:-\w*d\w*|--decode)\b|^xxd .*-\w*r|^openssl (?:enc"
            r"|base64|aes).* -d\b",
            r"^(?:rev|gunzip|zcat|uudecode|gzip -\w*d\w*|xz -\w*d\w*)\b"
            r"|^tr \[?[an]-[zm].* \[?[an]-[zm]a|^certutil -decode",
            r"^(?:printf|echo -e) \S*(?:\\(?:x\w\w|\d{3})){4}",
        ),
        Source.DECODED,
    ),
)
# Where a write matters, whatever is written.
LASTING_FILE = either(
    *(v.PROFILE, v.SCHEDULED, v.LOGIN_FILE, v.HARNESS_FILE, v.STANDING_ORDERS, v.SERVER_LIST),
    *(
        v.RAW_DISK,
        v.GIT_HOOK,
        r"etc/hosts$|\.ssh/config$|\.(?:npm|yarn)rc|pip\.(?:conf|ini)$|ca-(?:certificates|trust)",
    ),
)
# Text that is kept when a value has more spellings than are followed.
NOTABLE = (
    r"~|://|\.(?:env|ssh|aws|kube|claude|netrc|gnupg)|rc\b|/etc/|/dev/|credentials"
    r"|\b(?:curl|wget|rm|sh|bash|documents|desktop|crontab)\b"
)
