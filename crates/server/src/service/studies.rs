//! Creating, listing and deleting studies.

use serde_json::Value;

use super::blueprint::show;
use super::pool::Workload;
use super::reads::page_size;
use super::{Blueprint, IdempotencyKey, Precondition, Reply, Service, succession};
use crate::api::{self, PageQuery, StudyDefinition, StudyPage};
use crate::error::{Code, Error, Result};
use crate::store::{Commit, Head, Pace, Session};
use crate::{json, limits};

impl Service {
    /// Checks a definition, on the model pool.
    pub async fn compile(&self, definition: StudyDefinition) -> Result<Blueprint> {
        self.pool.turn(&Workload::default()).await.run(|| Blueprint::new(definition))
    }

    /// The reply is a [`Study`](api::Study): 201, or 200 if it exists and has ever had this definition.
    pub async fn create(
        &self,
        definition: StudyDefinition,
        key: Option<IdempotencyKey>,
    ) -> Result<Reply> {
        loop {
            if let Some(reply) = self.join(&definition, key.as_ref()).await? {
                return Ok(reply);
            }
            let head = Head::new(self.store.now());
            let definition = self.compile(seeded(definition.clone(), &head)).await?.definition;
            let mut session = self.store.write(Pace::Quick).await?;
            if session.insert_study(&head, &definition).await? {
                if let Some(head) =
                    succession::inherit(&mut session, &definition.name, head).await?
                {
                    session.save(&Commit { head, ..Commit::after(head, session.now()) }).await?;
                }
                return answer(session, 201, head, definition, key.as_ref()).await;
            }
        }
    }

    /// The answer to a create if the study exists already.
    pub async fn join(
        &self,
        sent: &StudyDefinition,
        key: Option<&IdempotencyKey>,
    ) -> Result<Option<Reply>> {
        if !api::is_study_name(&sent.name) {
            return Ok(None);
        }
        let mut session = match key {
            Some(_) => self.store.write(Pace::Quick).await?,
            None => self.store.read().await?,
        };
        let head = if key.is_some() {
            session.lock(&sent.name).await
        } else {
            session.head(&sent.name).await
        };
        let head = match head {
            Err(error) if error.code == Code::NotFound => return Ok(None),
            head => head?,
        };
        if let Some(key) = key
            && let Some(first) = session.reply(head.id, &key.slot).await?
        {
            return key.replay(&first).map(Some);
        }
        let Some(present) = session.definition(head.id, head.version).await? else {
            return Ok(None);
        };
        let (held, sent) = (essence(&present), essence(&seeded(sent.clone(), &head)));
        let mut is_known = json::same(&held, &sent);
        for version in (1..head.version).rev() {
            is_known = is_known
                || session
                    .definition(head.id, version)
                    .await?
                    .is_some_and(|old| json::same(&essence(&old), &sent));
        }
        if is_known {
            return answer(session, 200, head, present, key).await.map(Some);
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

    /// A page of the studies whose names are `visible`.
    pub async fn studies(
        &self,
        page: PageQuery,
        visible: impl Fn(&str) -> bool,
    ) -> Result<StudyPage> {
        let limit = page_size(page.limit)?;
        let (mut studies, mut after) = (Vec::new(), page.after.unwrap_or(0));
        let mut bytes = 0;
        loop {
            let rows = self.store.read().await?.studies(after, 64).await?;
            if rows.is_empty() {
                return Ok(StudyPage { studies, next: None });
            }
            for (head, definition) in rows {
                after = head.id as u64;
                if !visible(&definition.name) {
                    continue;
                }
                if studies.len() == limit || bytes > limits::PAGE_BYTES {
                    return Ok(StudyPage { next: studies.last().map(|study| study.id), studies });
                }
                bytes += json::text(&definition).len();
                let expired = match head.has_lapsed_lease(self.store.now()) {
                    true => self.current(&definition.name).await.ok().map(|study| study.show()),
                    false => None,
                };
                studies.push(expired.unwrap_or_else(|| show(&head, definition)));
            }
        }
    }

    pub async fn delete(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let mut session = self.store.write(Pace::Bulk).await?;
        let head = session.lock(name).await?;
        precondition.check_study(head.version)?;
        let definition = session.definition(head.id, head.version).await?;
        let metrics = definition.map(|definition| definition.metric_names()).unwrap_or_default();
        succession::bequeath(&mut session, name, &head, &metrics).await?;
        session.delete_study(head.id).await?;
        session.commit().await?;
        // Finding the study gone frees what this replica holds of it.
        let _ = self.live(name).refresh().await;
        Ok(())
    }
}

/// Ends a create, storing the reply under its key if it has one.
async fn answer(
    mut session: Session,
    status: u16,
    head: Head,
    definition: StudyDefinition,
    key: Option<&IdempotencyKey>,
) -> Result<Reply> {
    let reply = Reply::new(status, &show(&head, definition));
    if let Some(key) = key {
        let mut commit = Commit { head, ..Commit::after(head, session.now()) };
        commit.replies.insert(key.slot.clone(), key.keep(&reply));
        session.save(&commit).await?;
    }
    session.commit().await?;
    Ok(reply)
}

/// A study without a seed gets one from its id, so that every worker's create agrees on it.
pub fn seeded(definition: StudyDefinition, head: &Head) -> StudyDefinition {
    StudyDefinition { seed: definition.seed.or(Some(head.default_seed())), ..definition }
}

/// What two definitions must share to be the same.
fn essence(definition: &StudyDefinition) -> Value {
    let mut essence = json::value(definition);
    essence["metadata"] = Value::Null;
    essence
}
