"""The adapters in the real frameworks' agents, with scripted models."""

import asyncio
import json
from contextlib import suppress

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from aiohttp import web
from aiohttp.test_utils import TestServer
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from openai import AsyncOpenAI
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from capscout import Settings, UsageError
from capscout.tools.adapters import langchain, openai_agents
from capscout.tools.adapters import pydantic_ai as for_pydantic_ai


def get_weather(city: str) -> str:
    """Get the weather forecast for a city."""
    return f"Sunny in {city}"


def send_email(to: str) -> str:
    """Send an email."""
    return "sent"


def play_song(title: str) -> str:
    """Play a song."""
    return "playing"


TOOLS = [get_weather, send_email, play_song]
SEARCH = ("search_tools", {"query": "weather forecast"})
WEATHER = ("get_weather", {"city": "Oslo"})
NO_TRACING = agents.RunConfig(tracing_disabled=True)


def in_langchain(task, calls, *, sync, tools=TOOLS, **options):
    """Return the names shown on each turn, and the tools' results."""

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            shown.append([each["type"] if isinstance(each, dict) else each.name for each in tools])
            return self

    replies = [AIMessage("", tool_calls=[{"name": n, "args": a, "id": n}]) for n, a in calls]
    model, shown = Scripted(messages=iter([*replies, "Done."])), []
    agent = create_agent(model, tools, middleware=[langchain.SelectTools(**options)])
    state = {"messages": [("user", task)]}
    messages = (agent.invoke(state) if sync else asyncio.run(agent.ainvoke(state)))["messages"]
    return shown, [each.content for each in messages if each.type == "tool"]


def in_pydantic_ai(task, calls, *, sync, tools=TOOLS, toolsets=(), **options):
    def scripted(messages, info):
        shown.append([each.name for each in info.function_tools])
        return ModelResponse([replies.pop(0)])

    replies, shown = [*(ToolCallPart(*call) for call in calls), TextPart("Done.")], []
    selecting = [for_pydantic_ai.SelectTools(**options)]
    model = FunctionModel(scripted)
    agent = pydantic_ai.Agent(model, tools=tools, toolsets=toolsets, capabilities=selecting)
    result = agent.run_sync(task) if sync else asyncio.run(agent.run(task))
    parts = [part for message in result.all_messages() for part in message.parts]
    return shown, [part.content for part in parts if part.part_kind == "tool-return"]


def in_openai_agents(task, calls, *, sync, tools=TOOLS, **options):
    async def streamed():
        result = agents.Runner.run_streamed(agent, task, run_config=NO_TRACING)
        assert [event async for event in result.stream_events()]
        return result

    replies = [[function_call(name, arguments, call_id=name)] for name, arguments in calls]
    model = ScriptedModel([*replies, [assistant_message("Done.")]])
    tools = [agents.function_tool(each) if callable(each) else each for each in tools]
    agent = openai_agents.select_tools(agents.Agent("a", model=model, tools=tools), **options)
    if sync:
        result = agents.Runner.run_sync(agent, task, run_config=NO_TRACING)
    else:
        result = asyncio.run(streamed())
    outputs = [item.output for item in result.new_items if item.type == "tool_call_output_item"]
    return [[each.name for each in call.tools] for call in model.calls], outputs


in_each_framework = pytest.mark.parametrize("run", [in_langchain, in_pydantic_ai, in_openai_agents])


@in_each_framework
@pytest.mark.parametrize("sync", [True, False])
def test_the_model_searches_for_a_tool_and_calls_it(run, sync):
    shown, results = run("Should I pack an umbrella?", [SEARCH, WEATHER], sync=sync)
    assert shown == [["search_tools"], *[["search_tools", "get_weather"]] * 2]
    assert json.loads(results[0])["tools"][0]["name"] == "get_weather"
    assert results[1] == "Sunny in Oslo"


@in_each_framework
def test_the_options_are_those_of_select(run):
    options = {"always": [play_song], "exclude": "get_weather"}
    shown, results = run("Email Ann the weather", [SEARCH], sync=False, **options)
    assert shown[-1] == ["search_tools", "play_song", "send_email"]
    assert "get_weather" not in results[0]
    assert run("the weather in Oslo", [], sync=False, search=False)[0] == [["get_weather"]]
    with pytest.raises(UsageError, match="unknown option 'most'"):
        run("", [], sync=False, most=3)


@in_each_framework
@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize("denied", [True, False])
def test_a_refused_tool_does_not_run_even_if_the_model_calls_it(run, sync, denied):
    def wipe_disk() -> str:
        """Wipe the disk."""
        ran.append(True)

    ran, settings = [], Settings(policy={"deny": ["tool:wipe_disk"]})
    options = {"settings": settings} if denied else {"exclude": wipe_disk}
    with suppress(agents.ModelBehaviorError):
        run("wipe the disk", [("wipe_disk", {})], sync=sync, tools=[wipe_disk], **options)
    assert ran == []


@pytest.mark.parametrize("run", [in_langchain, in_openai_agents])
def test_an_agents_own_search_tools_is_not_mistaken_for_ours(run):
    def search_tools(query: str) -> str:
        """Search the hardware catalogue."""

    with pytest.raises(UsageError, match="another tool is called search_tools"):
        run("search the catalogue", [], sync=False, tools=[search_tools])


@in_each_framework
def test_in_stable_mode_a_search_appends(run):
    shown, _ = run("play a song", [SEARCH, WEATHER], sync=False, stable=True)
    first = ["search_tools", "play_song"]
    assert shown == [first, *[[*first, "get_weather"]] * 2]


@pytest.mark.parametrize(
    ("run", "hosted"),
    [(in_langchain, {"type": "web_search"}), (in_openai_agents, agents.WebSearchTool())],
)
def test_a_hosted_tool_is_always_sent(run, hosted):
    shown, _ = run("play a song", [], sync=False, tools=[*TOOLS, hosted])
    assert shown == [["web_search", "search_tools", "play_song"]]


def test_pydantic_ais_toolsets_are_chosen_among_by_their_prefixed_names():
    toolsets = [pydantic_ai.FunctionToolset(TOOLS).prefixed(name) for name in ("home", "work")]
    calls = [("work_send_email", {"to": "Ann"})]
    shown, results = in_pydantic_ai(
        "send a work email", calls, sync=False, tools=(), toolsets=toolsets, limit=2
    )
    assert (shown[0], results) == (["search_tools", "work_send_email"], ["sent"])


def test_pydantic_ais_own_search_takes_over_where_tools_are_deferred():
    tools = [pydantic_ai.Tool(get_weather, defer_loading=True), send_email, play_song]
    calls = [("search_tools", {"queries": ["weather"]}), WEATHER]
    shown, results = in_pydantic_ai("play a song", calls, sync=False, tools=tools)
    assert "send_email" not in shown[0]
    assert results[-1] == "Sunny in Oslo"


async def test_a_named_model_whose_provider_keeps_the_history_keeps_its_tools():
    async def respond(request):
        requests.append(await request.json())
        reply = replies.pop(0).model_dump()
        return web.json_response({"id": f"r{len(requests)}", "output": [reply]})

    requests, app = [], web.Application()
    replies = [function_call(*WEATHER, call_id="1"), assistant_message("Done.")]
    app.router.add_post("/responses", respond)
    agent = agents.Agent("a", model="gpt-5", tools=list(map(agents.function_tool, TOOLS)))
    async with (
        TestServer(app) as server,
        AsyncOpenAI(base_url=str(server.make_url("")), api_key="none") as client,
    ):
        provider = agents.OpenAIProvider(openai_client=client)
        await agents.Runner.run(
            openai_agents.select_tools(agent, provider=provider),
            "Email Ann the weather in Oslo",
            run_config=NO_TRACING,
            auto_previous_response_id=True,
        )
    assert (requests[1]["model"], requests[1]["previous_response_id"]) == ("gpt-5", "r1")
    assert {t["name"] for t in requests[1]["tools"]} == {
        "search_tools",
        "get_weather",
        "send_email",
    }
