"""The way in: a server and its studies."""

import os
from collections.abc import Mapping
from typing import Any

from ._study import Study, study_path
from ._transport import Transport


class Client:
    """A server. Threads, forks and pickles may share a client, its studies and their trials.

    `url` defaults to ASKTELL_URL or http://127.0.0.1:8080, and `token` to ASKTELL_TOKEN. Once the
    server has answered, a call that finds it away is repeated for up to `retry_seconds`.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, retry_seconds: float = 3600.0
    ) -> None:
        url = url or os.environ.get("ASKTELL_URL") or "http://127.0.0.1:8080"
        token = os.environ.get("ASKTELL_TOKEN", "") if token is None else token
        self._transport = Transport(url.strip(), token.strip(), retry_seconds)

    def __repr__(self) -> str:
        return f"<Client {self._transport.url}>"

    def create_study(self, definition: Mapping[str, Any] | None = None, /, **fields: Any) -> Study:
        """Creates a study, or joins the one with this name and definition.

        The definition is the API's, as a mapping or as keywords, which win.
        """
        definition = {**(definition or {}), **fields}
        return Study(self._transport, self._transport.call("POST", "/studies", definition))

    def load_study(self, name: str) -> Study:
        return Study(self._transport, self._transport.call("GET", study_path(name)))

    def list_studies(self) -> list[Study]:
        studies: list[Study] = []
        after = 0
        while after is not None:
            page = self._transport.call("GET", f"/studies?after={after}")
            studies += [Study(self._transport, study) for study in page["studies"]]
            after = page["next"]
        return studies

    def close(self) -> None:
        """Closes the idle connections. A later call opens a new one."""
        self._transport.close()
