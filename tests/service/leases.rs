//! Leases, heartbeats, expiry and resuming.

use crate::harness::*;

on_both_databases!(
    a_vanished_worker_gives_its_place_back,
    a_late_result_is_kept,
    progress_renews_and_revives,
    a_worker_resumes_its_own_trials,
    a_running_lease_means_ask_again,
);

fn wait_for_expiry(study: &Study, id: u64) {
    eventually("the lease lapses", || study.trial(id)["state"] == "expired");
}

fn a_vanished_worker_gives_its_place_back(database: &Database) {
    let (one, other) = (database.serve(), database.serve());
    let study = one.create(json!({"budget": 1}));
    assert!(study.suggest(json!({"lease_seconds": 0.2}))[0]["expires_at"].is_string());
    drop(one);
    // The list alone must show it: no call touches the study itself.
    eventually("the lease lapses", || {
        other.get("/v1/studies").ok()["studies"][0]["counts"]["expired"] == 1
    });
    let second = other.study("s").ask();
    assert_eq!((&second["id"], &second["expires_at"]), (&json!(2), &Value::Null));
    other.study("s").post("/suggest", json!({})).refused(409, "budget_reached", "budget");
}

fn a_late_result_is_kept(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 1, "lease_seconds": 0.05}));
    let trial = study.ask();
    wait_for_expiry(&study, 1);
    study.tell(&study.ask(), 2.0);
    let late = study.tell(&trial, 1.0);
    assert_eq!((&late["state"], &late["expires_at"]), (&json!("completed"), &Value::Null));
    assert_eq!(
        (study.best()["id"].take(), study.counts()["completed"].take()),
        (json!(1), json!(2))
    );
}

fn progress_renews_and_revives(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"lease_seconds": 3600}));
    let trial = study.ask();
    std::thread::sleep(std::time::Duration::from_millis(150));
    let beat = study.send("POST", "/trials/1/progress", "").ok();
    assert_eq!(beat["stop"], false);
    assert!(beat["expires_at"].as_str() > trial["expires_at"].as_str());

    study.suggest(json!({"lease_seconds": 0.05}));
    wait_for_expiry(&study, 2);
    let revived = study.post("/trials/2/progress", json!({"step": 1, "value": 0.5})).ok();
    assert_eq!((&revived["state"], &revived["stop"]), (&json!("pending"), &json!(false)));
    wait_for_expiry(&study, 2);
    assert_eq!(study.trial(1)["state"], "pending");
}

fn a_worker_resumes_its_own_trials(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 5}));
    let mine = study.suggest(json!({"count": 3, "worker": "gpu-1"}));
    study.suggest(json!({"worker": "gpu-2"}));
    study.tell(&mine[0], 1.0);
    drop(server);

    let server = database.serve();
    let resume = |count| {
        server.study("s").suggest(json!({"count": count, "worker": "gpu-1", "resume": true}))
    };
    assert_eq!(resume(1), mine[1..2]);
    assert_eq!(ids(&resume(3)), [2, 3, 5]);
    assert_eq!(ids(&resume(9)), [2, 3, 5], "resuming needs no budget");
    server.study("s").post("/suggest", json!({"resume": true})).refused(422, "invalid", "worker");
}

fn a_running_lease_means_ask_again(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 1, "lease_seconds": 3600}));
    let trial = study.ask();
    study.post("/suggest", json!({})).refused(429, "budget_reached", "may still expire");
    study.tell(&trial, 1.0);
    study.post("/suggest", json!({})).refused(409, "budget_reached", "budget");
}
