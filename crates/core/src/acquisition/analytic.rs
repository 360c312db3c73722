//! Acquisitions that are a formula in one point's mean and standard deviation.

use super::pointwise::Pointwise;
use super::{AcquisitionContext, Terms, scores};
use crate::model::Ensemble;

/// A model, and the value to beat.
pub type Single<'a> = (&'a Ensemble, f64);

impl<'a> AcquisitionContext<'a> {
    /// LogEI (Ament et al., 2023), over the best estimate rather than the best measurement.
    pub(super) fn log_ei(
        &self,
        (ensemble, best): Single<'a>,
        margin: f64,
        discounts_noise: bool,
    ) -> Terms<'a> {
        let xi = self.plan.xi + margin;
        let wariness = if discounts_noise { self.plan.constants.wariness } else { 0.0 };
        let can_fail = self.models.success.is_some();
        vec![Pointwise::boxed(ensemble, |fit| {
            let (level, noise) = (fit.warp.forward(best) + xi, fit.noise * wariness);
            move |belief| {
                let scored =
                    scores::log_ei(belief, level) + scores::log_aei_factor(belief, level, noise);
                if can_fail { scores::with_fat_tail(scored) } else { scored }
            }
        })]
    }

    /// The probability of improvement (Kushner, 1964).
    pub(super) fn log_pi(&self, (ensemble, best): Single<'a>) -> Terms<'a> {
        vec![Pointwise::boxed(ensemble, |fit| {
            let level = fit.warp.forward(best) + self.plan.xi;
            move |belief| scores::log_within(belief, level, f64::INFINITY)
        })]
    }

    /// GP-UCB (Srinivas et al., 2010).
    pub(super) fn ucb(&self, (ensemble, best): Single<'a>) -> Terms<'a> {
        let (first, last) = self.plan.kappa;
        let kappa = first + self.progress * (last - first);
        vec![Pointwise::boxed(ensemble, |fit| {
            let level = fit.warp.forward(best);
            move |belief| scores::log_upper_bound(belief, level, kappa)
        })]
    }

    /// Uncertainty sampling.
    pub(super) fn log_variance(&self) -> Terms<'a> {
        let ensembles =
            self.models.objectives().iter().filter_map(|&j| self.models.metrics[j].as_ref());
        ensembles.map(|ensemble| Pointwise::boxed(ensemble, |_| scores::log_sd)).collect()
    }
}
