//! The chances that a trial meets the outcome constraints (Gardner et al., 2014) and does not fail.

use crate::acquisition::pointwise::Pointwise;
use crate::acquisition::{AcquisitionContext, Term, Terms, scores};
use crate::model::{Ensemble, FantasyModels};

/// The power of the chance of success. A failure teaches less than a poor result, so it is worth
/// avoiding by more than its odds.
const CAUTION: f64 = 3.0;

impl<'a> AcquisitionContext<'a> {
    /// Each constrained metric that has a model, with the least and greatest value that it may take.
    pub(in crate::acquisition) fn limits(&self) -> Vec<(&'a Ensemble, f64, f64)> {
        let FantasyModels { problem, metrics, .. } = self.models;
        let limits = problem.limits().iter().filter_map(|limit| {
            let ends = [limit.low, limit.high].map(|end| problem.sign(limit.metric) * end);
            Some((metrics[limit.metric].as_ref()?, ends[0].min(ends[1]), ends[0].max(ends[1])))
        });
        limits.collect()
    }

    pub fn chances(&self) -> Terms<'a> {
        self.feasibility().into_iter().chain(self.success()).collect()
    }

    pub(super) fn feasibility(&self) -> Terms<'a> {
        self.limits().into_iter().map(Self::chance_within).collect()
    }

    pub(in crate::acquisition) fn chance_within(
        (ensemble, low, high): (&'a Ensemble, f64, f64),
    ) -> Box<dyn Term + 'a> {
        Pointwise::boxed(ensemble, |fit| {
            let (low, high) = (fit.warp.forward(low), fit.warp.forward(high));
            move |belief| scores::log_within(belief, low, high)
        })
    }

    pub(in crate::acquisition) fn success(&self) -> Terms<'a> {
        let succeeds = self.models.success.iter().map(|ensemble| {
            Pointwise::boxed(ensemble, |fit| {
                let (edge, noise) = (fit.warp.forward(0.0), fit.posterior.learned_noise());
                move |belief| scores::log_measured_above(belief, edge, noise) * CAUTION
            })
        });
        succeeds.collect()
    }
}
