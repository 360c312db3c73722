//! Cases in which a model is easily sure and wrong.

use serde_json::json;

use super::*;
use crate::insight::{Expectation, Forecast};

fn at(study: &Study, x: &[f64]) -> crate::Point {
    let named = x.iter().enumerate().map(|(k, x)| (format!("x{k}"), json!(x))).collect();
    study.problem.space().read_legal(&named).unwrap()
}

fn forecast(study: &Study, x: &[f64]) -> Forecast {
    insight(study).predict(&[at(study, x)]).remove(0)
}

fn expectation(study: &Study, x: &[f64]) -> Expectation {
    forecast(study, x).metrics[0].unwrap()
}

fn squared_distance(x: &[f64], centre: [f64; 3]) -> f64 {
    x.iter().zip(centre).map(|(x, centre)| (x - centre).powi(2)).sum()
}

#[test]
fn results_far_from_the_rest_are_predicted_as_measured() {
    for (seed, (diverged, broken)) in (0..8).zip([(2.3, -5.0), (1e30, 1e6)].into_iter().cycle()) {
        let objectives = json!([{"name": "y", "goal": "minimize"}]);
        let fields = json!({"objectives": objectives, "outcome_constraints": ["0 <= c <= 1"]});
        let (mut study, mut rng) = (Study::new(1, fields), Rng::seed_from_u64(seed));
        for x in (0..60).map(|i| f64::from(i) / 59.0) {
            let [a, b] = [0; 2].map(|_| 1e-4 * rng.random::<f64>());
            let values = if x < 0.85 { [0.1 + a, 1.0 - b] } else { [diverged, broken] };
            study.tell(at(&study, &[x]), values.to_vec());
        }
        let [sound, beyond] = [0.4, 0.95].map(|x| forecast(&study, &[x]));
        assert!((beyond.metrics[0].unwrap().mean / diverged - 1.0).abs() < 0.2);
        assert!((sound.metrics[0].unwrap().mean - 0.1).abs() < 1e-3);
        assert!(beyond.feasibility.unwrap() < 0.2, "{beyond:?}");
    }
}

/// How often the truth at the first recommendation is outside its interval.
fn misses(function: Function, count: usize, seeds: u64) -> usize {
    let is_missed = |&seed: &u64| {
        let mut study = function.study(seed);
        study.fill(count, function.noisy(1.0, seed));
        let point = study.history.finished()[&study.recommended()[0].0].point.clone();
        let interval = expectation(&study, point.values()).mean_interval;
        !interval.contains((function.at)(point.values()))
    };
    (0..seeds).filter(is_missed).count()
}

#[test]
fn a_lucky_result_is_not_recommended_as_real() {
    let at = |x: &[f64]| -squared_distance(x, [0.3, 0.6, 0.7]);
    let bowl = Function { name: "shallow bowl", dimension: 3, spread: 1.0, at };
    assert!(misses(bowl, 150, 20) <= 3);
}

#[test]
fn many_results_of_pure_noise_promise_nothing() {
    let noise = Function { name: "noise", dimension: 3, spread: 1.0, at: |_| 0.0 };
    for seed in 0..4 {
        let mut study = noise.study(seed);
        study.fill(2000, noise.noisy(1.0, seed));
        let forecasts = insight(&study).predict(&sample(&study, 100));
        let means = forecasts.iter().map(|forecast| forecast.metrics[0].unwrap().mean.abs());
        assert!(means.fold(0.0, f64::max) < 0.3);
        assert!(study.recommended()[0].1[0].unwrap().mean < 0.4);
    }
}

#[test]
fn many_replicates_count_as_their_mean_does() {
    let (mut study, mut measure) = (HARTMANN.study(0), HARTMANN.noisy(1.0, 0));
    let points = sample(&study, 30);
    let mut sums = [0.0; 30];
    for row in (0..3000).map(|i| i % 30) {
        let values = measure(points[row].values());
        sums[row] += values[0];
        study.tell(points[row].clone(), values);
    }
    for (forecast, sum) in insight(&study).predict(&points).iter().zip(sums) {
        // The standard error of each mean is 0.095.
        let Expectation { mean, sd, .. } = forecast.metrics[0].unwrap();
        assert!((mean - sum / 100.0).abs() < 0.2 && sd < 0.15, "{mean} ± {sd}, of {sum}");
    }
}

#[test]
fn predictions_far_from_the_results_stay_near_their_range() {
    let percent =
        |x: &[f64]| 100.0 / (1.0 + (40.0 * squared_distance(x, [0.7, 0.6, 0.4]) - 7.0).exp());
    for seed in 0..5 {
        let mut study = Study::new(3, json!({"seed": seed}));
        study.run(25, 1, |x| vec![percent(x)]);
        for forecast in insight(&study).predict(&sample(&study, 200)) {
            assert!((-20.0..120.0).contains(&forecast.metrics[0].unwrap().mean));
        }
    }
}
