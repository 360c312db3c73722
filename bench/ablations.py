"""Measures what each part of the default method is worth, by running the suite without it.

Usage: python3 bench/ablations.py [OPTION ...], where options go to the suite's `run` command.
"""

import json
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "target" / "ablations"
BENCH = ["cargo", "run", "--quiet", "--locked", "--package", "asktell-bench", "--"]
FAMILIES = ["matern52", "rbf", "sheared_matern52"]
TERMS = ["quadratic", "ripples", "main_effects"]


def kernel_without(part: str) -> dict[str, object]:
    best_of, plus = ([name for name in names if name != part] for names in (FAMILIES, TERMS))
    return {"kernel": {"best_of": best_of, "plus": plus}}


STRATEGIES: dict[str, dict[str, object]] = {
    "default": {},
    "no-centre": {"initial_layout": ["inset"]},
    "no-inset": {"initial_layout": ["centre"]},
    "no-warp": {"warp": "none"},
    "no-outliers": {"outliers": "keep"},
    **{f"no-{part}": kernel_without(part) for part in FAMILIES[1:] + TERMS},
    "no-noise-discount": {"adjustments": ["exploration_margin"]},
    "no-exploration-margin": {"adjustments": ["noise_discount"]},
    "no-optimum-prior": {"weights": ["spacing"]},
    "no-spacing": {"weights": ["optimum_prior"]},
}


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    files = [FOLDER / f"{name}.jsonl" for name in STRATEGIES]
    for file, strategy in zip(files, STRATEGIES.values(), strict=True):
        subprocess.run([*BENCH, "run", file, "--strategy", json.dumps(strategy), *sys.argv[1:]], check=True)
    subprocess.run([*BENCH, "compare", *files], check=True)


if __name__ == "__main__":
    main()
