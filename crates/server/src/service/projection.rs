//! Where a stopped trial was heading.
//!
//! Its last value comes from early in a learning curve. Beside other trials' final values, that would
//! show the model a cliff where there is none, so it is shifted by how far completed trials typically
//! moved from the same step to their end.

use std::collections::{BTreeMap, HashMap};

use super::draft::{Change, Draft, Needs, Refusal};
use super::{Batch, Reply, Service};
use crate::api::{Ending, Trial, Values};
use crate::error::Result;

/// A batch of observations, and what to expect of the trials that it stops.
pub struct Projected {
    batch: Batch,
    remaining: Vec<(u64, Values)>,
}

impl Service {
    pub(super) async fn project(&self, name: &str, batch: Batch) -> Result<Projected> {
        let stopped = batch.observations.iter().filter(|told| told.state == Some(Ending::Stopped));
        let ids: Vec<_> = stopped.filter_map(|told| told.trial).collect();
        let mut remaining = Vec::new();
        if !ids.is_empty() {
            let study = self.current(name).await?.head.id;
            let (mut session, mut by_step) = (self.store.read().await?, HashMap::new());
            for trial in session.trials_by_id(study, &ids).await? {
                let Some(step) = trial.progress.map(|last| last.step) else { continue };
                let typical = match by_step.remove(&step) {
                    Some(known) => known,
                    None => typical_change(&session.finishers_at(study, step).await?),
                };
                remaining.push((trial.id, typical.clone()));
                by_step.insert(step, typical);
            }
        }
        Ok(Projected { batch, remaining })
    }
}

/// The median change of each metric, from pairs of values at a step and at the end.
fn typical_change(finishers: &[(Values, Values)]) -> Values {
    let mut changes: BTreeMap<&String, Vec<f64>> = BTreeMap::new();
    for (then, end) in finishers {
        for (name, then) in then {
            let change = end.get(name).map(|end| end - then).filter(|change| change.is_finite());
            changes.entry(name).or_default().extend(change);
        }
    }
    let median = |(name, mut changes): (&String, Vec<f64>)| {
        changes.sort_by(f64::total_cmp);
        let (low, high) =
            (changes.get(changes.len().checked_sub(1)? / 2)?, changes[changes.len() / 2]);
        Some((name.clone(), low.midpoint(high)))
    };
    changes.into_iter().filter_map(median).collect()
}

impl Change for Projected {
    fn needs<'a>(&'a self, needs: &mut Needs<'a>) {
        self.batch.needs(needs);
    }

    fn rows(&self) -> usize {
        self.batch.rows()
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal> {
        for (id, remaining) in &self.remaining {
            let mut trial = Trial::clone(draft.trial(*id)?);
            if let Some(last) = trial.progress.as_mut().filter(|_| !trial.state.is_result()) {
                last.remaining.clone_from(remaining);
                draft.put(trial);
            }
        }
        self.batch.apply(draft)
    }
}
