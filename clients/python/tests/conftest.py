"""Real servers for the tests. ASKTELL_BINARY names the binary."""

import os
import re
import subprocess
import time
import uuid
from pathlib import Path

import asktell
import pytest

TOP = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("ASKTELL_BINARY", TOP / "target/debug/asktell")).resolve()


class Server:
    def __init__(self, folder, **environment):
        self.folder, self.environment, self.url = folder, environment, "http://127.0.0.1:0"
        self.start()

    def start(self):
        """After `kill`, it comes back on the same port."""
        log = self.folder / "server.log"
        command = [BINARY, "serve", "--listen", self.url.removeprefix("http://")]
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stderr=file, env=self.environment
            )
        while not (found := re.search(r'listening on ([^\s"]+)[\s"]', log.read_text())):
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.01)
        self.url = found[1]

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ASKTELL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.kill()


@pytest.fixture
def start_server(tmp_path):
    """Starts a server that is this test's own."""
    servers = []

    def start(**environment):
        servers.append(Server(tmp_path, **environment))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def client(server):
    return asktell.Client(server.url)


@pytest.fixture
def definition():
    return {
        "name": uuid.uuid4().hex,
        "parameters": [{"name": "x", "type": "float", "min": -2, "max": 3}],
        "objectives": [{"name": "loss", "goal": "minimize"}],
        "seed": 1,
    }


@pytest.fixture
def study(client, definition):
    return client.create_study(definition)


def states(study):
    return [trial.state for trial in study.list_trials()]


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)
