"""Fit the weights in `capscout/tools/selection/scoring.py` on the tuning parts, and print them.

    python -m benchmarks.fit_selection --servers FOLDER --stabletoolbench FOLDER

The folders are those of `benchmarks.jobs`.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import jobs
from benchmarks.datasets import joined, tasks
from benchmarks.selection import specs
from capscout.tools.inventory import Inventory
from capscout.tools.selection.pool import SHORTLIST, ToolPool, ToolRanking
from capscout.tools.selection.scoring import WEIGHTS, ToolScores
from capscout.tools.selection.turn import UserRequest
from capscout.tools.tool import read_tool

RIVALS = 30  # for each case, the unneeded tools that score highest under the present weights


class Case(NamedTuple):
    weight: float
    pool: ToolPool
    text: str
    needs: list[str]
    called: tuple[str, ...] = ()


def pool_of(servers: jobs.Servers, *, grouped: bool = True) -> ToolPool:
    tools, seen = [], set()
    for server, named in servers.items():
        for name, spec in named.items():
            unique = f"{name}{len(tools)}" if name in seen else name
            tools.append(read_tool(spec, **({"group": server} if grouped else {"name": unique})))
            seen.add(name)
    return ToolPool(Inventory(tools), None)


def cases(servers_folder: Path, stabletoolbench: Path) -> Iterator[Case]:
    servers, found = jobs.mcp_jobs(servers_folder, "tuning")
    grouped, flat = pool_of(servers), pool_of(servers, grouped=False)
    for job in found:
        yield Case(1.5, flat, job.text, names_in(flat, job))
        needs = names_in(grouped, job)
        yield Case(4, grouped, job.text, needs)
        for done in range(1, len(needs)):
            yield Case(1, grouped, job.text, needs[done:], tuple(needs[:done][::-1]))
    servers, found = jobs.stabletoolbench_jobs(stabletoolbench, "tuning")
    pool = pool_of(servers)
    yield from (Case(1, pool, job.text, names_in(pool, job)) for job in found)
    pool = pool_of({"": {spec["name"]: spec for spec in specs()}}, grouped=False)
    singles = [task for task in tasks("functions/queries.jsonl") if not task.held_out]
    yield from (Case(3, pool, t.text, list(t.relevant)) for t in singles)
    for text, three in joined(singles):
        yield Case(4, pool, text, [name for t in three for name in t.relevant])


def names_in(pool: ToolPool, job: jobs.Job) -> list[str]:
    return [pool.inventory.find(spec)[0] for spec in job.needs]


def features_of(case: Case) -> dict[str, list[float]]:
    def rank(text: str) -> ToolRanking:
        return case.pool.rank(text, SHORTLIST, frozenset())

    requests = [UserRequest(case.text, 1.0, "")]
    found = ToolScores(case.pool.relations, rank, requests, case.called).features
    return {name: [found[name][key] for key in WEIGHTS] for name in found.keys() - case.called}


def fitted(examples: Iterable[tuple[Case, dict[str, list[float]]]]) -> np.ndarray:
    """Return the weights that best put each case's needed tools above its rivals."""
    start, leads, weights = np.array(list(WEIGHTS.values())), [], []
    for case, features in examples:
        others = (np.array(row) for name, row in features.items() if name not in case.needs)
        rivals = sorted(others, key=lambda row: -row @ start)[:RIVALS]
        found = [features[name] - row for name in case.needs if name in features for row in rivals]
        leads += found
        weights += [case.weight / RIVALS] * len(found)
    lead, weight = np.array(leads), np.array(weights)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        margin = lead @ w
        return weight @ np.logaddexp(0, -margin) + w @ w / 2, w - lead.T @ (weight * expit(-margin))

    return minimize(loss, start, jac=True).x


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--servers", type=Path, required=True)
    parser.add_argument("--stabletoolbench", type=Path, required=True)
    options = parser.parse_args()
    found = cases(options.servers, options.stabletoolbench)
    examples = ((case, features_of(case)) for case in found)
    for key, weight in zip(WEIGHTS, fitted(examples), strict=True):
        print(f'    "{key}": {weight:.2f},')


if __name__ == "__main__":
    main()
