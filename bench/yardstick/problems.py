"""Benchmark problems. Each is a study document plus the black box behind it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import ioh
import moocore
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pymoo.problems import get_problem
from scipy.interpolate import RBFInterpolator

DATA_VARIABLE = "ASKTELL_BENCH_DATA"

Point = dict[str, float | int | str]
Values = dict[str, float]
Document = dict[str, Any]
Array = NDArray[np.float64]
BlackBox = tuple[list[Document], Callable[[Point], Values]]


@dataclass(frozen=True)
class Problem:
    """Objectives are `f0`, `f1`, ... (minimised); outcome constraints are `g0`, ... (<= 0)."""

    name: str
    parameters: list[Document]
    evaluate: Callable[[Point], Values]
    budget: int
    optimum: float  # best known objective, or minus the best known hypervolume
    constraints: int = 0
    reference: list[float] = field(default_factory=list)  # set for several objectives
    noise: float = 0.0
    batch: int = 1  # ask this many, then tell them all
    workers: int = 1  # keep this many pending, finish one at random
    tolerance: float | None = None  # regret below this is not worth telling apart
    blend: bool = False  # the parameters are shares of a whole; the black box rescales them
    load: Callable[[], BlackBox] | None = None  # set where a data file defines the black box

    def loaded(self) -> Problem:
        """The problem ready to run."""
        if self.load is None:
            return self
        parameters, evaluate = self.load()
        return replace(self, parameters=parameters, evaluate=evaluate, load=None)

    @property
    def objectives(self) -> list[str]:
        return [f"f{i}" for i in range(max(1, len(self.reference)))]

    @property
    def outcomes(self) -> list[str]:
        return [f"g{i}" for i in range(self.constraints)]

    def draw(self, rng: np.random.Generator) -> Point:
        """A legal point, uniform on each parameter's own scale."""
        if self.blend:
            shares = rng.dirichlet(np.ones(len(self.parameters))).tolist()
            return {p["name"]: share for p, share in zip(self.parameters, shares, strict=True)}
        return {p["name"]: draw_value(p, rng) for p in self.parameters}

    def score(self, history: list[Values]) -> float | None:
        """Best feasible noise-free result so far; None before the first feasible one."""
        rows = [
            [v[o] for o in self.objectives]
            for v in history
            if all(v[g] <= 0 for g in self.outcomes)
        ]
        if not rows:
            return None
        if self.reference:
            return -float(moocore.hypervolume(np.array(rows), ref=self.reference))
        return min(r[0] for r in rows)


def draw_value(parameter: Document, rng: np.random.Generator) -> Any:
    if "values" in parameter:
        return parameter["values"][rng.integers(len(parameter["values"]))]
    whole = parameter["type"] == "int"
    low, high = parameter["min"], parameter["max"] + whole
    if parameter.get("scale") == "log":
        value = low * (high / low) ** rng.random()
    else:
        value = rng.uniform(low, high)
    return int(np.floor(value)) if whole else float(value)


def box(low: Sequence[float], high: Sequence[float]) -> list[Document]:
    return [
        {"name": f"x{i}", "type": "float", "min": float(a), "max": float(b)}
        for i, (a, b) in enumerate(zip(low, high, strict=True))
    ]


def vector(point: Point, d: int) -> Array:
    return np.array([point[f"x{i}"] for i in range(d)], dtype=float)


def plain(
    name: str,
    f: Callable[[Array], float],
    low: Sequence[float],
    high: Sequence[float],
    budget: int,
    optimum: float,
    used: int | None = None,
    **options: Any,
) -> Problem:
    """A function of the first `used` coordinates; the others are decoys."""
    d = used or len(low)
    return Problem(
        name, box(low, high), lambda p: {"f0": float(f(vector(p, d)))}, budget, optimum, **options
    )


def bbob(name: str, function: int, d: int, budget: int, **options: Any) -> Problem:
    """A shifted and rotated function of the COCO BBOB suite, through `ioh`."""
    f = ioh.get_problem(function, 1, d)
    return plain(name, lambda x: f(x) - f.optimum.y, [-5] * d, [5] * d, budget, 0.0, **options)


def mixed(problem: Problem, integers: int, categories: int, optimum: float = 0.0) -> Problem:
    """The same BBOB problem with its first inputs made integers, then shuffled categories."""
    levels: dict[float | str, float] = dict(zip("abcde", (2.0, -4.0, 0.0, 4.0, -2.0), strict=True))
    parameters = [dict(p) for p in problem.parameters]
    for p in parameters[:integers]:
        p.update(type="int", min=-5, max=5)
    for i in range(integers, integers + categories):
        parameters[i] = {"name": f"x{i}", "type": "categorical", "values": list(levels)}
    return replace(
        problem,
        parameters=parameters,
        optimum=optimum,
        evaluate=lambda p: problem.evaluate({k: levels.get(v, v) for k, v in p.items()}),
    )


def from_pymoo(
    name: str,
    key: str,
    budget: int,
    optimum: float,
    arguments: Document | None = None,
    **options: Any,
) -> Problem:
    source = get_problem(key, **(arguments or {}))

    def evaluate(point: Point) -> Values:
        f, g = source.evaluate(vector(point, source.n_var), return_values_of=["F", "G"])
        values = {f"f{i}": float(v) for i, v in enumerate(f)}
        return values | {f"g{i}": float(v) for i, v in enumerate(g)}

    space = box(source.xl, source.xu)
    return Problem(name, space, evaluate, budget, optimum, source.n_ieq_constr, **options)


def data_file(name: str) -> Path:
    folder = os.environ.get(DATA_VARIABLE)
    if not folder or not Path(folder, name).is_file():
        raise SystemExit(
            f"a problem needs {name}: set {DATA_VARIABLE} to a folder that holds it (see "
            "bench/yardstick/README.md), or choose other problems with --only"
        )
    return Path(folder, name)


def deferred(
    name: str, load: Callable[[], BlackBox], budget: int, optimum: float, **options: Any
) -> Problem:
    """A problem that reads its files only in `loaded`, so that a report needs no data."""
    return Problem(name, [], lambda p: load()[1](p), budget, optimum, load=load, **options)


def measured(
    name: str,
    file: str,
    model: Callable[[pd.DataFrame], BlackBox],
    budget: int,
    optimum: float,
    **options: Any,
) -> Problem:
    return deferred(name, lambda: model(pd.read_csv(data_file(file))), budget, optimum, **options)


def reaction_table(table: pd.DataFrame) -> BlackBox:
    """Measured yields of a full-factorial screen. A combination never run counts as 0 %."""
    table = table.drop(columns="entry")
    columns = [c for c in table.columns[:-1] if table[c].nunique() > 1]
    parameters = [
        {
            "name": c,
            "type": "ordinal" if pd.api.types.is_numeric_dtype(table[c]) else "categorical",
            "values": sorted(table[c].unique().tolist()),
        }
        for c in columns
    ]
    yields = dict(zip(map(tuple, table[columns].values.tolist()), table["yield"], strict=True))
    return parameters, lambda p: {"f0": -float(yields.get(tuple(p[c] for c in columns), 0.0))}


def emulated(table: pd.DataFrame) -> BlackBox:
    """A smoothing spline through measurements to maximise stands in for the laboratory."""
    means = table.groupby(list(table.columns[:-1])).mean().reset_index().to_numpy()
    x, y = means[:, :-1], -means[:, -1]
    low, high = x.min(0), x.max(0)
    spline = RBFInterpolator((x - low) / (high - low), y, kernel="linear", smoothing=0.1)

    def evaluate(point: Point) -> Values:
        return {"f0": float(spline([(vector(point, len(low)) - low) / (high - low)])[0])}

    return box(low, high), evaluate


def branin(x: Array) -> float:
    valley = x[1] - 5.1 * x[0] ** 2 / (4 * np.pi**2) + 5 * x[0] / np.pi - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10)


_HARTMANN_A = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_HARTMANN_P = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann6(x: Array) -> float:
    return -float(np.dot([1, 1.2, 3, 3.2], np.exp(-(_HARTMANN_A * (x - _HARTMANN_P) ** 2).sum(1))))


def log_float(name: str, low: float, high: float) -> Document:
    return {"name": name, "type": "float", "min": low, "max": high, "scale": "log"}


def svr_diabetes(point: Point) -> Values:
    from sklearn import datasets, model_selection, svm

    x, y = datasets.load_diabetes(return_X_y=True)
    model = svm.SVR(max_iter=5000, **point)
    scores = model_selection.cross_val_score(model, x, y, cv=3, scoring="neg_mean_squared_error")
    return {"f0": -float(scores.mean())}


@cache
def suite() -> list[Problem]:
    screen: Document = {"batch": 5, "tolerance": 1.0}
    unit6 = ([0] * 6, [1] * 6)
    svr_space = [
        log_float("C", 1e-2, 1e5),
        log_float("gamma", 1e-4, 1e2),
        log_float("epsilon", 1e-2, 1e2),
        {"name": "kernel", "type": "categorical", "values": ["rbf", "sigmoid", "poly"]},
    ]
    return [
        plain("branin", branin, [-5, 0], [10, 15], 30, 0.39788735772973816),
        plain("hartmann6", hartmann6, *unit6, 60, -3.32236801),
        bbob("rosenbrock4", 8, 4, 60),
        bbob("ellipsoid5", 10, 5, 60),
        bbob("rastrigin4", 15, 4, 60),
        bbob("gallagher4", 21, 4, 60),
        bbob("powers10-batch5", 14, 10, 80, batch=5),
        plain("hartmann6-noisy", hartmann6, *unit6, 60, -3.32236801, noise=0.1),
        bbob("schaffer6-workers8", 17, 6, 64, workers=8),
        plain("hartmann6-in-30", hartmann6, [0] * 30, [1] * 30, 100, -3.32236801, used=6, batch=5),
        mixed(bbob("ridge6-mixed", 13, 6, 50), integers=2, categories=2, optimum=101.99),
        from_pymoo("pressure-vessel", "pressure_vessel", 40, 5885.3),
        from_pymoo("g9-constrained", "g9", 50, 680.63005737),
        from_pymoo("zdt1", "zdt1", 40, -0.87666667, {"n_var": 5}, reference=[1.1, 1.1]),
        from_pymoo("dtlz2", "dtlz2", 48, -0.80740122, {"n_var": 6}, reference=[1.1] * 3, batch=4),
        from_pymoo("welded-beam", "welded_beam", 40, -0.5122, reference=[40.0, 0.015]),
        measured("direct-arylation", "direct_arylation.csv", reaction_table, 50, -100.0, **screen),
        measured("aryl-amination", "aryl_amination.csv", reaction_table, 50, -99.99999, **screen),
        measured("crossed-barrel", "crossed_barrel.csv", emulated, 40, -39.8924, noise=2.0),
        Problem("svr-diabetes", svr_space, svr_diabetes, 40, 2916.6, tolerance=5.0),
    ]


@cache
def bowls() -> list[Problem]:
    """Smooth problems with one optimum, where a study should stop long before its budget."""

    def bowl(d: int, **options: Any) -> Problem:
        centre, weights = np.linspace(0.25, 0.7, d), np.linspace(1, 3, d)
        name = f"bowl{d}-noisy" if options else f"bowl{d}"
        return plain(
            name, lambda x: float(weights @ (x - centre) ** 2), [0] * d, [1] * d, 40, 0.0, **options
        )

    return [bowl(2), bowl(3), bowl(4), bowl(6), bowl(3, noise=0.01)]
