"""A result reaches the trial that it was measured for, or is reported."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess

import asktell
import pytest
from conftest import TOP, states


def back_up(server):
    with contextlib.closing(sqlite3.connect(server.folder / "asktell.db")) as database:
        database.execute("VACUUM INTO ?", [str(server.folder / "backup.db")])


def restore(server):
    server.kill()
    with (
        contextlib.closing(sqlite3.connect(server.folder / "backup.db")) as backup,
        contextlib.closing(sqlite3.connect(server.folder / "asktell.db")) as database,
    ):
        backup.backup(database)
    server.start()


def test_nothing_reaches_the_trial_that_has_the_id_after_a_restore(
    start_server, definition, caplog
):
    server = start_server()
    study = asktell.Client(server.url).create_study(definition)
    back_up(server)
    (old,) = study.suggest(lease_seconds=0.4)
    restore(server)
    (new,) = study.suggest(fixed={"x": 2}, lease_seconds=600)
    assert new.id == old.id
    calls = [lambda: old.report(1, 0.5), lambda: old.correct(value=0.5), lambda: old.observe(0.5)]
    for call in calls:
        with pytest.raises(asktell.AsktellError) as caught:
            call()
        assert caught.value.code == "wrong_trial"
    assert study.get_trial(new.id).data == new.data
    new.abandon()

    (kept,) = study.observe_many([json.loads(caplog.text.partition("/observe: ")[2])])
    assert (kept.parameters, kept.values) == (old.parameters, {"loss": 0.5})


def test_a_loop_says_that_its_study_was_restored(start_server, definition):
    server = start_server()
    study = asktell.Client(server.url).create_study(definition)
    back_up(server)
    loop = study.trials()
    for _ in range(2):
        next(loop).observe(1)
    restore(server)
    with pytest.warns(asktell.AsktellWarning, match="restored to an earlier state"):
        next(loop).observe(1)


def test_a_result_does_not_reach_a_study_that_was_created_again(client, study, definition, caplog):
    with pytest.raises(asktell.AsktellError, match="deleted and replaced"):
        for trial in study.trials(limit=2):
            study.delete()
            new = client.create_study(definition)
            (other,) = new.suggest()
            with contextlib.suppress(asktell.AsktellError), trial:
                trial.observe(0.125)
    assert '"value":0.125' in caplog.text
    assert states(new) == ["pending", "abandoned"]
    assert other.id > trial.id and new.get_trial(other.id).ticket == other.ticket


@pytest.mark.parametrize("budget", [1, 5])
def test_a_loop_says_that_its_study_was_replaced(client, study, definition, budget):
    with pytest.raises(asktell.AsktellError) as caught:
        for trial in study.trials(limit=2):
            trial.observe(1)
            study.delete()
            new = client.create_study(definition, budget=budget)
            new.suggest()
    assert caught.value.code == "study_replaced"
    assert new.refresh().data["budget_used"] == 1


def test_the_curl_loop_sends_the_ticket(start_server, tmp_path):
    """Its `jq` stands in for an experiment during which the id goes to another trial."""
    server = start_server()
    (tmp_path / "jq").write_text(
        f"""#!/bin/sh
        study={server.url}/v1/studies/bowl
        curl -fsS $study/export | sed 's/"ticket":"[^"]*"/"ticket":"bbbbbbbbbb"/' >export.jsonl
        curl -fsS -X DELETE $study
        curl -fsS --data-binary @export.jsonl $study/import >/dev/null
        exec {shutil.which("jq")} "$@"
        """
    )
    (tmp_path / "jq").chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    ended = subprocess.run(
        [TOP / "examples/curl/loop.sh"],
        cwd=tmp_path,
        env={**os.environ, "ASKTELL_URL": server.url, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 1 and "not stored" in ended.stderr, ended.stderr
    assert states(asktell.Client(server.url).load_study("bowl")) == ["pending"]
