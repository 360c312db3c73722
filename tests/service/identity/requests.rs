//! Requests that are meant for something other than what they would change.

use super::*;

on_both_databases!(a_stale_if_match_changes_nothing, a_misspelt_metric_is_refused);

fn a_stale_if_match_changes_nothing(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.tell(&study.ask(), 1.0);
    study.patch("", json!({"budget": 5})).ok();
    let matching = |tag: &str| study.with("if-match", tag);
    let correct = |tag: &str, value: u8| matching(tag).patch("/trials/1", json!({"value": value}));
    let tag = study.get("/trials/1").header("etag").unwrap_or("none").to_owned();
    correct("\"1\"", 2).refused(412, "version_mismatch", "changed");
    correct(&tag, 2).ok();
    correct(&tag, 3).refused(412, "version_mismatch", "changed");
    correct("\"2\"", 4).ok();
    assert_eq!(list(&study.trial(1)["history"]).len(), 2);

    matching("\"1\"").send("DELETE", "", "").refused(412, "version_mismatch", "version 2");
    delete(&matching("W/\"2\""));
}

fn a_misspelt_metric_is_refused(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({
        "objectives": [{"name": "hardness", "goal": "maximize"}],
        "outcome_constraints": ["haze <= 3", "loss1 <= 1"],
    }));
    let pending = study.ask();
    for (values, meant) in [
        (json!({"hardnes": 99, "haze": 1}), "hardness"),
        (json!({"Hardness": 99, "haze": 1}), "hardness"),
        (json!({"hadrness": "NaN", "haze": 1}), "hardness"),
        (json!({"hardness": 99, "haze (%)": 1}), "haze"),
    ] {
        for refusal in [
            study.post("/observe", json!({"trial": 1, "values": values})),
            study.post("/observe", json!({"parameters": {"x": 0.5}, "values": values})),
            study.post("/trials/1/progress", json!({"step": 1, "values": values})),
            study.patch("/trials/1", json!({"values": values})),
        ] {
            refusal.refused(422, "invalid", &format!("did you mean `{meant}`"));
        }
    }
    assert_eq!(study.trials(), [pending]);
    let values =
        json!({"hardness": 99.0, "hardnes": 9.0, "loss2": 1.0, "size": 2.0, "raw_haze": 3.0});
    assert_eq!(study.observe(json!({"trial": 1, "values": values}))["values"], values);
}
