"""The client's calls when the server is well."""

import datetime
import math
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import asktell
import numpy as np
import pytest
from conftest import states


def test_the_loop_finds_the_minimum_and_ends_with_the_budget(client, definition):
    study = client.create_study(definition, budget=20)
    for trial in study.trials():
        trial.observe((lambda x: (x - 1) ** 2)(**trial.parameters))
    assert states(client.load_study(study.name)) == ["completed"] * 20
    assert study.best_trial().parameters["x"] == pytest.approx(1, abs=0.02)
    assert study.recommended()[0].parameters["x"] == pytest.approx(1, abs=0.1)
    assert list(client.create_study(definition, budget=20).trials()) == []

    assert study.predict([{"x": np.float32(2)}])[0]["loss"]["mean"] == pytest.approx(1, abs=0.3)
    assert study.model()["metrics"]["loss"]["importance"] == {"x": 1}
    assert study.advice(min_gain=1)["stop"]["advised"]


def test_the_rest_of_a_study_s_life(client, study):
    with pytest.raises(LookupError, match="no completed trial"):
        study.best_trial()
    assert study.queue({"x": 1}, key="k").id == study.queue({"x": 1}, key="k").id
    first, second, third = study.suggest(3, worker="a&b")
    assert first.parameters == {"x": 1}
    first.observe(950, stderr={"loss": 0.5})
    first.correct(value=9.5)
    assert not second.report(np.int64(1), 0.5)
    second.stop()
    third.fail("cracked")
    with pytest.warns(asktell.AsktellWarning, match="x") as caught:
        study.observe({"x": 7}, {"loss": 20})
    assert caught[0].filename == __file__
    assert states(study) == ["completed", "stopped", "failed", "completed"]
    assert [trial.id for trial in study.list_trials("failed", "a&b")] == [3]
    assert study.get_trial(1).values == {"loss": 9.5}
    study.edit(budget=100)
    assert study.data["version"] == 2
    assert study.name in [each.name for each in client.list_studies()]
    study.delete()
    assert study.name not in [each.name for each in client.list_studies()]


def test_numbers_of_every_kind(study):
    finite = [
        np.float32(2),
        np.int64(2),
        np.longdouble(2),
        np.array(2),
        np.array([2.0]),
        Decimal(2),
    ]
    broken = [math.nan, np.float32("nan"), -np.inf, {"loss": np.array(np.inf)}]
    extras = {"a": np.arange(2), "b": math.nan, "c": Path("p"), "d": datetime.date(2000, 1, 2)}
    results = finite + broken
    for result, trial in zip(results, study.suggest(np.int64(len(results))), strict=True):
        trial.observe(result, metadata=extras)
    trials = study.list_trials()
    assert [trial.values for trial in trials[:6]] == [{"loss": 2}] * 6
    assert states(study)[6:] == ["failed"] * 4
    assert trials[0].metadata == {"a": [0, 1], "b": "NaN", "c": "p", "d": "2000-01-02"}


def test_errors_carry_the_server_s_message(client, study, definition):
    with pytest.raises(asktell.AsktellError, match="did you mean `budget`") as caught:
        client.create_study(definition, budgte=3)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, error.code, error.errors[0]["path"]) == (422, "invalid", "budgte")
    with pytest.raises(asktell.AsktellError, match="no study"):
        client.load_study("../studies")
    (trial,) = study.suggest()
    with pytest.raises(asktell.AsktellError, match="null is not a result"):
        trial.observe(None)
    with pytest.raises(asktell.AsktellError, match="limit of 4 MiB"):
        study.edit(metadata={"large": "x" * 30_000_000})
    trial.observe(1)
    with pytest.raises(ValueError, match="not a server's URL"):
        asktell.Client("localhost:8080")


def test_the_token_comes_from_the_environment(start_server, monkeypatch):
    token = "0123456789abcdef" * 2
    monkeypatch.setenv("ASKTELL_URL", start_server(ASKTELL_TOKEN=token).url)
    with pytest.raises(asktell.AsktellError) as caught:
        asktell.Client().list_studies()
    assert caught.value.code == "unauthorized"
    monkeypatch.setenv("ASKTELL_TOKEN", token + "\n")
    assert asktell.Client().list_studies() == []
    assert token not in repr(asktell.Client())


def test_a_table_has_every_trial(client, definition):
    definition["parameters"].append({"name": "state", "type": "categorical", "values": ["solid"]})
    study = client.create_study(definition)
    assert list(study.to_dataframe().columns[:4]) == ["x", "state", "loss", "state_"]
    study.suggest()
    rows = ({"parameters": {"x": 0.5, "state": "solid"}, "value": n} for n in np.arange(10_001))
    study.observe_many(rows)
    table = study.to_dataframe()
    assert len(table) == 10_002 and math.isnan(table.loc[1, "loss"])
    assert list(table.loc[10_002].iloc[:4]) == [0.5, "solid", 10_000, "completed"]
    first = study.get_trial(1)
    assert list(table.loc[1, ["ticket", "legal", "set_aside"]]) == [first.ticket, True, []]
    assert table.loc[1, "started_at"].year > 2000


def test_trials_say_when_they_do_not_count(study, definition):
    rows = [(x, (x - 1) ** 2 + 0.01 * math.sin(900 * x)) for x in np.linspace(-2, 3, 30)]
    study.observe_many({"parameters": {"x": x}, "value": loss} for x, loss in [(2.4, -60), *rows])
    assert study.best_trial().set_aside == ["loss"]
    assert study.to_dataframe().loc[1, "set_aside"] == ["loss"]
    study.edit(parameters=[{**definition["parameters"][0], "min": 0}])
    assert not study.get_trial(2).legal and study.get_trial(30).legal
    assert not study.to_dataframe().loc[2, "legal"]


def test_it_needs_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import asktell, asktell.optuna;"
        "print({n.split('.')[0] for n in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'asktell'}\n"
