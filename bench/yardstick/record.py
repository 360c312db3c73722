"""Run an optimizer over a suite and append each run's best-so-far curve to a file."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from optimizers import OPTIMIZERS, Optimizer
from problems import Document, Point, Problem, Values
from suites import SUITES, add_only, chosen


@dataclass(frozen=True)
class Step:
    point: Point
    truth: Values
    told: Values  # with the problem's noise
    ask_seconds: float


def steps(optimizer: Optimizer, problem: Problem, seed: int) -> Iterator[Step]:
    """Spends the problem's budget, and yields each result once it has been told."""
    rng = np.random.default_rng(seed)
    pending: list[tuple[object, Point]] = []
    for done in range(problem.budget):
        room = max(problem.batch, problem.workers) - len(pending)
        wanted = min(room, problem.budget - done - len(pending))
        started = time.perf_counter()
        if wanted and (problem.workers > 1 or not pending):
            pending += optimizer.ask(wanted)
        seconds = time.perf_counter() - started
        handle, point = pending.pop(rng.integers(len(pending)) if problem.workers > 1 else 0)
        truth = problem.evaluate(point)
        told = {k: v + problem.noise * rng.standard_normal() for k, v in truth.items()}
        optimizer.tell(handle, told)
        yield Step(point, truth, told, seconds)


def run(name: str, problem: Problem, seed: int) -> Document:
    history: list[Values] = []
    curve, seconds = [], 0.0
    for step in steps(OPTIMIZERS[name](problem, seed), problem, seed):
        history.append(step.truth)
        curve.append(problem.score(history))
        seconds += step.ask_seconds
    return {
        "optimizer": name,
        "problem": problem.name,
        "seed": seed,
        "ask_seconds": round(seconds, 2),
        "curve": [v if v is None else float(f"{v:.9g}") for v in curve],
    }


def read(path: Path) -> list[Document]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optimizer", choices=OPTIMIZERS)
    parser.add_argument("file", type=Path, help="runs already in it are skipped")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--suite", choices=SUITES, default="first")
    add_only(parser)
    options = parser.parse_args()
    problems = chosen([options.suite], options.only)
    options.file.touch()
    for seed in range(options.seeds):
        for problem in problems:
            done = {(r["optimizer"], r["problem"], r["seed"]) for r in read(options.file)}
            if (options.optimizer, problem.name, seed) in done:
                continue
            result = run(options.optimizer, problem, seed)
            with options.file.open("a") as file:
                file.write(json.dumps(result, separators=(",", ":")) + "\n")
            print(problem.name, seed, result["curve"][-1], f"{result['ask_seconds']} s", flush=True)


if __name__ == "__main__":
    main()
