"""Milliseconds for an observe while other studies keep the model busy.

Each other study has 2,000 results in 10 dimensions, and asks for batches without a pause. Under
scripts/with-postgres.sh it runs on PostgreSQL, and otherwise on SQLite.
"""

from __future__ import annotations

import asyncio
import random
import statistics
import time

from landscape import ask, filled_study, tell
from service import Server, arguments, serve

COLUMNS = ["observes", "median ms", "p99 ms", "max ms", "server cores"]


async def keep_fitting(server: Server, study: str, stop: asyncio.Event) -> None:
    connection = await server.connect()
    while not stop.is_set():
        for trial in await ask(connection, study, 8):
            await tell(connection, study, trial)
    connection.writer.close()


async def measure(server: Server, others: int, seconds: float) -> list[float]:
    connection, stop = await server.connect(), asyncio.Event()
    light = await filled_study(connection, 1, 10)
    heavy = [await filled_study(connection, 10, 2_000) for _ in range(others)]
    fitting = asyncio.gather(*(keep_fitting(server, study, stop) for study in heavy))
    times: list[float] = []
    start, before = time.perf_counter(), sum(server.process.cpu_times()[:2])
    while (began := time.perf_counter()) < start + seconds:
        result = {"parameters": {"x0": random.random()}, "value": random.random()}
        await connection.post(f"{light}/observe", result)
        times.append(1e3 * (time.perf_counter() - began))
        await asyncio.sleep(0.005)
    cores = (sum(server.process.cpu_times()[:2]) - before) / seconds
    stop.set()
    await fitting
    connection.writer.close()
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return [len(times), statistics.median(times), p99, max(times), cores]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--others", type=int, nargs="+", default=[0, 1, 4])
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    print("".join(f"{column:>14}" for column in ["fitting", *COLUMNS]))
    for others in options.others:
        with serve(options.binary) as server:
            count, *figures = asyncio.run(measure(server, others, options.seconds))
        print(f"{others:14}{count:14}" + "".join(f"{f:14.1f}" for f in figures), flush=True)


if __name__ == "__main__":
    main()
