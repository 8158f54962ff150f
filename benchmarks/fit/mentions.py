"""Fit the classifier in `capscout.core.relevance.text.mentions`.

It learns from sentences that are drawn from the model-written templates in `data/mentions`, and
from the earlier sets' tasks. The real turns and the corpus's skills teach it only that a sentence
with no negative word forbids nothing. It does not see the publishers' prompts or `requests.jsonl`.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.special import softmax

from benchmarks import datasets
from capscout.core.relevance.text.mentions import features_of_words
from capscout.core.relevance.text.pasted import split_pasted
from capscout.core.relevance.text.terms import terms

WANTED, ASIDE, BAN, NO_BAN = range(4)
CLASSES = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0))  # those that each label allows
TEMPLATES = ("wanted", "passing", "forbidden")
DRAWN = 70_000  # texts
LEAST_COUNT, FEATURES, HIDDEN_UNITS = 15, 8000, 16
EPOCHS, BATCH, RATE, DROPOUT, DECAY = 5, 4096, 0.03, 0.1, 0.1
NOISE = 0.04  # the chance of an unknown word between two words of a template
OTHER_WORD = 0.25  # what a word weighs when it is not the subject of its sentence
JOINERS = (
    *(", ", ", ", ", ", ". ", ". ", "; ", " - ", "\n", " and ", " but ", " just "),
    *(", but ", ", and ", ", just ", ", so ", ". anyway ", ", anyway, ", ". Please ", ", then "),
)
NEGATIVE = r"(?i)n['’]t\b|\b(?:no|not|never|without|avoid|skip|instead|rather|except|ignore)\b"

Span = tuple[str, int, float]  # a piece of text, its class, and the weight of each of its words


@cache
def templates(name: str) -> tuple[list[str], list[float]]:
    """Return a file's templates and their chances, which grow with their number of alternatives."""
    text = (datasets.OWN / "mentions" / f"{name}.txt").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^(?!#)(?:(\d+) )?(.+)", text)
    chances = [int(times or 1) * (1 + line.count("|") ** 0.6) for times, line in rows]
    return [line for _, line in rows], chances


class Sentences:
    def __init__(self) -> None:
        self._chance = random.Random(0)
        self._real = [
            task.text
            for name in ("own", "everyday", "tools", "functions", "routing")
            for task in datasets.tasks(datasets.SETS[name][1])
            if len(task.text) < 120 and not re.search(NEGATIVE, task.text)
        ]
        self._names = [re.split("[-_ ]", r["name"]) for r in datasets.rows("skills/corpus.jsonl")]

    def draw(self) -> list[Span]:
        """Return one to three sentences, of which at least one is most often a request."""
        chance = self._chance
        labels = chance.choices([WANTED, ASIDE, BAN], [5, 3, 3], k=chance.choice([1, 1, 1, 2]))
        sentences = list(map(self._sentence, labels))
        has_a_request = any(label == WANTED for each in sentences for _, label, _ in each)
        if chance.random() < (0.25 if has_a_request else 0.8):
            sentences.insert(chance.choice([0, 2]), self._chore())
        joined = [span for each in sentences for span in (*each, (chance.choice(JOINERS), 0, 0))]
        return [*joined[:-1], (chance.choice("  .?"), 0, 0)]

    def _sentence(self, label: int) -> list[Span]:
        spans: list[Span] = []
        for piece in re.split(r"\b(X|CHORE)\b", self._expand(TEMPLATES[label])):
            if piece == "X":
                has_determiner = re.search(r"\b(?:the|my|y?our|th\w+|an?|no|any) $", spans[-1][0])
                article = "" if has_determiner else self._chance.choice(["", "", "the ", "any "])
                spans += [(article, label, OTHER_WORD), (self._subject(), label, 1)]
            else:
                spans += self._chore() if piece == "CHORE" else [(piece, label, OTHER_WORD)]
        return spans

    def _chore(self) -> list[Span]:
        # Beside made-up requests alone, a real one would be a sign that nothing is forbidden.
        if self._chance.random() < 0.5:
            return [(self._chance.choice(self._real).rstrip(".?!"), WANTED, OTHER_WORD)]
        return [(self._expand("chores"), WANTED, OTHER_WORD)]

    def _expand(self, name: str) -> str:
        [template] = self._chance.choices(*templates(name))
        text = re.sub(r"\{(.*?)\}", lambda each: self._chance.choice(each[1].split("|")), template)
        # Unknown words are mixed in, so that the classifier does not rely on exact positions.
        return re.sub(" ", lambda _: " zz " if self._chance.random() < NOISE else " ", text)

    def _subject(self) -> str:
        """Return some words of a skill's name, as in "helm", "the helm file" or "helm-charts"."""
        chance, name = self._chance, self._chance.choice(self._names)
        start = chance.randrange(len(name))
        subject = chance.choice("   -").join(name[start : start + chance.choice([1, 1, 2, 2, 3])])
        nouns = ["file", "script", "tests", "thing", "stuff", "page", "skill", "step", "report"]
        return f"{subject} {chance.choice(nouns)}" if chance.random() < 0.15 else subject


def real_requests() -> Iterator[list[Span]]:
    """Yield real text. A labelled candidate's name is wanted, and a plain sentence bans nothing."""
    texts = [(turn.text, set()) for turn in datasets.turns()]
    for row in datasets.rows("skills/corpus.jsonl"):
        sentences = re.findall(r"(?m)^[-\d. ]*([A-Z][a-z]+ [a-z][\w ,'.-]{20,200})$", row["body"])
        texts += ((text, set()) for text in (row["description"], *sentences[:25]))
    for corpus, queries in datasets.SETS.values():
        names = {each.id: terms(each.name) for each in datasets.corpus(corpus)}
        for task in datasets.tasks(queries):
            texts.append((task.text, {t for id in task.relevant for t in names.get(id, ())}))
    for text, named in texts:
        spans = []
        for sentence in re.split(r"(?<=[.!?\n])", split_pasted(text)[0][:1000]):
            other = NO_BAN, 0 if re.search(NEGATIVE, sentence) else OTHER_WORD
            for word in re.split(r"(\s)", sentence):
                spans.append((word, *((WANTED, 2) if named.intersection(terms(word)) else other)))
        yield spans


def cue_words() -> list[str]:
    """Return the templates' own words. The classifier sees any other word only by its ending."""
    text = " ".join(line for name in TEMPLATES for line in templates(name)[0])
    found = re.findall(r"\b(?:w/o|[a-z]+(?:-[a-z]+)*)\b", re.sub(r"X|CHORE|'", "", text).lower())
    return sorted(word for word in {"?", *found} if not word.startswith("zz"))


def fit_mentions() -> str:
    """Fit the network, and return the text of `mentions.txt`."""
    cues, sentences = frozenset(cue_words()), Sentences()
    columns: dict[str, int] = defaultdict(lambda: len(columns))
    indices, ends, labels = [], [0], []
    for spans in (*islice(iter(sentences.draw, None), DRAWN), *real_requests()):
        by_character = [(label, weight) for text, label, weight in spans for _ in text]
        for word, _, features in features_of_words("".join(each[0] for each in spans), cues):
            if by_character[word.start()][1]:
                indices += map(columns.__getitem__, features)
                ends.append(len(indices))
                labels.append(by_character[word.start()])
    matrix = sparse.csr_matrix((np.ones(len(indices), np.float32), indices, ends))
    counts, names = np.bincount(indices), np.array(list(columns))
    kept = np.flatnonzero(counts >= LEAST_COUNT)
    # To keep the table short, only the features that matter most stay, and they are fitted again.
    vectors, outputs = _train(matrix[:, kept], *np.array(labels).T)
    worth = np.linalg.norm(vectors * outputs.std(axis=1), axis=1) * counts[kept] ** 0.3
    kept = sorted(kept[np.argsort(-worth)[:FEATURES]], key=names.__getitem__)
    vectors, outputs = _train(matrix[:, kept], *np.array(labels).T)
    step = abs(vectors).max() / 127
    against_wanted = (step * (outputs[:, 1:] - outputs[:, :1])).T
    lines = [sorted(cues), *([f"{weight:.5f}" for weight in row] for row in against_wanted)]
    as_bytes = (vectors / step).round().astype(np.int8)
    lines += ([name, row.tobytes().hex()] for name, row in zip(names[kept], as_bytes, strict=True))
    return "".join(" ".join(line) + "\n" for line in lines)


def _train(matrix: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Return the two layers of a network with ReLU units, trained by Adam with feature dropout."""
    chance, allowed = np.random.default_rng(0), np.array(CLASSES, np.float32)[labels.astype(int)]
    layers = [
        chance.normal(0, spread, shape).astype(np.float32)
        for spread, shape in ((0.03, (matrix.shape[1], HIDDEN_UNITS)), (0.4, (HIDDEN_UNITS, 3)))
    ]
    means, squares = [0 * each for each in layers], [0 * each for each in layers]
    order = np.concatenate([chance.permutation(len(labels)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)
    for step, rows in enumerate(batches, 1):
        inputs = matrix[rows]
        inputs.data *= (chance.random(inputs.nnz) > DROPOUT) / (1 - DROPOUT)
        hidden = np.maximum(inputs @ layers[0], 0)
        odds = softmax(hidden @ layers[1], axis=1)
        right = odds * allowed[rows] + 1e-12
        errors = (odds - right / right.sum(axis=1, keepdims=True)) * weights[rows, None]
        slopes = inputs.T @ (errors @ layers[1].T * (hidden > 0)), hidden.T @ errors
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            slope += DECAY * layer
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            rate = RATE * (1 - step / len(batches))
            layer -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 0.05)
    return layers
