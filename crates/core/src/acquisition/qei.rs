//! Monte Carlo q-EI: what a point adds to the expected best feasible result of a whole batch.
//!
//! The other points' outcomes are sampled jointly. Given each sample, the belief at the point is
//! normal, so its own gain is exact: the estimate is smooth, and with no other point it is EI.

use std::f64::consts::TAU;

use rand::RngExt;

use super::analytic::Single;
use super::average::{Average, MemberTerm};
use super::scores::{Scored, log_ei, log_within};
use super::{AcquisitionContext, Gain, Sum, Terms};
use crate::Rng;
use crate::gp::{Gaussian, Joint};
use crate::model::{Ensemble, Member};
use crate::numerics::cholesky::InverseCholesky;
use crate::numerics::simd::{dot, padded};
use crate::numerics::vectors::add_scaled;
use crate::space::Surface;

const SAMPLES: usize = 128;

/// Columns of scrambled Sobol numbers, one entry for each sample.
struct Numbers {
    seed: u32,
    used: u32,
    count: usize,
}

impl Numbers {
    fn uniform(&mut self) -> Vec<f64> {
        self.used += 1;
        let dimensions = sobol_burley::NUM_DIMENSIONS;
        let (dimension, seed) = (self.used % dimensions, self.seed ^ (self.used / dimensions));
        let at = |i: usize| f64::from(sobol_burley::sample(i as u32, dimension, seed));
        (0..self.count).map(at).collect()
    }

    fn normal(&mut self) -> Vec<f64> {
        let pairs = self.uniform().into_iter().zip(self.uniform());
        pairs.map(|(u, v)| (-2.0 * (-u).ln_1p()).sqrt() * (TAU * v).cos()).collect()
    }
}

/// One member's beliefs, given each sample of its values at the other points.
struct Sampled<'a> {
    joint: Joint<'a>,
    /// The inverse factor of the other points' covariance.
    factor: InverseCholesky,
    /// By other point, the standard normals behind its samples.
    normals: Vec<Vec<f64>>,
    /// At the point last considered: its whitened covariances, its mean in each sample, and its
    /// standard deviation before and after the samples.
    loadings: Vec<f64>,
    means: Vec<f64>,
    sds: (f64, f64),
    by_means: Vec<f64>,
    by_sd: f64,
}

impl<'a> Sampled<'a> {
    fn new(member: &'a Member, samples: usize) -> Self {
        Self {
            joint: member.posterior().joint(),
            factor: InverseCholesky::zeros(0),
            normals: Vec::new(),
            loadings: Vec::new(),
            means: vec![0.0; padded(samples)],
            sds: (0.0, 0.0),
            by_means: vec![0.0; padded(samples)],
            by_sd: 0.0,
        }
    }

    fn consider(&mut self, features: &[f64]) {
        let Gaussian { mean, sd } = self.joint.belief(features);
        self.factor.apply(&self.joint.covariances, &mut self.loadings);
        self.means.fill(mean);
        for (normals, loading) in self.normals.iter().zip(&self.loadings) {
            add_scaled(&mut self.means, normals, *loading);
        }
        let remaining = sd * sd - dot(&self.loadings, &self.loadings);
        self.sds = (sd, remaining.max(1e-6 * sd * sd).sqrt());
    }

    fn belief(&self, sample: usize) -> Gaussian {
        Gaussian { mean: self.means[sample], sd: self.sds.1 }
    }

    /// Adds another point, and returns its value in each sample.
    fn add(&mut self, features: &[f64], normals: Vec<f64>) -> Vec<f64> {
        self.consider(features);
        let mut values = self.means.clone();
        add_scaled(&mut values, &normals, self.sds.1);
        self.joint.anchor();
        self.factor.extend_whitened(&self.loadings, self.sds.1);
        self.normals.push(normals);
        self.loadings.resize(padded(self.normals.len()), 0.0);
        values
    }

    fn vjp(&mut self, features: &[f64], gradient: &mut [f64]) {
        let ((before, after), mut by_loadings) = (self.sds, vec![0.0; self.loadings.len()]);
        for (j, normals) in self.normals.iter().enumerate() {
            by_loadings[j] = dot(normals, &self.by_means) - self.by_sd * self.loadings[j] / after;
        }
        let mut by_covariances = vec![0.0; by_loadings.len()];
        self.factor.apply_transposed(&by_loadings, &mut by_covariances);
        let by_belief = (self.by_means.iter().sum(), self.by_sd * before / after);
        self.joint.vjp(features, by_belief, &by_covariances, gradient);
    }
}

/// One member of each model, with its samples.
struct World<'a> {
    /// The objective, then each constrained metric.
    models: Vec<Sampled<'a>>,
    limits: Vec<(f64, f64)>,
    /// The value to beat in each sample.
    levels: Vec<f64>,
    /// By sample and model.
    scores: Vec<Scored>,
}

impl MemberTerm for World<'_> {
    fn log_value(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        self.models.iter_mut().for_each(|model| model.consider(features));
        self.scores.clear();
        for (sample, level) in self.levels.iter().enumerate() {
            self.scores.push(log_ei(self.models[0].belief(sample), *level));
            for (model, (low, high)) in self.models[1..].iter().zip(&self.limits) {
                self.scores.push(log_within(model.belief(sample), *low, *high));
            }
        }
        let samples = || self.scores.chunks(self.limits.len() + 1);
        let mut gains: Vec<f64> =
            samples().map(|scores| scores.iter().map(|scored| scored.value).sum()).collect();
        let largest = gains.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        gains.iter_mut().for_each(|gain| *gain = (*gain - largest).exp());
        let total: f64 = gains.iter().sum();
        let value = largest + (total / gains.len() as f64).ln();
        if gradient.is_empty() {
            return value;
        }
        for (index, model) in self.models.iter_mut().enumerate() {
            model.by_sd = 0.0;
            for ((by_mean, scores), gain) in model.by_means.iter_mut().zip(samples()).zip(&gains) {
                *by_mean = gain / total * scores[index].by_mean;
                model.by_sd += gain / total * scores[index].by_sd;
            }
            model.vjp(features, gradient);
        }
        value
    }
}

impl<'a> AcquisitionContext<'a> {
    /// The gain over `best` and over the pending points that the models have not taken in.
    pub(super) fn qei(&self, (ensemble, best): Single<'a>, rng: &mut Rng) -> Gain<'a> {
        let (others, limits) = (self.penalized, self.limits());
        let worlds = ensemble.members.len();
        let count = padded(SAMPLES / worlds);
        let mut log_successes = vec![0.0; others.len()];
        if !others.is_empty() {
            Sum(self.success()).values(&others.concat(), &mut log_successes);
        }
        let world = |index: usize| {
            let mut numbers = Numbers { seed: rng.random(), used: 0, count };
            let member = |ensemble: &'a Ensemble| &ensemble.members[index % ensemble.members.len()];
            let mut models = vec![Sampled::new(member(ensemble), count)];
            models.extend(limits.iter().map(|limit| Sampled::new(member(limit.0), count)));
            let scaled = |&(ensemble, low, high): &(&'a Ensemble, f64, f64)| {
                let warp = member(ensemble).fit.warp;
                (warp.forward(low), warp.forward(high))
            };
            let limits: Vec<(f64, f64)> = limits.iter().map(scaled).collect();
            let level = member(ensemble).fit.warp.forward(best) + self.plan.xi;
            let mut levels = vec![level; if others.is_empty() { 1 } else { count }];
            for (other, log_success) in others.iter().zip(&log_successes) {
                let values: Vec<Vec<f64>> =
                    models.iter_mut().map(|model| model.add(other, numbers.normal())).collect();
                for (sample, luck) in numbers.uniform().into_iter().enumerate() {
                    let holds = |(values, (low, high)): (&Vec<f64>, &(f64, f64))| {
                        (*low..=*high).contains(&values[sample])
                    };
                    if luck.ln() <= *log_success && values[1..].iter().zip(&limits).all(holds) {
                        levels[sample] = levels[sample].max(values[0][sample]);
                    }
                }
            }
            World { models, limits, levels, scores: Vec::new() }
        };
        let terms: Terms = vec![Box::new(Average((0..worlds).map(world).collect()))];
        Gain { terms, covers_limits: true, covers_pending: true }
    }
}
