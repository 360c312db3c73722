//! Crashes, shutdowns and a database that goes away.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::harness::*;

on_both_databases!(nothing_acknowledged_is_lost_to_kill_9, a_request_in_hand_survives_sigterm);

fn nothing_acknowledged_is_lost_to_kill_9(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let acknowledged = at_once(5, |worker| {
        if worker == 0 {
            eventually("results flow", || number(&study.counts()["completed"]) > 100.0);
            server.signal("KILL");
        }
        let body = json!({"parameters": {"x": 0.5}, "value": worker}).to_string();
        let replies =
            std::iter::from_fn(|| study.try_send("POST", "/observe", body.as_bytes()).ok());
        replies.map(|reply| reply.ok()["trials"][0].take()).collect::<Vec<_>>()
    });
    let server = database.serve();
    let stored = server.study("s").trials();
    assert!(acknowledged.concat().len() > 90);
    for trial in acknowledged.concat() {
        assert_eq!(stored[number(&trial["id"]) as usize - 1], trial);
    }
    assert_eq!(server.study("s").counts()["completed"], stored.len());
}

fn a_request_in_hand_survives_sigterm(database: &Database) {
    let mut server = database.serve();
    server.create(json!({}));
    let (host, body) =
        (server.url.replace("http://", ""), r#"{"parameters": {"x": 0.5}, "value": 1}"#);
    let mut socket = TcpStream::connect(&host).unwrap();
    let head = format!(
        "POST /v1/studies/s/observe HTTP/1.1\r\nHost: {host}\r\nContent-Length: {}",
        body.len()
    );
    write!(socket, "{head}\r\nExpect: 100-continue\r\n\r\n").unwrap();
    socket.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    server.signal("TERM");
    eventually("the server stops listening", || TcpStream::connect(&host).is_err());

    let mut reply = String::new();
    socket.write_all(body.as_bytes()).unwrap();
    socket.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert!(server.process.wait().unwrap().success());
    assert_eq!(database.serve().study("s").counts()["completed"], 1);
}

/// Forwards connections to the test's PostgreSQL, and can be cut.
struct Relay {
    url: String,
    /// The open connections, or `None` while it is cut.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Relay {
    fn to(database: &Database) -> Self {
        let options: sqlx::postgres::PgConnectOptions = database.url.parse().unwrap();
        let target = (options.get_host().to_owned(), options.get_port());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!(
            "{}&host=127.0.0.1&port={}",
            database.url,
            listener.local_addr().unwrap().port()
        );
        let relay = Self { url, sockets: Arc::new(Mutex::new(Some(Vec::new()))) };
        let sockets = relay.sockets.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if let Some(sockets) = sockets.lock().unwrap().as_mut() {
                    let far = TcpStream::connect(&target).unwrap();
                    for (from, to) in [(&near, &far), (&far, &near)] {
                        let (mut from, mut to) =
                            (from.try_clone().unwrap(), to.try_clone().unwrap());
                        std::thread::spawn(move || {
                            (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both))
                        });
                    }
                    sockets.push(near);
                }
            }
        });
        relay
    }

    fn set_open(&self, open: bool) {
        let old = std::mem::replace(&mut *self.sockets.lock().unwrap(), open.then(Vec::new));
        old.iter().flatten().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}

#[test]
fn the_service_answers_503_while_postgres_is_away_and_then_recovers() {
    let database = Database::postgres();
    let relay = Relay::to(&database);
    let server = database.serve_with(&[("ASKTELL_DATABASE_URL", &relay.url)]);
    let study = server.create(json!({}));
    let trial = study.ask();
    server.get("/readyz").ok();

    relay.set_open(false);
    at_once(4, |call| {
        let response = match call {
            0 => server.get("/readyz"),
            1 => study.get("/trials"),
            2 => study.post("/suggest", json!({})),
            _ => study.post("/observe", json!({"trial": 1, "value": 1})),
        };
        response.refused(503, "unavailable", "database")
    });
    server.get("/healthz").ok();

    relay.set_open(true);
    eventually("the service is ready", || server.get("/readyz").status == 200);
    assert_eq!(study.tell(&trial, 2.0)["state"], "completed");
    assert_eq!(study.ask()["id"], 2);
}

#[test]
fn with_no_url_the_store_is_a_file_in_the_current_folder() {
    let database = Database::sqlite();
    let mut command = database.command();
    command
        .arg("serve")
        .env_remove("ASKTELL_DATABASE_URL")
        .env("DATABASE_URL", "sqlite://other.db");
    let server = Server::start(command, &database.folder);
    server.create(json!({}));
    assert!(server.log().contains("asktell.db"), "{}", server.log());
    assert!(
        database.folder.join("asktell.db").exists() && !database.folder.join("other.db").exists()
    );
}

#[test]
fn a_result_survives_a_crash_of_a_postgres_that_commits_lazily() {
    let mut postgres = OwnPostgres::start();
    postgres.place("postgresql.auto.conf", "synchronous_commit = off\nwal_writer_delay = 10s");
    postgres.control("restart");
    let server = postgres.database.serve();
    let study = server.create(json!({}));
    // One commits as a single statement, and one with a key in a transaction.
    for (count, key) in [(1, Value::Null), (2, json!("key"))] {
        study.get("").ok();
        study.observe(json!({"parameters": {"x": 0.5}, "value": 1, "key": key}));
        postgres.control("restart -m immediate");
        eventually("it answers", || {
            server.get("/readyz").status == 200 && study.get("").status != 503
        });
        assert_eq!(study.trials().len(), count);
    }
}
