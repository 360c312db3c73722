"""Problems on laboratory data. Each differs from the yardstick's in slice, target or emulator."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from emulators import (
    candidates,
    nearest,
    smooth,
    spline,
    table,
)
from forms import HELD_OUT, Form, Source


def screens(data: Path) -> Iterator[Form]:
    amination = Source(data / "aryl_amination.csv", slice(1, 5))
    arylation = Source(data / "molecules/direct_arylation_yield_cost.csv", slice(5))
    suzuki = Source(data / "suzuki.csv", slice(1, 6))
    dyes = Source(data / "olympus/dye_lasers.csv", slice(3))
    gaps = Source(data / "olympus/perovskites.csv", slice(3))
    cells = Source(data / "nasbench201.csv.gz", slice(6))
    barrels = Source(data / "crossed_barrel.csv", slice(4))
    fullerenes = Source(data / "olympus/fullerenes.csv", slice(3))
    form = partial(Form, "screens")
    yield form("amination-halide", 24, amination.form(table, "-percent", by="aryl_halide_smiles"))
    yield form(
        "amination-additive", 20, amination.form(table, "-percent", by="additive_smiles"), batch=4
    )
    yield form("amination-base", 45, amination.form(table, "-percent", by="base_smiles"), batch=5)
    yield form("arylation-temperature", 30, arylation.form(table, "-percent", by="temperature"))
    yield form(
        "arylation-solvent",
        32,
        arylation.form(table, "-percent", by="solvent"),
        batch=4,
        noise=0.05,
    )
    yield form("suzuki", 50, suzuki.form(table, "-percent"), batch=5)
    yield form("suzuki-electrophile", 36, suzuki.form(table, "-percent", by="electrophile_smiles"))
    yield form("suzuki-solvent", 40, suzuki.form(table, "-percent", by="solvent_smiles"), workers=4)
    yield form("dye-peak", 60, dyes.form(table, "-peak_score"), batch=4)
    yield form("dye-overlap", 40, dyes.form(table, "spectral_overlap"))
    yield form(
        "gap-widest", 24, gaps.form(table, "-hse_gap") + gaps.form(table, "abs(hse_gap - 2)")
    )
    yield form(
        "cells-slice",
        40,
        cells.form(table, "metric_error", by="hp_x0")
        + cells.form(table, "metric_error", by="hp_x4"),
    )
    yield form("barrel-table", 30, barrels.form(table, "-toughness", by="n"))
    yield form("fullerene-table", 16, fullerenes.form(table, "-product"))
    form = partial(Form, "several")
    yield form(
        "arylation-and-cost",
        40,
        arylation.form(table, "-percent", "cost", by="temperature"),
        batch=4,
    )
    yield form("arylation-if-cheap", 40, arylation.form(table, "-percent", "cost"), constraints=1)
    yield form("dye-peak-and-rate", 48, dyes.form(table, "-peak_score", "-fluo_rate"), batch=4)
    yield form(
        "dye-if-clear",
        48,
        dyes.form(table, "-peak_score", "spectral_overlap"),
        batch=4,
        constraints=1,
    )


def blends(data: Path) -> Iterator[Form]:
    catalysts = Source(data / "olympus/oer_plate_3851.csv", slice(6), 1)
    others = Source(data / "olympus/oer_plate_3496.csv", slice(6), 1)
    solar = Source(data / "olympus/photo_pce10.csv", slice(4), 1)
    perovskite = Source(data / "perovskite.csv", slice(3), 1)
    form = partial(Form, "blends")
    yield form("catalyst-3851", 50, catalysts.form(nearest, "overpotential"), batch=5)
    yield form("catalyst-3851-of-five", 36, catalysts.without_each(smooth, "overpotential"))
    yield form("catalyst-3496-of-five", 36, others.without_each(spline, "overpotential"), batch=4)
    yield form("solar-of-three", 24, solar.without_each(nearest, "degradation"))
    yield form("solar-smooth", 36, solar.form(smooth, "degradation"), noise=0.03)
    yield form(
        "perovskite",
        24,
        perovskite.form(spline, "instability") + perovskite.form(nearest, "instability"),
    )


def surfaces(data: Path) -> Iterator[Form]:
    def olympus(name: str, inputs: int) -> Source:
        return Source(data / f"olympus/{name}.csv", slice(inputs))

    alkox, hplc, snar = olympus("alkox", 4), olympus("hplc", 6), olympus("snar", 4)
    flow, fullerenes = olympus("suzuki_i", 4), olympus("fullerenes", 3)
    barrels = Source(data / "crossed_barrel.csv", slice(4))
    frameworks = Source(data / "molecules/cofs_two_fidelities.csv", slice(1, 15))
    form = partial(Form, "surfaces")
    yield form("alkox-smooth", 36, alkox.form(smooth, "-conversion"), batch=4)
    yield form(
        "alkox-slice",
        24,
        alkox.form(spline, "-conversion", by="ph")
        + alkox.form(spline, "-conversion", by="peroxidase"),
    )
    yield form("hplc-half", 45, hplc.halves(spline, "-peak_area"))
    yield form("hplc-neighbours", 48, hplc.form(partial(nearest, count=6), "-peak_area"), batch=4)
    yield form("snar-smooth", 20, snar.form(smooth, "impurity"), noise=0.03)
    yield form("snar-half", 20, snar.halves(spline, "impurity"))
    yield form("flow-turnover", 30, flow.form(spline, "-turnover"))
    yield form("flow-smooth", 32, flow.form(smooth, "-percent"), workers=4, noise=0.03)
    yield form("fullerene-half", 18, fullerenes.halves(smooth, "-product"))
    yield form("barrel-slice", 30, barrels.form(spline, "-toughness", by="n"))
    yield form("barrel-smooth", 40, barrels.form(smooth, "-toughness"), noise=0.1)
    yield form("frameworks", 40, frameworks.form(candidates, "-selectivity_gcmc"))
    molecules = ["lipophilicity", "enamine10k_docking", "freesolv_two_fidelities"]
    counts = [
        Source(data / f"molecules/{name}.csv", slice(10)).form(candidates, "value")[0]
        for name in molecules
    ]
    yield form("molecules-by-counts", 40, counts, batch=5)
    yield Form("several", "flow-yield-and-turnover", 32, flow.form(spline, "-percent", "-turnover"))


def held_out(data: Path) -> Iterator[Form]:
    amidation = Source(data / "amidation_scope.csv", slice(4))
    lipids = Source(data / "olympus/lnp3.csv", slice(5))
    silver = Source(data / "silver_nanoparticles.csv", slice(5))
    p3ht = Source(data / "p3ht.csv", slice(5), 100)
    flow = Source(data / "olympus/suzuki_ii.csv", slice(4))
    form = partial(Form, HELD_OUT)
    yield form("amidation", 40, amidation.form(table, "-percent"), batch=4)
    yield form("amidation-amine", 16, amidation.form(table, "-percent", by="nucleophile_id"))
    yield form(
        "lipid-size",
        24,
        lipids.form(table, "particle_diameter") + lipids.form(table, "-encap_efficiency"),
        batch=4,
    )
    yield form(
        "lipid-if-small",
        24,
        lipids.form(table, "-encap_efficiency", "particle_diameter"),
        constraints=1,
    )
    yield form("silver", 36, silver.form(spline, "loss") + silver.form(smooth, "loss"))
    yield form("silver-rows", 24, silver.form(candidates, "loss"))
    yield form(
        "p3ht",
        36,
        p3ht.form(spline, "-conductivity") + p3ht.form(nearest, "-conductivity"),
        batch=4,
    )
    yield form("p3ht-rows", 24, p3ht.form(candidates, "-conductivity"))
    yield form("flow-ii", 30, flow.form(spline, "-percent") + flow.form(smooth, "-turnover"))
    yield form("flow-ii-both", 32, flow.form(smooth, "-percent", "-turnover"), batch=4, noise=0.03)
