//! How a study's writer keeps its ledger in step with what other writers commit.

use std::sync::Arc;
use std::time::Instant;

use asktell_core::WarmStart;

use super::ledger::Ledger;
use super::{Blueprint, Live, offload};
use crate::api::{State, TrialQuery};
use crate::error::{Error, Result};
use crate::store::{Head, Pace, Session};

impl Live {
    /// Brings the ledger up to date without a lock. It may also read rows newer than the head that it
    /// returns, which the next catch-up reads again.
    pub(super) async fn read_news(&self) -> Result<Head> {
        loop {
            let mut session = self.store.read().await?;
            let head = session.head(&self.name).await?;
            let known = self.ledger.lock().await.as_ref().map(|ledger| ledger.head.revision);
            if !self.catch_up(&mut session, head).await? {
                self.drop_ledger().await;
                let ledger = self.load(&mut session, head).await?;
                *self.ledger.lock().await = Some(ledger);
            } else if known == Some(head.revision) {
                return Ok(head);
            }
            let horizon = self.or_drop(session.head(&self.name).await).await?;
            if horizon.descends_from(&head) {
                self.ledger().await?.horizon =
                    (horizon.revision > head.revision).then_some(horizon);
                return Ok(head);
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
        *self.dropped.lock().await = Some(ledger.next_head(self.store.now()));
    }

    /// Begins a transaction that holds the study, with the ledger exactly up to date.
    pub(super) async fn hold(&self, pace: Pace) -> Result<(Session, Head)> {
        loop {
            let mut session = self.store.write(pace).await?;
            let head = session.lock(&self.name).await?;
            if self.catch_up(&mut session, head).await? {
                return Ok((session, head));
            }
            // A load may take long, so it never happens under the lock.
            drop(session);
            self.read_news().await?;
        }
    }

    /// Makes the ledger agree with `head` by reading what changed. False if it must be loaded instead:
    /// the study is new to this replica, was edited or replaced, or has lost writes.
    async fn catch_up(&self, session: &mut Session, head: Head) -> Result<bool> {
        let known = self.ledger.lock().await.as_ref().map(|ledger| (ledger.head, ledger.horizon));
        let Some((known, _)) = known.filter(|(known, horizon)| {
            known.version == head.version && head.descends_from(horizon.as_ref().unwrap_or(known))
        }) else {
            return Ok(false);
        };
        if known.revision < head.revision {
            let memory = read_memory(session, head.id).await?;
            let mut cursor = Some((known.revision, i64::MAX));
            while let Some(after) = cursor {
                let (trials, next) =
                    self.or_drop(session.changed_trials(head.id, after).await).await?;
                let mut ledger = self.ledger().await?;
                ledger.overtaken = Some(Instant::now());
                ledger.meanwhile.iter_mut().for_each(|meanwhile| meanwhile.overtaken = true);
                offload(trials.len(), || {
                    trials.into_iter().for_each(|trial| ledger.absorb(trial.into()))
                });
                if next.is_none() {
                    (ledger.head, ledger.horizon, ledger.memory) = (head, None, memory.clone());
                }
                cursor = next;
            }
        }
        self.ledger().await?.confirmed = Instant::now();
        Ok(true)
    }

    async fn load(&self, session: &mut Session, head: Head) -> Result<Ledger> {
        let definition = session.definition(head.id, head.version).await?;
        let definition = definition.ok_or_else(|| Error::no_study(&self.name))?;
        let blueprint =
            tokio::task::block_in_place(|| Blueprint::new(definition)).map_err(Error::internal)?;
        let mut ledger = Ledger::new(head, Arc::new(blueprint));
        let dropped = self.dropped.lock().await.filter(|dropped| dropped.id == head.id);
        ledger.last_seen_id = dropped.map_or(0, |dropped| dropped.tally.last_id);
        ledger.memory = read_memory(session, head.id).await?;
        let counts = head.tally.counts;
        for (state, count) in [(State::Queued, counts.queued), (State::Pending, counts.pending)] {
            let mut after = (count > 0).then_some(0);
            while after.is_some() {
                let filter = TrialQuery { state: Some(state), after, ..TrialQuery::default() };
                let page = session.trials(head.id, &filter).await?;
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
async fn read_memory(session: &mut Session, study: i64) -> Result<Arc<WarmStart>> {
    Ok(serde_json::from_str(&session.memory(study).await?).unwrap_or_default())
}
