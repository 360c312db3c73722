//! `asktell run` when nothing interrupts it.

use super::*;

on_both_databases!(
    a_raised_budget_needs_update,
    several_runs_share_one_study,
    tokens_guard_the_server_and_not_the_database
);

#[test]
fn tunes_a_program_from_an_empty_folder() {
    let database = Database::sqlite();
    define(&database, json!({"parameters": [float("x", -2.0, 3.0)], "budget": 20, "seed": null}));
    let script = r#"echo "$1" >>calls; echo training; awk -v x="$1" 'BEGIN { print (x - 1) ^ 2 }'"#;
    let run = || {
        let mut command = run_script(&database, &["--jobs", "2", "--json"], script);
        let best = Running::start(&database, command.env_remove("ASKTELL_DATABASE_URL")).end().ok();
        serde_json::from_str::<Value>(&best).unwrap()["trials"][0].take()
    };
    let best = run();
    assert_eq!(lines(&database, "calls").len(), 20);
    assert!((setting(&best, "x") - 1.0).abs() < 0.02, "{best}");
    assert!(database.folder.join("asktell.db").exists());
    // The study is over, so the same command only prints the best again.
    assert_eq!(run(), best);
    assert_eq!(lines(&database, "calls").len(), 20);
}

#[test]
fn a_category_is_one_unchanged_argument() {
    let database = Database::sqlite();
    let values = ["a b; $(id)", "'\"`\\ {x} *", "-n", "é"];
    define(
        &database,
        json!({"parameters": [{"name": "x", "type": "categorical", "values": values}]}),
    );
    let script =
        r#"printf '%s|%s\n' "$#" "$1" >>calls; printf '%s\n' "$ASKTELL_PARAMETERS" >>json; echo 1"#;
    let out = start(&database, &[], script).end().ok();
    assert!(out.starts_with("trial"), "{out}");
    let (calls, documents) = (lines(&database, "calls"), lines(&database, "json"));
    assert_eq!(calls.len(), 4);
    for value in values {
        assert!(calls.contains(&format!("1|{value}")), "{calls:?}");
        assert!(documents.contains(&json!({"x": value}).to_string()), "{documents:?}");
    }
}

#[test]
fn an_object_gives_several_metrics() {
    let database = Database::sqlite();
    let objectives = ["a", "b"].map(|name| json!({"name": name, "goal": "maximize"}));
    define(&database, json!({"objectives": objectives, "budget": 3}));
    let script = r#"printf '9\n{"a": %s, "b": -%s, "spare": NaN, "host": "h"}\r\n\n' $1 $1"#;
    let table = start(&database, &["--worker", "w"], script).end().ok();
    assert_eq!(table.lines().count(), 4, "{table}");
    for trial in trials(&database) {
        let x = setting(&trial, "x");
        assert_eq!((number(&trial["values"]["a"]), number(&trial["values"]["b"])), (x, -x));
        assert_eq!((&trial["metadata"]["host"], &trial["worker"]), (&json!("h"), &json!("w")));
    }
}

fn a_raised_budget_needs_update(database: &Database) {
    define(database, json!({"budget": 2, "constraints": ["x <= 0.5"]}));
    start(database, &["--update"], "echo $1").end().ok();
    define(database, json!({"budget": 5}));
    start(database, &[], "echo $1").end().failed(1, "--update");
    start(database, &["--update"], "echo $1").end().ok();
    let study = database.serve().study("s").get("").ok();
    assert_eq!((&study["counts"]["completed"], &study["constraints"]), (&json!(5), &json!([])));

    let parameters = [float("x", 0.0, 1.0), int("n", 1, 3)];
    define(database, json!({"budget": 6, "parameters": parameters, "backfill": {"n": 2}}));
    start(database, &["--update"], "echo $1").end().ok();
    assert_eq!(trials(database)[0]["parameters"]["n"], 2);

    define(database, json!({"budgte": 5}));
    start(database, &[], "echo $1").end().failed(1, "did you mean `budget`");
}

fn several_runs_share_one_study(database: &Database) {
    let token = "a token that is long enough to be taken".replace(' ', "-");
    let server = database.serve_with(&[("ASKTELL_TOKEN", &token)]);
    define(database, json!({"budget": 18}));
    let script = "env >>environment; echo $ASKTELL_TRIAL >>calls; echo $1";
    let command = || run_script(database, &["--url", &server.url, "--jobs", "2"], script);
    Running::start(database, &mut command()).end().failed(1, "set ASKTELL_TOKEN");

    let runs = [(); 3].map(|()| Running::start(database, command().env("ASKTELL_TOKEN", &token)));
    assert!(runs.map(|run| run.end().ok()).iter().all(|best| best.contains("loss")));
    let mut calls: Vec<u64> =
        lines(database, "calls").iter().map(|id| id.parse().unwrap()).collect();
    calls.sort();
    assert_eq!(calls, (1..=18).collect::<Vec<_>>());
    let environment = lines(database, "environment").join("\n");
    assert!(environment.contains("ASKTELL_STUDY=s"));
    assert!(!environment.contains(&token) && !environment.contains(&database.url));
}

#[test]
fn a_flood_of_output_is_no_trouble() {
    let database = Database::sqlite();
    define(&database, json!({"budget": 2}));
    let script = "yes noise | head -c 20000000 | tee /dev/stderr; \
                  if [ $ASKTELL_TRIAL = 1 ]; then printf '\\377 50%%\\r0.25'; \
                  else echo; head -c 2000000 /dev/zero | tr '\\0' 0; fi";
    start(&database, &[], script).end().ok();
    let trials = trials(&database);
    assert_eq!(trials[0]["values"]["loss"], 0.25);
    assert!(trials[1]["reason"].as_str().unwrap().contains("over 1 MiB"));
}

fn tokens_guard_the_server_and_not_the_database(database: &Database) {
    let token = database.token(&["--role", "worker"]);
    define(database, json!({"budget": 2}));
    start(database, &[], "echo $1").end().ok();
    asktell(database, &["export", "s", "--output", "s.jsonl"]).ok();
    asktell(database, &["import", "s.jsonl", "--name", "copy"]).ok();

    let server = database.serve();
    let as_worker = |arguments: &[&str]| {
        let mut command = database.command();
        command.args(arguments).env("ASKTELL_URL", &server.url).env("ASKTELL_TOKEN", &token);
        Running::start(database, &mut command).end()
    };
    assert_eq!(
        as_worker(&["export", "s"]).ok().lines().collect::<Vec<_>>(),
        lines(database, "s.jsonl")
    );
    as_worker(&["import", "s.jsonl", "--name", "third"]).failed(1, "token");
}

#[test]
fn the_program_gets_nothing_that_opens_the_database() {
    let database = Database::postgres();
    define(&database, json!({"budget": 1}));
    let mut command = run_script(&database, &["--database", &database.url], "env >seen; echo 1");
    command.env_remove("ASKTELL_DATABASE_URL").env("DATABASE_URL", &database.url);
    command.env("PGPASSWORD", "short").env("PGPASSFILE", "/absent").env("KEPT", "short");
    Running::start(&database, &mut command).end().ok();
    let seen = lines(&database, "seen");
    assert!(seen.contains(&"KEPT=short".to_owned()));
    for name in ["DATABASE_URL=", "PGPASSWORD=", "PGPASSFILE="] {
        assert!(!seen.iter().any(|line| line.starts_with(name)), "{name}");
    }
}
