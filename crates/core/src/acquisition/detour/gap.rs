//! The empty volume around a point: sequential maximin design, allowing for the rim.

use std::borrow::Cow;
use std::collections::HashSet;

use super::stall::is_noisy_limit;
use crate::acquisition::weights::optimum_prior::rim_nearness;
use crate::acquisition::{AcquisitionContext, Sum, Term};
use crate::space::{features_of, squared_distance};

/// How many of the latest trials count, beside those that the models hold.
const LATEST: usize = 512;
/// In log volume, what a parameter at a bound costs: half of its surroundings are outside.
const RIM: f64 = std::f64::consts::LN_2;
/// Keeps the logarithm finite at a trial.
const LEAST_SQUARE: f64 = 1e-18;

impl<'a> AcquisitionContext<'a> {
    /// The volume that no trial has seen, times the chances that a trial there counts.
    pub(in crate::acquisition) fn largest_gap(&self) -> Sum<'a> {
        let (models, space) = (self.models, self.models.problem.space());
        let held: HashSet<u64> = models.baseline.iter().filter_map(|known| known.id).collect();
        let latest = models.history.finished().iter().rev().take(LATEST);
        let others = latest.filter(|(id, _)| !held.contains(id));
        let known = models.baseline.iter().map(|known| &known.features).chain(self.penalized);
        let trials = known
            .map(|features| Cow::from(&features[..]))
            .chain(others.map(|(_, entry)| features_of(space, &entry.point).into()));
        let gap = Gap {
            trials: trials.collect(),
            dimension: space.len() as f64,
            interior: space.interior_columns().collect(),
        };
        // A model of noise would rule out everywhere, and some places by far more than others.
        let limits =
            self.limits().into_iter().filter(|(ensemble, ..)| !is_noisy_limit(models, ensemble));
        let mut terms = self.success();
        terms.extend(limits.map(Self::chance_within));
        terms.push(Box::new(gap));
        Sum(terms)
    }
}

struct Gap<'a> {
    trials: Vec<Cow<'a, [f64]>>,
    dimension: f64,
    interior: Vec<usize>,
}

impl Term for Gap<'_> {
    /// The log volume of the ball that reaches to the nearest trial. The cost of the rim stands for
    /// the part of it that is outside, without which the corners would always win.
    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let squares = self.trials.iter().map(|trial| (squared_distance(features, trial), trial));
        let Some((square, nearest)) = squares.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return 0.0;
        };
        let square = square.max(LEAST_SQUARE);
        for (slope, (x, t)) in gradient.iter_mut().zip(features.iter().zip(nearest.iter())) {
            if (x - t).abs() < 1.0 {
                *slope += self.dimension * (x - t) / square;
            }
        }
        let mut total = 0.5 * self.dimension * square.ln();
        for &k in &self.interior {
            let (nearness, rise) = rim_nearness(features[k]);
            total -= RIM * nearness;
            if let Some(slope) = gradient.get_mut(k) {
                *slope -= RIM * rise;
            }
        }
        total
    }
}
