//! Writing a study out, a page at a time. No connection is held while the client reads.

use futures_util::{Stream, stream};

use super::Current;
use crate::api::TrialQuery;
use crate::api::archive::{FORMAT, Header, Record, Totals};
use crate::error::{Code, Error, Result};
use crate::json;
use crate::offload::offload;
use crate::service::Reader;
use crate::store::Store;

/// What comes next.
#[derive(Clone, Copy)]
enum Part {
    Header,
    Definitions,
    Trials { after: u64 },
    Progress { after: (u64, u64) },
    End,
    Nothing,
}

struct Export {
    store: Store,
    study: Current,
    part: Part,
    written: Totals,
}

impl Reader {
    /// The lines of an export. It holds the trials that exist now, each as it is when its turn comes.
    pub async fn export(&self) -> Result<impl Stream<Item = Result<String>> + use<>> {
        let (store, study) = (self.store().clone(), self.current().await?);
        let export = Export { store, study, part: Part::Header, written: Totals::default() };
        Ok(stream::try_unfold(export, |mut export| async {
            let store = export.store.clone();
            let lines = store.unless_abandoned(export.next_lines()).await??;
            Ok(lines.map(|lines| (lines, export)))
        }))
    }
}

fn edited() -> Error {
    let detail = "the study was edited or deleted during the export; export it again";
    Error::new(Code::VersionMismatch, detail)
}

impl Current {
    /// Ends an export. An edit rewrites trials, and a delete or a restore takes them away.
    pub async fn check_unedited(&self) -> Result<()> {
        let now = self.store.read().await?.study_row(&self.compiled.definition.name).await?;
        let is_same = (now.id, now.version) == (self.study_row.id, self.study_row.version);
        if is_same && now.revision >= self.study_row.revision { Ok(()) } else { Err(edited()) }
    }
}

impl Export {
    async fn next_lines(&mut self) -> Result<Option<String>> {
        let (study_row, name) = (self.study.study_row, &self.study.compiled.definition.name);
        let records: Vec<Record> = match self.part {
            Part::Header => {
                self.part = Part::Definitions;
                let header = Header {
                    asktell_export: FORMAT,
                    name: name.clone(),
                    created_at: study_row.created_at,
                    paused: study_row.tally.paused,
                    default_seed: study_row.default_seed(),
                };
                return Ok(Some(json::text(&header) + "\n"));
            }
            Part::Definitions => {
                self.written.definitions += 1;
                let version = self.written.definitions as i64;
                if version == study_row.version {
                    self.part = Part::Trials { after: 0 };
                }
                let definition = self.store.read().await?.definition(study_row.id, version).await?;
                vec![Record::Definition(definition.ok_or_else(edited)?.into())]
            }
            Part::Trials { after } => {
                let filter = TrialQuery { after: Some(after), ..TrialQuery::default() };
                let mut page = self.study.trials(&filter).await?;
                self.part = match page.next {
                    Some(after) if after < study_row.tally.last_id => Part::Trials { after },
                    _ => Part::Progress { after: (0, 0) },
                };
                page.trials.retain(|trial| trial.id <= study_row.tally.last_id);
                // A passing judgement, which the importing server makes for itself.
                page.trials.iter_mut().for_each(|trial| trial.set_aside.clear());
                self.written.trials += page.trials.len() as u64;
                page.trials.into_iter().map(|trial| Record::Trial(trial.into())).collect()
            }
            Part::Progress { after } => {
                let mut session = self.store.read().await?;
                let steps =
                    session.steps_after(study_row.id, after, study_row.tally.last_id).await?;
                self.part = steps
                    .last()
                    .map_or(Part::End, |last| Part::Progress { after: (last.trial, last.step) });
                self.written.progress += steps.len() as u64;
                steps.into_iter().map(Record::Progress).collect()
            }
            Part::End => {
                self.study.check_unedited().await?;
                self.part = Part::Nothing;
                vec![Record::End(self.written)]
            }
            Part::Nothing => return Ok(None),
        };
        let line = |record: Record| json::text(&record) + "\n";
        Ok(Some(offload(records.len(), || records.into_iter().map(line).collect())))
    }
}
