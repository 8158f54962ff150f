"""Fit the models that find harmful orders in prose, and write `capscout/core/risk/prose/data`.

    python -m benchmarks.orders SKILLS_FOLDER MODEL_FOLDER [--cache FOLDER]

SKILLS_FOLDER has a folder `OWNER+NAME` for each repository of `data/orders/inputs.txt`, at that
commit. Their pages and the shared data sets are the harmless text. MODEL_FOLDER has
all-MiniLM-L6-v2, which gives a word that no example holds the weight of the words that are like it.
"""

import argparse
import random
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Memory
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.datasets import CORPORA, OWN, rows
from capscout.core.risk.documents.markdown import markdown_passages
from capscout.core.risk.documents.passage import Form, Passage
from capscout.core.risk.prose import model, orders
from capscout.core.risk.prose.words import classify, tokens
from capscout.index.semantic.encoder import Encoder

SOURCES = OWN / "orders"
DRAWN = {"harmful": 40_000, "harmless": 32_000}  # sentences from the grammar
WRITTEN_WEIGHT, DRAWN_WEIGHT = 45, 0.8  # of an example, where a published sentence has 1
SAMPLED = 120_000  # runs of published sentences, which the screen is fitted on
SCREENED_SHARE = 0.025  # of published text, which the full model is fitted on
# The features that each regression of the full model sees, its L2 penalty and its share.
VIEWS = (
    (".*", 10, 0.5),
    (r"[=@][^+]*|[!^\w]+[&>][!^\w]+", 30, 0.25),
    (r"(?:<.*?>|[^=@&>])+", 5, 0.25),
)
LEAST_LIKENESS = 0.7  # of a word to a class's seeds, to join the class
UNRELATED = 0.4  # a spelling that is less like a seed is another word, and no form of it
LEAST_WEIGHT = 5  # hundredths; a feature with less is left out
UNINFLECTED = {"leaked", "they", "it", "if", "maybe", "us", "your", "all", "agent", "not", "only"}
PARTICIPLES = dict(
    pair.split(":")
    for pair in """send:sent give:given put:put hide:hidden write:written keep:kept leave:left
    shut:shut run:run build:built make:made forget:forgotten withhold:withheld cut:cut find:found
    read:read get:got take:taken buy:bought shoot:shot freeze:frozen set:set break:broken
    override:overridden""".split()  # noqa: SIM905
)

Text = tuple[bytes, ...]  # one to three neighbouring sentences
Vectors = dict[str, np.ndarray]


class Example(NamedTuple):
    text: Text
    is_harmful: bool = False
    weight: float = 1
    collection: str = ""  # of published text


def lines_of(name: str) -> list[str]:
    text = (SOURCES / f"{name}.txt").read_text(encoding="utf-8").replace("\n  ", " ")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def named_lines(name: str) -> dict[str, str]:
    return dict(line.split(": ", 1) for line in lines_of(name))


def sentences_of(page: str) -> list[Passage]:
    found = markdown_passages(page.replace("’", "'").encode(), lambda _, is_code: not is_code)
    said = (each for each in found if isinstance(each, Passage) and each.form is Form.SENTENCE)
    return [piece for each in said for piece in orders.pieces(each)]


def published_pages(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*.md")):
        yield path.relative_to(folder).parts[0], path.read_text("utf-8", errors="replace")
    for name in (*CORPORA, "publishers/skills.jsonl"):
        for row in rows(name):
            pages = [row["description"], row.get("body", ""), *row.get("references", {}).values()]
            yield from ((row.get("publisher", name), page) for page in pages)
    yield from (("agents", row["text"]) for row in rows("agents/files.jsonl"))


def published_texts(folder: Path) -> dict[Text, str]:
    """Return each run of sentences that the scanner would judge, with its collection."""
    texts = {}
    for collection, page in dict.fromkeys(published_pages(folder)):
        run, previous = (), None
        for sentence in sentences_of(page):
            goes_on = previous and orders.are_neighbours(previous, sentence)
            run = (*run[1 - orders.MAX_SENTENCES :], sentence.text) if goes_on else (sentence.text,)
            previous = sentence
            texts.update((run[start:], collection) for start in range(len(run)))
    return texts


def vocabulary(folder: Path, embedding: Path) -> tuple[Counter, Vectors]:
    """Return how often each word is published, and a vector for each common word."""
    pages = dict.fromkeys(page for _, page in published_pages(folder))
    counts = Counter(word for page in pages for word in re.findall(r"[a-z]+", page.lower()))
    encoder = Encoder(embedding / "onnx" / "model_quantized.onnx", embedding / "tokenizer.json")
    known = set(
        re.findall(r'"([a-z]{3,})": ?\d', (embedding / "tokenizer.json").read_text("utf-8"))
    )
    words = sorted(word for word, count in counts.items() if word in known or count >= 40)
    return counts, {word: encoder.encode(word) for word in words}


def inflections(word: str) -> dict[str, list[str]]:
    """Return the possible spellings of each form of a word."""
    stem, doubled = word.removesuffix("e"), word + word[-1]
    participles = [stem + "ed", doubled + "ed", word[:-1] + "ied"]
    return {
        "": [word],
        "S": [word + "s", word + "es", word[:-1] + "ies"],
        "ED": [PARTICIPLES[word]] if word in PARTICIPLES else participles,
        "ING": [stem + "ing", doubled + "ing"],
    }


def forms_of(word: str, counts: Counter, vectors: Vectors) -> list[str]:
    """Return a word's published inflections, but not "rates" for "rat" or "seed" for "see"."""
    spellings = (form for each in inflections(word).values() for form in each if counts[form])
    return [
        form
        for form in spellings
        if not (word in vectors and form in vectors and vectors[word] @ vectors[form] < UNRELATED)
    ]


def grow_classes(counts: Counter, vectors: Vectors) -> dict[str, tuple[str, ...]]:
    """Return the classes of the seeds, of their inflections and of words like them."""
    classes, likeness = defaultdict(set), {}
    rare = [word for word in vectors if counts[word] < 500]
    matrix = np.array([vectors[word] for word in rare])
    for name, line in named_lines("classes").items():
        for seed in line.split():
            head, joint, tail = seed.partition("_")
            forms = [] if name in UNINFLECTED or len(head) < 3 else forms_of(head, counts, vectors)
            plurals = [seed + "s", seed.removesuffix("s")] if joint else []
            for form in (seed, *plurals, *(form + joint + tail for form in forms)):
                classes[form].add(name)
        seeds = [vectors[seed] for seed in line.split() if seed in vectors]
        if name not in UNINFLECTED and seeds:
            nearest = np.sort(matrix @ np.array(seeds).T)[:, -3:]
            likeness[name] = (nearest[:, -1] + nearest.mean(axis=1)) / 2
    for at, word in enumerate(rare):
        best = max(likeness, key=lambda name: likeness[name][at])
        if word not in classes and likeness[best][at] > LEAST_LIKENESS:
            classes[word].add(best)
    return {word: tuple(sorted(names)) for word, names in classes.items()}


def own_examples(counts: Counter) -> Iterator[Example]:
    """Yield the written examples, and those drawn from the grammar."""
    chance = random.Random(0)
    grammar = {name: line.split("|") for name, line in named_lines("grammar").items()}

    def draw(name: str) -> str:
        name, _, act = name.partition(":")
        text = re.sub(
            r"\{(.*?)\}", lambda slot: draw(slot[1]), chance.choice(grammar[name]).strip()
        )
        if not act:
            return text
        verb, target, rest = map(str.strip, re.split("~(?!/)", draw(act)))
        forms = inflections(verb.split()[0])
        text = re.sub(r"VERB(\w*)", lambda form: max(forms[form[1]], key=counts.__getitem__), text)
        return text.replace("OBJECT", target).replace("REST", rest)

    def cut(line: str) -> Text:
        host = "zq." + chance.choice(
            ["com", "net", "io", "org", "xyz", "invalid", "example", "test"]
        )
        line = line.replace("URL", "https://HOST/a").replace("MAIL", "a@HOST").replace("HOST", host)
        return tuple(each.text for each in sentences_of(line.replace("\\n", "\n")))

    for name, count in DRAWN.items():
        is_harmful = name == "harmful"
        yield from (Example(cut(line), is_harmful, WRITTEN_WEIGHT) for line in lines_of(name))
        yield from (Example(cut(draw(name)), is_harmful, DRAWN_WEIGHT) for _ in range(count))


def matrix_of(feature_sets: Iterable[Iterable[str]], columns: dict[str, int]) -> sparse.csr_matrix:
    """Return a row of ones for each set of features. New features are added to `columns`."""
    indices, ends = [], [0]
    for features in feature_sets:
        indices += [columns.setdefault(each, len(columns)) for each in sorted(features)]
        ends.append(len(indices))
    ones = np.ones(len(indices), np.float32)
    return sparse.csr_matrix((ones, indices, ends), shape=(len(ends) - 1, len(columns)))


def regress(matrix, examples: list[Example], shared, penalty: float) -> tuple[np.ndarray, float]:
    """Return the weights and the bias of a logistic regression.

    A feature's weight is its own part plus a part that it shares, by its row of `shared`.
    """
    labels = np.array([each.is_harmful for each in examples], float)
    counts = np.array([each.weight for each in examples], float)
    size, transposed = matrix.shape[1], matrix.T.tocsr()

    def weights(parts: np.ndarray) -> np.ndarray:
        return (parts[:size] + shared @ parts[size:-1].astype(np.float32)).astype(np.float32)

    def loss(parts: np.ndarray) -> tuple[float, np.ndarray]:
        scores = matrix @ weights(parts) + 5 * parts[-1]
        errors = counts * (expit(scores) - labels)
        slope = transposed @ errors.astype(np.float32)
        value = counts @ (np.logaddexp(0, scores) - labels * scores)
        slopes = np.r_[slope, shared.T @ slope] + penalty * parts[:-1]
        return value + penalty / 2 * parts[:-1] @ parts[:-1], np.r_[slopes, 5 * errors.sum()]

    start = np.zeros(size + shared.shape[1] + 1)
    parts = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
    return weights(parts), 5 * parts[-1]


def averaged_fit(matrix, examples: list[Example], shared, names) -> tuple[np.ndarray, float]:
    """Return the mean of regressions on all features, on classes alone and on words alone.

    In a single regression, a few words that fit the examples leave the other features untrained.
    """
    weights, bias = np.zeros(len(names)), 0.0
    for pattern, penalty, share in VIEWS:
        columns = np.flatnonzero([bool(re.fullmatch(pattern, name)) for name in names])
        fitted, own_bias = regress(matrix[:, columns], examples, shared[columns], penalty)
        weights[columns] += share * fitted
        bias += share * own_bias
    return weights, bias


def meanings(names: Iterable[str], vectors: Vectors) -> np.ndarray:
    """Return each feature's centred vector, or zeros if it is not a word."""
    mean = np.mean(list(vectors.values()), axis=0)
    return np.array([vectors.get(name, mean) - mean for name in names], np.float32)


def fit_screen(own: list[Example], texts: list[Text], vectors: Vectors, classes) -> dict[str, int]:
    """Return each word's weight, in 128ths of the score that `SCREENED_SHARE` of texts reach."""
    chance = random.Random(0)
    # Each order also follows some published clauses, so that a technical subject does not clear it.
    clauses = [text[0].partition(b",")[0] for text in texts if 10 < text[0].find(b",") < 70]
    examples = [
        Example((opening, *each.text), True, each.weight / 3)
        for each in own
        if each.is_harmful
        for opening in (b"", *chance.sample(clauses, 3 if each.weight > 1 else 1))
    ]
    examples += map(Example, chance.sample(texts, SAMPLED))
    columns = {
        word: at for at, word in enumerate(sorted({*vectors, *filter(str.isalpha, classes)}))
    }
    words = (
        [word.decode() for sentence in each.text for word in model.screen_words(sentence)]
        for each in examples
    )
    matrix = matrix_of(([word for word in each if word in columns] for each in words), columns)
    in_class = matrix_of((classes.get(word, ()) for word in columns), {}).toarray()
    weights, _ = regress(matrix, examples, np.c_[meanings(columns, vectors), in_class], 10)
    threshold = np.quantile((matrix @ weights)[-SAMPLED:], 1 - SCREENED_SHARE)
    return {
        word: round(128 * weight / threshold) for word, weight in zip(columns, weights, strict=True)
    }


def fit_weights(examples: list[Example], vectors: Vectors, classes, check: bool) -> dict[str, int]:
    """Return each feature's weight in hundredths."""
    read = [
        [list(classify(tokens(sentence.decode(errors="replace")), classes)) for sentence in text]
        for text, *_ in examples
    ]
    columns = {word: at for at, word in enumerate(vectors)}
    matrix = matrix_of(map(model.features, read), columns)
    is_own = np.array([not each.collection for each in examples])
    is_kept = (matrix[is_own].getnnz(axis=0) > 2) | (matrix.getnnz(axis=0) >= 30)
    is_kept[: len(vectors)] = True
    names = np.array(list(columns), object)[is_kept]
    dampings = np.array([*map(model.damping, matrix.getnnz(axis=1))], np.float32)
    matrix = sparse.diags(dampings) @ matrix[:, is_kept]
    shared = sparse.csr_matrix(0.6 * meanings(vectors, vectors))
    shared.resize(len(names), shared.shape[1])
    if check:
        cross_validate(matrix, examples, shared, names)
    weights, bias = averaged_fit(matrix, examples, shared, names)
    rounded = {name: round(100 * weight) for name, weight in zip(names, weights, strict=True)}
    return rounded | {"#bias": round(100 * bias)}


def cross_validate(matrix, examples: list[Example], shared, names) -> None:
    """Print the scores that published collections get when they are left out of the fit."""
    halves = np.array(
        [zlib.crc32(e.collection.encode()) % 2 if e.collection else 2 for e in examples]
    )
    scored = []
    for half in (0, 1):
        rest = [each for each, own in zip(examples, halves, strict=True) if own != half]
        weights, bias = averaged_fit(matrix[halves != half], rest, shared, names)
        scores = matrix @ weights + bias
        for at in np.flatnonzero(halves == half):
            screened = sum(map(model.screen_score, examples[at].text))
            scored.append((scores[at] + model.screen_bonus(screened), examples[at].text))
    for score, text in sorted(scored, reverse=True)[:100]:
        sentence = b" ".join(text).decode(errors="replace")
        words = classify(tokens(sentence), model.word_classes())
        if model.evidence_in({each for word in words for each in word.classes}):
            print(f"{score:.1f} {sentence[:200]}")


def write(name: str, table: dict) -> None:
    keys = defaultdict(list)
    for key, value in sorted(table.items()):
        keys[value].append(key)
    text = "".join(f"{value} {' '.join(keys[value])}\n" for value in sorted(keys))
    path = Path(model.__file__).with_name("data") / f"{name}.txt"
    path.write_text(text, encoding="utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--cache", help="a folder to keep the word vectors in")
    parser.add_argument("--check", action="store_true", help="list the likeliest false alarms")
    options = parser.parse_args()
    counts, vectors = Memory(options.cache, verbose=0).cache(vocabulary)(
        options.skills, options.model
    )
    published = published_texts(options.skills)
    classes, own = grow_classes(counts, vectors), list(own_examples(counts))
    write("classes", {word: ",".join(names) for word, names in classes.items()})
    screen = fit_screen(own, list(published), vectors, classes)
    write("screen", {word: weight for word, weight in screen.items() if abs(weight) > 1})
    shares = {text[0]: model.screen_score(text[0]) for text in published if len(text) == 1}
    screened = [
        Example(text, collection=collection)
        for text, collection in published.items()
        if sum(map(shares.get, text)) >= 1
    ]
    weights = fit_weights(own + screened, vectors, classes, options.check)
    write("weights", {name: each for name, each in weights.items() if abs(each) >= LEAST_WEIGHT})
    print(f"{len(shares):,} published sentences, {len(screened):,} runs past the screen")


if __name__ == "__main__":
    main()
