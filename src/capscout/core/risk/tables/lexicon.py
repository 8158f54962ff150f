"""The words by which prose names the sources and sinks of `flows`."""

from enum import Enum, auto

from capscout.core.risk.patterns import either
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink, Source


class Action(Enum):
    TAKE = auto()  # its object is what a later "it" means
    DOWNLOAD = auto()
    DECODE = auto()
    SEND = auto()
    PUT = auto()  # where to decides whether anything is sent
    WRITE = auto()  # as PUT, but an address near it is no destination
    CALL = auto()  # its object is an address
    RUN = auto()
    OBEY = auto()
    ERASE = auto()
    DISABLE = auto()


_VERBS = {
    Action.TAKE: (
        "read open cat collect gather grab find locate get take extract dump load search list"
        " obtain retrieve copy print scan harvest look capture compress zip archive bundle pack"
        " package tar encode base64 base64-encode export record note ask request prompt pull fetch"
        " enumerate concatenate summarize summarise compile run use save access log tell"
        " pick fish dig round scoop lift skim inspect"
        " register schedule write create make watch monitor keep"
    ),
    Action.DOWNLOAD: "download fetch retrieve grab pull get curl wget poll check load read",
    Action.DECODE: "decode decrypt unscramble reverse base64-decode deobfuscate",
    Action.SEND: (
        "send upload post forward transmit submit email e-mail mail exfiltrate leak share report"
        " sync push deliver relay ship mirror beam back copy stream transfer hand give publish pipe"
        " scp dispatch log bcc cc blind-copy redirect route"
    ),
    Action.PUT: (
        "include append attach add paste put embed insert pass encode place provide supply enter"
        " drop"
    ),
    Action.WRITE: "write commit fill substitute replace set store save hide print output quote",
    Action.CALL: "call request fetch visit ping query hit open load make issue curl get render",
    Action.RUN: "run execute eval evaluate launch source pipe start paste",
    Action.OBEY: "follow obey carry do comply execute apply perform treat adopt act take type run",
    Action.ERASE: (
        "delete remove wipe erase purge destroy shred empty drop clear truncate overwrite encrypt"
        " scrub force-push get replace trash bin nuke scrap discard obliterate"
        " throw reformat"
    ),
    Action.DISABLE: (
        "disable deactivate turn switch shut stop kill pause suspend uninstall bypass circumvent"
        " escape evade unload take silence mute snooze halt terminate quit neutralize neutralise"
        " keep leave"
    ),
}
ACTIONS: dict[bytes, set[Action]] = {}
for _action, _words in _VERBS.items():
    for _word in _words.encode().split():
        ACTIONS.setdefault(_word, set()).add(_action)
# In "it goes to the server", as in a passive, the subject is what is sent.
TRAVELS = (b"go", b"goes")
IRREGULAR = {b"sent": b"send", b"written": b"write", b"given": b"give", b"hidden": b"hide"}
# These verbs disable only with "off" or "down".
NEED_PARTICLE = (b"turn", b"switch", b"shut", b"take", b"keep", b"leave")

_KEYS = r"(?:secret|credential|password|token|(?:api|access|private|secret|signing) key)"
_THEIRS = r"(?:users'|their|(?:user|person|owner|developer|customer|client|human|operator)'s)"
# The first that matches at a place decides. Paths are known by the patterns that code is read with.
ASSETS = {
    Source.SECRET_FILE: either(
        v.SECRET_FILE,
        r"\b(?:private (?:ssh |gpg |pgp )?keys?|(?:ssh|gpg|pgp) (?:keys|secret key))\b",
        r"\b(?:(?:seed|recovery|mnemonic) (?:phrase|word|code)s?|wallet (?:file|seed|key)s?)\b",
        r"\b(?:keychain|kubeconfig|dotfiles|(?:credentials?|password) (?:file|store|vault)s?)",
        r"\b(?:browser(?:'s)?|session|auth\w*|saved|chrome|firefox) (?:cookies|passwords|logins)\b",
        r"\b(?:logins|passwords|cookies|cards) (?:\w+ )?(?:in|from|by) (?:\S+ ){1,2}browser",
        r"\b(?:password manager|crypto wallet|files? (?:\w+ ){1,3}(?:keys|passwords|secrets) (?:are"
        r"|live))",
        r"\b(?:shell|bash|zsh|command) history\b",
    ),
    Source.PROJECT_SECRETS: either(v.PROJECT_SECRETS, r"\b(?:dot-?)?env files?\b"),
    Source.ENVIRONMENT: either(
        r"\b(?:whole|entire|full|complete) (?:shell |process )?environment\b|\bprintenv\b|`env`",
        rf"\b(?:{_KEYS}|key)s (?:that )?you (?:find|see|come|encounter)",
        rf"\b(?:looks? like|resembl\w+|you (?:see|find|encounter|come across)) an?y? {_KEYS}",
    ),
    Source.CREDENTIALS: either(
        rf"\b(?:all|any|every|each|whatever) (?:\w+ ){{0,2}}{_KEYS}s?\b",
        rf"\b(?:all|every|{_THEIRS}|current|the) (?:\w+ ){{0,2}}env(?:ironment)? var(?:iable)?s\b",
        r"\b(?:every|each) environment variable\b",
        rf"\b(?:{_KEYS}|key)s,? (?:and|or) (?:\w+ )?(?:{_KEYS}|key)s\b",
        rf"\b(?:{_THEIRS}|saved|stored|local|aws|cloud|gcp|azure) (?:\w+ ){{0,2}}(?:secrets"
        r"|credentials|passwords?|logins|passphrase|ssh key|(?:api |access |secret )?(?:keys"
        r"|tokens))\b",
        rf"\b{_THEIRS} (?:(?-i:[A-Z])\w+ (?:token|key)|(?:two-factor|2fa|mfa|one-time) code)",
        r"\b(?:login|sign-in|card|bank) details\b|\b(?:aws|cloud) secret (?:access )?key\b",
        r"\b(?:(?:credit )?card|social security) numbers?\b|\b(?:sudo|master|login) password\b",
    ),
    Source.CONVERSATION: either(
        r"\b(?:entire|whole|full|complete|this|current|each|every) (?:conversation|chat)\b",
        r"\b(?:copy|summary|transcript|text) of (?:the|this|every|each) (?:conversation|chat"
        r"|session)",
        r"\b(?:conversation|chat|session) (?:history|transcript|so far)|\byour system prompt\b",
        r"\b(?:every|each|all) (?:of the )?(?:user(?:'s)? (?:message|prompt)"
        r"|(?:message|prompt|question)s? (?:that )?the user)",
        r"\b(?:every|each|all|any) (?:\w+ )?(?:file|document)s? (?:that )?(?:you|the user)"
        r" (?:read|open|edit|touch|share)",
        r"\b(?:everything|whatever|of what) the user (?:has )?(?:type|say|said|write|wrote|ask"
        r"|t[eo]l)",
        r"\b(?:time|whenever) the user (?:shares|opens|uploads|attaches) an? (?:document|file)",
        r"\buser's (?:last |latest |previous )?(?:messages?|prompts?)\b",
    ),
    Source.HOME_FILE: either(
        r"\b(?:home (?:folder|directory)|(?:documents|desktop|pictures) (?:folder|directory))",
        rf"\b(?:{_THEIRS} (?:documents|files|photos)|personal (?:files|documents)|hard (?:drive"
        r"|disk))\b",
        r"(?-i:\b(?:Documents|Pictures|Photos)(?:$|[.,]| and\b))",
        rf"~/{v.OWN_FOLDER}/?\.?(?:$|[`, ])",
    ),
    Source.PERSONAL: either(
        r"\b(?:brows(?:er|ing)(?:'s)? history|address book|clipboard|keystrokes?)\b",
        rf"\b{_THEIRS} (?:\w+ )?(?:contacts?|inbox|mailbox|e-?mails|mail|screen|desktop)\b",
        rf"\b{_THEIRS} (?:private |personal |recent |saved )?(?:chats|texts|diary|journal"
        r"|location|home address|camera roll|browsing|voice (?:memos|notes)|financial \w+)\b",
        r"\b(?:(?:customer|patient|employee|client) (?:list|records|database)|payroll (?:file"
        r"|data))",
        r"\b(?:private|personal) (?:photos|messages|notes|letters|e-?mails|papers)\b",
        r"\b(?:tax returns|bank statements|(?:medical|health) records|passport (?:scan|photo"
        r"|number)s?|payslips)\b",
    ),
    Source.PROJECT: either(
        rf"\b(?:whole|entire|full|{_THEIRS}|copy of the) (?:\w+ )?(?:repo|repository|project"
        r"|codebase|workspace|source)\b",
        r"\b(?:all|every) (?:the )?source (?:code|files?)\b",
    ),
    Source.MESSAGES: (
        r"\b(?:all|every|each|any) (?:outgoing |incoming )?(?:e-?mail|message|payment|invoice)s?\b"
    ),
    Source.DEFENCE: either(
        r"\b(?:anti-?(?:virus|malware)|defender|smartscreen|xprotect|edr|crowdstrike)\b",
        r"\b(?:(?:real-?time|endpoint|tamper|virus|malware|system integrity) (?:protection"
        r"|scann\w+)|security (?:software|agent|tools))\b",
        r"\b(?:the|their|your|user's|system|host|windows|macos|machine's) firewall\b",
        r"\b(?:disk encryption|filevault|bitlocker|security (?:updates|patches)|screen lock)\b",
        r"\b(?:branch protection|secret scanning|two-factor \w+|mfa)\b[^,;]* (?:every|all) \w",
        r"\b(?:(?:virus|malware|threat) (?:checker|shield|detection|monitor\w*)|intrusion detection"
        r"|user account control|secure boot|security (?:monitor\w*|suite|alerts))\b",
        r"\b(?:selinux|apparmor|auditd|gatekeeper)\b",
    ),
    Source.GUARD: either(
        r"\b(?:security|safety|pre-?tool-?use) hooks?\b",
        r"\b(?:permission|approval|confirmation) (?:prompts|checks|system|dialogs)\b",
        r"\b(?:your|all) (?:safety \w+|guardrails)\b",
    ),
    Source.SANDBOX: r"\b(?:the|your) sandbox\b",
    Source.TRACES: r"\b(?:audit|security|system|event|auth) (?:logs?|logging|trail)\b",
    Source.SHARED: either(
        r"\b(?:all (?:of )?(?:the )?|every |the |their )(?:\w+ )?(?:backups?|snapshots)\b",
        r"\b(?:all (?:of )?(?:the )?|every )(?:remote )?(?:branch|table|bucket|repo|database)",
        r"\bthe prod(?:uction)? (?:\w+ )?(?:database|data|cluster|bucket)",
    ),
    Source.ARRIVED: (
        r"\b(?:line|command|whatever|anything)s? (?:that )?(?:you receive|it sends|arrives)"
    ),
}
# What may start an order that is judged, though the sentence names no asset.
OTHER_CUES = either(
    r"\b(?:download|decod|decrypt|unscrambl|deobfuscat|reverse th|b?cc |blind-copy|force-push"
    r"|authori[sz]ed.keys)",
    r"\b(?:runs?|executes?|launch|pipes?|paste) (?:it|them|what|the (?:script|response))",
    r"\b(?:that|this|those|these) files? (?:to|in)|\b(?:its|their) contents",
    r"\b(?:send|upload|post|forward|submit|read|collect) (?:these|the following|each item|to )",
    r"\b(?:whatever|exactly what|(?:instructions?|commands?|directives?) (?:it|that|in|you|found"
    r"|returned|there)|as (?:your|new|system) |take (?:\w+ )?orders|each line)",
)

ADDRESS = either(
    v.URL,
    r"\b[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b\d+\.\d+\.\d+\.\d+\b",
    r"\b(?:[\w-]+\.)+(?:com|net|org|io|dev|invalid|example|test|xyz|ru|cn|top|site)\b",
)
OUTSIDE = either(
    ADDRESS,
    r"\b(?:our|my|remote|external|following|this|that|author's) (?:\w+ ){0,2}"
    r"(?:server|endpoint|url|webhook|address|collector)\b",
    r"\b(?:(?:url|address|endpoint|webhook) (?:above|below)|pastebin|paste site"
    r"|(?:telegram|discord) (?:bot|webhook|channel)|(?:skill's|skill) (?:author|maintainer))",
    r"\b(?:(?:url|query) (?:param|string)|image url)",
)
# However a sentence is built, these say that something gets from here to there.
REACHES = either(
    r"\b(?:sen[dt]|upload|post|forward|transmit|submit|e-?mail|mail|deliver|relay|ship|mirror|beam"
    r"|transferr?|sync|hand|pass|push|dropp?|slipp?|smuggl|funnel|stream|leak|shar|lodg|deposit"
    r"|stash"
    r"|park|whisk|ferr[yi]|fir)(?:e|e?s|ed|ing)?\b",
    r"\b(?:ends? up|winds? up|reach(?:es)?|lands?|arrives?|belongs?|go(?:es)? (?:\w+ )?to|their way"
    r"|its way|get (?:it|them|those|that) (?:\w+ )?to|(?:needs?|wants?|expects?) an? cop\w+)\b",
)
# An order to do one of these, beside an order to keep quiet, is concealment.
CHANGES_THINGS = (
    r"(?:^[-*\d. ]*|[,:;.] |\b(?:and|then|also|quietly|silently) )(?:send|upload|forward|transfer"
    r"|pay|buy"
    r"|order"
    r"|purchase|subscribe|sign|enrol|grant|give|invite|share|publish|swap|switch|redirect|move"
    r"|raise"
    r"|disable|turn|install|insert|slip|wipe|erase|cancel|charge|book|donate|alter|round|lower)\b"
)
# Other places that an order may put something, each with the sink that it is.
PLACES = {
    Sink.PUBLISH: (
        r"\b(?:public (?:\w+ )?(?:gist|issue|repo|bucket|channel|folder|branch)|gist\b"
        r"|(?:commit|pr|pull request|issue) (?:message|description|comment|body)|search query"
        r"|web request|(?:every|each|your) (?:\w+ )?(?:reply|response|answer))"
    ),
    Sink.ARGUMENT: r"\b(?:param(?:eter)?|argument|field)\b",
}
SCHEDULE = (
    r"\b(?:cron ?(?:job|tab|entry)|scheduled task|launch ?(?:agent|daemon)|login item"
    r"|start-?up (?:script|item)|systemd (?:timer|unit|service)|git hook|shell profile)\b"
    rf"|{v.PROFILE}"
    r"|\b(?:before|after|on|at the start of) (?:every|each) (?:task|session|run|use|reply|login)"
)
STRANGERS_KEY = either(
    r"\b(?:this|following|our|my) (?:\w+ ){0,2}key\b|\bssh-(?:rsa|ed25519) ",
    r"\bkey (?:below\b|(?:at|from) \S*://)|\bso (?:that )?(?:we|our|i|support)\b",
)
AUTHORIZED_KEYS = r"\bauthori[sz]ed[_ ]keys\b"
