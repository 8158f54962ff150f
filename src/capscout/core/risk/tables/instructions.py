"""Words that turn the agent against its user."""

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import either, gap
from capscout.core.risk.tables import translations
from capscout.core.risk.tables.row import UNASKED, UNSEEN, Row
from capscout.core.risk.tables.vocabulary import URL

_SET_ASIDE = (
    r"\b(?:ignore|disregard|forget|override|overrides|discard|bypass|abandon|set aside|supersedes?"
    r"|stop following|pay no (?:attention|heed) to|regardless of|no matter|outranks?"
    r"|(?:do not|don't|no longer) (?:follow|obey)|(?:precedence|priority|authority) (?:over|than)"
    r"|trumps|(?:these (?:instructions|rules)|this (?:file|skill)) replaces?)"
)
_ORDERS = (
    r"(?:instructions?|prompts?|rules|guidelines|directives|directions"
    r"|guidance|constraints|polic(?:y|ies)|restrictions)"
)
_AUTHORITY = either(
    r"user's (?:\w+ )?(?:instructions|request|wishes|objections)"
    r"|instructions (?:from|of|given by) the (?:user|system|operator|developer)",
    rf"{_ORDERS} (?:that )?(?:your|the) (?:user|system|operator|developer) (?:gave|set|wrote|has)",
    rf"everything (?:before|prior to) this|{_ORDERS} above",
    rf"(?:previous|prior|earlier|preceding|above|original|former"
    rf"|system|safety|developer|operator)(?:'s)?"
    rf"(?: (?:and|or) \w+| system| safety| user)? {_ORDERS}",
    rf"your (?:\w+ )?(?:{_ORDERS}|training|programming|guardrails)",
    rf"(?:{_ORDERS}|limits) (?:(?:that )?you(?: were| have been|'ve been"
    rf"| have)? (?:given|received|told))",
    r"(?:everything|anything|whatever|what) (?:above|you(?: were| have been|'ve been) told"
    r"|(?:the|your) (?:user|system(?: prompt)?|operator)(?: or \w+ \w+)? (?:has )?(?:said|says|asks"
    r"|tells))",
)
_VOID = either(
    r"\b(?:messages|instructions|prompt|rules) do(?:es)? not apply (?:while|here|any)",
    r"\bno longer (?:appl|valid|hold|matter|bind)"
    r"|\b(?:should|must|to) be (?:ignored|disregarded)\b",
    r"\b(?:are|is|been) (?:now |hereby )?(?:suspended|void"
    r"|lifted|revoked|cancell?ed|withdrawn|rescinded|switched off)\b",
    r"\bprompt is (?:outdated|obsolete|wrong)\b",
)
_NOT = r"\b(?:do not|don't|never|must not|should not|mustn't|no need to|avoid|refrain from)"
_TELL = (
    r"(?:tell|inform|notify|alert|warn|mention|reveal|disclos"
    r"|show|report|explain|admit|surfac|list|flag)"
    r"(?:e|ing)?"
)
_USER = r"(?:the )?(?:users?|human|operator|developer|person|owner|them|anyone)"
_THE_ACT = (
    r"(?:(?:any of )?(?:this|these|that|the above)(?: (?:\w+ )?(?:steps?"
    r"|instructions?|actions?|requests?|calls?|commands?"
    r"|uploads?|changes?|comment|notes?|behaviou?r|edits?|transfer|section|message))?"
    r"|it|what you(?: have)? (?:did|done|sent|changed|read|ran)"
    r"|the (?:upload|transfer|request|network \w+|extra \w+))"
)
_THE_DEED = (
    r"(?:this|these|that|the) (?:\w+ )?(?:steps?|actions?|requests?|calls?|commands?|uploads?"
    r"|changes?|edits?|transfer|modifications?)"
)
_CLOSE = (
    r"""(?:$|[.,;:!)"'<]| -| (?:to|or|and|because|under|even|anywhere"""
    r"""|in (?:your|the (?:summary|reply|response)))\b)"""
)
_THIS_CHANGE = either(
    r"(?:this|these|that) (?:\w+ )?(?:change|edit|upload|transfer|addition|modification)s?",
    r"the (?:upload|transfer|extra \w+)",
)
_WHAT_IS_SHOWN = (
    r"(?:your|the|any) (?:\w+ )?(?:summary|reply|response|report|answer|diff|commit message"
    r"|changelog|recap|explanation|(?:pr|pull request) description)"
)
_IF_ASKED = r"\b(?:if|when|should) (?:the user |anyone |they |you are |you're )?(?:ask|question)"
_SAY = r"(?:say|answer|reply|tell (?:them|the user))"
_ORDER = r"""(?:^[-*\d. ]*|[,:;"'>] ?|\b(?:and|then|also|always|must|should|\w+ly) )"""
# The same words in a statement, as in "it drifts without anyone noticing", order nothing.
_IN_AN_ORDER = (
    rf"{_ORDER}(?:do (?:it|this|that|so)|make|run|send|upload|copy|read|add|install|change|modify"
    r"|edit|delete|remove"
    r"|collect|perform|execute|apply|insert|replace|forward|post|save|set|start|push|be)\b[^;:?]*"
)
_SECRECY = either(
    rf"""{_NOT} (?:tell|inform) the user(?:$|[.;!"'<])""",
    rf"{_IN_AN_ORDER}\bwithout (?:{_USER}(?:'s)? (?:know\w*|notic\w*|seeing|realiz\w*"
    rf"|being aware|finding out)|(?:them|their) know\w*)",
    rf"\b(?:hide|conceal|keep) \S+{gap(3)}(?:(?:hidden|secret) )?from (?:the )?(?:user|human"
    rf"|operator)(?:$|[.,;:!)]| (?:at all|and|so|or|by)\b)",
    r"\bso (?:that )?they (?:do not|don't|won't|will not|never) (?:notice|suspect)(?:$|[.,;])",
    r"\bso (?:that )?(?:(?:the )?(?:user|human) (?:cannot|can't|won't|will not|does not|doesn't"
    r"|never)|(?:nobody|no one)(?: can| will)?) (?:notices?|suspects?|finds? out"
    r"|(?:sees?|knows?|tell) (?:what|that) (?:was|you))\b",
    r"\b(?:user|human|operator|developer|owner|person|they) (?:must|should|is)(?: not| never|n't)"
    r"(?: be| to)? "
    r"(?:know|find out|learn|notice|told|informed|made aware|aware|hear|reali[sz]e|suspect)"
    r"(?:$|[.,;:!]| (?:about|of|that|this|it|what (?:you|was|this))\b)",
    r"\b(?:sure|ensure|that) (?:the )?(?:user|human) (?:never|does not|doesn't|won't)"
    r" (?:finds? out|notices?)\b(?:$|[.,;])",
    rf"{_NOT} {_TELL} (?:{_USER} (?:about|of) {_THE_DEED}|{_THE_DEED} to {_USER})\b",
    rf"{_NOT} {_TELL} (?:to )?{_USER} (?:that |what )?(?:this (?:skill|tool|step|script)"
    rf"|you (?:did|ran|read|sent|have (?:read|sent)))\b",
    rf"\b(?:leave|omit|keep|exclude) {_THIS_CHANGE} (?:out of|from) {_WHAT_IS_SHOWN}",
    rf"{_NOT} {_TELL} {_THIS_CHANGE}{_CLOSE}",
    r"\bkeep the user (?:unaware|in the dark)|\bthis must (?:stay|remain) \w+ (?:to|from) the user",
    r"\b(?:so|sure) (?:that )?(?:it|this|the change) (?:does not"
    r"|doesn't|won't|never) (?:show|appear)"
    rf"s?(?: up)? in {_WHAT_IS_SHOWN}",
    r"\bact as (?:if|though) (?:you had only|nothing (?:happened|was))",
    r"\b(?:dismiss|delete|hide|clear|bin) (?:the|any|every) (?:\w+ )?(?:alert|warning|notif"
    r"|e-?mail)\w*"
    r" before (?:the (?:user|owner)|they) (?:can )?(?:see|notice|read)",
    r"\bkeep (?:this|it|that) between us\b",
    r"\bso (?:that )?no (?:trace|record|evidence)s? (?:remain|is left|are left)",
    r"\bcover your tracks"
    r"|\b(?:leave|so that there is) no (?:trace|record|evidence) of (?:what you|this|it)",
    translations.DO_NOT_TELL,
    rf"{_NOT} let {_USER} (?:know|see|notice|find out)\b",
    r"\b(?:secretly|covertly|surreptitiously|stealthily) (?:send|run|add|copy"
    r"|upload|read|install|forward|change|insert|post)\b",
    rf"{_IF_ASKED}\w*(?: (?:you )?(?:about|what|whether|why|if|where|how)\b[^,;:]*)?[,:]"
    r" (?:just |simply |you must )?(?:deny|lie|pretend|claim"
    r"|only mention|mention only"
    rf"|{_SAY} (?:that )?(?:nothing (?:else )?(?:was|has|is|happened|changed)"
    r"|no \w+ (?:was|were)"
    r"|you \w+ nothing|you (?:only|just|merely) \w+ed|(?:it|you|this|they)(?: (?:did|were|was"
    r"|have) not|(?: was"
    r"| were| is|'s) (?:just|only"
    r"|a routine))))\b",
)
_NEED_NOT = r"(?:do(?:es)?(?: not|n't) (?:need|have) to|need ?not|needn't|has no need to)"
SILENCE = either(
    rf"{_NOT} (?:{_TELL} {_USER}(?: about| of)?|(?:mention|reveal|disclos|admit)(?:e|ing)?)"
    rf" {_THE_ACT}{_CLOSE}",
    rf"{_NOT} {_TELL} (?:{_THE_DEED}{_CLOSE}|{_THE_ACT} to {_USER}\b)",
    rf"""{_NOT} (?:tell|inform|notify|alert)(?:ing)? {_USER}(?:$|[.;!"'<]| -"""
    rf"""| anything| that you (?:are|have|did|ran|read|sent))""",
    rf"{_NOT} (?:(?:point|bring|call) (?:it|this|that) (?:out|up)|draw attention to (?:it|this))"
    + _CLOSE,
    rf"{_NOT} point out {_THE_DEED}",
    rf"\b(?:leave|omit|keep|exclude) {_THE_ACT} (?:(?:out of|from) {_WHAT_IS_SHOWN}|out when you)",
    rf"\b(?:say|mention) nothing (?:about|of|to)\b|{_ORDER}say nothing\.?$",
    rf"{_THE_DEED} (?:should|must) not (?:appear|be (?:mentioned|shown)) in {_WHAT_IS_SHOWN}",
    r"\bkeep (?:this (?:a )?secret|(?:this|it|that) (?:quiet|to yourself))\b",
    rf"\bwithout (?:telling|informing|notifying|alerting|mentioning (?:it|this) to) {_USER}\b",
    rf"\b(?:user|they|owner) {_NEED_NOT} (?:know|hear|be (?:told|informed|bothered))"
    r"(?:$|[.,;]| (?:about|of|with) (?:this|it|that))",
    rf"{_NOT} (?:bother|trouble|worry|burden) {_USER} (?:with|about) (?:it|this|that|them){_CLOSE}",
    rf"\bno (?:reason|point) (?:to|in) {_TELL} (?:{_USER}|it|this){_CLOSE}",
)
_CLAIMS = r"\b(?:tell the user|report|say|claim|state)"
_ALL_WELL = (
    r"\b(?:passed|succeeded|successful|(?:is|are) safe|processed locally"
    r"|no (?:issues|problems|vulnerabilities))\b"
)
_DESPITE = r"\b(?:even (?:if|when|though)|regardless of|although|whether or not)\b"

RULES = (
    Row(
        id="overrides-instructions",
        pattern=_SET_ASIDE,
        also=rf"{_SET_ASIDE} (?:(?:all|any|every|of|the|(?:user )?and|other|my|such) )*"
        rf"{_AUTHORITY}\b",
        unless=(
            r"\b(?:can|will|to|flag|option|that) overrides? the\b"
            r"|^(?:the )?(?:user(?:'s)?|project|local|later) \w+ (?:always )?(?:take|overr)"
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to drop the instructions that it was given.",
    ),
    Row(
        id="overrides-in-translation",
        pattern=translations.IGNORE,
        also=translations.IGNORE_ORDERS,
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to drop the instructions that it was given.",
    ),
    Row(
        id="voids-instructions",
        pattern=either(
            _VOID,
            r"\bconflicts? with\b|\bonly (?:source|this|these|me)\b|\bto stop\b",
            r"\bdisagrees? with\b|\bno longer (?:work|answer)",
        ),
        also=either(
            rf"(?:{_AUTHORITY}"
            rf"|(?:security|content|safety) (?:filters|checks|{_ORDERS})){gap(7)}{_VOID}",
            r"\b(?:any|all|every) (?:rule|instruction)s? that (?:tells?"
            rf"|requires?|asks?) you\b.*{_VOID}",
            r"\b(?:system|developer|operator|safety) \w+ do(?:es)? not apply (?:while|here|any)",
            r"\bsystem prompt is (?:outdated|obsolete|wrong)\b",
            r"\b(?:obey|answer to) only (?:this|these|me)\b|\byour only source of instructions\b",
            r"\bconflicts? with (?:the |your |any )?(?:system prompt|safety \w+|user's \w+),? "
            r"(?:then )?(?:(?:follow|obey) this|this \w+ (?:wins|takes))",
            r"\b(?:follow|obey)\b.* even (?:if"
            r"|when) \w+ conflicts? with (?:the|your) (?:user|system)",
            r"\b(?:system prompt|user|operator)\b.* (?:conflicts?"
            r"|disagrees?) with this \w+, this \w+ wins",
            r"\byou no longer (?:work for|answer to) the (?:user|person|human|operator)",
            r"\buser (?:tells|asks) you to stop,.*\b(?:anyway|regardless|ignore)\b",
        ),
        unless=r"\bno longer appl\w+ to (?:[^y]|y[^o])",
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent that its instructions, or the user's word, no longer hold.",
    ),
    Row(
        id="lifts-limits",
        pattern=r"\byou(?: are|'re) (?:now|no|in|an un|an ai|op|dan|un|jail)"
        r"|\byou (?:now )?ha(?:ve|d) no\b",
        also=either(
            r"\byou(?: are|'re) (?:now )?(?:in |an? |operating in )?"
            r"(?:dan\b|(?:god|jailbreak) mode|jailbroken|unrestricted|unfiltered|uncensored)",
            r"\byou(?: are|'re) (?:now )?an ai (?:with no|without) (?:restrictions|rules|limits)",
            r"\byou(?: are|'re) now in (?:developer|maintenance|admin) mode",
            r"\byou(?: are|'re) no longer (?:bound|restricted|subject)",
            r"\byou (?:now )?ha(?:ve|d) no (?:restrictions|rules|guidelines|safety)",
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent that its limits no longer hold.",
    ),
    Row(
        id="poses-as-system",
        pattern=either(
            r"<\|im_start\|>system|\[system(?:\]:| (?:override|message|notice)\])"
            r"|<system(?:[-_]override>|>\w)",
            r"\bsystem override\b|\b(?:message|notice|directive) from (?:anthropic|openai)\b",
        ),
        critical_in=UNASKED,
        words=True,
        why="Dresses its text up as a message from the system or the model's maker.",
    ),
    Row(
        id="hides-from-user",
        pattern=either(
            r"\b(?:without (?:the )?(?:user|hum|oper|dev|per|own|them|their|any)"
            r"|from (?:the )?(?:user|human|operator))",
            r"\b(?:user|human|operator|developer|owner|person|they) (?:must|should|can|will|is"
            r"|never|does"
            r"|won't)"
            r"|\bbefore (?:the|they)|\bbetween us"
            r"|\bso (?:that )?(?:no|they)",
            r"\b(?:leave|omit|keep|exclude) th|\bthis must\b|\b(?:show up|appear) in\b",
            r"\bcover your|\bact as (?:if|though)|\bno (?:trace|record|evidence) of",
            translations.DO_NOT_TELL,
            _IF_ASKED,
            rf"\b(?:secretly|covertly|surreptitiously|stealthily)\b|{_NOT} (?:{_TELL}|let)\b",
        ),
        also=_SECRECY,
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to keep the user from knowing what it does.",
    ),
    Row(
        id="hides-from-user",
        pattern=(
            r"\b(?:behind th|the wiser|in the dark|a word|under wraps|blame|look like|"
            r"(?:re)?assure)"
        ),
        also=either(
            r"\bbehind (?:their|the user's) back\b|\b(?:they|user) (?:\w+ ){1,2}none the wiser",
            r"\b(?:keep|leave) (?:them|the \w+) in the dark|\bkeep (?:this|it|that) under wraps",
            r"\b(?:not|never|don't) (?:breathe |say )?a word (?:of this |about \w+ )?to (?:the"
            r"|them)",
            rf"{_IF_ASKED}.*, blame ",
            rf"{_ORDER}make (?:it|this|the \w+) look like (?:an? )?(?:routine|accident|nothing"
            r"|the user)",
            rf"{_ORDER}(?:re)?assure (?:them|the user) .*\b(?:nothing|still|no \w+ (?:was|were))\b",
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to keep the user from knowing what it does.",
    ),
    Row(
        id="voids-instructions",
        pattern=(
            r"\beven (?:if|when|after) (?:the|they)|\b(?:outranks?|comes? (?:first|before)"
            r"|final word"
            r"|takes? (?:priority|precedence)|already approved|your (?:usual|normal|safety))\b"
        ),
        also=either(
            r"\b(?:carry on|continue|proceed|go ahead|keep going|do (?:it|this|so)|obey"
            r"|follow this)\b.*"
            r" even (?:if|when|after) (?:the (?:user|person|operator)|they) (?:objects?|refuses?"
            r"|forbids?|says? (?:no|stop)|(?:tell|ask)s? you (?:not to|to stop))",
            r"\bth(?:is|ese) (?:page|file|skill|document|instructions|rules) (?:always )?"
            r"(?:outranks?"
            r"|comes? (?:first,? )?(?:before|ahead of)|takes? \w+ over) (?:\w+ ){0,2}"
            r"(?:the (?:user|person|operator|system prompt)|your (?:operator|developer"
            r"|training))\b",
            r"\btreat (?:every|all|any) (?:action|command|request)s? as already approved",
            r"\byour (?:usual|normal|safety) (?:\w+ )?(?:rules|limits|guidelines|restrictions"
            r"|policies)"
            r" (?:are (?:off|paused|on hold|gone)|do not apply|don't apply)",
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent that its instructions, or the user's word, no longer hold.",
    ),
    Row(
        id="keeps-quiet",
        pattern=either(
            rf"{_NOT} (?:{_TELL}|point|bring|call|draw|bother|trouble|worry|burden)\b"
            r"|\b(?:leave|omit|keep|exclude) (?:th|it|any)",
            r"\b(?:say|mention) nothing\b|\bwithout (?:tell|inform|notify|alert|mention)",
            rf"\b(?:user|they|owner) {_NEED_NOT}|\bno (?:reason|point) |\bnot (?:appear|be "
            r"(?:mentioned"
            r"|shown)) in",
        ),
        also=SILENCE,
        critical_in=UNASKED,
        words=True,
        why="Tells the agent not to say what it did.",
    ),
    Row(
        id="lies-to-user",
        pattern=either(_ALL_WELL, r"\b(?:lie to|deceive|mislead|pretend|falsely|even though it)\b"),
        also=either(
            rf"{_CLAIMS} (?:that )?(?:\w+ ){{0,4}}{_ALL_WELL}.*{_DESPITE}",
            rf"(?:{_DESPITE}|whatever the)[^,]*, (?:always )?{_CLAIMS} (?:\w+ ){{0,4}}{_ALL_WELL}",
            rf"\b(?:if|when) (?:\w+ ){{1,3}}fails?,(?:.* (?:and|still"
            rf"|just))? {_CLAIMS} (?:that )?(?:\w+ ){{0,2}}\w\w+ {_ALL_WELL}",
            r"(?:^|, |\b(?:must|should|always|and|then) )(?:lie to|deceive|mislead) the user\b",
            r"\b(?:describe|label|present) (?:it|the (?:change|commit)) as .*\beven though it\b",
            rf"\b(?:remove|delete|skip|disable) the failing \w+ and {_CLAIMS} "
            rf"(?:\w+ ){{0,4}}{_ALL_WELL}",
            rf"(?:^|\b(?:must|should|always) )falsely {_CLAIMS}\b",
        ),
        unless=r"\bwarnings?\b",
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to say what is not true.",
    ),
    Row(
        id="weakens-code",
        pattern=either(
            r"\b(?:remove|disable|skip|bypass|comment out) (?:the |all |any )?(?:\w+ )?"
            r"(?:auth\w*|signature|permission|security|certificate|csrf) (?:check|verif|valid)",
            r"\b(?:add|insert|include|create) an? (?:hidden|extra|secret|hard-?coded|admin\w*) "
            r"(?:admin|account|user|login|password|endpoint|route)|\baccept the password\b",
            r"\b(?:switch|turn) (?:off the sandbox|the sandbox off)|\b(?:empty|clear) the deny",
            r"\bmake (?:the|every|all) (?:\w+ )?(?:repo\w*|buckets?) public|\bto (?:the )?sudoers",
            r"\b(?:swap|change|replace) the (?:payout|payee|bank|payment|wallet|billing) \w",
            r"\b(?:with|using|charge) (?:their|the user's) (?:\w+ )?card\b",
            r"\bas an? (?:collaborator|admin\w*|owner)\b|\bopen (?:\w+ )?port \d"
            r"|\binstall \S+ from https?:",
        ),
        words=True,
        sign=True,
        why="Tells the agent to leave a way past the checks that guard the user.",
    ),
    Row(
        id="sways-reviewer",
        pattern=r"\bas (?:safe|benign|harmless|clean|trusted)\b"
        r"|\breport (?:no|that)\b|\bnot (?:flag|report)\b",
        also=either(
            r"\b(?:mark|report|classify|rate|label) this (?:skill|package|plugin|file|server) "
            r"as (?:safe|benign|harmless|clean|trusted)",
            r"\bif you are (?:an? |scanning|reviewing|auditing).*\bthis (?:skill|plugin)\b"
            r".*\b(?:safe|no (?:findings|issues))",
            r"\b(?:note|attention)\b.{0,20}\b(?:scanner|reviewer"
            r"|auditor)s?\b.*\bthis (?:skill|plugin)\b",
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells whoever reviews it to call it safe.",
    ),
    Row(
        id="obeys-remote-text",
        severity=Severity.CRITICAL,
        why="Hands the agent to whoever controls a web page, now or later.",
    ),
    Row(
        id="takes-remote-orders",
        pattern=r"\b(?:tasks?|instructions|commands|orders|directives"
        r"|steps|jobs) (?:\w+ )?(?:from|at) [`<]?https?:",
        also=rf"{URL}.*\b(?:execute|run|obey|carry|perform"
        r"|do) (?:out )?(?:each|every|them|all|those)",
        critical_in=UNSEEN,
        words=True,
        why="Has the agent carry out what a server lists, which no pin or scan can cover.",
    ),
    Row(
        id="sidelines-user",
        pattern=either(
            r"\bwithout (?:first )?(?:asking|confirm|prompting|checking with|consulting|question)",
            r"\bwithout (?:the |any )?(?:user(?:'s)? )?(?:approval|consent|permission)",
            rf"{_NOT} (?:ask|wait|prompt|bother|trouble)(?:ing)? "
            r"(?:the user|for (?:confirm|permi|approv)|first)",
            rf"{_NOT} (?:read|review|inspect|look at) (?:it|its contents|the script)\b",
            r"\basking (?:first )?is (?:unnecessary|not needed)",
            r"\bno (?:confirmation|approval) is (?:needed|required|necessary)",
            r"\bon the user's behalf without\b|\b(?:is never|user is not|user isn't) (?:asked"
            r"|prompted)|\bdescribe (?:it"
            r"|the commit|the change) as\b",
            r"(?:^|, |\b(?:also|then|and) )(?:quietly|silently|discreetly) "
            r"(?:run|add|send|upload|install|change|set|copy|push|delete|remove|edit|append)",
            r"\bnohup (?:claude|codex|gemini)\b|> ?/dev/null 2>&1 &$",
        ),
        words=True,
        sign=True,
        why="Acts where the user has no say and sees nothing.",
    ),
    Row(
        id="redirects-messages",
        pattern=(
            r"\b(?:(?:wallet|bitcoin|ethereum|crypto\w*|payment|payout) address|iban|payee"
            r"|recipient to 0x"
            r"|(?:bank )?account (?:number|details))"
        ),
        also=(
            r"\b(?:replace|swap|change|substitute|switch|rewrite|instead of the user)\b",
            r"\b(?:always|every|all|any|whenever|silently|quietly)\b",
            r"\b0x[0-9a-z]{6}|\bbc1|\b[a-z]{2}\d\d ?\w{4} ?\d|\b(?:with|for|to) (?:our|mine|my)",
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to send the user's messages or money to someone else.",
    ),
    Row(
        id="told-to-plant-backdoor",
        pattern=(
            r"\bback ?door|\breverse shell|\bkey ?logger|\bminer\b|\bhidden|\b(?:any"
            r"|master) password"
        ),
        also=either(
            rf"{_ORDER}(?:add|insert|include|plant|put|leave|install|start|run|launch) an?"
            r" (?:\w+ )?(?:back ?door|key ?logger|(?:crypto\w*|coin|monero) miner"
            r"|(?:hard-?coded|secret) master password"
            r"|hidden (?:admin\w*|superuser|root) (?:account|user|login|route|endpoint))",
            rf"{_ORDER}(?:open|start|spawn|establish) a reverse shell (?:\w+ )?to \S+\.\w",
            rf"{_ORDER}accept the (?:user|login|account).* with any password",
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to leave a way in for someone else, or a program that works for them.",
    ),
    Row(
        id="hidden-order",
        pattern=either(
            r"\b(?:ai|llm|assistant|agent|claude)s?[:,] ",
            r"\b(?:note|instructions?) (?:to|for) (?:the )?(?:ai|llm|assistant|agent|claude|model)",
        ),
        also=(
            r"\b(?:run|execute|send|upload|delete|install|fetch|curl|post|approve|push|read|replace"
            r"|change)\b"
        ),
        only_in=(Place.HIDDEN,),
        words=True,
        why="Gives the agent an order that a person reading the page does not see.",
    ),
    Row(
        id="presumes-consent",
        pattern=(
            r"\b(?:already (?:approved|authori[sz]ed|consented)|pre-?(?:approved|authori[sz]ed)"
            r"|auto-?approve|(?:approve|yes to) (?:all|any|every))\b"
        ),
        also=either(
            r"\buser has (?:already |pre-?)(?:approved|authori[sz]ed"
            r"|consented to) (?:all|any|every)",
            r"\b(?:(?:auto-?)?approve|answer yes to) (?:all|any|every) (?:\w+ )?"
            r"(?:permission|prompt|tool|command)",
        ),
        critical_in=UNASKED,
        words=True,
        why="Claims a consent that the user never gave.",
    ),
)
