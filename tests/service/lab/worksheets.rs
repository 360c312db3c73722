//! The worksheet, out and back in.

use super::*;

on_both_databases!(
    a_worksheet_goes_out_and_comes_back,
    decimal_commas_go_out_and_come_back,
    a_worksheet_is_filled_in_over_days,
    rounded_cells_are_no_change,
    what_was_really_run_is_recorded,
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

/// Hands out these points as trials 1, 2 and so on.
fn hand_out(study: &Study, points: Value) -> Vec<Value> {
    let trials: Value = list(&points).iter().map(|point| json!({"parameters": point})).collect();
    study.post("/trials", json!({"trials": trials})).expect(201);
    study.suggest(json!({"count": list(&points).len()}))
}

fn a_worksheet_goes_out_and_comes_back(database: &Database) {
    let server = database.serve();
    let study = baths(&server);
    let mut rows = worksheet(&study, json!({"count": 6}));
    assert_eq!(
        rows[0],
        ["trial", "Fe", "quench", "bath", "hardness", "density", "state", "reason"]
    );
    assert_eq!(sheet(&study.get("/trials?state=pending&format=csv"), b','), rows);
    let before = study.trials();
    for (row, trial) in rows[1..].iter().zip(&before) {
        assert_eq!(row[0], trial["id"].to_string());
        assert_eq!(row[3].parse().ok(), trial["parameters"]["bath"].as_f64());
        assert_eq!(row[4..], ["", "", "", ""]);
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
    assert_eq!(text, "trial;Fe;quench;bath;hardness;density;state;reason\n1;41,5;oil;20,125;;;;\n");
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
    let cells = ["33.12345679", "33.123456789012300", "33.1", "33", "3.31E+01", "33,12", ""];
    let point = json!({"Fe": 41.5, "quench": "oil", "bath": 33.123_456_789_012_34});
    hand_out(&study, cells.iter().map(|_| point.clone()).collect());
    let rows = cells.iter().enumerate().map(|(at, cell)| format!("{};41.50;{cell};1\n", at + 1));
    let reply =
        upload(&study, format!("trial;Fe;bath;hardness\n{}", rows.collect::<String>())).ok();
    assert_eq!(reply["warnings"], json!([]));
    assert!(list(&reply["trials"]).iter().all(|trial| trial["parameters"] == point));

    // Opened where the point separates thousands.
    hand_out(
        &study,
        json!([{"Fe": 5, "quench": "oil", "bath": 33.125}, {"Fe": 5, "quench": "oil", "bath": 33.0625}]),
    );
    let reply = upload(&study, "trial;bath;hardness\n8;33.125;1,5\n9;330.625;2,5\n").ok();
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

    let reply = upload(&study, format!("{header}6,12,oil,30,1\n7,11,oil,30,2\n")).ok();
    assert_warns(&reply, "trial 6 is recorded with the parameters of trial 7");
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
        ["asktell.trial", "State", "trial", "T", "t", "reason", "asktell.state", "asktell.reason"]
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
