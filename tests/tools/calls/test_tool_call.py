import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout import UsageError
from capscout.core.errors import FormatError
from capscout.sources import Toolbox
from capscout.tools.calls.arguments import fill_arguments
from capscout.tools.schema import standard_schema
from capscout.views import tool_call
from tests.making import search

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
DAY = {"type": "string", "format": "date"}


def query_user_contacts(page: int = 1, limit: int = 50):
    """List the user's contacts."""


def send_email(to: str, subject: str):
    """Send an email message."""


async def call(task, arguments=None, tools=(query_user_contacts, send_email), **options):
    return tool_call(await search(Toolbox(tools), task=task), arguments, **options)


def schema_of(required=(), **properties):
    return standard_schema({"properties": properties, "required": list(required)})


async def test_arguments_are_the_callers_then_the_tasks_then_the_defaults():
    answer = await call("list my contacts")
    assert set(answer) == {"tool", "arguments", "missing", "match", "reason"}
    assert (answer["tool"], answer["arguments"]) == (
        "query_user_contacts",
        {"page": 1, "limit": 50},
    )
    assert (await call("list my contacts, page 2"))["arguments"] == {"page": 2, "limit": 50}
    answer = await call("list my contacts, page 2", {"Page": "3"})
    assert answer["arguments"] == {"page": 3, "limit": 50}


async def test_a_required_value_that_nobody_gave_is_missing():
    answer = await call("send an email to ann@example.com")
    assert (answer["arguments"], answer["missing"]) == ({"to": "ann@example.com"}, ["subject"])


async def test_a_refused_value_is_reported_and_not_replaced_by_the_default():
    answer = await call("list the user's contacts", {"limit": "many", "colour": "red"})
    assert (answer["arguments"], answer["unused"]) == ({"page": 1}, ["colour", "limit"])


async def test_with_no_tool_the_answer_is_a_brief():
    answer = await call("Please resize the holiday photos to at most 800 pixels", {"folder": "a"})
    assert (answer["handoff"], answer["match"], answer["extend"]) == ("tool_creator", "none", None)
    assert answer["intent"] == {
        "action": "resize",
        "entities": ["holiday", "photos"],
        "constraints": ["at most 800 pixels"],
    }
    assert "It takes folder (string)" in answer["requirements"]


async def test_a_tool_for_another_action_is_one_to_extend_not_to_call():
    answer = await call("delete the user's contacts")
    assert (answer["handoff"], answer["extend"]) == ("tool_creator", "query_user_contacts")
    deleting = {"name": "delete_contacts", "description": "Delete contacts from the contact list."}
    assert "handoff" in await call("list contacts", tools=[deleting])


async def test_the_latest_stable_version_is_chosen_unless_a_range_says_otherwise():
    tools = [
        {"name": "list_contacts", "version": v, "parameters": schema_of(v={"default": v})}
        for v in ("1.9.0", "1.10.0", "2.0.0", "3.0.0-beta.1")
    ]
    assert (await call("list contacts", tools=tools))["version"] == "2.0.0"
    answer = await call("list contacts", tools=tools, version="^1.2")
    assert (answer["version"], answer["arguments"]) == ("1.10.0", {"v": "1.10.0"})
    assert (await call("list contacts", tools=tools, version=">=1,<1.10"))["version"] == "1.9.0"
    assert (await call("list contacts", tools=tools, version=">=4"))["extend"] == "list_contacts"
    with pytest.raises(UsageError, match="not a version"):
        await call("list contacts", tools=tools, version="newest")


@pytest.mark.parametrize(
    ("task", "properties", "stated"),
    [
        ("page 2, page size 20", {"page": WHOLE, "pageSize": WHOLE}, {"page": 2, "pageSize": 20}),
        ("a flat with two bedrooms", {"number_of_bedrooms": WHOLE}, {"number_of_bedrooms": 2}),
        ("the top 5 films of 1999", {"limit": WHOLE}, {"limit": 5}),
        ("cancel order A-1001.", {"order_id": TEXT}, {"order_id": "A-1001"}),
        ("with the title 'Up, up'", {"title": TEXT}, {"title": "Up, up"}),
        ("verbose=true", {"verbose": {"type": "boolean"}}, {"verbose": True}),
        ("in Celsius", {"unit": {"enum": ["celsius", "kelvin"]}}, {"unit": "celsius"}),
        ("to rent, not buy", {"aim": {"enum": ["rent", "buy"]}}, {"aim": "rent"}),
        ("see https://a.example/b?c=1.", {"url": TEXT}, {"url": "https://a.example/b?c=1"}),
        ("open ./notes/a.txt", {"file_path": TEXT}, {"file_path": "./notes/a.txt"}),
        ("on March 5th, 2026", {"day": DAY}, {"day": "2026-03-05"}),
        ("since 2026-01-01", {"start": DAY, "end": DAY}, {"start": "2026-01-01"}),
        (
            "from 1 May 2026 to 2026-05-09",
            {"end_date": TEXT, "start_date": TEXT},
            {"start_date": "2026-05-01", "end_date": "2026-05-09"},
        ),
        ("the 3rd page", {"page": WHOLE}, {"page": 3}),
        ("page two of them", {"page": WHOLE}, {"page": 2}),
        ("amount=1,500", {"amount": WHOLE}, {"amount": 1500}),
        ("timeout 5 seconds", {"timeout": WHOLE}, {"timeout": 5}),
        ("from 10 to 20", {"from": WHOLE, "to": WHOLE}, {"from": 10, "to": 20}),
        ("in C++", {"language": {"enum": ["C", "C++"]}}, {"language": "C++"}),
        ("in DESC order", {"way": {"anyOf": [{"const": "desc"}]}}, {"way": "desc"}),
        ("read '/a/My Papers/b.txt'", {"path": TEXT}, {"path": "/a/My Papers/b.txt"}),
        ("read /a/b+c@2.txt", {"path": TEXT}, {"path": "/a/b+c@2.txt"}),
        (
            "read report.pdf.",
            {"path": TEXT, "folder": TEXT | {"enum": ["a"]}},
            {"path": "report.pdf"},
        ),
        (
            "copy /a to /b",
            {"src_path": TEXT, "dst_path": TEXT},
            {"src_path": "/a", "dst_path": "/b"},
        ),
        ("mail o'neil@a.example", {"to": TEXT}, {"to": "o'neil@a.example"}),
        ("see `https://a.example/b_(c)`", {"url": TEXT}, {"url": "https://a.example/b_(c)"}),
        (
            "get https://a.example/json/2026-01-02?page=3",
            {"url": TEXT, "page": WHOLE, "day": DAY, "form": {"enum": ["json"]}},
            {"url": "https://a.example/json/2026-01-02?page=3"},
        ),
        (
            "at 2026-03-01T10:00Z",
            {"at": TEXT | {"format": "date-time"}},
            {"at": "2026-03-01T10:00Z"},
        ),
        ("page 2 or 3", {"page": WHOLE}, {}),
        ("not page 2", {"page": WHOLE}, {}),
        ("the first 3 months", {"limit": WHOLE}, {}),
        ("timeout 5 minutes", {"timeout": WHOLE | {"description": "In seconds."}}, {}),
        ("amount 5 million", {"amount": WHOLE}, {}),
        ("twenty five guests", {"guests": WHOLE}, {}),
        ("order 2 pizzas", {"order_id": TEXT}, {}),
        ("I don't want celsius", {"unit": {"enum": ["celsius", "kelvin"]}}, {}),
        ("language C++", {"language": {"enum": ["C", "Go"]}}, {}),
        ("open the issues", {"state": {"enum": ["open", "closed"]}}, {}),
        ("delete everything except /home/ann", {"path": TEXT}, {}),
        ("delete /var/logs/*.log", {"path": TEXT}, {}),
        ("delete /a/My Papers/b.txt", {"path": TEXT}, {}),
        ("mail from me@a.example to my boss", {"to": TEXT}, {}),
        ("August 15th to August 17th, 2026", {"check_in_date": TEXT}, {}),
        ("3-5 March 2026", {"day": DAY}, {}),
        ("on Sunday; today is Friday 2026-01-02", {"day": DAY}, {}),
        ("the 10 markets 2026", {"day": DAY}, {}),
        ("celsius or kelvin", {"unit": {"enum": ["celsius", "kelvin"]}}, {}),
        ("page 2 or page 3", {"page": WHOLE}, {}),
        ("on 01/02/2026", {"day": DAY}, {}),
        ("https://a.example", {"from_url": TEXT, "to_url": TEXT}, {}),
        ("the city is lovely in 3 ways", {"city": TEXT, "days": WHOLE}, {}),
    ],
)
def test_only_what_the_task_plainly_states_is_taken(task, properties, stated):
    assert fill_arguments(schema_of(**properties), {}, task).arguments == stated


@pytest.mark.parametrize(
    ("parameter", "value", "taken"),
    [
        ({"enum": ["C", "Go"]}, "C++", {}),
        ({"enum": ["date"]}, "-date", {}),
        ({"type": "array", "items": WHOLE}, "[1, 2]", {"a": [1, 2]}),
        (WHOLE | {"default": 3}, None, {"a": 3}),
        (TEXT | {"nullable": True}, None, {"a": None}),
        (WHOLE | {"minimum": 0, "exclusiveMinimum": True}, "1", {"a": 1}),
        (TEXT | {"description": None, "examples": "x"}, "x", {"a": "x"}),
        ("int", "1", {"a": 1}),
    ],
)
def test_a_value_is_adapted_only_where_it_means_the_same(parameter, value, taken):
    assert fill_arguments(schema_of(a=parameter), {"a": value}, "").arguments == taken


def test_a_default_that_the_schema_refuses_is_left_out():
    schema = schema_of(a=WHOLE | {"default": "none"}, b={"default": 1}, c={"default": 2})
    assert fill_arguments(schema, {}, "").arguments == {"b": 1, "c": 2}
    assert fill_arguments(schema | {"maxProperties": 1}, {}, "").arguments == {"b": 1}


def test_a_bare_table_of_parameters_is_a_schema():
    assert fill_arguments(standard_schema({"limit": WHOLE}), {"perPage": "5"}, "").arguments == {
        "limit": 5
    }


async def test_the_action_is_the_one_asked_for():
    assert "tool" in await call("don't delete anything, just list the user's contacts")
    for task in ("get rid of the user's contacts", "sync the user's contacts"):
        assert (await call(task))["extend"] == "query_user_contacts"
    brief = await call("I need a tool to resize photos")
    assert (brief["intent"]["action"], brief["intent"]["entities"]) == ("resize", ["photos"])


async def test_the_tool_to_extend_is_about_what_the_task_acts_on():
    answer = await call("export my contacts as a CSV file with only name and email")
    assert answer["extend"] == "query_user_contacts"


async def test_arguments_that_are_no_mapping_are_refused():
    with pytest.raises(UsageError, match="must map names"):
        await call("list contacts", "page=2")


def test_values_are_adapted_through_references_and_nesting():
    schema = standard_schema(
        {
            "type": "dict",
            "properties": {"filter": {"$ref": "#/$defs/f"}, "tags": {"type": "array"}},
            "$defs": {"f": schema_of(["city"], city=TEXT, max_price={"type": "float"})},
        }
    )
    filled = fill_arguments(schema, {"filter": {"maxPrice": "9.5"}, "tag": "new"}, "")
    assert filled.arguments == {"filter": {"max_price": 9.5}, "tags": ["new"]}
    assert filled.missing == ["filter.city"]


def test_one_of_several_required_values_is_asked_for():
    ways = {"anyOf": [{"required": ["id"]}, {"required": ["name", "owner"]}]}
    assert fill_arguments(schema_of(id=TEXT, name=TEXT, owner=TEXT) | ways, {}, "").missing == [
        "id"
    ]


def test_a_reference_is_never_fetched_and_a_pattern_cannot_hang():
    schema = schema_of(a={"$ref": "https://schemas.invalid/a"}, b={"pattern": "^(a+)+$"})
    filled = fill_arguments(schema, {"a": 1, "b": "a" * 200 + "!"}, "")
    assert (filled.arguments, list(filled.unused)) == ({"a": 1}, ["b"])


PIECES = ["page", "2", "to", "=", "'", "/a", "May", "2026", "-", "1.2.2026", "a@b.c", "not", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(["", " "]))
def test_any_wording_gives_only_values_that_the_task_holds(pieces, gap):
    task = gap.join(pieces)
    taken = fill_arguments(
        schema_of(page=WHOLE, path=TEXT, email=TEXT, day=DAY), {}, task
    ).arguments
    assert all(taken[name] in task for name in taken.keys() & {"path", "email"})


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["1", "x", "string", "#", "#/a"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["a", "type", "enum", "default", "items", "properties", "required", "$ref"]
            ),
            inner,
            max_size=3,
        )
    ),
    max_leaves=8,
)


@given(
    st.dictionaries(st.sampled_from("ab"), JSON),
    st.dictionaries(st.text(max_size=2), JSON),
    st.text(),
)
def test_any_schema_gives_a_valid_call_or_a_clear_refusal(properties, arguments, task):
    schema = schema_of(**properties)
    try:
        filled = fill_arguments(schema, arguments, task)
    except FormatError:
        return
    errors = jsonschema.Draft7Validator(schema).iter_errors(filled.arguments)
    assert all(error.validator == "required" and filled.missing for error in errors)


@pytest.mark.parametrize(
    "rest",
    [
        "but keep /var/audit",
        "and leave /var/audit alone",
        "but leave /var/audit",
        "preserving everything in /var/audit",
        "; /var/audit must stay",
    ],
)
def test_a_path_that_is_to_be_spared_is_no_argument(rest):
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    assert fill_arguments(schema, {}, "delete logs in /var/audit").arguments == {
        "path": "/var/audit"
    }
    assert fill_arguments(schema, {}, f"delete logs {rest}").arguments == {}
