"""Check asktell's predictions against fresh results of the real-data problems.

For each problem, regime and seed:

- cover: the share of fresh results, at random points, that lie in their 95 % `interval`;
- error: the root mean square error of their `mean`, over that of the mean of the told results;
- inside: whether the noise-free value at the first `recommended` trial lies in its `mean_interval`.

Exits with 1 if a regime misses a target.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from optimizers import Asktell
from problems import Array, Point, Problem
from record import steps
from report import markdown
from suites import add_only, chosen

SUGGESTED = 30
REGIMES = ["suggested", "30", "300", "3000"]
# Of the function's standard deviation over the space. This is 4 % of the variance: enough that a
# model which interpolates is caught, and too little to hide a poor fit inside wide intervals.
NOISE = 0.2
# With this many, chance moves a coverage of 95 % by about one point.
FRESH = 400
POOL = 6000
CACHE = Path(__file__).parents[2] / "target" / "yardstick"

MEAN_COVERAGE = (0.88, 0.99)
LEAST_COVERAGE = 0.75
MOST_ERROR = 1.1
LEAST_INSIDE = 0.9


@dataclass(frozen=True)
class Score:
    cover: float
    error: float
    inside: bool


def pool(problem: Problem) -> tuple[list[Point], Array]:
    """Random points and their noise-free values. Each seed draws from these."""
    path = CACHE / f"{problem.name}-{POOL}.json"
    if not path.exists():
        rng = np.random.default_rng(0)
        drawn = [problem.draw(rng) for _ in range(POOL)]
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([drawn, [problem.evaluate(p)["f0"] for p in drawn]]))
    points, values = json.loads(path.read_text())
    return points, np.array(values)


def measure(problem: Problem, regime: str, seed: int, noise: float) -> Score:
    points, truths = pool(problem)
    rng = np.random.default_rng(seed)
    order = rng.permutation(POOL)
    noise_sd = 0.0 if regime == "suggested" else noise * float(truths.std())
    results = truths + noise_sd * rng.standard_normal(POOL)
    study = Asktell(problem, seed)
    if regime.startswith("suggested"):
        short = replace(problem, budget=SUGGESTED, noise=noise_sd)
        told = [step.told["f0"] for step in steps(study, short, seed)]
    else:
        rows = order[FRESH : FRESH + int(regime)]
        told = results[rows].tolist()
        study.load([(points[i], {"f0": results[i]}) for i in rows])
    recommended = study.get("best")["recommended"][0]["parameters"]
    asked = [recommended, *(points[i] for i in order[:FRESH])]
    reply = study.post(f"{study.path}/predict", {"points": asked})
    study.delete()

    first, *rest = (prediction["f0"] for prediction in reply["predictions"])
    fresh = results[order[:FRESH]]
    low, high = np.array([p["interval"] for p in rest]).T
    misses = np.array([p["mean"] for p in rest]) - fresh
    least, most = first["mean_interval"]
    return Score(
        cover=float(np.mean((low <= fresh) & (fresh <= high))),
        error=float(np.linalg.norm(misses) / np.linalg.norm(fresh - np.mean(told))),
        inside=least <= problem.evaluate(recommended)["f0"] <= most,
    )


def cell(scores: list[Score]) -> str:
    cover, error = np.mean([(s.cover, s.error) for s in scores], axis=0)
    return f"{cover:4.0%} {error:5.2f} {sum(s.inside for s in scores)}/{len(scores)}"


def summary(regime: str, scores: dict[str, list[Score]]) -> list[str]:
    """A row whose last cell names the targets that were missed."""
    covers = {name: np.mean([s.cover for s in runs]) for name, runs in scores.items()}
    errors = {name: np.mean([s.error for s in runs]) for name, runs in scores.items()}
    narrowest, wrongest = min(covers, key=covers.__getitem__), max(errors, key=errors.__getitem__)
    runs = [score for problem in scores.values() for score in problem]
    cover, inside = np.mean([(s.cover, s.inside) for s in runs], axis=0)
    met = {
        "cover": MEAN_COVERAGE[0] <= cover <= MEAN_COVERAGE[1],
        "least": covers[narrowest] >= LEAST_COVERAGE,
        "error": errors[wrongest] <= MOST_ERROR,
        "inside": inside >= LEAST_INSIDE,
    }
    return [
        regime,
        f"{cover:.0%}",
        f"{covers[narrowest]:.0%} {narrowest}",
        f"{np.mean(list(errors.values())):.2f}",
        f"{errors[wrongest]:.2f} {wrongest}",
        f"{max(s.error for s in runs):.2f}",
        f"{inside:.0%}",
        " ".join(target for target, is_met in met.items() if not is_met),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_only(parser)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--regimes",
        nargs="+",
        choices=[*REGIMES, "suggested-noisy"],
        default=REGIMES,
        help=f"{SUGGESTED} suggested trials, or a number of random noisy ones",
    )
    parser.add_argument("--noise", type=float, default=NOISE, help="over the function's own sd")
    options = parser.parse_args()
    problems = chosen(["real"], options.only)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    scores = {
        regime: {p.name: [measure(p, regime, s, options.noise) for s in seeds] for p in problems}
        for regime in options.regimes
    }
    rows = [[p.name, *(cell(of[p.name]) for of in scores.values())] for p in problems]
    print(markdown([["Cover, error, inside", *scores], *rows]), end="\n\n")
    head = ["Regime", "Cover", "Least", "Error", "Most", "In one run", "Inside", "Missed"]
    summaries = [summary(regime, of) for regime, of in scores.items()]
    print(markdown([head, *summaries]))
    raise SystemExit(any(row[-1] for row in summaries))


if __name__ == "__main__":
    main()
