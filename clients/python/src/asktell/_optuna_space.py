"""Inferring a search space from the distributions that Optuna's trials have drawn from.

Where the trials fit several spaces, or none that the service can describe, it refuses.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any

from ._json import Json, plain

#: The most values that a parameter may list.
_MOST_VALUES = 10_000
#: An integer with more values than this is not taken for a switch between branches.
_MOST_BRANCHES = 100

#: A trial's settings, and the distribution from which it drew the parameter in question.
Draw = tuple[Json, Any]


def settings(trial: Any) -> Json:
    return {name: _choice(value) for name, value in trial.params.items()}


def infer(trials: Sequence[Any], when: Mapping[str, Json]) -> tuple[list[Json], list[str]]:
    """The parameters, and the rules that keep each within the range of its branch."""
    if not any(trial.state.name == "COMPLETE" for trial in trials):
        raise ValueError("Optuna learns its space from its trials, and none is complete")
    draws: dict[str, list[Draw]] = {}
    evaluated = []
    for trial in trials:
        point = settings(trial)
        for name, distribution in trial.distributions.items():
            draws.setdefault(name, []).append((point, distribution))
        # Any other trial may have ended before it drew all of its parameters.
        if trial.state.name == "COMPLETE" or trial.intermediate_values:
            evaluated.append(point)
    if unknown := when.keys() - draws.keys():
        raise ValueError(f"`when` names {min(unknown)!r}, which no trial has")

    parameters: list[Json] = []
    rules: list[str] = []
    for name, drawn in draws.items():
        parameter = _covering(name, _distinct(drawn))
        if name in when:
            parameter["when"] = when[name]
        elif lacking := [point for point in evaluated if name not in point]:
            parameter["when"] = _condition(name, parameters, [point for point, _ in drawn], lacking)
        if len(_distinct(drawn)) > 1:
            rules += _range_rules(parameter, parameters, drawn)
        parameters.append(parameter)
    return parameters, rules


def is_whole(point: Json, parameters: list[Json]) -> bool:
    def applies(parameter: Json) -> bool:
        return all(point.get(key) in allowed for key, allowed in _conditions(parameter).items())

    return all(each["name"] in point for each in parameters if applies(each))


def strays(trial: Any) -> list[str]:
    """The parameters with a value that their distribution lacks, as an enqueued one may have."""

    def fits(value: Any, distribution: Any) -> bool:
        if hasattr(distribution, "choices"):
            return True
        steps = (value - distribution.low) / distribution.step if distribution.step else 0
        return bool(
            distribution.low <= value <= distribution.high and abs(steps - round(steps)) < 1e-6
        )

    return [
        name for name, each in trial.distributions.items() if not fits(trial.params[name], each)
    ]


def quoted(name: str) -> str:
    """A name as it stands in a rule."""
    return "`" + name.replace("`", "``") + "`"


def _choice(value: Any) -> Any:
    """A category is a string that is not blank, a finite number or a boolean."""
    value = plain(value)
    is_legal = isinstance(value, (int, float)) or (isinstance(value, str) and value.strip())
    return value if is_legal else repr(value)


def _conditions(parameter: Json) -> dict[str, list[Any]]:
    listed = parameter.get("when", {}).items()
    return {key: allowed if isinstance(allowed, list) else [allowed] for key, allowed in listed}


def _distinct(drawn: Sequence[Draw]) -> list[Any]:
    """The distributions, in order of their last use. Not all of them can be hashed."""
    latest_first = {repr(distribution): distribution for _, distribution in reversed(drawn)}
    return list(latest_first.values())[::-1]


def _refusal(name: str, fact: str) -> ValueError:
    return ValueError(f"{name!r} {fact}; pass your own `parameters`, and `constraints` if needed")


def _covering(name: str, seen: Sequence[Any]) -> Json:
    """The parameter that allows the values of all these distributions."""
    last = seen[-1]
    if len({(type(each), getattr(each, "log", None)) for each in seen}) > 1:
        raise _refusal(name, "has distributions of different kinds")
    if hasattr(last, "choices"):
        values = list(map(_choice, last.choices))
        for earlier in seen[:-1]:
            values += [value for value in map(_choice, earlier.choices) if value not in values]
        return {"name": name, "type": "categorical", "values": values}
    low, high = min(each.low for each in seen), max(each.high for each in seen)
    if low == high:
        return {"name": name, "type": "ordinal", "values": [low]}
    kind = "int" if type(last).__name__.startswith("Int") else "float"
    parameter = {"name": name, "type": kind, "min": low, "max": high}
    steps = [each.step for each in seen if each.low < each.high]
    if last.log:
        return {**parameter, "scale": "log"}
    if steps and not steps[-1]:
        return parameter
    if not all(steps):
        raise _refusal(name, "has a step in some trials and none in others")
    if steps and all(_is_on_grid(each, low, min(steps)) for each in seen):
        return {**parameter, "step": min(steps)}
    values = sorted({value for each in seen for value in _grid(name, each)})
    return {"name": name, "type": "ordinal", "values": values}


def _is_on_grid(distribution: Any, low: float, step: float) -> bool:
    lengths = [Decimal(str(distribution.low)) - Decimal(str(low))]
    if distribution.low < distribution.high:
        lengths.append(Decimal(str(distribution.step)))
    return all(length % Decimal(str(step)) == 0 for length in lengths)


def _grid(name: str, distribution: Any) -> list[Any]:
    low, high, step = (
        Decimal(str(each)) for each in (distribution.low, distribution.high, distribution.step or 1)
    )
    count = int((high - low) // step) + 1
    if count > _MOST_VALUES:
        raise _refusal(name, "has steps that differ between trials")
    return [
        type(distribution.step or distribution.low)(low + index * step) for index in range(count)
    ]


def _levels(parameter: Json) -> Sequence[Any]:
    if parameter["type"] == "int" and parameter["max"] - parameter["min"] <= _MOST_BRANCHES:
        return range(parameter["min"], parameter["max"] + 1, parameter.get("step", 1))
    return list(parameter.get("values", ()))


def _parents(earlier: list[Json], points: Sequence[Json]) -> Iterator[Json]:
    """The parameters on which all these points may have branched, the simplest first."""
    for parent in sorted(filter(_levels, earlier), key=lambda parent: len(_levels(parent))):
        if all(parent["name"] in point for point in points):
            yield parent


def _condition(name: str, earlier: list[Json], having: list[Json], lacking: list[Json]) -> Json:
    """The values of an earlier parameter that tell trials with `name` from those without."""
    separating, inherited = [], []
    for parent in _parents(earlier, having):
        key, levels = parent["name"], _levels(parent)
        yes = {point[key] for point in having}
        no = {point[key] for point in lacking if key in point}
        if not no:
            inherited.append(parent["when"])
        elif parent["type"] == "categorical":
            if not yes & no and all(level in yes | no for level in levels):
                separating.append({key: [level for level in levels if level in yes]})
        else:
            # A threshold, with no level that was never tried on either side of it.
            for sign in (1, -1):
                first, last = min(sign * each for each in yes), max(sign * each for each in no)
                if last < first and not any(last < sign * level < first for level in levels):
                    separating.append({key: [level for level in levels if sign * level >= first]})
    if len(separating) == 1 or (inherited and not separating):
        return dict((separating or inherited)[0])
    raise ValueError(
        f"only some trials have {name!r}, and they do not show which values of one parameter "
        f"decide that; pass when={{{name!r}: {{PARAMETER: [VALUES]}}}}, or your own `parameters`"
    )


def _range_rules(parameter: Json, earlier: list[Json], drawn: list[Draw]) -> list[str]:
    """Explains why a parameter has had several ranges. One that was edited needs no rule."""
    name, conditions = parameter["name"], _conditions(parameter)
    # A parameter that is left out counts as 0 in a rule.
    exempt = [f"{quoted(key)} not in {_listed(allowed)}" for key, allowed in conditions.items()]
    was_edited = _is_history(drawn)
    for parent in _parents(earlier, [point for point, _ in drawn]):
        key = parent["name"]
        branches: dict[Any, list[Draw]] = {}
        for point, distribution in drawn:
            branches.setdefault(point[key], []).append((point, distribution))
        if was_edited:
            is_cause = parent["type"] == "categorical" or len(branches) <= len(drawn) / 3
            is_cause &= all(len(_distinct(branch)) == 1 for branch in branches.values())
        else:
            is_cause = all(map(_is_history, branches.values()))
        if is_cause and all(level in branches for level in conditions.get(key, _levels(parent))):
            rules = []
            for level, branch in branches.items():
                own = _covering(name, _distinct(branch))
                if within := _within(own, parameter):
                    rules.append([*exempt, f"{quoted(key)} != {_literal(level)}", within])
            return [" or ".join(rule) for rule in rules]
        was_edited &= not is_cause
    if bounds := _bounds_by_others(name, earlier, drawn):
        return [" or ".join([*exempt, bound]) for bound in bounds]
    if was_edited:
        return []
    raise _refusal(name, "has ranges that differ between trials, which do not show why")


def _is_history(drawn: list[Draw]) -> bool:
    """Whether the distributions came one after another, as when a program is edited."""
    periods = sum(1 for _ in groupby(repr(distribution) for _, distribution in drawn))
    return periods == len(_distinct(drawn)) and periods <= max(2, math.sqrt(len(drawn)))


def _within(own: Json, whole: Json) -> str | None:
    """The condition that a parameter keeps to the part `own` of its values, if that is not all."""
    name = quoted(own["name"])
    if own.items() <= whole.items():
        return None
    if "values" in own:
        return f"{name} in {_listed(own['values'])}"
    bounds = f"{own['min']!r} <= {name} <= {own['max']!r}"
    if own.get("step") == whole.get("step") and "values" not in whole:
        return bounds
    if own["type"] == "int":
        return f"({bounds} and ({name} - ({own['min']})) % {own['step']} == 0)"
    raise _refusal(own["name"], "has another step in each branch")


def _bounds_by_others(name: str, earlier: list[Json], drawn: list[Draw]) -> list[str]:
    """The rules for a range such as `suggest_float("high", low, 1)`, or none."""
    if len({getattr(distribution, "step", None) for _, distribution in drawn}) > 1:
        return []
    rules = []
    for end, comparison in (("low", ">="), ("high", "<=")):
        ends = [getattr(distribution, end, None) for _, distribution in drawn]
        if len(set(ends)) > 1:
            others = (each["name"] for each in earlier)
            equal = [key for key in others if [point.get(key) for point, _ in drawn] == ends]
            if not equal:
                return []
            rules.append(f"{quoted(name)} {comparison} {quoted(equal[0])}")
    return rules


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return repr(value).lower()


def _listed(values: Sequence[Any]) -> str:
    return "[" + ", ".join(map(_literal, values)) + "]"
