"""Bringing an Optuna study across. Optuna itself is never imported here."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._client import Client
from ._json import Json, plain
from ._study import Study
from ._trial import warn

if TYPE_CHECKING:
    import optuna

_STATES = {"COMPLETE": "completed", "PRUNED": "stopped", "FAIL": "failed"}
_ROWS_A_CALL = 1000


def from_optuna(
    client: Client,
    source: "optuna.Study",
    *,
    when: Mapping[str, Json] | None = None,
    progress: bool = True,
    **definition: Any,
) -> Study:
    """Creates a study with the space, the objectives and the finished trials of `source`.

    Calling it again adds the trials that are new. `when` gives the conditions of parameters that
    only some trials have, where they cannot be inferred. `progress` also brings the intermediate
    values, at a request each. `definition` sets or overrides fields, such as `name` or `budget`.
    """
    trials = [trial for trial in source.get_trials(deepcopy=False) if trial.state.name in _STATES]
    names = source.metric_names or _default_names(len(source.directions))
    limits = dict.fromkeys(name for trial in trials for name in _constraints(trial))
    study = client.create_study(
        {
            "name": re.sub(r"[^A-Za-z0-9._~-]+", "-", source.study_name)[:255],
            "parameters": definition.get("parameters") or _space(trials, when or {}),
            "objectives": [
                {"name": name, "goal": direction.name.lower()}
                for name, direction in zip(names, source.directions, strict=True)
            ],
            "outcome_constraints": [f"`{name}` <= 0" for name in limits],
            "metadata": source.user_attrs,
        },
        **definition,
    )
    objectives = [objective["name"] for objective in study.data["objectives"]]
    whole = [trial for trial in trials if _is_whole(_settings(trial), study.data["parameters"])]
    if len(whole) < len(trials):
        lacking = len(trials) - len(whole)
        warn([f"{lacking} trials ended before they had all parameters, and are left out"], depth=1)
    for start in range(0, len(whole), _ROWS_A_CALL):
        part = whole[start : start + _ROWS_A_CALL]
        rows = [_observation(trial, objectives, source.study_name) for trial in part]
        for old, new in zip(part, study.observe_many(rows), strict=True):
            steps = sorted(old.intermediate_values.items()) if progress else []
            if (new.data["progress"] or {}).get("steps") != len(steps):
                for step, value in steps:
                    new.report(step, value)
    return study.refresh()


def _default_names(count: int) -> list[str]:
    return ["value"] if count == 1 else [f"value_{index}" for index in range(count)]


def _constraints(trial: Any) -> dict[str, float]:
    """Feasible at 0 or below. Before Optuna 5 they had no names."""
    named = getattr(trial, "constraints", None)
    if named is None:
        named = dict(enumerate(trial.system_attrs.get("constraints") or ()))
    return {f"constraint_{name}".replace("`", "'"): value for name, value in named.items()}


def _choice(value: Any) -> Any:
    """A category is a string that is not blank, a finite number or a boolean."""
    value = plain(value)
    is_legal = isinstance(value, (int, float)) or (isinstance(value, str) and value.strip())
    return value if is_legal else repr(value)


def _settings(trial: Any) -> Json:
    return {name: _choice(value) for name, value in trial.params.items()}


def _space(trials: Sequence[Any], when: Mapping[str, Json]) -> list[Json]:
    # A trial that failed may have done so before it drew all of its parameters.
    finished = [trial for trial in trials if trial.state.name == "COMPLETE"]
    if not finished:
        raise ValueError("Optuna learns its space from its trials, and none is complete")
    distributions: dict[str, list[Any]] = {}
    for trial in trials:
        for name, distribution in trial.distributions.items():
            distributions.setdefault(name, []).append(distribution)
    parameters = [_parameter(name, seen) for name, seen in distributions.items()]
    # These got as far as evaluating, so they have every parameter that applies to them.
    points = [
        _settings(trial)
        for trial in trials
        if trial.state.name == "COMPLETE" or trial.intermediate_values
    ]
    for index, parameter in enumerate(parameters):
        name = parameter["name"]
        if name in when:
            parameter["when"] = when[name]
        elif any(name not in point for point in points):
            having = [point for point in map(_settings, trials) if name in point]
            lacking = [point for point in points if name not in point]
            parameter["when"] = _condition(name, parameters[:index], having, lacking)
    return parameters


def _parameter(name: str, seen: Sequence[Any]) -> Json:
    """Covers every range that the parameter has had."""
    last = seen[-1]
    if hasattr(last, "choices"):
        return {"name": name, "type": "categorical", "values": list(map(_choice, last.choices))}
    low, high = min(each.low for each in seen), max(each.high for each in seen)
    if low == high:
        return {"name": name, "type": "ordinal", "values": [low]}
    kind = "int" if type(last).__name__.startswith("Int") else "float"
    parameter = {"name": name, "type": kind, "min": low, "max": high}
    if last.log:
        parameter["scale"] = "log"
    elif last.step and all((each.low, each.step) == (low, last.step) for each in seen):
        parameter["step"] = last.step
    return parameter


def _condition(name: str, earlier: list[Json], having: list[Json], lacking: list[Json]) -> Json:
    """The values of an earlier parameter that tell trials with `name` from those without."""
    # With few trials, a wide range of integers separates them by chance.
    for parent in sorted(filter(_levels, earlier), key=lambda parent: len(_levels(parent))):
        key, levels = parent["name"], _levels(parent)
        if any(key not in point for point in having):
            continue
        yes = {point[key] for point in having}
        no = {point[key] for point in lacking if key in point}
        if yes & no:
            continue
        if parent["type"] == "categorical":
            return {key: [level for level in levels if level in yes]}
        if max(no, default=-math.inf) < min(yes):
            return {key: [level for level in levels if level >= min(yes)]}
        if min(no) > max(yes):
            return {key: [level for level in levels if level <= max(yes)]}
    raise ValueError(
        f"only some trials have {name!r}, and no one parameter explains which; "
        f"pass when={{{name!r}: {{PARAMETER: [VALUES]}}}}, or your own `parameters`"
    )


def _levels(parameter: Json) -> Sequence[Any]:
    if parameter["type"] == "int" and parameter["max"] - parameter["min"] <= 100:
        return range(parameter["min"], parameter["max"] + 1, parameter.get("step", 1))
    return list(parameter.get("values", ()))


def _is_whole(settings: Json, parameters: list[Json]) -> bool:
    def applies(parameter: Json) -> bool:
        return all(
            settings.get(key) in (allowed if isinstance(allowed, list) else [allowed])
            for key, allowed in parameter.get("when", {}).items()
        )

    return all(each["name"] in settings for each in parameters if applies(each))


def _observation(trial: Any, objectives: list[str], study_name: str) -> Json:
    values = dict(zip(objectives, trial.values or (), strict=False))
    origin = {"study": study_name, "number": trial.number, "started_at": trial.datetime_start}
    return {
        "key": f"optuna:{study_name[:50]}:{trial.number}",
        "parameters": _settings(trial),
        "state": _STATES[trial.state.name],
        "values": {**values, **_constraints(trial)} if values else {},
        "metadata": {**trial.user_attrs, "optuna": origin},
    }
