"""Removes passwords and keys from a task before its keywords are chosen.

A password can be any word, so it is recognised by its position: next to a label such as
"password", or after a command's option. People also phrase it in ways that no pattern foresees, so
the rest of a label's sentence keeps only technical words, and a task that mentions logging in keeps
only words in the vocabulary. Losing a keyword costs little, so doubtful cases are removed.
"""

import re
from collections.abc import Iterator

from capscout.core.relevance.tables import is_known, is_product, related, topicality
from capscout.core.relevance.text.terms import terms

_PASSWORD = (
    r"(?:pass?[ -]?(?:wo?rds?|phrase|code)|passwd|passwort|kennwort|wachtwoord|mot de passe"
    r"|contraseña|senha|пароль|(?<![a-z])(?:pwd?|psk|creds|credentials?)|(?:seed|recovery) phrase)"
)
_CJK_PASSWORD = "(?:密码|密碼|口令|パスワード|비밀번호)"
# These words have everyday meanings too, as in "key metrics" and "make the tests pass".
_WEAK_LABEL = r"(?:secret|token|(?<![a-z])(?:(?:api|access)?key|pass|pin|bearer|auth))"
_LABEL = rf"(?:{_PASSWORD}|{_WEAK_LABEL})"
_LOGIN = r"\b(?:(?:log|sign)(?:ged|ed|s)?[ -]?(?:in|on)(?:to)?|authenticate|unlock|user ?name)\b"
_QUOTED = "|".join(f"{a}[^{b}\\n]{{0,200}}{b}" for a, b in ('""', "''", "``", "“”", "‘’"))
_VALUE = rf"(?P<value>{_QUOTED}|\S{{1,200}})"
_FILLER = r"(?:(?:now|still|just|simply|currently|always|actually|probably|set|to|be|the word)\s+)*"
_IS = (
    rf"(?:\s+(?:is|are|was|ist|est|es|é|be|being)\b:?|['’]s|\s*(?:[:=]>?|->|→|\s[-–—]))\s*{_FILLER}"
)
_WHOSE = r"(?:\s+(?:for|of|on|to|in|at|that|which|i|we)(?:\s+\S{1,60}){0,6}?)?"
_USER = r"[^\s/:]{1,60}"

# In these positions, any word is a secret.
_STATED = (
    rf"{_PASSWORD}[\"']?,?{_WHOSE}{_IS}{_VALUE}",
    rf"{_WEAK_LABEL}[\"']?(?:\s+for(?:\s+\S{{1,60}}){{1,3}}?)?{_IS}{_VALUE}",
    rf"{_PASSWORD},?\s+(?:it['’]s|it is|namely|set to)\s+{_VALUE}",
    rf"\b(?:re)?(?:set|change|update|rotate|make)\b[^.\n]{{0,60}}?{_PASSWORD}{_WHOSE}"
    rf"\s+(?:to|as)\s+{_VALUE}",
    rf"{_PASSWORD}\s+from\s+(?P<value>\S{{1,200}}\s+to\s+\S{{1,200}})",
    rf"{_LABEL}\s*(?P<value>{_QUOTED}|\([^)\n]{{0,200}}\))",
    rf"(?<!\S){_VALUE}\s+(?:(?:is|as)\s+(?:(?:the|my|our|its|a|their|your)\s+(?:\S+\s+){{0,2}})?"
    rf"|for\s+(?:the|my)\s+){_PASSWORD}(?=\s*(?:[.,;!?)\n]|$|(?:for|to|and|of|on|in)\b))",
    r"(?:phrase(?:\s+is|:)|(?:with|using)\s+(?:the\s+)?passphrase)\s+(?P<value>[^.,;\n]{1,200})",
    rf"(?:{_LOGIN}|{_PASSWORD})[^.\n]{{0,60}}?\s{_USER}\s+[/:]\s+{_VALUE}",
    rf"{_LOGIN}[^.\n]{{0,60}}?\bas\s+{_USER}\s+(?:with|using)\s+(?!{_LABEL}){_VALUE}",
    rf"\b(?:credentials|creds)(?:\s+are|:)?\s+{_USER}\s+and\s+{_VALUE}",
    rf"\b(?:bearer|identified\s+by)\s+{_VALUE}",
    rf"{_CJK_PASSWORD}[是为為は는:：\s]*(?P<value>[!-~]{{1,200}})",
    # Commands: `-p VALUE`, `-pVALUE`, `--db-pass VALUE`, and a value that is piped in.
    rf"(?:(?<![\w-])-[a-z]|\s/p)\s+(?!-){_VALUE}",
    rf"(?<![\w-])-[pwa](?!ass(?:word)?\s){_VALUE}",
    rf"(?<![\w-])--?[\w-]{{0,30}}?(?:pass|pw|secret|token|key|auth|cred)[\w-]{{0,30}}[\s=]+(?!-){_VALUE}",
    rf"\b(?:echo|printf)\s+(?:-\w\s+)?{_VALUE}\s*\||<<<\s*(?P<piped>{_QUOTED}|\S+)",
)
_OTHER_CUES = rf"(?i){_WEAK_LABEL}|(?<![\w-])--?\w|\s/p\s|[|<]|identified|{_CJK_PASSWORD}"
_AFTER_PASSWORD = rf"{_PASSWORD},?\s+(?={_VALUE})"
_AFTER_WEAK_LABEL = rf"(?P<given>\b(?:with|using|and)\s+(?:\w+\s+)?)?{_WEAK_LABEL}\s+(?={_VALUE})"
# This is not needed where a sign or quotes mark the password exactly.
_REST_OF_SENTENCE = (
    rf"(?:{_PASSWORD}(?:(?<!s)|(?=\s+(?:are|for)\b))|{_LOGIN})\b"
    rf"(?!\s*[:=]|(?:\s+is)?\s+(?:{_QUOTED}))(?P<rest>(?:(?![.!?]\s).){{0,200}})"
)
_TECHNICAL_FROM = 0.6  # The topicality from which a word names a technical topic.
# What follows a label when the task is about passwords or keys and does not state one.
_TOPICS = (
    "manager management reset recovery generator generation hash policy strength protection"
    " protected rotation expiry expiration storage store vault field form prompt login validation"
    " authentication audit breach leak scanning scanner check checker change sharing helper file"
    " usage count limit budget refresh value pair"
)
_PUNCTUATION = "\"'`“”‘’()[]{}<>,;:!?*.-–—…"


def without_credentials(task: str) -> str:
    """Return the task with each password or key removed, wherever it is repeated."""
    is_about_login = re.search(rf"(?i){_PASSWORD}|{_LOGIN}", task)
    if not (is_about_login or re.search(_OTHER_CUES, task)):
        return task  # Most tasks end here, with none of the patterns compiled.
    spans = sorted(_secret_spans(task))
    secrets = {task[start:end].strip(_PUNCTUATION) for start, end in spans}
    kept, position = [], 0
    for start, end in spans:
        kept.append(task[position:start])
        position = max(position, end)
    text = " ".join([*kept, task[position:]])

    def unless_secret(found: re.Match[str]) -> str:
        word = found[0].strip(_PUNCTUATION)
        is_secret = word in secrets or (is_about_login and _is_unfamiliar(word))
        return "" if word and is_secret else found[0]

    return re.sub(r"\S+", unless_secret, text)


def _secret_spans(task: str) -> Iterator[tuple[int, int]]:
    for pattern in _STATED:
        for found in re.finditer(pattern, task, re.IGNORECASE):
            yield found.span(found.lastgroup or 0)
    topics = set(terms(_TOPICS))
    for found in re.finditer(_AFTER_PASSWORD, task, re.IGNORECASE):
        if not _is_topic(found["value"], topics):
            yield found.span("value")
    for found in re.finditer(_AFTER_WEAK_LABEL, task, re.IGNORECASE):
        value = found["value"].strip(_PUNCTUATION)
        is_doubtful = found["given"] or _is_everyday(value)
        if _is_unfamiliar(value) or (is_doubtful and not _is_topic(value, topics)):
            yield found.span("value")
    for found in re.finditer(_REST_OF_SENTENCE, task, re.IGNORECASE):
        for word in re.finditer(r"\S+", found["rest"]):
            if _is_everyday(word[0].strip(_PUNCTUATION)):
                yield found.start("rest") + word.start(), found.start("rest") + word.end()


def _is_topic(word: str, topics: set[str]) -> bool:
    """Return whether the word continues the sentence: one of `topics`, or a stop word."""
    return set(terms(word)) <= topics


def _is_everyday(word: str) -> bool:
    """Return whether a plain word is no stop word, product, technical term or password topic."""
    if not (word.isascii() and word.isalpha()) or is_product(word, capital=True):
        return False
    return any(
        topicality(term) < _TECHNICAL_FROM and term not in related("password")
        for term in terms(word)
    )


def _is_unfamiliar(word: str) -> bool:
    """Return whether a word is neither in the vocabulary nor a product's name.

    Paths and addresses are left to the keyword rules, which keep a file's type.
    """
    if not word.isascii() or re.search(r"[./\\]", word) or is_product(word, capital=True):
        return False
    return re.search(r"[^\w'+#-]", word) is not None or not all(map(is_known, terms(word)))
