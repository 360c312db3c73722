"""Problems of tuning a model, on other tasks than the yardstick's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from emulators import (
    Array,
    Axis,
    nearest,
    network,
    yahpo,
)
from forms import HELD_OUT, Form, Instances, Source

CHECKED_TASKS = {"3945", "167168", "189873", "168330", "12", "1501"}
NETWORK = [
    Axis("log_int", 16, 512),
    Axis("log", 1e-4, 0.1),
    Axis("float", 0.1, 0.99),
    Axis("float", 1e-5, 0.1),
    Axis("int", 1, 5),
    Axis("log_int", 64, 1024),
    Axis("float", 0, 1),
]
TREES = [
    Axis("log_int", 7, 2981),
    Axis("log", 1e-3, 1),
    Axis("log", 5e-5, 7.38),
    Axis("log", 1e-3, 1096),
    Axis("log", 1e-3, 1096),
    Axis("float", 0.1, 1),
    Axis("int", 1, 15),
    Axis("log", 2.72, 148),
    Axis("float", 0.01, 1),
    Axis("float", 0.01, 1),
]


def columns(*signed: int) -> Callable[[Array], Array]:
    """These outputs of a network, counted from 1, and negated where the number is."""
    return lambda outputs: np.sign(signed) * outputs[:, np.abs(signed) - 1]


def tuning(data: Path) -> Iterator[Form]:
    lcbench, xgboost = data / "yahpo/lcbench", data / "yahpo/rbv2_xgboost"
    # Among the outputs of LCBench's network, and then the last two among XGBoost's.
    seconds, accuracy, entropy, hits, training = 1, -2, 3, -1, 7

    def tasks(folder: Path, key: str) -> list[str]:
        return [task for task in network(folder)[1][key] if task not in {"#na#", *CHECKED_TASKS}]

    def networks(chosen: list[str], *outputs: int, epochs: int = 52) -> Instances:
        numbers: list[Any] = [epochs, *NETWORK]
        return [
            partial(yahpo, lcbench, {"OpenML_task_id": task}, numbers, columns(*outputs))
            for task in chosen
        ]

    def trees(chosen: list[str], *outputs: int, held: dict[int, float] | None = None) -> Instances:
        labels = {"booster": "gbtree", "num.impute.selected.cpo": "impute.mean"}
        # No dropout of trees, all of the data, ten folds.
        numbers: list[Any] = [(held or {}).get(i, axis) for i, axis in enumerate(TREES)] + [
            0,
            0,
            1,
            10,
        ]
        return [
            partial(yahpo, xgboost, {"task_id": task} | labels, numbers, columns(*outputs))
            for task in chosen
        ]

    def optimizers(number: int) -> Instances:
        source = Source(data / f"taskset_{number}.csv.gz", slice(8))
        return source.form(partial(nearest, numeric="log"), "least") + source.form(
            partial(nearest, numeric="log"), "last"
        )

    nets, boosted = tasks(lcbench, "OpenML_task_id"), tasks(xgboost, "task_id")
    spared_nets, spared_trees = nets[::3], boosted[::3]
    nets, boosted = (
        [t for t in nets if t not in spared_nets],
        [t for t in boosted if t not in spared_trees],
    )
    form = partial(Form, "networks")
    for part in range(4):
        yield form(f"network-{part}", 40, networks(nets[part::4], accuracy))
    yield form("network-batches", 40, networks(nets, accuracy), batch=4)
    yield form("network-workers", 40, networks(nets[::-1], accuracy), workers=4)
    yield form("network-short", 30, networks(nets, accuracy, epochs=12), noise=0.02)
    yield form("network-entropy", 40, networks(nets[::2], entropy), batch=4)
    yield form("optimizer", 40, optimizers(0) + optimizers(5))
    form = partial(Form, "trees")
    for part in range(3):
        yield form(f"trees-{part}", 50, trees(boosted[part::6], hits))
    yield form("trees-workers", 50, trees(boosted[3::6], hits), workers=4)
    yield form("trees-batches", 48, trees(boosted[4::6], hits), batch=6, noise=0.02)
    yield form(
        "trees-of-five",
        30,
        trees(boosted[5::6], hits, held={2: 1e-3, 3: 1, 4: 1e-2, 8: 0.8, 9: 0.8}),
    )
    form = partial(Form, "several")
    yield form("network-and-time", 40, networks(nets[::3], accuracy, seconds))
    yield form("trees-if-quick", 48, trees(boosted[::12], hits, training), batch=4, constraints=1)
    form = partial(Form, HELD_OUT)
    yield form("network-new", 40, networks(spared_nets, accuracy))
    yield form("network-new-batches", 40, networks(spared_nets, accuracy), batch=4)
    yield form("network-new-workers", 40, networks(spared_nets[::-1], accuracy), workers=4)
    yield form("trees-new", 50, trees(spared_trees[::2], hits))
    yield form("trees-new-workers", 50, trees(spared_trees[1::2], hits), workers=4)
    yield form("optimizer-new", 40, optimizers(8))
