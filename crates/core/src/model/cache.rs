//! The latest fit of a study, kept for whoever would make the very same one.
//!
//! A fit depends only on the finished trials and the warm start. So it makes no difference who fits
//! first, and a read can never change a suggestion.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{FitState, FittedModels, WarmStart};
use crate::study::Stamp;
use crate::{History, Problem};

/// Serves one [`Problem`] at a time. Dropping it loses nothing.
#[derive(Default)]
pub struct ModelCache(Mutex<Option<Entry>>);

struct Entry {
    stamp: Stamp,
    start: (Vec<FitState>, FitState),
    models: Arc<FittedModels>,
}

impl ModelCache {
    fn entry(&self) -> MutexGuard<'_, Option<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves the warm start on to where the fit leaves it.
    pub(crate) fn fit(
        &self,
        problem: &Problem,
        history: &History,
        warm_start: &mut WarmStart,
        out_of_time: &(dyn Fn() -> bool + Sync),
    ) -> Arc<FittedModels> {
        let start = (warm_start.metrics.clone(), warm_start.success.clone());
        let is_same = |entry: &&Entry| entry.stamp == *history.stamp() && entry.start == start;
        let kept = self.entry().as_ref().filter(is_same).map(|entry| entry.models.clone());
        let models = kept.unwrap_or_else(|| {
            let models = Arc::new(FittedModels::fit(problem, history, warm_start, out_of_time));
            // A fit that was cut short is not the one that the next caller would get.
            if !out_of_time() {
                *self.entry() =
                    Some(Entry { stamp: history.stamp().clone(), start, models: models.clone() });
            }
            models
        });
        let scalarized = std::mem::take(&mut warm_start.scalarized);
        *warm_start = WarmStart { scalarized, ..models.warm_start.clone() };
        models
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.entry().as_ref().map_or(0, |entry| entry.models.bytes())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Outcome;
    use crate::testing::Study;

    #[test]
    fn a_fit_is_shared_until_a_result_changes() {
        let mut study = Study::new(2, json!({}));
        study.fill(12, |x| vec![x[0] - x[1] * x[1]]);
        let cache = ModelCache::default();
        let fit = |study: &Study| {
            cache.fit(&study.problem, &study.history, &mut WarmStart::default(), &|| false)
        };
        let (first, point) = (fit(&study), study.ask(1).remove(0).point);
        let pending = study.add(point.clone(), Outcome::Pending);
        assert!(Arc::ptr_eq(&first, &fit(&study)));
        study.history.set(&study.problem, pending, point, Outcome::Failed);
        assert!(fit(&study).success.is_some());
    }
}
