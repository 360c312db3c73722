//! A result reaches only the trial that it was measured for.

mod deletes;
mod property;
mod requests;
mod restores;

use crate::harness::*;

#[track_caller]
fn delete(study: &Study) {
    assert_eq!(study.send("DELETE", "", "").status, 204);
}

/// A result as the clients send it.
fn ticketed(trial: &Value, value: f64) -> Value {
    json!({"trial": trial["id"], "ticket": trial["ticket"], "value": value})
}

const TABLES: [&str; 6] =
    ["studies", "definitions", "trials", "progress", "replies", "successions"];

fn back_up(database: &Database) {
    let copy = |table| {
        format!(
            "DROP TABLE IF EXISTS old_{table}; CREATE TABLE old_{table} AS SELECT * FROM asktell_{table};"
        )
    };
    database.execute(&TABLES.map(copy).concat());
}

/// Loses all writes since the backup. As behind a pooler, no connection breaks.
fn restore(database: &Database) {
    let copy = |table| {
        format!(
            "DELETE FROM asktell_{table}; INSERT INTO asktell_{table} SELECT * FROM old_{table};"
        )
    };
    database.execute(&format!("BEGIN; {} COMMIT", TABLES.map(copy).concat()));
}
