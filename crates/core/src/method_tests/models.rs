//! The models, kernels and kinds of inference, as a study fits them.

use rand::SeedableRng;
use serde_json::{Value, json};

use super::{normal, root_mean_square, uniform};
use crate::Rng;
use crate::gp::{Data, FittedGp, Focus, GpPrior, Hyperprior, MarginalLikelihood};
use crate::model::Embedding;
use crate::numerics::{dot, quantile, sorted};
use crate::testing::{Study, assert_gradient};

fn filled(width: usize, strategy: Value, count: usize, mut f: impl FnMut(&[f64]) -> f64) -> Study {
    let mut study = Study::new(width, json!({"strategy": strategy}));
    study.fill(count, |x| vec![f(x)]);
    study
}

fn fits(study: &Study) -> Vec<FittedGp> {
    let ensemble = study.models().metrics.remove(0).unwrap();
    ensemble.members.iter().map(|member| FittedGp::clone(&member.fit)).collect()
}

fn prediction_error(study: &Study, f: impl Fn(&[f64]) -> f64) -> f64 {
    let (models, mut rng) = (study.models(), Rng::seed_from_u64(9));
    let points = (0..400).map(|_| uniform(study.problem.space().len(), &mut rng));
    root_mean_square(points.map(|x| models.predict(&x)[0].unwrap().mean - f(&x)))
}

fn waves(x: &[f64]) -> f64 {
    (5.0 * x[0]).sin() * (4.0 * x[1]).cos() + x[0]
}

#[test]
fn each_model_has_its_gradients() {
    let models = ["additive", "rembo", "alebo", "deep_kernel"].map(|model| json!({"model": model}));
    for strategy in models.into_iter().chain([json!({"inference": "mcmc"})]) {
        let (model, mut rng) = (
            fits(&filled(20, strategy, 6, waves))[0].posterior.model().clone(),
            Rng::seed_from_u64(0),
        );
        let features = uniform(12 * 20, &mut rng);
        let values: Vec<f64> = features.chunks(20).map(waves).collect();
        let data = Data::new(20, features, &values, &[], Focus::Best).unwrap();
        let theta: Vec<f64> =
            model.start().iter().map(|start| start + 0.2 * normal(&mut rng)).collect();
        let mut evidence = MarginalLikelihood::new(&model, &data);
        let mut evaluate = |theta: &[f64], gradient: &mut [f64]| {
            evidence.log_likelihood(theta, gradient) + model.log_prior(theta, gradient)
        };
        let (mut gradient, mut unused) = (theta.clone(), theta.clone());
        evaluate(&theta, &mut gradient);
        assert_gradient(|theta| evaluate(theta, &mut unused), &theta, &gradient, 0..theta.len());

        let (fit, x) = (evidence.into_fit(&theta).unwrap(), uniform(20, &mut rng));
        let (mut predictor, mut gradient) = (fit.posterior.predictor(), [0.0; 20]);
        predictor.mean(&x);
        predictor.vjp(&x, 1.0, 0.0, &mut gradient);
        assert_gradient(|x| predictor.mean(x), &x, &gradient, 0..20);
    }
}

#[test]
fn an_additive_model_finds_the_parameters_that_act_together() {
    let f = |x: &[f64]| {
        let singles: f64 = [1, 4, 5, 6].iter().map(|&k| (3.0 * x[k]).sin()).sum();
        singles + (4.0 * (x[0] - x[7])).cos() + 8.0 * (x[2] - 0.5) * (x[3] - 0.5)
    };
    let study = filled(8, json!({"model": "additive"}), 120, f);
    let model = fits(&study)[0].posterior.model().clone();
    let mut groups: Vec<Vec<usize>> = (model.kernel.stationary_parts().iter())
        .map(|stationary| stationary.axes.iter().map(|axis| axis.coordinate).collect())
        .collect();
    groups.sort();
    assert_eq!(groups, [&[0, 7][..], &[1], &[2, 3], &[4], &[5], &[6]]);
    let plain = prediction_error(&filled(8, json!({"kernel": "matern52"}), 120, f), f);
    assert!(prediction_error(&study, f) < 0.3 * plain);
}

#[test]
fn a_deep_kernel_learns_a_slanted_step() {
    let f = |x: &[f64]| (12.0 * (x[0] + x[1] - x[2] - 0.5)).tanh();
    let mut study = filled(4, json!({"model": "deep_kernel"}), 80, f);
    study.run(4, 1, |x| vec![f(x)]);
    let plain = prediction_error(&filled(4, json!({"kernel": "matern52"}), 84, f), f);
    let deep = prediction_error(&study, f);
    assert!(deep < 0.5 * plain, "{deep} against {plain}");
}

#[test]
fn embedded_searches_keep_to_their_subspace() {
    for (model, clips) in [("rembo", true), ("alebo", false)] {
        let strategy = json!({"model": model, "embedding_dimension": 3});
        let mut study = Study::new(30, json!({"strategy": strategy}));
        let embedding = Embedding::of(&study.problem).unwrap();
        let mut most_at_bounds = 0;
        for x in study.run(8, 2, |x| vec![waves(x)]) {
            let again = embedding.features(&embedding.locate(&x));
            assert!(x.iter().zip(again).all(|(x, again)| (x - again).abs() < 1e-3), "{model}");
            let at_bounds = x.iter().filter(|x| (**x - 0.5).abs() > 0.5 - 1e-9).count();
            most_at_bounds = most_at_bounds.max(at_bounds);
        }
        // At most three faces meet at a corner of a polytope in three dimensions.
        assert_eq!(most_at_bounds > 3, clips, "{model}");

        let pull = uniform(30, &mut Rng::seed_from_u64(0));
        for place in [[0.45, 0.6, 0.5], [0.9, 0.05, 0.7]] {
            let gradient = embedding.vjp(&place, pull.clone());
            assert_gradient(
                |place| dot(&embedding.features(place), &pull),
                &place,
                &gradient,
                0..3,
            );
        }
    }
}

#[test]
fn sparsity_priors_single_out_the_parameters_that_matter() {
    let f = |x: &[f64]| (4.0 * x[7]).sin() * (1.0 + 2.0 * x[23]);
    let fits = fits(&filled(40, json!({"inference": "mcmc"}), 30, f));
    let model = fits[0].posterior.model();
    let axes = &model.kernel.stationary_parts()[0].axes;
    assert!(matches!(model.hypers[axes[0].weight].prior, Hyperprior::HalfCauchy { .. }));
    let draws = |k: usize| sorted(fits.iter().map(|fit| fit.posterior.theta()[axes[k].weight]));
    let idle = (0..40).filter(|k| ![7, 23].contains(k)).map(|k| quantile(&draws(k), 0.5));
    assert!(
        idle.fold(f64::MIN, f64::max) + 1.0
            < quantile(&draws(23), 0.5).min(quantile(&draws(7), 0.5))
    );
    assert!(fits.len() == 8 && draws(7)[0] < draws(7)[7]);
}

#[test]
fn maximum_likelihood_fits_closer_and_ignores_the_prior() {
    let [map, mle] = ["map", "mle"].map(|inference| {
        let (strategy, mut rng) =
            (json!({"inference": inference, "kernel": "rbf"}), Rng::seed_from_u64(0));
        fits(&filled(3, strategy, 25, |x| waves(x) + 0.05 * normal(&mut rng))).remove(0)
    });
    let log_posterior = |fit: &FittedGp| {
        let theta = fit.posterior.theta();
        fit.log_likelihood + fit.posterior.model().log_prior(theta, &mut theta.to_vec())
    };
    assert!(mle.log_likelihood > map.log_likelihood + 0.1);
    assert!(log_posterior(&map) > log_posterior(&mle) + 0.1);
}

#[test]
fn a_sum_of_kernels_has_no_interaction_and_a_product_has() {
    let parts =
        json!([{"type": "rbf", "parameters": ["x0"]}, {"type": "matern52", "parameters": ["x1"]}]);
    let [sum, product] = ["sum", "product"].map(|combinator| {
        let fit = fits(&filled(2, json!({"kernel": {combinator: parts}}), 30, waves)).remove(0);
        let at = |x: [f64; 2]| fit.posterior.predictor().mean(&x);
        at([0.3, 0.1]) - at([0.3, 0.8]) - at([0.9, 0.1]) + at([0.9, 0.8])
    });
    assert!(sum.abs() < 1e-6 && product > 1.0, "{sum}, {product}");
}

#[test]
fn without_ard_all_parameters_share_a_length_scale() {
    for ard in [false, true] {
        let study = filled(3, json!({"kernel": {"type": "rbf", "ard": ard}}), 30, waves);
        let scales = study.models().metrics[0].as_ref().unwrap().length_scales(3);
        assert_eq!(scales[0] == scales[2], !ard, "{scales:?}");
    }
}

#[test]
fn without_noise_a_model_passes_through_its_results() {
    for model in ["exact", "sparse", "additive", "deep_kernel"] {
        let mut rng = Rng::seed_from_u64(0);
        let strategy = json!({"noise": "none", "model": model});
        let fit = fits(&filled(3, strategy, 20, |x| x[0] + 0.1 * normal(&mut rng))).remove(0);
        assert!(fit.posterior.theta()[GpPrior::NOISE] < -18.0, "{model}");
        assert!(fit.fitted.iter().zip(&fit.values).all(|(a, b)| (a - b).abs() < 1e-3), "{model}");
    }
}

#[test]
fn a_large_model_is_given_every_trial_and_failures_stay_cheap() {
    for model in ["sparse", "random_features"] {
        let mut study = Study::new(2, json!({"strategy": {"model": model}}));
        study.fill(3000, |x| if x[0] > 0.7 { vec![] } else { vec![waves(x)] });
        let models = study.models();
        assert!((2090..2110).contains(&models.fitted.trials[0].len()));
        assert!(models.baseline.len() <= study.problem.plan().capacity());
        let predicted = models.predict(&[0.2, 0.6])[0].unwrap();
        assert!(
            (predicted.mean - waves(&[0.2, 0.6])).abs() < 0.01 && predicted.sd < 0.01,
            "{predicted:?}"
        );
    }
}

#[test]
fn diagnostics_are_sound_under_every_model() {
    let models = ["sparse", "random_features", "additive", "deep_kernel", "rembo", "alebo"];
    for strategy in models
        .map(|model| json!({"model": model}))
        .into_iter()
        .chain([json!({"inference": "mcmc"})])
    {
        // An embedded model is only meant to explain points of its own design.
        let (mut design, mut rng) = (strategy.clone(), Rng::seed_from_u64(0));
        design["initial_trials"] = json!(80);
        let mut study = Study::new(4, json!({"strategy": design}));
        study.run(1, 80, |x| vec![(3.0 * x[0]).sin() + x[0] + 0.05 * normal(&mut rng)]);
        let insight = crate::insight::Insight::new(
            &study.problem,
            &study.history,
            &study.warm_start,
            &Default::default(),
            80,
        );
        let report = insight.report().metrics.remove(0).unwrap();
        let (held_out, noise) = (report.leave_one_out, report.hyperparameters.noise_sd);
        assert!(
            held_out.r2 > 0.8 && (0.6..1.5).contains(&held_out.z_rms),
            "{strategy}: {}, {}",
            held_out.r2,
            held_out.z_rms
        );
        assert!((0.02..0.1).contains(&noise), "{strategy}: {noise}");
        assert!(
            study.problem.plan().embedding_dimension.is_some() || report.importance[0] > 0.9,
            "{strategy}"
        );
    }
}
