"""Bringing real Optuna studies across."""

import asktell
import optuna
import pytest
from asktell.optuna import from_optuna

optuna.logging.set_verbosity(optuna.logging.ERROR)
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def searched(objective, count, **options):
    source = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), **options)
    source.optimize(objective, n_trials=count, catch=[ArithmeticError])
    return source


def network(trial):
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)
    if trial.number == 3:
        raise ArithmeticError
    trial.suggest_float("dropout", 0, 0.5, step=0.1)
    trial.suggest_int("constant", 7, 7)
    if trial.suggest_categorical("solver", ["adam", "sgd", None]) == "sgd":
        trial.suggest_float("momentum", 0, 1)
    for layer in range(trial.suggest_int("layers", 1, 3)):
        trial.suggest_int(f"units{layer}", 8, 64, step=8)
    trial.set_user_attr("host", "a")
    trial.report(rate / 2, 0)
    if trial.number == 4:
        raise ArithmeticError
    if trial.number == 5:
        raise optuna.TrialPruned
    return rate


def test_the_space_and_the_trials_come_across_once(client):
    source = searched(network, 30, direction="maximize", study_name="my net/1")
    for _ in range(2):
        with pytest.warns(asktell.AsktellWarning, match="1 trials ended before"):
            study = from_optuna(client, source, budget=5)
    assert study.name == "my-net-1"
    space = {each.pop("name"): each for each in study.data["parameters"]}
    assert space["rate"] == {"type": "float", "min": 1e-4, "max": 1, "scale": "log"}
    assert space["dropout"]["step"] == 0.1 and space["constant"]["values"] == [7]
    assert space["solver"]["values"] == ["adam", "sgd", "None"]
    assert space["momentum"]["when"] == {"solver": ["sgd"]}
    assert (space["units1"]["when"], space["units2"]["when"]) == (
        {"layers": [2, 3]},
        {"layers": [3]},
    )
    counts = study.data["counts"]
    assert (counts["completed"], counts["failed"], counts["stopped"]) == (27, 1, 1)
    best = study.best_trial()
    assert best.values == {"value": source.best_value} and best.metadata["host"] == "a"
    assert best.metadata["optuna"]["number"] == source.best_trial.number
    assert best.data["progress"]["values"] == {"value": source.best_value / 2}
    assert len(study.suggest(5)) == 5


def test_objectives_and_constraints_keep_their_meaning(client):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.set_constraint("room", x - 0.5)
        return x + y, x * x - y

    source = searched(objective, 30, directions=["maximize", "minimize"])
    source.set_metric_names(["gain", "cost"])
    front = from_optuna(client, source).best()
    assert set(front[0].values) == {"gain", "cost", "constraint_room"}
    numbers = sorted(trial.metadata["optuna"]["number"] for trial in front)
    assert numbers == sorted(trial.number for trial in source.best_trials)


def test_a_condition_is_never_invented(client):
    def objective(trial):
        if trial.suggest_float("x", 0, 1) > 0.6:
            trial.suggest_float("y", 0, 1)
        return 1

    with pytest.raises(ValueError, match="only some trials have 'y'"):
        from_optuna(client, searched(objective, 20))
    with pytest.raises(ValueError, match="none is complete"):
        from_optuna(client, optuna.create_study())
