"""Studies of any size on one smooth, rippled objective."""

from __future__ import annotations

import math
import random

from service import Connection, Document

CHUNK = 10_000


def objective(point: Document) -> float:
    return float(sum((x - 0.3) ** 2 + 0.05 * math.sin(9 * x) for x in point.values()))


async def filled_study(connection: Connection, dimensions: int, results: int) -> str:
    """The path of a new study that holds this many results at random points."""
    names, rng = [f"x{index}" for index in range(dimensions)], random.Random(0)
    study = await connection.create(
        [{"name": n, "type": "float", "min": 0, "max": 1} for n in names]
    )
    for start in range(0, results, CHUNK):
        points = ({n: rng.random() for n in names} for _ in range(min(CHUNK, results - start)))
        rows = [{"parameters": point, "value": objective(point)} for point in points]
        await connection.post(f"{study}/observe", {"observations": rows})
    return study


async def ask(connection: Connection, study: str, count: int = 1) -> list[Document]:
    return list((await connection.post(f"{study}/suggest", {"count": count}))["trials"])


async def tell(connection: Connection, study: str, trial: Document) -> None:
    result = {"trial": trial["id"], "value": objective(trial["parameters"])}
    await connection.post(f"{study}/observe", result)
