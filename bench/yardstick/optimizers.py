"""One ask/tell face over asktell and its peers, each on its default settings."""

from __future__ import annotations

import http.client
import json
import logging
import os
import uuid
import warnings
from collections.abc import Callable
from typing import Any, Protocol
from urllib.parse import urlsplit

import numpy as np
from problems import Array, Document, Point, Problem, Values

warnings.filterwarnings("ignore")


class Optimizer(Protocol):
    def ask(self, count: int) -> list[tuple[object, Point]]:
        """New points, each with the handle that `tell` takes."""

    def tell(self, handle: Any, values: Values) -> None:
        """The result of a point from `ask`."""

    def load(self, history: list[tuple[Point, Values]]) -> None:
        """Results from elsewhere."""


class Asktell:
    """The service at $ASKTELL_URL, over one kept-alive connection."""

    def __init__(self, problem: Problem, seed: int) -> None:
        url = urlsplit(os.environ.get("ASKTELL_URL", "http://127.0.0.1:8080"))
        self.connection = http.client.HTTPConnection(url.netloc, timeout=300)
        objectives: list[Document] = [{"name": o, "goal": "minimize"} for o in problem.objectives]
        for objective, worst in zip(objectives, problem.reference, strict=False):
            objective["threshold"] = worst
        study = {
            "name": uuid.uuid4().hex,
            "parameters": problem.parameters,
            "objectives": objectives,
            "seed": seed,
        } | json.loads(os.environ.get("ASKTELL_STUDY", "{}"))
        if problem.outcomes:
            study["outcome_constraints"] = [f"{g} <= 0" for g in problem.outcomes]
        if problem.blend:
            study["constraints"] = [" + ".join(p["name"] for p in problem.parameters) + " == 1"]
        self.post("/v1/studies", study)
        self.path = f"/v1/studies/{study['name']}"

    def post(self, path: str, body: Document) -> Document:
        return self.call("POST", path, json.dumps(body))

    def get(self, route: str) -> Document:
        return self.call("GET", f"{self.path}/{route}")

    def delete(self) -> None:
        self.call("DELETE", self.path)

    def call(self, method: str, path: str, body: str | None = None) -> Document:
        self.connection.request(method, path, body, {"content-type": "application/json"})
        reply = self.connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{path}: {reply.status} {text[:300]!r}")
        return dict(json.loads(text or "{}"))

    def ask(self, count: int) -> list[tuple[object, Point]]:
        trials = self.post(f"{self.path}/suggest", {"count": count})["trials"]
        return [(t["id"], t["parameters"]) for t in trials]

    def tell(self, handle: Any, values: Values) -> None:
        self.post(f"{self.path}/observe", {"trial": handle, "values": values})

    def load(self, history: list[tuple[Point, Values]]) -> None:
        rows = [{"parameters": p, "values": v} for p, v in history]
        self.post(f"{self.path}/observe", {"observations": rows})


class Optuna:
    def __init__(self, problem: Problem, seed: int, sampler: str) -> None:
        import optuna
        from optuna import distributions as d

        optuna.logging.set_verbosity(logging.ERROR)
        self.problem, self.space, self.ordinals = problem, {}, {}
        for p in problem.parameters:
            if p["type"] == "categorical":
                self.space[p["name"]] = d.CategoricalDistribution(p["values"])
            elif p["type"] == "ordinal":
                self.ordinals[p["name"]] = p["values"]
                self.space[p["name"]] = d.IntDistribution(0, len(p["values"]) - 1)
            else:
                kind = d.IntDistribution if p["type"] == "int" else d.FloatDistribution
                self.space[p["name"]] = kind(p["min"], p["max"], log=p.get("scale") == "log")
        self.study = optuna.create_study(
            directions=["minimize"] * len(problem.objectives),
            sampler=getattr(optuna.samplers, sampler)(seed=seed),
        )

    def ask(self, count: int) -> list[tuple[object, Point]]:
        trials = [self.study.ask(self.space) for _ in range(count)]
        return [
            (t, {k: self.ordinals[k][v] if k in self.ordinals else v for k, v in t.params.items()})
            for t in trials
        ]

    def tell(self, handle: Any, values: Values) -> None:
        for g in self.problem.outcomes:
            handle.set_constraint(g, values[g])
        self.study.tell(handle, [values[o] for o in self.problem.objectives])

    def load(self, history: list[tuple[Point, Values]]) -> None:
        for point, values in history:
            self.study.enqueue_trial(point)
            self.tell(self.study.ask(self.space), values)


class Ax:
    def __init__(self, problem: Problem, seed: int) -> None:
        import torch
        from ax import ChoiceParameterConfig, Client, RangeParameterConfig

        logging.disable(logging.WARNING)
        warnings.filterwarnings("ignore")
        torch.manual_seed(seed)

        def config(p: Document) -> Any:
            if p["type"] == "categorical":
                return ChoiceParameterConfig(p["name"], p["values"], "str", is_ordered=False)
            if p["type"] == "ordinal":
                values = [float(v) for v in p["values"]]
                return ChoiceParameterConfig(p["name"], values, "float", is_ordered=True)
            bounds = (p["min"], p["max"])
            return RangeParameterConfig(p["name"], bounds, p["type"], scaling=p.get("scale"))

        self.client = Client(random_seed=seed)
        self.client.configure_experiment([config(p) for p in problem.parameters])
        thresholds = [
            f"{o} <= {r}" for o, r in zip(problem.objectives, problem.reference, strict=False)
        ]
        self.client.configure_optimization(
            ", ".join(f"-{o}" for o in problem.objectives),
            thresholds + [f"{g} <= 0" for g in problem.outcomes],
        )
        if (
            max(problem.batch, problem.workers) > 5
        ):  # else Ax refuses a sixth trial before any result
            self.client.configure_generation_strategy(
                initialization_random_seed=seed, allow_exceeding_initialization_budget=True
            )

    def ask(self, count: int) -> list[tuple[object, Point]]:
        return list(self.client.get_next_trials(count).items())

    def tell(self, handle: Any, values: Values) -> None:
        self.client.complete_trial(handle, values)

    def load(self, history: list[tuple[Point, Values]]) -> None:
        for point, values in history:
            self.tell(self.client.attach_trial(point), values)


class Egobox:
    """Continuous, one objective, one point at a time."""

    def __init__(self, problem: Problem, seed: int) -> None:
        import egobox

        self.problem = problem
        self.x: list[Array] = []
        self.y: list[list[float]] = []
        self.rng = np.random.default_rng(seed)
        self.bounds = np.array([[p["min"], p["max"]] for p in problem.parameters])
        self.egor = egobox.Egor(self.bounds.tolist(), n_cstr=problem.constraints, seed=seed)

    def ask(self, count: int) -> list[tuple[object, Point]]:
        if len(self.x) < 10:
            x = self.rng.uniform(*self.bounds.T)
        else:
            x = self.egor.suggest(np.array(self.x), np.array(self.y))[0]
        return [(x, {p["name"]: float(v) for p, v in zip(self.problem.parameters, x, strict=True)})]

    def tell(self, handle: Any, values: Values) -> None:
        self.x.append(handle)
        self.y.append([values[k] for k in ["f0", *self.problem.outcomes]])

    def load(self, history: list[tuple[Point, Values]]) -> None:
        for point, values in history:
            self.tell([point[p["name"]] for p in self.problem.parameters], values)


class Vizier:
    """Continuous and unconstrained; the service's default designer. Needs its own environment."""

    def __init__(self, problem: Problem, seed: int) -> None:
        import jax
        from vizier import algorithms, pyvizier
        from vizier._src.algorithms.designers import gp_ucb_pe

        jax.config.update("jax_enable_x64", True)
        self.vz, self.algorithms, self.count = pyvizier, algorithms, 0
        self.pending: dict[int, Any] = {}
        statement = pyvizier.ProblemStatement()
        for p in problem.parameters:
            statement.search_space.root.add_float_param(p["name"], p["min"], p["max"])
        for o in problem.objectives:
            goal = pyvizier.ObjectiveMetricGoal.MINIMIZE
            statement.metric_information.append(pyvizier.MetricInformation(o, goal=goal))
        self.designer = gp_ucb_pe.VizierGPUCBPEBandit(statement, rng=jax.random.PRNGKey(seed))

    def open(self, suggestion: Any) -> Any:
        self.count += 1
        trial = self.pending[self.count] = suggestion.to_trial(self.count)
        return trial

    def ask(self, count: int) -> list[tuple[object, Point]]:
        self.update([])
        return [(t, t.parameters.as_dict()) for t in map(self.open, self.designer.suggest(count))]

    def update(self, completed: list[Any]) -> None:
        active = self.algorithms.ActiveTrials(list(self.pending.values()))
        self.designer.update(self.algorithms.CompletedTrials(completed), active)

    def tell(self, handle: Any, values: Values) -> None:
        del self.pending[handle.id]
        self.update([handle.complete(self.vz.Measurement(values))])

    def load(self, history: list[tuple[Point, Values]]) -> None:
        for point, values in history:
            self.tell(self.open(self.vz.TrialSuggestion(point)), values)


class Hebo:
    """One objective, no constraints, nothing pending between batches. Needs its own environment."""

    def __init__(self, problem: Problem, seed: int) -> None:
        import torch
        from hebo.design_space.design_space import DesignSpace
        from hebo.optimizers.hebo import HEBO

        np.random.seed(seed)
        torch.manual_seed(seed)
        self.ordinals = {
            p["name"]: p["values"] for p in problem.parameters if p["type"] == "ordinal"
        }

        def config(p: Document) -> Document:
            if p["type"] == "categorical":
                return {"type": "cat", "categories": p["values"]}
            if p["type"] == "ordinal":
                return {"type": "int", "lb": 0, "ub": len(p["values"]) - 1}
            kind = "int" if p["type"] == "int" else "pow" if p.get("scale") == "log" else "num"
            return {"type": kind, "lb": p["min"], "ub": p["max"]}

        space = DesignSpace().parse([{"name": p["name"]} | config(p) for p in problem.parameters])
        self.hebo = HEBO(space, scramble_seed=seed)

    def ask(self, count: int) -> list[tuple[object, Point]]:
        table = self.hebo.suggest(count)
        return [
            (
                table.iloc[[i]],
                {k: self.ordinals[k][int(v)] if k in self.ordinals else v for k, v in row.items()},
            )
            for i, row in enumerate(table.to_dict("records"))
        ]

    def tell(self, handle: Any, values: Values) -> None:
        self.hebo.observe(handle, np.array([[values["f0"]]]))

    def load(self, history: list[tuple[Point, Values]]) -> None:
        raise SystemExit("HEBO is compared on sample efficiency only, not on latency")


OPTIMIZERS: dict[str, Callable[[Problem, int], Optimizer]] = {
    "asktell": Asktell,
    "optuna-gp": lambda problem, seed: Optuna(problem, seed, "GPSampler"),
    "optuna-tpe": lambda problem, seed: Optuna(problem, seed, "TPESampler"),
    "random": lambda problem, seed: Optuna(problem, seed, "RandomSampler"),
    "ax": Ax,
    "egobox": Egobox,
    "vizier": Vizier,
    "hebo": Hebo,
}
