//! The database: every query, written once for PostgreSQL and SQLite.

mod archive;
mod commit;
mod connect;
mod faults;
mod lineage;
mod migrate;
mod pool;
mod postgres;
mod progress;
mod replies;
mod sqlite;
mod studies;
mod successions;
mod tokens;
mod trial_body;
mod trials;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use sqlx::any::AnyArguments;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AssertSqlSafe, Transaction};
use tokio::sync::Notify;

pub use commit::Commit;
pub use connect::OpenError;
pub use lineage::Author;
pub use replies::StoredReply;
pub use studies::{StudyRow, Tally};
pub use successions::Succession;
pub use tokens::Probe;

use crate::api::Time;
use crate::error::Result;
use pool::Pool;

/// Why a database cannot be opened.
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// How long a write waits for a study that somebody else holds.
const LOCK_WAIT: Duration = Duration::from_secs(30);

/// Makes this transaction's commit wait for the disk on a PostgreSQL that is set not to.
const DURABLY: &str = "CASE current_setting('synchronous_commit') \
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

/// The little that the two databases spell differently.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Postgres,
    Sqlite,
}

impl Dialect {
    /// Milliseconds since 1970. PostgreSQL's `now()` would be the time before any wait for a lock.
    fn now(self) -> &'static str {
        match self {
            Self::Postgres => "CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)",
            Self::Sqlite => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
        }
    }

    fn begin(self, pace: Pace) -> AssertSqlSafe<String> {
        let (lock, idle) = (LOCK_WAIT.as_secs(), if pace == Pace::Quick { 5 } else { 60 });
        AssertSqlSafe(match self {
            // `SET LOCAL` rather than a session setting, which PgBouncer would not keep. The TCP timeout
            // covers a replica that freezes with rows still on their way to it, which is not idle.
            Self::Postgres => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{lock}s'; \
                 SET LOCAL idle_in_transaction_session_timeout = '{idle}s'; \
                 SET LOCAL tcp_user_timeout = '{idle}s'; SELECT {DURABLY}"
            ),
            Self::Sqlite => "BEGIN IMMEDIATE".to_owned(),
        })
    }

    /// The JSON array in parameter `index`, as a table with the column `value`. This lets one
    /// prepared statement take any number of rows.
    fn elements(self, index: usize) -> String {
        match self {
            Self::Postgres => format!("jsonb_array_elements(CAST(${index} AS jsonb)) AS element"),
            Self::Sqlite => format!("json_each(${index}) AS element"),
        }
    }
}

#[derive(Clone)]
pub struct Store(Arc<Pools>);

struct Pools {
    dialect: Dialect,
    readers: Pool,
    /// On SQLite, one connection: its writers would otherwise sleep and retry instead of queueing.
    writers: Pool,
    _tunnel: Option<postgres::Tunnel>,
    abandoned: Notify,
    description: String,
    opened: Instant,
    /// What the database's clock showed at `opened`, going by its latest reading.
    clock_origin: AtomicI64,
}

/// How long a transaction may sit idle before PostgreSQL ends it, so that a frozen replica cannot
/// hold a study.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Quick,
    Bulk,
}

/// A connection, or a transaction that rolls back unless it is committed.
pub struct Session {
    link: Link,
    store: Store,
}

enum Link {
    Read(PoolConnection<Any>),
    Write(Transaction<'static, Any>),
}

impl Store {
    pub async fn read(&self) -> Result<Session> {
        Ok(Session { link: Link::Read(self.0.readers.get().acquire().await?), store: self.clone() })
    }

    /// Begins a transaction. On SQLite it holds the file from here on.
    pub async fn write(&self, pace: Pace) -> Result<Session> {
        // One limit for the wait behind this process's writers and the wait for another's.
        let writers = self.0.writers.get();
        let begin = tokio::time::timeout(LOCK_WAIT, writers.begin_with(self.0.dialect.begin(pace)));
        let transaction = begin.await.map_err(faults::held)??;
        Ok(Session { link: Link::Write(transaction), store: self.clone() })
    }

    /// The database's clock, carried forward from its latest reading.
    pub fn now(&self) -> Time {
        Time(self.0.clock_origin.load(Relaxed) + self.0.opened.elapsed().as_millis() as i64)
    }

    fn set_clock(&self, now: i64) {
        self.0.clock_origin.store(now - self.0.opened.elapsed().as_millis() as i64, Relaxed);
    }

    /// Reads the database's clock, which also shows that it answers.
    pub async fn ping(&self) -> Result<Time> {
        let sql = AssertSqlSafe(format!("SELECT {}", self.0.dialect.now()));
        let now = sqlx::query_scalar(sql).fetch_one(&self.0.readers.get()).await?;
        self.set_clock(now);
        Ok(Time(now))
    }

    pub fn description(&self) -> &str {
        &self.0.description
    }

    pub async fn close(&self) {
        let both = async {
            self.0.readers.get().close().await;
            self.0.writers.get().close().await;
        };
        if tokio::time::timeout(Duration::from_secs(5), both).await.is_err() {
            tracing::warn!("the database connections did not close in time");
        }
    }
}

impl Session {
    fn connection(&mut self) -> &mut AnyConnection {
        match &mut self.link {
            Link::Read(connection) => connection,
            Link::Write(transaction) => transaction,
        }
    }

    fn dialect(&self) -> Dialect {
        self.store.0.dialect
    }

    pub fn now(&self) -> Time {
        self.store.now()
    }

    pub async fn commit(self) -> Result<()> {
        if let Link::Write(transaction) = self.link {
            transaction.commit().await?;
        }
        Ok(())
    }
}

/// A query put together from this module's own fragments. Users' text is only ever bound.
fn composed(sql: String) -> sqlx::query::Query<'static, Any, AnyArguments> {
    sqlx::query(AssertSqlSafe(sql))
}

/// An id or a step as a column holds it. Larger numbers match nothing.
fn bigint(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
