//! Writing what a group of requests changed.
//!
//! The same statements run in two ways: one after another in a transaction that holds the study, or
//! on PostgreSQL as a single statement that does nothing unless the study is as this replica last
//! saw it. The second takes one round trip and holds no lock between messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlx::any::AnyArguments;
use sqlx::query::Query;

use super::trial_body::TrialBody;
use super::{DURABLY, Dialect, LOCK_WAIT, Session, Store, StoredReply, StudyRow, composed, faults};
use crate::api::{Time, Trial, Values};
use crate::error::Result;
use crate::json;
use crate::offload::offload;

/// Rows in one statement.
const CHUNK: usize = 1_000;
/// How far, in milliseconds, a write's idea of the time may be from the database's clock.
const CLOCK_SLACK: i64 = 100;

/// How PostgreSQL ends a statement that another got ahead of: a duplicate key, a stricter default
/// isolation than usual, and a lock timeout, which it may also report as a cancellation.
const LOST_RACE: [&str; 4] = ["23505", "40001", "55P03", "57014"];

const UPDATE_STUDY: &str = "UPDATE asktell_studies \
    SET revision = $2, version = $3, tally = $4, memory = COALESCE($5, memory) WHERE id = $1";

/// Everything that one transaction writes to a study.
pub struct Commit {
    /// The study's row afterwards.
    pub study_row: StudyRow,
    pub now: Time,
    /// A new warm start, as JSON.
    pub warm_start: Option<String>,
    pub trials: BTreeMap<u64, Arc<Trial>>,
    /// By trial and step.
    pub reports: BTreeMap<(u64, u64), Values>,
    /// By slot.
    pub replies: BTreeMap<String, StoredReply>,
}

#[derive(Clone, Copy)]
enum Table {
    Trials,
    Progress,
    Replies,
}

impl Table {
    /// Inserts the JSON arrays in `rows` for the study `$1` at the revision `$2`.
    fn insert(self, rows: &str) -> String {
        let number = |index| format!("CAST(value ->> {index} AS BIGINT)");
        // `WHERE true` keeps SQLite from reading `ON CONFLICT` as part of a join.
        match self {
            Self::Trials => format!(
                "INSERT INTO asktell_trials \
                   (study_id, revision, id, last_step, state, worker, trial_key, body) \
                 SELECT $1, $2, {}, {}, value ->> 2, value ->> 3, value ->> 4, value ->> 5 \
                 FROM {rows} WHERE true ON CONFLICT (study_id, id) DO UPDATE SET \
                   revision = excluded.revision, last_step = excluded.last_step, \
                   state = excluded.state, worker = excluded.worker, body = excluded.body",
                number(0),
                number(1)
            ),
            Self::Progress => format!(
                "INSERT INTO asktell_progress (study_id, trial_id, step, body) \
                 SELECT $1, {}, {}, value ->> 2 FROM {rows} WHERE true \
                 ON CONFLICT (study_id, trial_id, step) DO UPDATE SET body = excluded.body",
                number(0),
                number(1)
            ),
            Self::Replies => format!(
                "INSERT INTO asktell_replies (study_id, created_at, status, slot, request, body) \
                 SELECT $1, {}, {}, value ->> 2, value ->> 3, value ->> 4 FROM {rows}",
                number(0),
                number(1)
            ),
        }
    }
}

impl Commit {
    /// An empty write that follows `study_row`.
    pub fn after(study_row: StudyRow, now: Time) -> Self {
        let (trials, reports, replies) = Default::default();
        Self { study_row: study_row.next(now), now, warm_start: None, trials, reports, replies }
    }

    pub fn rows(&self) -> usize {
        self.trials.len() + self.reports.len() + self.replies.len()
    }

    /// The rows as JSON arrays, each made only when its turn comes.
    fn chunks(&self) -> impl Iterator<Item = (Table, String)> + Send + '_ {
        let trials = self.trials.values().map(|trial| {
            let step = trial.progress.as_ref().filter(|_| !trial.excluded).map(|last| last.step);
            (
                trial.id,
                step,
                trial.state.name(),
                &trial.worker,
                &trial.key,
                json::text(&TrialBody(trial)),
            )
        });
        let reports =
            self.reports.iter().map(|((id, step), values)| (id, step, json::text(values)));
        let replies = self.replies.iter().map(|(slot, StoredReply { request, status, body })| {
            (self.now.0, status, slot, request, body)
        });
        chunked(Table::Trials, trials)
            .chain(chunked(Table::Progress, reports))
            .chain(chunked(Table::Replies, replies))
    }

    fn bind_study_row<'q>(
        &self,
        query: Query<'q, sqlx::Any, AnyArguments>,
    ) -> Query<'q, sqlx::Any, AnyArguments> {
        let StudyRow { id, revision, version, tally, .. } = self.study_row;
        query
            .bind(id)
            .bind(revision)
            .bind(version)
            .bind(json::text(&tally))
            .bind(self.warm_start.clone())
    }
}

fn chunked(
    table: Table,
    mut rows: impl ExactSizeIterator<Item = impl serde::Serialize>,
) -> impl Iterator<Item = (Table, String)> {
    std::iter::from_fn(move || {
        let size = rows.len().min(CHUNK);
        let text = || json::text(&rows.by_ref().take(size).collect::<Vec<_>>());
        (size > 0).then(|| (table, offload(size, text)))
    })
}

impl Session {
    /// Writes to a study that this transaction holds.
    pub async fn save(&mut self, commit: &Commit) -> Result<()> {
        commit.bind_study_row(sqlx::query(UPDATE_STUDY)).execute(self.connection()).await?;
        let mut chunks: Box<dyn Iterator<Item = _> + Send> = Box::new(commit.chunks());
        for (table, rows) in &mut chunks {
            let query = composed(table.insert(&self.dialect().elements(3)));
            let query = query.bind(commit.study_row.id).bind(commit.study_row.revision).bind(rows);
            query.execute(self.connection()).await?;
        }
        Ok(())
    }
}

impl Store {
    pub fn can_save_at_once(&self) -> bool {
        self.0.dialect == Dialect::Postgres
    }

    /// Commits in one statement. False, with nothing written, if the study is no longer at
    /// `revision` or is held, the clock is not where `commit` assumed, or an idempotency key was
    /// already used.
    pub async fn save_at_once(&self, commit: &Commit, revision: i64) -> Result<bool> {
        let (dialect, now) = (self.0.dialect, self.0.dialect.now());
        // The conditions come before any wait for a row, and the setting ends with the statement.
        let mut sql = format!(
            "WITH study AS ({UPDATE_STUDY} AND revision = $6 AND abs({now} - $7) < {CLOCK_SLACK} \
               AND set_config('lock_timeout', '{CLOCK_SLACK}ms', true) IS NOT NULL \
             RETURNING id, {DURABLY})"
        );
        let chunks: Vec<_> = commit.chunks().collect();
        for (index, (table, _)) in chunks.iter().enumerate() {
            let rows = format!("study, {}", dialect.elements(8 + index));
            sql += &format!(", write{index} AS ({})", table.insert(&rows));
        }
        let query = composed(format!("{sql} SELECT id FROM study"));
        let query = commit.bind_study_row(query).bind(revision).bind(commit.now.0);
        let query = chunks.into_iter().fold(query, |query, (_, rows)| query.bind(rows));
        let mut connection = self.0.writers.get().acquire().await?;
        // `fetch_all` reads to the end of the reply. The first row arrives before the commit.
        let saved = tokio::time::timeout(LOCK_WAIT, query.fetch_all(&mut *connection)).await;
        // It is waiting for a whole table. By the time it gets that, the clock rules it out.
        match saved.inspect_err(|_| drop(connection.detach())).map_err(faults::held)? {
            Ok(rows) => Ok(!rows.is_empty()),
            Err(sqlx::Error::Database(error))
                if error.code().is_some_and(|code| LOST_RACE.contains(&&*code)) =>
            {
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }
}
