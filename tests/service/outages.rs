//! The service while its database is down or silent, and while another replica is frozen.

use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use crate::harness::*;

#[test]
fn a_stopped_database_is_a_503_until_it_is_back() {
    let mut postgres = OwnPostgres::start();
    let secret = postgres.database.token(&["--role", "worker"]);
    let server =
        postgres.database.serve_with(&[("ASKTELL_TOKEN", "root"), ("ASKTELL_LOG", "trace")]);
    let study = server.bearing(&secret).create(json!({}));
    let trial = study.ask();

    postgres.control("stop -m immediate");
    eventually("it is not ready", || server.get("/readyz").status == 503);
    server.get("/readyz").refused(503, "unavailable", "database");
    server.get("/healthz").ok();
    let tell = json!({"trial": trial["id"], "value": 1.0});
    study.post("/observe", tell).refused(503, "unavailable", "database");
    // It cannot know whether a token is good, so it neither admits nor rejects one.
    server.bearing("guess").get("/v1/studies").refused(503, "unavailable", "database");
    assert!(server.bearing("root").get("/metrics").text.contains("asktell_database_up 0"));

    postgres.control("start");
    eventually("it is ready", || server.get("/readyz").status == 200);
    assert_eq!(study.tell(&trial, 1.0)["state"], "completed");
    assert_eq!(study.ask()["id"], 2);
    let password = postgres.password();
    let log = server.log();
    assert!(
        log.contains("the database is back") && !log.contains(password) && !log.contains(&secret)
    );
}

/// A connection that is used while the cable is cut stays open and silent for good, as in a failover.
struct Cable {
    database: String,
    cut: AtomicBool,
}

impl Network for Cable {
    fn connect(&self) -> Option<TcpStream> {
        TcpStream::connect(&self.database).ok()
    }

    fn delivers(&self) -> bool {
        if self.cut.load(SeqCst) {
            loop {
                std::thread::park();
            }
        }
        true
    }
}

#[test]
fn a_silent_database_is_a_503_too() {
    let postgres = OwnPostgres::start();
    let address = postgres.address();
    let cable = Arc::new(Cable { database: address.to_owned(), cut: false.into() });
    let url = postgres.database.url.replace(address, &relay(cable.clone()).to_string());
    let server = postgres
        .database
        .serve_with(&[("ASKTELL_DATABASE_URL", &url), ("ASKTELL_CONNECTIONS", "1")]);
    let study = server.create(json!({}));
    let ask = || study.with("Idempotency-Key", "second").post("/suggest", json!({}));
    study.ask();

    // A fresh reading of the tokens lets the ask get as far as the pool.
    server.get("/readyz").ok();
    cable.cut.store(true, SeqCst);
    ask().refused(503, "unavailable", "database");
    server.get("/readyz").refused(503, "unavailable", "");
    cable.cut.store(false, SeqCst);

    eventually("it is ready", || server.get("/readyz").status == 200);
    assert_eq!(ask().ok()["trials"][0]["id"], 2);
    assert_eq!(study.counts()["pending"], 2);
}

#[test]
fn a_replica_frozen_inside_a_transaction_loses_the_study() {
    let database = Database::postgres();
    let (frozen, other) = (database.serve(), database.serve());
    let study = frozen.create(json!({}));
    let keyed = |key: &str| json!({"parameters": {"x": 0.5}, "value": 1.0, "key": key});
    study.observe(keyed("before"));

    let mut holder = database.sql();
    holder.execute("BEGIN; UPDATE asktell_studies SET revision = revision").unwrap();
    std::thread::scope(|scope| {
        let interrupted = scope.spawn(|| study.post("/observe", keyed("interrupted")));
        eventually("the replica waits for the study's row", || {
            let sql = "SELECT mode FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))";
            !holder.texts(sql).is_empty()
        });
        frozen.freeze();
        holder.execute("ROLLBACK").unwrap();

        let answer = other.study("s").post("/observe", keyed("meanwhile"));
        frozen.signal("CONT");
        assert_eq!(answer.ok()["trials"][0]["id"], 2);
        interrupted.join().unwrap().refused(503, "unavailable", "again");
    });
    eventually("it is ready", || frozen.get("/readyz").status == 200);
    assert_eq!(study.observe(keyed("interrupted"))["id"], 3);
}

/// One test for all the ways, since each takes the whole 30 s.
#[test]
fn a_held_study_is_a_503_on_time_and_nothing_commits_later() {
    let holds = [
        (Database::postgres as fn() -> Database, "UPDATE asktell_studies SET revision = revision"),
        (Database::postgres, "SELECT id FROM asktell_studies FOR UPDATE"),
        (Database::postgres, "SELECT id FROM asktell_trials FOR UPDATE"),
        (Database::postgres, "LOCK TABLE asktell_trials IN SHARE MODE"),
        (Database::sqlite, "UPDATE asktell_studies SET revision = revision"),
    ];
    at_once(holds.len(), |index| {
        let (database, hold) = (holds[index].0(), holds[index].1);
        let server = database.serve();
        let study = server.create(json!({}));
        study.optimise(1, |_| 3.0);
        let trial = study.ask();
        let mut holder = database.sql();
        holder.execute(&format!("BEGIN; {hold}")).unwrap();

        let start = Instant::now();
        let answer = std::thread::scope(|scope| {
            let tell = json!({"trial": trial["id"], "value": 1.0});
            let told = scope.spawn(|| study.post("/observe", tell));
            eventually("time is up", || told.is_finished() || start.elapsed().as_secs() >= 45);
            holder.execute("ROLLBACK").unwrap();
            told.join().unwrap()
        });
        assert!((29..45).contains(&start.elapsed().as_secs()), "{hold}: {:?}", start.elapsed());
        answer.refused(503, "unavailable", "held a lock");
        // This would conflict with the other value, had that been stored.
        assert_eq!(study.tell(&trial, 2.0)["values"]["loss"], 2.0, "{hold}");
    });
}

#[test]
fn requests_in_line_for_a_held_study_get_their_503_on_time_too() {
    let database = Database::postgres();
    let replicas = [database.serve(), database.serve()];
    let (first, second) = (replicas[0].create(json!({})), replicas[1].study("s"));
    first.ask();
    let mut holder = database.sql();
    holder.execute("BEGIN; UPDATE asktell_studies SET revision = revision").unwrap();
    let result = json!({"parameters": {"x": 0.5}, "value": 1});
    let requests = [
        (&first, "/suggest", json!({})),
        (&first, "/suggest", json!({})),
        (&first, "/observe", result.clone()),
        (&second, "/observe", result),
    ];
    at_once(requests.len(), |index| {
        std::thread::sleep(std::time::Duration::from_millis(300) * index as u32);
        let (start, (study, path, body)) = (Instant::now(), requests[index].clone());
        study.post(path, body).refused(503, "unavailable", "held a lock");
        assert!(start.elapsed().as_secs() < 45, "request {index}: {:?}", start.elapsed());
    });
    drop(holder);
    assert_eq!(second.trials().len(), 1);
}
