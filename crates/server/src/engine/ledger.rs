//! What this replica knows of a study as of one revision: its totals and its unfinished trials.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use asktell_core::{Point, SetAside, WarmStart};

use super::CompiledStudy;
use super::compiled::Findings;
use super::projection::Finishers;
use crate::api::{State, Time, Trial};
use crate::store::{Author, StudyRow};

pub struct Ledger {
    pub study_row: StudyRow,
    /// A study's row that holds all that the ledger has read, if that may be more than `study_row` holds.
    pub horizon: Option<StudyRow>,
    author: Author,
    /// The last id that this replica has seen issued, which a failover or a restore may have lost.
    pub last_seen_id: u64,
    pub compiled: Arc<CompiledStudy>,
    pub warm_start: Arc<WarmStart>,
    /// What the last read of the model set aside, and the warm start that it began from.
    pub last_read: Option<(SetAside, Arc<WarmStart>)>,
    pub finishers: Finishers,
    /// Queued and pending trials.
    pub open: HashMap<u64, Arc<Trial>>,
    /// The queued trials that may be handed out.
    pub queue: BTreeMap<u64, Point>,
    pub leases: BTreeSet<(Time, u64)>,
    by_worker: BTreeSet<(String, u64)>,
    open_bytes: usize,
    /// Changes that the history has yet to take in. `None` while no history follows this ledger.
    pub unlearned: Option<BTreeMap<u64, Option<asktell_core::Trial>>>,
    /// What has happened since the planner last looked. `None` unless it is planning.
    pub concurrent: Option<ConcurrentChanges>,
    /// When the database last agreed with this ledger.
    pub confirmed: Instant,
    /// When it last had to catch up with another writer.
    pub overtaken: Option<Instant>,
}

#[derive(Default)]
pub struct ConcurrentChanges {
    /// Points that have become taken.
    pub points: Vec<Point>,
    pub overtaken: bool,
}

impl Ledger {
    pub fn new(study_row: StudyRow, compiled: Arc<CompiledStudy>) -> Self {
        Self {
            study_row,
            horizon: None,
            author: Author::draw(),
            last_seen_id: 0,
            compiled,
            warm_start: Arc::default(),
            last_read: None,
            finishers: Finishers::default(),
            open: HashMap::new(),
            queue: BTreeMap::new(),
            leases: BTreeSet::new(),
            by_worker: BTreeSet::new(),
            open_bytes: 0,
            unlearned: None,
            concurrent: None,
            confirmed: Instant::now(),
            overtaken: None,
        }
    }

    /// The study's row as this replica's next write begins it.
    pub fn next_study_row(&self, now: Time) -> StudyRow {
        let mut study_row = self.study_row.next_by(self.author, now);
        study_row.tally.last_id = study_row.tally.last_id.max(self.last_seen_id);
        study_row
    }

    /// Takes in a committed trial, whichever replica wrote it.
    pub fn absorb(&mut self, trial: Arc<Trial>) {
        let id = trial.id;
        let was_open = self.close(id);
        self.finishers.notice(&trial);
        let watched = self.unlearned.is_some() || trial.state == State::Queued;
        let for_model = if watched { self.compiled.for_model(&trial) } else { None };
        if let Some(asktell_core::Trial { point, .. }) = &for_model {
            if trial.state == State::Queued && self.compiled.problem.space().is_legal(point) {
                self.queue.insert(id, point.clone());
            }
            if let Some(concurrent) = self.concurrent.as_mut().filter(|_| !was_open) {
                concurrent.points.push(point.clone());
            }
        }
        if let Some(unlearned) = &mut self.unlearned {
            unlearned.insert(id, for_model);
        }
        if trial.state == State::Pending {
            self.leases.extend(trial.expires_at.map(|expiry| (expiry, id)));
            self.by_worker.extend(trial.worker.clone().map(|worker| (worker, id)));
        }
        if trial.state.is_open() {
            self.open_bytes += bytes_of(&trial);
            self.open.insert(id, trial);
        }
    }

    fn close(&mut self, id: u64) -> bool {
        let Some(old) = self.open.remove(&id) else { return false };
        self.open_bytes -= bytes_of(&old);
        self.queue.remove(&id);
        if let Some(expiry) = old.expires_at {
            self.leases.remove(&(expiry, id));
        }
        if let Some(worker) = &old.worker {
            self.by_worker.remove(&(worker.clone(), id));
        }
        true
    }

    /// With the judgement of the last read of the model, unless an ask has judged since.
    pub fn findings(&self) -> Findings {
        let judgement = match &self.last_read {
            Some((judgement, warm_start))
                if Arc::ptr_eq(warm_start, &self.warm_start) || *warm_start == self.warm_start =>
            {
                judgement
            }
            _ => self.warm_start.set_aside(),
        };
        Findings { curves: self.finishers.curves.clone(), judgement: judgement.clone() }
    }

    pub fn pending_for(&self, worker: &str) -> impl Iterator<Item = u64> {
        self.by_worker
            .range((worker.to_owned(), 0)..=(worker.to_owned(), u64::MAX))
            .map(|(_, id)| *id)
    }

    /// Whether it is a good bet that nobody else has written since it was confirmed.
    pub fn is_likely_current(&self, now: Time) -> bool {
        self.confirmed.elapsed() < Duration::from_millis(250)
            && self.overtaken.is_none_or(|when| when.elapsed() > Duration::from_secs(10))
            && !self.study_row.has_lapsed_lease(now)
    }

    pub fn bytes(&self) -> usize {
        let point = 200 + 8 * self.compiled.problem.space().len();
        let points = self.queue.len() + self.unlearned.as_ref().map_or(0, BTreeMap::len);
        self.compiled.bytes + self.open_bytes + points * point + self.finishers.curves.bytes()
    }
}

fn bytes_of(trial: &Trial) -> usize {
    let metadata =
        if trial.metadata.is_empty() { 0 } else { crate::json::text(&trial.metadata).len() };
    (1 + trial.history.len()) * (1_500 + 200 * trial.parameters.len() + 8 * metadata)
}
