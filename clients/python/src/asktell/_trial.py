"""One evaluation, and the ways to end it."""

import os
import warnings
from collections.abc import Mapping
from types import TracebackType
from typing import Any, SupportsFloat

from . import _leases
from ._errors import AsktellError, AsktellWarning
from ._json import Json, encode, measurements
from ._transport import Transport, log

Result = SupportsFloat | Mapping[str, SupportsFloat]

#: How long a worker that is going down waits for the server.
LAST_WORDS = 3.0
#: Characters of a reason that are sent. The service's limit is 64 KiB.
REASON = 8000


class Trial:
    """A set of parameters to evaluate, as the service last showed it.

    As a context manager, it is failed by an exception and abandoned by an interruption.
    """

    def __init__(self, transport: Transport, study_path: str, data: Json) -> None:
        #: Every field, as the API has it.
        self.data = data
        self._transport, self._study_path = transport, study_path
        self._path = f"{study_path}/trials/{self.id}"
        self._process = os.getpid()
        self._unsent: Json | None = None
        self._is_lost = False

    def __reduce__(self) -> tuple[Any, ...]:
        # The process that asked for the trial goes on renewing its lease.
        return Trial, (self._transport, self._study_path, self.data)

    def __repr__(self) -> str:
        return f"<Trial {self.id} {self.state} parameters={self.parameters} values={self.values}>"

    @property
    def id(self) -> int:
        return int(self.data["id"])

    @property
    def ticket(self) -> str:
        """No other trial has it. Each call sends it, so that none reaches another trial."""
        return str(self.data["ticket"])

    @property
    def state(self) -> str:
        return str(self.data["state"])

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.data["parameters"])

    @property
    def values(self) -> dict[str, float]:
        """Results by metric."""
        return dict(self.data["values"])

    @property
    def legal(self) -> bool:
        """Whether its parameters fit the present definition. Otherwise it is never the best."""
        return bool(self.data["legal"])

    @property
    def set_aside(self) -> list[str]:
        """The metrics whose values the model leaves out, because other results contradict them."""
        return list(self.data.get("set_aside", ()))

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self.data["metadata"])

    def observe(self, result: Result, **fields: Any) -> None:
        """Tells the result: a number, or numbers by metric. A NaN objective fails the trial.

        `fields` are those of the API, such as `stderr`, `metadata`, or the `parameters` really run.
        """
        self._tell({**measurements(result), **fields})

    def fail(self, reason: str | None = None, **fields: Any) -> None:
        """These settings do not work. The search learns to avoid them."""
        self._tell({**_ending("failed", reason), **fields})

    def abandon(self, reason: str | None = None, **fields: Any) -> None:
        """There is no result, for a reason apart from the settings. The budget gets it back."""
        self._tell({**_ending("abandoned", reason), **fields})

    def stop(self, reason: str | None = None, **fields: Any) -> None:
        """The trial was ended early. Its progress still informs the search."""
        self._tell({**_ending("stopped", reason), **fields})

    def report(self, step: int, result: Result) -> bool:
        """Tells an intermediate result. True if the service advises to `stop`."""
        progress = {"ticket": self.ticket, "step": step, **measurements(result)}
        verdict = self._transport.call("POST", f"{self._path}/progress", progress)
        return bool(verdict["stop"])

    def correct(self, **fields: Any) -> None:
        """Changes what was told, or sets `excluded`. The old content stays in the history."""
        self.data = self._transport.call("PATCH", self._path, {"ticket": self.ticket, **fields})
        warn(self.data.pop("warnings"), depth=1)

    def __enter__(self) -> "Trial":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self._leave(_ending("abandoned", "the block ended with no result"))
        else:
            # The service's own refusals say nothing about the settings.
            is_fault = isinstance(error, Exception) and not isinstance(error, AsktellError)
            reason = f"{type(error).__name__}: {error}".removesuffix(": ")
            self._leave(_ending("failed" if is_fault else "abandoned", reason))

    def _tell(self, fields: Json, patience: float | None = None) -> None:
        self._unsent = {"trial": self.id, "ticket": self.ticket, **fields}
        path = f"{self._study_path}/observe"
        try:
            told = self._transport.call(
                "POST", path, self._unsent, once_only=True, patience=patience
            )
        except AsktellError as error:
            if error._is_about_a_lost_trial:
                self._lose(fields)
            elif error.status in (400, 409, 413, 422):
                self._unsent = None
            raise
        self.data, self._unsent = told["trials"][0], None
        _leases.release(self._transport, self.ticket)
        warn(told["warnings"], depth=2)

    def _lose(self, fields: Json) -> None:
        """Logs the result, which outlasts an exception that is caught."""
        self._unsent, self._is_lost = None, True
        _leases.release(self._transport, self.ticket)
        if fields.get("state") != "abandoned":
            parameters = {**self.parameters, **fields.get("parameters", {})}
            result = {"key": f"ticket:{self.ticket}", **fields, "parameters": parameters}
            log.error(
                "the study was deleted, replaced or restored since trial %s began; if this result "
                "belongs in it, POST it to /v1%s/observe: %s",
                self.id,
                self._study_path,
                encode(result).decode(),
            )

    def _leave(self, ending: Json) -> bool:
        """Ends a trial that its worker has left open, and says whether it had no result.

        It raises nothing, since an exception may be on its way.
        """
        # A forked child that exits must not end its parent's trial.
        is_open = self._unsent or (self.state == "pending" and not self._is_lost)
        if os.getpid() != self._process or not is_open:
            return False
        result = self._unsent
        try:
            self._tell(result or ending, LAST_WORDS)
        except AsktellError as error:
            if result and not self._is_lost:
                message = "%s; POST this result to /v1%s/observe: %s"
                log.error(message, error, self._study_path, encode(result).decode())
            # A conflict means that another process has told the result.
            return result is None and error.code != "result_conflict"
        finally:
            _leases.release(self._transport, self.ticket)
        return result is None and self.data["reason"] == ending["reason"]


def _ending(state: str, reason: str | None) -> Json:
    # A lone surrogate, as from a file name, is not valid in JSON text.
    text = None if reason is None else str(reason)[:REASON].encode(errors="replace").decode()
    return {"state": state, "reason": text}


def warn(messages: list[str], depth: int) -> None:
    """Passes the service's warnings on, as from the code `depth` calls above the caller."""
    for message in messages:
        warnings.warn(message, AsktellWarning, stacklevel=depth + 2)
