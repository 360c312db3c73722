//! A mild prior on where the optimum lies: off the rim of the space, and not far from the best point.
//!
//! A GP is least sure at the rim and would spend most early trials there, though users set bounds
//! around where they expect the optimum. The term is worth a bounded factor in expected improvement,
//! so it settles near ties, and the search drops it where the evidence is clear.

use crate::acquisition::{AcquisitionContext, Term};

/// What each parameter at a bound costs, in log improvement: half of its surroundings are outside.
const RIM: f64 = 0.7;
/// A Pareto front usually runs out to the rim.
const RIM_WITH_A_FRONT: f64 = 0.2;
/// What a squared distance from the best point costs.
const PULL: f64 = 2.0;
/// What all of that may add up to, however many parameters there are.
const MOST: f64 = 8.0;

pub fn term<'a>(context: &AcquisitionContext<'a>) -> Option<Box<dyn Term + 'a>> {
    let models = context.models;
    Some(Box::new(OptimumPrior {
        columns: models.problem.space().interior_columns().collect(),
        rim: if models.objectives().len() > 1 { RIM_WITH_A_FRONT } else { RIM },
        best: models.incumbent().map(|best| &best.features[..]),
    }))
}

/// The cost of one feature's nearness to a bound, and its slope.
pub fn rim_cost(feature: f64) -> (f64, f64) {
    let outward = 2.0 * feature - 1.0;
    (RIM * outward.powi(4), 8.0 * RIM * outward.powi(3))
}

struct OptimumPrior<'a> {
    columns: Vec<usize>,
    rim: f64,
    best: Option<&'a [f64]>,
}

impl OptimumPrior<'_> {
    /// The cost of one column, and its slope.
    fn cost(&self, features: &[f64], k: usize) -> (f64, f64) {
        let ((rim, slope), share) = (rim_cost(features[k]), self.rim / RIM);
        let away = self.best.map_or(0.0, |best| features[k] - best[k]);
        (share * rim + PULL * away * away, share * slope + 2.0 * PULL * away)
    }
}

impl Term for OptimumPrior<'_> {
    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let total: f64 = self.columns.iter().map(|&k| self.cost(features, k).0).sum();
        let share = (total / MOST).tanh();
        if !gradient.is_empty() {
            for &k in &self.columns {
                gradient[k] -= (1.0 - share * share) * self.cost(features, k).1;
            }
        }
        -MOST * share
    }

    fn is_prior(&self) -> bool {
        true
    }
}
