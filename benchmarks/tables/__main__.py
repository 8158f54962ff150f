"""Count public text into the tables of `capscout/core/relevance/data`.

    python -m benchmarks.tables TEXT_FOLDER MODEL_FOLDER

TEXT_FOLDER has each repository of `inputs.txt`, at that commit, as `owner/name`. It needs the
`semantic` extra and wordfreq 3.1. Afterwards raise `terms.VERSION`, and refit the weights.
"""

import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from benchmarks.tables import actions, products, public_text, words
from benchmarks.tables.wordnet import WordNet
from capscout.core import relevance
from capscout.core.relevance.text.terms import stem
from capscout.index.semantic.encoder import Encoder


def write(name: str, rows: Iterable[Iterable[object]]) -> None:
    lines = sorted(" ".join(map(str, row)) for row in rows)
    path = Path(relevance.__file__).with_name("data") / f"{name}.txt"
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")


def write_strengths(name: str, table: Mapping[str, Mapping[str, float]]) -> None:
    rows = {
        key: [f"{other}{min(9, round(10 * strength))}" for other, strength in others.items()]
        for key, others in table.items()
    }
    write(name, ([key, *row] for key, row in rows.items() if row))


def write_words(folder: Path, entries: list[public_text.Entry], encoder: Encoder) -> None:
    counts = words.Counts(entries, public_text.requests(folder))
    foreign = words.translated(folder, counts)
    english = {term: term for term in counts.vocabulary()}
    meanings = english | {term: next(iter(meant)) for term, meant in foreign.items()}
    rows = (
        [term, round(counts.rarity(meant) * 50) * 2, round(counts.subject(meant) * 10)]
        for term, meant in meanings.items()
    )
    write("terms", rows)
    write_strengths("related", words.related(counts, encoder) | foreign)


def write_products(folder: Path, texts: list[str], wordnet: WordNet) -> None:
    listed = list(public_text.categories(folder))
    known = products.products(texts, listed, wordnet)
    write("products", ([word if sure else word.capitalize()] for word, sure in known.items()))
    write_strengths("rivals", products.rivals(sorted(known), texts, listed))


def write_actions(folder: Path, texts: list[str], wordnet: WordNet, encoder: Encoder) -> None:
    spelled = {stem(word): word for word in sorted(wordnet.senses, key=len, reverse=True)}
    vector = cache(lambda term: encoder.encode(spelled.get(term, term)))
    known = actions.verbs(texts, wordnet)
    found = actions.relations(known, texts, folder, wordnet, lambda a, b: vector(a) @ vector(b))
    rows = {verb: [] for verb in known}
    for mark, pairs in zip("=!", found, strict=True):
        for verb, other in sorted(pairs):
            rows.setdefault(verb, []).append(mark + other)
    write("actions", ([verb, *row] for verb, row in rows.items()))


def main(folder: Path, model: Path) -> None:
    encoder = Encoder(model / "onnx" / "model_quantized.onnx", model / "tokenizer.json")
    entries, wordnet = words.unseen_entries(folder), WordNet(folder)
    texts = list(dict.fromkeys([*public_text.prose(folder), *(e.description for e in entries)]))
    print(f"{len(entries):,} descriptions, {len(texts) - len(entries):,} pages")
    write_products(folder, texts, wordnet)
    write_actions(folder, texts + [e.body[:1500] for e in entries], wordnet, encoder)
    write_words(folder, entries, encoder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
