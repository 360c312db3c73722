"""Times a laboratory's calls over HTTP: published data files, hard spaces and large sheets.

Each case starts a server of its own, so that the peak memory (shown on Linux) is that case's.
The database is a new SQLite file, or the one that --database names.
"""

from __future__ import annotations

import argparse
import csv
import http.client
import json
import os
import random
import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

Document = dict[str, Any]


class Study:
    """One study on a running server. Each labelled call prints its time."""

    def __init__(self, address: str) -> None:
        self.connection = http.client.HTTPConnection(address, timeout=300)
        self.path = ""

    def create(self, parameters: list[Document], metrics: list[str], **fields: Any) -> None:
        name = uuid.uuid4().hex
        objectives = [{"name": metric, "goal": "maximize"} for metric in metrics]
        study = {"name": name, "parameters": parameters, "objectives": objectives, "seed": 1}
        self.path = "/v1/studies"
        self.call("", json.dumps(study | fields).encode())
        self.path += f"/{name}"

    def call(self, route: str, body: bytes | None, label: str = "") -> bytes:
        started = time.perf_counter()
        self.connection.request("GET" if body is None else "POST", self.path + route, body)
        reply = self.connection.getresponse()
        content = reply.read()
        require(reply.status < 300, f"{route}: {reply.status} {content[:300]!r}")
        if label:
            print(f"  {label:44}{(time.perf_counter() - started) * 1e3:9.0f} ms", flush=True)
        return content

    def ask(self, label: str, **request: Any) -> list[Document]:
        return list(
            json.loads(self.call("/suggest", json.dumps(request).encode(), label))["trials"]
        )

    def warm_up(self, count: int, metrics: list[str]) -> None:
        """Tells smooth made-up results for the first `count` suggestions."""
        told = []
        for trial in self.ask(f"first {count} points", count=count):
            values = trial["parameters"].values()
            numbers = [ord(value[0]) % 6 if isinstance(value, str) else value for value in values]
            results = {
                metric: -sum((x - (i + m) % len(numbers) / 5) ** 2 for i, x in enumerate(numbers))
                for m, metric in enumerate(metrics)
            }
            told.append({"trial": trial["id"], "values": results})
        self.call("/observe", json.dumps({"observations": told}).encode())


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise RuntimeError(fault)


@contextmanager
def server(binary: Path, database: str | None) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        url = database or f"sqlite://{folder}/lab.db"
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ASKTELL_")}
        environment |= {"ASKTELL_LISTEN": "127.0.0.1:0", "ASKTELL_DATABASE_URL": url}
        with log.open("w") as errors:
            process = subprocess.Popen([binary, "serve"], env=environment, stderr=errors)
        try:
            while not (found := re.search(r"listening on http://([\d.:]+)\D", log.read_text())):
                require(process.poll() is None, log.read_text())
                time.sleep(0.01)
            yield found[1]
            status = Path(f"/proc/{process.pid}/status")
            if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
                print(f"  {'peak memory of the server':44}{int(peak[1]) / 1024:9.0f} MiB")
        finally:
            process.terminate()
            process.wait()


def floats(count: int, high: float = 1, **fields: Any) -> list[Document]:
    return [
        {"name": f"p{i}", "type": "float", "min": 0, "max": high} | fields for i in range(count)
    ]


def total(parameters: list[Document], rule: str) -> list[str]:
    return [" + ".join(f"`{parameter['name']}`" for parameter in parameters) + f" {rule}"]


def from_model(trials: list[Document]) -> None:
    require(all(trial["source"] == "model" for trial in trials), "not all from the model")


def space(parameters: list[Document], rules: list[str], study: Study) -> None:
    study.create(parameters, ["y"], constraints=rules)
    study.warm_up(50, ["y"])
    from_model(study.ask("one from the model"))
    from_model(study.ask("eight from the model", count=8))


def plate(study: Study) -> None:
    study.create(floats(5), ["y"])
    study.warm_up(50, ["y"])
    from_model(study.ask("96 from the model", count=96, shared=["p0"]))


def objectives(count: int, study: Study) -> None:
    metrics = [f"m{m}" for m in range(count)]
    study.create(floats(9), metrics)
    study.warm_up(200, metrics)
    from_model(study.ask("one from the model"))
    from_model(study.ask("eight from the model", count=8))
    study.call("/best", None, "best, with the hypervolume")


def large_sheet(study: Study) -> None:
    rng, parameters = random.Random(0), floats(10)
    rows = [",".join(f"{rng.random():.6f}" for _ in range(11)) for _ in range(100_000)]
    header = ",".join([parameter["name"] for parameter in parameters] + ["y"])
    study.create(parameters, ["y"])
    study.call("/observe", "\n".join([header, *rows]).encode(), "import")
    export = study.call("/trials?format=csv", None, "export")
    study.call("/observe", export, "import the export, which changes nothing")
    require(study.call("/trials?format=csv", None) == export, "the export has changed")


def read_columns(path: Path) -> dict[str, list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: [row[name] for row in rows] for name in rows[0] if name != "entry"}


def as_value(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell


def published(path: Path, study: Study) -> None:
    """Imports a file as it is, and compares every value with Python's reading of it."""
    columns = {name: [as_value(c) for c in cells] for name, cells in read_columns(path).items()}
    *names, metric = columns
    parameters: list[Document] = [
        {"name": name, "type": "categorical", "values": sorted(set(columns[name]))}
        if isinstance(columns[name][0], str)
        else {"name": name, "type": "float", "min": min(columns[name]), "max": max(columns[name])}
        for name in names
    ]
    study.create(parameters, [metric])
    label = f"import {len(columns[metric])} rows"
    trials = json.loads(study.call("/observe", path.read_bytes(), label))["trials"]
    rows = [trial["parameters"] | trial["values"] for trial in trials]
    require({name: [row[name] for row in rows] for name in columns} == columns, "misread")
    # Some files hold every point of their space.
    from_model(study.ask("one from the model", allow_repeats=True))


def blends(path: Path, study: Study) -> None:
    *names, metric = read_columns(path)
    parameters = [p | {"name": n} for p, n in zip(floats(5, 100, step=0.5), names, strict=True)]
    study.create(parameters, [metric], constraints=total(parameters, "== 100"))
    study.call("/observe", path.read_bytes(), "import")
    trials = study.ask("96 from the model", count=96)
    from_model(trials)
    recipes = {tuple(trial["parameters"].values()) for trial in trials}
    require(len(recipes) == 96, "a recipe is repeated")
    require(all(sum(r) == 100 and all(x % 0.5 == 0 for x in r) for r in recipes), "illegal")


def cases(data: Path | None) -> dict[str, Callable[[Study], None]]:
    grid = floats(10, 19, type="int")
    labels = [{"name": f"c{i}", "type": "categorical", "values": list("abcdef")} for i in range(15)]
    found: dict[str, Callable[[Study], None]] = {
        "10 floats that total at most 1": partial(space, floats(10), total(floats(10), "<= 1")),
        "10 parameters of 20 levels with a sum rule": partial(space, grid, total(grid, "== 40")),
        "15 categoricals of 6 levels and 4 floats": partial(space, labels + floats(4), []),
        "96 wells that share one value": plate,
        "4 objectives, 200 results": partial(objectives, 4),
        "9 objectives, 200 results": partial(objectives, 9),
        "100,000 rows of 11 numbers": large_sheet,
    }
    if data:
        found["p3ht.csv as a mixture in steps of 0.5"] = partial(blends, data / "p3ht.csv")
        found |= {path.name: partial(published, path) for path in sorted(data.glob("*.csv"))}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/asktell"))
    parser.add_argument("--database", metavar="URL", help="a database to leave scratch studies in")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the published data files")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the cases with this in their name"
    )
    options = parser.parse_args()
    for name, case in cases(options.data).items():
        if options.only in name:
            print(name)
            with server(options.binary.resolve(), options.database) as address:
                case(Study(address))


if __name__ == "__main__":
    main()
