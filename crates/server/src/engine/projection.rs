//! Keeps at hand the curves of the latest completed trials, by which the core projects stopped ones.
//!
//! No projection is stored with a trial, so none depends on the order in which things were told.

use std::sync::Arc;

use asktell_core::{Curve, Curves};

use super::{CompiledStudy, StudyHandle};
use crate::api::{Ending, Observation, State, Trial};
use crate::error::Result;
use crate::store::Session;

/// The curves as last read. Only a study with a stopped trial ever reads them.
#[derive(Clone, Default)]
pub struct Finishers {
    pub curves: Arc<Curves>,
    /// The id and revision of each curve's trial.
    rows: Vec<(u64, i64)>,
    /// Counts the changes that may bear on them.
    changes: u64,
    /// That count when they were read.
    read_at: Option<u64>,
}

impl Finishers {
    /// Takes note of a committed trial.
    pub fn notice(&mut self, trial: &Trial) {
        // Only a correction makes a trial cease to be completed.
        self.changes += u64::from(trial.state == State::Completed || !trial.history.is_empty());
    }

    /// Reads only the curves that are new or have changed.
    async fn read(
        &mut self,
        session: &mut Session,
        study: i64,
        compiled: &CompiledStudy,
    ) -> Result<()> {
        let mut curves = Vec::new();
        let rows = session.finishers(study).await?;
        for row in &rows {
            if let Some(place) = self.rows.iter().position(|known| known == row) {
                curves.push(self.curves.0[place].clone());
                continue;
            }
            let trial = session.trials_by_id(study, &[row.0]).await?.pop();
            let ends = compiled.by_metric(&trial.map(|trial| trial.values).unwrap_or_default());
            let reports = session.thinned_reports(study, row.0).await?.into_iter();
            let reports = reports.map(|report| (report.step, compiled.by_metric(&report.values)));
            curves.push(Arc::new(Curve::new(reports, ends)));
        }
        if rows != self.rows {
            (self.rows, self.curves) = (rows, Arc::new(Curves(curves)));
        }
        self.read_at = Some(self.changes);
        Ok(())
    }
}

impl StudyHandle {
    /// Brings the ledger's curves up to the rest of it, if a trial is stopped or `is_stopping`.
    pub async fn read_curves(&self, is_stopping: bool) -> Result<()> {
        let ledger = self.ledger().await?;
        let is_needed = is_stopping || ledger.study_row.tally.counts.stopped > 0;
        if !is_needed || ledger.finishers.read_at == Some(ledger.finishers.changes) {
            return Ok(());
        }
        let (study, compiled) = (ledger.study_row.id, ledger.compiled.clone());
        let mut finishers = ledger.finishers.clone();
        drop(ledger);
        let read = async { finishers.read(&mut self.store.read().await?, study, &compiled).await };
        self.store.unless_abandoned(read).await??;
        let mut ledger = self.ledger().await?;
        // Meanwhile another call may have read later ones, or the ledger may have been replaced.
        if Arc::ptr_eq(&ledger.compiled, &compiled) && ledger.finishers.read_at < finishers.read_at
        {
            ledger.finishers = Finishers { changes: ledger.finishers.changes, ..finishers };
        }
        Ok(())
    }

    /// Reads what the reply to a write needs to show `remaining`. `ending` is the one that it states.
    pub async fn prepare_projection(self: &Arc<Self>, ending: Option<Ending>) -> Result<()> {
        self.writes.check_room()?;
        self.refresh().await?;
        self.read_curves(ending == Some(Ending::Stopped)).await
    }

    /// As [`Self::prepare_projection`], for observations. One that gives a value costs nothing.
    pub async fn prepare_projections(self: &Arc<Self>, told: &[Observation]) -> Result<()> {
        let keeps_state = |told: &Observation| {
            told.state.is_none() && told.value.is_none() && told.values.is_empty()
        };
        let stop = told.iter().find_map(|told| told.state.filter(|&end| end == Ending::Stopped));
        if stop.is_some() || told.iter().any(keeps_state) {
            self.prepare_projection(stop).await?;
        }
        Ok(())
    }
}
