use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use super::ehvi::Ehvi;
use super::*;
use crate::Rng;
use crate::gp::Gaussian;
use crate::numerics::pareto;
use crate::space::Surface;
use crate::testing::{Study, assert_gradient, context};

fn metrics(x: &[f64]) -> Vec<f64> {
    vec![
        (4.0 * x[0]).sin() - (3.0 * x[1]).exp() / 9.0,
        (5.0 * x[1]).cos() + x[0],
        (7.0 * x[0] * x[1]).sin(),
    ]
}

/// Few and noisy results, so that beliefs are wide. Trials fail in one corner.
fn study(fields: Value) -> Study {
    let (mut study, mut rng) = (Study::new(2, fields), Rng::seed_from_u64(0));
    let count = study.problem.metrics().len();
    study.fill(12, |x| {
        metrics(x)
            .iter()
            .take(if x[0] + x[1] > 1.5 { 0 } else { count })
            .map(|y| y + 0.3 * rng.random::<f64>())
            .collect()
    });
    study
}

fn several_objectives() -> Value {
    json!([
        {"name": "a", "goal": "maximize", "threshold": -2},
        {"name": "b", "goal": "minimize", "threshold": 2},
        {"name": "c", "goal": "match", "target": 0.4, "threshold": 2}
    ])
}

#[test]
fn every_acquisition_has_its_gradient_and_one_value() {
    let cases = [
        json!({}),
        json!({"strategy": {"acquisition": "pi"}}),
        json!({"strategy": {"acquisition": "ucb"}}),
        json!({"strategy": {"acquisition": "variance"}}),
        json!({"outcome_constraints": ["b <= 0.8", "0.1 <= c <= 0.9"]}),
        json!({"objectives": [{"name": "y", "goal": "match", "target": 0.2}]}),
        json!({"objectives": several_objectives()}),
    ];
    for fields in cases {
        let (study, pending) = (study(fields), [vec![0.3, 0.4]]);
        let mut models = study.models();
        models.fantasize(vec![0.8, 0.1], false);
        let mut surface = context(&models, &pending).acquisition(&mut Rng::seed_from_u64(0));
        for x in [[0.35, 0.42], [0.05, 0.6], [0.7, 0.7]] {
            let (mut gradient, mut screened) = ([0.0; 2], [0.0]);
            let value = surface.value_and_gradient(&x, &mut gradient);
            surface.values(&x, &mut screened);
            assert!(value.is_finite() && (value - screened[0]).abs() < 1e-6 * (1.0 + value.abs()));
            assert_gradient(|x| surface.value_and_gradient(x, &mut [0.0; 2]), &x, &gradient, 0..2);
        }
    }
}

#[test]
fn each_detour_has_its_gradient() {
    let mut study = Study::new(2, json!({}));
    study.fill(40, |x| vec![(12.0 * x[0]).sin() + (9.0 * x[1]).sin() + 0.1 * x[0]]);
    let models = study.models();
    let hill = detour::Hill::most_promising(&models).unwrap();
    for detour in [Detour::Gap, Detour::Hill(hill)] {
        let mut surface =
            context(&models, &[]).acquisition_on(Some(detour), &mut Rng::seed_from_u64(0));
        for x in [[0.35, 0.42], [0.05, 0.6], [0.7, 0.7]] {
            let mut gradient = [0.0; 2];
            surface.value_and_gradient(&x, &mut gradient);
            assert_gradient(|x| surface.value_and_gradient(x, &mut [0.0; 2]), &x, &gradient, 0..2);
        }
    }
}

#[test]
fn scores_agree_with_numerical_integration() {
    let belief = Gaussian { mean: 0.3, sd: 0.7 };
    let mean_of = |f: &dyn Fn(f64) -> f64| {
        let grid = (0..200_000).map(|i| (f64::from(i) + 0.5) * 1e-4 - 10.0);
        grid.map(|z| 1e-4 * crate::numerics::normal::pdf(z) * f(belief.mean + z * belief.sd))
            .sum::<f64>()
            .ln()
    };
    assert!((scores::log_ei(belief, 1.0).value - mean_of(&|y| (y - 1.0).max(0.0))).abs() < 1e-6);
    for (low, high) in
        [(1.0, f64::INFINITY), (f64::NEG_INFINITY, -0.4), (-0.4, 1.7), (2.4, 3.1), (-2.5, -1.8)]
    {
        let direct = mean_of(&|y| f64::from(low < y && y < high));
        assert!(
            (scores::log_within(belief, low, high).value - direct).abs() < 1e-6,
            "{low}..{high}"
        );
    }
}

#[test]
fn hypervolume_improvement_agrees_with_sampling() {
    let study = study(json!({"objectives": several_objectives()}));
    let (models, mut rng) = (study.models(), Rng::seed_from_u64(1));
    let front: Vec<Vec<f64>> = models.feasible().map(|known| known.utilities.clone()).collect();
    let reference = crate::study::reference(&study.problem, &[0, 1, 2], &front);
    let fits: Vec<_> =
        models.metrics.iter().flatten().map(|ensemble| &ensemble.members[0].fit).collect();
    let unit: f64 =
        fits.iter().zip(&reference).map(|(fit, level)| fit.warp.stretch(*level)).product();
    let before = pareto::hypervolume(&front, &reference);
    for x in [[0.3, 0.05], [0.1, 0.6]] {
        let beliefs: Vec<Gaussian> =
            fits.iter().map(|fit| fit.posterior.predictor().belief(&x)).collect();
        let mut draw = |j: usize| {
            let value = fits[j]
                .warp
                .inverse(beliefs[j].mean + beliefs[j].sd * rng.sample::<f64, _>(StandardNormal));
            study.problem.objectives()[j].utility(study.problem.sign(j) * value)
        };
        let gain = |_| {
            pareto::hypervolume(
                &[&front[..], &[(0..3).map(&mut draw).collect()]].concat(),
                &reference,
            ) - before
        };
        let sampled = (0..5000).map(gain).sum::<f64>() / 5000.0;
        let exact = unit * Ehvi::new(&models, &front).add_gradient(&x, &mut [0.0; 2]).exp();
        assert!((exact / sampled - 1.0).abs() < 0.1, "{exact} against {sampled}");
    }
}
