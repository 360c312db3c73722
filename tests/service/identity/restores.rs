//! A database that loses its last commits, in a restore or a failover.

use super::*;
use crate::lab::{cell, save, upload, worksheet};

on_both_databases!(
    a_ticket_keeps_a_result_from_a_reissued_id,
    a_replica_forgets_what_the_database_has_lost,
    a_replica_skips_the_ids_that_it_knows_were_lost,
);

fn a_ticket_keeps_a_result_from_a_reissued_id(database: &Database) {
    let before = database.serve();
    let study = before.create(json!({}));
    let kept = study.ask();
    back_up(database);
    let mut rows = worksheet(&study, json!({"fixed": {"x": 0.125}}));
    *cell(&mut rows, 1, "loss") = "0".into();
    let lost = study.tell(&study.trial(2), 0.0);
    let export = study.get("/trials?format=csv").text;
    drop(before);
    restore(database);

    let after = database.serve();
    let study = after.study("s");
    let new = study.ask();
    assert_eq!(new["id"], lost["id"]);
    let ticket = &lost["ticket"];
    for refusal in [
        study.post("/observe", ticketed(&lost, 0.0)),
        study.post("/trials/2/progress", json!({"ticket": ticket})),
        study.patch("/trials/2", json!({"ticket": ticket, "value": 0})),
        upload(&study, save(&rows, b',')),
        upload(&study, export),
    ] {
        refusal.refused(409, "wrong_trial", "restore");
    }
    assert_eq!(study.trial(2), new);
    assert_eq!(study.observe(ticketed(&kept, 1.0))["state"], "completed");
}

fn a_replica_forgets_what_the_database_has_lost(database: &Database) {
    let (one, two) = (database.serve(), database.serve());
    let study = one.create(json!({}));
    let trials = study.suggest(json!({"count": 3}));
    study.tell(&trials[0], 5.0);
    back_up(database);
    study.tell(&trials[1], -100.0);
    assert_eq!(study.best()["id"], 2);
    restore(database);
    two.study("s").tell(&trials[2], 7.0);
    assert_eq!(study.best()["id"], 1);
    assert_eq!(study.suggest(json!({"count": 1}))[0]["id"], 4);
    assert_eq!(study.tell(&trials[1], 6.0)["values"]["loss"], 6.0);
    assert_eq!((&study.counts()["completed"], &study.counts()["pending"]), (&json!(3), &json!(1)));
}

fn a_replica_skips_the_ids_that_it_knows_were_lost(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.ask();
    back_up(database);
    let lost = study.ask();
    restore(database);
    assert_eq!(study.ask()["id"], 3);
    study.post("/observe", json!({"trial": lost["id"], "value": 0})).refused(
        404,
        "not_found",
        "restore",
    );
}
