//! The worksheet, out and back in.

use super::*;

on_both_databases!(
    a_worksheet_goes_out_and_comes_back,
    decimal_commas_go_out_and_come_back,
    a_worksheet_is_filled_in_over_days,
    rounded_cells_are_no_change,
    what_was_really_run_is_recorded,
    a_short_number_among_long_ones_was_typed,
    a_row_marked_as_excluded_never_counts,
    a_bad_row_stores_nothing,
    keys_and_shortfalls_work_for_worksheets,
    the_study_may_use_the_sheets_own_titles,
);

fn baths(server: &Server) -> Study {
    let mut bath = float("bath", 20.0, 80.0);
    bath["when"] = json!({"quench": ["water", "oil"]});
    server.create(json!({
        "parameters": [stepped("Fe", 5.0, 60.0, 0.5), category("quench", json!(["water", "oil", "air"])), bath],
        "objectives": maximize(&["hardness"]),
        "outcome_constraints": ["density <= 8"],
    }))
}

fn a_worksheet_goes_out_and_comes_back(database: &Database) {
    let server = database.serve();
    let study = baths(&server);
    let mut rows = worksheet(&study, json!({"count": 6}));
    assert_eq!(
        rows[0],
        ["trial", "Fe", "quench", "bath", "hardness", "density", "state", "reason", "ticket"]
    );
    assert_eq!(sheet(&study.get("/trials?state=pending&format=csv"), b','), rows);
    let before = study.trials();
    for (row, trial) in rows[1..].iter().zip(&before) {
        assert_eq!(row[0], trial["id"].to_string());
        assert_eq!(row[3].parse().ok(), trial["parameters"]["bath"].as_f64());
        assert_eq!(row[4..], ["", "", "", "", trial["ticket"].as_str().unwrap()]);
    }

    *cell(&mut rows, 1, "hardness") = "412.5".into();
    *cell(&mut rows, 1, "density") = "7.9".into();
    *cell(&mut rows, 2, "state") = "failed".into();
    *cell(&mut rows, 2, "reason") = "cracked, twice".into();
    *cell(&mut rows, 3, "state") = "abandoned".into();
    *cell(&mut rows, 4, "hardness") = "failed".into();
    rows[1..].reverse();
    let reply = upload(&study, save(&rows, b',')).ok();
    assert_eq!(reply["warnings"], json!(["skipped 2 rows with no result and no state"]));
    assert_eq!(ids(&list(&reply["trials"])), [4, 3, 2, 1]);
    let after = study.trials();
    let states: Vec<_> = after.iter().map(|trial| trial["state"].clone()).collect();
    assert_eq!(states, ["completed", "failed", "abandoned", "failed", "pending", "pending"]);
    assert_eq!(after[0]["values"], json!({"hardness": 412.5, "density": 7.9}));
    assert_eq!(after[1]["reason"], "cracked, twice");
    assert!(before.iter().zip(&after).all(|(a, b)| a["parameters"] == b["parameters"]));
}

fn decimal_commas_go_out_and_come_back(database: &Database) {
    let server = database.serve();
    let study = baths(&server);
    hand_out(&study, json!([{"Fe": 41.5, "quench": "oil", "bath": 20.125}]));
    let text = study.get("/trials?state=pending&format=csv&decimal=comma").text;
    let start = "trial;Fe;quench;bath;hardness;density;state;reason;ticket\n1;41,5;oil;20,125;;;;;";
    assert!(text.starts_with(start), "{text}");
    let reply = upload(&study, text.replace(";;;;", ";412,125;7,9;pending;")).ok();
    assert_eq!(reply["trials"][0]["values"], json!({"hardness": 412.125, "density": 7.9}));
    assert_eq!((&reply["trials"][0]["suggested"], &reply["warnings"]), (&Value::Null, &json!([])));

    let rows = sheet(&study.send("POST", "/suggest?format=csv&decimal=comma", ""), b';');
    assert_eq!(rows[1][1].replace(',', ".").parse(), Ok(setting(&study.trial(2), "Fe")));
    study.send("POST", "/suggest?decimal=comma", "").refused(422, "invalid", "format=csv");
    study.send("POST", "/suggest?format=xlsx", "").refused(422, "invalid", "csv");
    assert_eq!(study.counts()["pending"], 1);
}

fn a_worksheet_is_filled_in_over_days(database: &Database) {
    let server = database.serve();
    let study = baths(&server);
    let mut rows = worksheet(&study, json!({"count": 2}));
    assert_eq!(upload(&study, save(&rows, b',')).ok()["trials"], json!([]));
    *cell(&mut rows, 1, "hardness") = "412".into();
    assert_eq!(upload(&study, save(&rows, b',')).ok()["trials"][0]["missing"], json!(["density"]));
    *cell(&mut rows, 1, "density") = "7.9".into();
    *cell(&mut rows, 2, "density") = "7.5".into();
    upload(&study, save(&rows, b',')).ok();
    assert_eq!(study.trial(1)["values"], json!({"hardness": 412.0, "density": 7.9}));

    let settled = revision(&study);
    upload(&study, save(&rows, b',')).ok();
    assert_eq!(revision(&study), settled);
    *cell(&mut rows, 1, "density") = "8".into();
    upload(&study, save(&rows, b',')).refused(409, "result_conflict", "row 2, column F (density)");

    upload(&study, "trial,density,note\n2,7.5,first\n").ok();
    assert_warns(
        &upload(&study, "trial,density,note\n2,7.5,second\n").ok(),
        "keeps its earlier notes",
    );

    // The sheet on someone's desk does not undo a correction.
    *cell(&mut rows, 1, "density") = "7.9".into();
    study.patch("/trials/1", json!({"values": {"hardness": 421}, "parameters": {"Fe": 7.25}})).ok();
    let trial = upload(&study, save(&rows, b',')).ok()["trials"][0].take();
    assert_eq!((number(&trial["values"]["hardness"]), setting(&trial, "Fe")), (421.0, 7.25));
}

fn rounded_cells_are_no_change(database: &Database) {
    let server = database.serve();
    let study = baths(&server);
    let points = [33.123_456_789_012_34, 57.499_6]
        .map(|bath| json!({"Fe": 41.5, "quench": "oil", "bath": bath}));
    for cells in [
        ["33.12345679", "57.4996"],
        ["33.123456789012300", "57.499600000000000"],
        ["33.123", "57.5"],
        ["33.1", "57.5"],
        ["33", "57"],
        ["3.31E+01", "5.75E+01"],
        ["33,12", "57,50"],
        ["", ""],
    ] {
        let trials = hand_out(&study, json!(points));
        let rows = trials
            .iter()
            .zip(cells)
            .map(|(trial, cell)| format!("{};41.50;{cell};1\n", trial["id"]));
        let reply =
            upload(&study, format!("trial;Fe;bath;hardness\n{}", rows.collect::<String>())).ok();
        assert_eq!(reply["warnings"], json!([]), "{cells:?}");
        assert!(
            list(&reply["trials"]).iter().all(|trial| trial["suggested"].is_null()),
            "{cells:?}"
        );
    }

    // Opened where the point separates thousands.
    hand_out(
        &study,
        json!([{"Fe": 5, "quench": "oil", "bath": 33.125}, {"Fe": 5, "quench": "oil", "bath": 33.0625}]),
    );
    let reply = upload(&study, "trial;bath;hardness\n17;33.125;1,5\n18;330.625;2,5\n").ok();
    assert!(list(&reply["trials"]).iter().all(|trial| trial["suggested"].is_null()));
}

fn what_was_really_run_is_recorded(database: &Database) {
    let server = database.serve();
    let study = baths(&server);
    let points = [41.5, 10.5, 20.5, 30.5, 50.5, 11.0, 12.0];
    hand_out(
        &study,
        points.iter().map(|fe| json!({"Fe": fe, "quench": "oil", "bath": 30})).collect(),
    );
    let header = "trial,Fe,quench,bath,hardness\n";
    let reply =
        upload(&study, format!("{header}1,41.2,oil,30,1\n2,10.5,Air,,2\n3,21,oil,30,3\n")).ok();
    let trials = list(&reply["trials"]);
    assert_eq!((setting(&trials[0], "Fe"), number(&trials[0]["suggested"]["Fe"])), (41.2, 41.5));
    assert_warns(&reply, "row 2: `Fe` is 41.2, off its steps");
    assert_eq!(trials[1]["parameters"], json!({"Fe": 10.5, "quench": "air"}));
    assert_eq!(setting(&trials[2], "Fe"), 21.0, "the column shows decimals, so 21 is not rounded");

    let reply = upload(&study, format!("{header}4,31,oil,30,1\n5,51,oil,30,2\n")).ok();
    assert_eq!(setting(&reply["trials"][0], "Fe"), 30.5);
    assert_warns(&reply, "row 2, column B (Fe): \"31\" is taken as 30.5, rounded");

    let sorted = format!("{header}6,12,oil,30,1\n7,11,oil,30,2\n");
    upload(&study, sorted).refused(
        409,
        "wrong_trial",
        "row 3: trial 7 has the parameters of trial 6",
    );
    let reply = upload(&study, format!("{header}6,12,oil,30,1\n7,12,oil,30,2\n")).ok();
    assert_warns(&reply, "trial 6 has the parameters of trial 7");
}

fn a_short_number_among_long_ones_was_typed(database: &Database) {
    let server = database.serve();
    let filled = |cells: &[&str]| {
        let study = fresh(&server, json!({"parameters": [float("x", 0.0, 3.0)]}));
        let points = [1.4837261, 2.2719503, 0.6108844].map(|x| json!({"x": x}));
        hand_out(&study, json!(points[..cells.len()]));
        let mut rows = sheet(&study.get("/trials?state=pending&format=csv"), b',');
        for (row, x) in cells.iter().enumerate() {
            *cell(&mut rows, row + 1, "x") = x.to_string();
            *cell(&mut rows, row + 1, "loss") = "5".into();
        }
        upload(&study, save(&rows, b','))
    };
    for (typed, run) in [("1", 1.0), ("1.5", 1.5), ("1.48", 1.48)] {
        let trials = filled(&[typed, "2.2719503", "0.6108844"]).ok()["trials"].take();
        assert_eq!(
            (setting(&trials[0], "x"), number(&trials[0]["suggested"]["x"])),
            (run, 1.4837261)
        );
        assert!(trials[1]["suggested"].is_null());
    }
    // With nothing to compare, a format and a hand leave the same cell, and it matters which.
    for cells in [&["1"][..], &["1", "2", "1"]] {
        filled(cells).refused(422, "invalid", "row 2, column B (x): \"1\" is ambiguous");
    }
    assert_eq!(setting(&filled(&["1.0"]).ok()["trials"][0], "x"), 1.0);
}

fn a_row_marked_as_excluded_never_counts(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.suggest(json!({"count": 2}));
    let file = "trial,loss,excluded\n1,-99,TRUE\n2,5,\n";
    upload(&study, file).ok();
    assert_eq!(study.best()["id"], 2);
    upload(&study, "trial,loss,excluded\n2,5,TRUE\n").refused(
        409,
        "result_conflict",
        "column C (excluded)",
    );
    study.patch("/trials/1", json!({"excluded": false})).ok();
    assert_eq!(upload(&study, file).ok()["trials"][0]["excluded"], false);
}

fn a_bad_row_stores_nothing(database: &Database) {
    let server = database.serve();
    let study = baths(&server);
    study.suggest(json!({"count": 4}));
    let before = revision(&study);
    let file =
        "trial,quench,hardness,state\n1,,400,\n2,,about 400,\n\n3,oill,1,\n4,,,borken\n9,,1,\n";
    let problem = upload(&study, file).refused(422, "invalid", "\"about 400\" is not a number");
    let paths: Vec<_> =
        list(&problem["errors"]).iter().map(|fault| fault["path"].clone()).collect();
    let expected = [
        "row 3, column C (hardness)",
        "row 5, column B (quench)",
        "row 6, column D (state)",
        "row 7, column A (trial)",
    ];
    assert_eq!(paths, expected);
    upload(&study, "trial;hardness\n1;400\n2,410,\n").refused(422, "invalid", "row 3, column A");
    upload(&study, "trial,hardness\n,400\n").refused(422, "invalid", "row 2: send the `trial`");
    upload(&study, "trial,hardness\n1,400\n1,410\n").refused(409, "result_conflict", "row 3");
    upload(&study, "trial,hardness,state\n1,400,\n2,,completed\n").refused(422, "invalid", "row 3");
    assert_eq!(revision(&study), before);
}

fn keys_and_shortfalls_work_for_worksheets(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 2}));
    let ask = || {
        study.with("idempotency-key", "a").send("POST", "/suggest?format=csv", r#"{"count": 5}"#)
    };
    let (first, second) = (ask(), ask());
    assert_eq!((sheet(&first, b',').len(), &first.text), (3, &second.text));
    assert_eq!(first.header("asktell-shortfall"), Some("budget_reached"));
    assert_eq!(second.header("idempotent-replayed"), Some("true"));
    study.send("POST", "/suggest?format=csv", "").refused(409, "budget_reached", "budget");

    let tell = || study.with("idempotency-key", "b").send("POST", "/observe", "x,loss\n0.5,1\n");
    assert_eq!(tell().ok(), tell().ok());
    assert_eq!(study.counts()["completed"], 1);
}

fn the_study_may_use_the_sheets_own_titles(database: &Database) {
    let server = database.serve();
    let parameters = [
        category("State", json!(["solid"])),
        int("trial", 7, 9),
        float("T", 0.0, 1.0),
        float("t", 2.0, 3.0),
    ];
    let study =
        server.create(json!({"parameters": parameters, "objectives": maximize(&["reason"])}));
    let mut rows = worksheet(&study, json!({}));
    assert_eq!(
        rows[0],
        [
            "asktell.trial",
            "State",
            "trial",
            "T",
            "t",
            "reason",
            "asktell.state",
            "asktell.reason",
            "ticket"
        ]
    );
    *cell(&mut rows, 1, "reason") = "3".into();
    let reply = upload(&study, save(&rows, b',')).ok();
    assert_eq!((&reply["trials"][0]["id"], &reply["warnings"]), (&json!(1), &json!([])));
    assert_eq!(reply["trials"][0]["values"], json!({"reason": 3.0}));
    upload(&study, "asktell.trial,T,T,reason\n1,1,2,3\n").refused(
        422,
        "invalid",
        "repeats column B",
    );
}
