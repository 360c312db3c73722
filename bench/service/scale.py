"""Milliseconds for a durable tell and an ask in 10 dimensions as a study grows, and peak memory.

Each size gets a new server, whose peak includes loading the results. Under
scripts/with-postgres.sh it runs on PostgreSQL, and otherwise on SQLite.
"""

from __future__ import annotations

import asyncio
import statistics
import time

from landscape import ask, filled_study, tell
from service import Server, arguments, serve

COLUMNS = ["load s", "first ask ms", "median ms", "mean ms", "server ms", "peak MiB"]


async def measure(server: Server, results: int, rounds: int) -> list[float]:
    connection = await server.connect()
    start = time.perf_counter()
    study = await filled_study(connection, 10, results)
    loaded = time.perf_counter()
    [trial] = await ask(connection, study)
    first, times = time.perf_counter() - loaded, []
    before = sum(server.process.cpu_times()[:2])
    for _ in range(rounds):
        began = time.perf_counter()
        await tell(connection, study, trial)
        [trial] = await ask(connection, study)
        times.append(time.perf_counter() - began)
        assert trial["source"] == "model"
    worked = (sum(server.process.cpu_times()[:2]) - before) / rounds
    seconds = [first, statistics.median(times), statistics.mean(times), worked]
    connection.writer.close()
    return [loaded - start, *(1e3 * figure for figure in seconds), server.peak_mib()]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 2_000, 10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    print("".join(f"{column:>14}" for column in ["trials", *COLUMNS]))
    for size in options.sizes:
        with serve(options.binary) as server:
            figures = asyncio.run(measure(server, size, options.rounds))
        print(f"{size:14}" + "".join(f"{figure:14.1f}" for figure in figures), flush=True)
    print("server ms is the mean processor time of a round.")


if __name__ == "__main__":
    main()
