//! Reading learning curves.

use sqlx::Row;

use super::{Session, bigint};
use crate::api::{Report, Values};
use crate::error::Result;
use crate::json;

/// Early stopping compares a trial with at most this many others, whose ids are within `REACH`.
const PEERS: i64 = 200;
const REACH: i64 = 1_000;

impl Session {
    /// A trial's reports from step `from` upwards.
    pub async fn reports(
        &mut self,
        study: i64,
        trial: u64,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Report>> {
        let sql = "SELECT step, body FROM asktell_progress \
                   WHERE study_id = $1 AND trial_id = $2 AND step >= $3 ORDER BY step LIMIT $4";
        self.curve(sql, [study, bigint(trial), bigint(from), limit as i64]).await
    }

    /// A trial's reports from step `from` downwards.
    pub async fn recent_reports(
        &mut self,
        study: i64,
        trial: u64,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Report>> {
        let sql = "SELECT step, body FROM asktell_progress \
                   WHERE study_id = $1 AND trial_id = $2 AND step <= $3 ORDER BY step DESC LIMIT $4";
        self.curve(sql, [study, bigint(trial), bigint(from), limit as i64]).await
    }

    async fn curve(&mut self, sql: &'static str, arguments: [i64; 4]) -> Result<Vec<Report>> {
        let query = arguments.into_iter().fold(sqlx::query(sql), sqlx::query::Query::bind);
        let rows = query.fetch_all(self.connection()).await?;
        rows.iter()
            .map(|row| {
                let values = json::stored(&row.try_get::<String, _>(1)?)?;
                Ok(Report { step: row.try_get::<i64, _>(0)? as u64, values })
            })
            .collect()
    }

    /// Where other trials stood at `step`, among those that got as far. Excluded trials have no
    /// `last_step`.
    pub async fn peers_at(&mut self, study: i64, trial: u64, step: u64) -> Result<Vec<Values>> {
        let sql = "SELECT (SELECT p.body FROM asktell_progress p \
                           WHERE p.study_id = $1 AND p.trial_id = t.id AND p.step <= $3 \
                           ORDER BY p.step DESC LIMIT 1) \
                   FROM asktell_trials t \
                   WHERE t.study_id = $1 AND t.id BETWEEN $2 - $4 AND $2 + $4 AND t.id <> $2 \
                     AND t.last_step >= $3 AND t.state <> 'failed' \
                   ORDER BY t.id DESC LIMIT $5";
        let trial = bigint(trial).min(i64::MAX - REACH);
        let query =
            sqlx::query(sql).bind(study).bind(trial).bind(bigint(step)).bind(REACH).bind(PEERS);
        self.texts(query).await?.iter().map(|body| json::stored(body)).collect()
    }
}
