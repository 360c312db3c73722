"""What regret on a black box is read against: its best known result, and random search."""

from __future__ import annotations

from typing import Any

import moocore
import numpy as np
from emulators import Array, BlackBox
from forms import Form

SAMPLES = 3000
RANDOM_RUNS = 200
# A result within this share of the gap from the best to the median ties with the best.
TIE = 0.01


def settings(box: BlackBox, shares: Array) -> Array:
    """The legal settings at these quantiles. Uniform shares give uniform settings."""
    if box.is_blend:
        parts = -np.log1p(-shares.clip(1e-12, 1 - 1e-12))
        return np.asarray(parts / parts.sum(1, keepdims=True))
    return np.column_stack([axis.at(u) for axis, u in zip(box.axes, shares.T, strict=True)])


def evolved(box: BlackBox, form: Form, shares: Array, results: Array, limits: Array) -> Array:
    """Adds the results of an evolution from the best of these."""
    rng = np.random.default_rng(1)
    for step in np.geomspace(0.4, 0.005, 20):
        goals = results[:, : results.shape[1] - form.constraints]
        is_broken = (results[:, goals.shape[1] :] > limits).any(1, keepdims=True)
        goals = np.where(is_broken, goals.max(0), goals)
        is_single = goals.shape[1] == 1
        leaders = (
            np.argsort(goals[:, 0])[:24]
            if is_single
            else np.flatnonzero(moocore.is_nondominated(goals))
        )
        parents = shares[rng.choice(leaders, 200)]
        moves = rng.normal(0, step, parents.shape) * (rng.random(parents.shape) < 0.5)
        offspring = (parents + moves).clip(0, 1)
        shares = np.vstack([shares, offspring])
        results = np.vstack([results, box.evaluate(settings(box, offspring))])
    return results


def describe(form: Form, box: BlackBox) -> dict[str, Any]:
    """The fields of `Instance` in the suite's `real.rs`."""
    rng = np.random.default_rng(0)
    is_table = all(axis.kind in ("category", "ordinal") for axis in box.axes)
    shares = rng.random((10 * SAMPLES if is_table else SAMPLES, len(box.axes)))
    drawn = box.evaluate(settings(box, shares) if box.rows is None else box.rows)
    objectives = drawn.shape[1] - form.constraints
    reference, limits = np.split(np.median(drawn, 0), [objectives])
    known = evolved(box, form, shares, drawn, limits) if box.rows is None else drawn

    def score(results: Array) -> float:
        goals = results[(results[:, objectives:] <= limits).all(1), :objectives]
        if objectives > 1:
            return -float(moocore.hypervolume(goals, ref=reference))
        return float(goals.min(initial=drawn[:, 0].max()))

    optimum = score(known)
    floor = TIE * ((0 if objectives > 1 else reference[0]) - optimum)
    finals = np.array([score(rng.choice(drawn, form.budget)) for _ in range(RANDOM_RUNS)])
    return {
        "axes": [vars(axis) for axis in box.axes],
        "is_blend": box.is_blend,
        "candidates": [] if box.rows is None else box.rows.tolist(),
        "reference": reference.tolist() if objectives > 1 else [],
        "limits": limits.tolist(),
        "noise": form.noise * float(np.mean(reference - known[:, :objectives].min(0))),
        "optimum": optimum,
        "baseline": {
            "ceiling": (0 if objectives > 1 else drawn[:, 0].max()) - optimum,
            "floor": floor,
            "random": float(np.exp(np.log(finals - optimum + floor).mean())),
        },
    }
