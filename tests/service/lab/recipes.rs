//! Suggestions that can be dispensed exactly as printed.

use super::*;

on_both_databases!(
    a_limit_on_the_total_holds_from_the_first_point,
    a_mixture_starts_evenly,
    at_most_two_of_six_are_used,
    steps_and_the_total_hold_together,
    a_vast_grid_with_a_sum_rule_is_searched,
    many_categories_are_searched,
    a_plate_shares_one_temperature,
    a_shared_value_leaves_room_for_the_batch,
    the_model_ranks_the_last_points_of_a_grid,
    an_ask_takes_given_values_rules_and_candidates,
);

fn names(count: usize) -> Vec<String> {
    (0..count).map(|at| format!("p{at}")).collect()
}

fn parts(trial: &Value, count: usize) -> Vec<f64> {
    names(count).iter().map(|name| setting(trial, name)).collect()
}

/// A study of `count` like parameters whose sum obeys `rule`.
fn summed(count: usize, parameter: impl Fn(&str) -> Value, rule: &str) -> Value {
    let parameters: Value = names(count).iter().map(|name| parameter(name)).collect();
    json!({"name": format!("s{count}"), "parameters": parameters, "constraints": [format!("{} {rule}", names(count).join(" + "))]})
}

fn unit(name: &str) -> Value {
    float(name, 0.0, 1.0)
}

/// Runs batches until the model has chosen one, and checks every point.
fn campaign(study: &Study, count: usize, check: impl Fn(&[f64])) {
    for _ in 0..8 {
        let trials = study.suggest(json!({"count": 8}));
        assert_eq!(distinct(&trials), 8);
        trials.iter().for_each(|trial| check(&parts(trial, count)));
        let loss = |part: (usize, &f64)| (part.1 - 0.1 * part.0 as f64).powi(2);
        tell_all(
            study,
            &trials,
            |trial| json!({"loss": parts(trial, count).iter().enumerate().map(loss).sum::<f64>()}),
        );
        if trials.iter().all(|trial| trial["source"] == "model") {
            return assert_accepted(study, &study.trials());
        }
    }
    panic!("the model never chose a whole batch");
}

fn total(parts: &[f64]) -> f64 {
    parts.iter().sum()
}

fn a_limit_on_the_total_holds_from_the_first_point(database: &Database) {
    let server = database.serve();
    for count in [4, 10] {
        let study = server.create(summed(count, unit, "<= 1"));
        campaign(&study, count, |parts| assert!(total(parts) <= 1.0 + 1e-15, "{parts:?}"));
    }
}

fn a_mixture_starts_evenly(database: &Database) {
    let server = database.serve();
    let trials = server.create(summed(5, unit, "== 1")).suggest(json!({"count": 1000}));
    assert_eq!(distinct(&trials), 1000);
    assert!(trials.iter().all(|trial| (total(&parts(trial, 5)) - 1.0).abs() < 1e-12));
    for name in names(5) {
        let mean = trials.iter().map(|trial| setting(trial, &name)).sum::<f64>() / 1000.0;
        assert!((mean - 0.2).abs() < 0.02, "{name} averages {mean}");
    }
}

fn at_most_two_of_six_are_used(database: &Database) {
    let server = database.serve();
    let mut fields = summed(6, unit, "== 1");
    fields["constraints"]
        .as_array_mut()
        .unwrap()
        .push(format!("nonzero({}) <= 2", names(6).join(", ")).into());
    campaign(&server.create(fields), 6, |parts| {
        assert!(parts.iter().filter(|part| **part == 0.0).count() >= 4, "{parts:?}");
        assert_eq!(total(parts), 1.0, "{parts:?}");
    });
}

fn steps_and_the_total_hold_together(database: &Database) {
    let server = database.serve();
    let study = server.create(summed(4, |name| stepped(name, 0.0, 1.0, 0.05), "== 1"));
    campaign(&study, 4, |parts| {
        let hundredths: Vec<_> = parts.iter().map(|part| (part * 100.0).round()).collect();
        assert!(
            parts
                .iter()
                .zip(&hundredths)
                .all(|(part, whole)| *part == whole / 100.0 && whole % 5.0 == 0.0),
            "{parts:?}"
        );
        assert_eq!(total(&hundredths), 100.0);
    });
}

fn a_vast_grid_with_a_sum_rule_is_searched(database: &Database) {
    let server = database.serve();
    let study = server.create(summed(10, |name| int(name, 0, 19), "== 40"));
    campaign(&study, 10, |parts| assert_eq!(total(parts), 40.0));
}

fn many_categories_are_searched(database: &Database) {
    let server = database.serve();
    let labels =
        (0..15).map(|at| category(&format!("c{at}"), json!(["a", "b", "c", "d", "e", "f"])));
    let parameters: Value = names(4).iter().map(|name| unit(name)).chain(labels).collect();
    let study = server.create(json!({"parameters": parameters}));
    campaign(&study, 4, |parts| assert!(parts.iter().all(|part| (0.0..=1.0).contains(part))));
}

fn a_plate_shares_one_temperature(database: &Database) {
    let server = database.serve();
    let study =
        server.create(json!({"parameters": [unit("x"), unit("y"), float("heat", 20.0, 120.0)]}));
    let loss = |trial: &Value| {
        let (x, y, heat) = (setting(trial, "x"), setting(trial, "y"), setting(trial, "heat"));
        json!({"loss": (x - 0.3).powi(2) + (y - 0.6).powi(2) + ((heat - 95.0) / 40.0).powi(2)})
    };
    let plate = || {
        let wells = study.suggest(json!({"count": 96, "shared": ["heat"]}));
        let heat = setting(&wells[0], "heat");
        assert!(wells.iter().all(|well| setting(well, "heat") == heat));
        assert_eq!(distinct(&wells), 96);
        (wells, heat)
    };
    for well in plate().0 {
        study.observe(json!({"trial": well["id"], "state": "abandoned"}));
    }
    tell_all(&study, &study.suggest(json!({"count": 30})), loss);
    let (wells, heat) = plate();
    assert!(wells.iter().all(|well| well["source"] == "model"));
    assert!((heat - 95.0).abs() < 15.0, "the plate is at {heat}");
}

fn a_shared_value_leaves_room_for_the_batch(database: &Database) {
    let server = database.serve();
    for (name, part) in [("stepped", json!(5)), ("continuous", Value::Null)] {
        let mut fields = summed(
            3,
            |name| json!({"name": name, "type": "float", "min": 0, "max": 100, "step": part}),
            "== 100",
        );
        fields["name"] = name.into();
        let study = server.create(fields);
        // The best single point is all `p0`, which no other point shares.
        tell_all(
            &study,
            &study.suggest(json!({"count": 12})),
            |trial| json!({"loss": -setting(trial, "p0")}),
        );
        let wells = study.suggest(json!({"count": 8, "shared": ["p0"]}));
        assert_eq!(distinct(&wells), 8, "{name}: {wells:?}");
        assert!(wells.iter().all(|well| setting(well, "p0") == setting(&wells[0], "p0")));
        assert!(setting(&wells[0], "p0") >= 55.0, "{wells:?}");
    }
}

fn the_model_ranks_the_last_points_of_a_grid(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [int("x", 0, 59), int("y", 0, 49)]}));
    let grid =
        (0..3_000).filter(|at| ![10, 1_500, 2_990].contains(at)).map(|at| (at / 50, at % 50));
    upload(
        &study,
        grid.fold("x,y,loss\n".to_owned(), |file, (x, y)| file + &format!("{x},{y},{}\n", x + y)),
    )
    .ok();
    let last = study.suggest(json!({"count": 5}));
    assert_eq!(last.iter().map(|trial| &trial["source"]).collect::<Vec<_>>(), ["model"; 3]);
}

fn an_ask_takes_given_values_rules_and_candidates(database: &Database) {
    let server = database.serve();
    let mut fields = summed(3, |name| stepped(name, 0.0, 100.0, 5.0), "== 100");
    fields["parameters"]
        .as_array_mut()
        .unwrap()
        .extend([float("humidity", 0.0, 100.0), category("quench", json!(["oil", "air"]))]);
    let study = server.create(fields);
    let loss = |trial: &Value| json!({"loss": (setting(trial, "p0") - 70.0).powi(2)});
    for _ in 0..4 {
        let request = json!({"count": 6, "fixed": {"humidity": 41.3, "p2": 10}, "constraints": ["quench != 'oil'"]});
        let trials = study.suggest(request);
        for trial in &trials {
            assert_eq!((setting(trial, "humidity"), setting(trial, "p2")), (41.3, 10.0));
            assert_eq!(
                (total(&parts(trial, 3)), &trial["parameters"]["quench"]),
                (100.0, &json!("air"))
            );
        }
        tell_all(&study, &trials, loss);
    }
    assert_eq!(study.trials().len(), 19, "that is all there is under these conditions");
    study.post("/suggest", json!({"fixed": {"p0": 80, "p1": 80}})).refused(422, "invalid", "fixed");

    let point =
        |p0: i32| json!({"p0": p0, "p1": 100 - p0, "p2": 0, "humidity": 41.3, "quench": "air"});
    let stock = json!({"candidates": [point(5), point(70), point(20)]});
    assert_eq!(setting(&study.suggest(stock)[0], "p0"), 70.0);
    study.post("/suggest", json!({"candidates": [point(70)]})).refused(409, "space_exhausted", "");
    let again = study.suggest(json!({"candidates": [point(70)], "allow_repeats": true}));
    assert_eq!(setting(&again[0], "p0"), 70.0);
}
