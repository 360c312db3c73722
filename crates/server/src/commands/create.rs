//! Creating a study, which any number of workers may do at once.

use serde_json::Value;

use super::succession;
use crate::access::Caller;
use crate::api::{self, DryRun, StudyDefinition};
use crate::engine::{IdempotencyKey, Reply, show};
use crate::error::{Code, Error, Result};
use crate::service::Service;
use crate::store::{Commit, Pace, Session, StudyRow};
use crate::{json, limits};

impl Service {
    /// The reply is a [`Study`](api::Study): 201, or 200 if it exists and has ever had this definition.
    pub async fn create(
        &self,
        caller: &Caller,
        definition: StudyDefinition,
        key: Option<IdempotencyKey>,
    ) -> Result<Reply> {
        self.worker(caller, &definition.name)?;
        loop {
            if let Some(reply) = self.join(&definition, key.as_ref()).await? {
                return Ok(reply);
            }
            let study_row = StudyRow::new(self.store().now());
            let definition = self.compile(seeded(definition.clone(), &study_row)).await?.definition;
            let mut session = self.store().write(Pace::Quick).await?;
            if session.insert_study(&study_row, &definition).await? {
                if let Some(study_row) =
                    succession::inherit(&mut session, &definition.name, study_row).await?
                {
                    session
                        .save(&Commit { study_row, ..Commit::after(study_row, session.now()) })
                        .await?;
                }
                return answer(session, 201, study_row, definition, key.as_ref()).await;
            }
        }
    }

    /// Refuses what a create would, and stores nothing.
    pub async fn dry_run(&self, caller: &Caller, definition: StudyDefinition) -> Result<DryRun> {
        self.worker(caller, &definition.name)?;
        let compiled = self.compile(definition).await?;
        let exists = self.join(&compiled.definition, None).await?.is_some();
        Ok(DryRun { exists, advice: compiled.first_advice() })
    }

    /// The answer to a create if the study exists already.
    async fn join(
        &self,
        sent: &StudyDefinition,
        key: Option<&IdempotencyKey>,
    ) -> Result<Option<Reply>> {
        if !api::is_study_name(&sent.name) {
            return Ok(None);
        }
        let mut session = match key {
            Some(_) => self.store().write(Pace::Quick).await?,
            None => self.store().read().await?,
        };
        let study_row = if key.is_some() {
            session.lock(&sent.name).await
        } else {
            session.study_row(&sent.name).await
        };
        let study_row = match study_row {
            Err(error) if error.code == Code::NotFound => return Ok(None),
            study_row => study_row?,
        };
        if let Some(key) = key
            && let Some(first) = session.reply(study_row.id, &key.slot).await?
        {
            return key.replay(&first).map(Some);
        }
        let Some(present) = session.definition(study_row.id, study_row.version).await? else {
            return Ok(None);
        };
        let (held, sent) = (essence(&present), essence(&seeded(sent.clone(), &study_row)));
        let mut is_known = json::same(&held, &sent);
        for version in (1..study_row.version).rev() {
            is_known = is_known
                || session
                    .definition(study_row.id, version)
                    .await?
                    .is_some_and(|old| json::same(&essence(&old), &sent));
        }
        if is_known {
            return answer(session, 200, study_row, present, key).await.map(Some);
        }
        let mut errors = Vec::new();
        json::differences("", &held, &sent, &mut errors);
        errors.truncate(limits::WARNINGS);
        let first = errors.first().map(|first| format!(" ({}: {})", first.path, first.message));
        let (name, first) = (present.name, first.unwrap_or_default());
        let detail = format!(
            "study {name:?} exists with another definition{first}; choose another name, or PATCH it"
        );
        Err(Error { errors, ..Error::new(Code::DefinitionConflict, detail) })
    }
}

/// Ends a create, storing the reply under its key if it has one.
async fn answer(
    mut session: Session,
    status: u16,
    study_row: StudyRow,
    definition: StudyDefinition,
    key: Option<&IdempotencyKey>,
) -> Result<Reply> {
    let reply = Reply::new(status, &show(&study_row, definition));
    if let Some(key) = key {
        let mut commit = Commit { study_row, ..Commit::after(study_row, session.now()) };
        commit.replies.insert(key.slot.clone(), key.keep(&reply));
        session.save(&commit).await?;
    }
    session.commit().await?;
    Ok(reply)
}

/// A study without a seed gets one from its id, so that every worker's create agrees on it.
pub fn seeded(definition: StudyDefinition, study_row: &StudyRow) -> StudyDefinition {
    StudyDefinition { seed: definition.seed.or(Some(study_row.default_seed())), ..definition }
}

/// What two definitions must share to be the same.
fn essence(definition: &StudyDefinition) -> Value {
    let mut essence = json::value(definition);
    essence["metadata"] = Value::Null;
    essence
}
