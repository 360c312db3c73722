//! The rows of studies and of their definitions.

use serde::{Deserialize, Serialize};
use sqlx::Row;
use sqlx::any::AnyRow;

use super::lineage::{Author, Lineage};
use super::{LOCK_WAIT, Session, bigint, composed, faults};
use crate::api::{Counts, StudyDefinition, Time};
use crate::error::{Error, Result};
use crate::json;

const COLUMNS: &str = "id, version, revision, tally, created_at";

/// A study's own row.
#[derive(Clone, Copy)]
pub struct StudyRow {
    pub id: i64,
    pub version: i64,
    pub revision: i64,
    pub tally: Tally,
    pub created_at: Time,
}

/// Totals that each write keeps current, so that no request has to count trials.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    pub last_id: u64,
    pub counts: Counts,
    pub budget_used: u64,
    pub paused: bool,
    /// No lease lapses before this.
    pub next_expiry: Option<Time>,
    /// An imported study keeps the default seed that its first id gave it.
    pub imported_seed: Option<u64>,
    /// Up to here, an id may also mean a trial of a deleted study, so only a ticket tells which.
    #[serde(default)]
    pub last_contested_id: u64,
    /// How many files have added trials. One that is being compared with the study must see them all.
    #[serde(default)]
    pub files: u64,
    #[serde(default)]
    pub lineage: Lineage,
}

impl StudyRow {
    /// Ids follow the clock, so the list is in order of creation and no id ever comes back.
    pub fn new(now: Time) -> Self {
        let id = now.0 * 1024 + rand::random_range(0..1024);
        Self { id, version: 1, revision: 0, tally: Tally::default(), created_at: now }
    }

    fn from_row(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get(0)?,
            version: row.try_get(1)?,
            revision: row.try_get(2)?,
            tally: json::stored(&row.try_get::<String, _>(3)?)?,
            created_at: Time(row.try_get(4)?),
        })
    }

    /// The study's row after one more write, by someone who writes only once.
    pub fn next(self, now: Time) -> Self {
        self.next_by(Author::draw(), now)
    }

    /// Revisions follow the clock, so that none comes back after a restore from a backup.
    pub fn next_by(self, author: Author, now: Time) -> Self {
        let revision = (self.revision + 1).max(now.0 * 1000);
        let lineage = self.tally.lineage.with(author, revision);
        Self { revision, tally: Tally { lineage, ..self.tally }, ..self }
    }

    /// Whether the study surely still holds all that it held at `earlier`.
    pub fn descends_from(&self, earlier: &Self) -> bool {
        self.id == earlier.id
            && (self.revision == earlier.revision
                || earlier.revision == 0
                || self.tally.lineage.extends(&earlier.tally.lineage))
    }

    /// The seed of a definition that names none.
    pub fn default_seed(&self) -> u64 {
        self.tally.imported_seed.unwrap_or(self.id as u64 % (1 << 31))
    }

    pub fn has_lapsed_lease(&self, now: Time) -> bool {
        self.tally.next_expiry.is_some_and(|expiry| expiry <= now)
    }
}

impl Session {
    pub async fn study_row(&mut self, name: &str) -> Result<StudyRow> {
        let now = self.dialect().now();
        let sql = format!("SELECT {COLUMNS}, {now} FROM asktell_studies WHERE name = $1");
        self.head_and_clock(sql, name).await
    }

    /// Holds the study until the transaction ends: its row on PostgreSQL, the file on SQLite.
    pub async fn lock(&mut self, name: &str) -> Result<StudyRow> {
        let now = self.dialect().now();
        let sql = format!(
            "UPDATE asktell_studies SET revision = revision WHERE name = $1 RETURNING {COLUMNS}, {now}"
        );
        // PostgreSQL's own limit starts again each time that a waiter moves up the queue.
        let held = tokio::time::timeout(LOCK_WAIT, self.head_and_clock(sql, name));
        held.await.map_err(faults::held)?
    }

    async fn head_and_clock(&mut self, sql: String, name: &str) -> Result<StudyRow> {
        let rows = composed(sql).bind(name.to_owned()).fetch_all(self.connection()).await?;
        let row = rows.first().ok_or_else(|| Error::no_study(name))?;
        self.store.set_clock(row.try_get(5)?);
        StudyRow::from_row(row)
    }

    /// The optimiser's warm start as JSON, or an empty text.
    pub async fn warm_start(&mut self, study: i64) -> Result<String> {
        let query =
            sqlx::query_scalar("SELECT memory FROM asktell_studies WHERE id = $1").bind(study);
        Ok(query.fetch_optional(self.connection()).await?.unwrap_or_default())
    }

    /// The study's definition of this version, unless the study has been deleted meanwhile.
    pub async fn definition(
        &mut self,
        study: i64,
        version: i64,
    ) -> Result<Option<StudyDefinition>> {
        let sql = "SELECT body FROM asktell_definitions WHERE study_id = $1 AND version = $2";
        let query = sqlx::query_scalar::<_, String>(sql).bind(study).bind(version);
        query.fetch_optional(self.connection()).await?.as_deref().map(json::stored).transpose()
    }

    pub async fn studies(
        &mut self,
        after: u64,
        limit: usize,
    ) -> Result<Vec<(StudyRow, StudyDefinition)>> {
        let sql = "SELECT id, s.version, revision, tally, created_at, body FROM asktell_studies s \
                   JOIN asktell_definitions d ON d.study_id = s.id AND d.version = s.version \
                   WHERE id > $1 ORDER BY id LIMIT $2";
        let query = sqlx::query(sql).bind(bigint(after)).bind(limit as i64);
        let rows = query.fetch_all(self.connection()).await?;
        rows.iter()
            .map(|row| Ok((StudyRow::from_row(row)?, json::stored(&row.try_get::<String, _>(5)?)?)))
            .collect()
    }

    /// False if the name or the id is taken.
    pub async fn insert_study(
        &mut self,
        study_row: &StudyRow,
        definition: &StudyDefinition,
    ) -> Result<bool> {
        if !self.insert_head(study_row, definition.name.clone()).await? {
            return Ok(false);
        }
        self.insert_definition(study_row, definition).await?;
        Ok(true)
    }

    /// False if the name or the id is taken.
    pub(super) async fn insert_head(&mut self, study_row: &StudyRow, name: String) -> Result<bool> {
        let sql = "INSERT INTO asktell_studies (id, name, version, revision, tally, memory, created_at) \
                   VALUES ($1, $2, $3, $4, $5, '', $6) ON CONFLICT DO NOTHING";
        let query = sqlx::query(sql).bind(study_row.id).bind(name).bind(study_row.version);
        let query = query
            .bind(study_row.revision)
            .bind(json::text(&study_row.tally))
            .bind(study_row.created_at.0);
        Ok(query.execute(self.connection()).await?.rows_affected() == 1)
    }

    pub async fn insert_definition(
        &mut self,
        study_row: &StudyRow,
        definition: &StudyDefinition,
    ) -> Result<()> {
        let sql = "INSERT INTO asktell_definitions (study_id, version, body) VALUES ($1, $2, $3)";
        let query = sqlx::query(sql)
            .bind(study_row.id)
            .bind(study_row.version)
            .bind(json::text(definition));
        query.execute(self.connection()).await?;
        Ok(())
    }

    pub async fn delete_study(&mut self, study: i64) -> Result<()> {
        for sql in [
            "DELETE FROM asktell_studies WHERE id = $1",
            "DELETE FROM asktell_definitions WHERE study_id = $1",
            "DELETE FROM asktell_trials WHERE study_id = $1",
            "DELETE FROM asktell_progress WHERE study_id = $1",
            "DELETE FROM asktell_replies WHERE study_id = $1",
        ] {
            sqlx::query(sql).bind(study).execute(self.connection()).await?;
        }
        Ok(())
    }
}
