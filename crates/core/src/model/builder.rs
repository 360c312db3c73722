//! Puts a kernel together, and lays out θ with a prior for each entry.
//!
//! Results have variance 1, so a log variance of 0 explains all of them. A length scale ℓ, as a share
//! of its range, is held as ln(1/ℓ²).

use crate::gp::{
    Axis, GpPrior, Hyperparameter, Hyperprior, InputTransform, Kernel, Shape, Stationary,
};
use crate::space::Space;
use crate::strategy::{Constants, KernelName, KernelPlan, Noise, Plan, Warp};

/// The log of the least noise variance: differences of 0.001 % of the results' spread still count.
const LEAST_NOISE: f64 = -23.0;
/// From a thousand ranges, where a parameter is idle, to a four-hundredth of one.
pub const LENGTHS: (f64, f64) = (-14.0, 12.0);
/// Among more parameters than this, many are likely to be idle. So their length scales may differ
/// more, by up to this factor.
const FEW_PARAMETERS: f64 = 10.0;
const MOST_WIDENING: f64 = 2.5;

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
    pub constants: Constants,
}

impl<'a> Builder<'a> {
    pub fn new(space: &'a Space, plan: &Plan) -> Self {
        let constants @ Constants { noise, noise_sd, bend, bend_sd, .. } = plan.constants;
        let noise = match plan.noise.value {
            Noise::Learned => Hyperparameter::normal(noise, noise_sd).within(LEAST_NOISE, 0.5),
            Noise::None => Hyperparameter::fixed(LEAST_NOISE),
        };
        let bend = match plan.warp.value {
            Warp::Learned => Hyperparameter::normal(bend, bend_sd).within(-25.0, 25.0),
            Warp::None => Hyperparameter::fixed(0.0),
        };
        Self { space, hypers: vec![noise, bend], constants }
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
        let Constants { signal, length, length_sd, spread, category_spread, mismatch, .. } =
            self.constants;
        // A smooth bowl needs far more variance than its results have.
        let variance = self.add(Hyperparameter::normal(signal, 1.5).within(-12.0, 14.0));
        let dimension =
            (0..self.space.len()).filter(|&parameter| includes(parameter)).count() as f64;
        let typical = log_weight(length * dimension.sqrt());
        let centre = self.add(Hyperparameter::normal(typical, length_sd).within(lower, upper));
        let widening = (dimension / FEW_PARAMETERS).sqrt().clamp(1.0, MOST_WIDENING);
        let mut axes: Vec<Axis> = Vec::new();
        for group in columns.chunk_by(|a, b| a.parameter == b.parameter) {
            for (place, column) in
                group.iter().enumerate().filter(|(_, column)| includes(column.parameter))
            {
                let coordinate = columns.element_offset(column).unwrap_or_default();
                // A category and its descriptors share the weight of one parameter.
                let shared = if column.periodic { 0.0 } else { -(group.len() as f64).ln() };
                let (offset, spread) = match column.categorical {
                    true => (shared - mismatch, category_spread),
                    false => (shared, spread),
                };
                let prior = Hyperprior::Near { centre, offset, spread: widening * spread };
                let weight = match axes.last() {
                    _ if !ard => centre,
                    // One length scale all the way round, wherever the seam is.
                    Some(cosine) if column.periodic && place > 0 => cosine.weight,
                    _ => self.add(Hyperparameter { start: typical + offset, lower, upper, prior }),
                };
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
