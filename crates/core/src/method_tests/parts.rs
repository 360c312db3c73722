//! Each part of the default has a name, by which it can be switched on or off under any method.

use serde_json::{Value, json};

use crate::testing::Study;
use crate::{Invalid, Problem};

/// A bowl with one result gone wrong, run until it is settled.
fn trace(strategy: Value, rounds: usize) -> Vec<Vec<f64>> {
    let float = |name: &str| json!({"name": name, "type": "float", "min": 0, "max": 1});
    let kind = json!({"name": "kind", "type": "categorical", "values": ["a", "b"]});
    let fields = json!({"parameters": [float("x"), float("z"), kind], "strategy": strategy});
    let mut count = 0;
    Study::new(0, fields).run(rounds, 3, |x| {
        count += 1;
        let ridge = (x[0] + x[1] - 0.9).powi(2) + 0.1 * (x[0] - x[1]).powi(2);
        vec![-ridge - 0.2 * x[2] - 3.0 * f64::from(count == 20)]
    })
}

fn kernel(best_of: &[&str], plus: &[&str]) -> Value {
    json!({"kernel": {"best_of": best_of, "plus": plus}})
}

fn adjustments_without(part: &str) -> Value {
    let all = ["noise_discount", "exploration_margin", "space_filling", "restarts"];
    json!({"adjustments": Vec::from_iter(all.into_iter().filter(|name| *name != part))})
}

fn weights_without(part: &str) -> Value {
    let all = ["optimum_prior", "spacing", "plateaus"];
    json!({"weights": Vec::from_iter(all.into_iter().filter(|name| *name != part))})
}

#[test]
fn the_parts_for_steps_and_for_other_hills_act_on_such_results() {
    let trace = |strategy: Value, f: fn(f64) -> f64| {
        Study::new(1, json!({"strategy": strategy})).run(40, 1, |x| vec![f(x[0])])
    };
    let steps = |x: f64| -(20.0 * (x - 0.3).abs()).floor();
    assert_ne!(trace(weights_without("plateaus"), steps), trace(json!({}), steps));
    let hills = |x: f64| (12.0 * x).sin() - 0.3 * x;
    assert_ne!(trace(adjustments_without("restarts"), hills), trace(json!({}), hills));
}

#[test]
fn leaving_any_part_out_changes_the_suggestions() {
    let (families, terms) =
        (["matern32", "matern52", "sheared_matern52"], ["quadratic", "ripples", "main_effects"]);
    let usual = trace(json!({}), 16);
    assert_eq!(
        trace(kernel(&["matern32", "sheared_matern52", "matern52", "matern32"], &terms), 16),
        usual
    );
    let without = |names: [&'static str; 3], at: usize| [&names[..at], &names[at + 1..]].concat();
    let kernels = (0..3).flat_map(|at| {
        [kernel(&without(families, at), &terms), kernel(&families, &without(terms, at))]
    });
    for strategy in kernels.chain([
        json!({"initial_layout": []}),
        adjustments_without("noise_discount"),
        adjustments_without("exploration_margin"),
        adjustments_without("space_filling"),
        weights_without("optimum_prior"),
        weights_without("spacing"),
        json!({"warp": "none"}),
        json!({"outliers": "keep"}),
    ]) {
        assert_ne!(trace(strategy.clone(), 16), usual, "{strategy}");
    }
}

#[test]
fn a_weight_reaches_every_acquisition() {
    let named =
        ["ei", "pi", "ucb", "thompson", "kg", "variance"].map(|name| json!({"acquisition": name}));
    for plain in named.into_iter().chain([json!({"batch": "qei"})]) {
        let mut weighted = plain.clone();
        weighted["weights"] = json!(["optimum_prior"]);
        assert_ne!(trace(weighted, 4), trace(plain.clone(), 4), "{plain}");
    }
}

#[test]
fn a_part_that_would_be_ignored_is_refused() {
    for (strategy, field) in [
        (json!({"acquisition": "ucb", "adjustments": ["noise_discount"]}), "adjustments"),
        (json!({"batch": "qei", "adjustments": ["exploration_margin"]}), "adjustments"),
        (json!({"model": "sparse", "outliers": "set_aside"}), "outliers"),
        (json!({"inference": "mcmc", "kernel": {"best_of": ["rbf"]}}), "kernel"),
        (json!({"kernel": {"best_of": []}}), "kernel.best_of"),
        (json!({"kernel": {"plus": ["ripples"]}}), "kernel"),
        (json!({"kernel": {"sum": [{"best_of": ["rbf"]}]}}), "kernel.sum[0]"),
    ] {
        let definition = json!({
            "parameters": [{"name": "x", "type": "float", "min": 0, "max": 1}],
            "objectives": [{"name": "y", "goal": "maximize"}],
            "strategy": strategy,
        });
        let refusal = Problem::new(&serde_json::from_value(definition).unwrap()).err();
        assert_eq!(refusal.map(|Invalid { path, .. }| path), Some(format!("strategy.{field}")));
    }
}
