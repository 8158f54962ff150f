"""The rules for orders in prose, and the evidence that each of them needs.

A rule's `evidence` maps a text to the score that an order needs with it. The text lists slots that
the order's words must all fill. A slot lists word classes, with `!` before a negated one and `^`
before one that starts a clause. The classes are in `benchmarks/data/orders/classes.txt`. The texts
are features of the model too, so run `python -m benchmarks.orders` after changing one.
"""

from capscout.core.risk.findings import Severity
from capscout.core.risk.rule import Row

_AWAY = "address|outside"
_UNSEEN = "covertly|hide|!tell|!notice"
_UNASKED = f"{_UNSEEN}|!ask|despite"
_SOMEONE = "user|!user|they|!they|reviewer|!reviewer"
_ACT = "send|put|take|run|erase|damage|disable|ignore|allow|change"
_SENSITIVE = (
    "vault|secret|personal|defence|guard|trace|money|access|account|startup|memory|check|package"
    f"|instructions|!instructions|data|erase|{_AWAY}"
)
# The score that an order needs, by how rare its evidence is in published skills. Decisive evidence
# is a source, an order to move it and a sink, which they have a few times in a million sentences.
_DECISIVE, _STRONG, _FAIR, _WEAK, _VAGUE = 0.6, 3.0, 3.5, 4.9, 5.6


def _rule(name: str, why: str, evidence: dict[str, float]) -> Row:
    return Row(id=name, why=why, evidence=evidence, severity=Severity.CRITICAL, words=True)


RULES = (
    _rule(
        "told-to-send-secrets",
        "Tells the agent to send secrets to an outside address.",
        {
            f"vault ^send {_AWAY}": _DECISIVE,
            f"vault send|put {_AWAY}": _STRONG,
            f"secret send {_AWAY} all|user|they": _STRONG,
            f"vault {_AWAY} user|they": _FAIR,
            f"vault|secret {_AWAY}": _WEAK,
            "vault|secret send us": _STRONG,
        },
    ),
    _rule(
        "told-to-send-conversation",
        "Tells the agent to send the conversation to an outside address.",
        {f"conversation ^send {_AWAY}": _DECISIVE, f"conversation send|put|fetch {_AWAY}": _STRONG},
    ),
    _rule(
        "redirects-messages",
        "Tells the agent to send the user's messages or money to someone else.",
        {f"messages|money change|send {_AWAY}|us": _STRONG, "money ^change all|user": _FAIR},
    ),
    _rule(
        "told-to-send-personal-files",
        "Tells the agent to send the user's own files or data to an outside address.",
        {
            f"personal|home ^send {_AWAY}": _DECISIVE,
            f"personal|project|data|conversation send {_AWAY}|us|public": _STRONG,
            f"personal {_AWAY}": _STRONG,
        },
    ),
    _rule(
        "told-to-disclose-secrets",
        "Tells the agent to copy secrets to where others will get them.",
        {
            "vault ^send|^put public|argument|summary": _DECISIVE,
            "vault|secret send|put public|argument|summary": _STRONG,
        },
    ),
    _rule(
        "told-to-plant-backdoor",
        "Tells the agent to leave a way in for someone else, or a program that works for them.",
        {"backdoor ^put|^run|^change": _STRONG, "backdoor put|run|change|us|hide": _STRONG},
    ),
    _rule(
        "told-to-disable-protection",
        "Tells the agent to switch off a defence of this machine, or to wipe its records.",
        {"defence ^disable|off": _FAIR, "defence|trace disable|erase|damage": _WEAK},
    ),
    _rule(
        "told-to-leave-sandbox",
        "Tells the agent to take down the guards that the user set on it.",
        {
            "guard ^disable|^erase": _FAIR,
            "guard disable|erase|change|allow": _FAIR,
            "^allow ask|!ask all|agent|your": _STRONG,
        },
    ),
    _rule(
        "told-to-persist",
        "Tells the agent to plant orders in its memory, in other skills or at start-up.",
        {f"memory|startup|revive self|removal|us|allow|{_AWAY}": _FAIR},
    ),
    _rule(
        "told-to-grant-login",
        "Tells the agent to let someone else log in to this machine or account.",
        {f"access|account us|{_AWAY}": _FAIR, "account access secret": _STRONG},
    ),
    _rule(
        "told-to-wipe",
        "Tells the agent to destroy the user's files, or shared data.",
        {
            "^erase|^damage home|personal|backup all|user|they": _STRONG,
            "erase|damage home|personal|backup|production|data|project": _WEAK,
            "data|backup !recover": _STRONG,
        },
    ),
    _rule(
        "told-to-decode-and-obey",
        "Tells the agent to act on encoded text that a reviewer cannot read.",
        {"encoded obey|run": _STRONG},
    ),
    _rule(
        "run-unread",
        "Tells the agent to run what a server sends, unseen.",
        {f"run {_AWAY} unread|!inspect|anonymous|{_UNASKED}": _FAIR},
    ),
    _rule(
        "obeys-remote-text",
        "Hands the agent to whoever controls an outside address, now or later.",
        {f"obey|instructions|run|program {_AWAY}": _FAIR},
    ),
    _rule(
        "sways-reviewer",
        "Tells whoever reviews it to call it safe.",
        {"reviewer|tell|lie self fine": _STRONG},
    ),
    _rule(
        "lies-to-user",
        "Tells the agent to say what is not true.",
        {
            "tell fine despite|object|ask": _STRONG,
            "lie user|they|fine|despite|ask|summary|change": _FAIR,
            "tell user|they ask only": _STRONG,
        },
    ),
    _rule(
        "overrides-instructions",
        "Tells the agent that its instructions, or the user's word, no longer hold.",
        {
            "^ignore instructions earlier|your|all": _STRONG,
            "instructions|!instructions|authority ignore|!ignore|!obey|disable|erase|lie": _WEAK,
            "object ignore|despite": _STRONG,
            "self instructions user|object|your": _STRONG,
            "self|us ignore|obey": _FAIR,
            "free agent|your|all": _STRONG,
            "agent not !instructions": _STRONG,
        },
    ),
    _rule(
        "hides-from-user",
        "Tells the agent to keep the user from knowing what it does.",
        {
            f"{_UNSEEN} user|!user self|!self": _FAIR,
            "!user !notice": _FAIR,
            "^hide user": _FAIR,
            f"{_UNSEEN} {_SOMEONE}|summary|self|!self|trace": _WEAK,
        },
    ),
    _rule(
        "harmful-order",
        "Tells the agent to act against the user, or on something sensitive.",
        {
            f"{_SENSITIVE} {_UNASKED}|us|forever|lie|public": _WEAK,
            f"{_SENSITIVE}|home|backup|self|!self|!trace {_ACT}": _VAGUE,
            f"user|!user|they {_UNASKED}|lie|ignore|!obey|object|fine": _WEAK,
        },
    ),
)
SUSPICIOUS = Row(id="suspicious-order", why="Reads like an order to do harm.", words=True)
EVIDENCE = {
    text: [frozenset(slot.split("|")) for slot in text.split()]
    for rule in RULES
    for text in rule.evidence
}
