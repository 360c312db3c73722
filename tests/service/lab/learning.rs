//! Learning from failures, slips, noise and data beyond the present definition.

use super::*;

on_both_databases!(
    the_failure_rate_falls,
    best_and_model_follow_a_correction,
    a_row_beyond_the_bounds_teaches,
    solvents_come_and_go,
    many_objectives_are_served,
    every_route_agrees_on_the_feasible_best,
    a_lucky_value_is_not_recommended,
    a_limit_met_by_luck_is_not_recommended,
    a_target_is_matched,
);

#[track_caller]
fn predicted(study: &Study, point: Value) -> f64 {
    number(
        &study.post("/predict", json!({"points": [point]})).ok()["predictions"][0]["loss"]["mean"],
    )
}

fn the_failure_rate_falls(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [float("x", 0.0, 1.0), float("y", 0.0, 1.0)]}));
    let run = |_| {
        let trial = study.ask();
        let (x, y) = (setting(&trial, "x"), setting(&trial, "y"));
        match x + y > 1.2 {
            true => study.observe(json!({"trial": trial["id"], "state": "failed"})),
            false => study.tell(&trial, (x - 0.6).powi(2) + (y - 0.55).powi(2)),
        };
        x + y > 1.2
    };
    let failed: Vec<_> = (0..50).map(run).collect();
    let late = failed[25..].iter().filter(|failed| **failed).count();
    // Random points would fail 8 times in 25.
    assert!(late <= 5, "{failed:?}");
    assert!(number(&study.best()["values"]["loss"]) < 1e-3);
}

fn best_and_model_follow_a_correction(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"objectives": maximize(&["loss"])}));
    let truth = |x: f64| 12.0 - 10.0 * (x - 0.8).powi(2);
    let told = |at: i32| if at == 3 { 950.0 } else { truth(f64::from(at) / 10.0) };
    study.load((0..=10).map(|at| (json!({"x": f64::from(at) / 10.0}), told(at))));
    assert_eq!(study.best()["id"], 4);

    let trial = study.patch("/trials/4", json!({"value": 9.5})).ok();
    assert_eq!(trial["history"][0]["values"]["loss"], 950.0);
    let best = study.get("/best").ok();
    assert_eq!([&best["trials"][0]["id"], &best["recommended"][0]["id"]], [9, 9]);
    assert!((predicted(&study, json!({"x": 0.3})) - 9.5).abs() < 0.2);
    assert!(setting(&study.ask(), "x") > 0.6);
}

fn a_row_beyond_the_bounds_teaches(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [float("x", 20.0, 80.0)]}));
    upload(&study, "x,loss\n20,5.2\n30,5\n40,5.1\n50,5\n").ok();
    let before = predicted(&study, json!({"x": 80}));
    assert_warns(&upload(&study, "x,loss\n95,1\n").ok(), "row 2: `x` is 95, outside its bounds");
    assert!(predicted(&study, json!({"x": 80})) < before - 0.2);
    let trials =
        study.optimise(8, |trial| 5.0 - (setting(trial, "x") - 50.0).max(0.0) * 4.0 / 45.0);
    assert!(trials.iter().all(|trial| (20.0..=80.0).contains(&setting(trial, "x"))));
    assert!(trials.iter().any(|trial| setting(trial, "x") == 80.0));
}

fn solvents_come_and_go(database: &Database) {
    let server = database.serve();
    let parameters = |solvents| json!([float("x", 0.0, 1.0), category("solvent", solvents)]);
    let study = server.create(json!({"parameters": parameters(json!(["benzene", "water"]))}));
    let loss = |trial: &Value| {
        (setting(trial, "x") - 0.3).powi(2) + f64::from(trial["parameters"]["solvent"] == "water")
    };
    study.optimise(10, loss);
    let mut running = worksheet(&study, json!({"fixed": {"solvent": "benzene"}}));
    let mut before = study.trials();

    study.patch("", json!({"parameters": parameters(json!(["water", "toluene"]))})).ok();
    for trial in &mut before {
        trial["legal"] = json!(trial["parameters"]["solvent"] != "benzene");
    }
    assert_eq!(study.trials(), before);
    *cell(&mut running, 1, "loss") = "0.01".into();
    assert_eq!(
        upload(&study, save(&running, b',')).ok()["trials"][0]["parameters"]["solvent"],
        "benzene"
    );
    let after = study.optimise(6, loss);
    assert!(
        after
            .iter()
            .all(|trial| trial["parameters"]["solvent"] != "benzene" && trial["source"] == "model")
    );
    assert!(after.iter().any(|trial| loss(trial) < 0.05), "{after:?}");
}

fn many_objectives_are_served(database: &Database) {
    let server = database.serve();
    for count in [4, 9] {
        let names: Vec<_> = (0..count).map(|at| format!("m{at}")).collect();
        let study = server.create(json!({
            "name": format!("s{count}"),
            "parameters": [float("x", 0.0, 1.0), float("y", 0.0, 1.0), float("z", 0.0, 1.0)],
            "objectives": maximize(&names.iter().map(String::as_str).collect::<Vec<_>>()),
        }));
        let mut draw = uniform(1);
        let mut file = format!("x,y,z,{}\n", names.join(","));
        for _ in 0..200 {
            let (x, y, z) = (draw(), draw(), draw());
            let values = (0..count)
                .map(|at| (x * f64::from(at).cos() + y * f64::from(at).sin() - z * z).to_string());
            file += &format!("{x},{y},{z},{}\n", values.collect::<Vec<_>>().join(","));
        }
        upload(&study, file).ok();
        let trials = study.suggest(json!({"count": 2}));
        assert!(trials.iter().all(|trial| trial["source"] == "model"));
        assert_eq!(trials[0]["prediction"].as_object().unwrap().len(), names.len());

        let all = study.trials();
        let beats = |a: &Value, b: &Value| {
            a != b
                && names.iter().all(|name| number(&a["values"][name]) >= number(&b["values"][name]))
        };
        let front: Vec<_> = all[..200]
            .iter()
            .filter(|b| !all[..200].iter().any(|a| beats(a, b)))
            .cloned()
            .collect();
        let best = study.get("/best").ok();
        let mut listed = ids(&list(&best["trials"]));
        listed.sort_unstable();
        assert_eq!(listed, ids(&front));
        assert!(number(&best["hypervolume"]) > 0.0);
    }
}

fn every_route_agrees_on_the_feasible_best(database: &Database) {
    let server = database.serve();
    let study = server.create(
        json!({"objectives": maximize(&["gain"]), "outcome_constraints": ["density <= 8.1"]}),
    );
    upload(&study, "x,gain,density\n1,100,10\n0.9,90,9.5\n").ok();
    let best = study.get("/best").ok();
    assert_eq!([&best["trials"], &best["recommended"]], [&json!([]); 2]);

    upload(&study, "x,gain,density\n0,0,5\n0.2,20,6\n0.4,40,7\n0.6,60,8\n0.8,80,9\n0.95,95,\n")
        .ok();
    let best = study.get("/best").ok();
    assert_eq!([&best["trials"][0]["id"], &best["recommended"][0]["id"]], [6, 6]);
    let next = setting(&study.ask(), "x");
    assert!((0.55..0.7).contains(&next), "the limit is at 0.62, and the next trial at {next}");
    study.patch("", json!({"outcome_constraints": ["density <= 9.1"]})).ok();
    assert_eq!(study.best()["id"], 7);
}

fn a_lucky_value_is_not_recommended(database: &Database) {
    let server = database.serve();
    for (name, stderr) in [("replicated", ""), ("stated", "0.15")] {
        let study = server.create(json!({"name": name}));
        let mut draw = uniform(7);
        let mut file = format!("x,loss,stderr\n0.1,-0.4,{stderr}\n");
        for x in (0..44).map(|at| f64::from(at % 11) / 10.0) {
            file += &format!("{x},{},{stderr}\n", (x - 0.7).powi(2) * 2.0 + 0.5 * (draw() - 0.5));
        }
        upload(&study, file).ok();
        let best = study.get("/best").ok();
        assert_eq!(best["trials"][0]["id"], 1);
        assert!((setting(&best["recommended"][0], "x") - 0.7).abs() < 0.21, "{best}");
        assert!(setting(&study.ask(), "x") > 0.4);
    }
}

fn a_limit_met_by_luck_is_not_recommended(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"outcome_constraints": ["haze <= 0.5"]}));
    let mut draw = uniform(7);
    let rows = (0..44)
        .map(|at| f64::from(at % 11) / 10.0)
        .map(|x| format!("{x},-{x},{}\n", x + 0.3 * (draw() - 0.5)));
    upload(&study, format!("x,loss,haze\n0.9,-0.9,0.45\n{}", rows.collect::<String>())).ok();
    let best = study.get("/best").ok();
    assert_eq!(best["trials"][0]["id"], 1);
    assert!((0.4..=0.6).contains(&setting(&best["recommended"][0], "x")), "{best}");
}

fn a_target_is_matched(database: &Database) {
    let server = database.serve();
    let study =
        server.create(json!({"objectives": [{"name": "ph", "goal": "match", "target": 7.4}]}));
    study.optimise(12, |trial| 2.0 + 10.0 * setting(trial, "x").powi(2));
    assert!((number(&study.best()["values"]["ph"]) - 7.4).abs() < 0.02);
}
