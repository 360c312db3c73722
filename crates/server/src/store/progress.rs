//! Reading learning curves.

use asktell_core::stopping::PEERS;
use sqlx::Row;

use super::trials::BY_STATE;
use super::{Session, bigint, composed};
use crate::api::{Report, Trial, Values};
use crate::error::Result;
use crate::json;

/// How many trials the search for peers or finishers goes through.
const REACH: i64 = 1_000;
const FINISHERS: usize = 25;
/// A long curve is thinned to its first this many reports, and about as many more.
const THINNED: i64 = 500;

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

    async fn curve<const N: usize>(
        &mut self,
        sql: &'static str,
        arguments: [i64; N],
    ) -> Result<Vec<Report>> {
        let query = arguments.into_iter().fold(sqlx::query(sql), sqlx::query::Query::bind);
        let rows = query.fetch_all(self.connection()).await?;
        rows.iter()
            .map(|row| {
                let values = json::stored(&row.try_get::<String, _>(1)?)?;
                Ok(Report { step: row.try_get::<i64, _>(0)? as u64, values })
            })
            .collect()
    }

    /// A trial's first reports, its last, and an even choice of those between, in order of step.
    pub async fn thinned_reports(&mut self, study: i64, trial: u64) -> Result<Vec<Report>> {
        let sql = "SELECT step, body FROM (\
                     SELECT step, body, ROW_NUMBER() OVER (ORDER BY step) AS place, COUNT(*) OVER () AS total \
                     FROM asktell_progress WHERE study_id = $1 AND trial_id = $2) p \
                   WHERE place <= $3 OR place % (total / $3 + 1) = 0 OR place = total ORDER BY step";
        self.curve(sql, [study, bigint(trial), THINNED]).await
    }

    /// The latest other trials that got as far as `step`, and where they stood at it. Excluded trials
    /// have no `last_step`.
    pub async fn peers_at(
        &mut self,
        study: i64,
        trial: u64,
        step: u64,
    ) -> Result<Vec<(Trial, Values)>> {
        let sql = format!(
            "SELECT body, (SELECT p.body FROM asktell_progress p WHERE p.study_id = $1 \
               AND p.trial_id = t.id AND p.step <= $2 ORDER BY p.step DESC LIMIT 1) \
             FROM asktell_trials t \
             WHERE study_id = $1 AND id BETWEEN $3 - {REACH} AND $3 + {REACH} AND id <> $3 \
               AND last_step >= $2 AND state <> 'failed' ORDER BY id DESC LIMIT {PEERS}"
        );
        let query =
            composed(sql).bind(study).bind(bigint(step)).bind(bigint(trial).min(i64::MAX - REACH));
        let mut peers = Vec::new();
        for row in query.fetch_all(self.connection()).await? {
            if let Some(values) = row.try_get::<Option<String>, _>(1)? {
                peers.push((json::stored(&row.try_get::<String, _>(0)?)?, json::stored(&values)?));
            }
        }
        Ok(peers)
    }

    /// The id and revision of the latest completed trials that have a curve and are not excluded.
    pub async fn finishers(&mut self, study: i64) -> Result<Vec<(u64, i64)>> {
        let sql = format!(
            "SELECT id, revision FROM (SELECT id, revision, last_step FROM asktell_trials \
               WHERE {BY_STATE} AND state = 'completed' ORDER BY id DESC LIMIT {REACH}) t \
             WHERE last_step IS NOT NULL ORDER BY id DESC LIMIT {FINISHERS}"
        );
        let rows = composed(sql).bind(study).fetch_all(self.connection()).await?;
        rows.iter().map(|row| Ok((row.try_get::<i64, _>(0)? as u64, row.try_get(1)?))).collect()
    }
}
