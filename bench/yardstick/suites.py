"""The suites of problems, and the option that picks from them."""

from __future__ import annotations

import argparse
from collections.abc import Callable

import problems
import real
from problems import Problem

SUITES: dict[str, Callable[[], list[Problem]]] = {
    "first": problems.suite,
    "real": real.suite,
    "bowls": problems.bowls,
}


def add_only(parser: argparse.ArgumentParser) -> None:
    names = [problem.name for suite in SUITES.values() for problem in suite()]
    parser.add_argument("--only", nargs="+", choices=names, metavar="PROBLEM")


def chosen(suites: list[str], only: list[str] | None) -> list[Problem]:
    """The problems of these suites, or else the named ones of any suite, ready to run."""
    if only:
        return [p.loaded() for suite in SUITES.values() for p in suite() if p.name in only]
    return [p.loaded() for suite in suites for p in SUITES[suite]()]
