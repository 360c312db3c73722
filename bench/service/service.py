"""What the scripts here share: a server of their own, and a client that costs little."""

from __future__ import annotations

import argparse
import asyncio
import http.client
import json
import os
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

Document = dict[str, Any]
POSTGRES = "ASKTELL_TEST_POSTGRES_URL"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary", type=Path, help="such as target/release/asktell")
    return parser


@dataclass
class Server:
    port: int
    token: str
    process: psutil.Process
    log: Path

    async def connect(self) -> Connection:
        return Connection(self.token, *await asyncio.open_connection("127.0.0.1", self.port))

    def metrics(self) -> dict[str, float]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {self.token}"})
        lines = connection.getresponse().read().decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

    def peak_mib(self) -> float:
        """Linux keeps the peak. Elsewhere this is the present size."""
        status = Path(f"/proc/{self.process.pid}/status")
        peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
        return int(peak[1]) / 2**10 if peak else float(self.process.memory_info().rss) / 2**20


@contextmanager
def serve(binary: Path) -> Iterator[Server]:
    """A server on the PostgreSQL of scripts/with-postgres.sh, or else on a new SQLite file."""
    with tempfile.TemporaryDirectory() as folder:
        log, token = Path(folder, "log"), secrets.token_hex(16)
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ASKTELL_")} | {
            "ASKTELL_DATABASE_URL": os.environ.get(POSTGRES, f"sqlite://{folder}/asktell.db"),
            "ASKTELL_LISTEN": "127.0.0.1:0",
            "ASKTELL_TOKEN": token,
        }
        with log.open("w") as output:
            process = subprocess.Popen([binary.resolve(), "serve"], env=environment, stderr=output)
        try:
            while not (port := re.search(r"listening on .*:(\d+)\n", log.read_text())):
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.02)
            yield Server(int(port[1]), token, psutil.Process(process.pid), log)
        finally:
            process.kill()
            process.wait()


@dataclass
class Connection:
    """Bare HTTP/1.1. A full client would use more of the processor than the service does."""

    token: str
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, path: str, body: Document, key: str = "") -> tuple[int, Document]:
        text = json.dumps(body).encode()
        keyed = f"Idempotency-Key: {key}\r\n" if key else ""
        self.writer.write(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}\r\n"
            f"{keyed}Content-Length: {len(text)}\r\n\r\n".encode()
            + text
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.split(b"content-length: ")[1].split(b"\r")[0])
        return int(head[9:12]), json.loads(await self.reader.readexactly(length))

    async def post(self, path: str, body: Document) -> Document:
        status, reply = await self.send(path, body)
        if status >= 300:
            raise RuntimeError(f"{path}: {status} {reply}")
        return reply

    async def create(self, parameters: list[Document], **fields: Any) -> str:
        """The path of a new study that minimises `loss`."""
        name, objectives = secrets.token_hex(8), [{"name": "loss", "goal": "minimize"}]
        study = {"name": name, "parameters": parameters, "objectives": objectives, "seed": 1}
        await self.post("/v1/studies", study | fields)
        return f"/v1/studies/{name}"
