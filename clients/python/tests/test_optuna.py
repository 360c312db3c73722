"""Bringing real Optuna studies across."""

import math
import warnings

import asktell
import optuna
import pytest
from asktell.optuna import from_optuna
from conftest import states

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
            study = from_optuna(client, source, budget=5, blame_failures=True)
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


def test_few_trials_do_not_decide_a_condition(client):
    def objective(trial):
        if trial.suggest_categorical("solver", ["a", "b", "c"]) != "a":
            trial.suggest_float("momentum", 0, 1)
        return 1

    source = optuna.create_study()
    for solver in "abab":
        source.enqueue_trial({"solver": solver})
    source.optimize(objective, n_trials=4)
    with pytest.raises(ValueError, match="only some trials have 'momentum'"):
        from_optuna(client, source)
    with pytest.raises(ValueError, match="'momentun', which no trial has"):
        from_optuna(client, source, when={"momentun": {"solver": ["b", "c"]}})
    from_optuna(client, source, when={"momentum": {"solver": ["b", "c"]}})


def line(trial):
    return trial.suggest_float("x", 0, 1)


def test_two_studies_never_merge_by_accident(client):
    names = ["学习率", "优化器", "n" * 300 + "1", "n" * 300 + "2", "..", "tab\there"]
    studies = [from_optuna(client, searched(line, 3, study_name=name)) for name in names]
    assert [study.refresh().data["counts"]["completed"] for study in studies] == [3] * len(names)
    assert len({study.name for study in studies}) == len(names)

    study = from_optuna(client, searched(line, 3, study_name="one name"))
    for name in ["one/name", "one name"]:
        with pytest.raises(ValueError, match="holds the trials of another Optuna study"):
            from_optuna(client, searched(line, 5, study_name=name))
    assert len(study.list_trials()) == 3
    for name in names[2:4]:
        merged = from_optuna(client, searched(line, 3, study_name=name), name="merged")
    assert merged.data["counts"]["completed"] == 6


def assert_optuna_could_draw(objective, study):
    """Optuna warns of a fixed value that its distribution lacks."""
    for suggested in study.suggest(20):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            fixed = optuna.trial.FixedTrial(suggested.parameters)
            objective(fixed)
        assert fixed.params == suggested.parameters
    assert all(trial.legal for trial in study.list_trials())


def rate_by_solver(trial):
    is_sgd = trial.suggest_categorical("solver", ["sgd", "it's"]) == "sgd"
    return trial.suggest_float("rate", *((0.1, 1) if is_sgd else (1e-5, 1e-3)), log=True)


def step_by_size(trial):
    is_large = trial.suggest_categorical("large", [True, False])
    trial.suggest_float("x", 0, 1)
    return trial.suggest_int("width", *((64, 256) if is_large else (8, 32)), step=8 + 56 * is_large)


def nested(trial):
    is_deep = trial.suggest_int("depth", 1, 2) == 2
    if trial.suggest_categorical("regular", ["yes", "no"]) == "yes":
        trial.suggest_float("decay", *((-2, -1) if is_deep else (1, 2)))
    return trial.suggest_float("x", 0, 1)


def ordered(trial):
    low = trial.suggest_float("low", 0, 1)
    return trial.suggest_float("high", low, 1) - low


@pytest.mark.parametrize("objective", [rate_by_solver, step_by_size, nested, ordered])
def test_each_branch_keeps_its_range(client, objective):
    source = searched(objective, 30)
    study = from_optuna(client, source, constraints=["x >= 0"] if objective is nested else [])
    assert study.best_trial().values == {"value": source.best_value}
    assert_optuna_could_draw(objective, study)


def test_a_range_is_never_invented(client):
    def objective(trial):
        return trial.suggest_float("y", 0, 2 * trial.suggest_float("x", 0.1, 1))

    with pytest.raises(ValueError, match="'y' has ranges that differ"):
        from_optuna(client, searched(objective, 20))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((32, 64, 16), (16, 128, 16), {"type": "int", "min": 16, "max": 128, "step": 16}),
        ((8, 32, 8), (16, 64, 16), {"type": "int", "min": 8, "max": 64, "step": 8}),
        ((0.2, 0.5, 0.1), (0.0, 0.9, 0.1), {"type": "float", "min": 0, "max": 0.9, "step": 0.1}),
        ((1, 5, 2), (0, 8, 4), {"type": "ordinal", "values": [0, 1, 3, 4, 5, 8]}),
    ],
)
def test_a_range_that_was_edited_keeps_its_step(client, before, after, expected):
    def objective(trial):
        low, high, step = before if trial.number < 10 else after
        suggest = trial.suggest_int if isinstance(step, int) else trial.suggest_float
        return suggest("n", low, high, step=step)

    (parameter,) = from_optuna(client, searched(objective, 20)).data["parameters"]
    assert parameter == {"name": "n", **expected}


def test_the_best_is_optuna_s_or_the_reason_is_given(client):
    def objective(trial):
        x = line(trial)
        if x > 0.3:
            trial.set_constraint("room", x - 0.8)
        return x

    source = searched(objective, 20, study_name="some-constraints")
    with pytest.raises(ValueError, match="lacks `constraint_room`"):
        from_optuna(client, source)
    assert source.study_name not in [study.name for study in client.list_studies()]
    best = from_optuna(client, source, missing_constraint=0).best_trial()
    assert best.values["value"] == source.best_value
    source = searched(objective, 20, direction="maximize")
    assert from_optuna(client, source).best_trial().values["value"] == source.best_value

    with pytest.raises(ValueError, match="not finite"):
        from_optuna(client, searched(lambda trial: line(trial) - math.inf, 2))
    source = searched(line, 3)
    source.enqueue_trial({"x": -5})
    with pytest.warns(UserWarning, match="out of range"):
        source.optimize(line, n_trials=1)
    with pytest.raises(ValueError, match="'x' outside its range"):
        from_optuna(client, source)


def test_ctrl_c_is_not_held_against_the_settings(client):
    def interrupted(trial):
        line(trial)
        raise KeyboardInterrupt

    source = searched(line, 2)
    with pytest.raises(KeyboardInterrupt):
        source.optimize(interrupted)
    source.optimize(line, n_trials=1)
    with pytest.warns(asktell.AsktellWarning, match="1 failed trials become `abandoned`"):
        study = from_optuna(client, source)
    assert states(study) == ["completed", "completed", "abandoned", "completed"]


def curve(trial):
    """Every third trial is pruned, the first among them."""
    x = line(trial)
    for step in range(5):
        trial.report((x - 0.3) ** 2 + 8 - 2 * step, step)
        if trial.number % 3 == 0 and step == trial.number % 2:
            raise optuna.TrialPruned
    return (x - 0.3) ** 2


def predictions(study):
    return [each["value"]["mean"] for each in study.predict({"x": n / 10} for n in range(11))]


def test_pruned_trials_give_the_model_that_telling_them_here_would(client):
    source = searched(curve, 18)
    imported = from_optuna(client, source, seed=1)
    fields = {field: imported.data[field] for field in ("parameters", "objectives", "seed")}
    native = client.create_study(fields, name=imported.name + "-native")
    for old in source.trials:
        native.queue(old.params)
        (trial,) = native.suggest()
        for step, value in old.intermediate_values.items():
            trial.report(step, value)
        trial.observe(old.value) if old.state.name == "COMPLETE" else trial.stop()
    assert predictions(imported) == pytest.approx(predictions(native), abs=1e-3)
    truth = [(n / 10 - 0.3) ** 2 for n in range(11)]
    assert predictions(imported) == pytest.approx(truth, abs=0.05)

    bare = from_optuna(client, source, name=imported.name + "-bare", progress=False)
    assert predictions(bare) == pytest.approx(truth, abs=0.05)
