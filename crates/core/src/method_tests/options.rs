//! Every pair of options is either refused with a reason, or works and makes a difference.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Map, Value, json};

use crate::testing::Study;
use crate::{Ask, Call, Invalid, Outcome, Point, Problem, Source, suggest};

type Setting = (&'static str, Value);

fn settings() -> Vec<Setting> {
    let parts = json!([{"type": "rbf", "parameters": ["a", "b"]}, {"type": "matern52", "parameters": ["c", "n"], "ard": false}]);
    let table = [
        ("initial_design", json!(["latin_hypercube"])),
        ("initial_trials", json!([3])),
        ("acquisition", json!(["ei", "pi", "ucb", "thompson", "kg", "variance", "ehvi", "parego"])),
        ("xi", json!([0.5])),
        ("kappa", json!([{"from": 6, "to": 3}])),
        ("batch", json!(["kriging_believer", "constant_liar", "local_penalization", "qei"])),
        ("kernel", json!(["matern32", {"sum": parts}, {"product": parts}])),
        (
            "model",
            json!([
                "exact",
                "sparse",
                "random_features",
                "additive",
                "rembo",
                "alebo",
                "deep_kernel"
            ]),
        ),
        ("embedding_dimension", json!([3])),
        ("inference", json!(["map", "mle", "mcmc"])),
        ("noise", json!(["none"])),
        ("optimizer", json!(["lbfgs", "cmaes"])),
    ];
    let each = |(field, values): Setting| {
        values.as_array().unwrap().iter().map(|value| (field, value.clone())).collect::<Vec<_>>()
    };
    table.into_iter().flat_map(each).collect()
}

/// The field that a strategy is refused for, written apart from the plan's own rules.
fn refusal(strategy: &Value) -> Option<&'static str> {
    let is = |field: &str, values: &[&str]| values.iter().any(|value| strategy[field] == *value);
    let has = |field: &str| !strategy[field].is_null();
    let acquisition =
        strategy["acquisition"].as_str().unwrap_or(if has("kappa") { "ucb" } else { "ei" });
    let refusals = [
        ("xi", has("xi") && !["ei", "pi", "parego"].contains(&acquisition)),
        ("kappa", has("kappa") && acquisition != "ucb"),
        ("batch", is("batch", &["local_penalization"]) && is("acquisition", &["ehvi", "parego"])),
        ("embedding_dimension", has("embedding_dimension") && !is("model", &["rembo", "alebo"])),
        ("batch", is("batch", &["qei"]) && acquisition != "ei"),
        ("batch", is("batch", &["constant_liar"]) && acquisition == "variance"),
        (
            "kernel",
            strategy["kernel"].is_object()
                && is("model", &["additive", "rembo", "alebo", "deep_kernel"]),
        ),
        ("inference", is("inference", &["mle", "mcmc"]) && is("model", &["deep_kernel"])),
        ("inference", is("inference", &["mcmc"]) && is("model", &["sparse", "random_features"])),
        ("noise", has("noise") && is("model", &["random_features"])),
    ];
    refusals.into_iter().find(|(_, applies)| *applies).map(|(field, _)| field)
}

fn strategy(settings: &[&Setting]) -> Value {
    Value::Object(Map::from_iter(
        settings.iter().map(|(field, value)| ((*field).into(), value.clone())),
    ))
}

/// A study with a rule, an outcome constraint and, if asked, a second objective.
fn fields(strategy: &Value, several: bool) -> Value {
    let float = |name: &str| json!({"name": name, "type": "float", "min": 0, "max": 1});
    let objectives =
        [json!({"name": "y", "goal": "maximize"}), json!({"name": "z", "goal": "minimize"})];
    json!({
        "parameters": [float("a"), float("b"), float("c"), {"name": "n", "type": "int", "min": 1, "max": 30}],
        "constraints": ["a + b <= 1.5"],
        "objectives": objectives[..1 + usize::from(several)],
        "outcome_constraints": ["z <= 1.2"],
        "budget": 40,
        "strategy": strategy,
    })
}

fn has_several_objectives(strategy: &Value) -> bool {
    strategy["acquisition"] == "ehvi" || strategy["acquisition"] == "parego"
}

fn measure(x: &[f64]) -> Vec<f64> {
    let y = (4.0 * x[0]).sin()
        - 3.0 * (x[1] - 0.4).powi(2)
        - (x[2] - 0.6).powi(2)
        - (x[3] / 30.0 - 0.4).powi(2);
    if x[2] > 0.9 { vec![] } else { vec![y, x[0] + x[2] + (x[1] - 0.6).powi(2)] }
}

/// With results, a failure and a pending trial.
fn under_way(strategy: &Value, several: bool) -> Study {
    let mut study = Study::new(0, fields(strategy, several));
    study.fill(12, measure);
    let settings = json!({"a": 0.4, "b": 0.4, "c": 0.55, "n": 12});
    study.add(
        study.problem.space().read_legal(settings.as_object().unwrap()).unwrap(),
        Outcome::Pending,
    );
    study
}

fn batch(study: &mut Study, context: &Value) -> Vec<Point> {
    let batch = study.ask(2);
    for suggestion in &batch {
        assert_eq!(suggestion.source, Source::Model, "{context}");
        assert!(study.problem.space().is_legal(&suggestion.point), "{context}");
        assert!(!study.history.contains(&suggestion.point), "{context}");
        assert!(suggestion.predictions.iter().all(Option::is_some), "{context}");
    }
    assert!(batch.len() == 2 && batch[0].point != batch[1].point, "{context}");
    batch.into_iter().map(|suggestion| suggestion.point).collect()
}

fn check(fields: Value) -> Result<Problem, Invalid> {
    Problem::new(&serde_json::from_value(fields).unwrap())
}

#[test]
fn every_pair_of_options_takes_effect_or_is_refused() {
    // These are what `auto` does with so few results, or concern the first trials alone.
    let is_usual = |(field, value): &Setting| {
        let usual = ["ei", "ehvi", "kriging_believer", "exact", "sparse", "map", "lbfgs"];
        field.starts_with("initial") || usual.iter().any(|usual| value == usual)
    };
    let (settings, mut alone) = (settings(), std::collections::HashMap::new());
    let mut faults = Vec::new();
    for (index, first) in settings.iter().enumerate() {
        for second in settings[..index].iter().filter(|second| second.0 != first.0) {
            let both = strategy(&[first, second]);
            let several = has_several_objectives(&both);
            let fault = check(fields(&both, several)).err();
            let expected = refusal(&both).map(|field| format!("strategy.{field}"));
            assert_eq!(fault.as_ref().map(|fault| &fault.path), expected.as_ref(), "{both}");
            if let Some(fault) = fault {
                assert!(
                    fault.message.contains('`') && fault.message.contains(';'),
                    "{both}: {}",
                    fault.message
                );
                continue;
            }
            let points = batch(&mut under_way(&both, several), &both);
            for (kept, dropped) in [(first, second), (second, first)] {
                let rest = strategy(&[kept]);
                // `kappa` implies `ucb`, and some options make no sense alone.
                let is_implied = kept.0 == "kappa" && dropped.0 == "acquisition";
                if is_usual(dropped) || is_implied || check(fields(&rest, several)).is_err() {
                    continue;
                }
                let without = alone
                    .entry((rest.to_string(), several))
                    .or_insert_with(|| batch(&mut under_way(&rest, several), &rest));
                if *without == points {
                    faults.push(format!("{} changes nothing beside {rest}", strategy(&[dropped])));
                }
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn options_that_do_not_suit_the_study_are_refused() {
    let floats = |count: usize| -> Vec<Value> {
        (0..count)
            .map(|i| json!({"name": format!("x{i}"), "type": "float", "min": 0, "max": 1}))
            .collect()
    };
    let category = vec![json!({"name": "kind", "type": "categorical", "values": ["p", "q"]})];
    let leaves_out = json!({"sum": [{"type": "rbf", "parameters": ["x0"]}, {"type": "rbf", "parameters": ["x2"]}]});
    let cases = [
        (floats(3), 1, json!({"model": "rembo"}), "at least 4"),
        (floats(5), 1, json!({"model": "alebo", "embedding_dimension": 5}), "from 1 to 4"),
        (floats(50), 1, json!({"model": "alebo", "embedding_dimension": 0}), "from 1 to 20"),
        ([floats(5), category.clone()].concat(), 1, json!({"model": "alebo"}), "categorical"),
        (category.clone(), 1, json!({"model": "deep_kernel"}), "numeric"),
        (category, 1, json!({"optimizer": "cmaes"}), "categorical"),
        (floats(257), 1, json!({"model": "additive"}), "at most 256"),
        (floats(3), 1, json!({"kernel": leaves_out}), "`x1`"),
        (floats(3), 2, json!({"acquisition": "kg"}), "one objective"),
        (floats(3), 2, json!({"batch": "qei"}), "one objective"),
        (floats(3), 1, json!({"acquisition": "parego"}), "several objectives"),
    ];
    for (parameters, count, strategy, phrase) in cases {
        let objectives: Vec<Value> =
            (0..count).map(|j| json!({"name": format!("y{j}"), "goal": "maximize"})).collect();
        let fault = check(
            json!({"parameters": parameters, "objectives": objectives, "strategy": strategy}),
        );
        let message = fault.err().map_or(String::new(), |fault| fault.message);
        assert!(message.contains(phrase), "{strategy}: {message:?}");
    }
}

/// Each method that is not the default, on its own.
fn methods() -> Vec<Value> {
    let named = [
        "thompson",
        "kg",
        "qei",
        "sparse",
        "random_features",
        "additive",
        "rembo",
        "alebo",
        "deep_kernel",
        "mcmc",
        "cmaes",
    ];
    let settings =
        settings().into_iter().filter(|(_, value)| named.iter().any(|name| value == name));
    settings.map(|setting| strategy(&[&setting])).collect()
}

#[test]
fn a_small_stored_memory_gives_the_same_suggestions() {
    for strategy in methods() {
        let run = |through_text: bool| {
            let mut study = under_way(&strategy, false);
            let round = |_| {
                let text = serde_json::to_string(&study.warm_start).unwrap();
                assert!(text.len() < 4096, "{strategy}: {} bytes", text.len());
                if through_text {
                    study.warm_start = serde_json::from_str(&text).unwrap();
                }
                study.run(1, 1, measure)
            };
            (0..3).map(round).collect::<Vec<_>>()
        };
        assert_eq!(run(false), run(true), "{strategy}");
    }
}

fn serve(
    study: &mut Study,
    ask: Ask,
    out_of_time: &(dyn Fn() -> bool + Sync),
) -> Vec<crate::Suggestion> {
    let call = Call {
        serial: 13,
        attempt: 0,
        issued: 13,
        also_pending: &[],
        models: &study.cache,
        out_of_time,
    };
    suggest(&study.problem, &study.history, &mut study.warm_start, &[ask], &call).remove(0).unwrap()
}

#[test]
fn a_batch_is_finished_without_the_model_once_time_is_up() {
    for strategy in methods() {
        for patience in [1, 3] {
            let (mut study, checks) = (under_way(&strategy, false), AtomicUsize::new(0));
            let out_of_time = || checks.fetch_add(1, Ordering::Relaxed) >= patience;
            let batch = serve(&mut study, Ask { count: 6, ..Ask::default() }, &out_of_time);
            assert!(batch.len() == 6 && batch[5].source == Source::Fallback, "{strategy}");
            // What a fit that was cut short leaves behind must still be usable.
            self::batch(&mut study, &strategy);
        }
    }
}

#[test]
fn every_method_keeps_to_what_an_ask_allows() {
    for strategy in methods() {
        let mut study = under_way(&strategy, false);
        let mut ask = Ask { count: 3, shared: vec!["n".into()], ..Ask::default() };
        ask.restriction.fixed.insert("b".into(), json!(0.25));
        ask.restriction.constraints.push("a >= c".into());
        let batch = serve(&mut study, ask, &|| false);
        assert_eq!(batch.len(), 3);
        for suggestion in &batch {
            let (x, shared) = (suggestion.point.values(), batch[0].point.values()[3]);
            assert!(
                suggestion.source == Source::Model
                    && x[1] == 0.25
                    && x[0] >= x[2]
                    && x[3] == shared,
                "{strategy}: {x:?}"
            );
        }

        let region = study.problem.space().region(&Default::default()).unwrap();
        let candidates = region.design(crate::Design::Random, 7, 0, 4, 4);
        let ask = Ask { count: 5, candidates: Some(candidates.clone()), ..Ask::default() };
        let chosen: Vec<Point> = serve(&mut study, ask, &|| false)
            .into_iter()
            .map(|suggestion| suggestion.point)
            .collect();
        assert!(
            chosen.len() == 4
                && HashSet::<Point>::from_iter(chosen) == HashSet::from_iter(candidates),
            "{strategy}"
        );
    }
}

#[test]
fn every_method_serves_a_target_among_categories() {
    let parameters = json!([
        {"name": "kind", "type": "categorical", "values": ["p", "q", "r"], "descriptors": {"p": [1], "q": [2], "r": [4]}},
        {"name": "x", "type": "float", "min": 0, "max": 1},
        {"name": "extra", "type": "float", "min": 0, "max": 1, "when": {"kind": ["p"]}},
    ]);
    let ph = |x: &[f64]| 2.0 + 3.0 * x[1] * x[1] + x[0];
    for strategy in methods()
        .iter()
        .filter(|strategy| strategy["model"] != "rembo" && strategy["model"] != "alebo")
    {
        let objectives = json!([{"name": "ph", "goal": "match", "target": 4.2}]);
        let mut study = Study::new(
            0,
            json!({"parameters": parameters, "objectives": objectives, "strategy": strategy}),
        );
        let points = study.run(10, 2, |x| vec![ph(x)]);
        let miss = points.iter().map(|x| (ph(x) - 4.2).abs()).fold(f64::MAX, f64::min);
        assert!(miss < 0.05, "{strategy}: {miss}");
    }
}
