//! Every form of an observation.

use crate::harness::*;

on_both_databases!(
    metrics_may_arrive_apart,
    undeclared_metrics_are_kept_but_are_no_result,
    a_result_is_never_overwritten,
    what_was_really_run_is_kept_beside_the_suggestion,
    results_from_elsewhere_are_added_unless_their_key_is_known,
    trials_may_end_without_a_result,
    numbers_that_are_not_finite_mean_failure,
    a_batch_is_stored_all_or_nothing,
    numbers_and_text_come_back_exactly,
    a_large_batch_is_stored_and_paged,
    a_full_study_refuses_new_trials_but_takes_results,
);

fn with_density(server: &Server) -> Study {
    server.create(json!({"outcome_constraints": ["density <= 8"]}))
}

fn metrics_may_arrive_apart(database: &Database) {
    let server = database.serve();
    let study = with_density(&server);
    study.ask();
    let first = study.observe(
        json!({"trial": 1, "values": {"density": 7.9}, "metadata": {"day": 1, "by": "a"}}),
    );
    assert_eq!((&first["state"], &first["missing"]), (&json!("completed"), &json!(["loss"])));
    assert_eq!(study.best(), Value::Null);
    let second = study.observe(
        json!({"trial": 1, "value": 4.5, "stderr": {"loss": 0.5}, "metadata": {"day": 3}}),
    );
    assert_eq!(
        (&second["values"], &second["missing"]),
        (&json!({"density": 7.9, "loss": 4.5}), &json!([]))
    );
    assert_eq!(
        (&second["stderr"], &second["metadata"]),
        (&json!({"loss": 0.5}), &json!({"day": 3, "by": "a"}))
    );
    assert_eq!(study.best(), second);
}

fn undeclared_metrics_are_kept_but_are_no_result(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.ask();
    study.post("/observe", json!({"trial": 1, "values": {"los": 1}})).refused(
        422,
        "invalid",
        "did you mean `loss`",
    );
    study.post("/observe", json!({"trial": 1})).refused(422, "invalid", "`value`");
    study
        .post("/observe", json!({"trial": 1, "state": "completed"}))
        .refused(422, "invalid", "`value`");
    study.post("/observe", json!({"trial": 1, "values": {"loss": 1, "x": 0}})).refused(
        422,
        "invalid",
        "parameter",
    );
    let reply =
        study.post("/observe", json!({"trial": 1, "values": {"loss": 1, "seconds": 9}})).ok();
    assert!(reply["warnings"][0].as_str().unwrap().contains("`seconds`"));
    let later = study.observe(json!({"trial": 1, "values": {"cost": 2}}));
    assert_eq!(later["values"], json!({"cost": 2.0, "loss": 1.0, "seconds": 9.0}));
}

fn a_result_is_never_overwritten(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let told = study.tell(&study.ask(), 1.0);
    assert_eq!(study.tell(&told, 1.0), told);
    for other in [
        json!({"trial": 1, "value": 2}),
        json!({"trial": 1, "value": "NaN"}),
        json!({"trial": 1, "state": "failed"}),
        json!({"trial": 1, "state": "abandoned"}),
        json!({"trial": 1, "value": 1, "parameters": {"x": 0.123}}),
    ] {
        study.post("/observe", other).refused(409, "result_conflict", "PATCH");
    }
    assert_eq!(study.trial(1), told);

    let trial = study.ask();
    let racers = at_once(8, |value| {
        study.post("/observe", json!({"trial": trial["id"], "value": value})).status
    });
    let winners: Vec<_> = (0..8).filter(|&value| racers[value] == 200).collect();
    assert_eq!(winners, [number(&study.trial(2)["values"]["loss"]) as usize]);
}

fn what_was_really_run_is_kept_beside_the_suggestion(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [float("x", 0.0, 1.0), int("n", 1, 9)]}));
    let trial = study.ask();
    let observation = json!({"trial": 1, "value": 1, "parameters": {"x": 1.5}});
    let reply = study.post("/observe", observation.clone()).ok();
    assert_eq!(reply["trials"][0]["parameters"], json!({"x": 1.5, "n": trial["parameters"]["n"]}));
    assert_eq!(reply["trials"][0]["suggested"], trial["parameters"]);
    assert_eq!(list(&reply["warnings"]).len(), 1);
    assert_eq!(study.observe(observation), reply["trials"][0]);

    let trial = study.ask();
    study.post("/observe", json!({"trial": 2, "value": 1, "parameters": {"m": 1}})).refused(
        422,
        "invalid",
        "parameters.m",
    );
    let as_planned =
        study.observe(json!({"trial": 2, "value": 1, "parameters": trial["parameters"]}));
    assert_eq!(as_planned["suggested"], Value::Null);
}

fn results_from_elsewhere_are_added_unless_their_key_is_known(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 1}));
    let plain = json!({"parameters": {"x": 0.5}, "value": 1});
    let keyed = json!({"parameters": {"x": 0.5}, "value": 1, "key": "run-1"});
    let batch = json!({"observations": [plain, plain, keyed, keyed]});
    assert_eq!(ids(&list(&study.post("/observe", batch).ok()["trials"])), [1, 2, 3, 3]);
    assert_eq!(study.observe(keyed), study.trial(3));
    assert_eq!(study.trial(3)["source"], "observed");
    let other = json!({"parameters": {"x": 0.5}, "value": 2, "key": "run-1"});
    study.post("/observe", other).refused(409, "result_conflict", "trial 3");
    study.post("/observe", json!({"value": 2})).refused(422, "invalid", "`parameters`");
    study.post("/observe", json!({"parameters": {"x": 0.5}})).refused(422, "invalid", "`value`");
    assert_eq!(study.ask()["id"], 4, "they take no place in the budget");

    study.post("/trials", json!({"parameters": {"x": 0.25}, "key": "plan"})).expect(201);
    let done = study.observe(json!({"parameters": {"x": 0.25}, "value": 3, "key": "plan"}));
    assert_eq!((&done["id"], &done["state"]), (&json!(5), &json!("completed")));
}

fn trials_may_end_without_a_result(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 3}));
    study.suggest(json!({"count": 3}));
    let failure = json!({"trial": 1, "state": "failed", "reason": "cracked"});
    let failed = study.observe(failure.clone());
    assert_eq!((&failed["reason"], &failed), (&json!("cracked"), &study.observe(failure)));
    study.post("/observe", json!({"trial": 1, "value": 1})).refused(
        409,
        "result_conflict",
        "failed",
    );
    study.observe(json!({"trial": 2, "state": "stopped", "value": -5}));
    assert_eq!(study.best(), Value::Null);
    study.post("/suggest", json!({})).refused(409, "budget_reached", "budget");

    let abandon = json!({"trial": 3, "state": "abandoned", "reason": "preempted"});
    study.observe(abandon.clone());
    assert_eq!(study.ask()["id"], 4);
    let after_all = study.observe(json!({"trial": 3, "value": 1}));
    assert_eq!((&after_all["state"], &after_all["reason"]), (&json!("completed"), &Value::Null));
    assert_eq!(study.observe(abandon), after_all);
}

fn numbers_that_are_not_finite_mean_failure(database: &Database) {
    let server = database.serve();
    let study = with_density(&server);
    study.suggest(json!({"count": 4}));
    for (id, word) in [(1, "NaN"), (2, "Infinity"), (3, "-Infinity")] {
        assert_eq!(study.observe(json!({"trial": id, "value": word}))["state"], "failed");
    }
    study.post("/observe", json!({"trial": 4, "value": null})).refused(422, "invalid", "failed");
    study
        .post("/observe", json!({"trial": 4, "values": {"loss": null}}))
        .refused(422, "invalid", "failed");
    study.post("/observe", json!({"trial": 4, "value": "1.5"})).refused(
        422,
        "invalid",
        "without quotes",
    );
    for word in ["NaN", "Infinity", "-Infinity", "nan"] {
        study.send("POST", "/observe", format!(r#"{{"trial": 4, "value": {word}}}"#)).refused(
            400,
            "unreadable",
            "failed",
        );
    }
    let partial = study.observe(json!({"trial": 4, "values": {"loss": 1, "density": "NaN"}}));
    assert_eq!(
        (&partial["state"], &partial["missing"]),
        (&json!("completed"), &json!(["density"]))
    );
}

fn a_batch_is_stored_all_or_nothing(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let before = study.suggest(json!({"count": 2}));
    let good = [
        json!({"trial": 1, "value": 1}),
        json!({"parameters": {"x": 0.5}, "value": 1, "key": "k"}),
    ];
    for (bad, status, code, path) in [
        (json!({"trial": 9, "value": 1}), 404, "not_found", "observations[2].trial"),
        (json!({"trial": 1, "value": 2}), 409, "result_conflict", "observations[2].values.loss"),
        (
            json!({"trial": 2, "value": 2, "stderr": {"loss": -1}}),
            422,
            "invalid",
            "observations[2].stderr.loss",
        ),
        (json!({"trial": 2, "vlaue": 2}), 422, "invalid", "observations[2].vlaue"),
    ] {
        let problem = study
            .post("/observe", json!({"observations": [good[0], good[1], bad]}))
            .refused(status, code, "");
        assert_eq!(problem["errors"][0]["path"], path);
    }
    assert_eq!(study.trials(), before);
    assert_eq!(
        ids(&list(&study.post("/observe", json!({"observations": good})).ok()["trials"])),
        [1, 3]
    );
}

fn numbers_and_text_come_back_exactly(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let text = "\u{0}'\"\\ \\u0000 $1 ; -- 🧪\n";
    let metadata = json!({text: [text, 9_007_199_254_740_993_u64, null]});
    let (x, value, label) = (0.1 + 0.2, f64::MIN_POSITIVE / 3.0, "'\"\\ é 12");
    let sent = json!({"parameters": {"x": x}, "value": value, "metadata": metadata, "key": label, "reason": text});
    let told = study.with("Idempotency-Key", "k").observe(sent.clone());
    drop(server);
    let server = database.serve();
    let trial = server.study("s").trial(1);
    assert_eq!((setting(&trial, "x"), number(&trial["values"]["loss"])), (x, value));
    assert_eq!(
        (&trial["metadata"], &trial["key"], &trial["reason"]),
        (&metadata, &json!(label), &json!(text))
    );
    assert_eq!(server.study("s").observe(sent), told);
}

fn a_large_batch_is_stored_and_paged(database: &Database) {
    let (one, other) = (database.serve(), database.serve());
    let study = one.create(json!({}));
    other.study("s").ask();
    let told = study.load(
        (0..5_000).map(|i| (json!({"x": f64::from(i) / 5e3}), f64::from((i - 1_234_i32).abs()))),
    );
    let (mut read, mut after) = (Vec::new(), json!(0));
    while !after.is_null() {
        let mut page =
            other.study("s").get(&format!("/trials?state=completed&limit=2500&after={after}")).ok();
        read.extend(list(&page["trials"]));
        after = page["next"].take();
    }
    assert!(read == told);
    assert_eq!(other.study("s").best()["ticket"], told[1_234]["ticket"]);
}

fn a_full_study_refuses_new_trials_but_takes_results(database: &Database) {
    database.serve().create(json!({}));
    for total in ["last_id", "expired"] {
        let filled = format!(r#"REPLACE(tally, '"{total}":0', '"{total}":999999')"#);
        database.execute(&format!("UPDATE asktell_studies SET tally = {filled}"));
    }
    let server = database.serve();
    let study = server.study("s");
    let last = study.suggest(json!({})).remove(0);
    assert_eq!(last["id"], 1_000_000);
    let another = json!({"parameters": {"x": 0.5}, "value": 1});
    study.post("/observe", another).refused(422, "invalid", "limit of 1000000 trials");
    study.post("/suggest", json!({})).refused(422, "invalid", "limit of 1000000 trials");
    study.tell(&last, 1.0);
    assert_eq!(study.best()["id"], 1_000_000);
}
