//! The trials that the search knows of, indexed so that no ask has to read them all.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::numerics::pareto;
use crate::space::Point;
use crate::{Curves, Problem};

/// Values are by metric, with NaN where there is none.
#[derive(Debug, Clone)]
pub enum Outcome {
    /// Handed out or queued.
    Pending,
    /// `stderr` may be empty.
    Completed {
        values: Vec<f64>,
        stderr: Vec<f64>,
    },
    /// Ended early, with its last values, and their step if it reported one.
    Stopped {
        step: Option<u64>,
        values: Vec<f64>,
    },
    Failed,
}

/// All that the search needs to know of a trial.
#[derive(Debug, Clone)]
pub struct Trial {
    pub point: Point,
    pub outcome: Outcome,
    /// Whether its settings may be run now. If not, models learn from it, but it is no mark to beat.
    pub is_legal: bool,
}

/// Whether a result is legal, whether it is feasible, and its first objective.
type Rank = (bool, bool, i64);

#[derive(Debug, Clone)]
pub struct Entry {
    pub point: Arc<Point>,
    pub outcome: Outcome,
    pub is_legal: bool,
    /// Its place in `History::ranked`.
    rank: Option<Rank>,
}

impl Entry {
    /// The objectives' utilities, if it is legal and completed, has them all and is feasible.
    pub(crate) fn utilities(&self, problem: &Problem) -> Option<Vec<f64>> {
        match &self.outcome {
            Outcome::Completed { values, .. } if self.is_legal => {
                problem.feasible_utilities(values)
            }
            _ => None,
        }
    }
}

/// Equal only for two looks at one history between which nothing that a model learns from has changed.
#[derive(Debug, Clone, Default)]
pub struct Stamp(Arc<()>);

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Debug, Clone)]
pub struct History {
    stamp: Stamp,
    finished: BTreeMap<u64, Entry>,
    /// Each with whether it is legal.
    pending: BTreeMap<u64, (Arc<Point>, bool)>,
    curves: Arc<Curves>,
    uses: HashMap<Arc<Point>, u32>,
    /// Completed trials by rank, the best last.
    ranked: BTreeSet<(Rank, std::cmp::Reverse<u64>)>,
    /// The Pareto set when it was last worked out, and the feasible results since.
    contenders: BTreeSet<u64>,
    /// A contender was withdrawn, so trials that it had beaten may belong among them again.
    contenders_are_stale: bool,
    until_sifting: usize,
    entry_bytes: usize,
}

impl History {
    const SIFTING_INTERVAL: usize = 128;
    /// The models take in at most this many of the pending points, the latest.
    pub(crate) const MOST_PENDING: usize = 128;

    pub fn new(problem: &Problem) -> Self {
        Self {
            stamp: Stamp::default(),
            finished: BTreeMap::new(),
            pending: BTreeMap::new(),
            curves: Arc::default(),
            uses: HashMap::new(),
            ranked: BTreeSet::new(),
            contenders: BTreeSet::new(),
            contenders_are_stale: false,
            until_sifting: Self::SIFTING_INTERVAL,
            entry_bytes: 320 + 8 * (problem.space().len() + 2 * problem.metrics().len()),
        }
    }

    /// As [`Self::record`], for a trial of which only the point tells whether it is legal.
    pub fn set(&mut self, problem: &Problem, id: u64, point: Point, outcome: Outcome) {
        let is_legal = problem.space().admits_run(&point, None);
        self.record(problem, id, Trial { point, outcome, is_legal });
    }

    /// Adds a trial, or replaces what was known of it.
    pub fn record(&mut self, problem: &Problem, id: u64, trial: Trial) {
        let Trial { point, outcome, is_legal } = trial;
        self.remove(id);
        let point = Arc::new(point);
        *self.uses.entry(Arc::clone(&point)).or_default() += 1;
        let rank = match &outcome {
            Outcome::Pending => {
                self.pending.insert(id, (point, is_legal));
                return;
            }
            Outcome::Completed { values, .. } if values[0].is_finite() => {
                let feasible = problem.feasible_utilities(values).is_some();
                Some((is_legal, feasible, in_order(problem.objectives()[0].utility(values[0]))))
            }
            _ => None,
        };
        self.stamp = Stamp::default();
        self.finished.insert(id, Entry { point, outcome, is_legal, rank });
        if let Some(rank) = rank {
            self.ranked.insert((rank, std::cmp::Reverse(id)));
            if rank.0 && rank.1 && problem.objectives().len() > 1 {
                self.contend(problem, id);
            }
        }
    }

    pub fn remove(&mut self, id: u64) {
        let point = match self.finished.remove(&id) {
            Some(entry) => {
                self.stamp = Stamp::default();
                if let Some(rank) = entry.rank {
                    self.ranked.remove(&(rank, std::cmp::Reverse(id)));
                }
                self.contenders_are_stale |= self.contenders.remove(&id);
                entry.point
            }
            None => match self.pending.remove(&id) {
                Some((point, _)) => point,
                None => return,
            },
        };
        match self.uses.get_mut(&point) {
            Some(uses) if *uses > 1 => *uses -= 1,
            _ => drop(self.uses.remove(&point)),
        }
    }

    /// The curves by which the ends of stopped trials are projected.
    pub fn curves(&self) -> &Arc<Curves> {
        &self.curves
    }

    pub fn set_curves(&mut self, curves: Arc<Curves>) {
        if !Arc::ptr_eq(&self.curves, &curves) {
            (self.curves, self.stamp) = (curves, Stamp::default());
        }
    }

    pub(crate) fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    fn contend(&mut self, problem: &Problem, id: u64) {
        self.contenders.insert(id);
        self.until_sifting -= 1;
        if self.until_sifting == 0 {
            self.contenders = self.leaders(problem).into_iter().map(|(id, _)| id).collect();
            self.contenders_are_stale = false;
            self.until_sifting = self.contenders.len().max(Self::SIFTING_INTERVAL);
        }
    }

    /// The Pareto set of the legal, feasible, completed trials with their utilities, in id order.
    /// With one objective, the first trial to reach the best value.
    pub(crate) fn leaders(&self, problem: &Problem) -> Vec<(u64, Vec<f64>)> {
        let scored = |id: u64| Some((id, self.finished[&id].utilities(problem)?));
        let (ids, mut utilities): (Vec<u64>, Vec<Vec<f64>>) = if problem.objectives().len() == 1 {
            self.best_first().take(1).filter_map(scored).unzip()
        } else if self.contenders_are_stale {
            self.finished.keys().copied().filter_map(scored).unzip()
        } else {
            self.contenders.iter().copied().filter_map(scored).unzip()
        };
        pareto::front(&utilities)
            .into_iter()
            .map(|i| (ids[i], std::mem::take(&mut utilities[i])))
            .collect()
    }

    /// Completed trials, legal and then feasible ones first, from the best value of the first objective down.
    pub(crate) fn best_first(&self) -> impl Iterator<Item = u64> {
        self.ranked.iter().rev().map(|(_, id)| id.0)
    }

    pub fn finished(&self) -> &BTreeMap<u64, Entry> {
        &self.finished
    }

    /// The latest pending points, latest first, each with whether it is legal.
    pub(crate) fn pending(&self) -> impl Iterator<Item = (&Point, bool)> {
        let latest = self.pending.values().rev().take(Self::MOST_PENDING);
        latest.map(|(point, is_legal)| (point.as_ref(), *is_legal))
    }

    /// Whether a pending or finished trial has this point.
    pub fn contains(&self, point: &Point) -> bool {
        self.uses.contains_key(point)
    }

    pub fn len(&self) -> usize {
        self.finished.len() + self.pending.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.len() * self.entry_bytes
    }
}

/// An integer that sorts as the number does.
fn in_order(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
