//! Keeping a deleted study's late results from the next study of its name.
//!
//! If none can come, nothing is kept, and the next study counts its trials from 1.

use std::collections::HashMap;

use crate::api::{State, Trial, TrialQuery};
use crate::error::Result;
use crate::offload::offload;
use crate::store::{Session, StudyRow};

/// Records the unfinished trials of a study that this transaction holds and is about to delete.
pub async fn bequeath(
    session: &mut Session,
    name: &str,
    study_row: &StudyRow,
    metrics: &[String],
) -> Result<()> {
    use State::*;
    let mut unfinished = Vec::new();
    for state in [Queued, Pending, Expired, Abandoned, Stopped, Completed] {
        let mut counts = study_row.tally.counts;
        let is_settled = state == Completed && metrics.len() == 1;
        let mut after = (*counts.of(state) > 0 && !is_settled).then_some(0);
        while after.is_some() {
            let filter = TrialQuery { state: Some(state), after, ..TrialQuery::default() };
            let page = session.trials(study_row.id, &filter).await?;
            let claim = |mut trial: Trial| {
                trial.note_missing(metrics);
                trial.is_unfinished().then(|| (trial.id, trial.ticket().into_owned()))
            };
            offload(page.trials.len(), || {
                unfinished.extend(page.trials.into_iter().filter_map(claim))
            });
            after = page.next;
        }
    }
    if unfinished.is_empty() {
        return Ok(());
    }
    let mut succession = session.succession(name).await?;
    succession.last_id = succession.last_id.max(study_row.tally.last_id);
    succession.unfinished.extend(unfinished);
    session.save_succession(name, &succession).await
}

/// The row of a study that this transaction has just given `name`, if deleted studies change it.
/// An import keeps its ids, so where they clash, its trials need their tickets.
pub async fn inherit(
    session: &mut Session,
    name: &str,
    mut study_row: StudyRow,
) -> Result<Option<StudyRow>> {
    let succession = session.succession(name).await?;
    if succession.unfinished.is_empty() {
        return Ok(None);
    }
    let ids = succession.unfinished.iter().map(|(id, _)| *id);
    let ids: Vec<_> = ids.take_while(|id| *id <= study_row.tally.last_id).collect();
    let mut tickets = HashMap::new();
    for ids in ids.chunks(1_000) {
        let trials = session.trials_by_id(study_row.id, ids).await?;
        tickets.extend(trials.iter().map(|trial| (trial.id, trial.ticket().into_owned())));
    }
    let is_contested =
        |(id, ticket): &&(u64, String)| tickets.get(id).is_some_and(|own| own != ticket);
    let contested = succession.unfinished.iter().rfind(is_contested);
    study_row.tally.last_contested_id = contested.map_or(0, |(id, _)| *id);
    study_row.tally.last_id = study_row.tally.last_id.max(succession.last_id);
    Ok(Some(study_row))
}
