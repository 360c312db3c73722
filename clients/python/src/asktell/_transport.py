"""HTTP with kept connections and retries. It takes no lock, so threads and forks can share it."""

import http.client
import json
import logging
import os
import random
import time
from collections import deque
from typing import Any
from urllib.parse import urlsplit

from ._errors import AsktellError, Unreachable
from ._json import encode

log = logging.getLogger("asktell")

#: Well over the service's own limit on the model work of one call.
SILENCE = 120.0
CONNECT = 10.0
#: A server that has never answered is more likely a wrong URL than an outage.
FIRST_CONTACT = 3.0


class Transport:
    def __init__(self, url: str, token: str | None, retry_seconds: float) -> None:
        self._idle: deque[tuple[int, http.client.HTTPConnection]] = deque()
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise ValueError("the URL must hold no password; pass `token`")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise ValueError(f"{url!r} is not a server's URL, such as http://127.0.0.1:8080")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        self.url, self._token, self._retry_seconds = url, token, retry_seconds
        self._is_secure = parts.scheme == "https"
        self._address = (parts.hostname, parts.port or (443 if self._is_secure else 80))
        self._prefix = parts.path.rstrip("/") + "/v1"
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._has_answered = False

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.url, self._token, self._retry_seconds)
        return Transport, arguments, {"_has_answered": self._has_answered}

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        once_only: bool = False,
        patience: float | None = None,
    ) -> Any:
        """Sends a request until it is answered, for at most `patience` seconds.

        With `once_only` it carries an idempotency key, for a request that is not safe to repeat.
        """
        data = None if body is None else encode(body)
        headers = self._headers
        if once_only:
            # Not from `random`, which workers seed alike.
            headers = {**headers, "Idempotency-Key": os.urandom(16).hex()}
        timeout = SILENCE if patience is None else max(patience, 1.0)
        if patience is None:
            patience = self._retry_seconds
            patience = patience if self._has_answered else min(patience, FIRST_CONTACT)
        start, pause, warned = time.monotonic(), 0.05, False
        while True:
            try:
                return self._exchange(method, self._prefix + path, data, headers, timeout)
            except AsktellError as error:
                waited = time.monotonic() - start
                if not _may_pass(error) or waited >= patience:
                    raise
                if waited > FIRST_CONTACT and not warned:
                    log.warning("%s; trying for up to %.0f s", error, patience)
                    warned = True
                # The random share keeps many workers from coming back all at once.
                wait = max(pause, error.retry_after or 0) * random.SystemRandom().uniform(1, 1.5)
            time.sleep(min(wait, patience - waited))
            pause = min(2 * pause, 3.0)

    def _exchange(
        self, method: str, path: str, data: bytes | None, headers: dict[str, str], timeout: float
    ) -> Any:
        kept = self._take_idle()
        kind = http.client.HTTPSConnection if self._is_secure else http.client.HTTPConnection
        connection = kept or kind(*self._address, timeout=min(CONNECT, timeout))
        try:
            response, text = _send(connection, method, path, data, headers, timeout)
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if kept and not isinstance(error, TimeoutError):
                # The server closes connections that have been idle.
                return self._exchange(method, path, data, headers, timeout)
            raise Unreachable(f"no answer from {self.url}: {error}") from error
        except BaseException:
            connection.close()
            raise
        if not response.will_close:
            self._idle.append((os.getpid(), connection))
        self._has_answered = True
        return self._read(response, text)

    def _take_idle(self) -> http.client.HTTPConnection | None:
        while True:
            try:
                owner, connection = self._idle.pop()
            except IndexError:
                return None
            if owner == os.getpid():
                return connection
            # It is the parent's. Closing this process's copy leaves it open there.
            connection.close()

    def _read(self, response: http.client.HTTPResponse, text: bytes) -> Any:
        try:
            answer = json.loads(text or b"{}")
        except ValueError:
            answer = None
        if response.status < 300 and isinstance(answer, dict):
            return answer
        problem = answer if isinstance(answer, dict) and "code" in answer else {}
        foreign = f"{self.url} answered {response.status} {response.reason}, not as asktell does"
        wait = response.getheader("Retry-After", "")
        raise AsktellError(
            problem.get("detail", foreign),
            response.status,
            problem.get("code", ""),
            problem.get("errors", ()),
            min(float(wait), 60.0) if wait.isdecimal() else None,
        )


def _send(
    connection: http.client.HTTPConnection,
    method: str,
    path: str,
    data: bytes | None,
    headers: dict[str, str],
    timeout: float,
) -> tuple[http.client.HTTPResponse, bytes]:
    if connection.sock is None:
        connection.connect()
    connection.sock.settimeout(timeout)
    try:
        connection.request(method, path, data, headers)
    except (BrokenPipeError, ConnectionResetError):
        # A server that refuses a large body says why before it hangs up.
        response = connection.getresponse()
        response.will_close = True
    else:
        response = connection.getresponse()
    return response, response.read()


def _may_pass(error: AsktellError) -> bool:
    """Whether the service was away or overloaded, as opposed to refusing."""
    if error.status == 429:
        return error.code in ("", "busy")
    return error.status in (None, 408, 500, 502, 503, 504)
