//! The results of `asktell run` reach their own trial, or are kept where only their owner reads them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

on_both_databases!(
    a_result_never_reaches_a_study_that_was_created_again,
    a_run_notices_between_trials_that_its_study_was_replaced,
    an_ending_that_the_program_has_told_stands,
    a_result_never_reaches_the_trial_that_has_its_id_after_a_restore,
    a_file_of_version_0_1_goes_only_to_a_trial_that_is_older,
);

fn is_private(file: &PathBuf) -> bool {
    fs::metadata(file).unwrap().permissions().mode() & 0o777 == 0o600
}

/// The only refused result, which is ready to be told as one from elsewhere.
#[track_caller]
fn refused(database: &Database) -> Value {
    let [file] = files(database, "asktell-refused").try_into().unwrap();
    assert!(is_private(&file) && unsent(database) == 0);
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The name that version 0.1 gives the file of a trial.
fn file_of(database: &Database, study: &Study, trial: &Value) -> PathBuf {
    let time: asktell_server::api::Time =
        serde_json::from_value(study.get("").ok()["created_at"].take()).unwrap();
    database.folder.join(format!("asktell-unsent.s.{}.{}.json", time.0, trial["id"]))
}

fn result_of(trial: &Value) -> String {
    json!({"values": {"loss": 7}, "metadata": {}, "trial": trial["id"]}).to_string()
}

fn a_result_never_reaches_a_study_that_was_created_again(database: &Database) {
    let server = database.serve();
    define(database, json!({"budget": 5}));
    let run = start(database, &["--url", &server.url], UNTIL_GO);
    eventually("it runs", || lines(database, "calls").len() == 1);
    assert_eq!(server.study("s").send("DELETE", "", "").status, 204);
    let study = server.create(json!({"budget": 5}));
    study.ask();
    go(database);
    run.end().failed(1, "deleted, replaced or restored");
    assert_eq!(states(&study.trials()), ["pending"]);
    let kept = study.observe(refused(database));
    assert_eq!(kept["values"]["loss"], kept["parameters"]["x"]);

    // The new study's ids go on from the old ones.
    study.tell(&study.trials()[0], 1.0);
    start(database, &["--url", &server.url], "echo $1").end().ok();
    assert_eq!(states(&study.trials()), ["completed"; 6]);
}

fn a_run_notices_between_trials_that_its_study_was_replaced(database: &Database) {
    let server = database.serve();
    define(database, json!({"budget": 2}));
    let old = server.create(json!({"budget": 2}));
    old.patch("", json!({"paused": true})).ok();
    let run = start(database, &["--url", &server.url], "echo $1");
    eventually("it waits", || run.errors().contains("paused"));
    run.signal("STOP");
    assert_eq!(old.send("DELETE", "", "").status, 204);
    let new = server.create(json!({"budget": 2}));
    run.signal("CONT");
    run.end().failed(1, "was deleted and replaced");
    assert_eq!(new.get("").ok()["budget_used"], 0);
}

fn a_result_never_reaches_the_trial_that_has_its_id_after_a_restore(database: &Database) {
    define(database, json!({"budget": 5}));
    let server = database.serve();
    server.create(json!({"budget": 5}));
    let (url, backup) = (server.url.clone(), Backup::take(database));
    let run = start(database, &["--url", &url, "--lease", "1"], UNTIL_GO);
    eventually("it runs", || lines(database, "calls").len() == 1);
    drop(server);
    backup.restore();
    let other = database.serve();
    let study = other.study("s");
    let stranger = study.suggest(json!({"fixed": {"x": 0.9}, "lease_seconds": 600})).remove(0);
    assert_eq!(stranger["id"], 1);

    let _server = database.serve_with(&[("ASKTELL_LISTEN", url.trim_start_matches("http://"))]);
    eventually("a renewal is refused", || run.errors().contains("no longer has this run's trial"));
    go(database);
    run.end().failed(1, "is kept in asktell-refused");
    assert_eq!(study.trials(), [stranger]);
    assert_eq!(refused(database)["parameters"], json!({"x": 0.5}));
}

#[test]
fn a_trial_is_not_given_back_in_place_of_another() {
    let database = Database::sqlite();
    define(&database, json!({}));
    let server = database.serve();
    server.create(json!({}));
    let backup = Backup::take(&database);
    let run = start(&database, &["--url", &server.url], UNTIL_GO);
    eventually("it runs", || lines(&database, "calls").len() == 1);
    let url = server.url.clone();
    drop(server);
    backup.restore();
    let server = database.serve_with(&[("ASKTELL_LISTEN", url.trim_start_matches("http://"))]);
    let study = server.study("s");
    assert_eq!(study.ask()["id"], 1);
    run.signal("INT");
    run.end().failed(130, "interrupted");
    assert_eq!(states(&study.trials()), ["pending"]);
}

fn a_file_of_version_0_1_goes_only_to_a_trial_that_is_older(database: &Database) {
    let server = database.serve();
    define(database, json!({"budget": 2}));
    let study = server.create(json!({"budget": 2}));
    let trials = study.suggest(json!({"count": 2}));
    for trial in &trials {
        fs::write(file_of(database, &study, trial), result_of(trial)).unwrap();
    }
    let before = std::time::SystemTime::now() - std::time::Duration::from_secs(600);
    let file = fs::File::open(file_of(database, &study, &trials[1])).unwrap();
    file.set_modified(before).unwrap();
    start(database, &["--url", &server.url], "echo $1").end().failed(1, "trial 2 was refused");
    assert_eq!(states(&study.trials()), ["completed", "pending"]);
    assert_eq!(refused(database), json!({"values": {"loss": 7}, "metadata": {}}));
}

fn an_ending_that_the_program_has_told_stands(database: &Database) {
    let server = database.serve();
    define(database, json!({"budget": 7}));
    // The test tells what the program would, between these two files.
    let script = "echo $ASKTELL_TICKET >>tickets; \
                  until [ -e told$ASKTELL_TRIAL ]; do sleep 0.02; done; . ./told$ASKTELL_TRIAL";
    let run = start(database, &["--url", &server.url, "--early-failures", "2"], script);
    let study = server.study("s");
    let endings = [
        (json!({"state": "stopped"}), "echo 0", "stopped"),
        (json!({"state": "stopped"}), "exit 0", "stopped"),
        (json!({"state": "stopped"}), "exit 1", "stopped"),
        (json!({"state": "abandoned"}), "echo 0", "abandoned"),
        (json!({"state": "abandoned"}), "exit 1", "abandoned"),
        (json!({"state": "failed"}), "echo 0", "failed"),
        (json!({"value": 0.123}), "echo 0.12", "completed"),
        (json!({"value": 0.5}), "exit 0", "completed"),
        (json!({"metadata": {"a": 1}}), r#"echo '{"loss": 0, "state": "stopped"}'"#, "stopped"),
    ];
    for (index, (mut told, rest, _)) in endings.iter().cloned().enumerate() {
        eventually("it runs", || lines(database, "tickets").len() > index);
        told["trial"] = (index + 1).into();
        told["ticket"] = lines(database, "tickets").remove(index).into();
        study.observe(told);
        fs::write(database.folder.join("draft"), rest).unwrap();
        let file = database.folder.join(format!("told{}", index + 1));
        fs::rename(database.folder.join("draft"), file).unwrap();
    }
    run.end().ok();
    let trials = study.trials();
    assert_eq!(states(&trials), endings.map(|(.., state)| state));
    assert_eq!(study.best()["values"]["loss"], 0.123);
    assert_eq!(trials[6]["metadata"]["printed"]["values"]["loss"], 0.12);
    assert_eq!(files(database, "asktell-"), [] as [PathBuf; 0]);
}

#[test]
fn what_a_killed_run_has_left_is_sent_or_removed() {
    let database = Database::sqlite();
    let server = database.serve();
    define(&database, json!({"budget": 3}));
    let study = server.create(json!({"budget": 3}));
    let trials = study.suggest(json!({"count": 3}));
    let partial = |trial| file_of(&database, &study, trial).with_extension("json.partial");
    fs::write(partial(&trials[0]), result_of(&trials[0])).unwrap();
    fs::write(partial(&trials[1]), &result_of(&trials[1])[..20]).unwrap();
    study.observe(json!({"trial": 3, "state": "stopped"}));
    let failure = json!({"trial": 3, "state": "failed"}).to_string();
    fs::write(file_of(&database, &study, &trials[2]), failure).unwrap();
    start(&database, &[], "echo $1").end().ok();
    assert_eq!(states(&study.trials()), ["completed", "pending", "stopped"]);
    assert_eq!(unsent(&database), 0);
}

#[test]
fn files_that_are_not_the_user_s_own_are_not_sent() {
    let database = Database::sqlite();
    let server = database.serve();
    define(&database, json!({"budget": 2}));
    let study = server.create(json!({"budget": 2}));
    let trials = study.suggest(json!({"count": 2}));
    let [linked, given] = [0, 1].map(|index| file_of(&database, &study, &trials[index]));
    fs::write(database.folder.join("elsewhere"), result_of(&trials[0])).unwrap();
    symlink("elsewhere", linked).unwrap();
    // Only root can give a file away.
    if rustix::process::geteuid().is_root() {
        fs::write(&given, result_of(&trials[1])).unwrap();
        std::os::unix::fs::chown(&given, Some(65534), None).unwrap();
    } else {
        eprintln!("not root, so a file of another user is not tried");
    }
    let earlier = "asktell-unsent.s.1700000000000.1.json";
    fs::write(database.folder.join(earlier), result_of(&trials[0])).unwrap();
    let ended = start(&database, &[], "echo $1").end();
    assert!(ended.errors.contains(&format!("{earlier} is not sent")), "{}", ended.errors);
    ended.failed(0, "is not sent: it is a link, or another user's");
    assert_eq!(study.trials(), trials);
}

#[test]
fn only_its_owner_reads_a_file_with_results() {
    let database = Database::sqlite();
    let server = database.serve();
    define(&database, json!({"budget": 1}));
    let run = start(&database, &["--url", &server.url], UNTIL_GO);
    eventually("it runs", || lines(&database, "calls").len() == 1);
    server.freeze();
    go(&database);
    let is_whole = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "json");
    eventually("it is saved", || files(&database, "asktell-unsent").iter().any(is_whole));
    assert!(files(&database, "asktell-unsent").iter().all(is_private));
    server.signal("CONT");
    run.end().ok();

    let export = database.folder.join("s.jsonl");
    for _ in ["new", "over an open one"] {
        asktell(&database, &["export", "s", "--output", "s.jsonl"]).ok();
        assert!(is_private(&export));
        fs::set_permissions(&export, fs::Permissions::from_mode(0o644)).unwrap();
    }
}
