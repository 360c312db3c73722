"""Times every route, the command line and the Python client, on a small and a large study.

    python3 bench/interfaces.py target/release/asktell [--database URL] [--large 10000]

It prints a Markdown table of median milliseconds, and needs only the standard library.
"""

import argparse
import http.client
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "clients/python/src"))
import asktell

NAMES = [f"x{index}" for index in range(6)]
SMALL = 30
#: A figure is the median of up to this many calls, or of as many as fit in this time.
CALLS, SECONDS = 30, 0.6
RANDOM = random.Random(1)
SERIAL = itertools.count()
Times = dict[str, float]


def definition(name: str) -> dict[str, Any]:
    return {
        "name": name,
        "parameters": [{"name": name, "type": "float", "min": 0, "max": 1} for name in NAMES],
        "objectives": [{"name": "loss", "goal": "minimize"}],
        "early_stopping": "median",
        "seed": 1,
    }


def point() -> dict[str, float]:
    return {name: RANDOM.random() for name in NAMES}


def loss(parameters: dict[str, float]) -> float:
    return sum((index + 1) * (parameters[name] - 0.3) ** 2 for index, name in enumerate(NAMES))


def result() -> dict[str, Any]:
    return {"parameters": (parameters := point()), "value": loss(parameters)}


def elapsed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - start)


def median(measure: Callable[[], float]) -> float:
    times, deadline = [measure()], time.monotonic() + SECONDS
    while len(times) < CALLS and time.monotonic() < deadline:
        times.append(measure())
    return statistics.median(times)


def timed(action: Callable[..., object], *arguments: object) -> float:
    return median(lambda: elapsed(action, *arguments))


class Bare:
    """HTTP on one kept connection, with nothing added."""

    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"))
        self.routes: set[str] = set()

    def __call__(self, method: str, path: str, body: Any = None) -> bytes:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        self.connection.request(method, path, data)
        response = self.connection.getresponse()
        text = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {text.decode()}")
        route = re.sub(r"/studies/[^/]+", "/studies/{name}", path.partition("?")[0])
        self.routes.add(method + " " + re.sub(r"/trials/\d+", "/trials/{id}", route))
        return text


def time_routes(call: Bare, name: str) -> Times:
    """Calls that add trials go to a copy, so that the study keeps its size."""
    study, times = f"/v1/studies/{name}", {}
    export = call("GET", f"{study}/export")

    @contextmanager
    def copy() -> Iterator[str]:
        path = f"{study}-{next(SERIAL)}"
        times["`POST …/import`"] = elapsed(call, "POST", f"{path}/import", export)
        call("GET", f"{path}/best")
        yield path
        times["`DELETE /studies/{name}`"] = elapsed(call, "DELETE", path)

    def create() -> float:
        spent = elapsed(call, "POST", "/v1/studies", definition("new"))
        call("DELETE", "/v1/studies/new")
        return spent

    times["`POST /studies`"] = median(create)
    times["`POST /studies`, existing"] = timed(call, "POST", "/v1/studies", definition(name))
    times["`POST /dry-runs`"] = timed(call, "POST", "/v1/dry-runs", definition(name))
    times["`GET /studies`"] = timed(call, "GET", "/v1/studies")
    times["`GET /studies/{name}`"] = timed(call, "GET", study)
    for route in ("trials?limit=100", "trials?state=pending", "trials?format=csv", "export"):
        times[f"`GET …/{route}`"] = timed(call, "GET", f"{study}/{route}")
    times["`GET …/trials/{id}`"] = timed(call, "GET", f"{study}/trials/7")
    for route in ("best", "model", "advice"):
        times[f"`GET …/{route}`"] = timed(call, "GET", f"{study}/{route}")
    for count in (1, 1000):
        points = {"points": [point() for _ in range(count)]}
        times[f"`POST …/predict`, {count:,}"] = timed(call, "POST", f"{study}/predict", points)

    with copy() as path:
        tells = []

        def ask(count: int) -> float:
            start = time.perf_counter()
            answer = call("POST", f"{path}/suggest", {"count": count})
            spent = 1000 * (time.perf_counter() - start)
            for trial in json.loads(answer)["trials"]:
                told = {"trial": trial["id"], "value": loss(trial["parameters"])}
                tells.append(elapsed(call, "POST", f"{path}/observe", told))
            return spent

        times["`POST …/suggest`, after a result"] = median(lambda: ask(1))
        times["`POST …/suggest`, 8"] = median(lambda: ask(8))
        times["`POST …/observe`"] = statistics.median(tells)
        running = json.loads(call("POST", f"{path}/suggest"))["trials"][0]["id"]
        curve = f"{path}/trials/{running}/progress"
        changes: dict[str, Callable[[], object]] = {
            "`POST …/progress`": lambda: call("POST", curve, {"step": next(SERIAL), "value": 1}),
            "`GET …/progress`": lambda: call("GET", curve),
            "`POST …/trials`": lambda: call("POST", f"{path}/trials", {"parameters": point()}),
            "`PATCH …/trials/{id}`": lambda: call(
                "PATCH", f"{path}/trials/7", {"value": RANDOM.random()}
            ),
            "`PATCH /studies/{name}`": lambda: call("PATCH", path, {"budget": next(SERIAL)}),
        }
        times.update({label: timed(change) for label, change in changes.items()})
    with copy() as path:
        rows = {"observations": [result() for _ in range(1000)]}
        times["`POST …/observe`, 1,000"] = elapsed(call, "POST", f"{path}/observe", rows)
    for page in ("/", "/docs/", "/openapi.json", "/healthz", "/readyz", "/metrics"):
        times[f"`GET {page}`"] = timed(call, "GET", page)
    return times


def time_commands(binary: str, url: str, name: str) -> Times:
    """The commands with no server work on a copy of the study in a SQLite file."""

    def command(*arguments: str) -> None:
        subprocess.run([binary, *arguments], check=True, capture_output=True)

    local, times = f"--database=sqlite://{name}.db", {}
    times["`asktell export --url`"] = timed(command, "export", name, "--url", url, "-o", "export")
    times["`asktell import`"] = elapsed(command, "import", "export", local)
    for place, suffix in ((f"--url={url}", " --url"), (local, "")):
        times[f"`asktell studies{suffix}`"] = timed(command, "studies", place)
        times[f"`asktell best{suffix}`"] = timed(command, "best", name, place)
    Path("study.json").write_text(json.dumps({**definition(name), "budget": 10}))
    run = ("run", "study.json", "--update", local, "--", "echo", "{x0}")
    times["`asktell run`, 10 trials of `echo`"] = elapsed(command, *run)
    return times


def time_client(call: Bare, study: asktell.Study) -> Times:
    """The excess is a median of differences between alternating calls of the same request."""
    path = f"/v1/studies/{study.name}"
    times = {"Python `list_trials()`": timed(study.list_trials)}
    (trial,) = study.suggest()
    curve, observe = f"{path}/trials/{trial.id}/progress", f"{path}/observe"

    def excess(client: Callable[[], object], bare: Callable[[], bytes]) -> float:
        pairs = ((elapsed(client), elapsed(lambda: json.loads(bare()))) for _ in range(200))
        return statistics.median(ours - theirs for ours, theirs in pairs)

    times["Python `report()`, over bare HTTP"] = excess(
        lambda: trial.report(1, 0.5), lambda: call("POST", curve, {"step": 1, "value": 0.5})
    )
    # With no key on the bare request, so that the cost of storing one counts against the client.
    times["Python `observe()`, over bare HTTP"] = excess(
        lambda: study.observe(point(), 1.0), lambda: call("POST", observe, result())
    )

    def turn() -> None:
        for each in study.trials(limit=1):
            each.observe(1.0)

    def bare_turn() -> bytes:
        asked = json.loads(call("POST", f"{path}/suggest", {"lease_seconds": 60}))
        return call("POST", observe, {"trial": asked["trials"][0]["id"], "value": 1.0})

    # Queued points keep the model's uneven time out of the difference.
    call("POST", f"{path}/trials", {"trials": [{"parameters": point()} for _ in range(400)]})
    times["Python `trials()` loop, over bare HTTP, a call"] = excess(turn, bare_turn) / 2
    return times


@contextmanager
def serving(binary: str, database: str) -> Iterator[str]:
    log = Path("server.log")
    command = [binary, "serve", "--listen", "127.0.0.1:0"]
    with log.open("w") as file:
        server = subprocess.Popen(command, stderr=file, env={"ASKTELL_DATABASE_URL": database})
    try:
        while not (found := re.search(r'listening on ([^\s"]+)[\s"]', log.read_text())):
            if server.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.02)
        yield found[1]
    finally:
        server.terminate()
        server.wait()


def measure(binary: str, url: str, size: int) -> Times:
    study = asktell.Client(url, "").create_study(definition(f"timing-{os.getpid()}-{size}"))
    try:
        for start in range(0, size, 10_000):
            study.observe_many(result() for _ in range(min(10_000, size - start)))
        # A study that is in use has a model to start from.
        for trial in study.trials(limit=1):
            trial.observe(loss(trial.parameters))
        call = Bare(url)
        times = time_routes(call, study.name)
        paths = json.loads(call("GET", "/openapi.json"))["paths"]
        routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
        if routes - call.routes:
            raise RuntimeError(f"not timed: {routes - call.routes}")
        return times | time_commands(binary, url, study.name) | time_client(Bare(url), study)
    finally:
        study.delete()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--database", default="sqlite://server.db", help="the server's")
    parser.add_argument("--large", type=int, default=10_000, help="trials in the large study")
    options = parser.parse_args()
    binary = str(options.binary.resolve())
    os.environ.pop("ASKTELL_TOKEN", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with serving(binary, options.database) as url:
            small, large = (measure(binary, url, size) for size in (SMALL, options.large))
    print(f"| Milliseconds, {len(NAMES)} parameters | {SMALL} trials | {options.large:,} trials |")
    print("|---|--:|--:|")
    for label in small:
        cells = [f"{ms:,.{2 if ms < 10 else 0}f}" for ms in (small[label], large[label])]
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
