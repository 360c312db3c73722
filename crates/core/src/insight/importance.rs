//! Total Sobol indices of the predicted mean, by Jansen's estimator (1999): half the mean squared
//! change when one parameter alone is drawn anew. They count its interactions as well.

use super::{Insight, View};
use crate::space::Point;

/// Kernel entries times columns that all metrics together may spend.
const WORK: usize = 200_000_000;
const MOST_MEMBERS: usize = 4;

impl Insight<'_> {
    /// By parameter, summing to 1.
    pub(super) fn importance(&self, view: &View, probes: &[Point]) -> Vec<f64> {
        let (space, width) = (self.problem.space(), self.width());
        let members = &view.surrogate.members;
        let members: Vec<_> =
            members.iter().step_by(members.len().div_ceil(MOST_MEMBERS)).collect();
        let cost = (space.len() + 1)
            * view.trials.len()
            * (width + 8)
            * members.len()
            * self.problem.metrics().len();
        let mut predictors: Vec<_> =
            members.iter().map(|member| member.fit.posterior.predictor()).collect();
        // In a unit near the values' own, whose squares cannot overflow.
        let unit = view.stretch(view.value(0.0));
        let mut mean = |features: &[f64]| -> f64 {
            let each = members.iter().zip(&mut predictors);
            each.map(|(member, predictor)| member.fit.warp.inverse(predictor.mean(features)) / unit)
                .sum()
        };
        let mut totals = vec![0.0; space.len()];
        for pair in probes.chunks_exact(2).take((WORK / cost).max(4)) {
            let (mut features, other) = (self.encode(&pair[..1]), self.encode(&pair[1..]));
            let (before, mut start) = (mean(&features), 0);
            for group in space.columns().chunk_by(|a, b| a.parameter == b.parameter) {
                let (parameter, columns) = (group[0].parameter, start..start + group.len());
                start = columns.end;
                // Whether a parameter is there at all is the doing of those in its `when`.
                let is_active = pair.iter().all(|point| !point.values()[parameter].is_nan());
                if is_active && features[columns.clone()] != other[columns.clone()] {
                    let own = features[columns.clone()].to_vec();
                    features[columns.clone()].copy_from_slice(&other[columns.clone()]);
                    totals[parameter] += (mean(&features) - before).powi(2);
                    features[columns].copy_from_slice(&own);
                }
            }
        }
        // Pairs in which a conditional parameter is missing from the second point say nothing of it.
        for (parameter, total) in totals.iter_mut().enumerate() {
            let active = probes.iter().filter(|point| !point.values()[parameter].is_nan()).count();
            *total *= probes.len() as f64 / active.max(1) as f64;
        }
        let sum: f64 = totals.iter().sum();
        let share =
            |total: &f64| if sum.is_normal() { total / sum } else { 1.0 / space.len() as f64 };
        totals.iter().map(share).collect()
    }
}
