//! A mild prior on where the optimum lies: off the rim of the space, and not far from the best point.
//!
//! A GP is least sure at the rim and would spend most early trials there, though users set bounds
//! around where they expect the optimum. The term is worth a small factor in expected improvement,
//! so it settles near ties and gives way to evidence.

use super::Term;
use crate::surrogate::Outlook;

/// What each parameter at a bound costs, in log improvement.
const RIM: f64 = 0.7;
/// A Pareto front usually runs out to the rim.
const RIM_WITH_A_FRONT: f64 = 0.2;
/// What a squared distance from the best point costs.
const PULL: f64 = 2.0;

pub struct Preference<'a> {
    columns: Vec<usize>,
    width: usize,
    rim: f64,
    best: Option<&'a [f64]>,
}

impl<'a> Preference<'a> {
    pub fn new(outlook: &'a Outlook) -> Self {
        let columns = outlook.problem.space().columns();

        let rim = if outlook.objectives.len() > 1 { RIM_WITH_A_FRONT } else { RIM };
        Self {
            columns: (0..columns.len()).filter(|&k| columns[k].has_interior()).collect(),
            width: columns.len(),
            rim,
            best: outlook.incumbent().map(|best| &best.features[..]),
        }
    }
}

impl Term for Preference<'_> {
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]) {
        for (point, total) in features.chunks(self.width).zip(totals) {
            *total += self.add_gradient(point, &mut []);
        }
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for &k in &self.columns {
            let (outward, away) =
                (2.0 * features[k] - 1.0, self.best.map_or(0.0, |best| features[k] - best[k]));
            total -= self.rim * outward.powi(4) + PULL * away * away;
            if let Some(slope) = gradient.get_mut(k) {
                *slope -= 8.0 * self.rim * outward.powi(3) + 2.0 * PULL * away;
            }
        }
        total
    }
}
