//! The level to beat when an ask cannot reach the best results.
//!
//! With a fixed humidity, say, a result from a kinder day is no fair mark: nothing could improve on
//! it, and the search would only explore. Each known point is moved into the ask's region instead,
//! and stands there at what the models expect of it.
//! So it is too when the best results are ones that the study itself no longer allows.

use super::{Outlook, Standing};

#[derive(Default)]
pub struct Reach {
    pub(super) standings: Vec<Standing>,
    /// How many of the outlook's own standings have been moved.
    moved: usize,
}

impl Outlook<'_> {
    pub fn is_confined(&self) -> bool {
        self.reach.is_some()
    }

    /// Whether a point that is not legal is the best, or on the front: no legal one is as good.
    pub fn has_illegal_leader(&self) -> bool {
        let is_matched = |other: &Standing| {
            self.legal().any(|legal| match legal.violation == other.violation {
                true => legal.utilities.iter().zip(&other.utilities).all(|(a, b)| a >= b),
                false => legal.violation < other.violation,
            })
        };
        self.standings.iter().any(|standing| !standing.is_legal && !is_matched(standing))
    }

    /// Until [`Self::release`], judges by the known points as `snap` moves them into a region.
    /// Called again, it takes in the points that have come since.
    pub fn confine(&mut self, mut snap: impl FnMut(&[f64]) -> Option<Vec<f64>>) {
        let mut reach = self.reach.take().unwrap_or_default();
        let fits = self
            .metrics
            .iter()
            .map(|surrogate| surrogate.as_ref().map(|surrogate| &surrogate.members[0].fit));
        let mut models: Vec<_> =
            fits.map(|fit| fit.map(|fit| (fit.warp, fit.posterior.predictor()))).collect();
        for standing in &self.standings[reach.moved..] {
            let Some(features) = snap(&standing.features) else { continue };
            if features == standing.features {
                reach.standings.push(Standing { is_legal: true, ..standing.clone() });
                continue;
            }
            let estimates = models.iter_mut().enumerate().map(|(metric, model)| match model {
                Some((warp, predictor)) => {
                    self.problem.sign(metric) * warp.inverse(predictor.mean(&features))
                }
                None => f64::NAN,
            });
            let estimated: Vec<f64> = estimates.collect();
            reach.standings.push(self.standing(standing.id, features, &estimated, &estimated));
        }
        reach.moved = self.standings.len();
        self.reach = Some(reach);
    }

    pub fn release(&mut self) {
        self.reach = None;
    }
}
