"""Convergence plots of all problems in one figure."""

from __future__ import annotations

import math
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from problems import Array

COLUMNS = 4
# The Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = {
    "ax": "#0072b2",
    "optuna-gp": "#009e73",
    "optuna-tpe": "#56b4e9",
    "hebo": "#e69f00",
    "egobox": "#cc79a7",
    "vizier": "#d55e00",
    "random": "#999999",
}
# Text stays text and ids are fixed, so the SVG is small and changes only with the data.
STYLE = {"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "asktell"}


def draw(subject: str, table: dict[str, dict[str, Array]], path: Path) -> None:
    """One panel a problem, with each optimizer's regret after each evaluation."""
    rows = math.ceil(len(table) / COLUMNS)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, 1.7 * rows + 0.6), layout="constrained")
        lines = {}
        for place, (problem, curves) in enumerate(table.items(), 1):
            panel = figure.add_subplot(rows, COLUMNS, place, title=problem, yscale="log")
            for name, curve in curves.items():
                style = {"color": COLOURS.get(name, "#882255"), "linewidth": 1}
                if name == subject:
                    style = {"color": "black", "linewidth": 1.8, "zorder": 3}
                (lines[name],) = panel.plot(range(1, len(curve) + 1), curve, **style)
            low, high = panel.get_ylim()
            ticks = (1,) if high / low > 100 else (1, 2, 5)
            panel.yaxis.set_major_locator(LogLocator(subs=ticks, numticks=6))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_formatter(NullFormatter())
            panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            panel.tick_params(which="minor", left=False)
            panel.spines[["top", "right"]].set_visible(False)
        names = sorted(lines, key=lambda name: (name != subject, name))
        handles = [lines[name] for name in names]
        figure.legend(handles, names, loc="outside upper center", ncols=len(names), frameon=False)
        figure.supxlabel("Evaluations")
        figure.supylabel("Regret (geometric mean over seeds)")
        figure.savefig(path, dpi=120, metadata={"Date": None})
