//! Cells that have more than one reading, or none.

use super::*;

on_both_databases!(
    thousands_are_settled_by_evidence_or_refused,
    a_number_out_of_place_is_not_guessed,
    a_category_that_a_spreadsheet_may_have_changed_is_refused,
    a_misspelt_title_is_refused,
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
    let study = || fresh(&server, json!({}));
    for (file, expected) in [
        ("x,loss\n1,1.234\n", 1.234),
        ("x;loss\n1;1,234\n", 1.234),
        ("x;loss\n0.5;1.234\n", 1.234),
        ("x\tloss\n0,5\t1,234\n", 1.234),
        ("x;loss\n0.5;1,234\n0.5;2,5\n", 1.234),
        ("x,loss\n1,\"1,234\"\n1,\"2,345.5\"\n", 1234.0),
        ("x;loss\n1;1.234\n1;2.345.678\n", 1234.0),
    ] {
        assert_eq!(first_loss(&study(), "", file), expected, "{file}");
    }
    for file in [
        "x,loss\n1,\"1,234\"\n",
        "x;loss\n0.5;1,234\n",
        "x\tloss\n1\t1,234\n",
        "x;loss\n1;1,234\n1;2.5\n1;2,5\n",
    ] {
        upload(&study(), file).refused(
            422,
            "invalid",
            "row 2, column B (loss): \"1,234\" is ambiguous",
        );
        assert_eq!(first_loss(&study(), "?decimal=comma", file), 1.234);
        assert_eq!(first_loss(&study(), "?decimal=point", file), 1234.0);
    }
    upload(&study(), "x;loss\n0,5;1.234\n").refused(422, "invalid", "1.234 or 1234");
    study().post("/observe?decimal=comma", json!({"trial": 1})).refused(422, "invalid", "CSV");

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
    assert_eq!(first_loss(&study, "", "x,loss\n0.5,45%\n"), 45.0, "as in the results so far");

    let named = server.create(json!({"name": "named", "objectives": maximize(&["yield (%)"])}));
    assert_eq!(
        upload(&named, "x;yield (%)\n1;0,5 %\n").ok()["trials"][0]["values"]["yield (%)"],
        0.5
    );
    let fractions =
        server.create(json!({"name": "fractions", "objectives": maximize(&["yield (%)"])}));
    upload(&fractions, "x,yield (%)\n0.1,0.91\n0.2,45%\n").refused(
        422,
        "invalid",
        "row 3, column B",
    );
    upload(&fractions, "x,yield (%)\n0.1,0.91\n").ok();
    upload(&fractions, "x,yield (%)\n0.2,45%\n").refused(422, "invalid", "45 or 0.45");
    let bounded = fresh(&server, json!({"parameters": [float("water (%)", 0.0, 1.0)]}));
    upload(&bounded, "water (%),loss\n45%,1\n").refused(422, "invalid", "45 or 0.45");
}

fn a_number_out_of_place_is_not_guessed(database: &Database) {
    let server = database.serve();
    let study = || fresh(&server, json!({}));
    for file in [
        "x,loss\n0,870\n1,950\n0,1.234\n1,12.500\n",
        "x,loss\n0.25,870\n0.5,950\n0.75,1.234\n1,12.500\n",
        "x;loss\n0;870\n1;950\n0;1,234\n1;12,500\n",
    ] {
        let problem = upload(&study(), file).refused(422, "invalid", "row 4, column B (loss)");
        assert_eq!(problem["errors"][1]["path"], "row 5, column B (loss)");
    }
    assert_eq!(first_loss(&study(), "", "x,loss\n0,45.125\n1,100\n0.5,0\n"), 45.125);

    let earlier = study();
    earlier.load([(json!({"x": 0}), 870.0), (json!({"x": 1}), 950.0)]);
    upload(&earlier, "x,loss\n0.5,1.234\n").refused(422, "invalid", "1.234 or 1234");
    assert_eq!(first_loss(&earlier, "?decimal=comma", "x,loss\n1,1.234\n"), 1234.0);

    for parameter in [float("x", 800.0, 1400.0), int("x", 1, 2000)] {
        let furnace = fresh(&server, json!({"parameters": [parameter]}));
        upload(&furnace, "x,loss\n1.200,1\n").refused(422, "invalid", "1.2 or 1200");
    }
}

fn a_category_that_a_spreadsheet_may_have_changed_is_refused(database: &Database) {
    let server = database.serve();
    let study = |values: Value| fresh(&server, json!({"parameters": [category("kind", values)]}));
    let kind = |study: &Study, cells: &str| {
        upload(study, format!("kind,loss\n{cells}")).ok()["trials"][0]["parameters"]["kind"].take()
    };
    let metals = study(json!(["Na", "K", "None"]));
    upload(&metals, "kind,loss\nK,1\nNA,2\n").refused(
        422,
        "invalid",
        "row 3, column A (kind): \"NA\" is ambiguous",
    );
    assert_eq!(
        [kind(&metals, "Na,1\n"), kind(&metals, "k,2\n"), kind(&metals, "none,3\n")],
        ["Na", "K", "None"]
    );
    hand_out(&metals, json!([{"kind": "K"}]));
    upload(&metals, "trial,kind,loss\n4,NA,1\n").refused(422, "invalid", "ambiguous");

    for (plain, fragile) in [("1.1", "1.10"), ("7", "007"), ("1000", "1e3"), ("TRUE", "true")] {
        let lots = study(json!([plain, fragile]));
        upload(&lots, format!("kind,loss\n{plain},1\n{plain},2\n"))
            .refused(422, "invalid", fragile);
        assert_eq!(
            kind(&lots, &format!("{plain},1\n{fragile},2\n")),
            plain,
            "the column is intact"
        );
        assert_eq!(kind(&lots, &format!("'{plain},3\n")), plain);
        hand_out(&lots, json!([{"kind": fragile}, {"kind": plain}]));
        upload(&lots, format!("trial,kind,loss\n4,{plain},1\n")).refused(
            422,
            "invalid",
            "ambiguous",
        );
        upload(&lots, format!("trial,kind,loss\n5,{plain},1\n")).ok();
    }
}

fn a_misspelt_title_is_refused(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({
        "parameters": [float("temperature", 0.0, 1.0)],
        "objectives": maximize(&["hardness"]),
        "outcome_constraints": ["haze <= 3"],
    }));
    study.ask();
    for (titles, meant) in [
        ("hardnes,haze", "hardness"),
        ("Hardness (HV),haze", "hardness"),
        ("hardness,hase", "haze"),
        ("haze,temprature", "temperature"),
    ] {
        upload(&study, format!("trial,{titles}\n1,9,1\n")).refused(
            422,
            "invalid",
            &format!("did you mean `{meant}`"),
        );
    }
    let trial = upload(&study, "trial,hardness,metadata.hase\n1,9,1\n").ok()["trials"][0].take();
    assert_eq!(trial["metadata"], json!({"hase": "1"}));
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
    let file = "key,x,loss,loss_stderr,dens.,State,Reason,excluded\n\
                a,0.1,3,0.5,7,,,\nb,0.2,,,,Failed.,boiled over,\nc,0.3,-99,,,,,TRUE\n";
    let reply = upload(&study, file).ok();
    assert_warns(&reply, "\"dens.\" (did you mean `density`?)");
    let trials = study.trials();
    assert_eq!((&trials[0]["stderr"], &trials[0]["key"]), (&json!({"loss": 0.5}), &json!("a")));
    assert_eq!([&trials[1]["state"], &trials[1]["reason"]], ["failed", "boiled over"]);
    assert_eq!((&trials[2]["state"], &trials[2]["excluded"]), (&json!("completed"), &json!(true)));
    upload(&study, file).ok();
    assert_eq!(study.trials(), trials);
}
