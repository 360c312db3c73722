//! Cells that have more than one reading, or none.

use super::*;

on_both_databases!(
    thousands_are_settled_by_evidence_or_refused,
    percentages_are_settled_by_evidence_or_refused,
    cells_without_a_number_leave_the_trial_open,
    past_data_takes_noise_keys_and_states,
);

/// The `loss` of the first row.
#[track_caller]
fn first_loss(study: &Study, query: &str, file: &str) -> f64 {
    number(
        &study.send("POST", &format!("/observe{query}"), file).ok()["trials"][0]["values"]["loss"],
    )
}

fn thousands_are_settled_by_evidence_or_refused(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    for (file, expected) in [
        ("x,loss\n1,1.234\n", 1.234),
        ("x;loss\n1;1,234\n", 1.234),
        ("x;loss\n0.5;1.234\n", 1.234),
        ("x\tloss\n0,5\t1,234\n", 1.234),
        ("x;loss\n0.5;1,234\n0.5;2,5\n", 1.234),
        ("x,loss\n1,\"1,234\"\n1,\"2,345.5\"\n", 1234.0),
        ("x;loss\n1;1.234\n1;2.345.678\n", 1234.0),
    ] {
        assert_eq!(first_loss(&study, "", file), expected, "{file}");
    }
    for file in [
        "x,loss\n1,\"1,234\"\n",
        "x;loss\n0.5;1,234\n",
        "x\tloss\n1\t1,234\n",
        "x;loss\n1;1,234\n1;2.5\n1;2,5\n",
    ] {
        upload(&study, file).refused(
            422,
            "invalid",
            "row 2, column B (loss): \"1,234\" is ambiguous",
        );
        assert_eq!(first_loss(&study, "?decimal=comma", file), 1.234);
        assert_eq!(first_loss(&study, "?decimal=point", file), 1234.0);
    }
    upload(&study, "x;loss\n0,5;1.234\n").refused(422, "invalid", "1.234 or 1234");
    study.post("/observe?decimal=comma", json!({"trial": 1})).refused(422, "invalid", "CSV");

    let furnace = server.create(json!({"name": "furnace", "parameters": [int("x", 800, 1400)]}));
    assert_eq!(setting(&upload(&furnace, "x,loss\n\"1,200\",1\n").ok()["trials"][0], "x"), 1200.0);
}

fn percentages_are_settled_by_evidence_or_refused(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let file = "x,loss\n12.3%,45%\n";
    upload(&study, file).refused(
        422,
        "invalid",
        "column B (loss): \"45%\" is ambiguous: it may be 45 or 0.45",
    );
    assert_eq!(first_loss(&study, "?percent=fraction", file), 0.45);
    assert_eq!(first_loss(&study, "", "x,loss\n12.3%,45%\n1,38\n"), 45.0, "beside a plain 38");
    assert_eq!(setting(&study.trial(2), "x"), 0.123, "only that is within the bounds");
    assert_eq!(first_loss(&study, "", file), 45.0, "as in the results so far");

    let named = server.create(json!({"name": "named", "objectives": maximize(&["yield (%)"])}));
    assert_eq!(
        upload(&named, "x;yield (%)\n1;0,5 %\n").ok()["trials"][0]["values"]["yield (%)"],
        0.5
    );
}

fn cells_without_a_number_leave_the_trial_open(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.suggest(json!({"count": 6}));
    let reply = upload(&study, "trial,loss\n1,#N/A\n2,#DIV/0!\n3,n/a\n4,-\n5,NaN\n6,0\n").ok();
    assert_warns(&reply, "skipped 4 rows");
    assert_warns(&reply, "row 3, column B (loss): \"#DIV/0!\" is read as no value");
    assert_warns(&reply, "row 6, column B (loss): \"NaN\" fails the trial");
    let counts = study.counts();
    assert_eq!([&counts["pending"], &counts["failed"], &counts["completed"]], [4, 1, 1]);
    let reply = upload(&study, "trial,x,loss,Status\n1,#REF!,1,good\n").ok();
    assert_warns(&reply, "row 2, column B (x): \"#REF!\" is read as no value, and so as no change");
    assert_warns(&reply, "\"Status\" (did you mean `state`?)");
    upload(&study, "key,loss\nA,about 5\n").refused(422, "invalid", "not a number");
    upload(&study, "x,loss\n#REF!,1\n").refused(
        422,
        "invalid",
        "row 2, column A (x): `x` is missing",
    );
}

fn past_data_takes_noise_keys_and_states(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"outcome_constraints": ["density <= 8"]}));
    let file = "key,x,loss,loss_stderr,densty,State,Reason,excluded\n\
                a,0.1,3,0.5,7,,,\nb,0.2,,,,Failed.,boiled over,\nc,0.3,-99,,,,,TRUE\n";
    let reply = upload(&study, file).ok();
    assert_warns(&reply, "\"densty\" (did you mean `density`?)");
    let trials = study.trials();
    assert_eq!((&trials[0]["stderr"], &trials[0]["key"]), (&json!({"loss": 0.5}), &json!("a")));
    assert_eq!([&trials[1]["state"], &trials[1]["reason"]], ["failed", "boiled over"]);
    assert_eq!((&trials[2]["state"], &trials[2]["excluded"]), (&json!("completed"), &json!(true)));
    upload(&study, file).ok();
    assert_eq!(study.trials(), trials);
}
