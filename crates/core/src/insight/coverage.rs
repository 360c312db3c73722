//! How much of the space the trials have left unseen.
//!
//! No fitted model can rule out a hill that no trial has touched: its length scales come from the hills
//! that were found. So the gaps are measured without the model, as volumes, which mean the same in any space.

use rand::seq::IndexedRandom;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Insight, View};
use crate::numerics::{quantile, sorted};
use crate::space::{Point, squared_distance};

/// Enough to tell a gap of 2 % from one of 3 %.
const MOST_PROBES: usize = 1024;
/// The places whose gaps are measured, and the share of them that the stated gap holds for.
const CENTRES: usize = 256;
const CONFIDENCE: f64 = 0.9;
/// An even sample of this many trials leaves gaps far below what is needed.
const MOST_TRIALS: usize = 2000;
/// In many dimensions the middle of the space is nearer to every point than nearly any other point is,
/// and one trial would seem to cover it all. So each gap is measured in at most this many parameters.
const MOST_PARAMETERS: usize = 6;

/// The share of the space that lies in the upper half of an objective's range tells its shape. It is a
/// half for a plane, at most the first of these for a peak on a plain, and at least the second for a bowl.
const PEAK: f64 = 0.4;
const BOWL: f64 = 0.6;
/// The ends of that range leave out this share of the space each.
const EXTREME: f64 = 0.01;
/// In a bowl the slopes lead from everywhere to the best result, so any trial is evidence against a
/// second optimum, and it is enough that no quarter of the space is empty.
const GAP_IN_A_BOWL: f64 = 0.25;
/// A plain says nothing of what stands on it. About 120 random trials leave this gap.
const GAP_ON_A_PLAIN: f64 = 0.02;

/// In shares of the legal space.
#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct Coverage {
    /// A round region of this size, put anywhere, holds a finished trial 9 times in 10. A smaller one may hide a better result.
    pub gap: f64,
    /// The largest `gap` at which the study can count as converged.
    pub allowed_gap: f64,
}

impl Coverage {
    pub(super) fn is_enough(&self) -> bool {
        self.gap <= self.allowed_gap
    }
}

impl Insight<'_> {
    /// `None` until a legal trial has finished.
    pub(super) fn coverage(&self) -> Option<Coverage> {
        let probes = self.probes();
        let features = self.encode(probes.iter().take(MOST_PROBES));
        let gap = self.gap(&features)?;
        let views = (0..self.problem.objectives().len()).filter_map(|j| self.view(j));
        let upper = views.map(|view| self.upper_share(&view, &features)).reduce(f64::min);
        let towards_bowl = match upper.unwrap_or(0.0) - PEAK {
            // Objectives that trade off are often plain slopes, which count as bowls.
            above if above > 0.0 && self.problem.objectives().len() > 1 => 1.0,
            above => (above / (BOWL - PEAK)).clamp(0.0, 1.0),
        };
        let allowed_gap = GAP_ON_A_PLAIN * (GAP_IN_A_BOWL / GAP_ON_A_PLAIN).powf(towards_bowl);
        Some(Coverage { gap, allowed_gap })
    }

    /// The gap at a place is the share of the probes that lie nearer to it than any trial does.
    fn gap(&self, probes: &[f64]) -> Option<f64> {
        let legal = self.history.finished().values().filter(|entry| entry.is_legal);
        let tried: Vec<&Point> = legal.map(|entry| entry.point.as_ref()).collect();
        if tried.is_empty() || probes.is_empty() {
            return None;
        }
        let trials = self.encode(tried.iter().copied().step_by(tried.len().div_ceil(MOST_TRIALS)));
        let (width, mut rng) = (self.width(), self.rng());
        // Descriptors are the model's guess at what is alike, so a category counts by its name alone.
        let columns: Vec<usize> = self.problem.space().own_columns().map(|(k, _)| k).collect();
        let gaps = probes.chunks(width).take(CENTRES).map(|centre| {
            let columns: Vec<usize> = columns.sample(&mut rng, MOST_PARAMETERS).copied().collect();
            let distance = |row: &[f64]| -> f64 {
                columns.iter().map(|&k| squared_distance(&row[k..=k], &centre[k..=k])).sum()
            };
            let nearest = trials.chunks(width).map(distance).fold(f64::INFINITY, f64::min);
            probes.chunks(width).filter(|probe| distance(probe) < nearest).count() as f64
        });
        Some(quantile(&sorted(gaps), CONFIDENCE).max(1.0) / (probes.len() / width) as f64)
    }

    /// The share of the probes that are predicted to lie in the upper half of the objective's range.
    fn upper_share(&self, view: &View, probes: &[f64]) -> f64 {
        let objective = &self.problem.objectives()[view.metric];
        let beliefs = view.beliefs(probes, probes.len() / self.width());
        let utilities =
            sorted(beliefs.iter().map(|belief| objective.utility(view.value(belief.mean))));
        let halfway = quantile(&utilities, EXTREME).midpoint(quantile(&utilities, 1.0 - EXTREME));
        utilities.iter().filter(|utility| **utility > halfway).count() as f64
            / utilities.len() as f64
    }
}
