//! What deleted studies leave to later ones of the same name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Session;
use crate::error::Result;
use crate::json;

#[derive(Default, Serialize, Deserialize)]
pub struct Succession {
    /// New trials go on from here.
    pub last_id: u64,
    /// The ids and tickets of the trials whose results may still arrive.
    pub unfinished: BTreeSet<(u64, String)>,
}

impl Session {
    /// Read it while holding the name, or a delete under way may yet change it.
    pub async fn succession(&mut self, name: &str) -> Result<Succession> {
        let sql = "SELECT body FROM asktell_successions WHERE name = $1";
        let query = sqlx::query_scalar::<_, String>(sql).bind(name.to_owned());
        let body = query.fetch_optional(self.connection()).await?;
        Ok(body.as_deref().map(json::stored).transpose()?.unwrap_or_default())
    }

    pub async fn save_succession(&mut self, name: &str, succession: &Succession) -> Result<()> {
        let sql = "INSERT INTO asktell_successions (name, body) VALUES ($1, $2) \
                   ON CONFLICT (name) DO UPDATE SET body = excluded.body";
        let query = sqlx::query(sql).bind(name.to_owned()).bind(json::text(succession));
        query.execute(self.connection()).await?;
        Ok(())
    }
}
