"""Renewing leases in the background."""

import os
import threading
import time

from ._errors import AsktellError
from ._transport import Transport


class Leases:
    """Keeps one batch of trials pending until each is released. Its thread ends with the last."""

    def __init__(
        self, transport: Transport, study_path: str, ids: set[int], seconds: float
    ) -> None:
        self._transport, self._study_path, self._ids = transport, study_path, ids
        self._interval = seconds / 4
        self._process = os.getpid()
        self._is_empty = threading.Event()
        threading.Thread(target=self._renew, name="asktell-leases", daemon=True).start()

    def release(self, trial: int) -> None:
        self._ids.discard(trial)
        # After a fork the thread is gone, and may have held the event's lock.
        if not self._ids and os.getpid() == self._process:
            self._is_empty.set()

    def _renew(self) -> None:
        start = time.monotonic()
        while not self._is_empty.wait(start + self._interval - time.monotonic()):
            start = time.monotonic()
            for trial in self._ids.copy():
                if not self._renew_one(trial):
                    self.release(trial)

    def _renew_one(self, trial: int) -> bool:
        """Whether the trial may still be running."""
        path = f"{self._study_path}/trials/{trial}/progress"
        try:
            verdict = self._transport.call("POST", path, {}, patience=min(self._interval, 10.0))
        except AsktellError as error:
            # The next round makes up for a failure: it revives a trial that has expired.
            return error.code != "not_found"
        return bool(verdict["state"] == "pending")
