from capscout.index.term_index import TermIndex
from tests.index.pool import candidate

POOL = [
    candidate("one", "violin harp"),
    candidate("two", "violin orchard"),
    candidate("three", "violet", body="harp"),
]


def index_in_memory(candidates):
    index = TermIndex()
    for position, each in enumerate(candidates):
        index.add(each, position)
    index.commit()
    return index.snapshot()


def test_of_a_group_of_synonyms_only_the_best_counts():
    hits = index_in_memory(POOL).search([{"violin": 1, "harp": 1}, {"orchard": 0.5}], 10)
    assert [position for position, _ in hits] == [1, 0, 2]


def test_terms_are_counted_and_listed_by_prefix():
    index = index_in_memory(POOL)
    assert [index.count(term) for term in ("harp", "orchard", "zeppelin")] == [2, 1, 0]
    assert index.terms("viol") == ["violet", "violin"]
