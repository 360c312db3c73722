//! How a study's writer keeps its ledger in step with what other writers commit.

use std::sync::Arc;
use std::time::Instant;

use asktell_core::WarmStart;

use super::ledger::Ledger;
use super::{CompiledStudy, StudyHandle};
use crate::api::{State, TrialQuery};
use crate::error::{Error, Result};
use crate::offload::offload;
use crate::store::{Pace, Session, StudyRow};

impl StudyHandle {
    /// Brings the ledger up to date without a lock. It may also read rows newer than the study's row that it
    /// returns, which the next catch-up reads again.
    pub(super) async fn read_news(&self) -> Result<StudyRow> {
        loop {
            let mut session = self.store.read().await?;
            let study_row = session.study_row(&self.name).await?;
            let known = self.ledger.lock().await.as_ref().map(|ledger| ledger.study_row.revision);
            if !self.catch_up(&mut session, study_row).await? {
                self.drop_ledger().await;
                let ledger = self.load(&mut session, study_row).await?;
                *self.ledger.lock().await = Some(ledger);
            } else if known == Some(study_row.revision) {
                return Ok(study_row);
            }
            let horizon = self.or_drop(session.study_row(&self.name).await).await?;
            if horizon.descends_from(&study_row) {
                self.ledger().await?.horizon =
                    (horizon.revision > study_row.revision).then_some(horizon);
                return Ok(study_row);
            }
            self.drop_ledger().await;
        }
    }

    /// A ledger that is left halfway could not tell whether a failover has lost what it read.
    async fn or_drop<T>(&self, read: Result<T>) -> Result<T> {
        if read.is_err() {
            self.drop_ledger().await;
        }
        read
    }

    /// Forgets all but how far the ids had got.
    pub(super) async fn drop_ledger(&self) {
        let Some(ledger) = self.ledger.lock().await.take() else { return };
        *self.dropped.lock().await = Some(ledger.next_study_row(self.store.now()));
    }

    /// Begins a transaction that holds the study, with the ledger exactly up to date.
    pub(super) async fn hold(&self, pace: Pace) -> Result<(Session, StudyRow)> {
        loop {
            let mut session = self.store.write(pace).await?;
            let study_row = session.lock(&self.name).await?;
            if self.catch_up(&mut session, study_row).await? {
                return Ok((session, study_row));
            }
            // A load may take long, so it never happens under the lock.
            drop(session);
            self.read_news().await?;
        }
    }

    /// Makes the ledger agree with `study_row` by reading what changed. False if it must be loaded instead:
    /// the study is new to this replica, was edited or replaced, or has lost writes.
    async fn catch_up(&self, session: &mut Session, study_row: StudyRow) -> Result<bool> {
        let known =
            self.ledger.lock().await.as_ref().map(|ledger| (ledger.study_row, ledger.horizon));
        let Some((known, _)) = known.filter(|(known, horizon)| {
            known.version == study_row.version
                && study_row.descends_from(horizon.as_ref().unwrap_or(known))
        }) else {
            return Ok(false);
        };
        if known.revision < study_row.revision {
            let warm_start = read_warm_start(session, study_row.id).await?;
            let mut cursor = Some((known.revision, i64::MAX));
            while let Some(after) = cursor {
                let (trials, next) =
                    self.or_drop(session.changed_trials(study_row.id, after).await).await?;
                let mut ledger = self.ledger().await?;
                ledger.overtaken = Some(Instant::now());
                ledger.concurrent.iter_mut().for_each(|concurrent| concurrent.overtaken = true);
                offload(trials.len(), || {
                    trials.into_iter().for_each(|trial| ledger.absorb(trial.into()))
                });
                if next.is_none() {
                    (ledger.study_row, ledger.horizon, ledger.warm_start) =
                        (study_row, None, warm_start.clone());
                }
                cursor = next;
            }
        }
        self.ledger().await?.confirmed = Instant::now();
        Ok(true)
    }

    async fn load(&self, session: &mut Session, study_row: StudyRow) -> Result<Ledger> {
        let definition = session.definition(study_row.id, study_row.version).await?;
        let definition = definition.ok_or_else(|| Error::no_study(&self.name))?;
        let compiled = tokio::task::block_in_place(|| CompiledStudy::new(definition))
            .map_err(Error::internal)?;
        let mut ledger = Ledger::new(study_row, Arc::new(compiled));
        let dropped = self.dropped.lock().await.filter(|dropped| dropped.id == study_row.id);
        ledger.last_seen_id = dropped.map_or(0, |dropped| dropped.tally.last_id);
        ledger.warm_start = read_warm_start(session, study_row.id).await?;
        let counts = study_row.tally.counts;
        for (state, count) in [(State::Queued, counts.queued), (State::Pending, counts.pending)] {
            let mut after = (count > 0).then_some(0);
            while after.is_some() {
                let filter = TrialQuery { state: Some(state), after, ..TrialQuery::default() };
                let page = session.trials(study_row.id, &filter).await?;
                offload(page.trials.len(), || {
                    page.trials.into_iter().for_each(|trial| ledger.absorb(trial.into()))
                });
                after = page.next;
            }
        }
        Ok(ledger)
    }
}

/// A warm start only saves time, so one that this build cannot read counts as none.
async fn read_warm_start(session: &mut Session, study: i64) -> Result<Arc<WarmStart>> {
    Ok(serde_json::from_str(&session.warm_start(study).await?).unwrap_or_default())
}
