"""Runs Schemathesis against the OpenAPI document: no 500, and no reply that the schema denies.

Made-up names would get little but 404s, so the first pass is pointed at a study with trials in
most states, and the second meets what the first has stored. The third covers the other routes.
Under scripts/with-postgres.sh it runs on PostgreSQL, and otherwise on SQLite.
"""

from __future__ import annotations

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from service import Document, Server, arguments, serve

HOOKS = Path(__file__).resolve().with_name("conformance_hooks.py")
# Left out is `positive_data_acceptance`: no schema can say that `min` must be below `max`.
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "unsupported_method",
    "ignored_auth",
]
PARAMETERS: list[Document] = [
    {"name": "x", "type": "float", "min": 0, "max": 1},
    {"name": "n", "type": "int", "min": 1, "max": 64, "scale": "log"},
    {"name": "kind", "type": "categorical", "values": ["a", 2, True]},
    {"name": "y", "type": "ordinal", "values": [1, 5, 9], "when": {"kind": ["a"]}},
]


async def lived_in_study(server: Server) -> str:
    connection = await server.connect()
    study = await connection.create(
        PARAMETERS, outcome_constraints=["cost <= 40"], early_stopping="median"
    )
    for index in range(16):
        [trial] = (await connection.post(f"{study}/suggest", {"worker": "w"}))["trials"]
        point = trial["parameters"]
        await connection.post(f"{study}/trials/{trial['id']}/progress", {"step": 1, "value": index})
        outcome: Document = {"values": {"loss": (point["x"] - 0.3) ** 2, "cost": point["n"]}}
        if 1 <= index <= 3:
            outcome = {"state": ["failed", "abandoned", "stopped"][index - 1]}
        if index > 0:
            await connection.post(f"{study}/observe", {"trial": trial["id"]} | outcome)
    await connection.post(f"{study}/trials", {"parameters": {"x": 0.5, "n": 2, "kind": 2}})
    connection.writer.close()
    return study.rsplit("/", 1)[1]


def passes(server: Server, settings: str, options: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "schemathesis.toml").write_text(
            f"hooks = {json.dumps(str(HOOKS))}\n{settings}"
        )
        command = [sys.executable, "-m", "schemathesis.cli", "run", *options]
        command += ["--checks", ",".join(CHECKS), "--suppress-health-check", "all"]
        command += ["--header", f"Authorization: Bearer {server.token}"]
        command += [f"http://127.0.0.1:{server.port}/openapi.json"]
        return subprocess.run(command, cwd=folder, check=False).returncode == 0


def show_reach(server: Server) -> None:
    """How each route answered, to show that the requests got past the first checks."""
    pattern = r'requests_total\{status="(\d+)",method="(\w+)",route="(.*)"'
    answers = defaultdict(list)
    for name, count in server.metrics().items():
        if (labels := re.search(pattern, name)) and labels[1] != "405":
            answers[labels[3], labels[2]].append(f"{labels[1]}: {count:.0f}")
    for (route, method), counts in sorted(answers.items()):
        print(f"{method:7}{route:42}{', '.join(sorted(counts))}")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--examples", default="25", help="for each operation in each pass")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--phases", default="examples,coverage,fuzzing")
    options = parser.parse_args()
    shared = ["--max-examples", options.examples, "--seed", options.seed]
    shared += ["--phases", options.phases, "--continue-on-failure"]
    with serve(options.binary) as server:
        name = asyncio.run(lived_in_study(server))
        in_study = ["--include-path-regex", "name", "--exclude-method", "DELETE"]
        pinned = f'[parameters]\n"path.name" = "{name}"\n"path.id" = 1'
        results = [
            passes(server, pinned, shared + in_study),
            passes(server, pinned, [*shared, *in_study, "--phases", "fuzzing"]),
            passes(server, "", [*shared, "--exclude-path-regex", "name}/"]),
        ]
        show_reach(server)
        faults = [
            line
            for line in server.log.read_text().splitlines()
            if "ERROR" in line or "panic" in line
        ]
    print(*faults, sep="\n")
    sys.exit(0 if all(results) and not faults else 1)


if __name__ == "__main__":
    main()
