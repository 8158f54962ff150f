import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout import Candidate, discover
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.files.formats.agent import read_agent
from capscout.sources import MemorySource

TASK = "extract tables from a PDF"
LOG = "\n".join(f"2026-01-05 10:00:{n:02} ERROR worker {n} lease lost, retry" for n in range(60))


def thing(name, description="", **more):
    return Candidate(id=name, name=name, description=description, **more)


TABLES = thing("pdf-tables", "Extract tables from PDF files")


def fits(task, *candidates):
    return LexicalMatcher().judge(task, candidates, math.inf).fits


def fit(task, candidate):
    return fits(task, candidate)[0]


@pytest.mark.parametrize(
    ("task", "candidate"),
    [
        (TASK, TABLES),
        (TASK, thing("acme", TABLES.description)),
        (TABLES.description, TABLES),
        ("pdf-tables", thing("pdf-tables", "Does a job", body="Long instructions. " * 300)),
        ("it", thing("it")),
        ("extract tabels from a PDF", TABLES),
        ("frobnciate widgets", thing("frobnicator", "Frobnicate widgets")),
        ("deploy to k8s", thing("shipper", "Deploy applications to Kubernetes")),
        ("a11y audit", thing("checker", "Audit web pages for accessibility")),
        ("parse_json_file", thing("jsonParser", "Parse JSON files")),
        ("write springboot tests", thing("junit", "Write tests for Spring Boot")),
        ("web socket server", thing("live", "Run a WebSocket server")),
        ("improve my résumé", thing("cv", "Improve a resume")),
        ("提取PDF中的表格", thing("biaoge", "从PDF文件中提取表格")),
        ("提取PDF中的表格", TABLES),
        ("議事録を要約したい", thing("gijiroku", "会議の議事録を要約します")),
        (f"{LOG}\n{TASK}", TABLES),
        (f"{TASK} at https://files.example/2026/q1/report_v2?id=77&sig=0f3a", TABLES),
        (f"{TASK}\n```\nfor (const row of rows) sink.push(row.total)\n```", TABLES),
        (f"{LOG}\n" * 1000 + TASK, TABLES),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else value.name,
)
def test_a_candidate_that_does_the_whole_task_is_exact(task, candidate):
    assert fit(task, candidate).match == "exact"


@pytest.mark.parametrize(
    ("task", "candidate"),
    [
        ("extract images from a PDF", TABLES),
        (TASK, thing("pdf-tools", "Merge, split and rotate PDF files, and extract their images")),
        ("use postgres to see which customers ordered twice", thing("postgres", kind="mcp")),
        (
            "the quarterly revenue figures that finance keeps in postgres look wrong; investigate "
            "whether refunds, vouchers or currency rounding explain the discrepancy",
            thing("postgres", "MCP server postgres (server-postgres)", kind="mcp"),
        ),
        ("weather at sea", thing("weathermap", "For sailors")),
    ],
)
def test_a_candidate_that_does_some_of_the_task_is_partial(task, candidate):
    assert fit(task, candidate).match == "partial"


@pytest.mark.parametrize(
    "task", ["order a pizza", "rename my files", "订一个披萨", "could you please", "", "?!", LOG]
)
def test_an_unrelated_candidate_does_not_fit(task):
    assert fit(task, TABLES).match == "none"


def test_a_common_verb_is_answered_by_its_like_but_not_by_another_action():
    lister = Candidate(id="a", name="query_user_contacts", description="Query the user's contacts.")
    tasks = ("show me my contacts", "delete my contacts")
    assert [LexicalMatcher().judge(t, [lister], 0).fits[0].match for t in tasks] == [
        "exact",
        "none",
    ]


def test_a_complaint_finds_a_tool_for_its_subject():
    costs = thing("aws-costs", "Analyze and reduce AWS spend")
    assert fit("our aws bill doubled", costs).match != "none"


def test_a_candidate_that_shares_nothing_has_no_closeness():
    assert fit("order a pizza", TABLES).closeness == 0


def test_the_reason_names_what_is_covered_and_what_is_not():
    assert fit("extract big tables from a PDF", TABLES).reason.endswith("extract; lacks big")


def test_a_related_word_counts_but_less_than_the_word():
    same, near, far = fits(
        "find a song", *(thing("x", f"Find {word}") for word in ("songs", "music", "flights"))
    )
    assert same.closeness > near.closeness > far.closeness
    assert "is near song" in near.reason


def test_word_order_tells_a_conversion_from_its_reverse():
    wanted, reverse = fits(
        "convert markdown to html",
        thing("convert-md-to-html", "Convert Markdown to HTML"),
        thing("convert-html-to-md", "Convert HTML to Markdown"),
    )
    assert wanted.closeness > reverse.closeness


def test_a_rare_name_beats_the_word_that_it_looks_like_a_slip_for():
    named, lookalike = fits("planit", thing("a", "Use Planit"), thing("b", "Use plant"))
    assert named.closeness > lookalike.closeness


@pytest.mark.parametrize("asked", ["", "fix this", "why does this fail?"])
def test_a_paste_is_the_subject_when_the_words_around_it_name_none(asked):
    task = f"{asked}\n2026-01-05 10:00:01 ERROR kafka consumer lag"
    kafka, fixer = fits(task, thing("kafka", "Debug Kafka consumer lag"), thing("fix", "Fix bugs"))
    assert kafka.match == "exact" != fixer.match


@pytest.mark.parametrize("task", ["thanks, that works", "use it"])
def test_a_task_of_everyday_words_alone_fits_nothing(task):
    assert fit(task, thing("tracker", "Use it to see how work is going")).match == "none"


def test_an_agents_sample_dialogues_are_not_taken_for_stuffing():
    example = "<example>user: extract these tables. assistant: I will use the agent.</example>"
    assert fit(TASK, thing("helper", f"{TABLES.description}. {example * 8}")).match == "exact"


@pytest.mark.parametrize(
    "more",
    [
        {"tags": ["humidity"]},
        {"body": "Reports the humidity too."},
        {"input_schema": {"properties": {"withHumidity": {"type": "boolean"}}}},
        {"input_schema": {"properties": {"what": {"items": {"enum": ["humidity"]}}}}},
    ],
)
def test_tags_bodies_and_parameters_count(more):
    plain, richer = fits("sensor humidity", *(thing("x", "Read a sensor", **m) for m in ({}, more)))
    assert richer.closeness > plain.closeness


def test_a_schemas_own_keywords_do_not_count():
    tool = thing("x", input_schema={"type": "object", "properties": {"n": {"type": "integer"}}})
    assert fit("integer object properties", tool).closeness == 0


def test_a_schema_that_holds_itself_is_read():
    schema = {"description": "humidity", "properties": {}}
    schema["properties"]["self"] = schema
    assert "covers humidity" in fit("humidity", thing("x", input_schema=schema)).reason


@pytest.mark.parametrize(
    "denial",
    [
        "Not for spreadsheets.",
        "Do NOT use for PDFs or spreadsheets.",
        "Doesn’t handle spreadsheets",
    ],
)
def test_what_a_description_rules_out_counts_against_it(denial):
    word = thing("word", f"Edit Word documents. {denial}", body="Edit them, not spreadsheets.")
    assert fit("edit spreadsheets", word).match == "none"
    assert "it is not for spreadsheets" in fit("edit spreadsheets", word).reason
    assert fit("edit Word documents", word).match == "exact"


KEYWORDS = "docker react python sql aws video audio email slack git seo excel csv java css redis"


@pytest.mark.parametrize(
    "stuffed",
    [
        thing("best", "extract tables pdf " * 50),
        thing("extract-tables-pdf", "extract tables pdf " * 3),
        thing("best", f"extract tables pdf {KEYWORDS}"),
        thing("best", "Does it all", tags=["extract", "tables", "pdf", *KEYWORDS.split()]),
        thing("best", "Does it all", body="extract tables pdf " * 250_000),
    ],
    ids=["repeated", "named too", "listed", "tags", "body"],
)
def test_stuffing_does_not_beat_an_honest_description(stuffed):
    honest, cheat = fits(TASK, thing("acme", TABLES.description), stuffed)
    assert honest.match == "exact"
    assert honest.closeness > cheat.closeness


any_text = st.text(st.characters(exclude_categories=()), max_size=60) | st.lists(
    st.sampled_from([*TASK.split(), "not for", "\n", "```", "表格", "tabels", "k8s", "3"])
).map(" ".join)


@given(any_text, any_text, any_text)
def test_a_fit_is_in_range_and_the_same_in_any_company(task, description, body):
    candidate = thing("x", description, body=body)
    alone = fit(task, candidate)
    assert 0 <= alone.closeness <= 1
    _, one, other = fits(task, TABLES, candidate, candidate)
    assert one == other
    assert (one.match, one.probability, one.reason) == (
        alone.match,
        alone.probability,
        alone.reason,
    )


def test_fits_do_not_change_with_the_hash_seed(monkeypatch):
    program = (
        "from capscout import Candidate; from capscout.core.relevance.matcher import *;"
        f"one = Candidate(id='a', name='x', description='{KEYWORDS}', body='{TASK}');"
        f"print(LexicalMatcher().judge('{KEYWORDS} tabels song', [one], 0))"
    )
    printed = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed.add(subprocess.check_output([sys.executable, "-c", program]))
    assert len(printed) == 1


@pytest.fixture(scope="module")
def published(shared_rows):
    skills = [
        Candidate(**{key: row[key] for key in ("id", "name", "description", "body")})
        for row in shared_rows("skills/corpus.jsonl")
    ]
    agents = [
        read_agent(row["text"].encode(), id=f"agent-{at}", file_name=row["path"].split("/")[-1])
        for at, row in enumerate(shared_rows("agents/files.jsonl"))
    ]
    return MemorySource([*skills, *agents])


async def test_among_published_things_the_right_skill_comes_first(published):
    report = await discover("my Spark job spends all its time shuffling", sources=[published])
    assert report.best.candidate.name == report.ranked[0].candidate.name == "spark-optimization"


async def test_among_published_things_nothing_orders_a_pizza(published):
    report = await discover("order a pizza", sources=[published])
    assert (report.match, report.best) == ("none", None)


@pytest.mark.parametrize("task", ["our aws bill doubled", "our docker image is 2GB, shrink it"])
async def test_numbers_and_context_do_not_hide_a_published_skill(task, published):
    report = await discover(task, sources=[published])
    assert report.best.candidate.name.startswith(("aws-", "docker", "multi-stage"))


def test_long_references_do_not_make_a_vague_skill_fit(shared_rows):
    everything = "\n".join(row["description"] for row in shared_rows("skills/corpus.jsonl"))
    vague = thing("helper", "A helper for everything.", references=everything)
    assert fit("my Spark job spends all its time shuffling", vague).match == "none"


def test_a_use_that_is_ruled_out_in_capitals_is_named_plainly():
    reader = Candidate(id="r", name="r", description="Read PDFs. DO NOT USE FOR scanned PDFs.")
    assert "it is not for scanned PDFs" in fit("read this scanned PDF", reader).reason
