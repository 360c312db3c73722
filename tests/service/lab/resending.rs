//! Sending a file again neither doubles nor drops a result.

use super::*;

on_both_databases!(
    a_file_sent_again_adds_only_what_is_new,
    a_spreadsheet_may_save_it_in_between,
    a_copied_row_counts_once,
    rows_that_may_be_either_are_refused,
    keys_survive_a_spreadsheet,
    files_sent_at_once_count_once,
);

const FIRST: &str = "x,loss\n0.1,5\n0.2,7\n0.2,7\n";

#[track_caller]
fn added(study: &Study, query: &str, file: impl AsRef<[u8]>) -> Value {
    study.send("POST", &format!("/observe{query}"), file).ok()["added"].take()
}

fn a_file_sent_again_adds_only_what_is_new(database: &Database) {
    let (one, two) = (database.serve(), database.serve());
    let study = one.create(json!({"outcome_constraints": ["cost <= 5"]}));
    assert_eq!(added(&study, "", FIRST), 3, "equal rows of one file are replicates");
    let before = revision(&study);
    let again = upload(&two.study("s"), FIRST).ok();
    assert_eq!((ids(&list(&again["trials"])), revision(&study)), (vec![1, 2, 3], before));
    assert_warns(&again, "already had 3 rows, not added again; 0 new");

    let grown = format!("{FIRST}0.2,7\n0.3,failed\n");
    assert_eq!(added(&study, "", &grown), 2);
    assert_eq!([added(&study, "", &grown), added(&study, "", FIRST)], [0, 0]);

    // Sorted, with a late metric, after a correction and an edit, and in a copy of the study.
    study.patch("/trials/1", json!({"value": 50, "excluded": true})).ok();
    study.patch("", json!({"parameters": [float("x", 0.15, 1.0)]})).ok();
    let late = "x,loss,cost\n0.9,1,\n0.3,failed,\n0.2,7,\n0.2,7,2\n0.2,7,\n0.1,5,4\n";
    assert_eq!(added(&study, "", late), 1);
    assert_eq!(study.trial(1)["values"], json!({"loss": 50.0, "cost": 4.0}));
    let copy = one.study("copy");
    copy.send("POST", "/import", study.get("/export").text).expect(201);
    assert_eq!((added(&copy, "", late), copy.trials().len()), (json!(0), 6));
}

fn a_spreadsheet_may_save_it_in_between(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let file = "day,lot,x,loss,stderr\n2026-03-01,007,0.123456789012,1.23456789e-5,0.123456789\n\
                2026-03-02,008,0.5,1.2001e-5,\n";
    assert_eq!(added(&study, "", file), 2);
    let saved = "day;lot;x;loss;stderr\n01.03.2026;7;0,123456789;1,23E-05;0,1235\n\
                 02.03.2026;8;0,5;1,20E-05;\n03.03.2026;9;0,5;1,20E-05;\n";
    assert_eq!(added(&study, "", saved), 1);
    assert_eq!(study.trial(1)["values"]["loss"], 1.23456789e-5);
}

fn a_copied_row_counts_once(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let mut rows = worksheet(&study, json!({"count": 2}));
    *cell(&mut rows, 2, "loss") = "4".into();
    for (loss, total) in [("4", 3), ("4.5", 4), ("4", 5)] {
        rows.insert(3, rows[2].clone());
        (*cell(&mut rows, 3, "trial"), *cell(&mut rows, 3, "loss")) = (String::new(), loss.into());
        assert_eq!(
            [added(&study, "", save(&rows, b',')), added(&study, "", save(&rows, b','))],
            [1, 0]
        );
        assert_eq!(study.trials().len(), total);
    }
}

fn rows_that_may_be_either_are_refused(database: &Database) {
    let server = database.serve();
    let study = || {
        let study = fresh(&server, json!({}));
        upload(&study, FIRST).ok();
        upload(&study, format!("{FIRST}0.4,0\n")).ok();
        study
    };
    // Another day's file, the last row alone, and a file with a row deleted or changed.
    for (file, rows, new) in [
        ("x,loss\n0.7,3\n0.1,5\n", 2, 1),
        ("x,loss\n0.4,0\n", 1, 0),
        ("x,loss\n0.1,5\n0.2,7\n0.4,0\n", 3, 0),
        ("x,loss\n0.1,6\n0.2,7\n0.2,7\n", 3, 1),
    ] {
        let (skipping, adding) = (study(), study());
        upload(&skipping, file).refused(409, "repeated_rows", "?repeats=skip");
        assert_eq!(added(&skipping, "?repeats=skip", file), new, "{file}");
        assert_eq!(added(&adding, "?repeats=add", file), rows, "{file}");
        assert_eq!(added(&adding, "", file), 0, "{file}");
    }
    assert_eq!(added(&study(), "", "key,x,loss\nnew,0.1,5\n"), 1);

    let (edited, file) = (study(), format!("{FIRST}0.4,0.5\n"));
    upload(&edited, &file).refused(
        409,
        "repeated_rows",
        "row 5: an earlier form of this file gave trial 4",
    );
    edited.patch("/trials/4", json!({"value": 0.5})).ok();
    assert_eq!(added(&edited, "", &file), 0);

    let single = fresh(&server, json!({}));
    upload(&single, "x,loss\n0.1,0\n").ok();
    upload(&single, "x,loss\n0.2,1\n0.1,0\n").refused(409, "repeated_rows", "row 3");
    assert_eq!(added(&single, "", "x,loss\n0.1,0\n0.2,1\n"), 1);

    let labelled = fresh(&server, json!({}));
    upload(&labelled, "vial,x,loss\nA1,0.1,0\nA2,0.2,3\n").ok();
    assert_eq!(added(&labelled, "", "vial,x,loss\nB1,0.1,0\nB2,0.3,4\n"), 2);
    upload(&labelled, "vial,x,loss\nC1,0.1,0\nC2,0.2,3\n").refused(409, "repeated_rows", "row 2");

    // The notebook's copy of a result that a worksheet has brought already.
    let told = fresh(&server, json!({}));
    let x = setting(&told.tell(&told.ask(), 8.0), "x");
    upload(&told, format!("x,loss\n{x},8\n")).refused(409, "repeated_rows", "equals trial 1");
    told.post("/observe?repeats=add", json!({"trial": 1})).refused(422, "invalid", "CSV");
}

fn keys_survive_a_spreadsheet(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let file = |keys: [&str; 4]| {
        let rows = keys.iter().zip([1, 5, 2, 7]).map(|(key, at)| format!("{key},0.{at},{at}\n"));
        format!("key,x,loss\n{}", rows.collect::<String>())
    };
    assert_eq!(added(&study, "", file(["0012", "1.10", "1-2", "123456789012345678"])), 4);
    assert_eq!(added(&study, "", file(["12", "1.1", "02-Jan", "1.23457E+17"])), 0);
    upload(&study, "key,x,loss\n12,0.1,9\n").refused(409, "result_conflict", "trial 1");
    assert_eq!(added(&study, "", file(["13", "1.2", "1-3", "5"])), 4);
    assert_eq!(added(&study, "", "key,x,loss\n12,0.9,1\n"), 1, "other parameters, so another key");

    let export = study.get("/trials?format=csv").text.replace(",0012,", ",12,");
    assert_eq!(added(&study, "", export), 0);
}

fn files_sent_at_once_count_once(database: &Database) {
    let replicas = [database.serve(), database.serve()];
    let study = replicas[0].create(json!({}));
    let counts = at_once(8, |at| {
        let file = if at < 6 { FIRST.to_owned() } else { format!("x,loss\n0.{at},1\n") };
        number(&added(&replicas[at % 2].study("s"), "", file))
    });
    assert_eq!((counts.iter().sum::<f64>(), study.trials().len()), (5.0, 5));
}
