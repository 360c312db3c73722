//! Clients that are slow, idle or too many.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::harness::*;

const MIB: usize = 1 << 20;
const PROBE: &str = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";

fn upload(length: usize) -> String {
    format!(
        "POST /v1/studies/s/observe HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    )
}

fn gauge(server: &Server, name: &str) -> usize {
    // At the limit of clients, the last connection may not have closed yet.
    let mut metrics = String::new();
    eventually("the metrics are served", || {
        let reply = server.get("/metrics");
        metrics = reply.text;
        reply.status == 200
    });
    metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}

/// A study whose list of trials takes over 30 MiB, far more than a socket's buffers.
fn bulky_study(server: &Server) -> Study {
    let study = server.create(json!({}));
    let row =
        json!({"parameters": {"x": 0.5}, "value": 1, "metadata": {"note": "x".repeat(63 << 10)}});
    study.post("/observe", json!({"observations": vec![row; 500]})).ok();
    study
}

#[test]
fn silent_and_trickling_clients_are_cut_off() {
    let database = Database::sqlite();
    let server = database.serve_with(&[("ASKTELL_CLIENT_TIMEOUT", "1")]);
    assert_eq!(server.exchange(""), "");
    assert_eq!(server.exchange("GET /healthz HT"), "");
    assert!(server.exchange(PROBE).starts_with("HTTP/1.1 200"));
    let stalled = server.exchange(&(upload(100) + "{"));
    assert!(stalled.starts_with("HTTP/1.1 408") && stalled.contains("too slowly"), "{stalled}");

    let mut trickle = server.open(&upload(MIB));
    eventually("a trickle is cut off", || {
        std::thread::sleep(Duration::from_millis(50));
        trickle.write_all(b" ").is_err()
    });
}

#[test]
fn a_client_that_does_not_read_is_cut_off() {
    let database = Database::sqlite();
    bulky_study(&database.serve());
    let server = database.serve_with(&[("ASKTELL_CLIENT_TIMEOUT", "2")]);
    let mut reader = server.open("GET /v1/studies/s/trials HTTP/1.1\r\nHost: localhost\r\n\r\n");
    reader.read_exact(&mut [0; 12]).unwrap();
    eventually("only the scraper is connected", || gauge(&server, "asktell_http_connections") == 1);
    assert!(std::io::copy(&mut reader, &mut std::io::sink()).unwrap_or(0) < 30 * MIB as u64);
}

#[test]
fn unread_replies_are_bounded() {
    let database = Database::sqlite();
    let server = database.serve_with(&[("ASKTELL_CLIENT_TIMEOUT", "600")]);
    let study = bulky_study(&server);
    let hold = |_| {
        let mut reader =
            server.open("GET /v1/studies/s/trials HTTP/1.1\r\nHost: localhost\r\n\r\n");
        reader.read_exact(&mut [0; 12]).unwrap();
        reader
    };
    let readers: Vec<_> = (0..8).map(hold).collect();
    study.get("/trials").refused(429, "busy", "large replies");
    study.ask();
    drop(readers);
    eventually("there is room again", || study.get("/trials").status == 200);
}

#[test]
fn uploads_are_bounded_and_leave_room_for_workers() {
    let database = Database::sqlite();
    let server = database.serve();
    let study = server.create(json!({}));
    let blanks = vec![b' '; 127 * MIB];
    let hold = |_| {
        let mut stream = server.open(&upload(128 * MIB));
        stream.write_all(&blanks).unwrap();
        stream
    };
    let uploads: Vec<_> = (0..2).map(hold).collect();
    eventually("both are in memory", || gauge(&server, "asktell_http_body_bytes") > 253 * MIB);
    // This client sends its whole body before it reads, and must still get its answer.
    study.send("POST", "/observe", &blanks[..30 * MIB]).refused(429, "busy", "large requests");
    study.tell(&study.ask(), 1.0);
    drop(uploads);
    eventually("the memory is free", || gauge(&server, "asktell_http_body_bytes") == 0);
}

#[test]
fn connections_over_the_limit_get_a_503() {
    let database = Database::sqlite();
    let server = database.serve_with(&[("ASKTELL_MAX_CLIENTS", "8")]);
    let idle: Vec<TcpStream> = (0..8).map(|_| server.open("")).collect();
    server.get("/v1/studies").refused(503, "unavailable", "too many connections");
    server.get("/healthz").ok();
    // The last ones to get in are served, and then make way.
    let mut last = &idle[7];
    last.write_all(PROBE.as_bytes()).unwrap();
    assert!(std::io::read_to_string(last).unwrap().contains("connection: close"));
    eventually("there is room again", || server.get("/v1/studies").status == 200);
    assert!(gauge(&server, "asktell_http_refused_connections_total") >= 2);
}

#[test]
fn a_stop_waits_for_no_idle_client() {
    let database = Database::sqlite();
    let mut server = database.serve();
    let _silent = server.open("");
    server.create(json!({})).ask();
    server.signal("TERM");
    assert!(server.process.wait().unwrap().success());
    assert!(!server.log().contains("unfinished"));
}
