//! Each named method reaches the search. The core's tests show that each does what it is for.

use crate::harness::*;

on_both_databases!(a_combination_that_makes_no_sense_says_why, a_sampled_model_survives_a_restart);

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// The points of a batch after `results` noisy results, under `options` and otherwise plain parts.
/// They are spelt out, since `auto` would let one option change others.
fn batch_under(results: usize, options: &Value) -> Vec<Value> {
    // The store plays no part in how a method searches, so one database will do.
    let database = Database::sqlite();
    let server = database.serve();
    let mut strategy = json!({
        "acquisition": "ei", "adjustments": [], "weights": [], "kernel": "matern52",
        "model": "bounded", "outliers": "keep", "inference": "map",
    });
    strategy.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    let parameters = NAMES.map(|name| float(name, 0.0, 1.0));
    let study = server.create(json!({"parameters": parameters, "strategy": strategy, "budget": 4}));
    let mut noise = Noise::new(0);
    study.load((0..results).map(|_| {
        let x = NAMES.map(|_| noise.normal().abs().fract());
        let loss = x.iter().map(|x| (x - 0.4).powi(2)).sum::<f64>() + 0.02 * noise.normal();
        (NAMES.into_iter().zip(x).collect(), loss)
    }));
    let trials = study.suggest(json!({"count": 3}));
    assert!(trials.iter().all(|trial| trial["source"] == "model"), "{options}");
    trials.into_iter().map(|mut trial| trial["parameters"].take()).collect()
}

fn assert_all_differ(results: usize, options: &[Value]) {
    let batch = |options| batch_under(results, options);
    let batches: Vec<_> = options.iter().map(batch).collect();
    assert_eq!(batch(&options[0]), batches[0], "chance alone must change nothing");
    for (later, batch) in batches.iter().enumerate() {
        let first = batches.iter().position(|other| other == batch).unwrap();
        assert_eq!(first, later, "{} acts as {} does", options[later], options[first]);
    }
}

#[test]
fn each_option_gives_suggestions_of_its_own() {
    let halves = [&NAMES[..3], &NAMES[3..]];
    let parts = halves.map(|names| json!({"type": "matern52", "parameters": names}));
    let options = json!([
        {},
        {"acquisition": "thompson"},
        {"acquisition": "kg"},
        {"acquisition": "ucb", "kappa": 3},
        {"acquisition": "ucb", "kappa": {"from": 3, "to": 0.5}},
        {"batch": "qei"},
        {"optimizer": "cmaes"},
        {"inference": "mle"},
        {"inference": "mcmc"},
        {"kernel": {"sum": parts}},
        {"kernel": {"product": parts}},
        {"model": "additive"},
        {"model": "rembo"},
        {"model": "alebo"},
        {"model": "deep_kernel"},
    ]);
    assert_all_differ(30, &list(&options));
}

#[test]
fn each_model_of_many_results_gives_suggestions_of_its_own() {
    let models = ["bounded", "exact", "sparse", "random_features"];
    assert_all_differ(500, &models.map(|model| json!({"model": model})));
}

fn a_combination_that_makes_no_sense_says_why(database: &Database) {
    let server = database.serve();
    let strategy = json!({"acquisition": "thompson", "batch": "qei"});
    let refused = server.post("/v1/studies", Study::definition(json!({"strategy": strategy})));
    let problem = refused.refused(422, "invalid", "needs one objective and the acquisition `ei`");
    assert_eq!(problem["errors"][0]["path"], "strategy.batch");
    let study = server.create(json!({}));
    study.post("/suggest", json!({"strategy": strategy})).refused(422, "invalid", "`qei`");
}

fn a_sampled_model_survives_a_restart(database: &Database) {
    let fields = |name: &str| json!({"name": name, "strategy": {"inference": "mcmc", "acquisition": "thompson"}});
    let run = |study: Study, rounds: usize| {
        let trials = study.optimise(rounds, |trial| (7.0 * setting(trial, "x")).sin());
        setting(&trials[rounds - 1], "x")
    };
    let server = database.serve();
    let unbroken = run(server.create(fields("unbroken")), 9);
    run(server.create(fields("broken")), 7);
    drop(server);
    assert_eq!(run(database.serve().study("broken"), 2), unbroken);
}
