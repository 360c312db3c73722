"""Times q-EI, the Knowledge Gradient, Thompson sampling and MCMC in asktell and in BoTorch.

Both start from the same 100 results in 6 dimensions with no earlier fit, and are timed until they
have their suggestion. BoTorch gets the same sample counts, and one untimed run to compile and load.

    pip install "botorch[fully-bayesian]"
    asktell serve &                            # or set ASKTELL_URL
    taskset -c 0 python bench/botorch_speed.py [--repeats 3]
"""

import argparse
import json
import os
import statistics
import time
import urllib.request
import uuid
import warnings
from collections.abc import Callable
from typing import Any

import torch
from botorch.acquisition import LogExpectedImprovement, qKnowledgeGradient, qLogExpectedImprovement
from botorch.acquisition.thompson_sampling import PathwiseThompsonSampling
from botorch.fit import fit_fully_bayesian_model_nuts, fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.fully_bayesian import FullyBayesianSingleTaskGP
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from botorch.test_functions import Hartmann
from gpytorch.mlls import ExactMarginalLogLikelihood

RESULTS, WIDTH, BATCH = 100, 6, 4
URL = os.environ.get("ASKTELL_URL", "http://127.0.0.1:8080")


def results(seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    torch.manual_seed(seed)
    x = torch.rand(RESULTS, WIDTH, dtype=torch.double)
    return x, Hartmann(noise_std=0.05, negate=True)(x).unsqueeze(-1)


def fitted(x: torch.Tensor, y: torch.Tensor) -> Any:
    model = SingleTaskGP(x, y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def maximize(acquisition: Any, count: int = 1) -> None:
    bounds = torch.tensor([[0.0] * WIDTH, [1.0] * WIDTH], dtype=torch.double)
    # Screening all points at once makes the Knowledge Gradient's fantasies take gigabytes.
    options = {"init_batch_limit": 32}
    optimize_acqf(acquisition, bounds, q=count, num_restarts=4, raw_samples=320, options=options)


def qei(x: torch.Tensor, y: torch.Tensor) -> None:
    sampler = SobolQMCNormalSampler(torch.Size([128]))
    maximize(qLogExpectedImprovement(fitted(x, y), y.max(), sampler=sampler), BATCH)


def knowledge_gradient(x: torch.Tensor, y: torch.Tensor) -> None:
    maximize(qKnowledgeGradient(fitted(x, y), num_fantasies=56))


def thompson(x: torch.Tensor, y: torch.Tensor) -> None:
    maximize(PathwiseThompsonSampling(fitted(x, y)))


def mcmc(x: torch.Tensor, y: torch.Tensor) -> None:
    y = (y - y.mean()) / y.std()
    model = FullyBayesianSingleTaskGP(x, y)
    fit_fully_bayesian_model_nuts(
        model, max_tree_depth=5, warmup_steps=48, num_samples=32, thinning=4, disable_progbar=True
    )
    maximize(LogExpectedImprovement(model, y.max()))


Peer = Callable[[torch.Tensor, torch.Tensor], None]
METHODS: list[tuple[str, dict[str, str], int, Peer]] = [
    (f"q-EI, {BATCH} points", {"batch": "qei"}, BATCH, qei),
    ("Knowledge Gradient", {"acquisition": "kg"}, 1, knowledge_gradient),
    ("Thompson sampling", {"acquisition": "thompson"}, 1, thompson),
    ("MCMC", {"inference": "mcmc"}, 1, mcmc),
]


def send(method: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"{URL}/v1/studies{path}", data, method=method)
    with urllib.request.urlopen(request) as response:
        return json.loads(response.read() or "null")


def time_asktell(strategy: dict[str, str], count: int, x: torch.Tensor, y: torch.Tensor) -> float:
    name, names = f"speed-{uuid.uuid4().hex}", [f"x{k}" for k in range(WIDTH)]
    parameters = [{"name": name, "type": "float", "min": 0, "max": 1} for name in names]
    definition = {"parameters": parameters, "objectives": [{"name": "y", "goal": "maximize"}]}
    send("POST", "", {"name": name, "strategy": strategy, "seed": 0, **definition})
    rows = [
        {"parameters": dict(zip(names, point, strict=True)), "value": value}
        for point, [value] in zip(x.tolist(), y.tolist(), strict=True)
    ]
    send("POST", f"/{name}/observe", {"observations": rows})
    start = time.perf_counter()
    trials = send("POST", f"/{name}/suggest", {"count": count})["trials"]
    elapsed = time.perf_counter() - start
    send("DELETE", f"/{name}")
    if [trial["source"] for trial in trials] != ["model"] * count:
        raise RuntimeError(f"the model did not choose {trials}")
    return elapsed


def time_botorch(peer: Peer, x: torch.Tensor, y: torch.Tensor) -> float:
    start = time.perf_counter()
    peer(x, y)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Times four methods in asktell and in BoTorch.")
    parser.add_argument("--repeats", type=int, default=3)
    studies = [results(seed) for seed in range(parser.parse_args().repeats)]
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    print("| Method | asktell (ms) | BoTorch (ms) | Ratio |\n|---|--:|--:|--:|")
    for label, strategy, count, peer in METHODS:
        peer(*studies[0])
        ours = statistics.median(time_asktell(strategy, count, *study) for study in studies)
        theirs = statistics.median(time_botorch(peer, *study) for study in studies)
        print(
            f"| {label} | {1e3 * ours:.1f} | {1e3 * theirs:.0f} | {theirs / ours:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
