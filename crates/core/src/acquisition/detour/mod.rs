//! When the acquisition has nothing left to say, and where the search goes instead.
//!
//! Expected improvement favours a sure gain in the last digits over an unlikely one elsewhere, and
//! a model of flat results is sure that all is flat. Then asks take turns at looking elsewhere.

mod gap;
mod hill;
mod stall;

pub use hill::Hill;
use stall::Stall;

use super::AcquisitionContext;
use crate::History;
use crate::strategy::Adjustment::{self, ExplorationMargin, Restarts, SpaceFilling};

/// The margin that rules out polishing, in standard deviations of the results.
const AMBITION: f64 = 0.1;

pub enum Detour<'a> {
    /// Only a gain of this much counts.
    Margin(f64),
    /// To the largest gap between the trials.
    Gap,
    /// Up another hill than the best.
    Hill(Hill<'a>),
}

impl Stall {
    /// What successive asks do: the first of these parts that is in force and has somewhere to go.
    /// One always goes on as usual, in case the peak is really a ridge or the noise hides a slope.
    fn turns(self) -> &'static [&'static [Adjustment]] {
        const ELSEWHERE: &[Adjustment] = &[Restarts, SpaceFilling];
        match self {
            Self::Flat => &[&[], &[SpaceFilling], &[SpaceFilling], &[SpaceFilling]],
            Self::PartlyFlat => &[&[], &[SpaceFilling]],
            Self::Settled => &[&[], ELSEWHERE, &[ExplorationMargin], ELSEWHERE],
        }
    }
}

impl<'a> AcquisitionContext<'a> {
    pub fn detour(&self) -> Option<Detour<'a>> {
        let (models, plan) = (self.models, self.plan);
        // With no model of what is sought, no acquisition is defined.
        let lacks_objective = models.objectives().is_empty()
            && (models.feasible().next().is_some() || self.limits().is_empty());
        if models.has_unmet_constant || lacks_objective {
            return Some(Detour::Gap);
        }
        if !plan.acquisition.value.is_adjustable() {
            return None;
        }
        let turns = Stall::of(models)?.turns();
        let parts = turns[self.trials() % turns.len()].iter();
        parts.filter(|part| plan.adjustments.has(**part)).find_map(|part| match part {
            ExplorationMargin => Some(Detour::Margin(AMBITION)),
            SpaceFilling => Some(Detour::Gap),
            Restarts => Hill::most_promising(models).map(Detour::Hill),
            Adjustment::NoiseDiscount => None,
        })
    }

    /// The study's trials so far, with those that the models do not hold and those planned in this call.
    fn trials(&self) -> usize {
        let models = self.models;
        let awaited = models.baseline.len() - models.fitted.baseline.len() + self.penalized.len();
        let unseen = (models.history.len() - models.finished).saturating_sub(History::MOST_PENDING);
        models.finished + awaited + unseen
    }
}
