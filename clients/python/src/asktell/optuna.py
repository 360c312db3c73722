"""Bringing an Optuna study across. Optuna itself is never imported here."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _optuna_space as space
from ._client import Client
from ._json import Json, plain
from ._study import Study
from ._trial import Trial, warn

if TYPE_CHECKING:
    import optuna

_ROWS_A_CALL = 1000


def from_optuna(
    client: Client,
    source: "optuna.Study",
    *,
    when: Mapping[str, Json] | None = None,
    progress: bool = True,
    blame_failures: bool = False,
    missing_constraint: float | None = None,
    **definition: Any,
) -> Study:
    """Creates a study with the space, the objectives and the finished trials of `source`.

    Calling it again adds the trials that are new. What cannot be brought across as it is raises
    `ValueError`, before any trial is added.

    `when` gives the conditions of parameters that only some trials have, where they cannot be
    inferred. `progress` also brings the intermediate values, at a request each. `blame_failures`
    says that trials failed for their settings, and not for Ctrl-C or a lost worker.
    `missing_constraint` stands in where a complete trial has not set a constraint. `definition`
    sets or overrides fields, such as `name` or `budget`.
    """
    trials = [trial for trial in source.get_trials(deepcopy=False) if trial.state.is_finished()]
    limits = list(dict.fromkeys(name for trial in trials for name in _constraints(trial)))
    stand_ins = {} if missing_constraint is None else dict.fromkeys(limits, missing_constraint)
    fields = _definition(source, trials, limits, when, definition)
    if trials:
        _check_best(source, limits, stand_ins, definition)
    study = client.create_study(fields)
    earlier = _imported(study, source.study_name, trials, is_named="name" in definition)

    objectives = [objective["name"] for objective in study.data["objectives"]]
    parameters = study.data["parameters"]
    whole = [trial for trial in trials if space.is_whole(space.settings(trial), parameters)]
    new = [trial for trial in whole if trial.number not in earlier]
    notes = []
    if lacking := len(trials) - len(whole):
        notes.append(f"{lacking} trials ended before they had all parameters, and are left out")
    if (failed := sum(trial.state.name == "FAIL" for trial in new)) and not blame_failures:
        notes.append(
            f"{failed} failed trials become `abandoned`, since Optuna does not record why; "
            "blame_failures=True would make the search avoid their settings"
        )
    warn(notes, depth=1)

    states = {"COMPLETE": "completed", "PRUNED": "stopped"}
    states["FAIL"] = "failed" if blame_failures else "abandoned"
    for start in range(0, len(new), _ROWS_A_CALL):
        part = new[start : start + _ROWS_A_CALL]
        rows = [
            {
                **_origin(trial, source.study_name),
                "parameters": space.settings(trial),
                "state": states[trial.state.name],
                "values": _values(trial, objectives, stand_ins, progress),
            }
            for trial in part
        ]
        earlier.update(zip((each.number for each in part), study.observe_many(rows), strict=True))
    for trial in whole if progress else ():
        told = earlier[trial.number]
        if (told.data["progress"] or {}).get("steps", 0) < len(trial.intermediate_values):
            for step, value in sorted(trial.intermediate_values.items()):
                told.report(step, value)
    return study.refresh()


def _definition(
    source: Any,
    trials: Sequence[Any],
    limits: list[str],
    when: Mapping[str, Json] | None,
    own: Json,
) -> Json:
    if when and "parameters" in own:
        raise ValueError("with your own `parameters`, put each `when` into its parameter")
    parameters, rules = ([], []) if "parameters" in own else space.infer(trials, when or {})
    count = len(source.directions)
    names = source.metric_names or (
        ["value"] if count == 1 else [f"value_{n}" for n in range(count)]
    )
    return {
        "name": _study_name(source.study_name),
        "parameters": parameters,
        "objectives": [
            {"name": name, "goal": direction.name.lower()}
            for name, direction in zip(names, source.directions, strict=True)
        ],
        "outcome_constraints": [f"{space.quoted(name)} <= 0" for name in limits],
        "metadata": source.user_attrs,
        **own,
        "constraints": [*rules, *(own.get("constraints") or ())],
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:10]


def _study_name(name: str) -> str:
    """Where more than punctuation is lost, a digest keeps different names apart."""
    legal = re.sub(r"[^A-Za-z0-9._~-]+", "-", name)
    if name.isascii() and len(legal) <= 255 and legal.strip(".-"):
        return legal
    return f"{legal[:200].strip('.-') or 'optuna'}-{_digest(name)}"


def _constraints(trial: Any) -> dict[str, float]:
    """Feasible at 0 or below. Before Optuna 5 they had no names."""
    named = getattr(trial, "constraints", None)
    if named is None:
        named = dict(enumerate(trial.system_attrs.get("constraints") or ()))
    return {f"constraint_{name}".replace("`", "'"): value for name, value in named.items()}


def _check_best(source: Any, limits: list[str], stand_ins: Json, own: Json) -> None:
    """Refuses a study whose best trials could not be the best here."""
    for trial in source.best_trials:
        constraints = {**stand_ins, **_constraints(trial)}
        unset = [name for name in limits if name not in constraints]
        strays = space.strays(trial)
        if not all(map(math.isfinite, [*trial.values, *constraints.values()])):
            fault = "has a value that is not finite; copy the study without it"
        elif unset and "outcome_constraints" not in own:
            fault = (
                f"lacks `{unset[0]}`, which Optuna counts as met; pass missing_constraint=0 for "
                "the same here, or your own `outcome_constraints`"
            )
        elif strays and "parameters" not in own:
            fault = f"has {strays[0]!r} outside its range; pass your own `parameters`"
        else:
            continue
        raise ValueError(f"Optuna's best trial, number {trial.number}, {fault}")


def _imported(study: Study, name: str, trials: Sequence[Any], is_named: bool) -> dict[int, Trial]:
    """The trials that earlier calls have added, by number. Only its user merges two studies."""
    starts = {trial.number: plain(trial.datetime_start) for trial in trials}
    found = {}
    for trial in study.list_trials():
        origin = trial.metadata.get("optuna")
        if not (str(trial.data["key"]).startswith("optuna:") and isinstance(origin, dict)):
            continue
        number, start = origin["number"], origin["started_at"]
        if origin["study"] == name and starts.get(number, start) == start:
            found[number] = trial
        elif origin["study"] == name or not is_named:
            raise ValueError(
                f"study {study.name!r} holds the trials of another Optuna study, called "
                f"{origin['study']!r}; pass a new `name`"
            )
    return found


def _origin(trial: Any, study: str) -> Json:
    label = study if len(study) <= 50 and study.isprintable() else _digest(study)
    origin = {"study": study, "number": trial.number, "started_at": trial.datetime_start}
    return {
        "key": f"optuna:{label}:{trial.number}",
        "metadata": {**trial.user_attrs, "optuna": origin},
    }


def _values(trial: Any, objectives: list[str], stand_ins: Json, has_curves: bool) -> Json:
    if trial.state.name == "COMPLETE":
        return {
            **dict(zip(objectives, trial.values, strict=True)),
            **stand_ins,
            **_constraints(trial),
        }
    # Without the curves, the early value of a pruned trial would be taken for a final one.
    if trial.values and has_curves:
        return {**dict(zip(objectives, trial.values, strict=True)), **_constraints(trial)}
    return {}
