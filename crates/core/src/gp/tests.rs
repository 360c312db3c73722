use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use serde::Deserialize;

use super::*;
use crate::Rng;
use crate::testing::assert_gradient;

#[derive(Deserialize)]
struct Reference {
    shape: String,
    x: Vec<f64>,
    y: Vec<f64>,
    scales: Vec<f64>,
    variance: f64,
    noise: f64,
    queries: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
    log_likelihood: f64,
}

/// Its variance is at `first` in θ, and its weights follow. Coordinate 3 is a category.
fn stationary(shape: Shape, coordinates: &[usize], first: usize, has_category: bool) -> Kernel {
    let axis = |(i, &coordinate): (usize, &usize)| Axis {
        coordinate,
        categorical: has_category && coordinate == 3,
        weight: first + 1 + i,
    };
    Kernel::Stationary(Stationary {
        shape,
        axes: coordinates.iter().enumerate().map(axis).collect(),
        variance: first,
    })
}

#[test]
fn posterior_and_likelihood_agree_with_scikit_learn() {
    let cases: Vec<Reference> =
        serde_json::from_str(include_str!("../../fixtures/scikit_learn.json")).unwrap();
    assert_eq!(cases.len(), 9);
    for case in cases {
        let shape = match case.shape.as_str() {
            "rbf" => Shape::Rbf,
            "matern32" => Shape::Matern32,
            _ => Shape::Matern52,
        };
        let width = case.scales.len();
        let mut theta = vec![case.noise.ln(), 0.0, case.variance.ln()];
        theta.extend(case.scales.iter().map(|scale| -2.0 * scale.ln()));
        let kernel = stationary(shape, &Vec::from_iter(0..width), 2, false);
        let model = Arc::new(GpPrior {
            kernel,
            map: None,
            hypers: theta.iter().copied().map(Hyperparameter::fixed).collect(),
        });
        let data = Data::new(width, case.x, &case.y, &[], Focus::Best).unwrap();
        let fit = MarginalLikelihood::new(&model, &data).into_fit(&theta).unwrap();
        let standardised = fit.log_likelihood - OutcomeTransform::apply(&data, 0.0).log_jacobian;
        assert!(
            (standardised - case.log_likelihood).abs() < 1e-8,
            "{standardised} {}",
            case.log_likelihood
        );
        let (mut predictor, mut together) = (fit.posterior.predictor(), [Gaussian::default(); 5]);
        predictor.beliefs(&case.queries, &mut together);
        for (i, query) in case.queries.chunks(width).enumerate() {
            for belief in [together[i], predictor.belief(query)] {
                assert!((belief.mean - case.means[i]).abs() < 1e-8);
                assert!((belief.sd.powi(2) - case.variances[i]).abs() < 1e-8);
            }
        }
    }
}

/// Three numbers and a category.
fn point(rng: &mut Rng) -> [f64; 4] {
    [rng.random(), rng.random(), rng.random(), f64::from(rng.random_range(0..3))]
}

fn data(count: usize) -> Data {
    let mut rng = Rng::seed_from_u64(1);
    let points: Vec<[f64; 4]> = (0..count).map(|_| point(&mut rng)).collect();
    let values: Vec<f64> =
        points.iter().map(|x| -((3.0 * x[0]).sin() + x[1] * x[2] + 0.3 * x[3]).exp()).collect();
    let errors: Vec<f64> = (0..count).map(|i| if i % 3 == 0 { 0.2 } else { f64::NAN }).collect();
    Data::new(4, points.concat(), &values, &errors, Focus::Best).unwrap()
}

/// Every kind of leaf, combinator, map and prior, each with arbitrary hyperparameters.
fn models() -> Vec<(Arc<GpPrior>, Vec<f64>)> {
    let all = |shape| stationary(shape, &[0, 1, 2, 3], 2, true);
    let trend =
        || Kernel::Quadratic(Quadratic { coordinates: vec![0, 1, 2], variances: [7, 8, 9, 10] });
    let product = Kernel::Product(vec![
        trend(),
        Kernel::Sum(vec![all(Shape::Rbf), stationary(Shape::Matern32, &[1, 3], 11, true)]),
    ]);
    let shear: Box<dyn InputTransform> =
        Box::new(LinearInputTransform { width: 4, coordinates: vec![0, 1, 2], first: 11 });
    let structures = [
        (all(Shape::Rbf), None),
        (all(Shape::Matern32), None),
        (all(Shape::Matern52), None),
        (product, None),
        (Kernel::Sum(vec![all(Shape::Matern52), trend()]), Some(shear)),
    ];
    let mut rng = Rng::seed_from_u64(2);
    let build = |(kernel, map)| {
        let mut hypers = vec![Hyperparameter::normal(0.3, 2.0).within(-20.0, 20.0); 17];
        hypers[3].prior = Hyperprior::Near { centre: 16, offset: 0.4, spread: 0.7 };
        let mut theta: Vec<f64> = (0..17).map(|_| rng.random_range(-0.7..0.9)).collect();
        theta[GpPrior::NOISE] = -4.0;
        (Arc::new(GpPrior { kernel, map, hypers }), theta)
    };
    structures.into_iter().map(build).collect()
}

#[test]
fn the_evidence_gradient_agrees_with_finite_differences() {
    let data = data(21);
    for (model, theta) in models() {
        let mut evidence = MarginalLikelihood::new(&model, &data);
        let mut evaluate = |theta: &[f64], gradient: &mut [f64]| {
            evidence.log_likelihood(theta, gradient) + model.log_prior(theta, gradient)
        };
        let mut gradient = vec![0.0; theta.len()];
        evaluate(&theta, &mut gradient);
        assert_gradient(|theta| evaluate(theta, &mut [0.0; 17]), &theta, &gradient, 0..theta.len());
    }
}

#[test]
fn prediction_gradients_agree_with_finite_differences() {
    let (data, x) = (data(21), [0.3, 0.9, 0.55, 1.0]);
    for (model, theta) in models() {
        let fit = MarginalLikelihood::new(&model, &data).into_fit(&theta).unwrap();
        let (mut predictor, mut gradient) = (fit.posterior.predictor(), [0.0; 4]);
        predictor.belief(&x);
        predictor.vjp(&x, 0.7, -1.3, &mut gradient);
        let combined = |x: &[f64]| {
            let belief = predictor.belief(x);
            0.7 * belief.mean - 1.3 * belief.sd
        };
        assert_gradient(combined, &x, &gradient, 0..3);
    }
}

#[test]
fn conditioning_agrees_with_the_textbook_update() {
    // Adding a result y at p moves the mean at x by c(x, p)(y − m(p))/v and lowers the variance by
    // c(x, p)²/v. Both give c, and the order of two results must not matter.
    let (data, mut rng) = (data(16), Rng::seed_from_u64(3));
    for (model, theta) in models() {
        let before = MarginalLikelihood::new(&model, &data).into_fit(&theta).unwrap().posterior;
        let [p, q, x] = [(); 3].map(|()| point(&mut rng));
        let (mut one, mut other) = (before.clone(), before.clone());
        let at_p = one.condition(&p, Some(2.0), 0.01);
        let (old, new, v) =
            (before.predictor().belief(&x), one.predictor().belief(&x), at_p.sd.powi(2) + 0.01);
        let covariance = (new.mean - old.mean) * v / (2.0 - at_p.mean);
        assert!((old.sd.powi(2) - new.sd.powi(2) - covariance.powi(2) / v).abs() < 1e-8);
        one.condition(&q, Some(-1.0), 0.01);
        other.condition(&q, Some(-1.0), 0.01);
        other.condition(&p, Some(2.0), 0.01);
        let (one, other) = (one.predictor().belief(&x), other.predictor().belief(&x));
        assert!((one.mean - other.mean).abs() < 1e-8 && (one.sd - other.sd).abs() < 1e-8);
    }
}

#[test]
fn an_extended_factor_agrees_with_a_fresh_one() {
    let (mut data, x) = (data(30), [0.3, 0.9, 0.55, 1.0]);
    data.errors.fill(0.0);
    let first = data.subset(&Vec::from_iter(0..6));
    for (model, theta) in models() {
        let fresh = MarginalLikelihood::new(&model, &data).into_fit(&theta).unwrap();
        let mut extended =
            MarginalLikelihood::new(&model, &first).into_fit(&theta).unwrap().posterior;
        for i in 6..30 {
            extended.condition(data.row(i), None, fresh.noise);
        }
        assert!(
            (extended.predictor().belief(&x).sd - fresh.posterior.predictor().belief(&x).sd).abs()
                < 1e-7
        );
        assert!((extended.leave_one_out(9).sd - fresh.posterior.leave_one_out(9).sd).abs() < 1e-7);
        assert!((fresh.fitted[4] - fresh.posterior.predictor().mean(data.row(4))).abs() < 1e-8);
    }
}
