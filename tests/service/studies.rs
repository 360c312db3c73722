//! Creating, listing, editing and deleting studies.

use crate::harness::*;

on_both_databases!(
    the_loop_runs,
    creating_again_needs_a_known_definition,
    a_study_without_a_seed_gets_one,
    a_dry_run_creates_nothing,
    studies_page_in_order_of_creation,
    a_deleted_name_starts_afresh_on_every_replica,
    edits_respect_if_match,
    a_paused_study_takes_results_but_hands_out_nothing,
    a_new_parameter_needs_its_backfill,
    a_conditional_parameter_is_backfilled_only_where_it_applies,
    an_edit_reaches_the_other_replica,
);

fn the_loop_runs(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    assert_eq!(study.best(), Value::Null);
    let trials = study.optimise(12, |trial| (setting(trial, "x") - 0.3).powi(2));
    assert_eq!(ids(&trials), (1..=12).collect::<Vec<_>>());
    assert_eq!((&trials[0]["source"], &trials[11]["source"]), (&json!("initial"), &json!("model")));
    assert!(trials[11]["prediction"]["loss"]["sd"].is_number());
    assert_eq!(study.trials(), trials);
    assert!((setting(&study.best(), "x") - 0.3).abs() < 0.05);
    assert_eq!(study.counts()["completed"], 12);
}

fn creating_again_needs_a_known_definition(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 5}));
    let create = |fields| server.post("/v1/studies", Study::definition(fields));
    create(json!({"budget": 5, "metadata": {"host": "b"}, "strategy": {"model": "auto"}})).ok();
    let conflict = create(json!({"budget": 5, "parameters": [float("x", 0.0, 2.0)]}));
    let problem =
        conflict.refused(409, "definition_conflict", "the study has 1, the request has 2");
    assert_eq!(problem["errors"][0]["path"], "parameters[0].max");

    study.patch("", json!({"budget": 9})).ok();
    assert_eq!(create(json!({"budget": 5})).ok()["budget"], 9);
    assert_eq!(create(json!({"budget": 9})).ok()["version"], 2);
    create(json!({"budget": 7})).refused(409, "definition_conflict", "budget");
}

fn a_study_without_a_seed_gets_one(database: &Database) {
    let server = database.serve();
    let seed = server.create(json!({"seed": null})).get("").ok()["seed"].take();
    assert!(seed.is_u64());
    for sent in [Value::Null, seed.clone()] {
        assert_eq!(
            server.post("/v1/studies", Study::definition(json!({"seed": sent}))).ok()["seed"],
            seed
        );
    }
}

fn a_dry_run_creates_nothing(database: &Database) {
    let server = database.serve();
    let dry_run = |fields| server.post("/v1/studies?dry_run=true", Study::definition(fields));
    assert_eq!(dry_run(json!({})).ok()["exists"], false);
    dry_run(json!({"parameters": [float("x", 1.0, 0.0)]})).refused(422, "invalid", "parameters[0]");
    server.study("s").get("").refused(404, "not_found", "no study");
}

fn studies_page_in_order_of_creation(database: &Database) {
    let server = database.serve();
    for name in ["c", "a", "b"] {
        server.create(json!({"name": name}));
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let names = |page: &Value| {
        list(&page["studies"]).iter().map(|study| study["name"].clone()).collect::<Vec<_>>()
    };
    let first = server.get("/v1/studies?limit=2").ok();
    assert_eq!(names(&first), ["c", "a"]);
    let second = server.get(&format!("/v1/studies?limit=2&after={}", first["next"])).ok();
    assert_eq!((names(&second), &second["next"]), (vec![json!("b")], &Value::Null));
}

fn a_deleted_name_starts_afresh_on_every_replica(database: &Database) {
    let (one, other) = (database.serve(), database.serve());
    one.create(json!({})).optimise(3, |_| 1.0);
    let pending = other.study("s").ask();
    assert_eq!(one.study("s").send("DELETE", "", "").status, 204);
    one.study("s").post("/suggest", json!({})).refused(404, "not_found", "no study");
    one.study("s").send("DELETE", "", "").refused(404, "not_found", "no study");

    one.create(json!({"parameters": [float("z", 0.0, 1.0)]}));
    let late = other.study("s").post("/observe", json!({"trial": pending["id"], "value": 1}));
    late.refused(404, "not_found", "no trial 4");
    let trial = other.study("s").ask();
    assert!(trial["id"] == 5 && trial["parameters"]["z"].is_number());
}

fn edits_respect_if_match(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 5}));
    assert_eq!(study.get("").header("etag"), Some("\"1\""));
    let edited = study.with("If-Match", "\"1\"").patch("", json!({"budget": null})).ok();
    assert_eq!((&edited["version"], &edited["budget"]), (&json!(2), &Value::Null));
    study.with("If-Match", "\"1\"").patch("", json!({"budget": 1})).refused(
        412,
        "version_mismatch",
        "version 2",
    );
    assert_eq!(study.with("If-Match", "2").patch("", json!({"seed": 1})).ok()["version"], 2);
    study.patch("", json!({"bugdet": 1})).refused(422, "invalid", "did you mean `budget`");
    study.patch("", json!({"name": "t"})).refused(422, "invalid", "renamed");
    study.patch("", json!({"objectives": []})).refused(422, "invalid", "objectives");

    let racers = at_once(4, |index| {
        study.with("If-Match", "2").patch("", json!({"budget": 10 + index})).status
    });
    assert_eq!(racers.iter().filter(|&&status| status == 200).count(), 1, "{racers:?}");
}

fn a_paused_study_takes_results_but_hands_out_nothing(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trial = study.ask();
    assert_eq!(study.patch("", json!({"paused": true})).ok()["paused"], true);
    study.post("/suggest", json!({})).refused(429, "paused", "paused");
    assert_eq!(study.tell(&trial, 1.0)["state"], "completed");
    study.patch("", json!({"paused": false})).ok();
    assert_eq!(study.ask()["id"], 2);
}

fn a_new_parameter_needs_its_backfill(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.optimise(3, |trial| setting(trial, "x"));
    let two = json!([float("x", 0.0, 1.0), int("n", 1, 9)]);
    study.patch("", json!({"parameters": two})).refused(422, "invalid", "backfill.n");
    study.patch("", json!({"parameters": two, "backfill": {"n": "four"}})).refused(
        422,
        "invalid",
        "backfill.n",
    );
    assert_eq!(study.get("").ok()["version"], 1);
    study.patch("", json!({"parameters": two, "backfill": {"n": 4}})).ok();

    let z = json!({"name": "z", "type": "float", "min": 0, "max": 1, "backfill": 0.5});
    study.patch("", json!({"parameters": [two[0], two[1], z]})).ok();
    assert!(
        study.trials().iter().all(|trial| setting(trial, "n") == 4.0 && setting(trial, "z") == 0.5)
    );
    assert!(study.ask()["parameters"]["z"].is_number());

    // A parameter that is dropped stays in the trials that had it.
    study.patch("", json!({"parameters": [two[0]]})).ok();
    assert_eq!(study.trial(1)["parameters"]["n"], 4);
    assert_eq!(
        study.observe(json!({"trial": 4, "value": -1, "parameters": {"x": 0.25}}))["parameters"]["x"],
        0.25
    );
    assert_eq!(study.best()["id"], 4);
}

fn a_conditional_parameter_is_backfilled_only_where_it_applies(database: &Database) {
    let server = database.serve();
    let quench = json!({"name": "quench", "type": "categorical", "values": ["oil", "air"]});
    let study = server.create(json!({"parameters": [quench]}));
    study.load([(json!({"quench": "oil"}), 1.0), (json!({"quench": "air"}), 2.0)]);
    let bath =
        json!({"name": "bath", "type": "float", "min": 20, "max": 80, "when": {"quench": ["oil"]}});
    study.patch("", json!({"parameters": [quench, bath], "backfill": {"bath": 25}})).ok();
    assert_eq!(study.trial(1)["parameters"], json!({"quench": "oil", "bath": 25}));
    assert_eq!(study.trial(2)["parameters"], json!({"quench": "air"}));
}

fn an_edit_reaches_the_other_replica(database: &Database) {
    let (one, other) = (database.serve(), database.serve());
    let study = one.create(json!({}));
    study.optimise(6, |trial| setting(trial, "x"));
    let objectives = json!([{"name": "loss", "goal": "maximize"}]);
    other.study("s").patch("", json!({"objectives": objectives})).ok();
    let highest = study.trials().iter().map(|trial| setting(trial, "x")).fold(0.0, f64::max);
    assert_eq!(setting(&study.best(), "x"), highest);
    other.study("s").patch("", json!({"parameters": [float("x", 5.0, 6.0)]})).ok();
    assert!(setting(&study.ask(), "x") >= 5.0);
}
