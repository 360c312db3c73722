//! A GP's structure: its kernel, its input map, and a prior and bounds for each hyperparameter.

use super::{Gradient, InputTransform, Kernel};

#[derive(Debug, Clone, Copy)]
pub enum Hyperprior {
    Normal {
        mean: f64,
        sd: f64,
    },
    /// Student's t with four degrees of freedom around another hyperparameter: most members of a
    /// group stay alike, and the data can still move a few far away.
    Near {
        centre: usize,
        offset: f64,
        spread: f64,
    },
    /// e^θ is half-Cauchy, with a scale whose logarithm is `offset` above another hyperparameter or zero.
    HalfCauchy {
        centre: Option<usize>,
        offset: f64,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Hyperparameter {
    pub start: f64,
    pub lower: f64,
    pub upper: f64,
    pub prior: Hyperprior,
}

impl Hyperparameter {
    /// Starts at its prior's mean.
    pub const fn normal(mean: f64, sd: f64) -> Self {
        let prior = Hyperprior::Normal { mean, sd };
        Self { start: mean, lower: f64::NEG_INFINITY, upper: f64::INFINITY, prior }
    }

    /// Bounds only keep the numerics sound. The prior says what is likely.
    pub const fn within(self, lower: f64, upper: f64) -> Self {
        Self { lower, upper, ..self }
    }

    pub const fn fixed(value: f64) -> Self {
        Self::normal(value, 1.0).within(value, value)
    }
}

#[derive(Debug)]
pub struct GpPrior {
    pub kernel: Kernel,
    pub map: Option<Box<dyn InputTransform>>,
    /// Starts with [`Self::NOISE`] and [`Self::BEND`].
    pub hypers: Vec<Hyperparameter>,
}

impl GpPrior {
    /// The index in θ of the log noise variance.
    pub const NOISE: usize = 0;
    /// The index in θ of the output warp's bend.
    pub const BEND: usize = 1;

    pub fn is_noiseless(&self) -> bool {
        self.hypers[Self::NOISE].lower == self.hypers[Self::NOISE].upper
    }

    pub fn start(&self) -> Vec<f64> {
        self.hypers.iter().map(|hyper| hyper.start).collect()
    }

    /// The log prior density up to a constant. Adds its gradient to `gradient`.
    pub fn log_prior(&self, theta: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for (index, hyper) in self.hypers.iter().enumerate() {
            match hyper.prior {
                Hyperprior::Normal { mean, sd } => {
                    let z = (theta[index] - mean) / sd;
                    total -= 0.5 * z * z;
                    gradient[index] -= z / sd;
                }
                Hyperprior::Near { centre, offset, spread } => {
                    let z = (theta[index] - theta[centre] - offset) / spread;
                    total -= 2.5 * (z * z / 4.0).ln_1p();
                    let slope = 5.0 * z / ((4.0 + z * z) * spread);
                    gradient[index] -= slope;
                    gradient[centre] += slope;
                }
                Hyperprior::HalfCauchy { centre, offset } => {
                    let z = theta[index] - centre.map_or(0.0, |centre| theta[centre]) - offset;
                    total -= z.cosh().ln();
                    gradient[index] -= z.tanh();
                    centre.into_iter().for_each(|centre| gradient[centre] += z.tanh());
                }
            }
        }
        total
    }

    pub(super) fn latent_width(&self, features: usize) -> usize {
        self.map.as_ref().map_or(features, |map| map.width())
    }

    pub(super) fn to_latent(&self, theta: &[f64], features: &[f64], latent: &mut [f64]) {
        match &self.map {
            Some(map) => map.forward(theta, features, latent),
            None => latent.copy_from_slice(features),
        }
    }

    /// Adds the gradient of `pull` · latent in the features.
    pub(super) fn pull_from_latent(
        &self,
        theta: &[f64],
        features: &[f64],
        pull: &[f64],
        gradient: &mut [f64],
    ) {
        match &self.map {
            Some(map) => map.backward(theta, features, pull, &mut Gradient::Point(gradient)),
            None => gradient.iter_mut().zip(pull).for_each(|(total, pull)| *total += pull),
        }
    }
}
