"""`Toolbox.select()` on jobs that need several tools.

    python -m benchmarks.jobs [--servers FOLDER] [--stabletoolbench FOLDER] [--part tuning]

`--servers` is `prompts/mcp/readmes` of docker/labs-ai-tools-for-devs (commit 5f84f06), which
lists real MCP servers' tools. The jobs over them, `data/jobs.jsonl`, are model-written and
model-labelled. `--stabletoolbench` is a checkout of THUNLP-MT/StableToolBench (Apache-2.0), whose
solvable queries were labelled by ToolBench's authors. In both sets, no server is needed by both a
tuning job and a held-out one.
"""

import argparse
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.datasets import rows
from capscout.sources import Toolbox

PARTS = ("tuning", "held-out")
TOOL = re.compile(
    r"(?ms)^#### Tool: \*\*`([^`]+)`\*\*\n(.*?)^(?:---\n)?(?=#### Tool: |## Use this)"
)
PARAMETER = re.compile(r"(?m)^`([^`]+)`\|`([^`]*)`( \*optional\*)?\|(.*)")

Servers = dict[str, dict[str, dict]]  # specs, by server and then by name


class Job(NamedTuple):
    text: str
    needs: list[dict]  # the specs, in the order in which they would be called


def spec(name: str, description: str, parameters: list[tuple[str, str, bool, str]]) -> dict:
    """Build an MCP spec from each parameter's name, type, whether it is optional, and note."""
    schema = {
        "type": "object",
        "properties": {
            key: {"type": kind, "description": note} for key, kind, _, note in parameters
        },
        "required": [key for key, _, is_optional, _ in parameters if not is_optional],
    }
    return {"name": name, "description": description.strip(), "inputSchema": schema}


def mcp_jobs(folder: Path, part: str) -> tuple[Servers, list[Job]]:
    """Return the part's jobs, and all the tools of the servers that they use."""
    labelled = [row for row in rows("jobs.jsonl") if row["part"] == part]
    servers: Servers = {}
    for server in sorted({server for row in labelled for server in row["needs"]}):
        page = (folder / f"{server}.md").read_text(encoding="utf-8")
        servers[server] = {
            name: spec(name, text.partition("Parameters|Type")[0], PARAMETER.findall(text))
            for name, text in TOOL.findall(page)
        }
    return servers, [
        Job(row["text"], [servers[s][name] for s, names in row["needs"].items() for name in names])
        for row in labelled
    ]


def stabletoolbench_jobs(folder: Path, part: str) -> tuple[Servers, list[Job]]:
    """Return the part's queries, and the APIs of every query, pooled."""
    files = sorted(folder.glob("solvable_queries/test_instruction/*.json"))
    queries = [query for file in files for query in json.loads(file.read_bytes())]
    servers: Servers = defaultdict(dict)
    for api in (api for query in queries for api in query["api_list"]):
        parameters = [
            (each["name"], each["type"], key == "optional_parameters", each["description"])
            for key in ("required_parameters", "optional_parameters")
            for each in api[key]
        ]
        servers[api["tool_name"]][api["api_name"]] = spec(
            api["api_name"], api["api_description"] or "", parameters
        )
    # Services that one query needs together stay on the same side of the split.
    linked = {name: {name} for name in servers}
    for query in queries:
        joined = set().union(*(linked[name] for name, _ in query["relevant APIs"]))
        linked |= dict.fromkeys(joined, joined)
    return servers, [
        Job(query["query"], [servers[name][api] for name, api in query["relevant APIs"]])
        for query in queries
        if PARTS[zlib.crc32(min(linked[query["relevant APIs"][0][0]]).encode()) % 2] == part
    ]


def with_groups(servers: Servers) -> Toolbox:
    toolbox = Toolbox()
    for server, tools in servers.items():
        toolbox.add(list(tools.values()), group=server)
    return toolbox


def with_prefixed_names(servers: Servers) -> Toolbox:
    toolbox = Toolbox()
    for server, tools in servers.items():
        for name, tool in tools.items():
            toolbox.add(tool, name=f"mcp__{server}__{name}")
    return toolbox


def share_chosen(toolbox: Toolbox, job: Job, limit: int) -> float:
    chosen = set(map(id, toolbox.select_sync(job.text, limit=limit).tools))
    return fmean(id(tool) in chosen for tool in job.needs)


def turns(toolbox: Toolbox, jobs: list[Job]) -> Iterator[tuple[list[dict], dict | None]]:
    """Play the jobs as one conversation. Yield each request's messages and the tool called next."""
    messages: list[dict] = []
    for job in jobs:
        messages.append({"role": "user", "content": job.text})
        for tool in job.needs:
            yield list(messages), tool
            [name] = toolbox.select_sync("", always=[tool]).reasons
            call = {"id": str(len(messages)), "function": {"name": name, "arguments": "{}"}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Done."})
        yield list(messages), None
        messages.append({"role": "assistant", "content": "That is done."})


def conversation_figures(toolbox: Toolbox, jobs: list[Job], **options: bool) -> dict[str, float]:
    """Measure conversations of three jobs each, at the default limit of 8."""
    has_next, same, appended, sizes = [], [], [], []
    for start in range(0, len(jobs), 3):
        sent = []
        for messages, tool in turns(toolbox, jobs[start : start + 3]):
            sent.append(list(map(id, toolbox.select_sync(messages, **options).tools)))
            has_next += [id(tool) in sent[-1]] if tool else []
        same += [now == before for before, now in pairwise(sent)]
        appended += [now[: len(before)] == before for before, now in pairwise(sent)]
        sizes += map(len, sent)
    return {
        "the tool called next is offered": fmean(has_next),
        "turns whose tools are unchanged": fmean(same),
        "turns whose tool prefix is unchanged": fmean(appended),
        "tools sent, mean": fmean(sizes),
    }


def show(label: str, figure: float) -> None:
    print(f"  {label:62}{figure:7.3f}", flush=True)


def show_recall(label: str, toolbox: Toolbox, jobs: list[Job]) -> None:
    shares = [share_chosen(toolbox, job, 10) for job in jobs]
    show(f"{label}: needed tools among 10", fmean(shares))
    show(f"{label}: jobs with all of them", fmean(share == 1 for share in shares))
    show(f"{label}: jobs with none of them", fmean(share == 0 for share in shares))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--servers", type=Path)
    parser.add_argument("--stabletoolbench", type=Path)
    parser.add_argument("--part", choices=PARTS, default="held-out")
    options = parser.parse_args()
    if not (options.servers or options.stabletoolbench):
        parser.error("name a folder with --servers or --stabletoolbench")
    if options.stabletoolbench:
        servers, jobs = stabletoolbench_jobs(options.stabletoolbench, options.part)
        print(f"StableToolBench: {len(jobs)} jobs, {sum(map(len, servers.values()))} tools")
        show_recall("groups", with_groups(servers), jobs)
    if options.servers:
        servers, jobs = mcp_jobs(options.servers, options.part)
        print(f"MCP servers: {len(jobs)} jobs, {sum(map(len, servers.values()))} tools")
        show_recall("groups", toolbox := with_groups(servers), jobs)
        show_recall("mcp__server__tool", with_prefixed_names(servers), jobs)
        for mode, chosen in (("default", {}), ("stable", {"stable": True})):
            for label, figure in conversation_figures(toolbox, jobs, **chosen).items():
                show(f"{mode}: {label}", figure)


if __name__ == "__main__":
    main()
