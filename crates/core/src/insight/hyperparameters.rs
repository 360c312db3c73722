//! A fitted model's hyperparameters, in the user's units.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Insight, View};
use crate::gp::{GpPrior, Kernel, Posterior, Shape};
use crate::numerics::{quantile, sorted};
use crate::space::LengthUnit;

/// How far one parameter can move before results stop being alike.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
pub struct LengthScale {
    pub value: f64,
    pub unit: LengthUnit,
    /// As a share of the parameter's range.
    pub relative: f64,
}

#[derive(Debug, Clone)]
pub struct Hyperparameters {
    /// The kernel that was fitted, such as `matern52 + quadratic`.
    pub kernel: String,
    /// By parameter. `None` where the kernel does not depend on it.
    pub length_scales: Vec<Option<LengthScale>>,
    /// Of the function around its trend, at the median result.
    pub signal_sd: f64,
    /// Of a typical result, at the median result.
    pub noise_sd: f64,
    /// The output warp: 0 is none, more squeezes a tail of bad results, less a few peaks.
    pub warp: f64,
}

pub(super) fn describe(kernel: &Kernel) -> String {
    let inner = |part: &Kernel| match part {
        Kernel::Sum(_) => format!("({})", describe(part)),
        _ => describe(part),
    };
    match kernel {
        Kernel::Stationary(stationary) => match stationary.shape {
            Shape::Rbf => "rbf".into(),
            Shape::Matern32 => "matern32".into(),
            Shape::Matern52 => "matern52".into(),
        },
        Kernel::Quadratic(_) => "quadratic".into(),
        Kernel::Linear => "linear".into(),
        Kernel::Sum(parts) => parts.iter().map(describe).collect::<Vec<_>>().join(" + "),
        Kernel::Product(parts) => parts.iter().map(inner).collect::<Vec<_>>().join(" * "),
    }
}

/// The variance of the stationary parts together.
fn signal_variance(kernel: &Kernel, theta: &[f64]) -> f64 {
    match kernel {
        Kernel::Stationary(stationary) => theta[stationary.variance].exp(),
        Kernel::Quadratic(_) | Kernel::Linear => 0.0,
        Kernel::Sum(parts) => parts.iter().map(|part| signal_variance(part, theta)).sum(),
        Kernel::Product(parts) => parts.iter().map(|part| signal_variance(part, theta)).product(),
    }
}

/// 1/ℓ² along one column at `features`, through the input map, in the largest part of the kernel that depends on it.
fn sharpness(posterior: &Posterior, features: &[f64], column: usize) -> f64 {
    const STEP: f64 = 1e-4;
    let (model, theta) = (posterior.model(), posterior.theta());
    let latent = |step: f64| {
        let mut moved = features.to_vec();
        moved[column] += step;
        let Some(map) = &model.map else { return moved };
        let mut latent = vec![0.0; map.width()];
        map.forward(theta, &moved, &mut latent);
        latent
    };
    let (here, there) = (latent(0.0), latent(STEP));
    let along = |axis: &crate::gp::Axis| {
        let slope = (there[axis.coordinate] - here[axis.coordinate]) / STEP;
        if slope == 0.0 { 0.0 } else { slope * slope * theta[axis.weight].exp() }
    };
    let parts = model.kernel.stationary_parts().into_iter();
    let parts = parts.map(|stationary| {
        (theta[stationary.variance], stationary.axes.iter().map(along).sum::<f64>())
    });
    parts.filter(|part| part.1 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |part| part.1)
}

impl Insight<'_> {
    pub(super) fn hyperparameters(&self, view: &View) -> Hyperparameters {
        let (space, fit) = (self.problem.space(), view.fit());
        let (model, theta) = (fit.posterior.model(), fit.posterior.theta());
        let features = self.encode([self.point(view.trials[0])]);
        let mut sharpnesses = vec![0.0; space.len()];
        for (index, column) in space.columns().iter().enumerate() {
            sharpnesses[column.parameter] +=
                column.sharpness() * sharpness(&fit.posterior, &features, index);
        }
        let length_scale = |(parameter, sharpness): (usize, f64)| {
            let relative = (sharpness > 0.0).then(|| sharpness.sqrt().recip())?;
            let (value, unit) = space.length(parameter, relative);
            Some(LengthScale { value, unit, relative })
        };
        let stretch = view.stretch(view.value(quantile(&sorted(fit.fitted.iter().copied()), 0.5)));
        Hyperparameters {
            kernel: describe(&model.kernel),
            length_scales: sharpnesses.into_iter().enumerate().map(length_scale).collect(),
            signal_sd: (signal_variance(&model.kernel, theta).sqrt() * stretch).min(f64::MAX),
            noise_sd: view.noise.sqrt() * stretch,
            warp: theta[GpPrior::BEND],
        }
    }
}
