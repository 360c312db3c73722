//! Files with trial ids, sent to a study that did not issue them.

use super::*;

on_both_databases!(
    another_studys_worksheet_is_refused,
    without_tickets_the_recipes_must_match,
    past_data_with_ids_of_its_own_is_refused,
    a_moved_study_still_knows_its_sheets,
);

fn plane(seed: u64) -> Value {
    json!({"seed": seed, "parameters": [float("x", 0.0, 1.0), float("y", 0.0, 1.0)]})
}

/// A new study, and its worksheet of four trials with results typed in.
fn filled(server: &Server, fields: Value) -> (Study, Sheet) {
    let study = fresh(server, fields);
    let mut rows = worksheet(&study, json!({"count": 4}));
    (1..=4).for_each(|row| *cell(&mut rows, row, "loss") = row.to_string());
    (study, rows)
}

fn without_tickets(rows: &Sheet) -> String {
    let kept = rows[0].iter().take_while(|title| *title != "ticket").count();
    save(&rows.iter().map(|row| row[..kept].to_vec()).collect(), b',')
}

/// Studies with the same metric: other points, another range for one parameter, other parameters.
fn others() -> [Value; 4] {
    [
        plane(2),
        json!({"parameters": [float("x", 0.0, 1.0), float("y", 0.0, 3.0)]}),
        json!({"parameters": [float("a", 0.0, 1.0), float("b", 0.0, 1.0)]}),
        json!({"parameters": [category("solvent", json!(["a", "b", "c", "d"]))]}),
    ]
}

fn another_studys_worksheet_is_refused(database: &Database) {
    let server = database.serve();
    let (study, mut own) = filled(&server, plane(1));
    let before = study.trials();
    for other in others().into_iter().chain([plane(1)]) {
        let file = save(&filled(&server, other).1, b',');
        upload(&study, file).refused(409, "wrong_trial", "row 2, column A (trial)");
    }
    let mut sorted = own.clone();
    (sorted[2][0], sorted[3][0]) = ("3".into(), "2".into());
    upload(&study, save(&sorted, b',')).refused(409, "wrong_trial", "partly sorted");
    assert_eq!(study.trials(), before);

    // With its tickets, a sheet may depart from the plan as far as it likes.
    (1..=4).for_each(|row| *cell(&mut own, row, "y") = "0.987".into());
    upload(&study, save(&own, b',').to_uppercase()).ok();
    assert!(study.trials().iter().all(|trial| setting(trial, "y") == 0.987));
}

fn without_tickets_the_recipes_must_match(database: &Database) {
    let server = database.serve();
    let (study, mut own) = filled(&server, plane(1));
    let before = study.trials();
    for other in others() {
        let mut rows = filled(&server, other).1;
        upload(&study, without_tickets(&rows)).refused(409, "wrong_trial", "`ticket` column");
        upload(&study, without_tickets(&rows[..3].to_vec())).refused(409, "wrong_trial", "row");
        // The first trial may well be the same, and the rows that are still open show the rest.
        (2..=4).for_each(|row| cell(&mut rows, row, "loss").clear());
        upload(&study, without_tickets(&rows)).refused(409, "wrong_trial", "row");
    }
    assert_eq!(study.trials(), before);

    *cell(&mut own, 3, "y") = "0.987".into();
    upload(&study, without_tickets(&own)).ok();
    assert_eq!((setting(&study.trial(3), "y"), &study.counts()["completed"]), (0.987, &json!(4)));
}

fn past_data_with_ids_of_its_own_is_refused(database: &Database) {
    let server = database.serve();
    let (study, _) = filled(&server, plane(1));
    for file in [
        "Trial,x,y,loss\n1,0.1,0.9,5\n2,0.95,0.05,6\n",
        "Trial,x,y,loss\n1,0.1,0.9,5\n",
        "Trial,temperature,loss\n1,80,5\n2,90,6\n",
        "Trial,solvent,base,loss\n1,water,KOH,5\n",
    ] {
        upload(&study, file).refused(409, "wrong_trial", "row 2");
    }
    assert_eq!(study.counts()["pending"], 4);
    assert_eq!(upload(&study, "Run,x,y,loss\n1,0.1,0.9,5\n2,0.95,0.05,6\n").ok()["added"], 2);
    assert_eq!(upload(&study, "trial,operator,loss,seconds\n1,A. N.,5,12\n").ok()["added"], 0);
}

fn a_moved_study_still_knows_its_sheets(database: &Database) {
    let server = database.serve();
    let (study, rows) = filled(&server, plane(1));
    let moved = server.study("moved");
    moved.send("POST", "/import", study.get("/export").text).expect(201);
    for study in [&study, &moved] {
        assert_eq!(ids(&list(&upload(study, save(&rows, b',')).ok()["trials"])), [1, 2, 3, 4]);
    }
    assert_eq!(upload(&moved, study.get("/trials?format=csv").text).ok()["added"], 0);
}
