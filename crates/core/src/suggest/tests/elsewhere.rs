//! When results teach nothing more where the search is, it must look elsewhere.

use std::collections::HashSet;

use serde_json::Value;

use super::*;

const SEEDS: u64 = 8;

/// On how many seeds a run enters a ball at a random place. `results` gets the point, how deep in
/// the ball it is from 0 to 1, and a faint noise.
fn finds(fields: &Value, trials: usize, results: impl Fn(&[f64], f64, f64) -> Vec<f64>) -> usize {
    let run = |seed: &u64| {
        let (mut fields, mut rng) = (fields.clone(), Rng::seed_from_u64(*seed));
        fields["seed"] = json!(seed);
        let centre = [0; 2]
            .map(|_| 0.5 + rng.random_range(0.2..0.4) * rng.random_range(-1.0..1.0f64).signum());
        let depth = |x: &[f64]| (1.0 - squared_distance(x, &centre).sqrt() / 0.12).max(0.0);
        let points = Study::new(2, fields)
            .run(trials, 1, |x| results(x, depth(x), 1e-3 * rng.sample::<f64, _>(StandardNormal)));
        best_of(&points, depth) > 0.0
    };
    (0..SEEDS).filter(run).count()
}

#[test]
fn a_check_that_has_never_passed_is_not_taken_to_pass() {
    for strategy in [json!({}), json!({"acquisition": "ucb"}), json!({"batch": "qei"})] {
        let fields = json!({"outcome_constraints": ["passes >= 1"], "strategy": strategy});
        let found = finds(&fields, 40, |x, depth, _| vec![x[0] + x[1], f64::from(depth > 0.0)]);
        assert!(found >= 7, "{strategy}: {found}");
    }
}

#[test]
fn a_constrained_metric_that_is_only_noise_does_not_lead_the_search() {
    let fields = json!({"outcome_constraints": ["signal >= 0.5"]});
    let found = finds(&fields, 60, |x, depth, noise| vec![x[0], f64::from(depth > 0.0) + noise]);
    assert!(found >= 7, "{found}");
}

#[test]
fn a_constant_objective_among_several_is_still_sought() {
    let objectives =
        json!([{"name": "yield", "goal": "maximize"}, {"name": "cost", "goal": "minimize"}]);
    let found =
        finds(&json!({"objectives": objectives}), 70, |x, depth, _| vec![depth, x[0] + x[1]]);
    assert!(found >= 7, "{found}");
}

#[test]
fn faint_noise_on_a_plain_does_not_hold_the_search() {
    let found = finds(&json!({}), 60, |_, depth, noise| vec![depth + noise]);
    assert!(found >= 7, "{found}");
}

#[test]
fn a_search_in_which_everything_has_failed_goes_on_looking() {
    let found = finds(&json!({}), 50, |_, depth, _| if depth > 0.0 { vec![depth] } else { vec![] });
    assert!(found >= 7, "{found}");
}

#[test]
fn results_that_come_in_steps_are_not_measured_over_and_over() {
    let mut cells = 0;
    for seed in 0..SEEDS {
        let cell = |x: &[f64]| x.iter().fold(seed, |code, x| 8 * code + (7.99 * x) as u64);
        let points = Study::new(2, json!({"seed": seed}))
            .run(40, 1, |x| vec![Rng::seed_from_u64(cell(x)).random::<f64>().powi(4)]);
        cells += points.iter().map(|x| cell(x)).collect::<HashSet<_>>().len();
    }
    assert!(cells >= 22 * SEEDS as usize, "{cells}");
}

#[test]
fn a_narrow_hill_beside_a_wide_and_lower_one_is_climbed() {
    let hill = |x: &[f64], top: [f64; 3], width: f64| {
        (-0.5 * squared_distance(x, &top) / (width * width)).exp()
    };
    let f = |x: &[f64]| (0.7 * hill(x, [0.4, 0.6, 0.4], 0.3)).max(hill(x, [0.8, 0.2, 0.7], 0.12));
    let climbs = |seed: &u64| {
        best_of(&Study::new(3, json!({"seed": seed})).run(90, 1, |x| vec![f(x)]), f) > 0.9
    };
    let climbed = (0..SEEDS).filter(climbs).count();
    assert!(climbed >= 5, "{climbed}");
}

#[test]
fn a_settled_peak_is_left_however_large_the_study() {
    let mut study = Study::new(2, json!({}));
    study.fill(330, |x| vec![bowl(x)]);
    let points = study.run(28, 1, |x| vec![bowl(x)]);
    let away = points[16..].iter().filter(|x| bowl(x) < -0.01).count();
    assert!((3..=9).contains(&away), "{away} of 12");
}
