"""Milliseconds for one tell plus one ask on a study that already holds n results."""

from __future__ import annotations

import argparse
import statistics
import time
from dataclasses import replace

import numpy as np
from optimizers import OPTIMIZERS
from problems import Document, Problem, bbob, from_pymoo, mixed


def cases() -> dict[str, tuple[Problem, int]]:
    d6 = bbob("d6", 17, 6, 0)
    return {
        "n50-d6": (d6, 50),
        "n200-d10": (bbob("d10", 17, 10, 0), 200),
        "n200-d50": (bbob("d50", 14, 50, 0), 200),
        "n1000-d10": (bbob("d10", 17, 10, 0), 1000),
        "n100-batch8": (replace(d6, batch=8), 100),
        "n100-pending32": (replace(d6, workers=32), 100),
        "n100-mixed": (mixed(bbob("d8", 13, 8, 0), integers=2, categories=3), 100),
        "n100-constrained": (from_pymoo("g9", "g9", 0, 0.0), 100),
        "n100-3objectives": (
            from_pymoo("m3", "dtlz2", 0, 0.0, {"n_var": 6}, reference=[1.1] * 3),
            100,
        ),
    }


def draw(parameter: Document, rng: np.random.Generator) -> float | int | str:
    if "values" in parameter:
        values: list[float | str] = parameter["values"]
        return values[rng.integers(len(values))]
    if parameter["type"] == "int":
        return int(rng.integers(parameter["min"], parameter["max"] + 1))
    return float(rng.uniform(parameter["min"], parameter["max"]))


def measure(name: str, problem: Problem, n: int, rounds: int) -> tuple[float, float, float]:
    """Seconds for the first ask after loading, then the median and mean of the rounds.

    A round has no idle time in it, so work moved from ask to tell or to the background counts.
    """
    rng = np.random.default_rng(0)
    points = [{p["name"]: draw(p, rng) for p in problem.parameters} for _ in range(n)]
    optimizer = OPTIMIZERS[name](problem, 0)
    optimizer.load([(p, problem.evaluate(p)) for p in points])
    started = time.perf_counter()
    pending = optimizer.ask(max(problem.batch, problem.workers))
    first, times = time.perf_counter() - started, []
    for _ in range(rounds):
        results = [(h, problem.evaluate(p)) for h, p in pending[: problem.batch]]
        started = time.perf_counter()
        for handle, values in results:
            optimizer.tell(handle, values)
        pending = pending[problem.batch :] + optimizer.ask(problem.batch)
        times.append(time.perf_counter() - started)
    return first, statistics.median(times), statistics.mean(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optimizers", nargs="+", choices=OPTIMIZERS)
    parser.add_argument("--only", nargs="*", choices=cases(), metavar="CASE")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    print(f"{'case':18}{'optimizer':12}{'first ms':>11}{'median ms':>11}{'mean ms':>11}")
    for case, (problem, n) in cases().items():
        if options.only and case not in options.only:
            continue
        for name in options.optimizers:
            figures = measure(name, problem, n, options.rounds)
            print(f"{case:18}{name:12}" + "".join(f"{s * 1e3:11.1f}" for s in figures), flush=True)


if __name__ == "__main__":
    main()
