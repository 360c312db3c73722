//! Progress reports and early stopping.

use crate::harness::*;

on_both_databases!(
    a_repeated_step_overwrites,
    the_rule_respects_the_goal_and_the_first_step,
    stopped_trials_are_not_suggested_again,
    a_stopped_trial_is_judged_by_where_it_was_heading,
    early_stopping_halves_the_training,
);

fn report(study: &Study, trial: &Value, step: u32, value: impl Into<Value>) -> bool {
    let path = format!("/trials/{}/progress", trial["id"]);
    study.post(&path, json!({"step": step, "value": value.into()})).ok()["stop"] == true
}

fn a_repeated_step_overwrites(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trial = study.ask();
    for (step, value) in [(0, 9.0), (2, 7.0), (2, 6.0), (1, 8.0), (0, 9.5)] {
        assert!(!report(&study, &trial, step, value));
    }
    assert_eq!(study.trial(1)["progress"], json!({"step": 2, "values": {"loss": 6.0}, "steps": 3}));
    let page = study.get("/trials/1/progress?limit=2").ok();
    let start = json!([{"step": 0, "values": {"loss": 9.5}}, {"step": 1, "values": {"loss": 8.0}}]);
    assert_eq!(page, json!({"progress": start, "next": 1}));
    assert_eq!(study.get("/trials/1/progress?after=1").ok()["progress"][0]["step"], 2);
    study.post("/trials/1/progress", json!({"value": 1})).refused(422, "invalid", "step");
    study
        .post("/trials/1/progress", json!({"step": 3, "values": {"los": 1}}))
        .refused(422, "invalid", "`loss`");
    study.post("/trials/2/progress", json!({})).refused(404, "not_found", "no trial 2");

    study.observe(json!({"trial": 1, "state": "abandoned"}));
    assert!(report(&study, &trial, 3, 5.0), "a trial that has ended should stop");
}

fn the_rule_respects_the_goal_and_the_first_step(database: &Database) {
    let server = database.serve();
    for (rule, goal, bad) in
        [("median", "minimize", 9.0), ("median", "maximize", -9.0), ("asha", "maximize", -9.0)]
    {
        let study = server.create(json!({
            "name": format!("{rule}-{goal}"),
            "objectives": [{"name": "score", "goal": goal}],
            "early_stopping": {"type": rule, "min_step": 2},
        }));
        let trials = study.suggest(json!({"count": 8}));
        let run = |trial, value: f64| [1, 2].map(|step| report(&study, trial, step, value));
        trials[..5].iter().for_each(|trial| assert_eq!(run(trial, 1.0), [false, false]));
        assert_eq!(run(&trials[5], bad), [false, true]);
        assert_eq!(run(&trials[6], -bad), [false, false]);
        assert!(report(&study, &trials[7], 1, "NaN"));
    }
}

fn stopped_trials_are_not_suggested_again(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [int("n", 1, 14)]}));
    study.optimise(6, |trial| (setting(trial, "n") - 7.0).abs());
    for _ in 0..5 {
        let trial = study.ask();
        report(&study, &trial, 1, -100.0);
        study.observe(json!({"trial": trial["id"], "state": "stopped"}));
    }
    study.ask();
    assert_eq!(distinct(&study.trials()), 12);
    assert_eq!(study.best()["state"], "completed");
}

fn a_stopped_trial_is_judged_by_where_it_was_heading(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trials = study.suggest(json!({"count": 4}));
    for (trial, end) in trials.iter().zip([1.0, 2.0, 7.0]) {
        report(&study, trial, 1, 8.0);
        report(&study, trial, 9, end);
        study.tell(trial, end);
    }
    report(&study, &trials[3], 2, 9.0);
    let stop = json!({"trial": 4, "state": "stopped"});
    let stopped = study.observe(stop.clone());
    assert_eq!(
        (&stopped["progress"]["remaining"], &stopped["values"]),
        (&json!({"loss": -6.0}), &json!({}))
    );
    assert_eq!(study.observe(stop), stopped);
}

const EPOCHS: u32 = 40;
const TRIALS: usize = 60;
const KNOBS: [(&str, f64, f64); 5] = [
    ("rate", 0.4, 5.0),
    ("size", 0.7, 3.0),
    ("decay", 0.2, 2.0),
    ("dropout", 0.3, 1.0),
    ("warmup", 0.6, 0.5),
];

/// The loss of a simulated training run. How fast it falls depends on the rate, so curves cross.
fn loss(trial: &Value, epoch: u32) -> f64 {
    let miss: f64 = KNOBS
        .iter()
        .map(|(name, best, weight)| weight * (setting(trial, name) - best).powi(2))
        .sum();
    let floor = 0.7 - 0.6 * (-miss).exp();
    floor + (1.5 - floor) * (-(0.2 + 0.05 * setting(trial, "rate")) * f64::from(epoch)).exp()
}

/// The final loss of the best trial, and the epochs that all of them took.
fn tune(server: &Server, rule: &str, seed: u64) -> (f64, u32) {
    let study = server.create(json!({
        "name": format!("{rule}-{seed}"),
        "seed": seed,
        "parameters": KNOBS.map(|(name, ..)| float(name, 0.0, 1.0)),
        "early_stopping": {"type": rule, "min_step": 3},
    }));
    let (mut noise, mut epochs) = (Noise::new(seed), 0);
    for _ in 0..TRIALS {
        let trial = study.ask();
        let mut measure = |epoch| loss(&trial, epoch) + 0.003 * noise.normal();
        let stopped = (1..EPOCHS)
            .find(|&epoch| rule != "none" && report(&study, &trial, epoch, measure(epoch)));
        epochs += stopped.unwrap_or(EPOCHS);
        match stopped {
            Some(_) => study.observe(json!({"trial": trial["id"], "state": "stopped"})),
            None => study.tell(&trial, measure(EPOCHS)),
        };
    }
    (loss(&study.best(), EPOCHS), epochs)
}

fn early_stopping_halves_the_training(database: &Database) {
    let server = database.serve();
    let [(full_loss, full_epochs), rules @ ..] = ["none", "median", "asha"].map(|rule| {
        let runs = at_once(4, |seed| tune(&server, rule, seed as u64));
        let loss = runs.iter().map(|run| run.0).sum::<f64>() / 4.0;
        let epochs = runs.iter().map(|run| run.1).sum::<u32>() / 4;
        println!("{rule}: loss {loss:.4} in {epochs} epochs");
        (loss, epochs)
    });
    for (loss, epochs) in rules {
        // The same quality: within the noise of one measurement.
        assert!(
            loss < full_loss + 0.003 && 2 * epochs <= full_epochs,
            "{rules:?}, in full {full_loss}"
        );
    }
}
