//! Only settings that may be run now are named as the best, and a result that is set aside is marked.

use crate::harness::*;

on_both_databases!(
    an_edit_takes_what_it_forbids_out_of_the_best_until_it_is_undone,
    measuring_error_is_forgiven_and_nothing_else,
    what_ran_as_suggested_is_no_measuring_error,
    a_fixed_value_between_steps_counts_and_a_former_step_does_not,
    results_on_another_substrate_prove_nothing,
    the_front_and_its_search_keep_to_what_is_legal,
    the_search_runs_the_best_that_a_narrowed_bound_leaves,
    a_few_legal_results_are_found_among_thousands,
    forbidden_trials_stop_no_others,
    a_result_that_is_set_aside_is_marked_until_it_is_corrected,
);

fn categories(name: &str, values: &[&str]) -> Value {
    json!({"name": name, "type": "categorical", "values": values})
}

/// The ids in `trials` and in `recommended`.
fn named(study: &Study) -> [Vec<u64>; 2] {
    let best = study.get("/best").ok();
    ["trials", "recommended"].map(|field| ids(&list(&best[field])))
}

fn legal(study: &Study) -> Vec<bool> {
    study.trials().iter().map(|trial| trial["legal"] == true).collect()
}

fn an_edit_takes_what_it_forbids_out_of_the_best_until_it_is_undone(database: &Database) {
    let server = database.serve();
    let space = |max, oils| json!([float("x", 0.0, max), categories("oil", oils)]);
    let whole = json!({"parameters": space(1.0, &["a", "b"]), "constraints": []});
    let study = server.create(whole.clone());
    let row =
        |row: u32| json!({"x": f64::from(row) / 10.0, "oil": if row > 5 { "b" } else { "a" }});
    study.load((1..=10).map(|id| (row(id), -f64::from(id))));
    for edit in [
        json!({"parameters": space(0.55, &["a", "b"])}),
        json!({"parameters": space(1.0, &["a", "c"])}),
        json!({"constraints": ["oil == 'a' or x < 0.3"]}),
    ] {
        study.patch("", edit.clone()).ok();
        assert_eq!(named(&study), [vec![5], vec![5, 4, 3]], "{edit}");
        assert_eq!(legal(&study), [[true; 5], [false; 5]].concat());
        assert_eq!(study.get("/advice").ok()["gain"]["so_far"], 0.0);
        assert_eq!(study.get("/model").ok()["metrics"]["loss"]["results"], 10);
        study.patch("", whole.clone()).ok();
        assert_eq!(named(&study), [vec![10], vec![10, 9, 8]]);
        assert_eq!(study.get("/advice").ok()["gain"]["so_far"], 5.0);
    }
}

fn measuring_error_is_forgiven_and_nothing_else(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({
        "parameters": [float("a", 0.0, 100.0), float("b", 0.0, 100.0), float("heat", 20.0, 100.0), int("n", 1, 200)],
        "constraints": ["a + b == 100"],
    }));
    let told = |[a, b, heat, n]: [f64; 4], value: f64| {
        study.load([(json!({"a": a, "b": b, "heat": heat, "n": n}), value)]).remove(0)
    };
    assert_eq!(told([50.0, 50.0, 700.0, 1.0], -9.0)["legal"], false);
    assert_eq!(named(&study), [[0; 0]; 2]);
    let reason = study.get("/advice").ok()["stop"]["reason"].take();
    assert_eq!(reason, "No result is at settings that may be run now.");
    told([50.0, 45.0, 50.0, 1.0], -8.0);
    told([50.0, 50.0, 50.0, 201.0], -7.0);
    told([40.0, 59.9, 50.0, 1.0], 2.0);
    told([50.0, 50.0, 100.3, 1.0], 1.0);
    assert_eq!(legal(&study), [false, false, false, true, true]);
    assert_eq!(study.best()["id"], 5);
    let corrected = study.patch("/trials/1", json!({"parameters": {"heat": 70}})).ok();
    assert_eq!((&corrected["legal"], &study.best()["id"]), (&json!(true), &json!(1)));
}

fn what_ran_as_suggested_is_no_measuring_error(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [float("x", 0.0, 101.0)]}));
    for (suggested, ran, value) in [(100.3, 100.3, 1), (100.4, 100.3, 2), (100.0, 100.3, 3)] {
        let id = study.suggest(json!({"fixed": {"x": suggested}}))[0]["id"].take();
        study.observe(json!({"trial": id, "parameters": {"x": ran}, "value": value}));
    }
    study.patch("", json!({"parameters": [float("x", 0.0, 100.0)]})).ok();
    assert_eq!(named(&study), [[3], [3]]);
    assert_eq!(legal(&study), [false, false, true]);
}

fn a_fixed_value_between_steps_counts_and_a_former_step_does_not(database: &Database) {
    let server = database.serve();
    let space = |step: u32| {
        json!({"parameters": [
            {"name": "humidity", "type": "float", "min": 20, "max": 80, "step": 5},
            {"name": "batch", "type": "int", "min": 8, "max": 64, "step": step},
        ]})
    };
    let study = server.create(space(1));
    for batch in [13, 16] {
        let trial = study.suggest(json!({"fixed": {"humidity": 47.3, "batch": batch}})).remove(0);
        study.tell(&trial, f64::from(batch));
    }
    for (step, best) in [(8, 2), (1, 1)] {
        study.patch("", space(step)).ok();
        assert_eq!(study.best()["id"], best);
    }
}

fn results_on_another_substrate_prove_nothing(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({
        "parameters": [float("x", 0.0, 1.0), categories("substrate", &["old", "new"])],
        "constraints": ["substrate == 'new'"],
    }));
    let old = |x: f64| (json!({"x": x, "substrate": "old"}), 150.0 * (x - 0.3).powi(2) - 95.0);
    study.load((0..40).map(|row| old(f64::from(row * 17 % 40) / 39.0)));
    let new = |trial: &Value| 90.0 * (setting(trial, "x") - 0.8).powi(2) - 60.0;
    for _ in 0..8 {
        study.optimise(1, new);
        assert!(named(&study).concat().iter().all(|&id| id > 40));
        let advice = study.get("/advice").ok();
        assert_eq!(advice["stop"]["advised"], false, "{advice}");
    }
    study.optimise(32, new);
    assert!(new(&study.best()) < -59.9);
    assert_eq!(study.get("/advice?min_gain=0.5").ok()["stop"]["cause"], "converged");
}

fn the_front_and_its_search_keep_to_what_is_legal(database: &Database) {
    let server = database.serve();
    for acquisition in ["ehvi", "parego"] {
        let objective = |name| json!({"name": name, "goal": "maximize", "threshold": 0});
        let study = server.create(json!({
            "name": acquisition,
            "parameters": [float("x", 0.0, 1.0), float("y", 0.0, 0.5)],
            "objectives": [objective("a"), objective("b")],
            "strategy": {"acquisition": acquisition},
        }));
        let values = |x: f64, y: f64| json!({"a": x * y, "b": (1.0 - x) * y});
        for (y, x) in
            [0.1, 0.7, 1.0].into_iter().flat_map(|y| [0.0, 0.25, 0.5, 0.75, 1.0].map(|x| (y, x)))
        {
            study.observe(json!({"parameters": {"x": x, "y": y}, "values": values(x, y)}));
        }
        let hypervolume = || number(&study.get("/best").ok()["hypervolume"]);
        assert_eq!(named(&study), [[1, 2, 3, 4, 5]; 2]);
        assert!((hypervolume() - 0.00375).abs() < 1e-12);
        for _ in 0..6 {
            let trial = study.ask();
            let values = values(setting(&trial, "x"), setting(&trial, "y"));
            study.observe(json!({"trial": trial["id"], "values": values}));
        }
        // The whole legal front encloses 0.125.
        assert!(hypervolume() > 0.05, "{acquisition}: {}", hypervolume());
    }
}

fn the_search_runs_the_best_that_a_narrowed_bound_leaves(database: &Database) {
    let server = database.serve();
    let space = |max| json!({"parameters": [float("x", 0.0, max), float("y", 0.0, 1.0)]});
    let study = server.create(space(1.0));
    let bowl =
        |trial: &Value| (setting(trial, "x") - 0.8).powi(2) + (setting(trial, "y") - 0.3).powi(2);
    study.optimise(25, bowl);
    // It is still running when it is forbidden.
    study.suggest(json!({"fixed": {"x": 0.8}}));
    study.patch("", space(0.4)).ok();
    study.optimise(2, bowl);
    let best = study.best();
    assert!((0.16..0.162).contains(&bowl(&best)), "{best}");
    let warning = study.get("/model").ok()["warnings"][0].take();
    assert_eq!((&warning["code"], &warning["trial"]), (&json!("optimum_at_bound"), &best["id"]));
}

fn a_few_legal_results_are_found_among_thousands(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [int("n", 1001, 1003)]}));
    study.load((1..=2000).map(|n| (json!({"n": n}), f64::from(n))));
    let [best, mut recommended] = named(&study);
    recommended.sort_unstable();
    assert_eq!((best, recommended), (vec![1001], vec![1001, 1002, 1003]));
    assert_eq!(study.get("/advice").ok()["stop"]["cause"], "space_exhausted");
}

fn forbidden_trials_stop_no_others(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"early_stopping": "median"}));
    let stops = |trial: &Value, value: f64| {
        let path = format!("/trials/{}/progress", trial["id"]);
        study.post(&path, json!({"step": 1, "value": value})).ok()["stop"] == true
    };
    for trial in study.suggest(json!({"count": 5, "constraints": ["x > 0.6"]})) {
        stops(&trial, 1.0);
    }
    let trial = study.suggest(json!({"fixed": {"x": 0.2}})).remove(0);
    assert!(stops(&trial, 2.0));
    study.patch("", json!({"constraints": ["x <= 0.5"]})).ok();
    assert_eq!(study.trial(1)["legal"], false);
    assert!(!stops(&trial, 2.0));
}

fn a_result_that_is_set_aside_is_marked_until_it_is_corrected(database: &Database) {
    let (server, replica) = (database.serve(), database.serve());
    let study = server.create(json!({}));
    let result = |x: f64| (json!({"x": x}), (x - 0.3).powi(2) + 0.002 * (900.0 * x).sin());
    study.load([(json!({"x": 0.81}), -3.0)]);
    study.load((0..30).map(|row| result(f64::from(row) / 29.0)));
    let marked = |study: &Study| {
        let trials = study.trials().into_iter();
        ids(&trials.filter(|trial| trial["set_aside"] == json!(["loss"])).collect::<Vec<_>>())
    };
    assert_eq!(marked(&study), [0; 0], "a plain read fits no model");
    let best = study.best();
    assert_eq!((&best["id"], &best["set_aside"]), (&json!(1), &json!(["loss"])));
    assert_eq!(marked(&study), [1]);
    assert_eq!(study.get("/model").ok()["metrics"]["loss"]["set_aside"], json!([1]));
    study.ask();
    assert_eq!(marked(&replica.study("s")), [1]);

    let noted = study.patch("/trials/1", json!({"metadata": {"note": "odd"}})).ok();
    assert_eq!(noted["set_aside"], json!(["loss"]));
    for correction in [
        json!({"value": 0.26}),
        json!({"value": -3, "parameters": {"x": 0.3}}),
        json!({"parameters": {"x": 0.81}, "excluded": true}),
    ] {
        assert_eq!(study.patch("/trials/1", correction).ok().get("set_aside"), None);
        assert_eq!([marked(&study), marked(&replica.study("s"))], [[0; 0]; 2]);
    }
}
