//! A database that answers but cannot store.

use crate::harness::*;

/// Writes until one is refused, checks that every sign shows `cause`, and that `mend` is all it takes.
fn shows_until_mended(server: &Server, cause: &str, mend: impl FnOnce()) {
    let study = server.study("s");
    let result =
        json!({"parameters": {"x": 0.5}, "value": 1, "metadata": {"note": "x".repeat(20_000)}});
    let write = || study.post("/observe", result.clone());
    let mut stored = 0;
    while write().status == 200 {
        stored += 1;
        assert!(stored < 1_000, "no write fails");
    }
    write().refused(503, "unavailable", cause);
    server.get("/readyz").refused(503, "unavailable", cause);
    server.get("/healthz").ok();
    assert_eq!(study.trials().len(), stored);
    let metric = |name: &str| {
        let (text, start) = (server.get("/metrics").text, format!("asktell_database_{name} "));
        text.lines().find_map(|line| line.strip_prefix(&start)?.parse::<u64>().ok()).unwrap()
    };
    let refused = metric("refused_writes_total");
    eventually("it has tried a write of its own", || {
        assert_eq!((metric("up"), metric("writable")), (1, 0));
        metric("refused_writes_total") > refused
    });

    mend();
    eventually("it is ready", || server.get("/readyz").status == 200);
    assert_eq!(metric("writable"), 1);
    write().ok();
    assert_eq!(study.trials().len(), stored + 1);
}

/// A limit on the size of files stands in for the disk, which only root could make small.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_shows_until_there_is_room() {
    use rustix::process::{Pid, Resource, getrlimit, prlimit};

    let database = Database::sqlite();
    let mut command = std::process::Command::new("sh");
    let script = "trap '' XFSZ; ulimit -S -f 2000; exec \"$0\" serve --listen 127.0.0.1:0";
    command.args(["-c", script, env!("CARGO_BIN_EXE_asktell")]);
    command.env("ASKTELL_DATABASE_URL", &database.url);
    let server = Server::start(command, &database.folder);
    server.create(json!({}));
    shows_until_mended(&server, "disk is full", || {
        let process = Pid::from_raw(server.process.id() as i32);
        prlimit(process, Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
    });
}

/// As hosted ones turn when their disk is nearly full.
#[test]
fn a_read_only_postgres_shows_until_it_takes_writes() {
    let mut postgres = OwnPostgres::start();
    let server = postgres.database.serve();
    server.create(json!({}));
    postgres.place("postgresql.auto.conf", "default_transaction_read_only = on");
    postgres.control("reload");
    shows_until_mended(&server, "read-only", || {
        super::assert_refused(postgres.database.refusal(&postgres.direct_url, &[]), "read-only");
        postgres.place("postgresql.auto.conf", "");
        postgres.control("reload");
    });
}
