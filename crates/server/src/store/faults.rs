//! Telling the database's troubles from the service's own, and knowing when writes work again.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Pace, Store};
use crate::error::{Error, Result};
use crate::metrics::METRICS;

/// How long a failed write stands before another is tried.
const PAUSE: Duration = Duration::from_secs(3);
/// A disk with less room than this counts as full.
const TRIAL_BYTES: usize = 1 << 20;

/// When storage last refused a write, and why. Like the metrics, it belongs to the process.
static REFUSAL: Mutex<Option<(Instant, &str)>> = Mutex::new(None);

fn refusal() -> MutexGuard<'static, Option<(Instant, &'static str)>> {
    REFUSAL.lock().unwrap_or_else(PoisonError::into_inner)
}

enum Fault {
    Outage,
    /// Somebody else has held what a write needs for too long.
    Held,
    /// It may well answer, but it stores nothing.
    Storage(&'static str),
}

const FULL: Fault = Fault::Storage("the database's disk is full");
const READ_ONLY: Fault = Fault::Storage("the database is read-only");

/// `None` unless the same request may work later.
fn classify(error: &sqlx::Error) -> Option<Fault> {
    use sqlx::Error::*;
    let code = match error {
        Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed | BeginFailed => {
            return Some(Fault::Outage);
        }
        Database(error) => error.code()?,
        _ => return None,
    };
    if code.len() == 5 {
        // PostgreSQL: connection, transaction state (idle too long), login, missing database,
        // deadlock, resources, locks, shutdown, system.
        let outages = ["08", "25", "28", "3D", "40", "53", "55", "57", "58"];
        return match &*code {
            "53100" => Some(FULL),
            "25006" => Some(READ_ONLY),
            "55P03" => Some(Fault::Held),
            code => outages.contains(&code.get(..2)?).then_some(Fault::Outage),
        };
    }
    // SQLite's primary result codes. It reports a quota as an error of I/O.
    match code.parse::<u32>().ok()? & 0xff {
        5 | 6 => Some(Fault::Held),
        8 => Some(READ_ONLY),
        10 => Some(Fault::Storage("the database's disk is full, over its quota or failing")),
        13 => Some(FULL),
        14 => Some(Fault::Outage),
        _ => None,
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        match classify(&error) {
            None => Error::internal(error),
            Some(Fault::Outage) => Error::unavailable(error),
            Some(Fault::Held) => held(error),
            Some(Fault::Storage(reason)) => {
                *refusal() = Some((Instant::now(), reason));
                METRICS.refused_writes.inc();
                tracing::warn!(cause = %error, "{reason}");
                Error::unavailable_because(reason)
            }
        }
    }
}

pub(super) fn held(cause: impl std::fmt::Display) -> Error {
    let reason = "another user of the database has held a lock for too long";
    tracing::warn!(%cause, "{reason}");
    Error::unavailable_because(reason)
}

impl Store {
    /// Fails from when storage refuses a write until it takes one again. It tries one itself, since
    /// a replica that is not ready gets no requests.
    pub async fn check_writable(&self) -> Result<()> {
        let now = Instant::now();
        match &mut *refusal() {
            None => return Ok(()),
            Some((when, reason)) if now < *when + PAUSE => {
                return Err(Error::unavailable_because(reason));
            }
            Some((when, _)) => *when = now,
        }
        let store = self.clone();
        // On a task of its own, which outlasts a caller that gives up.
        let trial = tokio::spawn(async move {
            // After a failover, new connections may reach a server that takes writes.
            store.try_writing().await.inspect_err(|_| store.renew_connections())?;
            if refusal().take_if(|(when, _)| *when == now).is_some() {
                tracing::info!("the database takes writes again");
            }
            Ok(())
        });
        trial.await.map_err(Error::internal)?
    }

    /// Stores a reply that belongs to no study and is long out of date, and so is forgotten at once.
    async fn try_writing(&self) -> Result<()> {
        // Random, or PostgreSQL would compress it.
        let filler: String = (0..TRIAL_BYTES).map(|_| rand::random_range('!'..='~')).collect();
        let sql = "INSERT INTO asktell_replies (study_id, slot, request, status, body, created_at) \
                   VALUES (0, $1, '', 0, $2, 0)";
        let query = sqlx::query(sql).bind(rand::random::<u64>().to_string()).bind(filler);
        let mut session = self.write(Pace::Quick).await?;
        query.execute(session.connection()).await?;
        session.commit().await?;
        self.forget_old_replies().await
    }
}
