"""Stand-ins for an experiment: from rows of settings to a column for each result."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Axis:
    """As in the suite's `axis.rs`. A category or an ordinal is the index of its value."""

    kind: str
    min: float
    max: float

    def scaled(self, values: Array) -> Array:
        """From 0 to 1 on the axis's own scale."""
        if self.kind.startswith("log"):
            return np.asarray(np.log(values / self.min) / np.log(self.max / self.min))
        return (values - self.min) / (self.max - self.min)

    def at(self, shares: Array) -> Array:
        """The legal values at these quantiles."""
        margin = 0.0 if self.kind in ("float", "log") else 0.5
        low, high = self.min - margin, self.max + margin
        is_log = self.kind.startswith("log")
        values = low * (high / low) ** shares if is_log else low + shares * (high - low)
        return np.clip(values.round() if margin else values, self.min, self.max)


@dataclass(frozen=True)
class BlackBox:
    axes: list[Axis]
    evaluate: Callable[[Array], Array]
    is_blend: bool = False  # the settings sum to 1
    rows: Array | None = field(default=None, repr=False)  # the only settings that may be chosen


@dataclass(frozen=True)
class Measurements:
    """Distinct settings, and the mean of each result there."""

    settings: pd.DataFrame
    results: Array

    @staticmethod
    def of(table: pd.DataFrame, inputs: Sequence[str], targets: Sequence[str]) -> Measurements:
        """A target is an expression in the columns, to be minimised. Constant inputs go."""
        inputs = [name for name in inputs if table[name].nunique() > 1]
        results = pd.concat([table.eval(target) for target in targets], axis=1, ignore_index=True)
        means = results.groupby([table[name] for name in inputs]).mean()
        return Measurements(means.index.to_frame(index=False), means.to_numpy(dtype=float))

    def coded(self, numeric: str) -> tuple[list[Axis], Array]:
        """The axes and the settings on them. `numeric` is the kind that columns of numbers get."""
        axes, columns = [], []
        for _, column in self.settings.items():
            kind = numeric if pd.api.types.is_numeric_dtype(column) else "category"
            is_listed = kind in ("category", "ordinal")
            values = pd.factorize(column, sort=True)[0] if is_listed else column.to_numpy()
            axes.append(Axis(kind, float(values.min()), float(values.max())))
            columns.append(values)
        return axes, np.column_stack(columns).astype(float)


def features(axes: list[Axis], x: Array) -> Array:
    """Two different categories are as far apart as 0.7 of a range."""
    return np.column_stack(
        [
            0.5 * (values[:, None] == np.arange(axis.max + 1))
            if axis.kind == "category"
            else axis.scaled(values)
            for axis, values in zip(axes, x.T, strict=True)
        ]
    )


def table(data: Measurements) -> BlackBox:
    """A factorial table. A combination that was never run counts as the worst."""
    axes, x = data.coded("ordinal")
    cells = np.empty([int(axis.max) + 1 for axis in axes] + [data.results.shape[1]])
    cells[...] = data.results.max(0)
    cells[tuple(x.T.astype(int))] = data.results
    return BlackBox(axes, lambda x: cells[tuple(x.T.astype(int))])


def nearest(data: Measurements, count: int = 1, numeric: str = "float") -> BlackBox:
    """The mean of the nearest measurements, which makes plateaus."""
    axes, x = data.coded(numeric)
    tree, ranks = KDTree(features(axes, x)), list(range(1, count + 1))
    return BlackBox(axes, lambda x: data.results[tree.query(features(axes, x), ranks)[1]].mean(1))


def candidates(data: Measurements) -> BlackBox:
    """A choice among the measured rows."""
    box = nearest(data)
    return BlackBox(box.axes, box.evaluate, rows=data.coded("float")[1])


def regression(data: Measurements, kernel: Callable[[Array], Array], ridge: float) -> BlackBox:
    """Kriging with a constant mean. `kernel` takes distances."""
    axes, x = data.coded("float")
    centres, count = features(axes, x), len(x)
    system = np.pad(
        kernel(cdist(centres, centres)) + ridge * np.eye(count), (0, 1), constant_values=1
    )
    system[count, count] = 0
    weights = np.linalg.solve(system, np.pad(data.results, ((0, 1), (0, 0))))
    return BlackBox(
        axes, lambda x: kernel(cdist(features(axes, x), centres)) @ weights[:-1] + weights[-1]
    )


def spline(data: Measurements) -> BlackBox:
    """Rough, with a cusp at each measurement."""
    return regression(data, np.negative, 0.1)


def smooth(data: Measurements) -> BlackBox:
    """The mean of a Matérn-3/2 process."""
    return regression(data, lambda distance: (1 + 3.5 * distance) * np.exp(-3.5 * distance), 0.03)


def blended(box: BlackBox, total: float) -> BlackBox:
    """The same with shares of a whole as its settings. The table's own sum to `total`."""
    axes = [Axis("float", 0, 1)] * len(box.axes)
    return BlackBox(axes, lambda x: box.evaluate(total * x), is_blend=True)


@cache
def network(folder: Path) -> tuple[Any, dict[str, dict[str, int]]]:
    """One of YAHPO Gym's networks, and its code for each label."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    return session, json.loads((folder / "encoding.json").read_text())


def yahpo(
    folder: Path,
    labels: dict[str, str],
    numbers: list[Axis | float],
    results: Callable[[Array], Array],
) -> BlackBox:
    """`numbers` has the network's inputs in order: an axis to search, or a value to hold."""
    session, codes = network(folder)
    coded = np.array([[codes[key][label] for key, label in labels.items()]], np.int32)
    free = [place for place, number in enumerate(numbers) if isinstance(number, Axis)]
    held = np.array([[0 if isinstance(number, Axis) else number for number in numbers]], np.float32)

    def evaluate(x: Array) -> Array:
        inputs = held.repeat(len(x), 0)
        inputs[:, free] = x
        outputs = session.run(None, {"x_cat": coded.repeat(len(x), 0), "x_cont": inputs})[0]
        return results(outputs.astype(float))

    return BlackBox([number for number in numbers if isinstance(number, Axis)], evaluate)
