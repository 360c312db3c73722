//! The range that a study declares for a metric.

use crate::harness::*;

on_both_databases!(
    a_range_is_kept_and_edited,
    a_result_outside_its_range_is_stored_with_a_warning,
    predictions_keep_to_the_range,
);

fn predictions_keep_to_the_range(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    // A straight line, which reaches zero just past the last result.
    for x in [0.0, 0.1, 0.2, 0.3, 0.4] {
        study.post("/observe", json!({"parameters": {"x": x}, "value": 0.45 - x})).ok();
    }
    let loss = || {
        let reply = study.post("/predict", json!({"points": [{"x": 0.6}]})).ok();
        let loss = &reply["predictions"][0]["loss"];
        [&loss["mean"], &loss["interval"][0], &loss["mean_interval"][0]]
            .map(|v| v.as_f64().unwrap())
    };
    assert!(loss()[1] < 0.0 && loss()[2] < 0.0);
    study.patch("", json!({"metrics": [{"name": "loss", "min": 0}]})).ok();
    assert!(loss().iter().all(|value| (0.0..0.05).contains(value)));
    let suggested = study.post("/suggest", json!({})).ok();
    assert!(suggested["trials"][0]["prediction"]["loss"]["mean"].as_f64().unwrap() >= 0.0);
}

fn a_range_is_kept_and_edited(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"metrics": []}));
    assert!(!study.get("/export").text.contains("metrics"));

    let metrics = json!([{"name": "loss", "min": 0.5}]);
    let again = || server.post("/v1/studies", Study::definition(json!({"metrics": metrics})));
    again().refused(409, "definition_conflict", "metrics");
    assert_eq!(study.patch("", json!({"metrics": metrics})).ok()["metrics"], metrics);
    assert_eq!(again().ok()["metrics"], metrics);

    let copy = server.study("copy");
    copy.send("POST", "/import", study.get("/export").text).expect(201);
    assert_eq!(copy.get("").ok()["metrics"], metrics);
    assert!(copy.patch("", json!({"metrics": null})).ok()["metrics"].is_null());
}

fn a_result_outside_its_range_is_stored_with_a_warning(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"metrics": [{"name": "loss", "min": 0, "max": 100}]}));
    let tell = |value| study.post("/observe", json!({"parameters": {"x": 0.5}, "value": value}));
    assert!(!tell(100).text.contains("`max`"));
    let warning = "`loss` is 103, above its `max` of 100; it is stored as told";
    assert_eq!(tell(103).ok()["warnings"], json!([warning]));
    assert_eq!(study.trial(2)["values"]["loss"], 103.0);
    assert!(study.patch("/trials/1", json!({"value": -2})).text.contains("below its `min` of 0"));
    assert_eq!(study.trial(1)["values"]["loss"], -2.0);
}

#[test]
fn a_senseless_range_is_refused() {
    let database = Database::sqlite();
    let server = database.serve();
    let objectives = json!([
        {"name": "yield", "goal": "maximize", "threshold": 50},
        {"name": "ph", "goal": "match", "target": 7},
    ]);
    let create = |metrics| {
        let fields = json!({
            "objectives": objectives, "outcome_constraints": ["cost < 0"], "metrics": metrics,
        });
        server.post("/v1/studies", Study::definition(fields))
    };
    for (metrics, fault) in [
        (json!([{"name": "yeild"}]), "did you mean `yield`"),
        (json!([{"name": "x"}]), "neither an objective nor"),
        (json!([{"name": "ph"}, {"name": "ph"}]), "metrics[1].name: `ph` is named twice"),
        (json!([{"name": "ph", "min": 7, "max": 7}]), "metrics[0].min: must be below `max`"),
        (json!([{"name": "ph", "max": "Infinity"}]), "metrics[0].max"),
        (json!([{"name": "ph", "max": 6}]), "target of 7"),
        (json!([{"name": "yield", "max": 1}]), "threshold of 50"),
        (json!([{"name": "cost", "min": 0}]), "outcome constraints"),
    ] {
        create(metrics).refused(422, "invalid", fault);
    }
    create(json!([{"name": "ph", "max": 7}, {"name": "cost", "min": -1}])).expect(201);
}
