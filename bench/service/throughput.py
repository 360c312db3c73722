"""Trials a second with many workers on one study, beside Optuna's TPE on the same PostgreSQL.

The space is 4 integers of 10 levels and the objective is free. Run it under
scripts/with-postgres.sh. The clock starts once every worker is connected.
"""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.synchronize import Barrier

import psutil
from service import POSTGRES, Connection, Document, Server, arguments, serve

OPTIMUM = {"a": 3, "b": 6, "c": 1, "d": 8}
COLUMNS = ["trials/s", "repeats", "by model", "429s", "asks a fit", "model ms"]
COLUMNS += ["server ms", "database ms", "client ms"]


def objective(point: Document) -> float:
    return float(sum((point[name] - best) ** 2 for name, best in OPTIMUM.items()))


def seconds(process: psutil.Process) -> float:
    """Processor time, with that of its children, living or ended."""
    total = 0.0
    for member in [process, *process.children()]:
        with suppress(psutil.NoSuchProcess):
            total += sum(member.cpu_times()[:4])
    return total


def postmaster() -> psutil.Process:
    import psycopg2

    connection = psycopg2.connect(os.environ[POSTGRES])
    parent = psutil.Process(connection.get_backend_pid()).parent()
    connection.close()
    assert parent is not None, "PostgreSQL must run on this machine"
    return parent


@contextmanager
def measured(trials: int, parts: dict[str, list[psutil.Process]]) -> Iterator[dict[str, str]]:
    """Fills in the rate, and each part's processor time for one trial."""
    row: dict[str, str] = {}
    before = {name: sum(map(seconds, processes)) for name, processes in parts.items()}
    own, start = time.process_time(), time.perf_counter()
    yield row
    row["trials/s"] = f"{trials / (time.perf_counter() - start):.0f}"
    row["client ms"] = f"{(time.process_time() - own) * 1e3 / trials:.2f}"
    for name, processes in parts.items():
        row[name] = f"{(sum(map(seconds, processes)) - before[name]) * 1e3 / trials:.2f}"


def repeats(points: list[Document]) -> str:
    return str(len(points) - len({tuple(point[name] for name in OPTIMUM) for point in points}))


async def run_asktell(server: Server, workers: int, budget: int) -> dict[str, str]:
    """Every request has an idempotency key, as a careful worker's would."""
    connections = await asyncio.gather(*(server.connect() for _ in range(workers)))
    parameters = [{"name": name, "type": "int", "min": 0, "max": 9} for name in OPTIMUM]
    study = await connections[0].create(parameters, budget=budget)
    trials: list[Document] = []
    statuses: Counter[int] = Counter()

    async def persist(connection: Connection, route: str, body: Document) -> Document:
        key = secrets.token_hex(8)
        while True:
            status, reply = await connection.send(f"{study}/{route}", body, key)
            statuses[status] += 1
            if status == 200 or (status, reply["code"]) == (409, "budget_reached"):
                return reply
            if status != 429:
                raise RuntimeError(f"{route}: {reply}")
            await asyncio.sleep(1)

    async def work(connection: Connection) -> None:
        while "trials" in (reply := await persist(connection, "suggest", {})):
            trials.append(trial := reply["trials"][0])
            result = {"trial": trial["id"], "value": objective(trial["parameters"])}
            await persist(connection, "observe", result)
        connection.writer.close()

    before = server.metrics()
    with measured(budget, {"server ms": [server.process], "database ms": [postmaster()]}) as row:
        await asyncio.gather(*map(work, connections))
    assert len(trials) == budget
    after, names = server.metrics(), (f"asktell_model_work_seconds_{p}" for p in ["count", "sum"])
    fits, fitting = (after[name] - before[name] for name in names)
    return row | {
        "repeats": repeats([trial["parameters"] for trial in trials]),
        "by model": f"{sum(trial['source'] == 'model' for trial in trials) / budget:.0%}",
        "asks a fit": f"{budget / fits:.1f}",
        "model ms": f"{fitting * 1e3 / budget:.2f}",
        "429s": str(statuses[429]),
    }


def optuna_worker(storage: str, name: str, trials: int, barrier: Barrier) -> None:
    import optuna

    study = optuna.load_study(study_name=name, storage=storage)
    barrier.wait()
    study.optimize(lambda t: objective({p: t.suggest_int(p, 0, 9) for p in OPTIMUM}), trials)
    barrier.wait()
    barrier.wait()


def run_optuna(workers: int, budget: int) -> dict[str, str]:
    """Its default sampler, TPE, in a process for each worker."""
    os.environ["OMP_NUM_THREADS"] = "1"
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    url = "postgresql+psycopg2://" + os.environ[POSTGRES].split("://", 1)[1]
    storage = optuna.storages.RDBStorage(url)
    study = optuna.create_study(storage=storage)
    storage.engine.dispose()  # A forked worker must not share a connection.
    context = multiprocessing.get_context("fork")
    barrier, share = context.Barrier(workers + 1, timeout=600), budget // workers
    task = (url, study.study_name, share, barrier)
    team = [context.Process(target=optuna_worker, args=task, daemon=True) for _ in range(workers)]
    for worker in team:
        worker.start()
    barrier.wait()
    parts = {"client ms": [psutil.Process(w.pid) for w in team], "database ms": [postmaster()]}
    with measured(share * workers, parts) as row:
        barrier.wait()
    barrier.wait()
    return row | {"repeats": repeats([trial.params for trial in study.trials])}


def show(name: str, workers: object, trials: object, row: dict[str, str]) -> None:
    cells = [workers, trials, *(row.get(column, "-") for column in COLUMNS)]
    print(f"{name:11}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def main() -> None:
    parser = arguments(__doc__)
    # With 500 workers, 400 trials would all be out before the first result came in.
    runs = ["8x400", "500x400", "8x3000", "500x3000"]
    parser.add_argument("--runs", nargs="*", default=runs, metavar="WORKERSxTRIALS")
    parser.add_argument("--no-optuna", action="store_true")
    options = parser.parse_args()
    if POSTGRES not in os.environ:
        parser.error("run this under scripts/with-postgres.sh")
    show("", "workers", "trials", {column: column for column in COLUMNS})
    with serve(options.binary) as server:
        for run in options.runs:
            workers, trials = map(int, run.split("x"))
            show("asktell", workers, trials, asyncio.run(run_asktell(server, workers, trials)))
    if not options.no_optuna:
        show("optuna-tpe", 8, 400, run_optuna(8, 400))
    print("Times are for one trial: on the clock for the model, and on a processor for the rest.")


if __name__ == "__main__":
    main()
