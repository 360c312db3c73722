"""Measures what each part of the default method is worth, by running the suite without it.

Usage: python3 bench/ablations.py [OPTION ...], where options go to the suite's `run` command.
"""

import json
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "target" / "ablations"
BENCH = ["cargo", "run", "--quiet", "--locked", "--package", "asktell-bench", "--"]
FAMILIES = ["matern32", "matern52", "sheared_matern52"]
TERMS = ["quadratic", "ripples", "main_effects"]
ADJUSTMENTS = ["noise_discount", "exploration_margin", "space_filling", "restarts"]
WEIGHTS = ["optimum_prior", "spacing", "plateaus"]


def without(names: list[str], part: str) -> list[str]:
    return [name for name in names if name != part]


def kernel_without(part: str) -> dict[str, object]:
    return {"kernel": {"best_of": without(FAMILIES, part), "plus": without(TERMS, part)}}


STRATEGIES: dict[str, dict[str, object]] = {
    "default": {},
    "no-centre": {"initial_layout": []},
    "no-warp": {"warp": "none"},
    "no-outliers": {"outliers": "keep"},
    **{f"no-{part}": kernel_without(part) for part in FAMILIES + TERMS},
    **{f"no-{part}": {"adjustments": without(ADJUSTMENTS, part)} for part in ADJUSTMENTS},
    **{f"no-{part}": {"weights": without(WEIGHTS, part)} for part in WEIGHTS},
}


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    files = [FOLDER / f"{name}.jsonl" for name in STRATEGIES]
    for file, strategy in zip(files, STRATEGIES.values(), strict=True):
        subprocess.run(
            [*BENCH, "run", file, "--strategy", json.dumps(strategy), *sys.argv[1:]], check=True
        )
    subprocess.run([*BENCH, "compare", *files], check=True)


if __name__ == "__main__":
    main()
