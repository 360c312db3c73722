//! What a GP believes after its data: mean + kᵀα, with variance k(x, x) − |Mk|².

mod joint;
mod path;
mod summary;

use std::sync::Arc;

use faer::Mat;
pub use joint::Joint;
pub use path::Path;
pub(super) use summary::InducingPoints;
use summary::Summary;

use super::GpPrior;
use super::kernel::{Gradient, Row};
use super::marginal_likelihood::JITTER;
use super::points::Points;
use crate::numerics::cholesky::InverseCholesky;
use crate::numerics::simd::{dot, padded};

/// How many points share one matrix product.
const BLOCK: usize = 64;

/// A normal belief about the noise-free function at one point.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Gaussian {
    pub mean: f64,
    pub sd: f64,
}

impl Gaussian {
    /// The mean and standard deviation of an even mixture.
    pub fn pooled(beliefs: impl ExactSizeIterator<Item = Gaussian> + Clone) -> Gaussian {
        let count = beliefs.len() as f64;
        let mean = beliefs.clone().map(|belief| belief.mean / count).sum::<f64>();
        let spread = beliefs
            .fold(0.0, |total: f64, belief| total.hypot(belief.sd).hypot(belief.mean - mean));
        Gaussian { mean, sd: spread / count.sqrt() }
    }
}

#[derive(Clone)]
pub struct Posterior {
    model: Arc<GpPrior>,
    theta: Vec<f64>,
    weights: Vec<f64>,
    points: Points,
    factor: InverseCholesky,
    alpha: Vec<f64>,
    mean: f64,
    /// The noise variance at each point.
    noise: Vec<f64>,
    /// Where the first points stand for many more results.
    summary: Option<Arc<Summary>>,
}

impl Posterior {
    pub(super) fn new(
        model: Arc<GpPrior>,
        theta: Vec<f64>,
        points: Points,
        factor: InverseCholesky,
        alpha: Vec<f64>,
        mean: f64,
        noise: Vec<f64>,
    ) -> Self {
        let weights = theta.iter().map(|log| log.exp()).collect();
        Self { model, theta, weights, points, factor, alpha, mean, noise, summary: None }
    }

    /// The model that θ belongs to. Under random features, it is the one that they approximate.
    pub fn model(&self) -> &Arc<GpPrior> {
        self.summary.as_ref().map_or(&self.model, |summary| &summary.original)
    }

    /// The noise variance beyond any stated errors.
    pub fn learned_noise(&self) -> f64 {
        self.weights[GpPrior::NOISE]
    }

    pub fn is_summary(&self) -> bool {
        self.summary.is_some()
    }

    pub fn theta(&self) -> &[f64] {
        &self.theta
    }

    /// What the other results say of the `i`-th, noise included, as the mean's error and its spread.
    pub fn leave_one_out(&self, i: usize) -> Gaussian {
        if let Some(summary) = &self.summary {
            return summary.leave_one_out(i);
        }
        let precision = self.factor.gram_diagonal(i);
        Gaussian { mean: -self.alpha[i] / precision, sd: precision.sqrt().recip() }
    }

    pub fn predictor(&self) -> Predictor<'_> {
        let len = padded(self.points.count());
        Predictor {
            posterior: self,
            latent: vec![0.0; self.points.width()],
            by_latent: vec![0.0; self.points.width()],
            tape: vec![0.0; self.model.kernel.slots() * len],
            whitened: vec![0.0; len],
            pull: vec![0.0; len],
            sd: 0.0,
            covariances: Mat::new(),
            solved: Mat::new(),
        }
    }

    /// Adds a result in O(n²): `value`, or without one the present mean, which only shrinks the
    /// variance. Returns the belief before it.
    pub fn condition(
        &mut self,
        features: &[f64],
        value: Option<f64>,
        noise_variance: f64,
    ) -> Gaussian {
        let mut predictor = self.predictor();
        let belief = predictor.belief(features);
        let floor = 10.0 * JITTER * predictor.prior_variance();
        let Predictor { latent, whitened, pull: mut solved, .. } = predictor;
        self.factor.apply_transposed(&whitened, &mut solved);
        let variance = belief.sd * belief.sd + noise_variance + floor;
        let surprise = value.map_or(0.0, |value| (value - belief.mean) / variance);
        let n = self.points.count();
        self.alpha.iter_mut().zip(&solved).for_each(|(alpha, solved)| *alpha -= surprise * solved);
        self.alpha.resize(padded(n + 1), 0.0);
        self.alpha[n] = surprise;
        self.factor.extend(&solved, variance.sqrt());
        self.points.push(&latent);
        self.noise.push(noise_variance + floor);
        belief
    }
}

/// A posterior with the buffers that predictions need.
pub struct Predictor<'a> {
    posterior: &'a Posterior,
    latent: Vec<f64>,
    by_latent: Vec<f64>,
    tape: Vec<f64>,
    whitened: Vec<f64>,
    pull: Vec<f64>,
    sd: f64,
    covariances: Mat<f64>,
    solved: Mat<f64>,
}

impl Predictor<'_> {
    /// The mean alone, in O(n).
    pub fn mean(&mut self, features: &[f64]) -> f64 {
        let Posterior { model, theta, weights, points, alpha, mean, .. } = self.posterior;
        model.to_latent(theta, features, &mut self.latent);
        model.kernel.forward(Row { weights, x: &self.latent, block: points.all() }, &mut self.tape);
        mean + dot(&self.tape[..alpha.len()], alpha)
    }

    pub fn belief(&mut self, features: &[f64]) -> Gaussian {
        let mean = self.mean(features);
        self.posterior.factor.apply(&self.tape[..self.whitened.len()], &mut self.whitened);
        self.sd = remaining_sd(self.prior_variance(), dot(&self.whitened, &self.whitened));
        Gaussian { mean, sd: self.sd }
    }

    /// Adds `by_mean` · ∇mean + `by_sd` · ∇sd at the point of the last [`Self::belief`], or of the
    /// last [`Self::mean`] if `by_sd` is zero.
    pub fn vjp(&mut self, features: &[f64], by_mean: f64, by_sd: f64, gradient: &mut [f64]) {
        let Posterior { model, theta, weights, points, factor, alpha, .. } = self.posterior;
        let by_variance = if by_sd == 0.0 { 0.0 } else { 0.5 * by_sd / self.sd };
        if by_sd == 0.0 {
            self.pull.fill(0.0);
        } else {
            factor.apply_transposed(&self.whitened, &mut self.pull);
        }
        self.pull
            .iter_mut()
            .zip(alpha)
            .for_each(|(pull, alpha)| *pull = by_mean * alpha - 2.0 * by_variance * *pull);
        self.by_latent.fill(0.0);
        let by_latent = if model.map.is_some() { &mut self.by_latent[..] } else { &mut *gradient };
        model.kernel.variance(weights, &self.latent, by_variance, by_latent);
        let row = Row { weights, x: &self.latent, block: points.all() };
        model.kernel.backward(row, &self.tape, &self.pull, &mut Gradient::Point(by_latent));
        if let Some(map) = &model.map {
            map.backward(theta, features, &self.by_latent, &mut Gradient::Point(gradient));
        }
    }

    /// Beliefs at many points, one row of `features` each.
    pub fn beliefs(&mut self, features: &[f64], out: &mut [Gaussian]) {
        let Some(width) = features.len().checked_div(out.len()) else { return };
        let n = self.posterior.points.count();
        if self.covariances.ncols() < out.len().min(BLOCK) {
            self.covariances = Mat::zeros(n, out.len().min(BLOCK));
            self.solved = Mat::zeros(padded(n), out.len().min(BLOCK));
        }
        for (features, out) in features.chunks(BLOCK * width).zip(out.chunks_mut(BLOCK)) {
            let mut priors = [0.0; BLOCK];
            for (j, (point, belief)) in features.chunks(width).zip(out.iter_mut()).enumerate() {
                belief.mean = self.mean(point);
                priors[j] = self.prior_variance();
                self.covariances.col_as_slice_mut(j).copy_from_slice(&self.tape[..n]);
            }
            let solved = self.solved.submatrix_mut(0, 0, n, out.len());
            self.posterior.factor.apply_to_columns(self.covariances.subcols(0, out.len()), solved);
            for (j, belief) in out.iter_mut().enumerate() {
                let whitened = self.solved.col_as_slice(j);
                belief.sd = remaining_sd(priors[j], dot(whitened, whitened));
            }
        }
    }

    fn prior_variance(&self) -> f64 {
        self.posterior.model.kernel.variance(&self.posterior.weights, &self.latent, 0.0, &mut [])
    }
}

/// Rounding can explain a little more than all of the prior variance.
fn remaining_sd(prior: f64, explained: f64) -> f64 {
    (prior - explained).max(1e-14 * prior).sqrt()
}
