//! Queries for export and import.
//!
//! An import fills a staged study in many short transactions, so that a slow upload holds no lock.
//! A staged study has version 0, which keeps it out of lists, and a name that no URL can reach.

use sqlx::Row;

use super::{Session, StudyRow, bigint};
use crate::api::archive::Step;
use crate::error::Result;
use crate::json;

fn staged_name(study: i64) -> String {
    format!("importing {study}")
}

impl Session {
    /// The next progress reports after a trial and step, among the trials up to `last_trial`.
    pub async fn steps_after(
        &mut self,
        study: i64,
        (trial, step): (u64, u64),
        last_trial: u64,
    ) -> Result<Vec<Step>> {
        let sql = "SELECT trial_id, step, body FROM asktell_progress \
                   WHERE study_id = $1 AND (trial_id, step) > ($2, $3) AND trial_id <= $4 \
                   ORDER BY trial_id, step LIMIT 2000";
        let query = sqlx::query(sql).bind(study).bind(bigint(trial)).bind(bigint(step));
        let rows = query.bind(bigint(last_trial)).fetch_all(self.connection()).await?;
        rows.iter()
            .map(|row| {
                Ok(Step {
                    trial: row.try_get::<i64, _>(0)? as u64,
                    step: row.try_get::<i64, _>(1)? as u64,
                    values: json::stored(&row.try_get::<String, _>(2)?)?,
                })
            })
            .collect()
    }

    /// False if the id is taken.
    pub async fn stage_study(&mut self, study_row: &StudyRow) -> Result<bool> {
        self.insert_head(&StudyRow { version: 0, ..*study_row }, staged_name(study_row.id)).await
    }

    /// Holds a study, and fails unless it is still staged.
    pub async fn lock_staged(&mut self, study: i64) -> Result<()> {
        self.lock(&staged_name(study)).await.map(drop)
    }

    /// Gives a staged study its name. False, and the transaction is spent, if the name is taken.
    pub async fn name_study(&mut self, study: i64, name: &str) -> Result<bool> {
        let query = sqlx::query("UPDATE asktell_studies SET name = $2 WHERE id = $1");
        match query.bind(study).bind(name.to_owned()).execute(self.connection()).await {
            Ok(_) => Ok(true),
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// The staged studies that were last written before `revision`.
    pub async fn staged_before(&mut self, revision: i64) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM asktell_studies WHERE version = 0 AND revision < $1";
        Ok(sqlx::query_scalar(sql).bind(revision).fetch_all(self.connection()).await?)
    }
}
