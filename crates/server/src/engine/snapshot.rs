//! The optimiser's view of a study, and read-only work on it.

use std::sync::{Arc, OnceLock};

use asktell_core::insight::Insight;
use asktell_core::{History, ModelCache, Problem, SetAside, WarmStart};

use super::ledger::Ledger;
use super::{CompiledStudy, StudyHandle};
use crate::api::TrialQuery;
use crate::error::{Error, Result};
use crate::offload::offload;
use crate::store::StudyRow;

/// A study at one moment. While it is held, the next change to the history has to copy it.
pub struct Snapshot {
    pub study_row: StudyRow,
    pub compiled: Arc<CompiledStudy>,
    pub history: Arc<History>,
    pub warm_start: Arc<WarmStart>,
    pub models: Arc<ModelCache>,
    /// What the models set aside, once a read has fitted them.
    judgement: OnceLock<SetAside>,
}

impl Snapshot {
    pub fn problem(&self) -> &Problem {
        &self.compiled.problem
    }

    /// Fits the models.
    pub fn insight(&self) -> Insight<'_> {
        let insight = Insight::new(
            self.problem(),
            &self.history,
            &self.warm_start,
            &self.models,
            self.study_row.tally.budget_used,
        );
        self.judgement.get_or_init(|| insight.set_aside().clone());
        insight
    }
}

impl StudyHandle {
    /// Runs `work` on the model pool, on a snapshot with all that was committed before this call.
    /// Nothing that it does can change later suggestions.
    pub async fn with_model<T>(
        self: &Arc<Self>,
        work: impl FnOnce(&Snapshot) -> Result<T>,
    ) -> Result<T> {
        let _place = self
            .readers
            .try_acquire()
            .map_err(|_| Error::busy("calls are waiting for this model"))?;
        // One at a time, so that a study with many viewers takes one thread of the pool.
        let _only = self.reader_turn.lock().await;
        self.refresh().await?;
        let turn = self.pool.turn(&self.reading).await;
        let (snapshot, ()) = self.snapshot(|_| ()).await?;
        let result = turn.run(|| work(&snapshot));
        if let Some(judgement) = snapshot.judgement.into_inner()
            && let Ok(mut ledger) = self.ledger().await
            && Arc::ptr_eq(&ledger.compiled, &snapshot.compiled)
        {
            ledger.last_read = Some((judgement, snapshot.warm_start));
        }
        result
    }

    /// A snapshot as of the ledger, and what `look` sees in the ledger at that same moment.
    pub(super) async fn snapshot<T>(
        self: &Arc<Self>,
        look: impl FnOnce(&mut Ledger) -> T,
    ) -> Result<(Snapshot, T)> {
        let mut kept = self.history.lock().await;
        loop {
            self.read_curves(false).await?;
            let mut ledger = self.ledger().await?;
            let (study_row, compiled) = (ledger.study_row, ledger.compiled.clone());
            // From here on the ledger collects changes, so none falls between it and a load.
            let changes = ledger.unlearned.replace(Default::default());
            let (Some(changes), Some(mut history)) = (changes, kept.take()) else {
                drop(ledger);
                let history =
                    self.store.unless_abandoned(self.load_history(study_row.id, &compiled));
                let history = history.await??;
                // It may hold writes that the ledger lacks, and would not miss if a failover lost them.
                self.refresh().await?;
                *kept = Some(Arc::new(history));
                continue;
            };
            let (seen, warm_start) = (look(&mut ledger), ledger.warm_start.clone());
            let curves = ledger.finishers.curves.clone();
            drop(ledger);
            let copied = if Arc::strong_count(&history) > 1 { history.len() / 100 } else { 0 };
            offload(changes.len() + copied, || {
                if !Arc::ptr_eq(history.curves(), &curves) {
                    Arc::make_mut(&mut history).set_curves(curves);
                }
                for (id, for_model) in changes {
                    learn(Arc::make_mut(&mut history), &compiled, id, for_model);
                }
            });
            *kept = Some(history.clone());
            return Ok((
                Snapshot {
                    study_row,
                    compiled,
                    history,
                    warm_start,
                    models: self.models.clone(),
                    judgement: OnceLock::new(),
                },
                seen,
            ));
        }
    }

    async fn load_history(&self, study: i64, compiled: &CompiledStudy) -> Result<History> {
        let mut history = History::new(&compiled.problem);
        let mut filter = TrialQuery { after: Some(0), ..TrialQuery::default() };
        while filter.after.is_some() {
            let page = self.store.read().await?.trials(study, &filter).await?;
            offload(page.trials.len(), || {
                for trial in page.trials {
                    learn(&mut history, compiled, trial.id, compiled.for_model(&trial));
                }
            });
            filter.after = page.next;
        }
        Ok(history)
    }
}

fn learn(
    history: &mut History,
    compiled: &CompiledStudy,
    id: u64,
    for_model: Option<asktell_core::Trial>,
) {
    match for_model {
        Some(for_model) => history.record(&compiled.problem, id, for_model),
        None => history.remove(id),
    }
}
