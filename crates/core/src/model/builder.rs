//! Puts a kernel together, and lays out θ with a prior for each entry.
//!
//! Results have variance 1, so a log variance of 0 explains all of them. A length scale ℓ, as a share
//! of its range, is held as ln(1/ℓ²).

use crate::gp::{
    Axis, GpPrior, Hyperparameter, Hyperprior, InputTransform, Kernel, Shape, Stationary,
};
use crate::space::Space;
use crate::strategy::{KernelName, KernelPlan, Noise, Plan, Warp};

/// The log of the least noise variance: differences of 0.001 % of the results' spread still count.
const LEAST_NOISE: f64 = -23.0;
/// Typically a tenth of the results' spread, and anything from none to all of it.
const NOISE: Hyperparameter = Hyperparameter::normal(-4.5, 3.0).within(LEAST_NOISE, 0.5);
/// No warp unless the results ask for one.
const BEND: Hyperparameter = Hyperparameter::normal(0.0, 1.4).within(-25.0, 25.0);
/// The main kernel explains about all of the variance. A smooth bowl needs far more.
const SIGNAL: Hyperparameter = Hyperparameter::normal(0.0, 1.5).within(-12.0, 14.0);
/// From a thousand ranges, where a parameter is idle, to a four-hundredth of one.
pub const LENGTHS: (f64, f64) = (-14.0, 12.0);
/// The expected length scale over the root of the dimension, since distances grow with that root
/// (Hvarfner et al., 2024).
const TYPICAL_LENGTH: f64 = 0.35;
/// A factor of two in a length scale.
const DOUBLING: f64 = 1.4;

/// ln(1/ℓ²).
pub fn log_weight(length: f64) -> f64 {
    -2.0 * length.ln()
}

impl From<KernelName> for Shape {
    fn from(name: KernelName) -> Self {
        match name {
            KernelName::Rbf => Self::Rbf,
            KernelName::Matern32 => Self::Matern32,
            KernelName::Matern52 => Self::Matern52,
        }
    }
}

pub struct Builder<'a> {
    pub space: &'a Space,
    pub hypers: Vec<Hyperparameter>,
}

impl<'a> Builder<'a> {
    pub fn new(space: &'a Space, plan: &Plan) -> Self {
        let noise = match plan.noise.value {
            Noise::Learned => NOISE,
            Noise::None => Hyperparameter::fixed(LEAST_NOISE),
        };
        let bend = match plan.warp.value {
            Warp::Learned => BEND,
            Warp::None => Hyperparameter::fixed(0.0),
        };
        Self { space, hypers: vec![noise, bend] }
    }

    /// Returns its index in θ.
    pub fn add(&mut self, hyper: Hyperparameter) -> usize {
        self.hypers.push(hyper);
        self.hypers.len() - 1
    }

    pub fn finish(self, kernel: Kernel, map: Option<Box<dyn InputTransform>>) -> GpPrior {
        GpPrior { kernel, map, hypers: self.hypers }
    }

    /// On the parameters that `includes` picks by index. Under `ard`, each has its own length scale.
    pub fn stationary(
        &mut self,
        shape: Shape,
        includes: impl Fn(usize) -> bool,
        ard: bool,
    ) -> Kernel {
        let (columns, (lower, upper)) = (self.space.columns(), LENGTHS);
        let variance = self.add(SIGNAL);
        let dimension =
            (0..self.space.len()).filter(|&parameter| includes(parameter)).count() as f64;
        let typical = log_weight(TYPICAL_LENGTH * dimension.sqrt());
        let centre = self.add(Hyperparameter::normal(typical, DOUBLING).within(lower, upper));
        let mut axes = Vec::new();
        for group in columns.chunk_by(|a, b| a.parameter == b.parameter) {
            for column in group.iter().filter(|column| includes(column.parameter)) {
                let coordinate = columns.element_offset(column).unwrap_or_default();
                // A parameter's columns share its weight, and a mismatch counts as half of a range.
                let offset =
                    -(group.len() as f64).ln() - if column.categorical { DOUBLING } else { 0.0 };
                let prior = Hyperprior::Near { centre, offset, spread: 1.5 };
                let own = Hyperparameter { start: typical + offset, lower, upper, prior };
                let weight = if ard { self.add(own) } else { centre };
                axes.push(Axis { coordinate, categorical: column.categorical, weight });
            }
        }
        Kernel::Stationary(Stationary { shape, axes, variance })
    }

    /// A kernel that users have spelt out.
    pub fn spelt_out(&mut self, plan: &KernelPlan) -> Kernel {
        match plan {
            KernelPlan::Named(name) => self.stationary((*name).into(), |_| true, true),
            KernelPlan::Stationary { name, ard, .. } => {
                let included: Vec<bool> =
                    self.space.names().map(|name| plan.covers(name)).collect();
                self.stationary(
                    (*name).into(),
                    |parameter| included[parameter],
                    ard.unwrap_or(true),
                )
            }
            KernelPlan::Sum { sum } => {
                Kernel::Sum(sum.iter().map(|term| self.spelt_out(term)).collect())
            }
            KernelPlan::Product { product } => {
                Kernel::Product(product.iter().map(|factor| self.spelt_out(factor)).collect())
            }
            KernelPlan::BestOf { .. } => unreachable!("`best_of` is never a part of a kernel"),
        }
    }
}
