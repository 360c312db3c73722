"""Run an optimizer over a suite and append each run's best-so-far curve to a file."""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path

import numpy as np
from optimizers import OPTIMIZERS
from problems import Document, Point, Problem, Values, suite


def run(name: str, problem: Problem, seed: int) -> Document:
    rng = np.random.default_rng(seed)
    optimizer = OPTIMIZERS[name](problem, seed)
    pending: list[tuple[object, Point]] = []
    history: list[Values] = []
    curve, seconds = [], 0.0
    while len(history) < problem.budget:
        room = max(problem.batch, problem.workers) - len(pending)
        wanted = min(room, problem.budget - len(history) - len(pending))
        if wanted and (problem.workers > 1 or not pending):
            started = time.perf_counter()
            pending += optimizer.ask(wanted)
            seconds += time.perf_counter() - started
        handle, point = pending.pop(rng.integers(len(pending)) if problem.workers > 1 else 0)
        truth = problem.evaluate(point)
        history.append(truth)
        curve.append(problem.score(history))
        noisy = {k: v + problem.noise * rng.standard_normal() for k, v in truth.items()}
        optimizer.tell(handle, noisy)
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
    parser.add_argument("--only", nargs="*", choices=[p.name for p in suite()], metavar="PROBLEM")
    options = parser.parse_args()
    problems = [p.loaded() for p in suite() if not options.only or p.name in options.only]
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
