"""Fit the weights in `capscout/tools/selecting/job.py`, on the tuning parts alone, and print them.

    python -m benchmarks.fit_selection --servers FOLDER --stabletoolbench FOLDER

The folders are those of `benchmarks.jobs`.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import jobs
from benchmarks.datasets import joined, tasks
from benchmarks.selection import specs
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.tools.inventory import Inventory, tool_from
from capscout.tools.selecting.choosing import Chooser
from capscout.tools.selecting.job import WEIGHTS, Job
from capscout.tools.selecting.pool import Pool
from capscout.tools.selecting.turn import Ask

PENALTY = 3.0
# Every other weight must be 0 or more, so that evidence for a tool never counts against it.
NEGATIVE = {"bias", "unasked_change", "family_size", "name_length", "required_parameters"}


class Case(NamedTuple):
    source: str
    weight: float
    pool: Pool
    text: str
    needs: list[str]
    called: tuple[str, ...] = ()


def pool_of(servers: jobs.Servers, *, grouped: bool = True) -> Pool:
    tools, seen = [], set()
    for server, named in servers.items():
        for name, spec in named.items():
            unique = f"{name}{len(tools)}" if name in seen else name
            tools.append(tool_from(spec, group=server) if grouped else tool_from(spec, unique))
            seen.add(name)
    return Pool(Inventory(tools), LexicalMatcher(), None)


def cases(servers_folder: Path, stabletoolbench: Path) -> Iterator[Case]:
    servers, found = jobs.mcp_jobs(servers_folder, "tuning")
    grouped, flat = pool_of(servers), pool_of(servers, grouped=False)
    for job in found:
        yield Case("no groups", 1.5, flat, job.text, names_in(flat, job))
        needs = names_in(grouped, job)
        yield Case("servers", 4, grouped, job.text, needs)
        for done in range(1, len(needs)):
            yield Case("after calls", 1, grouped, job.text, needs[done:], tuple(needs[:done][::-1]))
    servers, found = jobs.stabletoolbench_jobs(stabletoolbench, "tuning")
    pool = pool_of(servers)
    yield from (Case("StableToolBench", 1, pool, job.text, names_in(pool, job)) for job in found)
    pool = pool_of({"": {spec["name"]: spec for spec in specs()}}, grouped=False)
    singles = [task for task in tasks("functions/queries.jsonl") if not task.held_out]
    yield from (Case("one function", 1, pool, t.text, list(t.relevant)) for t in singles)
    for text, three in joined(singles):
        yield Case("three functions", 1, pool, text, [name for t in three for name in t.relevant])


def names_in(pool: Pool, job: jobs.Job) -> list[str]:
    return [pool.inventory.find(spec)[0] for spec in job.needs]


def features_of(case: Case) -> dict[str, list[float]]:
    texts = Chooser(case.pool, 8, frozenset()).texts([Ask(case.text, 1.0, "")])
    found = Job(case.pool, texts, case.called, case.called).features
    return {name: [features.get(key, 0.0) for key in WEIGHTS] for name, features in found.items()}


def fitted(examples: list[tuple[list[float], bool, float]]) -> np.ndarray:
    """Return the weights of a logistic regression on features, labels and examples' weights."""
    x, y, weight = (np.array(column, dtype=float) for column in zip(*examples, strict=True))

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        z = x @ w
        value = weight @ (np.logaddexp(0, z) - y * z) + PENALTY * w @ w / 2
        return value, x.T @ (weight * (expit(z) - y)) + PENALTY * w

    bounds = [(None, None) if key in NEGATIVE else (0, None) for key in WEIGHTS]
    return minimize(loss, np.zeros(len(WEIGHTS)), jac=True, bounds=bounds).x


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--servers", type=Path, required=True)
    parser.add_argument("--stabletoolbench", type=Path, required=True)
    options = parser.parse_args()
    examples = [
        (features, name in case.needs, case.weight)
        for case in cases(options.servers, options.stabletoolbench)
        for name, features in features_of(case).items()
    ]
    for key, weight in zip(WEIGHTS, fitted(examples), strict=True):
        print(f'    "{key}": {weight:.2f},')


if __name__ == "__main__":
    main()
