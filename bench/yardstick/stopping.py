"""Measure what obeying asktell's stop advice saves, and what it gives up.

Each run goes on to the end of a long budget, and notes the advice on the way. The attainable gain
reaches from the best of the initial design to the best known result. A stop is early if it leaves
over 5 % of that, and more than the problem's tolerance. It is costly if the rest of the same run
did gain that much.

Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from optimizers import Asktell
from problems import Document, Problem, Values
from record import read, steps
from report import markdown
from suites import SUITES, add_only, chosen

# Times each problem's usual budget, which mostly ends before any rule could advise a stop.
STRETCH = 3
EVERY = 5

MOST_GIVEN_UP = 0.05
MOST_EARLY = 1 / 20
LEAST_SAVED = 1 / 3


@dataclass(frozen=True)
class Outcome:
    stopped: bool
    saved: float  # of the budget
    given_up: float  # of the attainable gain
    early: bool
    costly: bool


def run(problem: Problem, seed: int) -> Document:
    study = Asktell(problem, seed)
    initial = study.get("advice")["settings"]["initial_trials"]["value"]
    history: list[Values] = []
    curve, trials, advice = [], [], []
    for step in steps(study, problem, seed):
        history.append(step.truth)
        curve.append(problem.score(history))
        trials.append({"parameters": step.point, "values": step.told})
        if len(history) % EVERY == 0:
            reply = study.get("advice")
            advice.append(
                {"after": len(history), "coverage": reply.get("coverage")}
                | reply["gain"]
                | reply["stop"]
            )
    study.delete()
    record = {"problem": problem.name, "seed": seed, "initial": initial}
    return record | {"curve": curve, "advice": advice, "trials": trials}


def judge(problem: Problem, record: Document) -> Outcome:
    curve = record["curve"]
    stop = next((advice["after"] for advice in record["advice"] if advice["advised"]), None)
    if stop is None:
        return Outcome(False, 0.0, 0.0, False, False)
    start = next(score for score in curve[record["initial"] - 1 :] if score is not None)
    best = min(problem.optimum, curve[-1])
    allowed = max(MOST_GIVEN_UP * (start - best), problem.tolerance or 0.0)
    left = curve[stop - 1] - best
    return Outcome(
        stopped=True,
        saved=1 - stop / len(curve),
        given_up=left / (start - best) if left else 0.0,
        early=left > allowed,
        costly=curve[stop - 1] - curve[-1] > allowed,
    )


def row(name: str, outcomes: list[Outcome]) -> list[str]:
    counts = np.sum([(o.stopped, o.early, o.costly) for o in outcomes], axis=0)
    saved, most = np.mean([o.saved for o in outcomes]), max(o.given_up for o in outcomes)
    return [name, str(len(outcomes)), *map(str, counts), f"{saved:.0%}", f"{most:.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="keeps the runs; those already in it are skipped")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    add_only(parser)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    problems = chosen(options.suites, options.only)
    options.file.touch()
    done = {(record["problem"], record["seed"]): record for record in read(options.file)}
    outcomes: dict[str, list[Outcome]] = {problem.name: [] for problem in problems}
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for problem in problems:
            record = done.get((problem.name, seed))
            if record is None:
                record = run(replace(problem, budget=STRETCH * problem.budget), seed)
                with options.file.open("a") as file:
                    file.write(json.dumps(record, separators=(",", ":")) + "\n")
            outcomes[problem.name].append(judge(problem, record))

    suites = {
        name: [outcome for problem in suite() for outcome in outcomes.get(problem.name, [])]
        for name, suite in SUITES.items()
    }
    head = ["Runs", "Stops", "Early", "Costly", "Saved", "Most given up"]
    stopped = [row(name, of) for name, of in outcomes.items() if any(o.stopped for o in of)]
    print(markdown([["Problems with a stop", *head], *stopped]), end="\n\n")
    print(markdown([["Suite", *head], *(row(name, of) for name, of in suites.items() if of)]))
    is_rash = any(np.mean([o.early for o in of]) > MOST_EARLY for of in suites.values() if of)
    is_timid = bool(suites["bowls"]) and np.mean([o.saved for o in suites["bowls"]]) < LEAST_SAVED
    raise SystemExit(bool(is_rash or is_timid))


if __name__ == "__main__":
    main()
