//! The fields of an ask, queued points, and reading trials back.

use crate::harness::*;

on_both_databases!(
    a_short_batch_says_why,
    an_ask_may_narrow_the_space,
    candidates_are_the_only_choices,
    candidates_may_leave_out_what_is_fixed,
    an_ask_may_choose_its_strategy,
    a_bad_ask_fails_alone,
    queued_points_go_first,
    queued_points_wait_for_an_ask_that_they_fit,
    a_queued_point_that_became_illegal_is_not_handed_out,
    trials_filter_and_page,
    best_is_the_pareto_set_of_several_objectives,
);

fn oven(server: &Server) -> Study {
    let quench =
        json!({"name": "quench", "type": "categorical", "values": ["water", "oil", "air"]});
    server.create(json!({"parameters": [float("x", 0.0, 1.0), int("heat", 100, 900), quench]}))
}

fn queue(study: &Study, heat: u32, quench: &str) {
    study
        .post("/trials", json!({"parameters": {"x": 0.5, "heat": heat, "quench": quench}}))
        .expect(201);
}

fn a_short_batch_says_why(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 3}));
    assert_eq!(study.post("/suggest", json!({"count": 2})).ok()["shortfall"], Value::Null);
    let short = study.post("/suggest", json!({"count": 2})).ok();
    assert_eq!(
        (ids(&list(&short["trials"])), &short["shortfall"]),
        (vec![3], &json!("budget_reached"))
    );
    study.post("/suggest", json!({})).refused(409, "budget_reached", "budget");
    study.patch("", json!({"budget": 4})).ok();
    assert_eq!(ids(&study.suggest(json!({"count": 2}))), [4]);
}

fn an_ask_may_narrow_the_space(database: &Database) {
    let server = database.serve();
    let study = oven(&server);
    // Once from the initial design and once from the model.
    for _ in 0..2 {
        let ask = json!({"count": 6, "fixed": {"x": 0.25}, "constraints": ["quench != 'oil'"]});
        let batch = study.suggest(ask);
        assert!(
            batch
                .iter()
                .all(|trial| setting(trial, "x") == 0.25 && trial["parameters"]["quench"] != "oil")
        );
        let plate = study.suggest(json!({"count": 6, "shared": ["heat"]}));
        assert!(plate.iter().all(|trial| setting(trial, "heat") == setting(&plate[0], "heat")));
        assert_eq!((distinct(&batch), distinct(&plate)), (6, 6));
        for trial in batch.iter().chain(&plate) {
            study.tell(trial, setting(trial, "x") + setting(trial, "heat") / 900.0);
        }
    }
}

fn candidates_are_the_only_choices(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.load([0.0, 0.25, 0.5, 0.75, 1.0_f64].map(|x| (json!({"x": x}), (x - 0.6).powi(2))));
    let candidates = json!([{"x": 0.1}, {"x": 0.5}, {"x": 0.6}]);
    assert_eq!(setting(&study.suggest(json!({"candidates": candidates}))[0], "x"), 0.6);
    let rest = study.post("/suggest", json!({"count": 3, "candidates": candidates})).ok();
    assert_eq!((list(&rest["trials"]).len(), &rest["shortfall"]), (1, &json!("space_exhausted")));
    study.post("/suggest", json!({"candidates": [{"x": 0.3}, {"x": 7}]})).refused(
        422,
        "invalid",
        "candidates[1].x",
    );
}

fn candidates_may_leave_out_what_is_fixed(database: &Database) {
    let server = database.serve();
    let heat = json!({"name": "heat", "type": "float", "min": 20, "max": 80, "step": 5});
    let study = server.create(json!({"parameters": [float("x", 0.0, 1.0), heat]}));
    let batch = study.suggest(json!({"candidates": [{"x": 0.5}], "fixed": {"heat": 44.5}}));
    assert_eq!(batch[0]["parameters"], json!({"x": 0.5, "heat": 44.5}));
    study.post("/suggest", json!({"candidates": []})).refused(422, "invalid", "is empty");
}

fn an_ask_may_choose_its_strategy(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    study.load([0.0, 0.1, 0.2, 0.3, 0.4_f64].map(|x| (json!({"x": x}), (x - 0.22).abs())));
    let x = |strategy| setting(&study.suggest(json!({"strategy": strategy}))[0], "x");
    assert!((x(json!({"acquisition": "ucb", "kappa": 0})) - 0.22).abs() < 0.08);
    assert!(x(json!({"acquisition": "variance"})) > 0.5);
    study.post("/suggest", json!({"strategy": {"kernel": "rbf"}})).refused(
        422,
        "invalid",
        "strategy.kernel",
    );
}

fn a_bad_ask_fails_alone(database: &Database) {
    let server = database.serve();
    let study = oven(&server);
    let asks = [
        (json!({"fixed": {"haet": 200}}), Some("heat")),
        (json!({"constraints": ["x >"]}), Some("constraints[0]")),
        (json!({"shared": ["y"]}), Some("shared")),
        (json!({}), None),
    ];
    at_once(12, |index| {
        let (ask, fault) = &asks[index % 4];
        let response = study.post("/suggest", ask.clone());
        fault.map_or_else(|| response.ok(), |fault| response.refused(422, "invalid", fault))
    });
    assert_eq!(ids(&study.trials()), [1, 2, 3]);
}

fn queued_points_go_first(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"budget": 3}));
    let point = json!({"parameters": {"x": 0.5}, "key": "a", "metadata": {"why": "baseline"}});
    let queued =
        study.post("/trials", json!({"trials": [point, {"parameters": {"x": 0.75}}]})).expect(201);
    assert_eq!(queued["trials"][0]["state"], "queued");
    study.post("/trials/1/progress", json!({})).refused(409, "not_started", "queued");
    study.post("/trials", json!({"parameters": {"x": 0.1}, "key": "a"})).refused(
        409,
        "key_conflict",
        "trial 1",
    );
    study.post("/trials", json!({"parameters": {"x": 2}})).refused(422, "invalid", "parameters.x");

    let batch = study.suggest(json!({"count": 4, "worker": "w"}));
    assert_eq!(
        batch.iter().map(|trial| &trial["source"]).collect::<Vec<_>>(),
        ["queued", "queued", "initial"]
    );
    assert_eq!((&batch[0]["worker"], &batch[0]["metadata"]), (&json!("w"), &point["metadata"]));
    assert_eq!(study.post("/trials", point).ok()["trials"][0], batch[0]);
}

fn queued_points_wait_for_an_ask_that_they_fit(database: &Database) {
    let server = database.serve();
    let study = oven(&server);
    for (heat, quench) in [(200, "oil"), (300, "air"), (400, "water"), (300, "water")] {
        queue(&study, heat, quench);
    }
    let plate =
        study.suggest(json!({"count": 3, "constraints": ["quench != 'oil'"], "shared": ["heat"]}));
    assert_eq!(ids(&plate), [2, 4, 5]);
    assert_eq!(setting(&plate[2], "heat"), 300.0);
    assert_eq!(ids(&study.suggest(json!({"fixed": {"heat": 400}}))), [3]);
    assert_eq!(
        ids(&study.suggest(json!({"candidates": [{"x": 0.1, "heat": 100, "quench": "oil"}]}))),
        [6]
    );
    assert_eq!(study.ask()["id"], 1);
}

fn a_queued_point_that_became_illegal_is_not_handed_out(database: &Database) {
    let server = database.serve();
    let study = oven(&server);
    for heat in [900, 200, 300] {
        queue(&study, heat, "oil");
    }
    study.patch("", json!({"constraints": ["heat <= 500"]})).ok();
    study.patch("/trials/2", json!({"excluded": true})).ok();
    assert_eq!(ids(&study.suggest(json!({"count": 2}))), [3, 4]);
}

fn trials_filter_and_page(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    for worker in ["a", "b & c", "a"] {
        study.tell(&study.suggest(json!({"count": 2, "worker": worker}))[0], 1.0);
    }
    for (query, expected, next) in [
        ("state=pending", vec![2, 4, 6], None),
        ("worker=b+%26+c", vec![3, 4], None),
        ("worker=a&state=completed", vec![1, 5], None),
        ("worker=a&limit=2", vec![1, 2], Some(2)),
        ("worker=a&limit=2&after=2", vec![5, 6], None),
        ("state=failed", vec![], None),
        ("after=18446744073709551615", vec![], None),
    ] {
        let page = study.get(&format!("/trials?{query}")).ok();
        assert_eq!(
            (ids(&list(&page["trials"])), page["next"].as_u64()),
            (expected, next),
            "{query}"
        );
    }
}

fn best_is_the_pareto_set_of_several_objectives(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"objectives": [
        {"name": "cost", "goal": "minimize", "threshold": 4},
        {"name": "yield", "goal": "maximize", "threshold": 0},
    ]}));
    for (x, cost, gain) in [(0.1, 1, 1), (0.5, 2, 3), (0.9, 3, 2)] {
        study.observe(json!({"parameters": {"x": x}, "values": {"cost": cost, "yield": gain}}));
    }
    let best = study.get("/best").ok();
    assert_eq!((ids(&list(&best["trials"])), number(&best["hypervolume"])), (vec![1, 2], 7.0));
    assert!(best["recommended"][0]["prediction"]["yield"]["mean"].is_number());
    study.post("/observe", json!({"parameters": {"x": 0.2}, "value": 1})).refused(
        422,
        "invalid",
        "several objectives",
    );
}
