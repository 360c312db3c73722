"""A study on the service."""

import atexit
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from . import _leases
from ._errors import AsktellError
from ._json import Json, measurements
from ._transport import Transport
from ._trial import Result, Trial, warn

if TYPE_CHECKING:
    import pandas

#: The lease of a trial from `Study.trials`, unless the study or the call sets one.
LEASE_SECONDS = 60.0
_OVER = ("budget_reached", "space_exhausted")
_COLUMNS = (
    "state",
    "source",
    "excluded",
    "legal",
    "set_aside",
    "worker",
    "reason",
    "metadata",
    "ticket",
)
_INTERRUPTED = {"state": "abandoned", "reason": "the worker left its loop with no result"}


class Study:
    """Get one from `Client.create_study` or `Client.load_study`."""

    def __init__(self, transport: Transport, data: Json) -> None:
        #: The definition and the counts as of the last `refresh`, as the API has them.
        self.data = data
        self.name: str = data["name"]
        self._transport, self._path = transport, study_path(self.name)

    def __repr__(self) -> str:
        return f"<Study {self.name} at {self._transport.url}>"

    def trials(self, limit: int | None = None, **request: Any) -> Iterator[Trial]:
        """Hands out trials one at a time, until the study is over or `limit` have been.

        End each before taking the next. One that is open when the loop is left is abandoned.
        `request` holds fields of the API's `suggest`, such as `worker` or `fixed`. It raises if the
        study has been deleted, also if another now has its name.
        """
        if "count" in request:
            raise TypeError("trials() hands out one at a time; use `limit`, or suggest(count)")
        request.setdefault("lease_seconds", self.data["lease_seconds"] or LEASE_SECONDS)
        handed_out, seen = 0, self.data
        while limit is None or handed_out < limit:
            trial = self._next_trial(request)
            if trial is None:
                self._recognise(seen)
                return
            handed_out += 1
            try:
                seen = self._recognise(seen)
                # A traceback can keep the generator from closing until it is too late to call out.
                _in_hand.add(trial)
                yield trial
            finally:
                _in_hand.discard(trial)
                was_skipped = trial._leave(_INTERRUPTED)
            if was_skipped:
                raise RuntimeError(
                    f"trial {trial.id} got no result, and is abandoned: call observe, fail, stop "
                    "or abandon before the next. To hold several at once, use suggest(count)"
                )

    def _recognise(self, seen: Json) -> Json:
        """The study as it is now, provided that its name still leads to the one that was seen."""
        now = self._get("")
        if now["created_at"] != seen["created_at"]:
            detail = f"study {self.name!r} was deleted and replaced; load it again to go on"
            raise AsktellError(detail, 409, "study_replaced")
        if sum(now["counts"].values()) < sum(seen["counts"].values()):
            warn([f"study {self.name!r} was restored to an earlier state"], depth=2)
        return now

    def _next_trial(self, request: Json) -> Trial | None:
        pause = 0.05
        while True:
            try:
                return self.suggest(**request)[0]
            except AsktellError as error:
                # The study is paused, or another worker's trial may yet expire and free a place.
                if error.status == 429 and error.code in (*_OVER, "paused"):
                    pause = min(2 * pause, error.retry_after or 1.0)
                elif error.code in _OVER:
                    return None
                else:
                    raise
            time.sleep(pause)

    def suggest(self, count: int = 1, **request: Any) -> list[Trial]:
        """Asks for a batch, which is short if the budget or the space runs out.

        If the trials have leases, this process renews them until they end.
        """
        suggested = self._post("/suggest", {"count": count, **request})
        trials = [self._trial(trial) for trial in suggested["trials"]]
        for trial in trials:
            if seconds := trial.data["lease_seconds"]:
                _leases.hold(self._transport, trial._path, trial.ticket, seconds)
        return trials

    def observe(self, parameters: Mapping[str, Any], result: Result, **fields: Any) -> Trial:
        """Adds a result from elsewhere."""
        observation = {"parameters": dict(parameters), **measurements(result), **fields}
        return self._record("/observe", observation)[0]

    def observe_many(self, observations: Iterable[Mapping[str, Any]]) -> list[Trial]:
        """Stores observations in the API's shape, all or nothing."""
        return self._record("/observe", {"observations": observations})

    def queue(self, parameters: Mapping[str, Any], **fields: Any) -> Trial:
        """Queues a point, to be handed out first. With a `key`, only once however many ask."""
        return self._record("/trials", {"parameters": dict(parameters), **fields})[0]

    def get_trial(self, id: int) -> Trial:
        return self._trial(self._get(f"/trials/{int(id)}"))

    def list_trials(self, state: str | None = None, worker: str | None = None) -> list[Trial]:
        return [self._trial(trial) for trial in self._rows(state=state, worker=worker)]

    def best(self) -> list[Trial]:
        """The best trial that meets the outcome constraints, or the Pareto set, or none."""
        return [self._trial(trial) for trial in self._get("/best")["trials"]]

    def best_trial(self) -> Trial:
        """The best trial of a study with one objective."""
        if len(self.data["objectives"]) > 1:
            raise LookupError("with several objectives no one trial is the best; use best()")
        for trial in self.best():
            return trial
        raise LookupError(f"study {self.name!r} has no completed trial that meets its constraints")

    def recommended(self) -> list[Trial]:
        """The trials that the model trusts most. With noisy results, prefer these to `best`."""
        return [self._trial(trial) for trial in self._get("/best")["recommended"]]

    def predict(self, points: Iterable[Mapping[str, Any]]) -> list[Json]:
        """For each point, a `mean` and an `sd` by metric."""
        answer = self._transport.call("POST", f"{self._path}/predict", {"points": points})
        warn(answer.get("warnings", []), depth=1)
        return list(answer["predictions"])

    def model(self) -> Json:
        """What the model has learned: importances, hyperparameters and its own checks."""
        return self._get("/model")

    def advice(self, min_gain: float | None = None) -> Json:
        """The settings in force, and whether to stop."""
        return self._get("/advice", min_gain=min_gain)

    def to_dataframe(self) -> "pandas.DataFrame":
        """A row for each trial, indexed by id, with a column for each parameter and metric."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_dataframe() needs pandas: pip install pandas") from error
        trials = [{"set_aside": [], **trial} for trial in self._rows()]
        definition = self.refresh().data
        columns: dict[str, Any] = {}
        for field, declared in (("parameters", "parameters"), ("values", "objectives")):
            names = dict.fromkeys(item["name"] for item in definition[declared])
            names.update(dict.fromkeys(name for trial in trials for name in trial[field]))
            for name in names:
                columns[_unused(name, columns)] = [trial[field].get(name) for trial in trials]
        for field in _COLUMNS:
            columns[_unused(field, columns)] = [trial[field] for trial in trials]
        for field in ("started_at", "finished_at"):
            times = pandas.to_datetime([trial[field] for trial in trials], utc=True)
            columns[_unused(field, columns)] = times
        index = pandas.Index([trial["id"] for trial in trials], name="trial")
        return pandas.DataFrame(columns, index=index)

    def refresh(self) -> "Study":
        self.data = self._get("")
        return self

    def edit(self, **fields: Any) -> None:
        """Replaces fields of the definition, such as `budget`, or sets `paused`."""
        self.data = self._transport.call("PATCH", self._path, fields)

    def delete(self) -> None:
        """Removes the study and its trials for good."""
        self._transport.call("DELETE", self._path)

    def _rows(self, **filters: str | None) -> Iterator[Json]:
        after = 0
        while after is not None:
            page = self._get("/trials", limit=10_000, after=after, **filters)
            yield from page["trials"]
            after = page["next"]

    def _get(self, route: str, **query: object) -> Json:
        text = urlencode({name: value for name, value in query.items() if value is not None})
        return dict(self._transport.call("GET", self._path + route + (text and f"?{text}")))

    def _post(self, route: str, body: Json) -> Json:
        return dict(self._transport.call("POST", self._path + route, body, once_only=True))

    def _record(self, route: str, body: Json) -> list[Trial]:
        recorded = self._post(route, body)
        warn(recorded["warnings"], depth=2)
        return [self._trial(trial) for trial in recorded["trials"]]

    def _trial(self, data: Json) -> Trial:
        return Trial(self._transport, self._path, data)


def study_path(name: str) -> str:
    return "/studies/" + quote(name, safe="")


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    """The user's names come first: beside a parameter `state`, the trial's is `state_`."""
    while name in taken:
        name += "_"
    return name


_in_hand: set[Trial] = set()


@atexit.register
def _abandon_trials_in_hand() -> None:
    for trial in _in_hand.copy():
        trial._leave(_INTERRUPTED)
