import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.relevance.document import Body
from capscout.core.relevance.tables import data, is_known, rarity, related
from capscout.core.relevance.task import search_terms
from capscout.core.relevance.text.terms import terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("tables", "Table"),
        ("PDFs", "pdf"),
        ("findEvents", "find events"),
        ("parse_JSON-file", "parse json file"),
        ("HTTPServerError", "http server error"),
        ("JavaScript", "javascript"),
        ("PostgreSQL", "postgres"),
        ("k8s", "Kubernetes"),
        ("a11y", "accessible"),
        ("PRs", "pull requests"),
        ("optimise the colours", "optimizing color"),
        ("Résumé", "resume"),
        ("re\u0301sume\u0301", "résumé"),
        ("Straße", "strasse"),
        ("ＰＤＦ", "pdf"),
        ("ﾃﾞｰﾀ", "データ"),
        ("отправь письма коллегам", "Отправить письмо коллеге"),
        ("новый файл", "новые файлы"),
        ("μηνύματα", "μήνυμα"),
        ("الرسالة", "رسالة"),
        ("संदेशों", "संदेश"),
        ("e-mail", "email"),
        (".NET", "dotnet"),
        ("C#", "csharp"),
        ("SOC2", "SOC 2"),
        ("zero\u200bwidth", "zerowidth"),
    ],
)
def test_spellings_of_one_thing_have_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("one", "other"), [("JavaScript", "Java"), ("C++", "C#"), ("C++", "C"), ("GitHub", "git")]
)
def test_different_things_share_no_term(one, other):
    assert not set(terms(one)) & set(terms(other))


def test_words_that_say_nothing_are_left_out():
    assert terms("Could you please, if you would, do this for me?") == []


def test_a_word_is_found_inside_text_without_spaces():
    assert set(terms("表格")) <= set(terms("从PDF文件中提取表格"))
    assert terms("会議の議事録を要約します") == terms("会議 議事録 要約")


def test_a_bodys_index_has_each_terms_sentences():
    first, second = "Merge the PDFs (k8s)", "Then `merge` 数据 queries; don't try C++ colours"
    body = Body(f"{first}. {second}")
    for term in terms(f"{first} {second}"):
        assert body.mask(term) == (term in terms(first)) + 2 * (term in terms(second))
    assert body.mask("merc") == 0


@pytest.mark.parametrize("phrase", ["extract tables ", "提取表格", "извлечь таблицы "])
def test_a_body_that_repeats_itself_has_no_variety(phrase):
    assert Body(phrase * 200).variety < 0.1 < 0.9 < Body(phrase).variety


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_gives_terms_that_an_index_can_hold(text):
    for term in [*terms(text), *search_terms(text)]:
        assert term.split() == [term]
        assert term.encode()
        assert 0 < rarity(term) <= 1


def test_a_subject_is_rarer_than_a_verb_and_an_id_is_worth_little():
    use, create, kubernetes, unheard, digest = terms("use create kubernetes zxqvbn 7f3a9c2e")
    assert max(rarity(use), rarity(create)) < rarity(kubernetes) < rarity(unheard)
    assert rarity(digest) < rarity(kubernetes)


def test_the_table_was_counted_with_this_stemmer():
    text = "organization universal generously databases queries shuffling emergency added"
    assert all(map(is_known, terms(text)))


def test_every_listed_term_can_be_looked_up():
    for term, hundredths, _ in map(str.split, data("terms.txt").decode().splitlines()):
        assert is_known(term)
        assert rarity(term) == int(hundredths) / 100
    assert not any(map(is_known, ["", "zxqvbn", "\U0010ffff"]))


def test_every_line_of_related_terms_can_be_looked_up():
    lines = data("related.txt").decode().splitlines()
    for line in [*lines[::97], lines[-1]]:
        term, *entries = line.split()
        assert list(related(term)) == [entry[:-1] for entry in entries] != []
    assert related("") == related("zxqvbn") == related("\U0010ffff") == {}


def test_an_index_is_asked_for_corrected_and_related_words_at_less_weight():
    wanted = search_terms("terrafrom song")
    assert wanted["terraform"] > 0
    assert 0 < wanted["music"] < wanted["song"]


def test_an_index_is_asked_for_few_terms_however_long_the_task():
    assert len(search_terms(data("terms.txt").decode())) < 100
