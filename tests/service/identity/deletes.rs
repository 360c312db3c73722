//! Deleting a study, and giving its name to another.

use super::*;

on_both_databases!(
    late_results_miss_the_next_study,
    a_finished_study_leaves_nothing,
    an_import_does_not_take_them_either,
);

fn late_results_miss_the_next_study(database: &Database) {
    let (one, two) = (database.serve(), database.serve());
    let leave_open: [fn(&Study); 6] = [
        |study| drop(study.ask()),
        |study| drop(study.post("/trials", json!({"parameters": {"x": 0.5}})).expect(201)),
        |study| {
            study.suggest(json!({"lease_seconds": 0.001}));
            eventually("it expires", || study.counts()["expired"] == 1);
        },
        |study| drop(study.observe(json!({"trial": study.ask()["id"], "state": "abandoned"}))),
        |study| drop(study.observe(json!({"trial": study.ask()["id"], "state": "stopped"}))),
        |study| drop(study.observe(json!({"trial": study.ask()["id"], "values": {"cost": 1}}))),
    ];
    for (index, leave_open) in leave_open.into_iter().enumerate() {
        let fields = json!({"name": format!("s{index}"), "outcome_constraints": ["cost <= 5"]});
        leave_open(&one.create(fields.clone()));
        delete(&one.study(&format!("s{index}")));
        // A study in between, with nothing open, changes nothing.
        delete(&two.create(fields.clone()));
        let study = two.create(fields);
        let new = study.suggest(json!({"count": 2}));
        assert_eq!(ids(&new), [2, 3]);
        study.post("/observe", json!({"trial": 1, "value": 0})).refused(
            404,
            "not_found",
            "deleted",
        );
        study.post("/trials/1/progress", json!({"step": 1, "value": 0})).refused(
            404,
            "not_found",
            "deleted",
        );
        study.patch("/trials/1", json!({"value": 0})).refused(404, "not_found", "deleted");
        study.get("/trials/1/progress").refused(404, "not_found", "no trial 1");
        study.send("POST", "/observe", "trial,loss\n1,0\n").refused(422, "invalid", "no trial 1");
        assert_eq!(study.trials(), new);
    }

    // The ids change neither the suggestions, the budget nor an export.
    let campaign = |study: &Study| study.optimise(8, |trial| setting(trial, "x").powi(2));
    let study = one.create(json!({"budget": 9}));
    let first = campaign(&study);
    study.ask();
    delete(&study);
    let second = campaign(&one.create(json!({"budget": 9})));
    assert!(first.iter().zip(&second).all(|(a, b)| a["parameters"] == b["parameters"]));
    two.study("copy").send("POST", "/import", study.get("/export").text).expect(201);
    assert_eq!((two.study("copy").trials(), &two.study("copy").ask()["id"]), (second, &json!(18)));
}

fn a_finished_study_leaves_nothing(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let old = study.tell(&study.ask(), 1.0);
    study.observe(json!({"trial": study.ask()["id"], "state": "failed"}));
    delete(&study);
    assert_eq!(server.create(json!({})).ask()["id"], 1);
    study.post("/observe", ticketed(&old, 1.0)).refused(409, "wrong_trial", "another ticket");
}

fn an_import_does_not_take_them_either(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let early = study.ask();
    let export = study.get("/export").text;
    let late = study.ask();
    delete(&study);
    study.send("POST", "/import", export).expect(201);
    assert_eq!(study.ask()["id"], 3);
    study.post("/observe", json!({"trial": late["id"], "value": 0})).refused(
        404,
        "not_found",
        "deleted",
    );
    study.tell(&early, 1.0);

    let other = server.create(json!({"name": "other", "seed": 2}));
    let others = other.suggest(json!({"count": 4}));
    delete(&study);
    study.send("POST", "/import", other.get("/export").text).expect(201);
    study.post("/observe", json!({"trial": 3, "value": 0})).refused(
        409,
        "wrong_trial",
        "ticket: is required",
    );
    assert_eq!(study.observe(ticketed(&others[2], 1.0))["state"], "completed");
    study.tell(&others[3], 1.0);
}
