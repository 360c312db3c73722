//! Pathwise draws, and the models that sum up many results, at fixed hyperparameters.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};

use super::{normal, root_mean_square, uniform};
use crate::Rng;
use crate::gp::*;
use crate::numerics::{dot, mean};
use crate::testing::assert_gradient;

/// Three numbers and a category.
fn point(rng: &mut Rng) -> Vec<f64> {
    [uniform(3, rng), vec![f64::from(rng.random_range(0..3))]].concat()
}

fn truth(x: &[f64]) -> f64 {
    (3.0 * x[0]).sin() + x[1] * x[2] + 0.3 * x[3]
}

/// Every third result states an error of its own.
fn data(count: usize, noise: f64) -> Data {
    let mut rng = Rng::seed_from_u64(1);
    let points: Vec<Vec<f64>> = (0..count).map(|_| point(&mut rng)).collect();
    let errors: Vec<f64> = (0..count).map(|i| if i % 3 == 0 { noise } else { 0.0 }).collect();
    let measure = |(x, error): (&Vec<f64>, &f64)| truth(x) + noise.hypot(*error) * normal(&mut rng);
    let values: Vec<f64> = points.iter().zip(&errors).map(measure).collect();
    Data::new(4, points.concat(), &values, &errors, Focus::Target(0.0)).unwrap()
}

/// Every kind of leaf and combinator, and an input map.
fn models() -> Vec<(Arc<GpPrior>, Vec<f64>)> {
    let stationary = |shape, coordinates: &[usize]| {
        let axis = |&k: &usize| Axis { coordinate: k, categorical: k == 3, weight: 3 + k };
        Kernel::Stationary(Stationary {
            shape,
            axes: coordinates.iter().map(axis).collect(),
            variance: 2,
        })
    };
    let all = |shape| stationary(shape, &[0, 1, 2, 3]);
    let trend =
        || Kernel::Quadratic(Quadratic { coordinates: vec![0, 1, 2], variances: [7, 8, 9, 10] });
    let inner = Kernel::Sum(vec![all(Shape::Rbf), stationary(Shape::Matern32, &[1, 3])]);
    let shear: Box<dyn InputTransform> =
        Box::new(LinearInputTransform { width: 4, coordinates: vec![0, 1, 2], first: 11 });
    let structures = [
        (all(Shape::Rbf), None),
        (all(Shape::Matern32), None),
        (Kernel::Product(vec![trend(), inner]), None),
        (Kernel::Sum(vec![all(Shape::Matern52), trend()]), Some(shear)),
    ];
    let mut theta = vec![-3.0, 0.0, 0.3, 1.2, 0.4, 0.0, -0.8, -1.0, -0.4, -0.7, -0.2];
    theta.extend([0.3, -0.2, 0.5, 0.1, -0.4, 0.2]);
    let hypers: Vec<Hyperparameter> = theta.iter().copied().map(Hyperparameter::fixed).collect();
    let build =
        |(kernel, map)| (Arc::new(GpPrior { kernel, map, hypers: hypers.clone() }), theta.clone());
    structures.into_iter().map(build).collect()
}

fn exact(model: &Arc<GpPrior>, theta: &[f64], data: &Data) -> FittedGp {
    MarginalLikelihood::new(model, data).into_fit(theta).unwrap()
}

fn sampled(model: &Arc<GpPrior>, theta: &[f64], data: &Data) -> FittedGp {
    exact(model, theta, &data.subset(&Vec::from_iter(0..data.count().min(600))))
}

fn sparse(model: &Arc<GpPrior>, theta: &[f64], data: &Data) -> FittedGp {
    fit_sparse(&sampled(model, theta, data), data, crate::gp::MOST_INDUCING, &|| false).unwrap()
}

fn random_features(model: &Arc<GpPrior>, theta: &[f64], data: &Data) -> FittedGp {
    fit_random_features(&sampled(model, theta, data), data, &mut Rng::seed_from_u64(0), &|| false)
        .unwrap()
}

/// Two of them lie near the pending point, one in its category, and the last is outside the data.
const PROBES: [[f64; 4]; 3] = [[0.3, 0.9, 0.5, 1.0], [0.4, 0.8, 0.6, 2.0], [1.3, -0.2, 1.2, 7.0]];

fn assert_draws_follow(mut posterior: Posterior, draws: usize) {
    posterior.condition(&[0.35, 0.9, 0.5, 1.0], Some(1.5), 0.05);
    let (mut rng, mut joint) = (Rng::seed_from_u64(4), posterior.joint());
    let mut values = vec![Vec::new(); PROBES.len()];
    for _ in 0..draws {
        let mut path = posterior.path(&mut rng);
        values.iter_mut().zip(&PROBES).for_each(|(values, x)| values.push(path.value(x)));
    }
    let (error, mut sds) = ((draws as f64).sqrt().recip(), Vec::new());
    for (i, x) in PROBES.iter().enumerate() {
        let Gaussian { mean: centre, sd } = joint.belief(x);
        values[i].iter_mut().for_each(|value| *value = (*value - centre) / sd);
        sds.push(sd);
        assert!(mean(&values[i]).abs() < 4.0 * error, "the mean at {x:?}");
        for j in 0..=i {
            let known = if j == i { 1.0 } else { joint.covariances[j] / (sd * sds[j]) };
            let found = dot(&values[i], &values[j]) / draws as f64;
            assert!((found - known).abs() < 5.5 * error, "{found} is not {known} at {i}, {j}");
        }
        joint.anchor();
    }
}

#[test]
fn pathwise_draws_have_the_mean_and_covariance_of_the_posterior() {
    for (model, theta) in models() {
        assert_draws_follow(exact(&model, &theta, &data(6, 0.1)).posterior, 1500);
    }
    let ((model, theta), data) = (models().remove(3), data(600, 0.1));
    assert_draws_follow(sparse(&model, &theta, &data).posterior, 400);
    assert_draws_follow(random_features(&model, &theta, &data).posterior, 400);
}

#[test]
fn draws_and_joint_beliefs_have_their_gradients() {
    let (data, x) = (data(20, 0.1), PROBES[0]);
    for (model, theta) in models() {
        for fit in [exact, sparse, random_features].map(|fit| fit(&model, &theta, &data)) {
            let (mut path, mut gradient) =
                (fit.posterior.path(&mut Rng::seed_from_u64(0)), [0.0; 4]);
            path.value(&x);
            path.vjp(&x, -2.0, &mut gradient);
            assert_gradient(|x| -2.0 * path.value(x), &x, &gradient, 0..3);

            let (mut joint, mut gradient) = (fit.posterior.joint(), [0.0; 4]);
            for anchor in &PROBES[1..] {
                joint.belief(anchor);
                joint.anchor();
            }
            let pull = [0.8, -0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
            joint.belief(&x);
            joint.vjp(&x, (0.7, -1.3), &pull, &mut gradient);
            let combined = |x: &[f64]| {
                let belief = joint.belief(x);
                0.7 * belief.mean - 1.3 * belief.sd + dot(&pull, &joint.covariances)
            };
            assert_gradient(combined, &x, &gradient, 0..3);
        }
    }
}

#[test]
fn a_sparse_model_with_all_points_inducing_is_the_exact_one() {
    let data = data(40, 0.1);
    let alike = |a: Gaussian, b: Gaussian| (a.mean - b.mean).abs().max((a.sd - b.sd).abs()) < 1e-4;
    for (model, theta) in models() {
        let (exact, sparse) = (exact(&model, &theta, &data), sparse(&model, &theta, &data));
        assert!((exact.log_likelihood - sparse.log_likelihood).abs() < 1e-3);
        for x in &PROBES {
            assert!(alike(
                exact.posterior.predictor().belief(x),
                sparse.posterior.predictor().belief(x)
            ));
        }
        for i in 0..data.count() {
            assert!(alike(exact.posterior.leave_one_out(i), sparse.posterior.leave_one_out(i)));
            assert!((exact.fitted[i] - sparse.fitted[i]).abs() < 1e-4);
        }
    }
}

#[test]
fn random_features_come_close_to_the_exact_posterior() {
    let (data, mut rng) = (data(40, 0.1), Rng::seed_from_u64(5));
    let points: Vec<Vec<f64>> = (0..100).map(|_| point(&mut rng)).collect();
    for (model, theta) in models() {
        let fits = [exact, random_features].map(|fit| fit(&model, &theta, &data));
        let pairs =
            points.iter().map(|x| fits.each_ref().map(|fit| fit.posterior.predictor().belief(x)));
        let shift = root_mean_square(pairs.clone().map(|[a, b]| (a.mean - b.mean) / a.sd));
        let stretch = root_mean_square(pairs.map(|[a, b]| b.sd / a.sd - 1.0));
        assert!(shift < 0.5 && stretch < 0.25, "{shift}, {stretch}");
    }
}

#[test]
fn large_models_learn_from_every_result() {
    let ((model, mut theta), data) = (models().remove(0), data(10_000, 0.5));
    theta[GpPrior::NOISE] = (0.5 / sampled(&model, &theta, &data).warp.stretch(0.0)).powi(2).ln();
    let error = |fit: &FittedGp| {
        let (mut predictor, mut rng) = (fit.posterior.predictor(), Rng::seed_from_u64(6));
        let points = (0..300).map(|_| point(&mut rng));
        root_mean_square(points.map(|x| fit.warp.inverse(predictor.mean(&x)) - truth(&x)))
    };
    let from_some = error(&sampled(&model, &theta, &data));
    for fit in [sparse, random_features].map(|fit| fit(&model, &theta, &data)) {
        assert!(error(&fit) < 0.55 * from_some, "{} against {from_some}", error(&fit));
        let held_out = (0..10_000).step_by(11).map(|i| fit.posterior.leave_one_out(i));
        let calibration = root_mean_square(held_out.map(|error| error.mean / error.sd));
        assert!((calibration - 1.0).abs() < 0.1, "{calibration}");
    }
}
