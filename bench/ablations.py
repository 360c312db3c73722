"""Measures what each part of the default method is worth, by building the suite without it.

Usage: python3 bench/ablations.py [OPTION ...], where options go to the suite's `run` command.
The last commit is copied to target/ablations and changed there.
"""

import shutil
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
FOLDER = TOP / "target" / "ablations"
FAMILY = "surrogate/family.rs"

# For each: a file of the core, some text in it, and what replaces that text.
ABLATIONS = {
    "no-warp": (FAMILY, "Hyper::normal(0.0, 1.4, -25.0, 25.0)", "Hyper::fixed(0.0)"),
    "high-noise-floor": (FAMILY, "LEAST_NOISE: f64 = -23.0", "LEAST_NOISE: f64 = -9.2"),
    "no-quadratic": (FAMILY, "parts.push(builder.trend(&numeric));", ""),
    "no-ripples": (FAMILY, "if has_ripples {", "if false {"),
    "no-main-effects": (FAMILY, "MOST_MAIN_EFFECTS: usize = 8", "MOST_MAIN_EFFECTS: usize = 0"),
    "no-rbf": (FAMILY, ", family(Shape::Rbf, false)]", "]"),
    "no-shear": (FAMILY, "MOST_SHEARED: usize = 10", "MOST_SHEARED: usize = 0"),
    "no-strays": ("plan.rs", "allows_strays: is_auto", "allows_strays: false && is_auto"),
    "no-inset": ("suggest/choices.rs", "INSET: f64 = 0.7", "INSET: f64 = 1.0"),
    "no-guidance": ("plan.rs", "is_guided: is_auto", "is_guided: false && is_auto"),
    "no-noise-discount": ("acquisition/mod.rs", "WARINESS: f64 = 2.0", "WARINESS: f64 = 0.0"),
}


def measure(name: str) -> Path:
    """Builds the copy as it is now, and runs the suite."""
    build = ["cargo", "build", "--quiet", "--locked", "--package", "asktell-bench"]
    subprocess.run(build, cwd=FOLDER / "source", check=True, stderr=subprocess.DEVNULL)
    runs = FOLDER / f"{name}.jsonl"
    subprocess.run([bench(), "run", runs, *sys.argv[1:]], check=True)
    return runs


def bench() -> Path:
    return FOLDER / "source" / "target" / "debug" / "asktell-bench"


def main() -> None:
    archive = FOLDER / "source.tar"
    FOLDER.mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", "archive", "--output", archive, "HEAD"], cwd=TOP, check=True)
    shutil.unpack_archive(archive, FOLDER / "source")
    files = [measure("default")]
    for name, (file, old, new) in ABLATIONS.items():
        path = FOLDER / "source" / "crates" / "core" / "src" / file
        text = path.read_text()
        if text.count(old) != 1:
            sys.exit(f"{name}: {file} no longer holds {old!r} exactly once")
        path.write_text(text.replace(old, new))
        files.append(measure(name))
        path.write_text(text)
    subprocess.run([bench(), "compare", *files], check=True)


if __name__ == "__main__":
    main()
