//! Idempotency keys.

use std::io::Write;

use crate::harness::*;

on_both_databases!(
    a_retry_gets_the_first_reply_anywhere,
    a_client_that_hangs_up_leaves_no_orphans,
    simultaneous_retries_take_effect_once,
    a_key_belongs_to_one_request_and_one_study,
    errors_are_not_stored,
    every_post_takes_a_key,
    a_key_is_kept_for_seven_days,
);

const KEY: &str = "Idempotency-Key";

#[track_caller]
fn assert_replays(first: &Response, again: &Response) {
    assert_eq!((first.status, &first.text), (again.status, &again.text));
    assert_eq!(
        [first, again].map(|reply| reply.header("idempotent-replayed")),
        [None, Some("true")]
    );
}

fn a_retry_gets_the_first_reply_anywhere(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 2}));
    let ask =
        |server: &Server| server.study("s").with(KEY, "a").post("/suggest", json!({"count": 2}));
    let first = ask(&server);
    assert_replays(&first, &ask(&server));
    study.tell(&first.ok()["trials"][0], 1.0);
    drop(server);
    assert_replays(&first, &ask(&database.serve()));
}

fn a_client_that_hangs_up_leaves_no_orphans(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let host = server.url.trim_start_matches("http://");
    let mut socket = std::net::TcpStream::connect(host).unwrap();
    let head = format!(
        "POST /v1/studies/s/suggest HTTP/1.1\r\nHost: {host}\r\n{KEY}: a\r\nContent-Length: 11"
    );
    write!(socket, "{head}\r\n\r\n{{\"count\":3}}").unwrap();
    eventually("the first try has taken effect", || study.counts()["pending"] == 3);
    drop(socket);
    assert_eq!(study.with(KEY, "a").suggest(json!({"count": 3})), study.trials());
}

fn simultaneous_retries_take_effect_once(database: &Database) {
    let servers = [database.serve(), database.serve()];
    let study = servers[0].create(json!({}));
    for (path, body) in
        [("/suggest", json!({})), ("/observe", json!({"parameters": {"x": 0.1}, "value": 1}))]
    {
        let replies = at_once(10, |index| {
            servers[index % 2].study("s").with(KEY, path).post(path, body.clone())
        });
        assert!(replies.iter().all(|reply| reply.ok() == replies[0].ok()));
        assert_eq!(
            replies.iter().filter(|reply| reply.header("idempotent-replayed").is_none()).count(),
            1
        );
    }
    assert_eq!(study.trials().len(), 2);
}

fn a_key_belongs_to_one_request_and_one_study(database: &Database) {
    let server = database.serve();
    server.create(json!({}));
    server.create(json!({"name": "t"}));
    let keyed = server.with(KEY, "a");
    keyed.study("s").ask();
    keyed.study("s").post("/suggest", json!({"count": 2})).refused(
        422,
        "idempotency_key_reused",
        "new key",
    );
    keyed.study("s").post("/trials/1/progress", json!({})).refused(
        422,
        "idempotency_key_reused",
        "new key",
    );
    assert_eq!(keyed.study("t").suggest(json!({"count": 2})).len(), 2);
    assert_eq!(server.study("s").trials().len(), 1);
}

fn errors_are_not_stored(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.patch("", json!({"paused": true})).ok();
    study.with(KEY, "a").post("/suggest", json!({})).refused(429, "paused", "paused");
    study.patch("", json!({"paused": false})).ok();
    assert_eq!(
        study.with(KEY, "a").post("/suggest", json!({})).header("idempotent-replayed"),
        None
    );
    assert_eq!(study.counts()["pending"], 1);
}

fn every_post_takes_a_key(database: &Database) {
    let server = database.serve();
    for (path, body, status) in [
        ("/v1/studies", Study::definition(json!({})), 201),
        ("/v1/studies/s/trials", json!({"parameters": {"x": 0.5}}), 201),
        ("/v1/studies/s/suggest", json!({}), 200),
        ("/v1/studies/s/trials/1/progress", json!({"step": 1, "value": 1}), 200),
        ("/v1/studies/s/observe", json!({"trial": 1, "value": 1}), 200),
    ] {
        let send = || server.with(KEY, path).post(path, body.clone());
        let first = send();
        first.expect(status);
        assert_replays(&first, &send());
    }
    assert_eq!(server.study("s").trials().len(), 1);
}

fn a_key_is_kept_for_seven_days(database: &Database) {
    let ask = |server: &Server, key| server.study("s").with(KEY, key).post("/suggest", json!({}));
    let pass_hours = |hours: i64| {
        let milliseconds = hours * 3_600_000;
        database.execute(&format!(
            "UPDATE asktell_replies SET created_at = created_at - {milliseconds}"
        ));
    };
    let server = database.serve();
    server.create(json!({}));
    ask(&server, "older").ok();
    pass_hours(2);
    let newer = ask(&server, "newer");
    pass_hours(7 * 24 - 1);
    drop(server);
    let server = database.serve();
    eventually("the older key is forgotten", || {
        ask(&server, "older").header("idempotent-replayed").is_none()
    });
    assert_replays(&newer, &ask(&server, "newer"));
}
