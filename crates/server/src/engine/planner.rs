//! A study's planner: serves all waiting asks from one fit, with no lock held, and hands the points
//! to the writer, which has the last word.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use asktell_core::Suggestion;
use futures_util::FutureExt;
use tokio::sync::oneshot;

use super::draft::Refusal;
use super::issue::Issue;
use super::ledger::ConcurrentChanges;
use super::propose::{Backlog, propose};
use super::writer::Job;
use super::{IdempotencyKey, Reply, StudyHandle};
use crate::api::SuggestRequest;
use crate::error::{Code, Error, Result};
use crate::metrics::METRICS;

/// The points in one round, unless a single ask wants more. The cost of a point grows with those
/// before it, and a shorter round lets new results in sooner.
const ROUND: usize = 32;

pub struct Waiter {
    pub request: Arc<SuggestRequest>,
    key: Option<IdempotencyKey>,
    /// Points from earlier rounds that nobody else has taken.
    pub kept: Vec<Suggestion>,
    /// Rounds in which somebody else took one of its points.
    pub losses: u64,
    done: oneshot::Sender<Result<Reply>>,
}

impl StudyHandle {
    /// Hands out trials. The reply is a [`Suggested`](crate::api::Suggested).
    pub async fn suggest(
        self: Arc<Self>,
        request: SuggestRequest,
        key: Option<IdempotencyKey>,
    ) -> Result<Reply> {
        request.check()?;
        self.asks.check_room()?;
        let (done, reply) = oneshot::channel();
        let waiter = Waiter { request: Arc::new(request), key, kept: Vec::new(), losses: 0, done };
        if self.asks.post([waiter]) {
            tokio::spawn(self.plan_all());
        }
        reply.await.map_err(Error::internal)?
    }

    async fn plan_all(self: Arc<Self>) {
        let mut doubt = false;
        while let Some(mut waiters) = self.asks.take(ROUND, |waiter| waiter.request.wanted()) {
            // Without a key, trials for a client that has left would only be orphans.
            waiters.retain(|waiter| waiter.key.is_some() || !waiter.done.is_closed());
            if waiters.is_empty() {
                continue;
            }
            let round = AssertUnwindSafe(self.round(&mut waiters, doubt)).catch_unwind().await;
            if let Err(error) =
                round.unwrap_or_else(|_| Err(Error::internal("the planner panicked")))
            {
                // Else each further round would wait out the same outage in turn.
                if error.code == Code::Unavailable {
                    waiters.extend(self.asks.drain());
                }
                waiters.drain(..).for_each(|waiter| drop(waiter.done.send(Err(error.clone()))));
            }
            if let Ok(mut ledger) = self.ledger().await {
                ledger.concurrent = None;
            }
            doubt = !waiters.is_empty();
            self.asks.put_back(waiters);
        }
    }

    /// Answers the waiters, and leaves in the list those who need another round.
    async fn round(self: &Arc<Self>, waiters: &mut Vec<Waiter>, doubt: bool) -> Result<()> {
        let turn = self.pool.turn(&self.planning).await;
        // Planning from the ledger as it is saves a round trip. If it was stale, the writer notices.
        let trusted = !doubt
            && !self.planning.is_heavy()
            && self.ledger().await.is_ok_and(|ledger| ledger.is_likely_current(self.store.now()));
        if !trusted {
            self.refresh().await?;
        }
        let (snapshot, mut backlog) = self
            .snapshot(|ledger| {
                ledger.concurrent = Some(ConcurrentChanges::default());
                Backlog::new(ledger, waiters)
            })
            .await?;
        // The writer replays a retry in any case. Finding it here spares a long fit for nothing.
        let slots: Vec<_> =
            waiters.iter().flat_map(|waiter| &waiter.key).map(|key| key.slot.as_str()).collect();
        if self.planning.is_heavy() && !slots.is_empty() {
            let study = snapshot.study_row.id;
            let taken = async { self.store.read().await?.taken_slots(study, &slots).await };
            let taken = self.store.unless_abandoned(taken).await??;
            for (waiter, served) in waiters.iter().zip(&mut backlog.served) {
                if waiter.key.as_ref().is_some_and(|key| taken.contains(&key.slot)) {
                    *served = waiter.request.wanted();
                }
            }
        }
        let (proposals, warm_start) = turn.run(|| propose(&snapshot, &backlog, waiters));
        let warm_start = Arc::new(warm_start);
        let (jobs, outcomes): (Vec<_>, Vec<_>) = std::iter::zip(&*waiters, &proposals)
            .map(|(waiter, proposal)| {
                let issue = Issue {
                    request: waiter.request.clone(),
                    proposal: proposal.clone(),
                    warm_start: warm_start.clone(),
                    trusted,
                    losses: waiter.losses,
                };
                Job::new(Some(Box::new(issue)), waiter.key.clone())
            })
            .unzip();
        drop(snapshot);
        self.submit(jobs);
        let mut outage = None;
        for ((mut waiter, outcome), proposal) in
            std::mem::take(waiters).into_iter().zip(outcomes).zip(proposals)
        {
            match outcome.await {
                Err(Refusal::Replan { spoiled }) => {
                    METRICS.replans.inc();
                    waiter.kept.clear();
                    if let (Some(spoiled), Ok(proposal)) = (spoiled, proposal) {
                        waiter.losses += u64::from(!spoiled.is_empty());
                        // A batch that shares values is chosen as a whole.
                        if waiter.request.shared.is_empty() {
                            let points = proposal.points.iter().enumerate();
                            let sound = points.filter(|(index, _)| !spoiled.contains(index));
                            waiter.kept.extend(sound.map(|(_, point)| point.clone()));
                        }
                    }
                    waiters.push(waiter);
                }
                outcome => {
                    let reply = outcome.map_err(Refusal::into_error);
                    let error = reply.as_ref().err();
                    outage =
                        error.filter(|error| error.code == Code::Unavailable).cloned().or(outage);
                    drop(waiter.done.send(reply));
                }
            }
        }
        outage.map_or(Ok(()), Err)
    }
}
