"""The examples, run as their comments say."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import BINARY, TOP


def run(server, *command, **options):
    environment = {**os.environ, "ASKTELL_URL": server.url if server else ""}
    return subprocess.check_output(command, env=environment, text=True, timeout=600, **options)


def test_program(tmp_path):
    shutil.copytree(TOP / "examples/program", tmp_path, dirs_exist_ok=True)
    command = ["run", "study.json", "--jobs", "2", "--", "./parabola.sh", "{x}"]
    rows = run(None, BINARY, *command, cwd=tmp_path).splitlines()
    assert float(rows[2].removeprefix("x")) == pytest.approx(1, abs=0.02)


def test_curl(server, client):
    best = json.loads(run(server, TOP / "examples/curl/loop.sh"))
    assert best["values"]["height"] < 0.1
    assert client.load_study("bowl").data["counts"]["completed"] == 25


def test_scikit_learn(server, client):
    assert "The best accuracy" in run(server, sys.executable, TOP / "examples/scikit-learn/tune.py")
    study = client.load_study("digits")
    counts = study.data["counts"]
    assert counts["stopped"] > 0 and counts["completed"] + counts["stopped"] == 30
    assert len({trial.data["worker"] for trial in study.list_trials()}) > 1
    assert study.best_trial().values["accuracy"] > 0.9
