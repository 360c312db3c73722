//! A mild prior on where the optimum lies: off the rim of the space, and not far from the best point.
//!
//! A GP is least sure at the rim and would spend most early trials there, though users set bounds
//! around where they expect the optimum. The term is worth a small factor in expected improvement,
//! so it settles near ties and gives way to evidence.

use crate::acquisition::{AcquisitionContext, Term};
use crate::model::FantasyModels;

/// What each parameter at a bound costs, in log improvement.
const RIM: f64 = 0.7;
/// A Pareto front usually runs out to the rim.
const RIM_WITH_A_FRONT: f64 = 0.2;
/// What a squared distance from the best point costs.
const PULL: f64 = 2.0;

pub fn term<'a>(context: &AcquisitionContext<'a>) -> Option<Box<dyn Term + 'a>> {
    Some(Box::new(OptimumPrior::new(context.models)))
}

struct OptimumPrior<'a> {
    columns: Vec<usize>,
    rim: f64,
    best: Option<&'a [f64]>,
}

impl<'a> OptimumPrior<'a> {
    pub fn new(models: &'a FantasyModels) -> Self {
        let columns = models.problem.space().columns();

        let rim = if models.objectives().len() > 1 { RIM_WITH_A_FRONT } else { RIM };
        Self {
            columns: (0..columns.len()).filter(|&k| columns[k].has_interior()).collect(),
            rim,
            best: models.incumbent().map(|best| &best.features[..]),
        }
    }
}

impl Term for OptimumPrior<'_> {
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
