//! The replies kept for idempotency keys.

use sqlx::Row;

use super::{Pace, Session, Store};
use crate::error::Result;
use crate::limits;

#[derive(Clone)]
pub struct StoredReply {
    /// Digest of the request that got it.
    pub request: String,
    pub status: u16,
    pub body: String,
}

impl Session {
    pub async fn reply(&mut self, study: i64, slot: &str) -> Result<Option<StoredReply>> {
        let sql =
            "SELECT request, status, body FROM asktell_replies WHERE study_id = $1 AND slot = $2";
        let query = sqlx::query(sql).bind(study).bind(slot.to_owned());
        let Some(row) = query.fetch_optional(self.connection()).await? else { return Ok(None) };
        let status = row.try_get::<i64, _>(1)? as u16;
        Ok(Some(StoredReply { request: row.try_get(0)?, status, body: row.try_get(2)? }))
    }

    /// Which of these slots hold a reply.
    pub async fn taken_slots(&mut self, study: i64, slots: &[&str]) -> Result<Vec<String>> {
        if slots.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT (SELECT slot FROM asktell_replies WHERE study_id = $1 AND slot = value ->> 0) FROM {}",
            self.dialect().elements(2)
        );
        let slots: Vec<_> = slots.iter().map(|slot| [slot]).collect();
        self.texts(super::composed(sql).bind(study).bind(crate::json::text(&slots))).await
    }
}

impl Store {
    /// Deletes the replies that have outlived their keys, a few at a time so that writes get a turn.
    pub async fn forget_old_replies(&self) -> Result<()> {
        let oldest = self.ping().await?.0 - limits::REPLY_LIFETIME.as_millis() as i64;
        let sql = "DELETE FROM asktell_replies WHERE (study_id, slot) IN \
                   (SELECT study_id, slot FROM asktell_replies WHERE created_at < $1 LIMIT 1000)";
        loop {
            let mut session = self.write(Pace::Quick).await?;
            let deleted = sqlx::query(sql).bind(oldest).execute(session.connection()).await?;
            session.commit().await?;
            if deleted.rows_affected() == 0 {
                return Ok(());
            }
        }
    }
}
