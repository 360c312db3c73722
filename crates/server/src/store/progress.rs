//! Reading learning curves.

use asktell_core::stopping::PEERS;
use sqlx::Row;

use super::trials::BY_STATE;
use super::{Session, bigint, composed};
use crate::api::{Report, Trial, Values};
use crate::error::Result;
use crate::json;

/// How far, in ids, the search for a trial's peers goes.
const REACH: i64 = 1_000;
const FINISHERS: usize = 25;

/// The last report of the trial `t` up to the step `$2`.
const REPORT_AT: &str = "(SELECT p.body FROM asktell_progress p \
    WHERE p.study_id = $1 AND p.trial_id = t.id AND p.step <= $2 ORDER BY p.step DESC LIMIT 1)";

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

    /// Where the latest other trials stood at `step`, among those that got as far. Excluded trials
    /// have no `last_step`.
    pub async fn peers_at(&mut self, study: i64, trial: u64, step: u64) -> Result<Vec<Values>> {
        let sql = format!(
            "SELECT {REPORT_AT} FROM asktell_trials t \
             WHERE study_id = $1 AND id BETWEEN $3 - {REACH} AND $3 + {REACH} AND id <> $3 \
               AND last_step >= $2 AND state <> 'failed' ORDER BY id DESC LIMIT {PEERS}"
        );
        let query =
            composed(sql).bind(study).bind(bigint(step)).bind(bigint(trial).min(i64::MAX - REACH));
        self.texts(query).await?.iter().map(|body| json::stored(body)).collect()
    }

    /// The values at `step` and at the end, of those of the latest completed trials that got as far.
    pub async fn finishers_at(&mut self, study: i64, step: u64) -> Result<Vec<(Values, Values)>> {
        let sql = format!(
            "SELECT {REPORT_AT}, body FROM (SELECT id, last_step, body FROM asktell_trials \
               WHERE {BY_STATE} AND state = 'completed' ORDER BY id DESC LIMIT {FINISHERS}) t \
             WHERE last_step >= $2"
        );
        let rows =
            composed(sql).bind(study).bind(bigint(step)).fetch_all(self.connection()).await?;
        let mut pairs = Vec::new();
        for row in rows {
            if let Some(then) = row.try_get::<Option<String>, _>(0)? {
                let trial: Trial = json::stored(&row.try_get::<String, _>(1)?)?;
                pairs.push((json::stored(&then)?, trial.values));
            }
        }
        Ok(pairs)
    }
}
