//! Writing a study out, a page at a time. No connection is held while the client reads.

use futures_util::{Stream, stream};

use super::{Current, Service, offload};
use crate::api::TrialQuery;
use crate::api::archive::{FORMAT, Header, Record, Totals};
use crate::error::{Code, Error, Result};
use crate::json;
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

impl Service {
    /// The lines of an export. It holds the trials that exist now, each as it is when its turn comes.
    pub async fn export(&self, name: &str) -> Result<impl Stream<Item = Result<String>> + use<>> {
        let (store, study) = (self.store.clone(), self.current(name).await?);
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
        let now = self.store.read().await?.head(&self.blueprint.definition.name).await?;
        let is_same = (now.id, now.version) == (self.head.id, self.head.version);
        if is_same && now.revision >= self.head.revision { Ok(()) } else { Err(edited()) }
    }
}

impl Export {
    async fn next_lines(&mut self) -> Result<Option<String>> {
        let (head, name) = (self.study.head, &self.study.blueprint.definition.name);
        let records: Vec<Record> = match self.part {
            Part::Header => {
                self.part = Part::Definitions;
                let header = Header {
                    asktell_export: FORMAT,
                    name: name.clone(),
                    created_at: head.created_at,
                    paused: head.tally.paused,
                    default_seed: head.default_seed(),
                };
                return Ok(Some(json::text(&header) + "\n"));
            }
            Part::Definitions => {
                self.written.definitions += 1;
                let version = self.written.definitions as i64;
                if version == head.version {
                    self.part = Part::Trials { after: 0 };
                }
                let definition = self.store.read().await?.definition(head.id, version).await?;
                vec![Record::Definition(definition.ok_or_else(edited)?.into())]
            }
            Part::Trials { after } => {
                let filter = TrialQuery { after: Some(after), ..TrialQuery::default() };
                let mut page = self.study.trials(&filter).await?;
                self.part = match page.next {
                    Some(after) if after < head.tally.last_id => Part::Trials { after },
                    _ => Part::Progress { after: (0, 0) },
                };
                page.trials.retain(|trial| trial.id <= head.tally.last_id);
                // A passing judgement, which the importing server makes for itself.
                page.trials.iter_mut().for_each(|trial| trial.set_aside.clear());
                self.written.trials += page.trials.len() as u64;
                page.trials.into_iter().map(|trial| Record::Trial(trial.into())).collect()
            }
            Part::Progress { after } => {
                let mut session = self.store.read().await?;
                let steps = session.steps_after(head.id, after, head.tally.last_id).await?;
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
