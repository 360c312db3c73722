//! When the results overrule a prior on where the optimum lies.
//!
//! The prior is there to hold back steps that only uncertainty speaks for. So the search also looks
//! for the best point without it, and takes that one if the models really know the difference.

use crate::model::FantasyModels;

/// How many standard deviations make a difference clear.
const CLEAR: f64 = 2.0;

/// Whether the objectives are expected to differ between the points by clearly more than the doubt
/// about them at `rival`.
pub fn is_clear(models: &FantasyModels, favourite: &[f64], rival: &[f64]) -> bool {
    let (mut change, mut variance) = (0.0, 0.0);
    for ensemble in models.objectives().iter().filter_map(|&j| models.metrics[j].as_ref()) {
        for member in &ensemble.members {
            let mut predictor = member.posterior().predictor();
            let belief = predictor.belief(rival);
            change += (belief.mean - predictor.mean(favourite)).powi(2);
            variance += belief.sd * belief.sd;
        }
    }
    change > CLEAR.powi(2) * variance
}
