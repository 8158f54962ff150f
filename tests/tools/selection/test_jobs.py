"""Selection for jobs of several tools, over a conversation's turns."""

import json

import pytest

from capscout import Settings, UsageError, discover
from capscout.sources import Toolbox
from capscout.views import tool_call
from tests.tools.talking import names, openai_call, talk


def spec(name, description, *required):
    properties = {each: {"type": "string"} for each in required}
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema}


SERVERS = {
    "writer": [
        spec("create_document", "Create an empty document.", "filename"),
        spec("add_paragraph", "Append a paragraph to a document.", "filename", "text"),
        spec("insert_picture", "Place a picture.", "filename", "image"),
    ],
    "atlas": [
        spec("plan_route", "Plan a driving route.", "start_coordinates", "end_coordinates"),
        spec("geocode_address", "Turn an address into coordinates.", "address"),
    ],
    "chat": [
        spec("post_message", "Post a message.", "channel_id", "text"),
        spec("list_channels", "List the workspace's rooms."),
    ],
    "manuals": [
        spec("read_manual", "Read a library's manual. Call lookup_slug beforehand.", "slug"),
        spec("lookup_slug", "Resolve a package."),
    ],
    "disk": [
        spec("write_file", "Write a file.", "path", "content"),
        spec("read_file", "Read a file.", "path"),
    ],
    "sky": [spec("get_weather", "Get the weather forecast.", "city")],
    "mail": [spec("send_email", "Send an email.", "to")],
    "others": [spec(f"check_disk{n}", "Check a disk. Give the drive's letter.") for n in range(3)],
}


@pytest.fixture(params=["groups", "mcp__", "no groups"])
def toolbox(request):
    toolbox = Toolbox()
    for server, tools in SERVERS.items():
        for tool in tools:
            name = f"mcp__{server}__{tool['name']}" if request.param == "mcp__" else None
            toolbox.add(tool, name=name, group=server if request.param == "groups" else None)
    return toolbox


def chosen(toolbox, task, **options):
    return [tool["name"] for tool in toolbox.select_sync(task, **options).tools]


@pytest.mark.parametrize(
    ("task", "needed"),
    [
        ("Plan a driving route from Oslo to Bergen", {"plan_route", "geocode_address"}),
        ("Create a document about bees", {"create_document", "add_paragraph"}),
        ("Post a message saying hello", {"post_message", "list_channels"}),
        ("Read the manual of the requests library", {"read_manual", "lookup_slug"}),
    ],
)
def test_a_prerequisite_comes_before_weak_matches(toolbox, task, needed):
    assert set(chosen(toolbox, task, limit=2)) == needed


def test_each_input_gets_its_supplier_also_for_a_product_that_no_tool_names():
    verbs = ("get", "close", "reopen", "watch", "label", "archive", "move", "link")
    tools = [spec(f"{verb}_ticket", f"{verb} a ticket.", "ticket_id") for verb in verbs]
    tools += [spec("assign_ticket", "Assign a ticket.", "ticket_id", "user_id")]
    tools += [spec("search_tickets", "Search."), spec("find_user", "Find by name.", "name")]
    toolbox = Toolbox()
    toolbox.add(tools, group="tracker")
    for task in ("assign the ticket to Maria", "assign the Jira ticket to Maria"):
        assert {"search_tickets", "find_user"} <= set(chosen(toolbox, task, limit=6))


def test_a_report_brings_the_tools_that_create_and_fill_a_document():
    documents = [
        spec("copy_document", "Create a copy of a Word document.", "filename"),
        spec("create_document", "Create a new Word document.", "filename"),
        spec("add_paragraph", "Append a paragraph.", "filename", "text"),
    ]
    toolbox = Toolbox([spec(f"list_reports_{n}", "List the saved reports.") for n in range(10)])
    toolbox.add(documents, group="word-documents")
    toolbox.add(spec("get_stock_price", "Get a stock's price.", "ticker"), group="finance")
    needed = {"get_stock_price", "create_document", "add_paragraph"}
    assert needed <= set(chosen(toolbox, "make a Word report on a stock's price"))


def test_a_policy_can_deny_a_tool_of_one_group():
    toolbox = Toolbox(settings=Settings(policy={"deny": ["tool:a/ping"]}))
    for group in "ab":
        toolbox.add(spec("ping", "Ping."), group=group)
    assert names(toolbox, "ping") == ["b__ping"]


def test_a_path_implies_a_file_tool(toolbox):
    task = "Get the weather forecast for Oslo and save it as ~/oslo.md"
    assert set(chosen(toolbox, task, limit=2)) == {"get_weather", "write_file"}


def test_a_call_brings_in_the_tools_that_work_on_what_it_made(toolbox):
    said = talk("Report on the weather forecast")
    assert "add_paragraph" not in chosen(toolbox, said, limit=4)
    [name] = toolbox.select_sync("", always="create_document").reasons
    after = chosen(toolbox, [*said, *openai_call(name, "Now send_email")], limit=4)
    assert set(after) == {"create_document", "get_weather", "add_paragraph", "insert_picture"}


def test_a_follow_up_keeps_the_tools_that_were_called(toolbox):
    said = [
        *talk("Umbrella?"),
        *openai_call("get_weather", "dry"),
        *talk("", "No.", "And in Paris?")[1:],
    ]
    assert "get_weather" in chosen(toolbox, said)


@pytest.mark.parametrize(
    "task", ["post the weather forecast to Slack", "share the weather on Slack"]
)
def test_what_is_delivered_to_an_unserved_product_is_still_fetched(task):
    assert chosen(Toolbox([SERVERS["sky"], SERVERS["mail"]]), task) == ["get_weather"]
    assert chosen(Toolbox([spec("get_conditions", "Get the weather.")]), task) == ["get_conditions"]


@pytest.mark.parametrize(
    ("task", "description"),
    [
        ("отправь письма коллегам", "Отправить письмо коллеге"),
        ("storniere meine Bestellungen", "Eine Bestellung stornieren"),
        ("prenotami i biglietti", "Prenotare un biglietto"),
        ("faturaları gönderin", "Fatura gönder"),
    ],
)
def test_an_inflected_task_finds_a_tool_described_in_its_language(task, description):
    assert chosen(Toolbox([spec("t", description), SERVERS["sky"]]), task) == ["t"]


def test_a_new_request_prefers_the_group_that_was_just_used():
    toolbox = Toolbox()
    for group in ("sheets", "slides"):
        toolbox.add([spec(f"open_{group}", ""), spec("add_chart", "Add a chart.")], group=group)
    for group in ("sheets", "slides"):
        said = [*talk("begin"), *openai_call(f"open_{group}", "ok"), *talk("Now add a chart")]
        assert names(toolbox, said, limit=1) == [f"{group}__add_chart"]


def test_a_groups_name_does_not_crowd_out_the_tools_own():
    prefix = "mcp__weather-and-climate-data-server__"
    toolbox = Toolbox(
        [spec(f"{prefix}list_stations", "List stations."), spec(f"{prefix}weather", "")]
    )
    assert chosen(toolbox, "the weather", limit=1) == [f"{prefix}weather"]


@pytest.mark.parametrize("toolbox", ["groups", "mcp__"], indirect=True)
def test_always_exclude_remove_and_in_take_a_group(toolbox):
    size = len(toolbox)
    assert chosen(toolbox, "", always="disk", exclude="read_file") == ["write_file"]
    assert "get_weather" not in chosen(toolbox, "the weather, with get_weather", exclude=["sky"])
    assert "get_weather" not in toolbox.search_tool(exclude="sky")("weather")
    assert all(each in toolbox for each in ("disk", "read_file", SERVERS["disk"][0]))
    toolbox.remove("disk")
    assert (len(toolbox), "disk" in toolbox, "read_file" in toolbox) == (size - 2, False, False)
    with pytest.raises(UsageError, match="`exclude` has 'disk'"):
        toolbox.select_sync("", exclude="disk")


def test_an_excluded_tool_gives_its_place_to_the_next():
    toolbox = Toolbox(spec(f"weather_{n}", "Get the weather.") for n in range(40))
    assert names(toolbox, "weather", exclude=[f"weather_{n}" for n in range(39)]) == ["weather_39"]


async def test_a_name_is_taken_once_in_each_group():
    toolbox = Toolbox()
    for group in "ab":
        toolbox.add(lambda group=group: group, name="ping", group=group)
    assert [await toolbox.invoke({"tool": f"{group}__ping"}) for group in "ab"] == ["a", "b"]
    with pytest.raises(UsageError, match="call one of a__ping"):
        await toolbox.invoke({"tool": "ping"})
    for tools, group in (
        ({"name": "ping"}, "a"),
        ({"name": "a__ping"}, None),
        ([{"name": "x"}] * 2, None),
    ):
        with pytest.raises(UsageError, match="already here"):
            toolbox.add(tools, group=group)
    assert len(toolbox) == 2


def test_a_clash_between_files_is_reported_with_the_selection(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.json").write_text(json.dumps(spec("ping", name)))
    [error] = Toolbox(folders=[tmp_path]).select_sync("ping").errors
    assert "also defined" in error.error


CONVERSATION = [
    *talk("Get the weather forecast"),
    *openai_call("get_weather", "dry"),
    *talk("", "Dry.", "thanks", "Welcome.", "Send an email to Ann")[1:],
    *openai_call("search_tools", "found", query="route"),
]
REQUESTS = [CONVERSATION[:end] for end in (1, 3, 5, 7, 9)]


def test_stable_mode_only_appends_and_needs_no_memory(toolbox):
    fresh = Toolbox(list(SERVERS.values()))
    last = chosen(fresh, CONVERSATION, limit=1, stable=True)
    sent = [chosen(toolbox, each, limit=1, stable=True) for each in REQUESTS]
    assert sent == [*[last[:1]] * 3, last[:2], last]
    assert last == ["get_weather", "send_email", "plan_route"]


def test_stable_mode_keeps_its_order_as_the_toolbox_changes(toolbox):
    before = chosen(toolbox, REQUESTS[0], limit=1, stable=True)
    toolbox.add(spec("get_the_weather_forecast", "Get the weather forecast."))
    assert chosen(toolbox, REQUESTS[3], limit=1, stable=True)[:1] == before == ["get_weather"]
    toolbox.remove("get_weather")
    assert "get_weather" not in chosen(toolbox, REQUESTS[4], limit=1, stable=True)


def test_a_stable_list_starts_again_rather_than_pass_max_tokens(toolbox):
    selection = toolbox.select_sync(REQUESTS[3], limit=1, stable=True, max_tokens=70)
    assert selection.tools == SERVERS["mail"]


async def test_a_tool_that_policy_denies_is_not_chosen_found_or_run(tmp_path):
    def get_weather():
        """Get the weather."""

    (tmp_path / "policy.toml").write_text('deny = ["tool:get_weather"]')
    settings = Settings(policy_files=[tmp_path / "policy.toml"], data_dir=tmp_path)
    toolbox = Toolbox([get_weather], settings=settings)
    assert names(toolbox, "get_weather") == []
    assert "get_weather" not in toolbox.search_tool()("weather")
    assert len(toolbox.deferred_specs("anthropic")) == 1
    assert "tool" not in tool_call(await discover("get the weather", sources=[toolbox]))
    with pytest.raises(UsageError, match="forbidden by policy"):
        toolbox.select_sync("", always=[get_weather])
    with pytest.raises(UsageError, match="forbidden by policy"):
        await toolbox.invoke({"tool": "get_weather"})
