"""Problems made of other people's measurements: laboratory campaigns and model tuning."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from problems import (
    Array,
    BlackBox,
    Document,
    Point,
    Problem,
    Values,
    box,
    data_file,
    deferred,
    log_float,
    vector,
)
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

# The best known and the median result of each problem.
LEVELS = {
    "dye-lasers": (-1.93842974, -0.0353144908),
    "band-gaps": (1.5249, 3.0791),
    "lipid-particles": (-0.201898197, -0.0313158766),
    "catalyst-3496": (0.340246, 0.407),
    "solar-blend": (0.001622641, 0.177806062),
    "alkox": (-87.458046, -12.7932135),
    "hplc": (-2065.65551, -323.819153),
    "fullerenes": (-0.951477762, -0.864663324),
    "snar": (0.246417452, 1.43710584),
    "flow-suzuki-i": (-89.5918278, -14.9096896),
    "network-3945": (0.341682434, 9.74062729),
    "network-167168": (10.5734406, 55.7833824),
    "network-189873": (0.759368896, 99.3667494),
    "network-168330": (23.2798691, 45.8071518),
    "trees-12": (1.15070939, 12.4579489),
    "trees-1501": (3.75221968, 41.7343438),
    "cells-cifar10": (5.53, 9.32),
}
# A result within this share of the gap between those two ties with the best.
TIE = 0.01


def read(file: str, inputs: int, target: str, sign: int) -> tuple[pd.DataFrame, Array]:
    """The distinct settings, and the mean result of each, to be minimised."""
    table = pd.read_csv(data_file(file))
    means = table.groupby(list(table.columns[:inputs]))[target].mean().reset_index()
    return means.iloc[:, :inputs], sign * means[target].to_numpy()


def lookup(file: str, inputs: int, target: str, sign: int) -> BlackBox:
    """A full factorial table."""
    x, y = read(file, inputs, target, sign)
    parameters: list[Document] = [
        {
            "name": c,
            "type": "ordinal" if pd.api.types.is_numeric_dtype(x[c]) else "categorical",
            "values": sorted(x[c].unique().tolist()),
        }
        for c in x
    ]
    results = dict(zip(map(tuple, x.values.tolist()), y, strict=True))
    return parameters, lambda p: {"f0": float(results[tuple(p[c] for c in x)])}


def blend(file: str, inputs: int, target: str, sign: int) -> BlackBox:
    """The measured blend nearest to the given proportions."""
    x, y = read(file, inputs, target, sign)
    tree = KDTree(x.to_numpy())

    def evaluate(point: Point) -> Values:
        parts = vector(point, inputs) + 1e-9
        return {"f0": float(y[tree.query(parts / parts.sum())[1]])}

    return box([0] * inputs, [1] * inputs), evaluate


def surface(file: str, inputs: int, target: str, sign: int) -> BlackBox:
    """A smoothing spline through scattered measurements."""
    x, y = read(file, inputs, target, sign)
    parameters: list[Document] = [
        {"name": c, "type": "float", "min": float(x[c].min()), "max": float(x[c].max())}
        if pd.api.types.is_numeric_dtype(x[c])
        else {"name": c, "type": "categorical", "values": sorted(x[c].unique().tolist())}
        for c in x
    ]

    def encode(point: Point) -> Array:
        return np.concatenate(
            [
                [(point[p["name"]] - p["min"]) / (p["max"] - p["min"])]
                if p["type"] == "float"
                else [0.5 * (point[p["name"]] == v) for v in p["values"]]
                for p in parameters
            ]
        )

    spline = RBFInterpolator(
        [encode(row) for row in x.to_dict("records")], y, kernel="linear", smoothing=0.1
    )
    return parameters, lambda p: {"f0": float(spline(encode(p)[None])[0])}


def yahpo(scenario: str, labels: dict[str, str]) -> Callable[[list[Any]], Array]:
    """YAHPO Gym's network, which was fitted to many real training runs: numbers to metrics."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(data_file(f"yahpo/{scenario}/model.onnx"), options)
    codes = json.loads(data_file(f"yahpo/{scenario}/encoding.json").read_text())
    coded = np.array([[codes[key][label] for key, label in labels.items()]], np.int32)

    def predict(numbers: list[Any]) -> Array:
        inputs = {"x_cat": coded, "x_cont": np.array([numbers], np.float32)}
        return np.array(session.run(None, inputs)[0][0], dtype=float)

    return predict


def number(name: str, low: float, high: float, kind: str = "float", log: bool = False) -> Document:
    return {"name": name, "type": kind, "min": low, "max": high} | ({"scale": "log"} if log else {})


EPOCHS = 52
NETWORK = [
    number("batch_size", 16, 512, "int", log=True),
    log_float("learning_rate", 1e-4, 0.1),
    number("momentum", 0.1, 0.99),
    number("weight_decay", 1e-5, 0.1),
    number("num_layers", 1, 5, "int"),
    number("max_units", 64, 1024, "int", log=True),
    number("max_dropout", 0, 1),
]
TREES = [
    number("nrounds", 7, 2981, "int", log=True),
    log_float("eta", 1e-3, 1),
    log_float("gamma", 5e-5, 7.38),
    log_float("lambda", 1e-3, 1096),
    log_float("alpha", 1e-3, 1096),
    number("subsample", 0.1, 1),
    number("max_depth", 1, 15, "int"),
    log_float("min_child_weight", 2.72, 148),
    number("colsample_bytree", 0.01, 1),
    number("colsample_bylevel", 0.01, 1),
]


def network(task: str) -> BlackBox:
    """LCBench: the validation error in per cent after the last epoch."""
    predict = yahpo("lcbench", {"OpenML_task_id": task})

    def evaluate(point: Point) -> Values:
        return {"f0": 100 - float(predict([EPOCHS, *(point[p["name"]] for p in NETWORK)])[1])}

    return NETWORK, evaluate


def trees(task: str) -> BlackBox:
    """XGBoost: the error in per cent."""
    labels = {"task_id": task, "booster": "gbtree", "num.impute.selected.cpo": "impute.mean"}
    predict = yahpo("rbv2_xgboost", labels)
    fixed = [0, 0, 1.0, 10]  # no dropout of trees, all of the data, ten folds

    def evaluate(point: Point) -> Values:
        return {"f0": 100 * (1 - float(predict([*(point[p["name"]] for p in TREES), *fixed])[0]))}

    return TREES, evaluate


def problem(
    name: str, budget: int, model: Callable[..., BlackBox], *source: Any, **options: Any
) -> Problem:
    best, median = LEVELS[name]
    options |= {"tolerance": TIE * (median - best), "blend": model is blend}
    return deferred(name, lambda: model(*source), budget, best, **options)


@cache
def suite() -> list[Problem]:
    return [
        problem("dye-lasers", 60, lookup, "olympus/dye_lasers.csv", 3, "fluo_rate", -1, batch=4),
        problem("band-gaps", 25, lookup, "olympus/perovskites.csv", 3, "hse_gap", 1),
        problem("lipid-particles", 24, lookup, "olympus/lnp3.csv", 5, "drug_loading", -1, batch=4),
        problem(
            "catalyst-3496", 50, blend, "olympus/oer_plate_3496.csv", 6, "overpotential", 1, batch=5
        ),
        problem("solar-blend", 40, blend, "olympus/photo_pce10.csv", 4, "degradation", 1),
        problem("alkox", 40, surface, "olympus/alkox.csv", 4, "conversion", -1),
        problem("hplc", 50, surface, "olympus/hplc.csv", 6, "peak_area", -1),
        problem("fullerenes", 20, surface, "olympus/fullerenes.csv", 3, "product", -1),
        problem("snar", 20, surface, "olympus/snar.csv", 4, "impurity", 1),
        problem("flow-suzuki-i", 30, surface, "olympus/suzuki_i.csv", 4, "yield", -1),
        problem("network-3945", 40, network, "3945"),
        problem("network-167168", 40, network, "167168"),
        problem("network-189873", 40, network, "189873", workers=4),
        problem("network-168330", 40, network, "168330", batch=4),
        problem("cells-cifar10", 50, lookup, "nasbench201.csv.gz", 6, "metric_error", 1),
        problem("trees-12", 50, trees, "12"),
        problem("trees-1501", 50, trees, "1501", workers=4),
    ]
