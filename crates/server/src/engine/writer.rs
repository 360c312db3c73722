//! A study's writer: commits all waiting changes in one transaction.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use asktell_core::WarmStart;
use futures_util::FutureExt;
use tokio::sync::{MappedMutexGuard, MutexGuard, oneshot};

use super::draft::{Change, Draft, Fetched, Needs, Refusal};
use super::ledger::Ledger;
use super::{IdempotencyKey, Reply, StudyHandle};
use crate::offload::offload;

use crate::error::{Code, Error, Result};
use crate::store::{Commit, Pace, Session};

/// The rows in a group, unless one change alone has more. Such a change is bulk.
const GROUP: usize = 1_000;
/// After this, a database that has gone silent counts as down.
const PATIENCE: Duration = Duration::from_secs(300);

type Outcome = Result<Reply, Refusal>;

pub struct Job {
    /// `None` only asks for a current ledger.
    change: Option<Box<dyn Change>>,
    key: Option<IdempotencyKey>,
    done: oneshot::Sender<Outcome>,
}

impl Job {
    pub fn new(
        change: Option<Box<dyn Change>>,
        key: Option<IdempotencyKey>,
    ) -> (Self, impl Future<Output = Outcome>) {
        let (done, outcome) = oneshot::channel();
        let outcome =
            outcome.map(|sent| sent.unwrap_or_else(|error| Err(Error::internal(error).into())));
        (Self { change, key, done }, outcome)
    }

    fn rows(&self) -> usize {
        self.change.as_ref().map_or(0, |change| change.rows())
    }
}

impl StudyHandle {
    /// Commits a change. Dropping the future cancels nothing.
    pub async fn change(
        self: &Arc<Self>,
        change: impl Change,
        key: Option<IdempotencyKey>,
    ) -> Result<Reply> {
        self.writes.check_room()?;
        let (job, outcome) = Job::new(Some(Box::new(change)), key);
        self.submit([job]);
        outcome.await.map_err(Refusal::into_error)
    }

    /// Brings the ledger up to all that was committed before this call, and expires lapsed leases.
    pub async fn refresh(self: &Arc<Self>) -> Result<()> {
        let (job, outcome) = Job::new(None, None);
        self.submit([job]);
        outcome.await.map(drop).map_err(Refusal::into_error)
    }

    pub fn submit(self: &Arc<Self>, jobs: impl IntoIterator<Item = Job>) {
        if self.writes.post(jobs) {
            tokio::spawn(self.clone().write_all());
        }
    }

    pub async fn ledger(&self) -> Result<MappedMutexGuard<'_, Ledger>> {
        MutexGuard::try_map(self.ledger.lock().await, Option::as_mut)
            .map_err(|_| Error::no_study(&self.name))
    }

    async fn write_all(self: Arc<Self>) {
        while let Some(mut jobs) = self.writes.take(GROUP, Job::rows) {
            let write = AssertUnwindSafe(self.write(&jobs)).catch_unwind();
            let write = tokio::time::timeout(PATIENCE, self.store.unless_abandoned(write));
            let (result, doubtful) = match write.await.map_err(Error::unavailable).flatten() {
                Ok(Ok(result)) => (result, false),
                Ok(Err(_)) => (Err(Error::internal("the writer panicked")), true),
                Err(error) => (Err(error), true),
            };
            if doubtful || result.as_ref().is_err_and(|error| error.code == Code::NotFound) {
                self.drop_ledger().await;
            }
            // Else each further group would wait out the same outage in turn.
            if result.as_ref().is_err_and(|error| error.code == Code::Unavailable) {
                jobs.extend(self.writes.drain());
            }
            let outcomes = result
                .unwrap_or_else(|error| jobs.iter().map(|_| Err(error.clone().into())).collect());
            offload(jobs.iter().map(Job::rows).sum(), || {
                for (job, outcome) in jobs.into_iter().zip(outcomes) {
                    // A client that has hung up no longer needs its reply.
                    let _ = job.done.send(outcome);
                }
            });
        }
    }

    async fn write(&self, jobs: &[Job]) -> Result<Vec<Outcome>> {
        let read_only = jobs.iter().all(|job| job.change.is_none());
        if read_only || self.ledger.lock().await.is_none() {
            let study_row = self.read_news().await?;
            if read_only && !study_row.has_lapsed_lease(self.store.now()) {
                return Ok(jobs.iter().map(|_| Ok(Reply::new(204, &()))).collect());
            }
        }
        let rows: usize = jobs.iter().map(Job::rows).sum();
        let mut needs = Needs::default();
        jobs.iter().flat_map(|job| &job.change).for_each(|change| change.needs(&mut needs));

        if self.store.can_save_at_once() && rows <= GROUP && needs.keys.is_empty() {
            let ledger = self.ledger().await?;
            if ledger.horizon.is_none()
                && needs.trials.iter().all(|id| ledger.open.contains_key(id))
            {
                let revision = ledger.study_row.revision;
                let (outcomes, commit, warm_start) = self.draft(&ledger, jobs, Fetched::default());
                drop(ledger);
                // A refusal may rest on a stale ledger or an unread key, and so needs the lock.
                if outcomes.iter().all(Result::is_ok)
                    && (1..=2 * GROUP).contains(&commit.rows())
                    && self.store.save_at_once(&commit, revision).await?
                {
                    self.absorb(commit, warm_start).await?;
                    return Ok(outcomes);
                }
            }
        }

        let (mut session, study_row) =
            self.hold(if rows > GROUP { Pace::Bulk } else { Pace::Quick }).await?;
        let fetched = self.fetch(&mut session, study_row.id, jobs, needs).await?;
        let (outcomes, commit, warm_start) = self.draft(&*self.ledger().await?, jobs, fetched);
        if commit.rows() > 0 {
            session.save(&commit).await?;
            session.commit().await?;
            self.absorb(commit, warm_start).await?;
        }
        Ok(outcomes)
    }

    fn draft(
        &self,
        ledger: &Ledger,
        jobs: &[Job],
        fetched: Fetched,
    ) -> (Vec<Outcome>, Commit, Option<Arc<WarmStart>>) {
        offload(jobs.iter().map(Job::rows).sum(), || {
            let mut draft = Draft::new(ledger, fetched, self.store.now());
            let outcomes = jobs.iter().map(|job| match &job.change {
                Some(change) => draft.attempt(change.as_ref(), job.key.as_ref()),
                None => Ok(Reply::new(204, &())),
            });
            let outcomes = outcomes.collect();
            let (commit, warm_start) = draft.finish();
            (outcomes, commit, warm_start)
        })
    }

    async fn fetch(
        &self,
        session: &mut Session,
        study: i64,
        jobs: &[Job],
        mut needs: Needs<'_>,
    ) -> Result<Fetched> {
        let ledger = self.ledger().await?;
        needs.trials.retain(|id| !ledger.open.contains_key(id));
        drop(ledger);
        let mut fetched = Fetched::default();
        fetched.trials.extend(session.trials_by_id(study, &needs.trials).await?);
        fetched.trials.extend(session.trials_by_key(study, &needs.keys).await?);
        let slots: Vec<_> =
            jobs.iter().flat_map(|job| &job.key).map(|key| key.slot.as_str()).collect();
        for slot in session.taken_slots(study, &slots).await? {
            fetched.replies.extend(session.reply(study, &slot).await?.map(|reply| (slot, reply)));
        }
        Ok(fetched)
    }

    async fn absorb(&self, commit: Commit, warm_start: Option<Arc<WarmStart>>) -> Result<()> {
        let mut ledger = self.ledger().await?;
        ledger.study_row = commit.study_row;
        ledger.confirmed = Instant::now();
        if let Some(warm_start) = warm_start {
            ledger.warm_start = warm_start;
        }
        offload(commit.rows(), || {
            commit.trials.into_values().for_each(|trial| ledger.absorb(trial))
        });
        Ok(())
    }
}
