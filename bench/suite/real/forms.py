"""A problem on real data, and the ways to make several from one file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pandas as pd
from emulators import (
    BlackBox,
    Measurements,
    blended,
)

Emulator = Callable[[Measurements], BlackBox]
Instances = list[Callable[[], BlackBox]]

# Data that `tune` never sees, on which its constants are confirmed.
HELD_OUT = "held-out"


@dataclass(frozen=True)
class Form:
    """Seeds take a form through its instances, such as the substrates of a reaction."""

    group: str
    name: str
    budget: int
    instances: Instances
    batch: int = 1
    workers: int = 1
    noise: float = 0.0  # as a share of the gap from the best to the median
    constraints: int = 0  # the last results must be no more than their medians


@dataclass(frozen=True)
class Source:
    """A file, and the columns that hold its settings."""

    path: Path
    columns: slice
    total: float | None = None  # what the settings of a blend sum to

    def form(self, emulator: Emulator, *targets: str, by: str | None = None) -> Instances:
        """The whole table, or a slice for each value of the column `by`."""
        whole = read(self.path)
        parts = [part for _, part in whole.groupby(by)] if by else [whole]
        return [partial(self.emulate, part, emulator, targets) for part in parts]

    def without_each(self, emulator: Emulator, target: str) -> Instances:
        """The blends that lack one ingredient, for each in turn."""
        whole = read(self.path)
        parts = [whole[whole[name] == 0] for name in whole.columns[self.columns]]
        return [partial(self.emulate, part, emulator, [target]) for part in parts if len(part) > 40]

    def halves(self, emulator: Emulator, target: str) -> Instances:
        """The rows up to and from the median of one setting, for each in turn."""
        whole = read(self.path)
        numeric = whole.iloc[:, self.columns].select_dtypes("number")
        sides = [
            side(column.median())
            for _, column in numeric.items()
            for side in (column.le, column.ge)
        ]
        return [
            partial(self.emulate, whole[side], emulator, [target])
            for side in sides
            if not side.all()
        ]

    def emulate(self, part: pd.DataFrame, emulator: Emulator, targets: Sequence[str]) -> BlackBox:
        box = emulator(Measurements.of(part, list(part.columns[self.columns]), targets))
        return blended(box, self.total) if self.total and box.rows is None else box


@cache
def read(path: Path) -> pd.DataFrame:
    """With names that expressions can use, and with the columns that some files lack."""
    whole = pd.read_csv(path, encoding="utf-8-sig").rename(
        columns=lambda name: re.sub(r"\W.*", "", name).lower()
    )
    whole = whole.rename(columns={"yield": "percent"})
    if path.name.startswith("taskset"):
        whole[["beta1", "beta2"]] = 1 - whole[["beta1", "beta2"]]
        curves = whole.filter(like="valid_").fillna(1e6).clip(upper=1e6)
        return whole.iloc[:, :8].assign(
            least=curves.iloc[:, 1:].min(axis=1), last=curves.iloc[:, -1]
        )
    if "smiles" in whole:
        sample = whole.sample(min(len(whole), 800), random_state=0)
        atoms = ["C(?!l)", "c", "N", "n", "[Oo]", "[Ss]", "F|Cl|Br|I", "=", r"\d", r"\("]
        counts = pd.DataFrame(
            {f"count{i}": sample["smiles"].str.count(atom) for i, atom in enumerate(atoms)}
        )
        return pd.concat(
            [counts, sample.select_dtypes("number").iloc[:, 0].rename("value")], axis=1
        )
    return whole
