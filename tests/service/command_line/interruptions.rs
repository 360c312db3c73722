//! `asktell run` when it, or its server, is stopped.

use super::*;

/// Starts a helper that ignores TERM, notes both process ids, and waits.
const STUBBORN: &str = "(trap '' TERM; exec sleep 600) & echo $! >>pids; echo $$ >>pids; wait";

fn await_no_survivor(database: &Database) {
    let is_alive = |pid: &String| {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        state.trim_ascii().first().is_some_and(|&state| state != b'Z')
    };
    eventually("no program is left", || !lines(database, "pids").iter().any(is_alive));
}

#[test]
fn resumes_after_ctrl_c() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 6}));
    // What a program prints as it is ended is no result.
    let script =
        format!("[ $ASKTELL_TRIAL -gt 2 ] || exec echo 1; trap 'echo -1; exit' TERM; {STUBBORN}");
    let run = start(&database, &["--jobs", "2"], &script);
    eventually("both jobs hang", || lines(&database, "pids").len() == 4);
    run.signal("INT");
    run.end().failed(130, "the same command resumes");
    await_no_survivor(&database);
    assert_eq!(states(&trials(&database)), ["completed", "completed", "abandoned", "abandoned"]);

    start(&database, &["--jobs", "2"], "echo $1 | tee -a calls").end().ok();
    assert_eq!(lines(&database, "calls").len(), 4);
}

#[test]
fn a_killed_run_leaves_no_orphan_and_its_trials_come_back() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 2, "lease_seconds": 2}));
    let run = start(&database, &["--jobs", "2"], STUBBORN);
    eventually("both jobs hang", || lines(&database, "pids").len() == 4);
    drop(run);
    await_no_survivor(&database);
    start(&database, &["--lease", "60"], "echo $1").end().ok();
    assert_eq!(states(&trials(&database)), ["expired", "expired", "completed", "completed"]);
}

#[test]
fn a_program_leaves_no_daemon_behind() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 1}));
    start(&database, &[], "sleep 600 & echo $! >>pids; echo 0.5").end().ok();
    await_no_survivor(&database);
    assert_eq!(trials(&database)[0]["values"]["loss"], 0.5);
}

#[test]
fn renews_its_leases() {
    let database = Database::sqlite();
    let server = database.serve();
    define(&database, json!({"budget": 1}));
    let run = start(&database, &["--url", &server.url, "--lease", "2"], UNTIL_GO);
    eventually("it runs", || lines(&database, "calls").len() == 1);
    let expiry = || server.study("s").trial(1)["expires_at"].take();
    for _ in 0..2 {
        let before = expiry();
        eventually("the lease is renewed", || expiry().as_str() > before.as_str());
    }
    go(&database);
    run.end().ok();
    assert_eq!(unsent(&database), 0);
}

#[test]
fn waits_for_a_server_that_is_away() {
    let database = Database::sqlite();
    let server = database.serve();
    let url = server.url.clone();
    define(&database, json!({"budget": 4}));
    let run = start(&database, &["--url", &url, "--jobs", "2"], UNTIL_GO);
    eventually("both jobs run", || lines(&database, "calls").len() == 2);
    drop(server);
    go(&database);
    eventually("it notices", || run.errors().contains("trying until it works"));
    let server = database.serve_with(&[("ASKTELL_LISTEN", url.trim_start_matches("http://"))]);
    run.end().ok();
    assert_eq!(states(&server.study("s").trials()), ["completed"; 4]);
    assert_eq!((lines(&database, "calls").len(), unsent(&database)), (4, 0));
}

#[test]
fn a_result_outlasts_ctrl_c_during_an_outage() {
    let database = Database::sqlite();
    let server = database.serve();
    define(&database, json!({"budget": 1}));
    let run = start(&database, &["--url", &server.url], UNTIL_GO);
    eventually("it runs", || lines(&database, "calls").len() == 1);
    server.signal("STOP");
    go(&database);
    eventually("the result is in hand", || unsent(&database) == 1);
    run.signal("INT");
    run.end().failed(130, "The next run in this folder sends it");
    drop(server);

    start(&database, &[], UNTIL_GO).end().ok();
    assert_eq!((lines(&database, "calls").len(), unsent(&database)), (1, 0));
    let trials = trials(&database);
    assert_eq!(trials[0]["values"]["loss"], trials[0]["parameters"]["x"]);
}

/// Other users of the machine can reach the port of the embedded server.
#[test]
#[cfg(target_os = "linux")]
fn the_embedded_server_answers_nobody_else() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 1}));
    let run = start(&database, &[], UNTIL_GO);
    eventually("it runs", || lines(&database, "calls").len() == 1);
    let folder = PathBuf::from(format!("/proc/{}", run.process.id()));
    let files = std::fs::read_dir(folder.join("fd")).unwrap();
    let own: Vec<_> = files.filter_map(|file| file.ok()?.path().read_link().ok()).collect();
    let sockets = std::fs::read_to_string(folder.join("net/tcp")).unwrap();
    let listener = sockets.lines().find_map(|line| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let is_own = own.contains(&format!("socket:[{}]", fields[9]).into());
        (is_own && fields[3] == "0A").then(|| fields[1])
    });
    let (host, port) = listener.unwrap().split_once(':').unwrap();
    assert_eq!(u32::from_str_radix(host, 16).unwrap().to_ne_bytes(), [127, 0, 0, 1]);
    let stranger =
        Client::new(&format!("http://127.0.0.1:{}", u16::from_str_radix(port, 16).unwrap()));
    assert_eq!(stranger.get("/v1/studies").status, 401);
    go(&database);
    run.end().ok();
}

#[test]
fn a_refused_result_is_kept_and_does_not_stop_the_next_run() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 1, "lease_seconds": 1}));
    let too_many =
        r#"printf '{"loss": 1'; for i in $(seq 300); do printf ', "m%s": 1' $i; done; echo '}'"#;
    start(&database, &[], too_many).end().failed(1, "is kept in asktell-refused");
    assert_eq!(unsent(&database), 0);
    start(&database, &["--lease", "60"], "echo $1").end().ok();
    assert_eq!(states(&trials(&database)), ["expired", "completed"]);
}
