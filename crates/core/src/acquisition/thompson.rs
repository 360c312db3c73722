//! Thompson sampling: the best point of one drawn world, with a function for the objective and one
//! for each constrained metric.

use rand::RngExt;

use super::average::{Average, MemberTerm};
use super::scores::{self, Scored};
use super::{AcquisitionContext, Gain, Term};
use crate::Rng;
use crate::gp::{Gaussian, Path};
use crate::model::{Ensemble, Member};

/// How sharply a drawn constraint is enforced, in standard deviations of its results.
const EDGE: f64 = 2e-3;

/// A score of a drawn function's value.
struct Drawn<'a, F> {
    path: Path<'a>,
    score: F,
}

impl<F: Fn(f64) -> Scored> MemberTerm for Drawn<'_, F> {
    fn log_value(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let scored = (self.score)(self.path.value(features));
        if !gradient.is_empty() && scored.by_mean != 0.0 {
            self.path.vjp(features, scored.by_mean, gradient);
        }
        scored.value
    }
}

/// Draws a member, and then a function from it.
fn draw<'a, F: Fn(f64) -> Scored + 'a>(
    ensemble: &'a Ensemble,
    rng: &mut Rng,
    score_for: impl FnOnce(&Member) -> F,
) -> Box<dyn Term + 'a> {
    let member = &ensemble.members[rng.random_range(0..ensemble.members.len())];
    Box::new(Average(vec![Drawn { path: member.posterior().path(rng), score: score_for(member) }]))
}

impl<'a> AcquisitionContext<'a> {
    /// While nothing is feasible, the drawn constraints alone lead the search.
    pub(super) fn thompson(&self, rng: &mut Rng) -> Gain<'a> {
        let mut terms = Vec::new();
        if let Some((ensemble, best)) = self.single() {
            terms.push(draw(ensemble, rng, |member| {
                // The lead over the best is made positive, as for `ucb`. The surer the model is of
                // its best result, the finer the leads that have to be told apart.
                let level = member.fit.warp.forward(best);
                let zoom = (0.05 / member.fit.noise.sqrt()).clamp(1.0, 100.0);
                move |value| {
                    let lead = Gaussian { mean: zoom * (value - level), sd: 0.0 };
                    let scored = scores::log_upper_bound(lead, 0.0, 0.0);
                    Scored { by_mean: zoom * scored.by_mean, ..scored }
                }
            }));
        }
        for (ensemble, low, high) in self.limits() {
            terms.push(draw(ensemble, rng, |member| {
                let (low, high) = (member.fit.warp.forward(low), member.fit.warp.forward(high));
                move |mean| scores::log_within(Gaussian { mean, sd: EDGE }, low, high)
            }));
        }
        Gain { terms, covers_limits: true, covers_pending: false }
    }
}
