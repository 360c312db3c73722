//! The marginal likelihood of a model on its data, its gradient, and its maximisation.
//!
//! The constant mean is not in θ: generalised least squares gives its best value. With
//! W = ααᵀ − K⁻¹, the derivative in any kernel hyperparameter is ½ Σᵢⱼ Wᵢⱼ ∂Kᵢⱼ.

use std::sync::Arc;

use faer::Mat;

use super::kernel::{Gradient, Row};
use super::outcome_transform::Warped;
use super::points::Points;
use super::{Data, GpPrior, OutcomeTransform, Posterior};
use crate::numerics::cholesky::InverseCholesky;
use crate::numerics::lbfgs::{Stop, minimize};
use crate::numerics::normal::LN_SQRT_2PI;
use crate::numerics::simd::{dot, padded};
use crate::numerics::{quantile, sorted};

/// A share of each point's prior variance that is always added as noise, so that K can be factored.
pub(super) const JITTER: f64 = 1e-11;

/// A model with settled hyperparameters, conditioned on its data.
#[derive(Clone)]
pub struct FittedGp {
    pub posterior: Posterior,
    pub data: Arc<Data>,
    pub warp: OutcomeTransform,
    /// The results on the model's scale.
    pub values: Vec<f64>,
    /// The posterior mean at each result.
    pub fitted: Vec<f64>,
    /// The noise variance of a typical result: the learned part and the median stated part.
    pub noise: f64,
    /// The log likelihood of the unwarped results.
    pub log_likelihood: f64,
}

/// Buffers for evaluating one model on one set of data many times.
pub struct MarginalLikelihood<'a> {
    model: &'a Arc<GpPrior>,
    data: &'a Data,
    latent: Vec<f64>,
    points: Points,
    weights: Vec<f64>,
    tape: Vec<f64>,
    /// The lower half of K, then of its factor, then of K⁻¹.
    matrix: Mat<f64>,
    factor: InverseCholesky,
    noise: Vec<f64>,
    alpha: Vec<f64>,
    mean: f64,
}

impl<'a> MarginalLikelihood<'a> {
    pub fn new(model: &'a Arc<GpPrior>, data: &'a Data) -> Self {
        let (n, width) = (data.count(), model.latent_width(data.width));
        Self {
            model,
            data,
            latent: vec![0.0; n * width],
            points: Points::zeros(n, width),
            weights: Vec::new(),
            tape: Vec::new(),
            matrix: Mat::zeros(n, n),
            factor: InverseCholesky::zeros(n),
            noise: vec![0.0; n],
            alpha: vec![0.0; padded(n)],
            mean: 0.0,
        }
    }

    /// The least and the greatest θ.
    pub fn bounds(&self) -> (Vec<f64>, Vec<f64>) {
        let (mut lower, mut upper): (Vec<f64>, Vec<f64>) =
            self.model.hypers.iter().map(|hyper| (hyper.lower, hyper.upper)).unzip();
        lower[GpPrior::BEND] = lower[GpPrior::BEND].max(self.data.bends.0);
        upper[GpPrior::BEND] = upper[GpPrior::BEND].min(self.data.bends.1);
        (lower, upper)
    }

    /// Moves `theta` uphill, and returns the log likelihood there, plus the log prior if asked.
    pub fn maximize(&mut self, theta: &mut [f64], with_prior: bool, stop: Stop) -> f64 {
        let (model, (lower, upper)) = (self.model, self.bounds());
        let mut loss = |theta: &[f64], gradient: &mut [f64]| {
            let mut value = self.log_likelihood(theta, gradient);
            if with_prior {
                value += model.log_prior(theta, gradient);
            }
            gradient.iter_mut().for_each(|slope| *slope = -*slope);
            -value
        };
        -minimize(&mut loss, theta, &lower, &upper, stop)
    }

    /// Writes the gradient. Minus infinity where K cannot be factored.
    pub fn log_likelihood(&mut self, theta: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        let warped = OutcomeTransform::apply(self.data, theta[GpPrior::BEND]);
        let Some(value) = self.solve(theta, &warped, true) else {
            return f64::NEG_INFINITY;
        };
        self.differentiate(theta, &warped, gradient);
        value
    }

    /// As [`Self::log_likelihood`], at half the cost.
    pub fn value(&mut self, theta: &[f64]) -> f64 {
        let warped = OutcomeTransform::apply(self.data, theta[GpPrior::BEND]);
        self.solve(theta, &warped, false).unwrap_or(f64::NEG_INFINITY)
    }

    /// Conditions on the data, with more noise than `theta` has if K cannot be factored otherwise.
    pub fn into_fit(mut self, theta: &[f64]) -> Option<FittedGp> {
        let mut theta = theta.to_vec();
        theta[GpPrior::BEND] = theta[GpPrior::BEND].clamp(self.data.bends.0, self.data.bends.1);
        let warped = OutcomeTransform::apply(self.data, theta[GpPrior::BEND]);
        let log_likelihood = [f64::NEG_INFINITY, -16.0, -9.0, -2.0].iter().find_map(|least| {
            theta[GpPrior::NOISE] = theta[GpPrior::NOISE].max(*least);
            self.solve(&theta, &warped, false)
        })?;
        let fitted = (0..self.data.count())
            .map(|i| warped.values[i] - self.noise[i] * self.alpha[i])
            .collect();
        let noise = theta[GpPrior::NOISE].exp() + quantile(&sorted(warped.known_noise), 0.5);
        let posterior = Posterior::new(
            Arc::clone(self.model),
            theta,
            self.points,
            self.factor,
            self.alpha,
            self.mean,
            self.noise,
        );
        Some(FittedGp {
            posterior,
            data: Arc::new(self.data.clone()),
            warp: warped.warp,
            values: warped.values,
            fitted,
            noise,
            log_likelihood,
        })
    }

    /// The first point that the `j`-th is paired with. The lower half of K is enough, unless an
    /// input map needs the whole gradient in each point.
    fn first_partner(&self, j: usize, for_gradient: bool) -> usize {
        if for_gradient && self.model.map.is_some() { 0 } else { j }
    }

    fn solve(&mut self, theta: &[f64], warped: &Warped, for_gradient: bool) -> Option<f64> {
        let (n, width, slots) = (self.data.count(), self.points.width(), self.model.kernel.slots());
        if self.weights.is_empty() || self.model.map.is_some() {
            for (i, latent) in self.latent.chunks_mut(width).enumerate() {
                self.model.to_latent(theta, self.data.row(i), latent);
                self.points.set(i, latent);
            }
        }
        self.weights = theta.iter().map(|log| log.exp()).collect();
        let mut used = 0;
        for (j, x) in self.latent.chunks(width).enumerate() {
            let block = self.points.from(self.first_partner(j, for_gradient));
            if self.tape.len() < used + slots * block.len {
                self.tape.resize(used + slots * block.len, 0.0);
            }
            let tape = &mut self.tape[used..];
            self.model.kernel.forward(Row { weights: &self.weights, x, block }, tape);
            let column = &mut self.matrix.col_as_slice_mut(j)[j..];
            column.copy_from_slice(&tape[j - block.start..n - block.start]);
            self.noise[j] =
                JITTER * column[0] + warped.known_noise[j] + self.weights[GpPrior::NOISE];
            column[0] += self.noise[j];
            if for_gradient {
                used += slots * block.len;
            }
        }
        let log_determinant = self.factor.invert_factor_of(self.matrix.as_mut())?;
        let whiten = |values: &mut dyn Iterator<Item = f64>| {
            let padded_values: Vec<f64> =
                values.take(n).chain(std::iter::repeat(0.0)).take(padded(n)).collect();
            let mut whitened = vec![0.0; padded(n)];
            self.factor.apply(&padded_values, &mut whitened);
            whitened
        };
        let (mut residuals, ones) =
            (whiten(&mut warped.values.iter().copied()), whiten(&mut std::iter::repeat(1.0)));
        self.mean = dot(&residuals, &ones) / dot(&ones, &ones);
        residuals.iter_mut().zip(&ones).for_each(|(residual, one)| *residual -= self.mean * one);
        self.factor.apply_transposed(&residuals, &mut self.alpha);
        let value = warped.log_jacobian
            - 0.5 * (dot(&residuals, &residuals) + log_determinant)
            - n as f64 * LN_SQRT_2PI;
        value.is_finite().then_some(value)
    }

    fn differentiate(&mut self, theta: &[f64], warped: &Warped, gradient: &mut [f64]) {
        let (n, width, kernel) = (self.data.count(), self.points.width(), &self.model.kernel);
        self.factor.gram(self.matrix.as_mut());
        let (mut pulls, mut by_latent) = (vec![0.0; padded(n)], vec![0.0; width]);
        let (alpha, slots) = (&self.alpha, kernel.slots());
        let mut used = 0;
        gradient[GpPrior::BEND] =
            warped.log_jacobian_by_bend - crate::numerics::dot(alpha, &warped.values_by_bend);
        for (j, x) in self.latent.chunks(width).enumerate() {
            let block = self.points.from(self.first_partner(j, true));
            let (row, tape) = (Row { weights: &self.weights, x, block }, &self.tape[used..]);
            used += slots * block.len;
            let inverse = &self.matrix.col_as_slice(j)[j..];
            for ((pull, other), inverse) in pulls[j..n].iter_mut().zip(&alpha[j..]).zip(inverse) {
                *pull = alpha[j] * other - inverse;
            }
            let by_noise = 0.5 * pulls[j];
            gradient[GpPrior::BEND] += by_noise * warped.known_noise_by_bend[j];
            gradient[GpPrior::NOISE] += by_noise * self.weights[GpPrior::NOISE];
            pulls[j] *= 1.0 + JITTER;
            if let Some(map) = &self.model.map {
                (0..j).for_each(|i| pulls[i] = alpha[j] * alpha[i] - self.matrix[(j, i)]);
                by_latent.fill(0.0);
                kernel.backward(row, tape, &pulls, &mut Gradient::Point(&mut by_latent));
                map.backward(theta, self.data.row(j), &by_latent, &mut Gradient::Theta(gradient));
            }
            // Each pair below the diagonal stands for its mirror image too.
            pulls[block.start..j].fill(0.0);
            pulls[j] *= 0.5;
            kernel.backward(row, tape, &pulls[block.start..], &mut Gradient::Theta(gradient));
        }
    }
}
