//! Total Sobol indices of the predicted mean, by Jansen's estimator (1999): half the mean squared
//! change when one parameter alone is drawn anew. They count its interactions as well.

use super::{Insight, View};
use crate::space::Point;

/// Kernel entries times columns that all metrics together may spend.
const WORK: usize = 800_000_000;
const MOST_MEMBERS: usize = 4;

impl Insight<'_> {
    /// By parameter, summing to 1.
    pub(super) fn importance(&self, view: &View, probes: &[Point]) -> Vec<f64> {
        let (space, width) = (self.problem.space(), self.width());
        let members = &view.ensemble.members;
        let members: Vec<_> =
            members.iter().step_by(members.len().div_ceil(MOST_MEMBERS)).collect();
        let cost = (space.len() + 1)
            * view.trials.len().min(1000)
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
            let before = mean(&self.encode(&pair[..1]));
            self.each_swap(&pair[0], &pair[1], |parameter, features| {
                totals[parameter] += (mean(features) - before).powi(2);
            });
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

    /// Visits the features of `own` with one parameter at a time taken from `other`, where both have it.
    fn each_swap(&self, own: &Point, other: &Point, mut visit: impl FnMut(usize, &[f64])) {
        let space = self.problem.space();
        let values = || own.values().iter().zip(other.values());
        let differs: Vec<bool> = values().map(|(a, b)| (a - b).abs() > 0.0).collect();
        if values().any(|(a, b)| a.is_nan() != b.is_nan()) {
            // A swap may switch other parameters on or off, which only the space can work out.
            let (theirs, mut mixed) = (space.write(other), space.write(other));
            mixed.extend(space.write(own));
            for (parameter, name) in
                space.names().enumerate().filter(|(parameter, _)| differs[*parameter])
            {
                let kept = std::mem::replace(&mut mixed[name], theirs[name].clone());
                visit(
                    parameter,
                    &self.encode([&space.recall(&mixed).unwrap_or_else(|| own.clone())]),
                );
                mixed[name] = kept;
            }
            return;
        }
        let (mut features, mut theirs, mut start) = (self.encode([own]), self.encode([other]), 0);
        for group in space.columns().chunk_by(|a, b| a.parameter == b.parameter) {
            let columns = start..start + group.len();
            start = columns.end;
            if differs[group[0].parameter] {
                features[columns.clone()].swap_with_slice(&mut theirs[columns.clone()]);
                visit(group[0].parameter, &features);
                features[columns.clone()].swap_with_slice(&mut theirs[columns]);
            }
        }
    }
}
