"""Gives the suite its problems on real data.

`serve.py FOLDER describe` prints them as JSON. `serve.py FOLDER` answers each line of a form's
name, an instance's number and its settings with a line of results.
"""

from __future__ import annotations

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
from emulators import BlackBox
from forms import Form
from laboratory import blends, held_out, screens, surfaces
from tuning import tuning


def describe_all(forms: list[Form]) -> None:
    from levels import describe

    described = []
    for form in forms:
        instances = [describe(form, build()) for build in form.instances]
        fields = {
            key: getattr(form, key) for key in ("group", "name", "budget", "batch", "workers")
        }
        described.append(fields | {"instances": instances})
    json.dump(described, sys.stdout)


def answer(forms: dict[str, Form]) -> None:
    @cache
    def box(name: str, instance: str) -> BlackBox:
        return forms[name].instances[int(instance)]()

    for line in sys.stdin:
        name, instance, *settings = line.split()
        print(*box(name, instance).evaluate(np.array([settings], float))[0], flush=True)


def main() -> None:
    kinds = (screens, blends, surfaces, tuning, held_out)
    forms = [form for kind in kinds for form in kind(Path(sys.argv[1]))]
    if sys.argv[2:] == ["describe"]:
        describe_all(forms)
    else:
        answer({form.name: form for form in forms})


if __name__ == "__main__":
    main()
