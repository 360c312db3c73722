//! Joint optimisation of a q-EI batch, by block coordinate ascent.
//!
//! The batch's q-EI is that of its other points plus what one point adds. So choosing each point
//! again, with the later ones now known too, raises the whole, and the rules hold at every step.

use super::Round;
use crate::model::FantasyModels;
use crate::optimize::{Choices, MultiStart};
use crate::space::features_of;
use crate::strategy::{Batch, Plan};
use crate::{Source, Suggestion};

/// q-EI samples at most this many pending points. It takes the others to turn out as predicted.
const MOST_SAMPLED: usize = 32;
/// A larger batch is optimised in groups of this many points.
const GROUP: usize = 16;
const SWEEPS: usize = 2;

/// How many of the pending points the models must be conditioned on.
pub fn believed(plan: &Plan, models: &FantasyModels, pending: usize) -> usize {
    match plan.batch.value {
        Batch::LocalPenalization => 0,
        Batch::Qei if models.feasible().next().is_some() => pending.saturating_sub(MOST_SAMPLED),
        Batch::Qei | Batch::KrigingBeliever | Batch::ConstantLiar => pending,
    }
}

impl Round<'_> {
    pub(super) fn joint_batch(
        &mut self,
        plan: &Plan,
        choices: &mut Choices,
        count: usize,
    ) -> Vec<Suggestion> {
        let mut batch = Vec::new();
        for first in (0..count).step_by(GROUP) {
            let (size, mut search) = (GROUP.min(count - first), MultiStart::default());
            let mut group: Vec<Suggestion> =
                (0..size).map_while(|_| self.next(plan, choices, &mut search)).collect();
            let len = group.len();
            for turn in (0..SWEEPS * len).filter(|_| len > 1) {
                if group[turn % len].source == Source::Model {
                    self.reconsider(plan, choices, &mut group[turn % len]);
                }
            }
            batch.extend(group);
            if len < size {
                break;
            }
        }
        batch
    }

    fn reconsider(&mut self, plan: &Plan, choices: &Choices, suggestion: &mut Suggestion) {
        let space = self.problem.space();
        let features = features_of(space, &suggestion.point);
        let Some(place) = self.awaited.iter().rposition(|other| *other == features) else { return };
        self.awaited.remove(place);
        // Where repeats are allowed, another trial may hold the same point.
        if !self.awaited.contains(&features) {
            self.taken.planned.remove(&suggestion.point);
        }
        let mut search = match choices.listed {
            Some(_) => MultiStart::default(),
            None => MultiStart::resuming(space, suggestion.point.clone()),
        };
        if let (Ok(point), Some(models)) = (self.propose(plan, choices, &mut search), &self.models)
        {
            suggestion.predictions = models.predict(&features_of(space, &point));
            suggestion.point = point;
        }
        self.awaited.push(features_of(space, &suggestion.point));
        self.taken.planned.insert(suggestion.point.clone());
    }
}
