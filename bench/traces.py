"""Prints digests of what seeded studies suggest and predict, which a refactoring must keep.

Usage: python3 bench/traces.py URL > before.txt, then the same with the new build, and compare.
Digests depend on the processor, so both must come from one machine.
"""

import hashlib
import http.client
import json
import math
import random
import sys
import urllib.parse
import uuid
from typing import Any

Json = dict[str, Any]
ROUNDS = 10
TWO_GOALS = [{"name": "y", "goal": "minimize"}, {"name": "z", "goal": "maximize"}]


def floats(count: int) -> list[Json]:
    return [{"name": f"x{i}", "type": "float", "min": 0, "max": 1} for i in range(count)]


MIXED = [
    *floats(2),
    {"name": "n", "type": "int", "min": 1, "max": 9},
    {"name": "kind", "type": "categorical", "values": ["a", "b", "c"]},
]
STRATEGIES: list[Json] = [
    *({"acquisition": name} for name in ("ei", "pi", "ucb", "thompson", "kg", "variance")),
    *({"batch": name} for name in ("qei", "constant_liar", "local_penalization")),
    *(
        {"model": name}
        for name in ("exact", "sparse", "random_features", "additive", "deep_kernel")
    ),
    {"inference": "mcmc"},
    {"inference": "mle", "noise": "none", "kernel": "rbf", "initial_design": "latin_hypercube"},
    {"optimizer": "cmaes", "xi": 0.1},
]
# For each: fields of the study, of its asks, and how many past results it starts with.
CASES: dict[str, tuple[Json, Json, int]] = {
    "default": ({}, {}, 0),
    "settled": ({"parameters": floats(2)}, {"count": 5}, 0),
    "mixed": ({"parameters": MIXED}, {}, 0),
    "mixture": ({"constraints": ["x0 + x1 + x2 == 1"]}, {}, 0),
    "fixed": ({}, {"fixed": {"x2": 0.9}}, 20),
    "shared": ({"parameters": MIXED}, {"shared": ["kind"]}, 0),
    "large": ({}, {}, 400),
    "limit": ({"outcome_constraints": ["z <= 0.4"]}, {}, 0),
    "match": ({"objectives": [{"name": "y", "goal": "match", "target": 0.3}]}, {}, 0),
    "ehvi": ({"objectives": TWO_GOALS}, {}, 0),
    "parego": ({"objectives": TWO_GOALS, "strategy": {"acquisition": "parego"}}, {}, 0),
    "rembo": ({"parameters": floats(8), "strategy": {"model": "rembo"}}, {}, 0),
    "alebo": ({"parameters": floats(8), "strategy": {"model": "alebo"}}, {}, 0),
    **{json.dumps(strategy): ({"strategy": strategy}, {}, 0) for strategy in STRATEGIES},
}


def result(point: Json, number: int) -> Json:
    """A bowl with a corner that fails, and one result in 17 gone wrong."""
    x = [value for name, value in point.items() if name.startswith("x")]
    if x[0] > 0.75 and x[1] > 0.7:
        return {"state": "failed"}
    y = sum((value - 0.3) ** 2 for value in x) + 0.01 * point.get("n", 0) + (number % 17 == 16)
    return {"values": {"y": y, "z": math.sin(3 * x[0]) * x[1]}}


def trace(connection: http.client.HTTPConnection, fields: Json, ask: Json, past: int) -> str:
    def call(method: str, path: str, body: Json | None = None) -> Any:
        connection.request(method, f"/v1/studies{path}", None if body is None else json.dumps(body))
        reply = connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            sys.exit(text.decode())
        return json.loads(text or "null")

    name, draw = uuid.uuid4().hex, random.Random(0)
    definition = {"name": name, "parameters": floats(3), "objectives": TWO_GOALS[:1], "seed": 1}
    call("POST", "", definition | fields)
    points = [{f"x{i}": draw.random() for i in range(3)} for _ in range(past)]
    told = [{"parameters": point, **result(point, i)} for i, point in enumerate(points)]
    asked: list[Json] = []
    for _ in range(ROUNDS):
        call("POST", f"/{name}/observe", {"observations": told})
        trials = call("POST", f"/{name}/suggest", {"count": 3} | ask)["trials"]
        told = [
            {"trial": trial["id"], **result(trial["parameters"], trial["id"])} for trial in trials
        ]
        asked += trials
    reads = [
        call("POST", f"/{name}/predict", {"points": [trial["parameters"] for trial in asked]}),
        [trial["prediction"] for trial in call("GET", f"/{name}/best")["recommended"]],
        call("GET", f"/{name}/model"),
        call("GET", f"/{name}/advice")["gain"],
    ]
    call("DELETE", f"/{name}")
    parts = [[(trial["parameters"], trial["prediction"]) for trial in asked], *reads]
    return " ".join(hashlib.sha256(json.dumps(part).encode()).hexdigest()[:8] for part in parts)


def main() -> None:
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(sys.argv[1]).netloc)
    for name, case in CASES.items():
        print(trace(connection, *case), name)


if __name__ == "__main__":
    main()
