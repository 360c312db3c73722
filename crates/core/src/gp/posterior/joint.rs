//! The belief at a moving point together with its covariances with some fixed ones, the anchors:
//! k(x, a) − (Mk(x))·(Mk(a)).

use super::{Gaussian, Posterior, Predictor};
use crate::gp::kernel::{Gradient, Row};
use crate::gp::points::Points;
use crate::numerics::simd::{dot, padded};
use crate::numerics::vectors::add_scaled;

pub struct Joint<'a> {
    predictor: Predictor<'a>,
    anchors: Points,
    /// Mk for each anchor.
    whitened: Vec<Vec<f64>>,
    tape: Vec<f64>,
    /// With each anchor, at the point of the last [`Self::belief`]. Padded with zeros.
    pub covariances: Vec<f64>,
}

impl Posterior {
    /// It has no anchors yet.
    pub fn joint(&self) -> Joint<'_> {
        Joint {
            predictor: self.predictor(),
            anchors: Points::zeros(0, self.points.width()),
            whitened: Vec::new(),
            tape: Vec::new(),
            covariances: Vec::new(),
        }
    }
}

impl Joint<'_> {
    pub fn belief(&mut self, features: &[f64]) -> Gaussian {
        let belief = self.predictor.belief(features);
        let Predictor { posterior, latent, whitened, .. } = &self.predictor;
        let row = Row { weights: &posterior.weights, x: latent, block: self.anchors.all() };
        posterior.model.kernel.forward(row, &mut self.tape);
        for (j, anchor) in self.whitened.iter().enumerate() {
            self.covariances[j] = self.tape[j] - dot(anchor, whitened);
        }
        belief
    }

    /// Makes the point of the last [`Self::belief`] an anchor.
    pub fn anchor(&mut self) {
        self.anchors.push(&self.predictor.latent);
        self.whitened.push(self.predictor.whitened.clone());
        let len = padded(self.whitened.len());
        self.tape.resize(self.predictor.posterior.model.kernel.slots() * len, 0.0);
        self.covariances.resize(len, 0.0);
    }

    /// As [`Predictor::vjp`], plus `by_covariances` · ∇covariances.
    pub fn vjp(
        &mut self,
        features: &[f64],
        (by_mean, by_sd): (f64, f64),
        by_covariances: &[f64],
        gradient: &mut [f64],
    ) {
        let predictor = &mut self.predictor;
        let posterior = predictor.posterior;
        let (kernel, weights) = (&posterior.model.kernel, &posterior.weights);
        let by_variance = 0.5 * by_sd / predictor.sd;
        let mut by_whitened = vec![0.0; predictor.whitened.len()];
        add_scaled(&mut by_whitened, &predictor.whitened, -2.0 * by_variance);
        for (anchor, pull) in self.whitened.iter().zip(by_covariances) {
            add_scaled(&mut by_whitened, anchor, -pull);
        }
        posterior.factor.apply_transposed(&by_whitened, &mut predictor.pull);
        add_scaled(&mut predictor.pull, &posterior.alpha, by_mean);
        predictor.by_latent.fill(0.0);
        kernel.variance(weights, &predictor.latent, by_variance, &mut predictor.by_latent);
        let row = Row { weights, x: &predictor.latent, block: self.anchors.all() };
        kernel.backward(
            row,
            &self.tape,
            by_covariances,
            &mut Gradient::Point(&mut predictor.by_latent),
        );
        predictor.finish_pull_back(features, gradient);
    }
}

impl Predictor<'_> {
    /// Adds `by_latent` and the gradient of `pull` · k, both carried back through the input map.
    pub(super) fn finish_pull_back(&mut self, features: &[f64], gradient: &mut [f64]) {
        let Posterior { model, theta, weights, points, .. } = self.posterior;
        let row = Row { weights, x: &self.latent, block: points.all() };
        model.kernel.backward(
            row,
            &self.tape,
            &self.pull,
            &mut Gradient::Point(&mut self.by_latent),
        );
        model.pull_from_latent(theta, features, &self.by_latent, gradient);
    }
}
