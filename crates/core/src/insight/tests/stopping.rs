//! Advice: the settings, the gains and when to stop.

use serde_json::json;

use super::*;
use crate::insight::{Advice, StopCause};

/// Runs until a stop is advised, asking after every fifth trial. Returns the trials spent and the best value.
fn obey(study: &mut Study, budget: usize, at: impl Fn(&[f64]) -> f64) -> (usize, f64) {
    let mut values = Vec::new();
    while values.len() < budget && !insight(study).advise(None, false).stop.advised {
        values.extend(study.run(5, 1, |x| vec![at(x)]).iter().map(|x| at(x)));
    }
    (values.len(), values.into_iter().fold(f64::MIN, f64::max))
}

fn bowl(x: &[f64]) -> f64 {
    x.iter().zip(1..).map(|(x, k)| -f64::from(k) * (x - 0.2 - 0.1 * f64::from(k)).powi(2)).sum()
}

#[test]
fn stopping_when_advised_saves_a_third_of_the_budget_on_smooth_slopes() {
    const BUDGET: usize = 100;
    let bowls = [2, 3, 5].map(|dimension| (Function { dimension, at: bowl, ..CAMEL }, 0.0));
    for (function, optimum) in bowls.into_iter().chain([(BRANIN, -0.3979), (CAMEL, 1.0316)]) {
        let mut spent = 0;
        for seed in 0..3 {
            let (count, best) = obey(&mut function.study(seed), BUDGET, function.at);
            assert!(optimum - best < 0.005 * function.spread, "{best} after {count}");
            spent += count;
        }
        println!("{} parameters: stopped after {} trials", function.dimension, spent / 3);
        assert!(spent <= 2 * BUDGET);
    }
}

#[test]
fn a_study_does_not_converge_on_the_lesser_of_two_hills() {
    let hill = |x: &[f64], centre: [f64; 3], width: f64| {
        (-0.5 * crate::space::squared_distance(x, &centre) / (width * width)).exp()
    };
    let ends_on_the_lesser = |seed: &u64| {
        // In opposite octants.
        let side = |k: usize| if seed >> k & 1 == 0 { 1.0 } else { -1.0 };
        let [wide, narrow] = [0.12, -0.27].map(|out| [0, 1, 2].map(|k| 0.5 + out * side(k)));
        let at = |x: &[f64]| (2.0 * hill(x, wide, 0.28)).max(3.0 * hill(x, narrow, 0.14));
        let (count, best) = obey(&mut Study::new(3, json!({"seed": seed})), 80, at);
        count < 80 && best < 2.5
    };
    assert!((0..8).filter(ends_on_the_lesser).count() <= 1);
}

#[test]
fn convergence_needs_the_space_to_be_covered_and_says_what_is_not_ruled_out() {
    let mut study = Study::new(2, json!({}));
    for point in sample(&study, 160).into_iter().filter(|point| point.values()[0] < 0.5) {
        let value = bowl(point.values());
        study.tell(point, vec![value]);
    }
    let advice = insight(&study).advise(Some(0.05), false);
    assert!(advice.coverage.unwrap().gap > 0.25 && advice.gain.regret_bound.unwrap() > 0.5);
    assert!(!advice.stop.advised && advice.stop.reason.contains("could hide a better peak"));

    study.fill(32, |x| vec![bowl(x)]);
    let advice = insight(&study).advise(Some(0.05), false);
    assert_eq!(advice.stop.cause, Some(StopCause::Converged));
    assert!(advice.stop.reason.ends_with("% of the space is not ruled out."), "{advice:?}");
}

#[test]
fn the_gap_is_the_volume_that_random_trials_leave_in_any_dimension() {
    for dimension in [1, 3, 6] {
        let mut study = Study::new(dimension, json!({"seed": 1}));
        for point in sample(&study, 60) {
            study.tell(point, Vec::new());
        }
        // All 60 miss a region of this size one time in ten.
        let expected = 1.0 - 0.1f64.powf(1.0 / 60.0);
        let gap = insight(&study).advise(None, false).coverage.unwrap().gap;
        assert!((0.6..1.6).contains(&(gap / expected)), "{gap} in {dimension}");
    }
}

#[test]
fn the_bound_reaches_a_far_corner() {
    let plane =
        |x: &[f64]| -> f64 { x.iter().zip([1.0, -0.7].iter().cycle()).map(|(x, w)| w * x).sum() };
    let mut study = Study::new(20, json!({}));
    study.fill(150, |x| vec![plane(x)]);
    let insight = insight(&study);
    let left = 10.0 - insight.results(0).map(|(_, value)| value).fold(f64::MIN, f64::max);
    let bound = insight.advise(None, false).gain.regret_bound.unwrap();
    assert!((0.9..2.0).contains(&(bound / left)), "{bound} of {left}");
    assert!(insight.remaining(0).unwrap().at_most > 0.9 * left);
}

#[test]
fn one_odd_result_does_not_inflate_the_gain_in_hypervolume() {
    let objectives =
        ["a", "b"].map(|name| json!({"name": name, "goal": "maximize", "threshold": 0}));
    let measure = |x: &[f64]| {
        [0.2, 0.8].map(|peak| 100.0 - 90.0 * (x[0] - peak).powi(2) - 40.0 * (x[1] - 0.4).powi(2))
    };
    for factor in [100.0, 37.0, 3.0, -500.0] {
        let mut study = Study::new(2, json!({"objectives": objectives}));
        study.run(20, 1, |x| measure(x).to_vec());
        let before = insight(&study).advise(None, false).gain;
        study.run(1, 1, |x| vec![factor * measure(x)[0], measure(x)[1]]);
        let Advice { gain, stop, .. } = insight(&study).advise(None, false);
        assert!(gain.expected.unwrap() < 3.0 * before.expected.unwrap(), "{before:?} to {gain:?}");
        assert!(gain.regret_bound.unwrap() < 1e4, "{gain:?}");
        assert!(!stop.advised && stop.reason.contains("odd result of trial 21"), "{stop:?}");
    }
}

#[test]
fn min_gain_decides_and_pure_noise_never_converges() {
    let mut study = HARTMANN.study(1);
    study.run(14, 1, HARTMANN.noisy(0.0, 0));
    let advice = insight(&study).advise(None, false);
    let (expected, bound) = (advice.gain.expected.unwrap(), advice.gain.regret_bound.unwrap());
    assert!(!advice.stop.advised && 0.0 < expected && expected < bound);
    assert_eq!(
        insight(&study).advise(Some(1.01 * bound), false).stop.cause,
        Some(StopCause::Converged)
    );
    assert!(!insight(&study).advise(Some(0.99 * bound), false).stop.advised);

    let mut study = HARTMANN.study(1);
    study.fill(100, HARTMANN.noisy(100.0, 0));
    assert!(!insight(&study).advise(None, false).stop.advised);
}

#[test]
fn the_expected_gain_of_the_last_trial_is_its_expected_improvement() {
    let mut study = Study::new(1, json!({"budget": 7}));
    study.fill(6, |x| vec![(7.0 * x[0]).sin()]);
    let (insight, points) = (insight(&study), sample(&study, 500));
    let models = study.models();
    let best = models.baseline.iter().map(|known| known.utilities[0]).fold(f64::MIN, f64::max);
    let improvement = |point: &crate::Point| {
        let features = crate::space::features_of(study.problem.space(), point);
        let estimate = models.predict(&features)[0].unwrap();
        estimate.sd
            * crate::numerics::normal::log_excess((estimate.mean - best) / estimate.sd).0.exp()
    };
    let most = points.iter().map(improvement).fold(0.0, f64::max);
    let gain = insight.advise(None, false).gain;
    assert!(
        gain.horizon == 1 && (0.6..1.5).contains(&(gain.expected.unwrap() / most)),
        "{gain:?} against {most}"
    );
}

#[test]
fn with_several_objectives_the_gain_is_in_hypervolume() {
    let objectives = json!([{"name": "a", "goal": "minimize", "threshold": 1}, {"name": "b", "goal": "minimize", "threshold": 1}]);
    let mut study = Study::new(2, json!({"objectives": objectives}));
    let measure = |x: &[f64]| vec![x[0], 1.0 - x[0] + (x[1] - 0.3).powi(2)];
    study.run(30, 1, measure);
    // The whole front encloses a half.
    let regret = 0.5 - crate::best(&study.problem, &study.history).hypervolume.unwrap();
    let gain = insight(&study).advise(None, false).gain;
    assert!(
        (0.5 * regret..4.0 * regret).contains(&gain.regret_bound.unwrap()),
        "{gain:?} against {regret}"
    );
    assert!(gain.so_far.unwrap() > 0.05 && (0.0..regret).contains(&gain.expected.unwrap()));
}

#[test]
fn the_budget_and_the_space_end_a_study() {
    let mut study = Study::new(2, json!({"budget": 6}));
    study.run(6, 1, BRANIN.noisy(0.0, 0));
    assert_eq!(insight(&study).advise(None, false).stop.cause, Some(StopCause::BudgetReached));
    let mut study =
        Study::new(0, json!({"parameters": [{"name": "n", "type": "int", "min": 1, "max": 3}]}));
    for cause in [None, None, Some(StopCause::SpaceExhausted)] {
        study.run(1, 1, |x| vec![x[0]]);
        assert_eq!(insight(&study).advise(None, false).stop.cause, cause);
    }
}

#[test]
fn the_settings_are_those_of_the_plan_before_any_result() {
    let strategy = json!({"kappa": {"from": 3, "to": 0.5}, "kernel": "rbf", "initial_trials": 7});
    let study = Study::new(
        3,
        json!({"budget": 40, "strategy": strategy, "outcome_constraints": ["mass <= 2"]}),
    );
    let advice = json!(insight(&study).advise(None, true));
    let value = |name: &str| advice["settings"][name]["value"].clone();
    let values =
        ["acquisition", "kappa", "kernel", "initial_trials", "batch_size", "xi"].map(value);
    assert_eq!(json!(values), json!(["ucb", {"from": 3.0, "to": 0.5}, "rbf", 7, 7, null]));
    assert_eq!(value("constraints"), json!(["exact_rules", "probability_of_feasibility"]));
    assert_eq!(
        advice["stop"],
        json!({"advised": false, "cause": null, "reason": "There is no result yet."})
    );
}
