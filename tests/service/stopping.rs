//! Progress reports and early stopping.

use crate::harness::*;

on_both_databases!(
    a_repeated_step_overwrites,
    the_rule_respects_the_goal_and_the_first_step,
    stopped_trials_are_not_suggested_again,
    a_stopped_trial_is_judged_by_where_it_was_heading,
    the_model_is_the_same_in_whatever_order_trials_are_told,
    an_early_value_never_passes_for_a_final_one,
    a_long_curve_is_thinned_but_keeps_its_ends,
    late_progress_overwrites_nothing,
    of_late_reports_of_one_step_only_the_first_counts,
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

fn stop(study: &Study, trial: &Value) -> Value {
    study.observe(json!({"trial": trial["id"], "state": "stopped"}))
}

fn remaining(study: &Study, id: u64) -> Value {
    study.trial(id)["progress"]["remaining"]["loss"].take()
}

/// One of twelve runs, of which the first six are stopped early.
struct Run {
    id: u32,
    x: f64,
}

impl Run {
    fn all() -> impl DoubleEndedIterator<Item = Self> {
        (1..=12).map(|id| Self { id, x: f64::from(id * 5 % 12) / 11.0 })
    }

    /// The best run is completed, so no projection is held back.
    fn loss(&self, step: u32) -> f64 {
        (self.x - 0.35).powi(2) + f64::from(4 - step)
    }

    fn report(&self, study: &Study) {
        let last = if self.id > 6 { 4 } else { 2 + self.id % 2 };
        for step in 1..=last {
            report(study, &json!({"id": self.id}), step, self.loss(step));
        }
    }

    fn ending(&self) -> Value {
        if self.id > 6 { json!({"value": self.loss(4)}) } else { json!({"state": "stopped"}) }
    }

    /// Its ending, with one more field.
    fn ending_with(&self, field: &str, value: Value) -> Value {
        let mut ending = self.ending();
        ending[field] = value;
        ending
    }

    fn observation(&self) -> Value {
        self.ending_with("trial", json!(self.id))
    }
}

fn the_model_is_the_same_in_whatever_order_trials_are_told(database: &Database) {
    let (server, replica) = (database.serve(), database.serve());
    let started = |name: &str| {
        let study = server.create(json!({"name": name}));
        Run::all().for_each(|run| {
            drop(study.post("/trials", json!({"parameters": {"x": run.x}})).expect(201))
        });
        study.suggest(json!({"count": 12}));
        study
    };
    let reported = |name: &str| {
        let study = started(name);
        Run::all().for_each(|run| run.report(&study));
        study
    };
    let belief = |study: &Study| {
        let shifts: Vec<Value> =
            study.trials().iter().map(|trial| trial["progress"]["remaining"].clone()).collect();
        (study.get("/model").ok(), shifts)
    };
    let usual = reported("usual");
    Run::all().rev().for_each(|run| drop(usual.observe(run.observation())));
    let expected = belief(&usual);
    assert_eq!(expected.0["metrics"]["loss"]["results"], 12);
    assert!(number(&expected.0["metrics"]["loss"]["leave_one_out"]["r2"]) > 0.99);

    let study = reported("stopped-first");
    for run in Run::all() {
        study.observe(run.observation());
        belief(&replica.study("stopped-first"));
    }
    let study = reported("patched");
    Run::all().for_each(|run| drop(study.patch(&format!("/trials/{}", run.id), run.ending()).ok()));
    let observations: Vec<Value> = Run::all().map(|run| run.observation()).collect();
    reported("batch").post("/observe", json!({"observations": observations})).ok();
    let (late, elsewhere) = (started("late"), server.create(json!({"name": "elsewhere"})));
    for run in Run::all() {
        late.observe(run.observation());
        elsewhere.observe(run.ending_with("parameters", json!({"x": run.x})));
        for study in [&late, &elsewhere] {
            belief(study);
            run.report(study);
        }
    }
    // An export may hold a projection that no longer stands.
    let export = usual.get("/export").text;
    let stale = export
        .replace(r#""remaining":{"#, r#""remaining":{"gone":1,"#)
        .replace(r#"1,"loss":-"#, r#"1,"loss":"#);
    assert_ne!(stale, export);
    server.send("POST", "/v1/studies/imported/import", stale).expect(201);

    for name in ["stopped-first", "patched", "batch", "late", "elsewhere", "imported"] {
        for server in [&server, &replica] {
            assert_eq!(belief(&server.study(name)), expected, "{name}");
        }
    }
}

fn an_early_value_never_passes_for_a_final_one(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trials = study.suggest(json!({"count": 2}));
    study.load([0.1, 0.2, 0.9].map(|x| (json!({"x": x}), x)));
    study.observe(json!({"parameters": {"x": 0.4}, "state": "stopped", "value": 80}));
    report(&study, &trials[0], 1, 50.0);
    stop(&study, &trials[0]);
    let state =
        || (study.get("/model").ok()["metrics"]["loss"]["results"].take(), remaining(&study, 1));
    assert_eq!(state(), (json!(3), Value::Null));

    report(&study, &trials[1], 1, 50.0);
    study.tell(&trials[1], 0.5);
    // Results without a curve do not push those with one aside.
    study.load((0..30).map(|row| f64::from(row) / 30.0).map(|x| (json!({"x": x}), x)));
    assert_eq!(remaining(&study, 1), -49.5);
    for (correction, shift) in [
        (json!({"value": 1}), json!(-49.0)),
        (json!({"excluded": true}), Value::Null),
        (json!({"excluded": false}), json!(-49.0)),
        (json!({"state": "failed"}), Value::Null),
    ] {
        study.patch("/trials/2", correction).ok();
        assert_eq!(remaining(&study, 1), shift);
    }
    study.observe(json!({"trial": 1, "value": 0.5}));
    assert_eq!(remaining(&study, 1), Value::Null);
}

fn a_long_curve_is_thinned_but_keeps_its_ends(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trials = study.suggest(json!({"count": 4}));
    (1..=601).for_each(|step| assert!(!report(&study, &trials[0], step, step)));
    study.tell(&trials[0], 0.0);
    for (trial, (step, shift)) in trials[1..].iter().zip([(7, -7.0), (551, -550.0), (601, -601.0)])
    {
        report(&study, trial, step, 1.0);
        assert_eq!(stop(&study, trial)["progress"]["remaining"]["loss"], shift);
    }
}

fn late_progress_overwrites_nothing(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trials = study.suggest(json!({"count": 5}));
    let endings = ["stopped", "completed", "completed", "failed", "abandoned"];
    for ((trial, state), value) in trials.iter().zip(endings).zip([9.0, 1.0, 2.0, 3.0, 4.0]) {
        report(&study, trial, 1, value + 6.0);
        report(&study, trial, 3, value + 5.0);
        study.observe(json!({"trial": trial["id"], "state": state, "value": value}));
    }
    let curve = |trial: &Value| {
        list(&study.get(&format!("/trials/{}/progress", trial["id"])).ok()["progress"])
    };
    let (before, model) = (study.trials(), study.get("/model").ok());
    for trial in &before {
        let held = curve(trial);
        assert_eq!([1, 3].map(|step| report(&study, trial, step, -70.0)), [true; 2]);
        assert_eq!(curve(trial), held);
    }
    assert_eq!(study.trials(), before);

    for trial in &before {
        assert_eq!(
            [(4, -70), (4, -80)].map(|(step, value)| report(&study, trial, step, value)),
            [true; 2]
        );
        assert_eq!(curve(trial)[2], json!({"step": 4, "values": {"loss": -70.0}}));
        let mut last = trial["progress"].clone();
        last["steps"] = json!(3);
        assert_eq!(study.get(&format!("/trials/{}", trial["id"])).ok()["progress"], last);
    }
    assert_eq!(study.get("/model").ok(), model);
}

fn of_late_reports_of_one_step_only_the_first_counts(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trial = study.ask();
    report(&study, &trial, 9, 1.0);
    stop(&study, &trial);
    for step in 0..4 {
        let seen = at_once(8, |sender| {
            assert!(report(&study, &trial, step, sender));
            study.get("/trials/1/progress").ok()
        });
        assert!(seen.iter().all(|curve| *curve == seen[0]));
    }
    assert_eq!(study.trial(1)["progress"]["steps"], 5);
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
    const SEEDS: usize = 12;
    let server = database.serve();
    let [(full_loss, full_epochs), rules @ ..] = ["none", "median", "asha"].map(|rule| {
        let runs = at_once(SEEDS, |seed| tune(&server, rule, seed as u64));
        let loss = runs.iter().map(|run| run.0).sum::<f64>() / SEEDS as f64;
        let epochs = runs.iter().map(|run| run.1).sum::<u32>() / SEEDS as u32;
        println!("{rule}: loss {loss:.4} in {epochs} epochs");
        (loss, epochs)
    });
    for (loss, epochs) in rules {
        // The same quality: within the noise of the difference of two measurements.
        assert!(
            loss < full_loss + 0.003 * 2f64.sqrt() && 2 * epochs <= full_epochs,
            "{rules:?}, in full {full_loss}"
        );
    }
}
