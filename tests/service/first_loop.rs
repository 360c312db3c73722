//! Faults that users of other optimisers have met in their first loop, and a textbook example.

use crate::harness::*;

on_both_databases!(
    twenty_asks_at_once_get_twenty_new_points,
    asks_at_once_on_an_empty_study_differ,
    asks_without_tells_spread_out,
    heaped_results_do_not_break_the_model,
    one_huge_result_does_not_stall_the_search,
    different_results_at_one_point_are_noise,
    an_optimum_on_a_bound_is_never_overshot,
    a_space_of_two_points_runs_out,
    batches_spread_out_with_nothing_to_learn_from,
    stepped_values_print_cleanly,
    the_wavy_parabola_is_solved_in_fifteen_evaluations,
    the_textbook_setting_runs,
);

fn square() -> Value {
    json!({"parameters": [float("x", 0.0, 1.0), float("y", 0.0, 1.0)]})
}

/// The least distance between two of these trials of the unit square.
fn closest_pair(trials: &[Value]) -> f64 {
    let distance =
        |a, b| (setting(a, "x") - setting(b, "x")).hypot(setting(a, "y") - setting(b, "y"));
    let pairs =
        trials.iter().enumerate().flat_map(|(i, a)| trials[..i].iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| distance(a, b)).fold(f64::INFINITY, f64::min)
}

fn twenty_asks_at_once_get_twenty_new_points(database: &Database) {
    let (server, names) = (database.serve(), ["a", "b", "c", "d"]);
    let study = server.create(json!({"parameters": names.map(|name| int(name, 0, 9))}));
    let mut trials = study
        .optimise(30, |trial| names.iter().map(|name| (setting(trial, name) - 4.0).powi(2)).sum());
    trials.extend(at_once(20, |_| study.ask()));
    assert_eq!(distinct(&trials), 50);
}

fn asks_at_once_on_an_empty_study_differ(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    assert_eq!(distinct(&at_once(3, |_| study.ask())), 3);
}

fn asks_without_tells_spread_out(database: &Database) {
    let server = database.serve();
    let study = server.create(square());
    study.optimise(10, |trial| {
        (6.0 * setting(trial, "x")).sin() + (5.0 * setting(trial, "y")).cos()
    });
    let pending: Vec<_> = (0..10).map(|_| study.ask()).collect();
    assert!(closest_pair(&pending) > 0.01, "{}", closest_pair(&pending));
}

fn heaped_results_do_not_break_the_model(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.load((0..50).map(|_| (json!({"x": 0.5}), 1.0)));
    study.load(
        (1..10).map(|i| (json!({"x": 0.5 + f64::from(i) * 1e-12}), 1.0 + f64::from(i) * 1e-3)),
    );
    assert_eq!(study.ask()["source"], "model");
}

fn one_huge_result_does_not_stall_the_search(database: &Database) {
    let server = database.serve();
    let study = server.create(square());
    study.load([(json!({"x": 0.9, "y": 0.9}), 1e50)]);
    study.optimise(25, |trial| {
        1.0 + (setting(trial, "x") - 0.3).powi(2) + (setting(trial, "y") - 0.4).powi(2)
    });
    let best = number(&study.best()["values"]["loss"]);
    assert!(best < 1.002, "{best}");
}

fn different_results_at_one_point_are_noise(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.load([0.8, 1.0, 1.2].map(|value| (json!({"x": 0.5}), value)));
    study.load(
        [(0.0, 6.0), (0.2, 2.8), (0.8, 2.8), (1.0, 6.0)].map(|(x, value)| (json!({"x": x}), value)),
    );
    assert_eq!(study.counts()["completed"], 7);
    let belief = study.get("/best").ok()["recommended"][0]["prediction"]["loss"].take();
    assert!(
        (number(&belief["mean"]) - 1.0).abs() < 0.15 && number(&belief["sd"]) > 0.02,
        "{belief}"
    );
}

fn an_optimum_on_a_bound_is_never_overshot(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [float("x", -3.07596, 0.32121)]}));
    let trials = study.optimise(15, |trial| -setting(trial, "x"));
    assert!(trials.iter().all(|trial| (-3.07596..=0.32121).contains(&setting(trial, "x"))));
    assert_eq!(setting(&study.best(), "x"), 0.32121);
}

fn a_space_of_two_points_runs_out(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [int("n", 0, 1)]}));
    let batch = study.post("/suggest", json!({"count": 5})).ok();
    assert_eq!((list(&batch["trials"]).len(), &batch["shortfall"]), (2, &json!("space_exhausted")));
    study.post("/suggest", json!({})).refused(409, "space_exhausted", "allow_repeats");
    assert_eq!(study.suggest(json!({"count": 5, "allow_repeats": true})).len(), 5);
}

fn batches_spread_out_with_nothing_to_learn_from(database: &Database) {
    let server = database.serve();
    for results in [0, 1, 12] {
        let study = server
            .create(json!({"name": format!("s{results}"), "parameters": square()["parameters"]}));
        study.optimise(results, |_| 0.0);
        let batch = study.suggest(json!({"count": 8}));
        assert_eq!(batch.len(), 8);
        assert!(closest_pair(&batch) > 0.05, "{} after {results} results", closest_pair(&batch));
    }
}

fn stepped_values_print_cleanly(database: &Database) {
    let server = database.serve();
    let study = server.create(
        json!({"parameters": [{"name": "x", "type": "float", "min": 0, "max": 0.3, "step": 0.1}]}),
    );
    let batch = study.post("/suggest", json!({"count": 5}));
    assert_eq!(list(&batch.ok()["trials"]).len(), 4);
    assert!(batch.text.contains(r#"{"x":0.3}"#), "{}", batch.text);
}

const WAVY_MINIMUM: f64 = -0.4908;

fn wavy(trial: &Value) -> f64 {
    let x = setting(trial, "x");
    (3.0 * x).sin() + 0.3 * x * x
}

fn wavy_study(server: &Server, seed: u64, strategy: Value) -> Study {
    let parameters = [float("x", -2.0, 3.0)];
    server.create(json!({"name": format!("s{seed}"), "seed": seed, "parameters": parameters, "strategy": strategy}))
}

fn the_wavy_parabola_is_solved_in_fifteen_evaluations(database: &Database) {
    let server = database.serve();
    let miss = |seed| {
        let study = wavy_study(&server, seed, json!({}));
        study.optimise(15, wavy);
        (setting(&study.best(), "x") - WAVY_MINIMUM).abs()
    };
    let misses: Vec<_> = (0..10).map(miss).collect();
    println!("distances from the minimum: {misses:.4?}");
    assert!(misses.iter().filter(|&&miss| miss < 0.05).count() >= 9, "{misses:?}");
}

/// Noise of 0.05, three random starts, an RBF kernel, expected improvement and ten evaluations.
fn the_textbook_setting_runs(database: &Database) {
    let server = database.serve();
    let strategy = json!({"initial_design": "random", "initial_trials": 3, "kernel": "rbf", "acquisition": "ei"});
    let ends_in_the_right_basin = |&seed: &u64| {
        let (study, mut noise) = (wavy_study(&server, seed, strategy.clone()), Noise::new(seed));
        let trials = study.optimise(10, |trial| wavy(trial) + 0.05 * noise.normal());
        assert_eq!(
            (&trials[2]["source"], &trials[3]["source"]),
            (&json!("initial"), &json!("model"))
        );
        // The maxima on either side of the minimum.
        (-1.69..0.56).contains(&setting(&study.best(), "x"))
    };
    let right = (0..20).filter(ends_in_the_right_basin).count();
    println!("{right} of 20 runs end in the right basin");
    assert!(right >= 15, "{right} of 20");
}
