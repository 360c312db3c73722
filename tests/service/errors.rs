//! Bad input and limits: each gets a problem document that names the cause.

use std::io::{Read, Write};

use crate::harness::*;

on_both_databases!(
    unknown_names_get_the_nearest_known_one,
    bad_definitions_name_their_field,
    bad_requests_get_problem_documents,
    limits_are_named,
    an_exact_model_has_a_limit_that_an_edit_lifts,
    oversized_bodies_are_refused_unread,
);

fn unknown_names_get_the_nearest_known_one(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let create = |fields| server.post("/v1/studies", Study::definition(fields));
    for (response, path, nearest) in [
        (create(json!({"budgte": 5})), "budgte", "budget"),
        (
            create(json!({"parameters": [{"name": "x", "type": "float", "mni": 0}]})),
            "parameters[0].mni",
            "",
        ),
        (
            create(json!({"objectives": [{"name": "y", "goal": "minimise"}]})),
            "objectives[0].goal",
            "minimize",
        ),
        (create(json!({"strategy": {"aquisition": "ei"}})), "strategy.aquisition", "acquisition"),
        (create(json!({"early_stopping": "medain"})), "early_stopping", "median"),
        (
            create(json!({"early_stopping": {"type": "asha", "min_steps": 1}})),
            "early_stopping.min_steps",
            "min_step",
        ),
        (study.post("/suggest", json!({"cuont": 5})), "cuont", "count"),
        (study.post("/observe", json!({"trail": 1, "value": 1})), "trail", "trial"),
        (study.post("/observe", json!({"trial": 1, "state": "fail"})), "state", "failed"),
        (study.post("/trials", json!({"parameter": {}})), "parameter", "parameters"),
        (study.get("/trials?limt=5"), "limt", "limit"),
        (study.get("/trials?state=complete"), "state", "completed"),
    ] {
        let problem = response.refused(422, "invalid", &format!("did you mean `{nearest}"));
        assert_eq!(problem["errors"][0]["path"], path);
    }
}

fn bad_definitions_name_their_field(database: &Database) {
    let server = database.serve();
    for (fields, path) in [
        (json!({"name": "a/b"}), "name"),
        (json!({"name": ".."}), "name"),
        (json!({"name": "n".repeat(256)}), "name"),
        (json!({"parameters": []}), "parameters"),
        (json!({"parameters": [{"type": "int"}]}), "parameters[0].name"),
        (json!({"objectives": [{"name": "x", "goal": "minimize"}]}), "objectives[0]"),
        (json!({"constraints": ["x > 2"]}), "constraints"),
        (json!({"budget": -1}), "budget"),
        (json!({"lease_seconds": 0}), "lease_seconds"),
        (json!({"metadata": {"notes": "n".repeat(70_000)}}), "metadata"),
    ] {
        let problem =
            server.post("/v1/studies", Study::definition(fields)).refused(422, "invalid", "");
        assert!(problem["errors"][0]["path"].as_str().unwrap().starts_with(path), "{problem}");
    }
    assert_eq!(server.get("/v1/studies").ok()["studies"], json!([]));
}

fn bad_requests_get_problem_documents(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    for body in [&b"{"[..], b"{} x", b"count=2", b"{'count': 2}", b"{\"worker\": \"\xff\"}"] {
        study.send("POST", "/suggest", body).refused(400, "unreadable", "JSON");
    }
    study.send("POST", "/suggest", "[]").refused(422, "invalid", "object");
    study.send("POST", "/suggest", r#"{"count": 1, "count": 2}"#).refused(
        422,
        "invalid",
        "duplicate",
    );
    let twice = r#"{"parameters": {"x": 0.5}, "values": {"loss": 1, "loss": 2}}"#;
    study.send("POST", "/observe", twice).refused(422, "invalid", "`loss` is given twice");
    let unread = study.post("/suggest?count=2", json!({}));
    assert_eq!(unread.header("connection"), Some("close"));
    unread.refused(422, "invalid", "count");
    study.post("/suggest", json!({"count": 0})).refused(422, "invalid", "count");
    study.post("/suggest", json!({"worker": "a\u{0}"})).refused(422, "invalid", "worker");
    study.get("/trials?worker=%00").refused(422, "invalid", "worker");
    for path in [
        "/trials/0",
        "/trials/one",
        "/trials/18446744073709551615",
        "/trials/9/progress",
        "/nothing",
    ] {
        study.get(path).refused(404, "not_found", "");
    }
    for name in ["%00", "%FF", "other"] {
        server.study(name).get("").refused(404, "not_found", "");
    }
    let wrong_method = study.get("/suggest");
    wrong_method.refused(405, "method_not_allowed", "GET");
    assert_eq!(wrong_method.header("allow"), Some("POST"));
    assert_eq!(study.trials().len(), 0);

    for body in ["", " \r\n", "\u{feff}{}"] {
        study
            .with("Content-Type", "application/x-www-form-urlencoded")
            .send("POST", "/suggest", body)
            .ok();
    }
}

fn limits_are_named(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.ask();
    let many = |count: usize, item: fn(String) -> Value| {
        (0..count).map(|i| item(format!("n{i}"))).collect::<Vec<_>>()
    };
    let create = |fields| server.post("/v1/studies?dry_run=true", Study::definition(fields));
    let metrics: serde_json::Map<_, _> = (0..257).map(|i| (format!("m{i}"), json!(1))).collect();
    let categories =
        json!([{"name": "c", "type": "categorical", "values": many(10_001, Value::from)}]);
    for (response, limit) in [
        (create(json!({"parameters": many(2_001, |name| float(&name, 0.0, 1.0))})), "2000"),
        (create(json!({"parameters": categories})), "10000"),
        (
            create(
                json!({"objectives": many(17, |name| json!({"name": name, "goal": "minimize"}))}),
            ),
            "16",
        ),
        (create(json!({"constraints": vec!["x <= 1"; 1_001]})), "1000"),
        (study.post("/suggest", json!({"count": 1_001})), "1000"),
        (study.post("/suggest", json!({"worker": "w".repeat(256)})), "255"),
        (study.post("/suggest", json!({"candidates": vec![json!({}); 100_001]})), "100000"),
        (study.with("Idempotency-Key", &"k".repeat(256)).post("/suggest", json!({})), "255"),
        (study.post("/observe", json!({"observations": vec![json!({}); 100_001]})), "100000"),
        (study.post("/observe", json!({"trial": 1, "value": 1, "values": metrics})), "256"),
        (
            study.post(
                "/observe",
                json!({"trial": 1, "value": 1, "metadata": {"a": "a".repeat(65_536)}}),
            ),
            "65536",
        ),
        (study.get("/trials?limit=10001"), "10000"),
    ] {
        let detail = response.refused(422, "invalid", "")["detail"].to_string();
        assert!(detail.replace(',', "").contains(limit), "{detail}");
    }
}

fn an_exact_model_has_a_limit_that_an_edit_lifts(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"strategy": {"model": "exact"}}));
    study.load((0..=5_000).map(|i| f64::from(i) / 5e3).map(|x| (json!({"x": x}), x.sin())));
    study.post("/suggest", json!({})).refused(422, "invalid", "5000");
    study.patch("", json!({"strategy": null})).ok();
    assert_eq!(study.ask()["id"], 5_002);
}

fn oversized_bodies_are_refused_unread(database: &Database) {
    let server = database.serve();
    let host = server.url.trim_start_matches("http://");
    for (path, mebibytes) in [("/v1/studies", 4), ("/v1/studies/s/observe", 128)] {
        let mut socket = std::net::TcpStream::connect(host).unwrap();
        let length = (mebibytes << 20) + 1;
        write!(socket, "POST {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n").unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).unwrap();
        assert!(
            reply.starts_with("HTTP/1.1 413") && reply.contains(&format!("{mebibytes} MiB")),
            "{reply}"
        );
    }
}
