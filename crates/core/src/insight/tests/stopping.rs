//! Advice: the settings, the gains and when to stop.

use serde_json::json;

use super::*;
use crate::insight::StopCause;

#[test]
fn stopping_when_advised_saves_trials_and_gives_up_little() {
    const BUDGET: usize = 100;
    let (mut runs, mut spent, mut hasty) = (0, 0, 0);
    for function in [BRANIN, HARTMANN, CAMEL, YIELD] {
        for seed in 0..5 {
            let (mut study, mut values, mut stop) = (function.study(seed), Vec::new(), BUDGET);
            for count in 1..=BUDGET {
                values.push((function.at)(&study.run(1, 1, function.noisy(0.0, seed))[0]));
                if stop == BUDGET && insight(&study).advise(None, false).stop.advised {
                    stop = count;
                }
            }
            let best = |count: usize| values[..count].iter().copied().fold(f64::MIN, f64::max);
            let lost = (best(BUDGET) - best(stop))
                / (best(BUDGET) - best(study.problem.plan().initial_trials.value));
            println!("{}: stopped at {stop}, gave up {:.3} %", function.name, 100.0 * lost);
            (runs, spent, hasty) = (runs + 1, spent + stop, hasty + usize::from(lost > 0.01));
        }
    }
    let saved = 1.0 - spent as f64 / (runs * BUDGET) as f64;
    println!(
        "saved {:.0} % of the budget; {hasty} of {runs} runs gave up more than 1 %",
        100.0 * saved
    );
    assert!(saved >= 0.3 && 10 * hasty <= runs);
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
    let best =
        study.models().baseline.iter().map(|known| known.utilities[0]).fold(f64::MIN, f64::max);
    let improvement = |forecast: &crate::insight::Forecast| {
        let estimate = forecast.metrics[0].unwrap();
        estimate.sd
            * crate::numerics::normal::log_excess((estimate.mean - best) / estimate.sd).0.exp()
    };
    let most = insight.predict(&points).iter().map(improvement).fold(0.0, f64::max);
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
