//! Which values one fit set aside, in a form that can be consulted later without a fit.

use serde::{Deserialize, Serialize};

use crate::{History, Outcome, Point};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SetAside(Vec<Outlier>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Outlier {
    trial: u64,
    metric: usize,
    /// Of what was judged. A trial that has been corrected since has another.
    digest: u64,
}

impl SetAside {
    /// `outliers` has the trials by metric.
    pub(super) fn new(history: &History, outliers: &[Vec<u64>]) -> Self {
        let outlier = |metric: usize, trial: u64| {
            let entry = &history.finished()[&trial];
            Some(Outlier { trial, metric, digest: digest(&entry.point, &entry.outcome, metric)? })
        };
        let by_metric = outliers.iter().enumerate();
        let all = by_metric.flat_map(|(metric, ids)| ids.iter().map(move |&id| (metric, id)));
        Self(all.filter_map(|(metric, id)| outlier(metric, id)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The metrics whose values were set aside, of those that the trial still has as they were judged.
    pub fn set_aside(&self, trial: u64, point: &Point, outcome: &Outcome) -> Vec<usize> {
        let stands = |outlier: &&Outlier| {
            outlier.trial == trial && digest(point, outcome, outlier.metric) == Some(outlier.digest)
        };
        self.0.iter().filter(stands).map(|outlier| outlier.metric).collect()
    }
}

/// It is stored, so it cannot use the standard hasher, which may change between releases.
fn digest(point: &Point, outcome: &Outcome, metric: usize) -> Option<u64> {
    let (values, step) = match outcome {
        Outcome::Completed { values, .. } => (values, None),
        Outcome::Stopped { values, step } => (values, *step),
        Outcome::Pending | Outcome::Failed => return None,
    };
    let words = point.bits().chain([values.get(metric)?.to_bits()]).chain(step);
    Some(words.fold(1, |digest: u64, word| {
        (digest ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
    }))
}
