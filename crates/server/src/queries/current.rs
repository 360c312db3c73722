//! Reading a study's trials.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::Stream;

use crate::api::{self, BestTrials, PageQuery, ReportPage, Study, Trial, TrialPage, TrialQuery};
use crate::engine::{CompiledStudy, Findings, show};
use crate::error::{Error, Result};
use crate::limits;
use crate::offload::offload;
use crate::service::Reader;
use crate::store::{Store, StudyRow};

/// A study with all that was committed before it was asked for.
#[derive(Clone)]
pub struct Current {
    pub study_row: StudyRow,
    pub compiled: Arc<CompiledStudy>,
    pub(super) store: Store,
    findings: Findings,
}

impl Reader {
    pub async fn current(&self) -> Result<Current> {
        let handle = self.handle();
        handle.writes.check_room()?;
        handle.refresh().await?;
        handle.read_curves(false).await?;
        let ledger = handle.ledger().await?;
        Ok(Current {
            study_row: ledger.study_row,
            compiled: ledger.compiled.clone(),
            findings: ledger.findings(),
            store: self.store().clone(),
        })
    }

    pub async fn best(&self) -> Result<BestTrials> {
        let (study, best, trusted) = self
            .handle()
            .with_model(|model| {
                let insight = model.insight();
                let (curves, judgement) =
                    (model.history.curves().clone(), insight.set_aside().clone());
                let study = Current {
                    study_row: model.study_row,
                    compiled: model.compiled.clone(),
                    findings: Findings { curves, judgement },
                    store: self.store().clone(),
                };
                Ok((
                    study,
                    asktell_core::best(model.problem(), &model.history),
                    insight.recommend(),
                ))
            })
            .await?;
        let ids: Vec<_> = trusted.iter().map(|(id, _)| *id).collect();
        let mut recommended = study.trials_by_id(&ids).await?;
        for (trial, (_, predictions)) in recommended.iter_mut().zip(&trusted) {
            trial.prediction = api::estimates(study.compiled.problem.metrics(), predictions);
        }
        Ok(BestTrials {
            trials: study.trials_by_id(&best.ids).await?,
            recommended,
            hypervolume: best.hypervolume,
        })
    }
}

impl Current {
    pub fn show(&self) -> Study {
        show(&self.study_row, self.compiled.definition.clone())
    }

    pub async fn trial(&self, id: u64) -> Result<Trial> {
        Ok(self.trials_by_id(&[id]).await?.remove(0))
    }

    /// In the order of `ids`. One that does not exist is an error.
    pub async fn trials_by_id(&self, ids: &[u64]) -> Result<Vec<Trial>> {
        let found = self.existing_trials(ids).await?;
        let found: HashMap<_, _> = found.into_iter().map(|trial| (trial.id, trial)).collect();
        ids.iter().map(|&id| found.get(&id).cloned().ok_or_else(|| Error::no_trial(id))).collect()
    }

    /// Those of these trials that exist, in no particular order.
    pub async fn existing_trials(&self, ids: &[u64]) -> Result<Vec<Trial>> {
        let mut found = self.store.read().await?.trials_by_id(self.study_row.id, ids).await?;
        self.annotate(&mut found);
        Ok(found)
    }

    /// Those of these keys that the study has.
    pub async fn known_keys(&self, keys: &[&str]) -> Result<Vec<String>> {
        let found = self.store.read().await?.trials_by_key(self.study_row.id, keys).await?;
        Ok(found.into_iter().filter_map(|trial| trial.key).collect())
    }

    pub async fn trials(&self, filter: &TrialQuery) -> Result<TrialPage> {
        limits::label("worker", filter.worker.as_deref())?;
        let filter = TrialQuery { limit: Some(page_size(filter.limit)?), ..filter.clone() };
        let mut page = self.store.read().await?.trials(self.study_row.id, &filter).await?;
        self.annotate(&mut page.trials);
        Ok(page)
    }

    /// Every page from `filter` on. No connection is held between pages.
    pub fn pages(
        self,
        filter: TrialQuery,
    ) -> impl Stream<Item = Result<Vec<Trial>>> + Send + 'static {
        futures_util::stream::try_unfold((self, Some(filter)), |(study, filter)| async move {
            let Some(filter) = filter else { return Ok(None) };
            // A stream outlives the handler that made it.
            let page = study.store.unless_abandoned(study.trials(&filter)).await??;
            let rest = page.next.map(|next| TrialQuery { after: Some(next), ..filter });
            Ok(Some((page.trials, (study, rest))))
        })
    }

    /// A page of a trial's learning curve.
    pub async fn reports(&self, id: u64, page: PageQuery) -> Result<ReportPage> {
        self.trial(id).await?;
        let (limit, from) =
            (page_size(page.limit)?, page.after.map_or(0, |after| after.saturating_add(1)));
        let mut progress =
            self.store.read().await?.reports(self.study_row.id, id, from, limit + 1).await?;
        let next = (progress.len() > limit).then(|| progress[limit - 1].step);
        progress.truncate(limit);
        Ok(ReportPage { progress, next })
    }

    fn annotate(&self, trials: &mut [Trial]) {
        offload(trials.len(), || {
            trials.iter_mut().for_each(|trial| self.compiled.annotate(trial, &self.findings))
        });
    }
}

pub fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit.unwrap_or(limits::DEFAULT_PAGE) {
        0 => Err(Error::invalid("limit", "must be at least 1")),
        limit => limits::at_most("limit", limit, limits::PAGE, "rows").map(|()| limit),
    }
}
