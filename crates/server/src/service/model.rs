//! The optimiser's view of a study, and read-only work on it.

use std::sync::Arc;

use asktell_core::{History, Memory, Outcome, Point, Problem};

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
    pub memory: Arc<Memory>,
}

impl Snapshot {
    pub fn problem(&self) -> &Problem {
        &self.blueprint.problem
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
        turn.run(|| work(&snapshot))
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
            drop(ledger);
            let copied = if Arc::strong_count(&history) > 1 { history.len() / 100 } else { 0 };
            offload(changes.len() + copied, || {
                for (id, lesson) in changes {
                    learn(Arc::make_mut(&mut history), &blueprint, id, lesson);
                }
            });
            *kept = Some(history.clone());
            return Ok((Snapshot { head, blueprint, history, memory }, seen));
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

fn learn(history: &mut History, blueprint: &Blueprint, id: u64, lesson: Option<(Point, Outcome)>) {
    match lesson {
        Some((point, outcome)) => history.set(&blueprint.problem, id, point, outcome),
        None => history.remove(id),
    }
}
