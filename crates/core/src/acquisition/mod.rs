//! What makes a point worth trying: an objective, times [`weights`]. In logarithms they simply add.

mod analytic;
mod average;
mod detour;
mod ehvi;
mod knowledge_gradient;
mod parego;
mod pointwise;
mod qei;
mod scores;
mod term;
#[cfg(test)]
mod tests;
mod thompson;
mod weights;

pub use detour::Detour;
pub use parego::Scalarized;
pub use term::{Sum, Term, Terms};

use crate::Rng;
use crate::model::{Ensemble, FantasyModels};
use crate::strategy::{Acquisition, Adjustment, Batch, Plan};

/// What the next point is chosen by.
pub struct AcquisitionContext<'a> {
    pub models: &'a FantasyModels<'a>,
    pub plan: &'a Plan,
    /// Stands in for the objectives, where the acquisition needs one number to be made larger.
    pub scalarized: Option<&'a Scalarized>,
    /// Pending points that the models have not been conditioned on.
    pub penalized: &'a [Vec<f64>],
    /// The share of the budget that is spent.
    pub progress: f64,
}

/// The terms that say what a point may gain. There are none while nothing is feasible: then the
/// weights alone lead the search.
struct Gain<'a> {
    terms: Terms<'a>,
    /// Whether it has sampled the constrained metrics, or the pending points, and needs no weight for them.
    covers_limits: bool,
    covers_pending: bool,
}

impl<'a> From<Terms<'a>> for Gain<'a> {
    fn from(terms: Terms<'a>) -> Self {
        Self { terms, covers_limits: false, covers_pending: false }
    }
}

impl<'a> AcquisitionContext<'a> {
    /// The plan's acquisition. The Knowledge Gradient needs [finalists](Self::knowledge_gradient), and
    /// without them expected improvement stands in.
    pub fn acquisition(&self, rng: &mut Rng) -> Sum<'a> {
        self.acquisition_on(self.detour(), rng)
    }

    /// The same, for a caller that has worked out the [detour](Self::detour).
    pub fn acquisition_on(&self, detour: Option<Detour<'a>>, rng: &mut Rng) -> Sum<'a> {
        let plan = self.plan;
        let margin = match detour {
            Some(Detour::Gap) => return self.largest_gap(),
            Some(Detour::Hill(hill)) => return self.climb(hill),
            Some(Detour::Margin(margin)) => margin,
            None => 0.0,
        };
        self.weighted(match (plan.acquisition.value, self.single()) {
            (Acquisition::Thompson, _) => self.thompson(rng),
            (Acquisition::Variance, _) => self.log_variance().into(),
            (_, None) => ehvi::terms(self.models).into(),
            (Acquisition::Ei, Some(single)) if plan.batch.value == Batch::Qei => {
                self.qei(single, rng)
            }
            (Acquisition::Ei | Acquisition::Ehvi | Acquisition::Parego, Some(single)) => {
                self.log_ei(single, margin, plan.adjustments.has(Adjustment::NoiseDiscount)).into()
            }
            (Acquisition::Kg, Some(single)) => self.log_ei(single, 0.0, true).into(),
            (Acquisition::Pi, Some(single)) => self.log_pi(single).into(),
            (Acquisition::Ucb, Some(single)) => self.ucb(single).into(),
        })
    }

    /// The one model to make larger and its best feasible value, where there are such.
    pub fn single(&self) -> Option<(&'a Ensemble, f64)> {
        let models = self.models;
        match (self.scalarized, models.objectives()) {
            (Some(scalarized), _) => Some((&scalarized.ensemble, scalarized.best?)),
            (None, &[only]) if models.problem.objectives()[only].target.is_none() => {
                let best = models.feasible().map(|known| known.utilities[0]).reduce(f64::max)?;
                Some((models.metrics[only].as_ref()?, best))
            }
            _ => None,
        }
    }
}
