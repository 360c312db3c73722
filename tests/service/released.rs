//! What the first release stored and printed. The fixtures must never be edited.

use crate::harness::*;
use crate::lab::{Sheet, cell, save, upload};

on_both_databases!(
    its_database_opens_whole,
    its_export_opens_whole,
    its_files_are_still_taken_by_their_study,
);

const SQLITE_SHOWED: &str = include_str!("fixtures/schema-1/sqlite.json");

/// Puts the release's database in place, and returns what the release showed of it.
fn install(database: &Database) -> Value {
    let shown = match database.url.strip_prefix("sqlite://") {
        Some(path) => {
            std::fs::write(path, include_bytes!("fixtures/schema-1/sqlite.db")).unwrap();
            SQLITE_SHOWED
        }
        None => {
            database.execute(include_str!("fixtures/schema-1/postgres.sql"));
            include_str!("fixtures/schema-1/postgres.json")
        }
    };
    // Keys are kept for only a week.
    database.execute("UPDATE asktell_replies SET created_at = 9000000000000");
    serde_json::from_str(shown).unwrap()
}

/// Checks that `now` has all that `then` had. It may have more fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match then {
        Value::Object(fields) => {
            // `remaining` is an estimate, which is made afresh from the curves that are compared here.
            for (name, then) in fields.iter().filter(|(name, _)| *name != "remaining") {
                assert_holds(&now[name], then, &format!("{path}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(list(now).len(), items.len(), "{path}");
            (0..items.len())
                .for_each(|at| assert_holds(&now[at], &items[at], &format!("{path}[{at}]")));
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[track_caller]
fn assert_whole(study: &Study, reads: &Value) {
    for (path, then) in reads.as_object().unwrap() {
        assert_holds(&study.get(path).ok(), then, path);
    }
    assert_eq!(study.best()["id"], 7);
    let trials = study.suggest(json!({"count": 2}));
    assert_eq!((ids(&trials), &trials[1]["source"]), (vec![15, 16], &json!("model")));
    let ticket = study.trial(11)["ticket"].take();
    assert_eq!(study.observe(json!({"trial": 11, "ticket": ticket, "value": 1}))["ticket"], ticket);
}

fn its_database_opens_whole(database: &Database) {
    let shown = install(database);
    let server = at_once(2, |_| database.serve()).remove(0);
    server.get("/v1/studies").refused(401, "unauthorized", "token");
    let study = server.bearing(shown["token"].as_str().unwrap()).study("alloy");
    let retry = study.with("idempotency-key", "once").send(
        "POST",
        "/suggest?format=csv",
        r#"{"count": 4}"#,
    );
    assert_eq!(retry.header("idempotent-replayed"), Some("true"));
    assert!(retry.text.contains(study.trial(14)["ticket"].as_str().unwrap()));
    assert_whole(&study, &shown["reads"]);
}

fn its_export_opens_whole(database: &Database) {
    let server = database.serve();
    let study = server.study("alloy");
    study.send("POST", "/import", include_str!("fixtures/schema-1/export.jsonl")).expect(201);
    let mut reads = serde_json::from_str::<Value>(SQLITE_SHOWED).unwrap()["reads"].take();
    reads[""].as_object_mut().unwrap().retain(|name, _| name != "id" && name != "revision");
    assert_whole(&study, &reads);
}

fn its_files_are_still_taken_by_their_study(database: &Database) {
    let shown = install(database);
    let file = |name: &str| shown[name].as_str().unwrap();
    let server = database.serve();
    let client = server.bearing(file("token"));
    let study = client.study("alloy");
    for name in ["csv", "past"] {
        assert_eq!(upload(&study, file(name)).ok()["added"], 0, "{name}");
    }

    let lines = file("worksheet").trim_start_matches('\u{feff}').lines();
    let mut rows: Sheet = lines.map(|line| line.split(',').map(String::from).collect()).collect();
    (1..=4).for_each(|row| *cell(&mut rows, row, "hardness") = format!("40{row}"));
    *cell(&mut rows, 2, "Fe") = "33.3".into();
    let mut definition = json!({"name": "other"});
    for field in ["parameters", "objectives", "outcome_constraints"] {
        definition[field] = shown["reads"][""][field].clone();
    }
    let other = client.create(definition);
    other.suggest(json!({"count": 14}));
    upload(&other, save(&rows, b',')).refused(409, "wrong_trial", "row 2");

    let trials = list(&upload(&study, save(&rows, b',')).ok()["trials"]);
    assert_eq!((ids(&trials), setting(&trials[1], "Fe")), (vec![11, 12, 13, 14], 33.3));
}
