//! The limits that the service enforces. `docs/limits.md` lists them for users.

use std::time::Duration;

use asktell_core::Settings;

use crate::error::{Error, Result};

pub const MIB: usize = 1 << 20;

pub const BODY: usize = 4 * MIB;
/// Bodies that carry observations, candidates or points to predict.
pub const BULK_BODY: usize = 128 * MIB;
pub const ROWS: usize = 100_000;
/// A parsed JSON value takes about 100 bytes, however short its text.
pub const JSON_ITEMS: usize = 8_000_000;
/// Of a CSV body. Spreadsheets stop at the same number.
pub const COLUMNS: usize = 16_384;
/// In a CSV body, those of empty cells included.
pub const SEPARATORS: usize = 16_000_000;
/// Points times metrics, in one call of `predict`.
pub const PREDICTIONS: usize = 2_000_000;
pub const METRICS: usize = 256;
pub const COUNT: usize = 1_000;
pub const PAGE: usize = 10_000;
pub const DEFAULT_PAGE: usize = 1_000;
/// A page ends early once its trials take this much.
pub const PAGE_BYTES: usize = 32 * MIB;
pub const TRIALS: u64 = 1_000_000;
pub const STEPS: u64 = 100_000;
pub const CORRECTIONS: usize = 1_000;
pub const NAME: usize = 255;
pub const METADATA: usize = 64 << 10;
pub const REASON: usize = 64 << 10;
pub const LEASE_SECONDS: f64 = 10.0 * 365.0 * 86_400.0;
/// The largest whole number that every JSON reader keeps exactly.
pub const WHOLE_NUMBER: u64 = (1 << 53) - 1;
pub const WARNINGS: usize = 100;
pub const MODEL_WORK: Duration = Duration::from_secs(20);
pub const REPLY_LIFETIME: Duration = Duration::from_secs(7 * 86_400);

/// Requests that may wait in one of a study's queues.
pub const WAITING: usize = 4_096;
/// Bytes of request bodies that one replica holds at a time.
pub const BODIES_IN_FLIGHT: usize = 256 * MIB;
/// The part of each body that does not count towards that.
pub const SMALL_BODY: usize = 16 << 10;
/// Bytes of replies to reads that one replica holds at a time, not counting the small ones.
pub const REPLIES_IN_FLIGHT: usize = 256 * MIB;
pub const SMALL_REPLY: usize = 64 << 10;
/// A larger CSV export waits for its reader in a temporary file.
pub const EXPORT_IN_MEMORY: usize = 4 * MIB;
pub const EXPORTS: usize = 32;
/// A request's first line and headers.
pub const HEADERS: usize = 64 << 10;
/// Bytes a second. A client that sends or reads more slowly times out in the end.
pub const SLOWEST_CLIENT: usize = 4 << 10;
/// The oldest reading of the tokens that a replica acts on.
pub const TOKEN_STALENESS: Duration = Duration::from_secs(1);
pub const CACHE_BYTES: usize = 512 * MIB;

/// Refuses `found` of `what` at `path` if that is more than `limit`.
pub fn at_most(path: &str, found: usize, limit: usize, what: &str) -> Result<()> {
    if found > limit {
        return Err(Error::invalid(path, format!("{found} {what} is over the limit of {limit}")));
    }
    Ok(())
}

/// Checks a label that is stored in a column of its own, where PostgreSQL would refuse a NUL.
pub fn label(path: &str, text: Option<&str>) -> Result<()> {
    let Some(text) = text else { return Ok(()) };
    if text.is_empty() || text.contains(char::is_control) {
        return Err(Error::invalid(path, "must not be empty or contain control characters"));
    }
    at_most(path, text.len(), NAME, "bytes")
}

pub fn metadata(metadata: &Settings) -> Result<()> {
    if metadata.is_empty() {
        return Ok(());
    }
    let text = serde_json::to_string(metadata).map_err(Error::internal)?;
    at_most("metadata", text.len(), METADATA, "bytes")
}

pub fn lease(seconds: Option<f64>) -> Result<()> {
    match seconds {
        Some(seconds) if !(seconds > 0.0 && seconds <= LEASE_SECONDS) => Err(Error::invalid(
            "lease_seconds",
            format!("must be above 0 and at most {LEASE_SECONDS} (ten years)"),
        )),
        _ => Ok(()),
    }
}

pub fn step(step: u64) -> Result<()> {
    if step > WHOLE_NUMBER {
        return Err(Error::invalid("step", format!("is over the limit of {WHOLE_NUMBER}")));
    }
    Ok(())
}

pub fn steps(count: u64) -> Result<()> {
    at_most("step", count as usize, STEPS as usize, "steps in a trial")
}
