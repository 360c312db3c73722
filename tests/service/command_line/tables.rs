//! `asktell studies`, `best` and `completions`.

use super::*;

on_both_databases!(prints_tables_and_json);

fn prints_tables_and_json(database: &Database) {
    let server = database.serve();
    let alarm = "\u{1b}[2J";
    let parameters = json!([{"name": "x", "type": "categorical", "values": ["a", alarm]}]);
    let study = server.create(json!({"parameters": parameters, "budget": 9}));
    server.create(json!({"name": "empty"}));
    study.load([(json!({"x": "a"}), 2.0), (json!({"x": alarm}), 0.5)]);

    for place in [&[][..], &["--url", &server.url]] {
        let print = |arguments: &[&str]| asktell(database, &[arguments, place].concat());
        let json = |arguments| serde_json::from_str::<Value>(&print(arguments).ok()).unwrap();
        let table = print(&["studies"]).ok();
        let row = table.lines().find(|row| row.starts_with("s ")).unwrap();
        assert_eq!(row.split_whitespace().take(5).collect::<Vec<_>>(), ["s", "2", "0", "0", "0/9"]);
        assert_eq!(
            json(&["studies", "--json"])["studies"],
            server.get("/v1/studies").ok()["studies"]
        );
        assert!(
            print(&["best", "s"]).ok().starts_with("trial  2\nloss   0.5\nx      \\u{1b}[2J\n")
        );
        assert_eq!(json(&["best", "s", "--json"])["trials"][0], study.best());
        assert_eq!(print(&["best", "empty"]).ok(), "No trial has been completed.\n");
        print(&["best", "absent"]).failed(1, "no study \"absent\"");
    }
}

#[test]
fn marks_a_best_that_the_model_has_set_aside() {
    let database = Database::sqlite();
    let server = database.serve();
    let study = server.create(json!({}));
    let result = |x: f64| (json!({"x": x}), (x - 0.3).powi(2) + 0.002 * (900.0 * x).sin());
    study.load([(json!({"x": 0.81}), -3.0)]);
    study.load((0..30).map(|row| result(f64::from(row) / 29.0)));
    let text = asktell(&database, &["best", "s"]).ok();
    assert!(text.starts_with("trial  1\nloss   -3.0 (set aside)\n"), "{text}");
    assert!(text.contains("contradict it") && text.contains("trusts this one most"), "{text}");
}

#[test]
fn says_what_is_wrong_with_the_place() {
    let database = Database::sqlite();
    asktell(&database, &["studies"]).failed(1, "there is no database");
    assert!(!database.folder.join("my studies.db").exists());
    asktell(&database, &["studies", "--url", "localhost:8080"]).failed(1, "is not a server's URL");
    asktell(&database, &["best", "../x"]).failed(2, "a study's name");
    let server = database.serve();
    let url = server.url.clone();
    drop(server);
    asktell(&database, &["studies", "--url", &url]).failed(1, "no answer from");
}

#[test]
fn completes_every_command() {
    let database = Database::sqlite();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = asktell(&database, &["completions", shell]).ok();
        assert!(["export", "early-failures", "listen"].iter().all(|word| script.contains(word)));
    }
}
