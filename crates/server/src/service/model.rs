//! The optimiser's view of a study, and read-only work on it.

use std::sync::{Arc, OnceLock};

use asktell_core::insight::Insight;
use asktell_core::{History, ModelCache, Problem, SetAside, WarmStart};

use super::ledger::Ledger;
use super::{Blueprint, Live, Service, offload};
use crate::api::TrialQuery;
use crate::error::{Error, Result};
use crate::store::Head;

/// A study at one moment. While it is held, the next change to the history has to copy it.
pub struct Snapshot {
    pub head: Head,
    pub blueprint: Arc<Blueprint>,
    pub history: Arc<History>,
    pub memory: Arc<WarmStart>,
    pub models: Arc<ModelCache>,
    /// What the models set aside, once a read has fitted them.
    judgement: OnceLock<SetAside>,
}

impl Snapshot {
    pub fn problem(&self) -> &Problem {
        &self.blueprint.problem
    }

    /// Fits the models.
    pub fn insight(&self) -> Insight<'_> {
        let insight = Insight::new(
            self.problem(),
            &self.history,
            &self.memory,
            &self.models,
            self.head.tally.budget_used,
        );
        self.judgement.get_or_init(|| insight.set_aside().clone());
        insight
    }
}

impl Service {
    /// Runs `work` on the model pool, on a snapshot with all that was committed before this call.
    /// Nothing that it does can change later suggestions.
    pub async fn with_model<T>(
        &self,
        name: &str,
        work: impl FnOnce(&Snapshot) -> Result<T>,
    ) -> Result<T> {
        let live = self.live(name);
        let _place = live
            .readers
            .try_acquire()
            .map_err(|_| Error::busy("calls are waiting for this model"))?;
        // One at a time, so that a study with many viewers takes one thread of the pool.
        let _only = live.reader_turn.lock().await;
        live.refresh().await?;
        let turn = self.pool.turn(&live.reading).await;
        let (snapshot, ()) = live.snapshot(|_| ()).await?;
        let result = turn.run(|| work(&snapshot));
        if let Some(judgement) = snapshot.judgement.into_inner()
            && let Ok(mut ledger) = live.ledger().await
            && Arc::ptr_eq(&ledger.blueprint, &snapshot.blueprint)
        {
            ledger.last_read = Some((judgement, snapshot.memory));
        }
        result
    }
}

impl Live {
    /// A snapshot as of the ledger, and what `look` sees in the ledger at that same moment.
    pub(super) async fn snapshot<T>(
        self: &Arc<Self>,
        look: impl FnOnce(&mut Ledger) -> T,
    ) -> Result<(Snapshot, T)> {
        let mut kept = self.history.lock().await;
        loop {
            self.read_curves(false).await?;
            let mut ledger = self.ledger().await?;
            let (head, blueprint) = (ledger.head, ledger.blueprint.clone());
            // From here on the ledger collects changes, so none falls between it and a load.
            let changes = ledger.unlearned.replace(Default::default());
            let (Some(changes), Some(mut history)) = (changes, kept.take()) else {
                drop(ledger);
                let history = self.store.unless_abandoned(self.load_history(head.id, &blueprint));
                let history = history.await??;
                // It may hold writes that the ledger lacks, and would not miss if a failover lost them.
                self.refresh().await?;
                *kept = Some(Arc::new(history));
                continue;
            };
            let (seen, memory) = (look(&mut ledger), ledger.memory.clone());
            let curves = ledger.finishers.curves.clone();
            drop(ledger);
            let copied = if Arc::strong_count(&history) > 1 { history.len() / 100 } else { 0 };
            offload(changes.len() + copied, || {
                if !Arc::ptr_eq(history.curves(), &curves) {
                    Arc::make_mut(&mut history).set_curves(curves);
                }
                for (id, lesson) in changes {
                    learn(Arc::make_mut(&mut history), &blueprint, id, lesson);
                }
            });
            *kept = Some(history.clone());
            return Ok((
                Snapshot {
                    head,
                    blueprint,
                    history,
                    memory,
                    models: self.models.clone(),
                    judgement: OnceLock::new(),
                },
                seen,
            ));
        }
    }

    async fn load_history(&self, study: i64, blueprint: &Blueprint) -> Result<History> {
        let mut history = History::new(&blueprint.problem);
        let mut filter = TrialQuery { after: Some(0), ..TrialQuery::default() };
        while filter.after.is_some() {
            let page = self.store.read().await?.trials(study, &filter).await?;
            offload(page.trials.len(), || {
                for trial in page.trials {
                    learn(&mut history, blueprint, trial.id, blueprint.lesson(&trial));
                }
            });
            filter.after = page.next;
        }
        Ok(history)
    }
}

fn learn(
    history: &mut History,
    blueprint: &Blueprint,
    id: u64,
    lesson: Option<asktell_core::Trial>,
) {
    match lesson {
        Some(lesson) => history.record(&blueprint.problem, id, lesson),
        None => history.remove(id),
    }
}
