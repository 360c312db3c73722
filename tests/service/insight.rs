//! Predictions, the model's report, advice, and what the dashboard needs of the server.

use crate::harness::*;

on_both_databases!(
    predictions_are_in_the_users_units,
    predict_names_what_is_wrong_with_a_point,
    the_model_names_a_slip_until_it_is_corrected,
    advice_follows_the_plan_the_gain_and_the_budget,
    reads_never_change_later_suggestions,
    trials_can_be_read_as_they_change,
    the_dashboard_is_served_under_a_strict_policy,
);

fn two_parameters() -> Value {
    json!({"parameters": [float("x", 100.0, 200.0), float("idle", 0.0, 1.0)]})
}

fn spread(count: u32) -> impl Iterator<Item = (Value, f64)> {
    (0..count).map(move |i| {
        let x = 100.0 + 100.0 * f64::from(i) / f64::from(count - 1);
        (json!({"x": x, "idle": f64::from(i * 7 % 11) / 10.0}), x)
    })
}

fn bowl(x: f64) -> f64 {
    5000.0 + (x - 130.0).powi(2)
}

fn predictions_are_in_the_users_units(database: &Database) {
    let server = database.serve();
    let mut fields = two_parameters();
    fields["outcome_constraints"] = json!(["mass < 15"]);
    let study = server.create(fields);
    let bounds = json!([{"metric": "mass", "limit": 15.0, "upper": true, "strict": true}]);
    assert_eq!(study.get("").ok()["outcome_bounds"], bounds);
    let request = json!({"points": ([121, 187, 201].map(|x| json!({"x": x, "idle": 0.5}))), "acquisition": true});
    let early = study.post("/predict", request.clone()).ok();
    assert_eq!(
        (&early["predictions"][0], &early["probability_feasible"][0]),
        (&json!({}), &Value::Null)
    );
    assert!(early["warnings"].to_string().contains("`loss` has no model"));

    let rows = spread(25).map(|(parameters, x)| json!({"parameters": parameters, "values": {"loss": bowl(x), "mass": x / 10.0}}));
    study.post("/observe", json!({"observations": rows.collect::<Vec<_>>()})).ok();
    let reply = study.post("/predict", request).ok();
    for (index, x) in [121.0, 187.0].into_iter().enumerate() {
        let loss = &reply["predictions"][index]["loss"];
        let [low, mean, high] =
            [&loss["interval"][0], &loss["mean"], &loss["interval"][1]].map(number);
        assert!(
            (mean - bowl(x)).abs() < 30.0
                && low < mean
                && mean < high
                && number(&loss["sd"]) < 60.0,
            "{loss}"
        );
    }
    assert!(
        number(&reply["probability_feasible"][0]) > 0.99
            && number(&reply["probability_feasible"][1]) < 0.01
    );
    assert_eq!(reply["legal"], json!([true, true, false]));
    assert!(number(&reply["log_acquisition"][0]) > number(&reply["log_acquisition"][1]));
}

fn predict_names_what_is_wrong_with_a_point(database: &Database) {
    let server = database.serve();
    let study = server.create(two_parameters());
    let predict = |point| study.post("/predict", json!({"points": [{"x": 150, "idle": 0}, point]}));
    let problem =
        predict(json!({"x": 150, "idel": 0})).refused(422, "invalid", "did you mean `idle`");
    assert_eq!(problem["errors"][0]["path"], "points[1].idel");
    predict(json!({"x": 150})).refused(422, "invalid", "`idle` is missing");
    study.post("/predict", json!({})).refused(422, "invalid", "points");
    assert_eq!(study.post("/predict", json!({"points": []})).ok()["predictions"], json!([]));
    server.study("other").get("/model").refused(404, "not_found", "no study");

    let limits: Vec<_> = (0..250).map(|i| format!("m{i} <= 1")).collect();
    let wide = server.create(json!({"name": "wide", "outcome_constraints": limits}));
    wide.post("/predict", json!({"points": vec![json!({"x": 0}); 8000]})).refused(
        422,
        "invalid",
        "limit of 2000000",
    );
}

fn the_model_names_a_slip_until_it_is_corrected(database: &Database) {
    let server = database.serve();
    let study = server.create(two_parameters());
    assert_eq!(study.get("/model").ok(), json!({"metrics": {}, "warnings": []}));
    study.load(spread(25).map(|(parameters, x)| (parameters, bowl(x))));
    study.load([(json!({"x": 140, "idle": 0.5}), 510_000.0)]);
    study.suggest(json!({}));
    let model = study.get("/model").ok();
    assert_eq!(model["metrics"]["loss"]["set_aside"], json!([26]));
    let warnings = list(&model["warnings"]);
    assert_eq!(
        (warnings.len(), &warnings[0]["code"], &warnings[0]["trial"]),
        (1, &json!("suspect_result"), &json!(26))
    );
    assert!(warnings[0]["message"].as_str().unwrap().ends_with("Was 5100 meant?"));

    study.patch("/trials/26", json!({"value": 5100})).ok();
    let model = study.get("/model").ok();
    let loss = &model["metrics"]["loss"];
    assert_eq!((&model["warnings"], &loss["set_aside"]), (&json!([]), &json!([])));
    assert!(number(&loss["importance"]["x"]) > 0.99);
    assert!(
        (number(&loss["importance"]["x"]) + number(&loss["importance"]["idle"]) - 1.0).abs() < 1e-9
    );
    assert!(number(&loss["leave_one_out"]["r2"]) > 0.95 && loss["results"] == 26);
    let scale = &loss["hyperparameters"]["length_scales"]["x"];
    assert!((number(&scale["value"]) / number(&scale["relative"]) - 100.0).abs() < 1e-6);
}

fn advice_follows_the_plan_the_gain_and_the_budget(database: &Database) {
    let server = database.serve();
    let fields = json!({"budget": 30, "strategy": {"batch": "constant_liar"}});
    let mut dry = server.post("/v1/studies?dry_run=true", Study::definition(fields.clone())).ok();
    dry.as_object_mut().unwrap().remove("exists");
    let study = server.create(fields);
    assert_eq!(study.get("/advice").ok(), dry);
    assert_eq!(dry["settings"]["batch"]["value"], "constant_liar");

    let objective = |trial: &Value| (setting(trial, "x") - 0.3).powi(2);
    let trials = study.optimise(12, objective);
    let initial = trials.iter().filter(|trial| trial["source"] == "initial");
    assert_eq!(dry["settings"]["initial_trials"]["value"], initial.clone().count());
    let gained = initial.map(objective).fold(f64::MAX, f64::min) - objective(&study.best());
    let advice = study.get("/advice").ok();
    assert!(
        (number(&advice["gain"]["so_far"]) - gained).abs() < 1e-12
            && advice["stop"]["advised"] == false
    );
    assert_eq!(study.get("/advice?min_gain=10").ok()["stop"]["cause"], "converged");
    for bad in ["-1", "NaN", "inf", "much"] {
        study.get(&format!("/advice?min_gain={bad}")).refused(422, "invalid", "min_gain");
    }
    study.suggest(json!({"count": 18}));
    assert_eq!(study.get("/advice?min_gain=0").ok()["stop"]["cause"], "budget_reached");
}

fn reads_never_change_later_suggestions(database: &Database) {
    let server = database.serve();
    let [quiet, watched] = ["quiet", "watched"].map(|name| {
        let study = server.create(json!({"name": name}));
        let trials = study.optimise(12, |trial| {
            if name == "watched" {
                study.get("/model").ok();
                study.get("/advice").ok();
                study.post("/predict", json!({"points": [{"x": 0.5}], "acquisition": true})).ok();
            }
            (9.0 * setting(trial, "x")).sin()
        });
        trials.iter().map(|trial| setting(trial, "x")).collect::<Vec<_>>()
    });
    assert_eq!(quiet, watched);
}

fn trials_can_be_read_as_they_change(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let trials = study.suggest(json!({"count": 3}));
    let revision = study.get("").ok()["revision"].take();
    let changed = |more: &str| {
        ids(&list(&study.get(&format!("/trials?changed_since={revision}{more}")).ok()["trials"]))
    };
    assert!(changed("").is_empty());
    study.tell(&trials[1], 1.0);
    study.ask();
    study.post("/trials/1/progress", json!({"step": 1, "value": 2})).ok();
    assert_eq!((changed(""), changed("&state=pending&after=1")), (vec![1, 2, 4], vec![4]));
}

fn the_dashboard_is_served_under_a_strict_policy(database: &Database) {
    let server = database.serve_with(&[("ASKTELL_TOKEN", "a-token-that-this-test-never-sends")]);
    let (page, script) = (server.get("/"), server.get("/assets/main.js"));
    assert!(page.status == 200 && page.text.contains("assets/main.js"));
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    assert_eq!(script.header("content-type"), Some("text/javascript; charset=utf-8"));
    assert_eq!(
        server.with("if-none-match", script.header("etag").unwrap()).get("/assets/main.js").status,
        304
    );
}
