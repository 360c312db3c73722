//! Bayesian linear regression on random Fourier features of the kernel, from all results.
//!
//! The features are an input map in front of a linear kernel, and the coefficients are that
//! function's values at the unit vectors. So it has a [`Posterior`](super::Posterior) like any other.

use std::sync::Arc;

use super::basis::Basis;
use super::kernel::Gradient;
use super::points::Points;
use super::posterior::InducingPoints;
use super::{Data, FittedGp, GpPrior, InputTransform, Kernel};
use crate::Rng;

const FEATURES: usize = 512;

/// Extends a fit of some results to all. `None` if time runs out, or if no usable model results.
pub fn fit_random_features(
    sampled: &FittedGp,
    data: &Data,
    rng: &mut Rng,
    out_of_time: &dyn Fn() -> bool,
) -> Option<FittedGp> {
    let (model, theta) = (sampled.posterior.model(), sampled.posterior.theta());
    let weights: Vec<f64> = theta.iter().map(|log| log.exp()).collect();
    let basis = Basis::new(&model.kernel, &weights, model.latent_width(data.width), FEATURES, rng);
    let points = Points::units(basis.count());
    let map = Box::new(Fourier { model: Arc::clone(model), basis });
    let linear = GpPrior { kernel: Kernel::Linear, map: Some(map), hypers: model.hypers.clone() };
    let (model, theta) = (Arc::new(linear), theta.to_vec());
    InducingPoints { model, theta, points, factor: None, least_noise: 1e-6 }.fit(
        sampled,
        data,
        out_of_time,
    )
}

/// A model's own input map, then its kernel's features. They are drawn for one θ and stay fixed.
#[derive(Debug)]
struct Fourier {
    model: Arc<GpPrior>,
    basis: Basis,
}

impl Fourier {
    fn inner(&self, theta: &[f64], features: &[f64]) -> Vec<f64> {
        let mut inner = vec![0.0; self.model.latent_width(features.len())];
        self.model.to_latent(theta, features, &mut inner);
        inner
    }
}

impl InputTransform for Fourier {
    fn width(&self) -> usize {
        self.basis.count()
    }

    fn keeps_axes(&self) -> bool {
        false
    }

    fn forward(&self, theta: &[f64], features: &[f64], latent: &mut [f64]) {
        self.basis.forward(&self.inner(theta, features), latent);
    }

    fn backward(&self, theta: &[f64], features: &[f64], pull: &[f64], gradient: &mut Gradient) {
        if let Gradient::Point(by_feature) = gradient {
            let inner = self.inner(theta, features);
            let mut by_inner = vec![0.0; inner.len()];
            self.basis.backward(&inner, pull, &mut by_inner);
            self.model.pull_from_latent(theta, features, &by_inner, by_feature);
        }
    }
}
