//! Export and import.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::command_line::{Running, asktell};
use crate::harness::*;

/// Written by the first release. It must never be edited: every later release has to open it.
const FORMAT_1: &str = include_str!("fixtures/format-1.jsonl");

on_both_databases!(
    opens_the_first_format,
    imports_all_or_nothing,
    an_edit_breaks_an_export_off,
    a_repeated_import_is_replayed,
    a_slow_import_is_unseen_and_holds_up_nothing,
);

/// A study with no seed, an earlier definition, and trials of every kind.
fn eventful_study(server: &Client) -> Study {
    let study = server.create(json!({"seed": null, "metadata": {"owner": "ü\u{0}\n"}}));
    let asked = study.suggest(json!({"count": 6, "worker": "w", "lease_seconds": 1e6}));
    for step in [0, 1, 5] {
        study.post("/trials/1/progress", json!({"step": step, "value": 0.1 + 0.2})).ok();
    }
    study.tell(&asked[0], 950.0);
    study.patch("/trials/1", json!({"value": 9.5, "stderr": {"loss": 0.1}})).ok();
    study.observe(json!({"trial": 2, "value": 1e-300, "parameters": {"x": 0.25}}));
    study.patch("/trials/2", json!({"excluded": true})).ok();
    for (id, state) in [(3, "failed"), (4, "stopped"), (5, "abandoned")] {
        study.observe(json!({"trial": id, "state": state, "reason": "why"}));
    }
    study
        .observe(json!({"parameters": {"x": 0.5}, "value": 2, "key": "k", "metadata": {"a": [1]}}));
    study.post("/trials", json!({"parameters": {"x": 0.75}})).expect(201);
    let parameters = [float("x", 0.0, 1.0), int("n", 1, 5)];
    let edit =
        json!({"parameters": parameters, "backfill": {"n": 2}, "budget": 9000, "paused": true});
    study.patch("", edit).ok();
    study
}

fn comparable(study: &Study) -> (Value, Vec<Value>, Value) {
    let mut shown = study.get("").ok();
    (shown["id"], shown["revision"]) = (Value::Null, Value::Null);
    (shown, study.trials(), study.get("/trials/1/progress").ok())
}

#[test]
fn a_study_moves_between_the_databases_unchanged() {
    let (first, second, third) = (Database::sqlite(), Database::postgres(), Database::sqlite());
    let origin = first.serve();
    let study = eventful_study(&origin);
    // Enough for several pages and several transactions.
    study.load((0..4500).map(|row| (json!({"x": row as f64 / 4501.0, "n": 1}), row as f64)));

    let file = first.folder.join("s.jsonl");
    asktell(&first, &["export", "s", "--output", file.to_str().unwrap()]).ok();
    asktell(&second, &["import", file.to_str().unwrap()]).ok();
    let (exported, again) =
        (std::fs::read_to_string(&file).unwrap(), asktell(&second, &["export", "s"]).ok());
    assert!(again == exported);
    let remote = third.serve();
    Running::start(&third, third.command().args(["import", "--url", &remote.url]))
        .feed(&again)
        .end()
        .ok();
    assert!(asktell(&third, &["export", "s", "--url", &remote.url]).ok() == exported);
    asktell(&second, &["import", file.to_str().unwrap()]).failed(1, "another --name");

    for server in [second.serve(), remote] {
        let moved = server.study("s");
        assert!(comparable(&moved) == comparable(&study));
        // Workers that start with the first definition still join, and the work goes on.
        server.post("/v1/studies", Study::definition(json!({"seed": null}))).ok();
        moved.patch("", json!({"paused": false})).ok();
        assert_eq!(
            moved.observe(json!({"parameters": {"x": 0.5, "n": 2}, "value": 2, "key": "k"}))["id"],
            7
        );
        assert_eq!(
            ids(&moved.suggest(json!({"count": 3, "worker": "w", "resume": true}))),
            [6, 8, 4509]
        );
    }
}

fn opens_the_first_format(database: &Database) {
    let server = database.serve();
    // As an editor on Windows saves it.
    let saved = format!("\u{feff}{}\r\n", FORMAT_1.replace('\n', "\r\n"));
    Running::start(database, database.command().args(["import", "--name", "b"]))
        .feed(&saved)
        .end()
        .ok();
    server.study("a").send("POST", "/import", FORMAT_1.trim_end()).expect(201);
    for study in [server.study("a"), server.study("b")] {
        let (shown, trials, curve) = comparable(&study);
        assert_eq!((&shown["version"], &shown["paused"]), (&json!(2), &json!(true)));
        assert_eq!((trials.len(), list(&curve["progress"]).len()), (8, 3));
        assert_eq!(trials[0]["history"][0]["values"]["loss"], 950.0);
        assert_eq!(study.best()["key"], "k");
    }
}

fn imports_all_or_nothing(database: &Database) {
    let server = database.serve();
    let without = |index: usize| {
        let kept = FORMAT_1.lines().enumerate().filter(|(line, _)| *line != index);
        kept.map(|(_, line)| format!("{line}\n")).collect::<String>()
    };
    let changed = |from: &str, to: &str| FORMAT_1.replace(from, to);
    for (text, status, code, phrase) in [
        (String::new(), 400, "unreadable", "not an export"),
        (without(0), 400, "unreadable", "not an export"),
        (changed("export\":1", "export\":2"), 422, "invalid", "reads format 1, not 2"),
        (without(14), 400, "unreadable", "cut short"),
        (FORMAT_1[..FORMAT_1.len() - 9].to_owned(), 400, "unreadable", "line 15"),
        (without(5), 422, "invalid", "end: the lines above"),
        (changed("{\"id\":3,", "{\"id\":2,"), 422, "invalid", "line 6: trial.id"),
        (without(12), 422, "invalid", "end: the lines above"),
        (FORMAT_1.repeat(2), 422, "invalid", "nothing may follow"),
        (changed("\"max\":5", "\"max\":0"), 422, "invalid", "definition.parameters[1].max"),
        (changed("\"n\":2}", "\"n\":\"two\"}"), 422, "invalid", "line 4: trial.parameters"),
        (changed("\"key\":null", "\"key\":\"k\""), 422, "invalid", "earlier trial"),
        (changed("\"worker\":\"w\"", "\"worker\":\"\\u0000\""), 422, "invalid", "trial.worker"),
        (changed("{\"trial\":1,", "{\"trial\":9,"), 422, "invalid", "is trial 9"),
        (changed("1,\"step\":5", "1,\"step\":1"), 422, "invalid", "in order"),
    ] {
        server.study("s").send("POST", "/import", text).refused(status, code, phrase);
    }
    assert_eq!(server.get("/v1/studies").ok()["studies"], json!([]));
    server.study("s").get("/export").refused(404, "not_found", "no study");
    server.study("s").send("POST", "/import", FORMAT_1).expect(201);
}

fn a_repeated_import_is_replayed(database: &Database) {
    let server = database.serve();
    let keyed = server.study("s").with("idempotency-key", "once");
    let replies = at_once(4, |_| keyed.send("POST", "/import", FORMAT_1).expect(201));
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    assert_eq!(keyed.send("POST", "/import", FORMAT_1).header("idempotent-replayed"), Some("true"));
    keyed.send("POST", "/import", "other").refused(422, "idempotency_key_reused", "different");
    server.study("s").send("POST", "/import", FORMAT_1).refused(
        409,
        "definition_conflict",
        "exists",
    );
}

fn a_slow_import_is_unseen_and_holds_up_nothing(database: &Database) {
    let server = database.serve();
    let address = server.url.trim_start_matches("http://");
    let mut upload = std::net::TcpStream::connect(address).unwrap();
    let (length, half) = (FORMAT_1.len(), &FORMAT_1.as_bytes()[..FORMAT_1.len() / 2]);
    let head = format!(
        "POST /v1/studies/s/import HTTP/1.1\r\nHost: {address}\r\nContent-Length: {length}\r\n\r\n"
    );
    upload.write_all(&[head.as_bytes(), half].concat()).unwrap();
    server.create(json!({"name": "other"})).optimise(3, |trial| setting(trial, "x"));
    assert_eq!(list(&server.get("/v1/studies").ok()["studies"]).len(), 1);
    drop(upload);
    server.study("s").send("POST", "/import", FORMAT_1).expect(201);
}

fn an_edit_breaks_an_export_off(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    // More than the buffers on the way can hold, so that the server has to wait for the reader.
    let row = json!({"parameters": {"x": 0.5}, "value": 1, "metadata": {"a": "a".repeat(60_000)}});
    study.post("/observe", json!({"observations": vec![row; 400]})).ok();
    let mut command = database.command();
    command
        .args(["export", "s", "--url", &server.url])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut export = command.spawn().unwrap();
    export.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    study.patch("", json!({"budget": 5})).ok();
    let output = export.wait_with_output().unwrap();
    assert!(
        !output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("{\"end\"")
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("broke off"));
}
