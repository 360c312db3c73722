//! Exports, and importing them again.

use std::io::{BufRead, BufReader, Read};

use super::*;

on_both_databases!(
    an_export_changes_nothing_in_its_own_study,
    an_export_fills_another_study,
    formulas_stay_text_and_come_back,
    an_export_takes_the_filters_of_the_list,
    an_export_that_is_cut_short_shows_it,
);

fn definition(name: &str) -> Value {
    json!({
        "name": name,
        "parameters": [float("x", 0.0, 1.0), category("solvent", json!(["water", "007", "ether"]))],
        "outcome_constraints": ["cost <= 5"],
    })
}

/// A study with a trial of every kind, after a correction and an edit.
fn eventful(server: &Server) -> Study {
    let mut first = definition("s");
    first["parameters"][1]["values"] = json!(["water", "007", "benzene"]);
    first["parameters"].as_array_mut().unwrap().push(int("dropped", 1, 3));
    let study = server.create(first);
    study.suggest(json!({"count": 8, "worker": "bench 2"}));
    let metadata =
        json!({"lot": "0042", "well": 7, "tags": ["a"], "blank": "", " odd": "key", "µ": "é"});
    let observations = json!([
        {"trial": 1, "values": {"loss": 0.1 + 0.2, "cost": 1.234, "ph": 7}, "stderr": {"loss": 1e-7}, "metadata": metadata},
        {"trial": 2, "value": 950, "parameters": {"x": 1.25, "solvent": "benzene"}},
        {"trial": 3, "state": "failed", "reason": "cracked; \"badly\",\r\nthen burnt "},
        {"trial": 4, "state": "abandoned"},
        {"trial": 5, "state": "stopped", "value": 3},
        {"trial": 6, "values": {"loss": -1e21, "cost": 1}},
        {"trial": 7, "values": {"cost": 2}},
        {"parameters": {"x": 0.125, "solvent": "007", "dropped": 1}, "value": 2, "key": "old/1"},
    ]);
    study.post("/observe", json!({"observations": observations})).ok();
    study.patch("/trials/2", json!({"value": 9.5})).ok();
    study.patch("/trials/6", json!({"excluded": true})).ok();
    study.patch("", json!({"parameters": definition("s")["parameters"]})).ok();
    study.post("/trials", json!({"parameters": {"x": 0.5, "solvent": "ether"}})).expect(201);
    study
}

fn an_export_changes_nothing_in_its_own_study(database: &Database) {
    let server = database.serve();
    let study = eventful(&server);
    let before = (revision(&study), study.trials());
    let mut rows = sheet(&study.get("/trials?format=csv"), b',');
    assert_eq!(rows[0][..7], ["trial", "x", "solvent", "loss", "cost", "state", "reason"]);
    assert_eq!((rows.len(), cell(&mut rows, 1, "metadata.lot").as_str()), (11, "0042"));
    for query in ["", "&decimal=comma"] {
        let reply = upload(&study, study.get(&format!("/trials?format=csv{query}")).text).ok();
        assert_warns(&reply, "skipped 2 rows");
    }
    // As a spreadsheet saves it.
    *cell(&mut rows, 1, "loss") = "0.300000000".into();
    upload(&study, save(&rows, b';').replace("false", "FALSE")).ok();
    assert_eq!((revision(&study), study.trials()), before);

    *cell(&mut rows, 4, "loss") = "4".into();
    *cell(&mut rows, 8, "loss") = "8".into();
    upload(&study, save(&rows, b',')).ok();
    assert_eq!([&study.trial(4)["state"], &study.trial(8)["state"]], ["completed"; 2]);
}

fn an_export_fills_another_study(database: &Database) {
    let server = database.serve();
    let study = eventful(&server);
    let content = |trial: &Value| {
        let fields = ["state", "values", "stderr", "reason", "excluded", "worker", "metadata"];
        json!([
            fields.map(|field| &trial[field]),
            setting(trial, "x"),
            trial["parameters"]["solvent"]
        ])
    };
    let mut finished = study.trials();
    finished.retain(|trial| !trial["finished_at"].is_null());
    for (name, query) in [("points", ""), ("commas", "&decimal=comma")] {
        let export = study.get(&format!("/trials?format=csv{query}")).text;
        let other = server.create(definition(name));
        let own = other.ask();
        assert_warns(&upload(&other, &export).ok(), "\"benzene\" is kept as a retired value");
        upload(&other, &export).ok();
        let trials = other.trials();
        assert_eq!(trials[0], own, "its own trial 1 is another trial");
        assert_eq!(
            trials[1..].iter().map(content).collect::<Value>(),
            finished.iter().map(content).collect::<Value>()
        );

        let before = revision(&study);
        upload(&study, other.get("/trials?format=csv").text).ok();
        assert_eq!(revision(&study), before, "the trials are known where they came from");
    }

    // A study of the same name is still another study, and may have other objectives.
    let export = study.get("/trials?format=csv").text;
    assert!(study.send("DELETE", "", "").status < 300);
    let again = server.create(definition("s"));
    upload(&again, export).ok();
    again.patch("", json!({"objectives": maximize(&["ph"]), "outcome_constraints": []})).ok();
    let mut acid = definition("acid");
    (acid["objectives"], acid["outcome_constraints"]) = (maximize(&["ph"]), json!([]));
    let acid = server.create(acid);
    upload(&acid, again.get("/trials?format=csv").text).ok();
    assert_eq!(
        acid.trials().iter().map(content).collect::<Value>(),
        finished.iter().map(content).collect::<Value>()
    );
}

fn formulas_stay_text_and_come_back(database: &Database) {
    let server = database.serve();
    let texts = [
        "=1+1", "+cmd", "-2+3", "@SUM(A1)", "'=quoted", "'plain", "＝1", "a;=1", " =1", "\t=1",
        "\r=1",
    ];
    let fields = |name: &str| json!({"name": name, "parameters": [category("=kind", json!(texts[..8]))], "objectives": maximize(&["-log p"])});
    let study = server.create(fields("s"));
    let told = texts.iter().enumerate().map(|(at, text)| {
        json!({"parameters": {"=kind": texts[at % 8]}, "value": -1, "reason": text, "metadata": {"=note": text}})
    });
    study.post("/observe", json!({"observations": told.collect::<Value>()})).ok();
    let asked = worksheet(&study, json!({"count": 8, "allow_repeats": true}));
    let export = study.get("/trials?format=csv");
    for cell in sheet(&export, b',').iter().chain(&asked).flatten() {
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝']);
        assert!(!is_formula || cell == "-1", "{cell:?}");
    }
    assert!(export.text.starts_with('\u{feff}') && export.text.contains(",\"a;=1\","));

    let other = server.create(fields("other"));
    let copies = list(&upload(&other, &export.text).ok()["trials"]);
    assert_eq!(copies.len(), texts.len());
    for (copy, original) in copies.iter().zip(study.trials()) {
        for field in ["parameters", "values", "reason", "metadata"] {
            assert_eq!(copy[field], original[field]);
        }
    }
    // Some spreadsheets save without the apostrophe.
    assert_eq!(
        upload(&other, "=kind,-log p\n=1+1,2\n").ok()["trials"][0]["parameters"]["=kind"],
        "=1+1"
    );
}

fn an_export_takes_the_filters_of_the_list(database: &Database) {
    let server = database.serve();
    let study = eventful(&server);
    let listed = |query: &str| -> Vec<String> {
        let rows = sheet(&study.get(&format!("/trials?format=csv&{query}")), b',');
        rows[1..].iter().map(|row| row[0].clone()).collect()
    };
    assert_eq!(listed("state=failed"), ["3"]);
    assert_eq!(listed("worker=bench%202&after=6"), ["7", "8"]);
    assert!(listed("state=expired").is_empty());
    study.get("/trials?format=csv&limit=5").refused(422, "invalid", "not paged");
    server.study("nobody").get("/trials?format=csv").refused(404, "not_found", "nobody");
}

fn an_export_that_is_cut_short_shows_it(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    // More than a page, and more than the buffers on the way can hold, so that the server has to wait.
    let row =
        json!({"parameters": {"x": 0.5}, "value": 125, "metadata": {"a": "a".repeat(60_000)}});
    study.post("/observe", json!({"observations": vec![row; 600]})).ok();
    let whole = study.get("/trials?format=csv").text;
    let cut = &whole[..whole.match_indices(",125,").nth(1).unwrap().0 + 3];
    upload(&server.create(json!({"name": "other"})), cut).refused(422, "invalid", "cut short");

    // HTTP/1.0 has no chunks, and so no last chunk to miss.
    let token = database.token(&["--role", "reader"]);
    let request = format!(
        "GET /v1/studies/s/trials?format=csv HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n"
    );
    let mut download = BufReader::new(server.open(&request));
    let head = download.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    assert!(head.collect::<Vec<_>>().contains(&format!("content-length: {}", whole.len())));
    drop(server);
    let mut received = Vec::new();
    let _ = download.read_to_end(&mut received);
    assert!(received.len() < whole.len() && whole.as_bytes().starts_with(&received));
}
