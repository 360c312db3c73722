"""Compare one optimizer's recorded runs with each peer's, as Markdown tables."""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from problems import Array, Document, Problem
from record import read
from suites import SUITES

Curves = dict[str, Array]  # optimizer -> regret after each evaluation


def regret_curves(problem: Problem, runs: list[Document]) -> Curves:
    """Geometric mean over seeds of regret plus a floor, so that a needless digit wins nothing.

    The floor is the problem's tolerance, or a thousandth of random search's final regret.
    Having no feasible point yet counts as the worst feasible result that random search saw.
    """
    scores = defaultdict(list)
    for run in runs:
        if run["problem"] == problem.name:
            scores[run["optimizer"]].append(np.array(run["curve"], dtype=float))
    worst = np.nanmax(scores["random"])
    regrets = {
        name: np.maximum(np.nan_to_num(np.array(rows), nan=worst) - problem.optimum, 0)
        for name, rows in scores.items()
    }
    floor = problem.tolerance or 1e-3 * np.median(regrets["random"][:, -1])
    return {name: np.exp(np.log(r + floor).mean(0)) for name, r in regrets.items()}


def saving(ours: Array, theirs: Array) -> float:
    """How many times fewer evaluations reach the level that the worse of the two ends at."""
    level = max(ours[-1], theirs[-1])
    return (int(np.argmax(theirs <= level)) + 1) / (int(np.argmax(ours <= level)) + 1)


def compare(subject: str, table: dict[str, Curves]) -> dict[str, tuple[float, float, float, int]]:
    """Per peer: mean regret ratio, worst regret ratio, mean saving, problems compared."""
    pairs = defaultdict(list)
    for curves in table.values():
        peers = {name: c for name, c in curves.items() if name != subject}
        peers["best peer"] = min(peers.values(), key=lambda c: c[-1])
        for name, theirs in peers.items():
            ours = curves[subject]
            pairs[name].append((np.clip(ours[-1] / theirs[-1], 0.1, 10), saving(ours, theirs)))
    summary = {}
    for name, rows in pairs.items():
        ratio, saved = np.exp(np.log(rows).mean(0))
        summary[name] = (ratio, max(r[0] for r in rows), saved, len(rows))
    return summary


def tabulate(subject: str, suite: str, files: list[Path]) -> dict[str, Curves]:
    """The curves of each problem that the subject ran, from these files and the recorded ones."""
    recorded = (Path(__file__).parent / "results").glob("*.jsonl")
    paths = {path.resolve() for path in [*recorded, *files]}
    runs = [run for path in sorted(paths) for run in read(path)]
    table = {p.name: regret_curves(p, runs) for p in SUITES[suite]()}
    if not any(subject in curves for curves in table.values()):
        raise SystemExit(f"no runs of {subject}: name a file from record.py, or another --subject")
    return {name: curves for name, curves in table.items() if subject in curves}


def markdown(rows: list[list[str]]) -> str:
    """A table under its first row, padded so that it also reads well in a terminal."""
    first, *widths = (max(4, *map(len, column)) for column in zip(*rows, strict=True))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in widths)]
    padded = [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [padded[0], rule, *padded[1:]])


def regret_table(subject: str, table: dict[str, Curves]) -> str:
    peers = sorted({name for curves in table.values() for name in curves} - {subject})
    rows = [["Final regret", subject, *peers, "to best peer"]]
    for problem, curves in table.items():
        finals = {name: curve[-1] for name, curve in curves.items()}
        cells = {name: f"{float(f'{final:.3g}'):g}" for name, final in finals.items()}
        winner = min(finals, key=finals.__getitem__)
        cells[winner] = f"**{cells[winner]}**"
        ratio = finals[subject] / min(finals[name] for name in peers if name in finals)
        rows.append([problem, *(cells.get(name, "") for name in [subject, *peers]), f"{ratio:.2f}"])
    return markdown(rows)


def summary_table(subject: str, table: dict[str, Curves]) -> str:
    rows = [[f"{subject} against", "Regret", "Worst", "Saving", "Problems"]]
    for name, (*ratios, count) in compare(subject, table).items():
        rows.append([name, *(f"{ratio:.2f}" for ratio in ratios), str(count)])
    return markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="runs besides those in results/")
    parser.add_argument("--subject", default="asktell")
    parser.add_argument("--suite", choices=SUITES, default="first")
    parser.add_argument("--plot", type=Path, help="draw the convergence plots into this SVG or PNG")
    options = parser.parse_args()
    for path in options.files:
        if not path.is_file():
            parser.error(f"no such file: {path}")
    table = tabulate(options.subject, options.suite, options.files)
    print(regret_table(options.subject, table), summary_table(options.subject, table), sep="\n\n")
    if options.plot:
        from plot import draw  # matplotlib is slow to import

        draw(options.subject, table, options.plot)


if __name__ == "__main__":
    main()
