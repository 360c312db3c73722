//! Correcting and excluding trials.

use crate::harness::*;

on_both_databases!(
    a_correction_keeps_the_old_content,
    an_excluded_trial_is_hidden_from_best,
    corrections_merge_by_key,
    a_state_can_be_corrected,
    a_metric_is_corrected_once,
    a_trial_that_no_longer_fits_stays_excluded,
    a_trial_with_a_retired_category_can_be_corrected,
);

fn a_correction_keeps_the_old_content(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.load([(json!({"x": 0.1}), 950.0), (json!({"x": 0.9}), 20.0)]);
    assert_eq!(study.best()["id"], 2);
    study.patch("/trials/1", json!({"value": 9.5})).ok();
    let trial = study.trial(1);
    assert_eq!(
        (&trial["values"]["loss"], &trial["history"][0]["values"]["loss"]),
        (&json!(9.5), &json!(950.0))
    );
    assert_eq!(study.best(), trial);

    assert_eq!(study.tell(&trial, 950.0), trial, "a late retry must not undo the correction");
    study.patch("/trials/1", json!({"value": 9.5})).ok();
    assert_eq!(study.trial(1), trial);
    study.patch("/trials/3", json!({"value": 1})).refused(404, "not_found", "no trial 3");
}

fn an_excluded_trial_is_hidden_from_best(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.load([(json!({"x": 0.1}), 1.0), (json!({"x": 0.9}), 2.0)]);
    for (excluded, best) in [(true, 2), (false, 1)] {
        assert_eq!(
            study.patch("/trials/1", json!({"excluded": excluded})).ok()["excluded"],
            excluded
        );
        assert_eq!(study.best()["id"], best);
    }
    assert_eq!(list(&study.trial(1)["history"]).len(), 2);
}

fn corrections_merge_by_key(database: &Database) {
    let server = database.serve();
    let parameters = [float("x", 0.0, 1.0), int("n", 1, 9)];
    let study =
        server.create(json!({"parameters": parameters, "outcome_constraints": ["density <= 8"]}));
    study.observe(json!({
        "parameters": {"x": 0.5, "n": 2}, "values": {"loss": 1, "density": 7}, "stderr": {"density": 0.1},
        "metadata": {"a": 1, "b": 2},
    }));
    let correction = json!({"parameters": {"n": 12}, "values": {"density": null}, "metadata": {"a": null, "c": 3}});
    let trial = study.patch("/trials/1", correction).ok();
    assert_eq!(
        (&trial["parameters"], &trial["metadata"]),
        (&json!({"x": 0.5, "n": 12}), &json!({"b": 2, "c": 3}))
    );
    assert_eq!((&trial["values"], &trial["stderr"]), (&json!({"loss": 1.0}), &json!({})));
    assert_eq!((&trial["missing"], list(&trial["warnings"]).len()), (&json!(["density"]), 1));
    study.patch("/trials/1", json!({"values": {"loss": null}})).refused(
        422,
        "invalid",
        "needs a value",
    );
    study.patch("/trials/1", json!({"parameters": {"x": "high"}})).refused(
        422,
        "invalid",
        "parameters.x",
    );
}

fn a_state_can_be_corrected(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 1}));
    let failure = json!({"trial": study.ask()["id"], "state": "failed", "reason": "cracked"});
    study.observe(failure.clone());
    let trial = study.patch("/trials/1", json!({"value": 3})).ok();
    assert_eq!((&trial["state"], &trial["reason"]), (&json!("completed"), &Value::Null));
    assert_eq!(study.observe(failure)["state"], "completed");

    study.patch("/trials/1", json!({"state": "abandoned"})).ok();
    assert_eq!((study.best(), study.counts()["abandoned"].take()), (Value::Null, json!(1)));
    assert_eq!(study.tell(&trial, 3.0)["state"], "abandoned");
    assert_eq!(study.ask()["id"], 2);
}

fn a_trial_with_a_retired_category_can_be_corrected(database: &Database) {
    let server = database.serve();
    let parameters = |solvents| json!([{"name": "solvent", "type": "categorical", "values": solvents}, float("x", 0.0, 1.0)]);
    let study = server.create(json!({"parameters": parameters(["water", "benzene"])}));
    study.load([(json!({"solvent": "benzene", "x": 0.5}), 1.0)]);
    study.patch("", json!({"parameters": parameters(["water", "ethanol"])})).ok();
    let trial = study.patch("/trials/1", json!({"parameters": {"x": 0.6}})).ok();
    assert_eq!(trial["parameters"], json!({"solvent": "benzene", "x": 0.6}));
    study
        .patch("/trials/1", json!({"parameters": {"solvent": "watr"}}))
        .refused(422, "invalid", "water");
}

fn a_metric_is_corrected_once(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.load([(json!({"x": 0.1}), 1.0)]);
    for field in ["values", "stderr"] {
        let twice = format!(r#"{{"{field}": {{"loss": 2, "loss": 3}}}}"#);
        study.send("PATCH", "/trials/1", &twice).refused(422, "invalid", "`loss` is given twice");
    }
}

fn a_trial_that_no_longer_fits_stays_excluded(database: &Database) {
    let server = database.serve();
    let labels = json!([{"name": "x", "type": "categorical", "values": ["low", "high"]}]);
    let study = server.create(json!({"parameters": labels}));
    study.load([(json!({"x": "low"}), 1.0)]);
    study.patch("/trials/1", json!({"excluded": true})).ok();
    study
        .patch("", json!({"parameters": [{"name": "x", "type": "float", "min": 0, "max": 1}]}))
        .ok();
    study.patch("/trials/1", json!({"excluded": false})).refused(422, "invalid", "label");
    study.patch("/trials/1", json!({"excluded": false, "parameters": {"x": 0.2}})).ok();
    assert_eq!(study.best()["id"], 1);
}
