//! The data of the model that tells settings that work from those that fail.

use super::training::Known;
use crate::Outcome;
use crate::gp::{Data, Focus};
use crate::space::squared_distance;

/// The error of a margin, as a share of it: the edge may lie anywhere between the two trials.
const EDGE_DOUBT: f64 = 0.4;

/// Each trial's distance from the nearest with the other fate, negative if it failed. Plain ±1 would
/// jump at the edge of the failing region, where this runs smoothly through zero.
pub fn success_data(known: &[Known]) -> Option<Data> {
    let has_failed = |trial: &&Known| matches!(trial.entry.outcome, Outcome::Failed);
    let (failed, succeeded): (Vec<&Known>, Vec<&Known>) = known.iter().partition(has_failed);
    if failed.is_empty() || succeeded.is_empty() {
        return None;
    }
    let margin = |trial: &Known| {
        let (sign, others) = if has_failed(&trial) { (-1.0, &succeeded) } else { (1.0, &failed) };
        let distances =
            others.iter().map(|other| squared_distance(&trial.features, &other.features));
        sign * distances.fold(f64::INFINITY, f64::min).sqrt()
    };
    let margins: Vec<f64> = known.iter().map(margin).collect();
    let features = known.iter().flat_map(|trial| &trial.features).copied().collect();
    let errors: Vec<f64> = margins.iter().map(|margin| EDGE_DOUBT * margin.abs()).collect();
    Data::new(known[0].features.len(), features, &margins, &errors, Focus::Target(0.0))
}
