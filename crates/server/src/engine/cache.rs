//! The studies that this replica holds in memory. Dropping one loses nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use asktell_core::{History, ModelCache};
use tokio::sync::{Mutex, Semaphore};

use super::ledger::Ledger;
use super::mailbox::{Mailbox, lock};
use super::planner::Waiter;
use super::pool::{ModelPool, Workload};
use super::writer::Job;
use crate::limits;
use crate::store::{Store, StudyRow};

const IDLE: Duration = Duration::from_secs(3_600);

/// One study on this replica. Two for the same study are safe: they act as two replicas would.
pub struct StudyHandle {
    pub name: String,
    pub store: Store,
    pub pool: Arc<ModelPool>,
    pub writes: Mailbox<Job>,
    pub asks: Mailbox<Waiter>,
    /// `None` until it is loaded, or if there is no such study. Never held across a query or a fit.
    pub ledger: Mutex<Option<Ledger>>,
    /// The study's row in the last ledger that was dropped.
    pub dropped: Mutex<Option<StudyRow>>,
    /// Loaded only once the model needs it. Taken before `ledger`.
    pub history: Mutex<Option<Arc<History>>>,
    pub models: Arc<ModelCache>,
    pub planning: Workload,
    pub reading: Workload,
    /// Places in the line of calls that read the model.
    pub readers: Semaphore,
    pub reader_turn: Mutex<()>,
}

impl StudyHandle {
    pub fn new(name: &str, store: Store, pool: Arc<ModelPool>) -> Self {
        Self {
            name: name.to_owned(),
            store,
            pool,
            writes: Mailbox::default(),
            asks: Mailbox::default(),
            ledger: Mutex::default(),
            dropped: Mutex::default(),
            history: Mutex::default(),
            models: Arc::default(),
            planning: Workload::default(),
            reading: Workload::default(),
            readers: Semaphore::new(limits::WAITING),
            reader_turn: Mutex::default(),
        }
    }

    /// Roughly what it holds. `None` if it holds no study.
    fn bytes(&self) -> Option<usize> {
        let ledger =
            self.ledger.try_lock().map_or(Some(0), |held| held.as_ref().map(Ledger::bytes))?;
        let history =
            self.history.try_lock().ok().and_then(|held| held.as_deref().map(History::bytes));
        Some(ledger + history.unwrap_or(0) + self.models.bytes())
    }
}

#[derive(Default)]
pub struct Cache(std::sync::Mutex<HashMap<String, (Arc<StudyHandle>, Instant)>>);

impl Cache {
    pub fn get(&self, name: &str, make: impl FnOnce() -> StudyHandle) -> Arc<StudyHandle> {
        let mut studies = lock(&self.0);
        if let Some((handle, used)) = studies.get_mut(name) {
            *used = Instant::now();
            return handle.clone();
        }
        let handle = Arc::new(make());
        studies.insert(name.to_owned(), (handle.clone(), Instant::now()));
        handle
    }

    /// Keeps the studies in use, and of the others the most recently used that fit.
    pub fn trim(&self) {
        let mut studies = lock(&self.0);
        let mut by_use: Vec<_> = studies.values().cloned().collect();
        by_use.sort_by_key(|(_, used)| std::cmp::Reverse(*used));
        let mut total = 0;
        for (handle, used) in &by_use {
            let bytes = handle.bytes();
            total += bytes.unwrap_or(0);
            // The map and `by_use` hold one reference each.
            let unused = Arc::strong_count(handle) == 2;
            if unused && (bytes.is_none() || total > limits::CACHE_BYTES || used.elapsed() > IDLE) {
                studies.remove(&handle.name);
            }
        }
        // Freeing a large study takes a while, and need not block the others.
        drop(studies);
    }
}
