//! `asktell run` tells settings that fail from a machine or a command that is broken.

use super::*;

on_both_databases!(a_machine_that_breaks_gives_its_trials_back);

/// Works for its first three calls, however many run at once.
const BREAKS: &str = "mkdir 1 || mkdir 2 || mkdir 3 || { echo no device >&2; exit 1; }; \
                      sleep 0.3; echo $1";

/// The budget used, and the trials that have completed and failed.
fn spent(study: &Study) -> [u64; 3] {
    let study = study.get("").ok();
    assert_eq!(study["counts"]["pending"], 0);
    [&study["budget_used"], &study["counts"]["completed"], &study["counts"]["failed"]]
        .map(|count| count.as_u64().unwrap())
}

fn a_machine_that_breaks_gives_its_trials_back(database: &Database) {
    let token = database.token(&["--role", "worker"]);
    let server = database.serve();
    // With four jobs, the successes come in after the failures. The small budgets end among them.
    for (budget, jobs) in [(100, "1"), (100, "4"), (5, "1"), (6, "4")] {
        let name = format!("s-{budget}-{jobs}");
        define(database, json!({"name": name, "budget": budget}));
        let run = |script: &str| {
            let script = format!("mkdir -p {name}; cd {name}; {script}");
            let mut command = run_script(database, &["--url", &server.url, "-j", jobs], &script);
            Running::start(database, command.env("ASKTELL_TOKEN", &token)).end()
        };
        let study = server.bearing(&token).study(&name);
        run(BREAKS).failed(1, "no device");
        assert_eq!(spent(&study), [3, 3, 0], "{name}");
        assert!(study.trials().len() <= 20, "{name}");
        // It is still broken for the next run, which has no success of its own.
        run(BREAKS).failed(1, "the machine or the command is broken");
        assert_eq!(spent(&study), [3, 3, 0], "{name}");
    }
}

#[test]
fn settings_that_fail_are_learned_and_stop_nothing() {
    let database = Database::sqlite();
    let server = database.serve();
    // Long rows of true failures: at the start of a resumed run, in the middle, and at the end.
    let points = [&[0.9; 6][..], &[0.1], &[0.9; 7], &[0.2], &[0.9; 3]].concat();
    for jobs in ["1", "3"] {
        let fields = json!({"name": format!("s{jobs}"), "budget": points.len()});
        define(&database, fields.clone());
        let study = server.create(fields);
        study.load([(json!({"x": 0.3}), 0.3)]);
        for x in &points {
            study.post("/trials", json!({"parameters": {"x": x}})).expect(201);
        }
        let script = "[ $1 != 0.9 ] && echo $1";
        start(&database, &["--url", &server.url, "-j", jobs], script).end().ok();
        assert_eq!(spent(&study), [18, 3, 16]);
        let checks = study.trials().split_off(1 + points.len());
        assert!((1..=4).contains(&checks.len()), "{checks:?}");
        for check in checks {
            assert_eq!(check["state"], "abandoned");
            assert_eq!(check["metadata"]["printed"]["values"]["loss"], check["parameters"]["x"]);
        }
    }
}

#[test]
fn failures_count_once_a_later_trial_has_worked() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 8}));
    let script = "case $ASKTELL_TRIAL in 1) echo 0; echo out of memory >&2; exit 3;; 2) echo nan;; \
                  4) echo done;; 5) sleep 600;; 6) kill -SEGV $$;; 8) exit 4;; *) echo 1;; esac";
    start(&database, &["--timeout", "3"], script).end().ok();
    let trials = trials(&database);
    let expected =
        ["status: 3\nout of memory", "finite", "", "neither", "longer", "SIGSEGV", "", "status: 4"];
    assert_eq!(trials.len(), expected.len());
    for (trial, phrase) in trials.iter().zip(expected) {
        assert_eq!(trial["state"], if phrase.is_empty() { "completed" } else { "failed" });
        assert!(trial["reason"].as_str().unwrap_or_default().contains(phrase), "{trial}");
    }
}

#[test]
fn a_broken_command_spends_nothing() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 20}));
    asktell(&database, &["run", "study.json", "--jobs", "3", "--", "./absent"])
        .failed(1, "cannot start \"./absent\"");
    let broken = "echo x >>calls; printf 'Traceback\\nno module\\n' >&2; exit 1";
    start(&database, &[], broken).end().failed(1, "Traceback\nno module");
    assert_eq!(lines(&database, "calls").len(), 5);
    // A budget that ends before the fifth failure is given back too.
    define(&database, json!({"budget": 2}));
    start(&database, &["--update", "--jobs", "2"], "echo fine").end().failed(1, "given back");
    assert!(states(&trials(&database)).iter().all(|&state| state == "abandoned"));

    start(&database, &["--early-failures", "0"], "exit 1").end().ok();
    assert_eq!(database.serve().study("s").counts()["failed"], 2);
}

#[test]
fn quick_failures_wait_for_a_slow_success() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 8}));
    let script = "[ $1 = 0.5 ] || exit 1; until [ -e go ]; do sleep 0.05; done; echo 1";
    let run = start(&database, &["--jobs", "2"], script);
    eventually("it holds back", || run.errors().contains("waiting for those that run"));
    go(&database);
    run.end().ok();
    assert_eq!(spent(&database.serve().study("s")), [8, 1, 7]);
}

#[test]
fn an_interrupted_program_gives_its_trial_back() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 2}));
    let script = "case $ASKTELL_TRIAL in 1) exit 75;; 2) kill $$;; 3) kill -9 $$;; 5) exit 143;; \
                  6) echo '{\"state\": \"abandoned\"}';; *) echo 1;; esac";
    start(&database, &[], script).end().ok();
    let [back, done] = ["abandoned", "completed"];
    assert_eq!(states(&trials(&database)), [back, back, back, done, back, back, done]);

    define(&database, json!({"budget": 3}));
    start(&database, &["--update"], "exit 75").end().failed(1, "is broken");
    assert_eq!(spent(&database.serve().study("s")), [2, 2, 0]);
}

/// `momentum` applies only to `sgd`.
fn define_branches(database: &Database) {
    let solver = json!({"name": "solver", "type": "categorical", "values": ["sgd", "adam"]});
    let mut momentum = float("momentum", 0.0, 1.0);
    momentum["when"] = json!({"solver": "sgd"});
    define(database, json!({"parameters": [float("x", 0.0, 1.0), solver, momentum], "budget": 8}));
}

fn run_with(database: &Database, script: &str, arguments: &[&str]) -> Ended {
    Running::start(database, run_script(database, &["--json"], script).args(arguments)).end()
}

#[test]
fn an_option_goes_with_its_conditional_value() {
    let database = Database::sqlite();
    define_branches(&database);
    let script = r#"if [ $# = 1 ]; then echo 0; else [ -n "$3" ] && echo 1; fi"#;
    let best = run_with(&database, script, &["--momentum", "{momentum}"]).ok();
    let best: Value = serde_json::from_str(&best).unwrap();
    assert_eq!(best["trials"][0]["parameters"]["solver"], "adam");
    assert_eq!(states(&trials(&database)), ["completed"; 8]);
}

#[test]
fn a_branch_that_the_command_cannot_run_is_not_learned_as_failed() {
    for (script, arguments) in [
        (r#"[ -n "$2" ] && echo 1"#, &["{momentum}"][..]),
        ("[ $# = 3 ] || exit 2; echo 1", &["--momentum", "{momentum}"]),
    ] {
        let database = Database::sqlite();
        define_branches(&database);
        run_with(&database, script, arguments).failed(1, "every trial that has no {momentum}");
        assert_eq!(database.serve().study("s").counts()["failed"], 0);
    }
}

#[test]
fn an_unknown_placeholder_starts_nothing() {
    let database = Database::sqlite();
    define_branches(&database);
    run_with(&database, "echo 1", &["--m", "{momentun}"]).failed(1, "did you mean {momentum}?");
    run_with(&database, "echo 1", &["--lr={lrr}"]).failed(1, "{lrr} is not a parameter");
    assert!(trials(&database).is_empty());
}
