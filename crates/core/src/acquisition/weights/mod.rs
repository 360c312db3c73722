//! The factors that multiply any acquisition. They are put together here and nowhere else.

mod chances;
pub(super) mod optimum_prior;
mod penalization;
mod plateaus;
mod spacing;
mod walls;

use super::{AcquisitionContext, Gain, Sum};
use crate::strategy::Weight;

impl<'a> AcquisitionContext<'a> {
    pub(super) fn weighted(&self, gain: Gain<'a>) -> Sum<'a> {
        let Gain { mut terms, covers_limits, covers_pending } = gain;
        if !covers_limits {
            terms.extend(self.feasibility());
        }
        terms.extend(self.success());
        if !covers_pending {
            terms.extend(penalization::term(self));
        }
        terms.extend(self.plan.weights.value.iter().filter_map(|weight| match weight {
            Weight::OptimumPrior => optimum_prior::term(self),
            Weight::Spacing => spacing::term(self),
            Weight::Plateaus => plateaus::term(self),
        }));
        Sum(terms)
    }
}
