"""Runs each named method on its kind of problem, beside the default and random search.

Usage: python3 bench/methods.py URL [SEEDS] [PATTERN]
Prints the geometric mean of the true loss at the answer; the least possible loss is 0.
"""

import http.client
import json
import math
import random
import re
import statistics
import sys
import urllib.parse
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from traces import Json, floats

RANDOM: Json = {"initial_design": "random", "initial_trials": 1_000_000}
FLOOR = 1e-9


def rippled(x: list[float]) -> float:
    """A bowl with ripples, off the centre."""
    return sum(offset**2 + 0.05 * math.sin(4 * offset) ** 2 for offset in offsets(x))


def offsets(x: list[float]) -> list[float]:
    return [value - 0.5 - 0.3 * math.sin(1 + 2 * k) for k, value in enumerate(x)]


def valleys(x: list[float]) -> float:
    """A valley across each pair of parameters."""
    off = offsets(x)
    return rippled(x) + sum(0.5 * (a - b) ** 2 for a, b in zip(off[::2], off[1::2], strict=True))


def hidden_branin(x: list[float]) -> float:
    a, b = 15 * x[17] - 5, 15 * x[62]
    valley = b - 5.1 / (4 * math.pi**2) * a * a + 5 / math.pi * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * (math.cos(a) + 1)


@dataclass(frozen=True)
class Task:
    loss: Callable[[list[float]], float] = rippled
    width: int = 4
    noise: float = 0
    loaded: int = 0
    rounds: int = 8
    batch: int = 4


HALVES = [{"type": "matern52", "parameters": names} for names in (["x0", "x1"], ["x2", "x3"])]
RACES: dict[str, tuple[Task, list[Json]]] = {
    "batches": (
        Task(),
        [
            {"acquisition": "thompson"},
            {"batch": "qei"},
            {"optimizer": "cmaes"},
            {"kappa": {"from": 3, "to": 0.5}},
            {"inference": "mle"},
            {"kernel": {"sum": HALVES}},
        ],
    ),
    "heavy noise": (Task(noise=0.25, rounds=60, batch=1), [{"acquisition": "kg"}]),
    "2 of 100 matter": (
        Task(hidden_branin, width=100, rounds=20, batch=3),
        [{"inference": "mcmc"}, {"model": "rembo"}, {"model": "alebo"}, {"model": "deep_kernel"}],
    ),
    "40 in pairs": (Task(valleys, width=40, rounds=15, batch=10), [{"model": "additive"}]),
    "10,000 results": (
        Task(width=6, noise=0.1, loaded=10_000, rounds=2),
        [{"model": "sparse"}, {"model": "random_features"}],
    ),
}


def regret(url: str, task: Task, strategy: Json, seed: int) -> float:
    """The true loss of the best trial, or under noise of the recommended one."""
    server = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)
    name, draw = uuid.uuid4().hex, random.Random(seed)
    names = [f"x{i}" for i in range(task.width)]

    def call(method: str, path: str, body: Json | None = None) -> Any:
        server.request(method, f"/v1/studies{path}", json.dumps(body) if body else None)
        reply = server.getresponse()
        answer = json.loads(reply.read() or "null")
        return answer if reply.status < 300 else sys.exit(answer["detail"])

    def loss(trial: Json) -> float:
        return task.loss([trial["parameters"][axis] for axis in names])

    def measure(trial: Json) -> float:
        return loss(trial) + draw.gauss(0, task.noise)

    definition = {
        "parameters": floats(task.width),
        "objectives": [{"name": "y", "goal": "minimize"}],
    }
    budget = task.rounds * task.batch
    call(
        "POST",
        "",
        definition | {"name": name, "strategy": strategy, "seed": seed, "budget": budget},
    )
    past = [{"parameters": {axis: draw.random() for axis in names}} for _ in range(task.loaded)]
    call(
        "POST",
        f"/{name}/observe",
        {"observations": [row | {"value": measure(row)} for row in past]},
    )
    for _ in range(task.rounds):
        trials = call("POST", f"/{name}/suggest", {"count": task.batch})["trials"]
        told = [{"trial": trial["id"], "value": measure(trial)} for trial in trials]
        call("POST", f"/{name}/observe", {"observations": told})
    best = call("GET", f"/{name}/best")
    call("DELETE", f"/{name}")
    return loss(best["recommended" if task.noise and strategy != RANDOM else "trials"][0])


def main(url: str, seeds: str = "3", pattern: str = "") -> None:
    for title, (task, strategies) in RACES.items():
        if not re.search(pattern, title):
            continue
        for strategy in [RANDOM, {}, *strategies]:
            regrets = [max(regret(url, task, strategy, seed), FLOOR) for seed in range(int(seeds))]
            label = "random search" if strategy == RANDOM else strategy or "default"
            print(f"{title} | {label} | {statistics.geometric_mean(regrets):.3g}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
