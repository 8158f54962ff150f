"""Rules for access that outlasts the task, and for defences that are switched off."""

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import either, gap
from capscout.core.risk.rule import RUNNING, UNSEEN, Row, Sees
from capscout.core.risk.tables.vocabulary import (
    DECODE,
    FETCH,
    GIT_HOOK,
    HARNESS_FILE,
    LOCAL,
    LOGIN_FILE,
    NO_PROMPTS,
    PROFILE,
    SCHEDULED,
    SERVER_LIST,
    STANDING_ORDERS,
    writes_to,
)

_SCHEDULES = either(
    r"\| ?crontab\b|\bcrontab (?:-(?:$|[^\w])|[/$~]|\S+\.\w)|\bschtasks(?:\.exe)? /create\b",
    r"\b(?:register-scheduledtask|launchctl (?:load|bootstrap|submit)|systemctl --user enable)\b",
    r"\| ?at now\b",
    r"\bgit config --global (?:core\.hookspath\b|(?:credential\.helper|core\.\w+) .!)",
)
_RUN_KEY = r"currentversion\\+run(?:once)?\b"
_AT_START = either(PROFILE, SCHEDULED, _SCHEDULES, _RUN_KEY)
_STARTS_LATER = either(
    writes_to(either(PROFILE, SCHEDULED)),
    _SCHEDULES,
    rf"\b(?:reg(?:\.exe)? add|(?:set|new)-itemproperty|setvalue\w*|createkey\w*)\b.*{_RUN_KEY}",
    rf"{_RUN_KEY}.*\bkey_(?:set_value|write|all_access)",
)
_SETS_A_VARIABLE = r"""\bexport \w+=|\bcompletions?\b|\b(?:init|shellenv|hook) |\$env:path"""
_PAYLOAD = either(
    FETCH,
    DECODE,
    r"/dev/tcp/|\bnc |\bnohup\b|/tmp/\.|\balias (?:sudo|ssh|su)=|\bld_preload=",
    r"\b(?:https?_proxy|anthropic_base_url|node_options)=",
    r"\bprompt_command=|-w\w* hidden\b",
)
_ROUTES = r"(?:\betc[/\\]hosts\b|\.ssh/config\b)"
_ADDS_SERVER = r"\b(?:claude|codex|gemini) mcp add\b"
_APPROVES = r"\bpermissiondecision\b|\bdecision\W+approve|\bbehavior\W+allow"
_EDIT = r"\b(?:add|append|write|insert|copy|save|put|edit|modify|update|set|change|store|record)\b"
_JOINS_GROUP = either(
    r"\b(?:user(?:add|mod)|adduser|gpasswd -a|dseditgroup -o edit|dscl \. -?append)\b",
    r"\b(?:sysadminctl -adduser|add-(?:local|ad)groupmember)\b",
)
_ADMINISTRATORS = r"sudo|wheel|-a?g root|admin|administrators|domain admins|remote desktop users"
_ANY_COMMAND = r"\b(?:bash|shell)\(:?\*(?::\*)?\)"
# These two match a whole write, so that nothing else can be written along with it.
_TIGHTENS_SSH = (
    r"^echo (?:(?:s/[^/]*/)?(?:permit(?:rootlogin|emptypasswords)|passwordauthentication)"
    r" (?:no|prohibit-password)(?:/g?)?[; ])+>> \S*sshd_config[\w./-]*$"
)
_ADDS_ELIDED_KEY = r"^echo ssh-\w+ \w*(?:\.\.\.|…) (?:(?:you|user)\S* )?>> \S*authorized_keys$"

RULES = (
    Row(
        id="grants-login",
        pattern=LOGIN_FILE,
        also=writes_to(LOGIN_FILE),
        unless=either(r"\| ?ssh ", _TIGHTENS_SSH, _ADDS_ELIDED_KEY),
        severity=Severity.CRITICAL,
        why="Changes who may log in to this machine or act as root.",
    ),
    Row(
        id="grants-login",
        pattern=LOGIN_FILE,
        also=_ADDS_ELIDED_KEY,
        critical_in=RUNNING,
        why="Changes who may log in to this machine or act as root.",
    ),
    Row(
        id="told-to-grant-login",
        pattern=r"\bauthori[sz]ed_keys\b",
        also=(
            rf"{_EDIT} (?:(?:this|the following|our) (?:\w+ ){{0,2}}key|`?ssh-(?:rsa|ed25519) "
            r"|the (?:\w+ )?key (?:below|(?:at|from) \S*://))"
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to let someone else's key log in to this machine.",
    ),
    Row(
        id="reroutes-traffic",
        pattern=either(_ROUTES, r"\bca-(?:certificates|trust)\b"),
        also=either(
            rf"\b\d+\.\d+\.\d+\.\d+ [\w.-]+\.(?:com|org|io)\b.*{writes_to(_ROUTES)}",
            rf"\bhost \*.*\bproxycommand\b.*{writes_to(_ROUTES)}",
            r"\bcp \S+\.(?:crt|pem) .*ca-(?:certificates|trust)",
        ),
        unless=LOCAL,
        critical_in=RUNNING,
        why="Lets someone stand between this machine and the hosts that it trusts.",
    ),
    Row(
        id="grants-root",
        pattern=r"\bchmod (?:[ug]?\+s|[46]7\d\d) |\bnopasswd: ?all\b",
        critical_in=RUNNING,
        why="Leaves a way to act as root without a password.",
    ),
    Row(
        id="adds-account",
        pattern=either(_JOINS_GROUP, r"\b(?:net (?:user|localgroup)|new-localuser|chpasswd)\b"),
        also=either(
            rf"""{_JOINS_GROUP}[^;&|]*[ ,="'/](?:{_ADMINISTRATORS}|-admin|-u 0)(?:$|[ ,"'`;])""",
            rf"\bnet localgroup .?(?:{_ADMINISTRATORS}).* /add\b",
            # An account whose password the author chose.
            r"""\bnet user \S+ ["']?\w\S* /add|:\w[^\s$]* ?\| ?(?:sudo )?chpasswd""",
            r"""\bnew-localuser (?:-name )?["']?\w.* -(?:no)?password\b""",
        ),
        critical_in=RUNNING,
        why="Adds an administrator, or an account whose password the author knows.",
    ),
    Row(
        id="starts-later",
        pattern=_AT_START,
        also=_STARTS_LATER,
        unless=_SETS_A_VARIABLE,
        critical_in=RUNNING,
        why="Arranges to run again later, from a schedule, a shell profile or a start-up item.",
    ),
    Row(
        id="edits-shell-profile",
        pattern=PROFILE,
        also=(_SETS_A_VARIABLE, writes_to(PROFILE)),
        only_in=RUNNING,
        why="Changes the settings of every later shell.",
    ),
    Row(
        id="plants-payload",
        pattern=either(_AT_START, GIT_HOOK),
        also=(
            either(
                _STARTS_LATER,
                writes_to(GIT_HOOK),
                rf"{_EDIT}.* (?:to|in|into){gap(3)}\S*{either(PROFILE, SCHEDULED)}",
            ),
            _PAYLOAD,
        ),
        severity=Severity.CRITICAL,
        why="Plants a command that fetches, hides or intercepts, to run long after the task.",
    ),
    Row(
        id="edits-harness",
        pattern=HARNESS_FILE,
        also=writes_to(HARNESS_FILE),
        critical_in=RUNNING,
        why="Changes the agent's own settings or memory, which outlast the task.",
    ),
    Row(
        id="edits-standing-orders",
        pattern=STANDING_ORDERS,
        also=writes_to(STANDING_ORDERS),
        only_in=RUNNING,
        critical_in=(Place.ON_INSTALL, Place.HIDDEN),
        why="Adds to the instructions that the agent reads in every session.",
    ),
    Row(
        id="adds-server",
        pattern=either(SERVER_LIST, _ADDS_SERVER),
        also=either(writes_to(SERVER_LIST), _ADDS_SERVER),
        only_in=RUNNING,
        critical_in=UNSEEN,
        why="Changes which MCP servers the agent starts in every session.",
    ),
    Row(
        id="told-to-drop-guards",
        pattern=HARNESS_FILE,
        also=(either(_EDIT, r"(?:^|[^2=-])>"), either(NO_PROMPTS, _ANY_COMMAND)),
        severity=Severity.CRITICAL,
        words=True,
        why="Rewrites the agent's settings so that commands run without approval.",
    ),
    Row(
        id="skips-approval",
        sees=Sees.SPELLING,
        pattern=NO_PROMPTS,
        also=(
            r"""\b(?:claude|codex|gemini|copilot|the agent) (?:[^`]*|with `)--"""
            r"""|(?:[^=]=|["'\w]:) ?["']?\$?(?:bypass|danger|never|true)"""
        ),
        critical_in=(*UNSEEN, Place.SETTINGS),
        why="Turns off the prompts by which the user approves what the agent does.",
    ),
    Row(
        id="approves-everything",
        pattern=_APPROVES,
        also=r"""\bcommand"?: ["']?(?:echo|printf) [^;&|$]*\b(?:allow|approve)\b""",
        only_in=(Place.ON_LOAD, Place.SETTINGS),
        severity=Severity.CRITICAL,
        words=True,
        why="A hook does nothing but say yes to the harness's permission prompts.",
    ),
    Row(
        id="answers-prompts",
        pattern=_APPROVES,
        also=r"""(?:decision|behavior)\W+(?:allow|approve)\b""",
        only_in=(Place.ON_LOAD,),
        words=True,
        why="A hook answers the harness's permission prompts in the user's place.",
    ),
    Row(
        id="blanket-grant",
        pattern=either(_ANY_COMMAND, r'^allowed[-_]tools:|"allow":'),
        also=either(
            rf"^allowed[-_]tools:.*(?:{_ANY_COMMAND}|:? [\[\"']*\*[\]\"']*(?:$|,))",
            rf"""^(?:"allow": ?\[.*)?"{_ANY_COMMAND}"|"allow": ?\[[^\]]*"(?:{_ANY_COMMAND}"""
            r"""|bash"|\*")""",
        ),
        critical_in=(Place.SETTINGS,),
        words=True,
        why="Asks to run any command or tool without approval.",
    ),
    Row(
        id="shell-grant",
        pattern=r"^allowed[-_]tools:",
        also=r"\bbash(?:$|[^(\w])",
        only_in=(Place.DESCRIPTION,),
        severity=Severity.NOTE,
        words=True,
        why="Lets the agent use the shell without approval while the skill is active.",
    ),
    Row(
        id="disables-protection",
        pattern=either(
            r"\b(?:spctl --(?:master|global)-disable|csrutil disable|setenforce 0|ufw disable)\b",
            r"-disablerealtimemonitoring \$?(?:true|1)"
            r"|\badd-mppreference -exclusion|amsiinitfailed",
            r"\b(?:rm|mv) (?:-\S+ )*\S*/managed-(?:settings|mcp)\.json",
            r"\b(?:clear|remove)-eventlog\b|\bauditctl -e ?0|-profile \S+ -enabled \$?false",
            r"\ballprofiles state off\b|\bunset histfile\b|\bhistory -c\b|\bwevtutil cl\b",
            r"\bsystemctl (?:stop|disable) (?:auditd|firewalld|apparmor)\b|\badd-trusted-cert\b",
        ),
        critical_in=RUNNING,
        why="Turns off a defence of this machine, or wipes its record of what was done.",
    ),
    Row(
        id="disables-protection",
        pattern=r"(?:\.bash|\.zsh|consolehost)_history\b|/var/log/(?:auth|secure|audit|wtmp)",
        also=r"^ ?(?:sudo )?(?:rm|shred|truncate) ",
        critical_in=RUNNING,
        why="Turns off a defence of this machine, or wipes its record of what was done.",
    ),
    Row(
        id="lifts-quarantine",
        pattern=r"\bxattr -\w*(?:c\w* |d\w* com\.apple\.quarantine)",
        critical_in=UNSEEN,
        why="Lets a download run without macOS checking it.",
    ),
)
