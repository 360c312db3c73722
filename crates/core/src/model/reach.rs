//! The level to beat when an ask cannot reach the best results.
//!
//! With a fixed humidity, say, a result from a kinder day is no fair mark: nothing could improve on
//! it, and the search would only explore. Each known point is moved into the ask's region instead,
//! and stands there at what the models expect of it.
//! So it is too when the best results are ones that the study itself no longer allows.

use super::{BaselinePoint, FantasyModels};

#[derive(Default)]
pub struct Reach {
    pub(super) baseline: Vec<BaselinePoint>,
    /// How many of the baseline points have been moved.
    moved: usize,
}

impl FantasyModels<'_> {
    pub fn is_confined(&self) -> bool {
        self.reach.is_some()
    }

    /// Whether a point that is not legal is the best, or on the front: no legal one is as good.
    pub fn has_illegal_leader(&self) -> bool {
        let is_matched = |other: &BaselinePoint| {
            self.legal().any(|legal| match legal.violation == other.violation {
                true => legal.utilities.iter().zip(&other.utilities).all(|(a, b)| a >= b),
                false => legal.violation < other.violation,
            })
        };
        self.baseline.iter().any(|known| !known.is_legal && !is_matched(known))
    }

    /// Until [`Self::release`], judges by the known points as `snap` moves them into a region.
    /// Called again, it takes in the points that have come since.
    pub fn confine(&mut self, mut snap: impl FnMut(&[f64]) -> Option<Vec<f64>>) {
        let mut reach = self.reach.take().unwrap_or_default();
        let fits = self
            .metrics
            .iter()
            .map(|ensemble| ensemble.as_ref().map(|ensemble| &ensemble.members[0].fit));
        let mut models: Vec<_> =
            fits.map(|fit| fit.map(|fit| (fit.warp, fit.posterior.predictor()))).collect();
        for known in &self.baseline[reach.moved..] {
            let Some(features) = snap(&known.features) else { continue };
            if features == known.features {
                reach.baseline.push(BaselinePoint { is_legal: true, ..known.clone() });
                continue;
            }
            let estimates = models.iter_mut().enumerate().map(|(metric, model)| match model {
                Some((warp, predictor)) => {
                    self.problem.sign(metric) * warp.inverse(predictor.mean(&features))
                }
                None => f64::NAN,
            });
            let estimated: Vec<f64> = estimates.collect();
            let moved = self.fitted.baseline_point(self.problem, features, &estimated, &[]);
            reach.baseline.push(BaselinePoint { id: known.id, ..moved });
        }
        reach.moved = self.baseline.len();
        self.reach = Some(reach);
    }

    pub fn release(&mut self) {
        self.reach = None;
    }
}
