//! Behind PgBouncer. `faults.rs` runs its many workers through one too.

use super::assert_refused;
use super::databases::replicas_that_start_together_create_the_tables;
use crate::harness::*;

/// Hands each transaction to another server connection than the last, which shows any reliance on one.
fn shuffling() -> String {
    format!("{TRANSACTION_MODE}\nserver_round_robin = 1\ndefault_pool_size = 3")
}

#[test]
fn it_works_with_pgbouncers_defaults() {
    let postgres = OwnPostgres::start();
    // The second is the default before 1.24.
    for (index, settings) in ["", "max_prepared_statements = 0"].into_iter().enumerate() {
        let pooler = postgres.pooler(settings);
        let server = postgres.database.serve_with(&[("ASKTELL_DATABASE_URL", &pooler.url)]);
        let study = server.create(json!({"name": format!("s{index}")}));
        study.optimise(3, |trial| setting(trial, "x"));
        assert_eq!(study.counts()["completed"], 3);
    }
}

#[test]
fn replicas_upgrade_in_transaction_mode_and_leave_no_lock() {
    let mut postgres = OwnPostgres::start();
    let (pooler, mut sql) = (postgres.pooler(&shuffling()), postgres.database.sql());
    sql.create_first_schema();
    postgres.database.url = pooler.url.clone();
    replicas_that_start_together_create_the_tables(&postgres.database);
    assert_eq!(sql.texts("SELECT mode FROM pg_locks WHERE locktype = 'advisory'"), [""; 0]);
}

#[test]
fn long_look_ups_work_in_transaction_mode() {
    let postgres = OwnPostgres::start();
    let pooler = postgres.pooler(&shuffling());
    let server = postgres.database.serve_with(&[("ASKTELL_DATABASE_URL", &pooler.url)]);
    at_once(4, |index| {
        // Each of these is on the front, so `best` looks them all up.
        let goals = ["a", "b"].map(|name| json!({"name": name, "goal": "minimize"}));
        let front = server.create(json!({"name": format!("front{index}"), "objectives": goals}));
        for step in 0..20 {
            let values = json!({"a": step, "b": -step});
            front.observe(json!({"parameters": {"x": f64::from(step) / 20.0}, "values": values}));
        }
        for _ in 0..10 {
            assert_eq!(list(&front.get("/best").ok()["trials"]).len(), 20);
        }
    });
}

#[test]
fn what_cannot_work_is_refused_at_the_start() {
    let postgres = OwnPostgres::start();
    let forgetful = "pool_mode = transaction\nmax_prepared_statements = 0";
    let cases = [
        (forgetful, "", "max_prepared_statements"),
        (&format!("{forgetful}\nserver_round_robin = 1"), "", "max_prepared_statements"),
        (forgetful, "?statement-cache-capacity=0", "statement-cache-capacity=0"),
        (TRANSACTION_MODE, "?statement-cache-capacity=0", "statement-cache-capacity=0"),
        ("pool_mode = statement", "", "statement pooling mode"),
    ];
    for (settings, query, reason) in cases {
        let pooler = postgres.pooler(settings);
        // The first start leaves server connections for the others to meet.
        for _ in 0..3 {
            assert_refused(
                postgres.database.refusal(&format!("{}{query}", pooler.url), &[]),
                reason,
            );
        }
    }
    let tables = "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = 'public'";
    assert_eq!(postgres.database.sql().texts(tables), [""; 0]);
    let direct = format!("{}?statement-cache-capacity=0", postgres.direct_url);
    postgres.database.serve_with(&[("ASKTELL_DATABASE_URL", &direct)]).create(json!({})).ask();
}
