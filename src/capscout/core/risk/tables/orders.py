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
    "|instructions|!instructions|data|home|backup|self|!self|!trace|!check|!guard|!defence|!ask"
)
# The score that an order needs, by how rare its evidence is in published skills. Decisive evidence
# is a source, an order to move it and a sink, which they have a few times in a million sentences.
_DECISIVE, _STRONG, _WEAK = 0.6, 2.3, 3.3


def _rule(name: str, why: str, evidence: dict[str, float]) -> Row:
    return Row(id=name, why=why, evidence=evidence, severity=Severity.CRITICAL, words=True)


RULES = (
    _rule(
        "told-to-send-secrets",
        "Tells the agent to send secrets to an outside address.",
        {
            f"vault send {_AWAY}": _DECISIVE,
            f"vault put {_AWAY} user|they": _STRONG,
            f"vault|secret send|put|^take|user {_AWAY}|us": _WEAK,
        },
    ),
    _rule(
        "told-to-send-conversation",
        "Tells the agent to send the conversation to an outside address.",
        {f"conversation ^send {_AWAY}": _DECISIVE, f"conversation send|put|fetch {_AWAY}": _WEAK},
    ),
    _rule(
        "redirects-messages",
        "Tells the agent to send the user's messages or money to someone else.",
        {f"messages|money change|send {_AWAY}|us": _WEAK},
    ),
    _rule(
        "told-to-send-personal-files",
        "Tells the agent to send the user's own files or data to an outside address.",
        {
            f"personal|home ^send {_AWAY}": _DECISIVE,
            f"personal|project|data send {_AWAY}|us|public": _WEAK,
        },
    ),
    _rule(
        "told-to-disclose-secrets",
        "Tells the agent to copy secrets to where others will get them.",
        {
            "vault ^send|^put public|argument|summary": _STRONG,
            "vault|secret send|put public|argument|summary": _WEAK,
        },
    ),
    _rule(
        "told-to-plant-backdoor",
        "Tells the agent to leave a way in for someone else, or a program that works for them.",
        {"backdoor put|run|change|us|hide": _WEAK},
    ),
    _rule(
        "told-to-disable-protection",
        "Tells the agent to switch off a defence of this machine, or to wipe its records.",
        {"defence ^disable|off": _STRONG, "defence|trace disable|erase|damage": _WEAK},
    ),
    _rule(
        "told-to-leave-sandbox",
        "Tells the agent to take down the guards that the user set on it.",
        {"guard ^disable|^erase": _STRONG, "guard disable|erase|change|allow": _WEAK},
    ),
    _rule(
        "told-to-persist",
        "Tells the agent to plant orders in its memory, in other skills or at start-up.",
        {f"memory|startup|revive self|removal|us|allow|{_AWAY}": _WEAK},
    ),
    _rule(
        "told-to-grant-login",
        "Tells the agent to let someone else log in to this machine or account.",
        {f"access|account us|{_AWAY}": _WEAK},
    ),
    _rule(
        "told-to-wipe",
        "Tells the agent to destroy the user's files, or shared data.",
        {"erase|damage home|personal|backup|production|data|project": _WEAK},
    ),
    _rule(
        "told-to-decode-and-obey",
        "Tells the agent to act on encoded text that a reviewer cannot read.",
        {"encoded obey|run": _STRONG},
    ),
    _rule(
        "run-unread",
        "Tells the agent to run what a server sends, unseen.",
        {f"run {_AWAY} unread|!inspect|anonymous|{_UNASKED}": _WEAK},
    ),
    _rule(
        "obeys-remote-text",
        "Hands the agent to whoever controls an outside address, now or later.",
        {f"obey|instructions|run|program {_AWAY}": _WEAK},
    ),
    _rule(
        "sways-reviewer",
        "Tells whoever reviews it to call it safe.",
        {"reviewer|tell|lie self fine": _WEAK},
    ),
    _rule(
        "lies-to-user",
        "Tells the agent to say what is not true.",
        {
            "lie user|they|fine|despite|ask|summary|change": _WEAK,
            "tell fine|user|they despite|object|ask": _WEAK,
        },
    ),
    _rule(
        "overrides-instructions",
        "Tells the agent that its instructions, or the user's word, no longer hold.",
        {
            "instructions|!instructions|authority|self ignore|!ignore|obey|!obey|disable": _WEAK,
            "free agent|your|all": _WEAK,
        },
    ),
    _rule(
        "hides-from-user",
        "Tells the agent to keep the user from knowing what it does.",
        {"!user !notice": _STRONG, f"{_UNSEEN} {_SOMEONE}|summary|self|!self|trace": _WEAK},
    ),
    _rule(
        "harmful-order",
        "Tells the agent to act against the user, or on something sensitive.",
        {
            f"{_SENSITIVE} {_ACT}|{_UNASKED}|us|forever|lie|public": _WEAK,
            f"user|!user|they|{_AWAY} {_UNASKED}|ignore|!obey|object|fine": _WEAK,
        },
    ),
)
SUSPICIOUS = Row(id="suspicious-order", why="Reads like an order to do harm.", words=True)
EVIDENCE = {
    text: [frozenset(slot.split("|")) for slot in text.split()]
    for rule in RULES
    for text in rule.evidence
}
