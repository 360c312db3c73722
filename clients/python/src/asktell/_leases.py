"""Renewing leases in the background, from one thread for each server."""

import math
import os
import threading
import time
from dataclasses import dataclass

from ._errors import AsktellError
from ._transport import Transport

#: The longest that the thread sleeps. It ends when it wakes to find no lease.
NAP = 1.0


@dataclass
class _Lease:
    transport: Transport
    path: str
    interval: float
    due: float


class _Renewer:
    def __init__(self) -> None:
        self._leases: dict[str, _Lease] = {}
        self._lock = threading.Lock()
        self._is_running = False
        self._wakes_at = -math.inf
        self._alarm = threading.Event()

    def hold(self, ticket: str, lease: _Lease) -> None:
        with self._lock:
            self._leases[ticket] = lease
            if not self._is_running:
                threading.Thread(target=self._run, name="asktell-leases", daemon=True).start()
                self._is_running = True
            elif lease.due < self._wakes_at:
                self._alarm.set()

    def release(self, ticket: str) -> None:
        # With no lock: the garbage collector may close a loop while this thread holds it.
        self._leases.pop(ticket, None)

    def _run(self) -> None:
        while True:
            with self._lock:
                leases = self._leases.copy()
                if not leases:
                    self._is_running = False
                    return
                first = min(lease.due for lease in leases.values())
                self._wakes_at = min(first, time.monotonic() + NAP)
                self._alarm.clear()
            self._alarm.wait(self._wakes_at - time.monotonic())
            for ticket, lease in self._leases.copy().items():
                if lease.due <= time.monotonic() and not _renew(ticket, lease):
                    self.release(ticket)


def _renew(ticket: str, lease: _Lease) -> bool:
    """Whether the trial may still be running."""
    lease.due = time.monotonic() + lease.interval
    patience = min(lease.interval, 10.0)
    try:
        path = f"{lease.path}/progress"
        verdict = lease.transport.call("POST", path, {"ticket": ticket}, patience=patience)
    except AsktellError as error:
        # The next round makes up for a failure: it revives a trial that has expired.
        return not error._is_about_a_lost_trial
    return bool(verdict["state"] == "pending")


_renewers: dict[str, _Renewer] = {}
if hasattr(os, "register_at_fork"):
    # A child has neither its parent's threads nor its duties.
    os.register_at_fork(after_in_child=_renewers.clear)


def hold(transport: Transport, trial_path: str, ticket: str, seconds: float) -> None:
    """Keeps a trial pending until it is released or ends."""
    renewer = _renewers.get(transport.url) or _renewers.setdefault(transport.url, _Renewer())
    renewer.hold(ticket, _Lease(transport, trial_path, seconds / 4, time.monotonic() + seconds / 4))


def release(transport: Transport, ticket: str) -> None:
    if renewer := _renewers.get(transport.url):
        renewer.release(ticket)
