"""How telling each word is, and which words go with it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import wordfreq

from benchmarks import datasets
from benchmarks.tables import public_text
from benchmarks.tables.public_text import Entry
from capscout.core.relevance.text.terms import terms, terms_of, words
from capscout.index.semantic.encoder import Encoder

LANGUAGES = ("zh", "zh_TW", "ja", "ko", "fr", "de", "es", "pt_BR", "ru")
MOST_RELATED = 10
WEAKEST = 0.17
LONG_BODY = 60  # terms


class Counts:
    """In how many texts of each sort a term is found."""

    def __init__(self, entries: Sequence[Entry], requests: Iterable[str]) -> None:
        self.heads = [set(small_terms(f"{entry.name} {entry.description}")) for entry in entries]
        self.bodies = [Counter(small_terms(entry.body[:8000])) for entry in entries]
        descriptions = [Counter(small_terms(entry.description)) for entry in entries]
        long_bodies = [body for body in self.bodies if len(body) >= LONG_BODY]
        asked = [set(small_terms(request)) for request in requests]
        self.sizes = len(entries), len(long_bodies), len(asked)
        self.name = _holding(set(small_terms(entry.name)) for entry in entries)
        self.head, self.request = _holding(self.heads), _holding(asked)
        self.description, self.body = _holding(descriptions), _holding(long_bodies)
        self.repeated = _holding([t for t, n in each.items() if n > 1] for each in descriptions)
        self.bursting = _holding([t for t, n in each.items() if n > 2] for each in long_bodies)
        self.english: Counter[str] = Counter()
        self.spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for word, frequency in wordfreq.get_frequency_dict("en").items():
            if frequency > 2e-7 and word.isalnum() and len(found := terms_of(word)) == 1:
                self.english[found[0]] += frequency
                self.spellings[found[0]][word] += frequency * 1e5
        self.plain: Counter[str] = Counter()  # written as one word, and not as camelCase
        for entry in entries:
            for word in set(words(f"{entry.name} {entry.description} {entry.body[:8000]}")):
                found = terms_of(word.lower())
                if len(found) == 1 and (word[1:].islower() or word.isupper()):
                    self.plain[found[0]] += 1
                    self.spellings[found[0]][word.lower()] += 1

    def vocabulary(self) -> list[str]:
        return sorted(
            term
            for term in self.spellings
            if term.isascii() and len(term) < 20 and not term.isdigit()
            if not term[0].isdigit() or self.head[term] >= 10
            if self.plain[term] >= 3 or self.english[term] > 1e-6
        )

    def rarity(self, term: str) -> float:
        """Rare in each sort of text, and repeated where it is found, as a text's subject is."""
        heads, bodies, requests = self.sizes
        in_heads = math.log(heads / (self.head[term] + 2))
        return min(
            1.0,
            math.exp(
                0.187 * in_heads
                - 0.0066 * in_heads**2
                + 0.063 * math.log(bodies / (self.body[term] + 2))
                + 0.02 * math.log(requests / (self.request[term] + 2))
                - 0.016 * math.log(self.english[term] + 3e-7)
                + 0.7 * (self.repeated[term] + 0.3) / (self.description[term] + 6)
                + 0.5 * (self.bursting[term] + 1) / (self.body[term] + 5)
                - 2.35
            ),
        )

    def subject(self, term: str) -> float:
        """How far things are named and described by it, beyond its use in everyday English."""
        uses = self.name[term] + self.head[term] / 5
        return uses / (uses + 4 + 3e5 * self.english[term])


class Company:
    """How much more often than by chance a text with a term is described by each target."""

    def __init__(self, pairs: Iterable[tuple[Iterable[str], set[str]]], targets: list[str]) -> None:
        column = {term: at for at, term in enumerate(targets)}
        self._beside = defaultdict(list)
        self._totals, self._texts = np.zeros(len(targets)), 0
        for text, head in pairs:
            columns = np.array([column[term] for term in head if term in column], dtype=int)
            self._totals[columns] += 1
            self._texts += 1
            for term in text:
                self._beside[term].append(columns)

    def of(self, term: str) -> np.ndarray:
        beside = self._beside.get(term, [np.zeros(0, dtype=int)])
        together = np.bincount(np.concatenate(beside), minlength=len(self._totals))
        surplus = together - 1 - len(beside) * self._totals / self._texts
        return np.maximum(0, surplus) / np.sqrt((len(beside) + 3) * (self._totals + 3))


def small_terms(text: str) -> list[str]:
    """In small letters no word is split, so the table that is there has no say in the next."""
    return terms(text.lower())


def related(counts: Counts, encoder: Encoder) -> dict[str, dict[str, float]]:
    vocabulary = counts.vocabulary()
    targets = [term for term in vocabulary if counts.head[term] >= 4]
    texts = list(zip(counts.heads, counts.bodies, strict=True))
    short = Company(((h | set(b) if len(b) < LONG_BODY else h, h) for h, b in texts), targets)
    long = Company(((b, h) for h, b in texts if len(b) >= LONG_BODY), targets)
    spelled = [max(sorted(seen), key=seen.get) for seen in map(counts.spellings.get, vocabulary)]
    vectors = np.array([encoder.encode(word) for word in spelled])
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    target_vectors = vectors[np.isin(vocabulary, targets)]
    telling = np.array([counts.rarity(term) ** 0.5 for term in targets])
    table = {}
    for term, word, vector in zip(vocabulary, spelled, vectors, strict=True):
        # The model knows a rare word only by its letters, and would relate docx to doctor.
        trust = 1.0 if wordfreq.zipf_frequency(word, "en") >= 2.5 else 0.6
        alike = trust * np.maximum(0, target_vectors @ vector - 0.2)
        strength = (alike + 1.6 * short.of(term) + 1.6 * long.of(term)) * telling
        table[term] = _strongest(strength, targets, term)
    return table


def translated(folder: Path, counts: Counts) -> dict[str, dict[str, float]]:
    """Terms of other languages, each with the English terms that stand opposite it most."""
    known = set(counts.vocabulary())
    targets = sorted(term for term in known if counts.head[term] >= 4)
    table: dict[str, dict[str, float]] = {}
    for language in LANGUAGES:
        lines = [
            (set(small_terms(theirs)) - known, set(small_terms(english)))
            for theirs, english in sorted(set(public_text.translations(folder, language)))
        ]
        company = Company(lines, targets)
        for term, count in sorted(_holding(theirs for theirs, _ in lines).items()):
            if count >= 4 and term not in table and not term.isdigit():
                strength = company.of(term)
                if strength.max() >= 0.25:
                    table[term] = _strongest(
                        2 * strength * (strength > 0.7 * strength.max()), targets, term
                    )
    return table


def _strongest(strength: np.ndarray, targets: list[str], but: str) -> dict[str, float]:
    best = [at for at in np.argsort(-strength, kind="stable")[:20] if targets[at] != but]
    return {targets[at]: strength[at] for at in best[:MOST_RELATED] if strength[at] >= WEAKEST}


def _holding(texts: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(term for text in texts for term in text)


def unseen_entries(folder: Path) -> list[Entry]:
    """Without repeats, and without anything named as a candidate of the accuracy benchmark is."""

    def key(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower())

    taken = {key(each.name) for name in datasets.CORPORA for each in datasets.corpus(name)}
    found = (entry for entry in public_text.entries(folder) if key(entry.name) not in taken)
    return list({entry.description: entry for entry in found if entry.description}.values())
