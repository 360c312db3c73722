//! Whole campaigns, with every feature at work together.

use super::*;

on_both_databases!(
    an_alloy_is_found,
    a_stepped_mixture_has_two_objectives,
    a_campaign_outlives_its_definition,
    the_example_runs,
);

fn alloy() -> Value {
    json!({
        "name": "alloy-7",
        "parameters": [
            {"name": "Fe", "type": "float", "min": 5, "max": 60, "step": 0.5},
            {"name": "Ni", "type": "float", "min": 5, "max": 60, "step": 0.5},
            {"name": "Co", "type": "float", "min": 5, "max": 35, "step": 0.5, "allow_zero": true},
            {"name": "Cr", "type": "float", "min": 5, "max": 35, "step": 0.5, "allow_zero": true},
            {"name": "anneal time (h)", "type": "float", "min": 0.1, "max": 100, "scale": "log"},
            {"name": "passes", "type": "int", "min": 1, "max": 8},
            {"name": "furnace", "type": "ordinal", "values": [800, 950, 1200]},
            {"name": "quench", "type": "categorical", "values": ["water", "oil", "air"],
             "descriptors": {"water": [1.0, 100], "oil": [0.3, 300], "air": [0.02, 0]}},
            {"name": "bath", "type": "float", "min": 20, "max": 80, "when": {"quench": ["water", "oil"]}}
        ],
        "constraints": ["Fe + Ni + Co + Cr == 100", "nonzero(Co, Cr) <= 1", "furnace * `anneal time (h)` <= 50000"],
        "objectives": [{"name": "hardness", "goal": "maximize"}],
        "outcome_constraints": ["density <= 8.1"],
        "budget": 60,
        "metadata": {"owner": "furnace team"}
    })
}

fn an_alloy_is_found(database: &Database) {
    let server = database.serve();
    let study = server.create(alloy());
    for _ in 0..10 {
        let mut rows = worksheet(&study, json!({"count": 6}));
        let mut densities = Vec::new();
        for row in &mut rows[1..] {
            let [fe, ni, co, cr, hours, passes, furnace] =
                std::array::from_fn(|at| row[at + 1].parse::<f64>().unwrap());
            assert!(
                fe + ni + co + cr == 100.0 && co * cr == 0.0 && furnace * hours <= 50_000.0,
                "{row:?}"
            );
            assert!(
                [fe, ni, co, cr]
                    .iter()
                    .all(|part| part % 0.5 == 0.0 && (*part == 0.0 || *part >= 5.0)),
                "{row:?}"
            );
            assert_eq!(row[8] == "air", row[9].is_empty());
            let anneal = 30.0 * (hours / 3.0).log10().powi(2);
            let hardness =
                300.0 + 2.0 * ni + cr + 3.0 * passes - anneal + 25.0 * f64::from(row[8] == "oil");
            row[10] = format!("{hardness:.1}");
            densities.push(format!("{:.4}", (7.87 * fe + 8.9 * (ni + co) + 7.19 * cr) / 100.0));
        }
        assert_eq!(upload(&study, save(&rows, b',')).ok()["warnings"], json!([]));
        rows[1..].iter_mut().zip(densities).for_each(|(row, density)| row[11] = density);
        assert_eq!(upload(&study, save(&rows, b',')).ok()["warnings"], json!([]));
    }
    study.post("/suggest", json!({})).refused(409, "budget_reached", "");
    let best = study.best();
    // The most that a light enough alloy reaches is 474.
    assert!(
        number(&best["values"]["hardness"]) > 465.0 && number(&best["values"]["density"]) <= 8.1,
        "{best}"
    );
    assert_accepted(&study, &study.trials());
}

fn a_stepped_mixture_has_two_objectives(database: &Database) {
    let server = database.serve();
    let parts = ["a", "b", "c", "d", "e"];
    let parameters: Value = parts
        .iter()
        .map(|name| stepped(name, 0.0, 100.0, 2.5))
        .chain([category("cure", json!(["heat", "light", "air"]))])
        .collect();
    let study = server.create(json!({
        "parameters": parameters,
        "constraints": ["a + b + c + d + e == 100", "nonzero(a, b, c, d, e) <= 3"],
        "objectives": [{"name": "strength", "goal": "maximize", "threshold": 0}, {"name": "cost", "goal": "minimize", "threshold": 100}],
    }));
    let measure = |trial: &Value| {
        let [a, b, c, d, e] = parts.map(|name| setting(trial, name));
        assert_eq!(a + b + c + d + e, 100.0);
        assert!([a, b, c, d, e].iter().all(|part| part % 2.5 == 0.0));
        assert!([a, b, c, d, e].iter().filter(|part| **part != 0.0).count() <= 3);
        let cured = if trial["parameters"]["cure"] == "light" { 1.0 } else { 0.6 };
        json!({"strength": cured * (a + 0.2 * (c + d) + a * b / 100.0), "cost": a + 0.1 * b + 0.6 * (c + d + e)})
    };
    let mut last = Vec::new();
    for _ in 0..6 {
        last = study.suggest(json!({"count": 8}));
        tell_all(&study, &last, measure);
    }
    assert!(last.iter().all(|trial| trial["source"] == "model"));
    assert_eq!(distinct(&study.trials()), 48);
    // Blends of `a` and `b` cured by light give 6,000 in the limit of infinitely many.
    let hypervolume = number(&study.get("/best").ok()["hypervolume"]);
    assert!(hypervolume > 5_400.0, "{hypervolume}");
    assert_accepted(&study, &study.trials());
}

fn a_campaign_outlives_its_definition(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [stepped("x", 0.0, 10.0, 0.1)], "budget": 8}));
    let loss = |trial: &Value| (setting(trial, "x") - 13.0).powi(2);
    study.optimise(7, loss);
    let mut old_sheet = worksheet(&study, json!({}));

    let edit = json!({"parameters": [stepped("x", 5.0, 20.0, 0.5), int("stir", 0, 600)], "budget": 30, "outcome_constraints": ["haze <= 2"]});
    study.patch("", edit.clone()).refused(422, "invalid", "backfill.stir");
    let mut edit = edit;
    edit["backfill"] = json!({"stir": 300});
    study.patch("", edit).ok();
    *cell(&mut old_sheet, 1, "loss") = loss(&study.trial(8)).to_string();
    let late = upload(&study, save(&old_sheet, b',')).ok();
    assert_eq!((setting(&late["trials"][0], "stir"), &late["warnings"]), (300.0, &json!([])));

    for _ in 0..5 {
        let trials = study.suggest(json!({"count": 3}));
        tell_all(
            &study,
            &trials,
            |trial| json!({"loss": loss(trial), "haze": setting(trial, "stir") / 100.0}),
        );
    }
    let best = study.best();
    assert!(loss(&best) <= 0.25 && setting(&best, "stir") <= 200.0, "{best}");
    assert_eq!(study.counts()["completed"], 23);
}

fn the_example_runs(database: &Database) {
    let server = database.serve();
    let mut script =
        std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/lab/run.sh"));
    script
        .current_dir(&database.folder)
        .env("ASKTELL_URL", &server.url)
        .env_remove("ASKTELL_TOKEN");
    let output = script.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let study = server.study("coating");
    let counts = study.counts();
    assert_eq!(
        (number(&counts["completed"]) + number(&counts["failed"]), &counts["pending"]),
        (46.0, &json!(0))
    );
    let export = std::fs::read_to_string(database.folder.join("coating.csv")).unwrap();
    assert_eq!(export.lines().count(), 47);
    assert!(number(&study.best()["values"]["hardness"]) > 85.0, "{}", study.best());
}
