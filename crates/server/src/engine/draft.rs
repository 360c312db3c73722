//! A study as a group of changes would leave it. Nothing here touches the database, so a draft that
//! loses a race is thrown away and made again.

use std::collections::HashMap;
use std::sync::Arc;

use asktell_core::{Settings, WarmStart};

use super::compiled::Findings;
use super::ledger::Ledger;
use super::{CompiledStudy, IdempotencyKey, Reply};
use crate::api::{Source, State, Time, Trial};
use crate::error::{Code, Error, Result};
use crate::limits;
use crate::store::{Commit, StoredReply};

/// One request's effect on a study. It may be applied more than once, and is committed at most once.
pub trait Change: Send + Sync + 'static {
    /// Names the trials that `apply` will look at.
    fn needs<'a>(&'a self, _needs: &mut Needs<'a>) {}

    /// Roughly how many trials it writes.
    fn rows(&self) -> usize {
        1
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal>;
}

pub enum Refusal {
    Error(Error),
    /// An ask must be planned again, or a late report checked again. `spoiled` lists the proposed points that were taken meanwhile,
    /// or is `None` if the whole proposal is out of date.
    Replan {
        spoiled: Option<Vec<usize>>,
    },
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Refusal {
    pub fn into_error(self) -> Error {
        match self {
            Self::Error(error) => error,
            Self::Replan { .. } => Error::internal("only an ask can be planned again"),
        }
    }
}

#[derive(Default)]
pub struct Needs<'a> {
    pub trials: Vec<u64>,
    pub keys: Vec<&'a str>,
}

/// What was read for a group because the ledger does not hold it.
#[derive(Default)]
pub struct Fetched {
    pub trials: Vec<Trial>,
    pub replies: HashMap<String, StoredReply>,
}

pub struct Draft<'a> {
    pub ledger: &'a Ledger,
    pub compiled: &'a CompiledStudy,
    pub now: Time,
    pub commit: Commit,
    pub warm_start: Option<Arc<WarmStart>>,
    findings: Findings,
    fetched: HashMap<u64, Arc<Trial>>,
    keys: HashMap<String, u64>,
    replies: HashMap<String, StoredReply>,
    /// What the change in hand has overwritten in `commit.trials`.
    undo: Vec<(u64, Option<Arc<Trial>>)>,
}

impl<'a> Draft<'a> {
    /// Begins with the expiry of every lapsed lease.
    pub fn new(ledger: &'a Ledger, fetched: Fetched, now: Time) -> Self {
        let keys = fetched.trials.iter().filter_map(|trial| Some((trial.key.clone()?, trial.id)));
        let mut draft = Self {
            ledger,
            compiled: &ledger.compiled,
            now,
            commit: Commit {
                study_row: ledger.next_study_row(now),
                ..Commit::after(ledger.study_row, now)
            },
            warm_start: None,
            findings: ledger.findings(),
            keys: keys.collect(),
            fetched: fetched.trials.into_iter().map(|trial| (trial.id, Arc::new(trial))).collect(),
            replies: fetched.replies,
            undo: Vec::new(),
        };
        for (_, id) in ledger.leases.range(..=(now, u64::MAX)) {
            draft.put(Trial { state: State::Expired, ..Trial::clone(&ledger.open[id]) });
        }
        draft
    }

    /// Applies a change wholly or not at all, or replays the reply that its key already got.
    pub fn attempt(
        &mut self,
        change: &dyn Change,
        key: Option<&IdempotencyKey>,
    ) -> Result<Reply, Refusal> {
        if let Some(key) = key
            && let Some(first) = self.replies.get(&key.slot).or(self.commit.replies.get(&key.slot))
        {
            return Ok(key.replay(first)?);
        }
        self.undo.clear();
        let study_row = self.commit.study_row;
        let result = change.apply(self);
        match (&result, key) {
            (Ok(reply), Some(key)) => {
                drop(self.commit.replies.insert(key.slot.clone(), key.keep(reply)))
            }
            (Ok(_), None) => {}
            (Err(_), _) => {
                self.commit.study_row = study_row;
                while let Some((id, old)) = self.undo.pop() {
                    match old {
                        Some(old) => self.commit.trials.insert(id, old),
                        None => self.commit.trials.remove(&id),
                    };
                }
                self.keys.retain(|_, id| *id <= study_row.tally.last_id);
            }
        }
        result
    }

    /// A trial that is open, or that the change named in its needs.
    pub fn trial(&self, id: u64) -> Result<&Arc<Trial>> {
        let found =
            self.commit.trials.get(&id).or(self.ledger.open.get(&id)).or(self.fetched.get(&id));
        found.ok_or_else(|| Error::no_trial(id))
    }

    /// The trial that a request is about, unless the request may be about another with the same id.
    pub fn claimed_trial(&self, id: u64, ticket: Option<&str>) -> Result<&Arc<Trial>> {
        const CURE: &str = "to keep a result, send it with all its `parameters` and no `trial`";
        let tally = &self.commit.study_row.tally;
        let Ok(trial) = self.trial(id) else {
            if !(1..=tally.last_id).contains(&id) {
                return Err(Error::no_trial(id));
            }
            let message = format!(
                "this study has no trial {id}: that id was issued before the study was deleted and \
                 created again, or before a restore; {CURE}"
            );
            return Err(Error::at(Code::NotFound, "trial", message));
        };
        let message = match ticket {
            Some(ticket) if !trial.has_ticket(ticket) => format!(
                "trial {id} has another ticket, so this is about a trial of another study, or one \
                 from before a delete or a restore; {CURE}"
            ),
            None if id <= tally.last_contested_id => format!(
                "is required, since a deleted study of this name may still get a result for its \
                 own trial {id}"
            ),
            _ => return Ok(trial),
        };
        Err(Error::at(Code::WrongTrial, "ticket", message))
    }

    pub fn trial_with_key(&self, key: Option<&str>) -> Option<&Arc<Trial>> {
        self.trial(*self.keys.get(key?)?).ok()
    }

    /// A trial with the next id, which must be [put](Self::put) before another is made.
    pub fn new_trial(&self, state: State, source: Source, parameters: Settings) -> Result<Trial> {
        let tally = &self.commit.study_row.tally;
        if tally.counts.total() >= limits::TRIALS {
            return Err(Error::invalid(
                "",
                format!("a study has a limit of {} trials", limits::TRIALS),
            ));
        }
        Ok(Trial::new(tally.last_id + 1, state, source, parameters, self.now))
    }

    /// Records a trial unless it is unchanged, and returns it as it is shown.
    pub fn put(&mut self, mut trial: Trial) -> Arc<Trial> {
        let old = self.trial(trial.id).ok().cloned();
        let unchanged = old.as_deref() == Some(&trial);
        self.compiled.annotate(&mut trial, &self.findings);
        if unchanged {
            return Arc::new(trial);
        }
        trial.updated_at = self.now;
        let tally = &mut self.commit.study_row.tally;
        if let Some(old) = old {
            // A stale ledger's totals may lag its trials. Its draft is never committed.
            let count = tally.counts.of(old.state);
            *count = count.saturating_sub(1);
            tally.budget_used = tally.budget_used.saturating_sub(old.takes_budget().into());
        } else {
            tally.last_id = trial.id;
            self.keys.extend(trial.key.clone().map(|key| (key, trial.id)));
        }
        *tally.counts.of(trial.state) += 1;
        tally.budget_used += u64::from(trial.takes_budget());
        let trial = Arc::new(trial);
        self.undo.push((trial.id, self.commit.trials.insert(trial.id, trial.clone())));
        trial
    }

    /// When the first lease of a pending trial lapses.
    pub fn next_expiry(&self) -> Option<Time> {
        let changed = &self.commit.trials;
        let standing = self.ledger.leases.iter().find(|(_, id)| !changed.contains_key(id));
        let pending = changed.values().filter(|trial| trial.state == State::Pending);
        pending.filter_map(|trial| trial.expires_at).chain(standing.map(|lease| lease.0)).min()
    }

    /// What to write, and the warm start to keep once it is written.
    pub fn finish(mut self) -> (Commit, Option<Arc<WarmStart>>) {
        self.commit.study_row.tally.next_expiry = self.next_expiry();
        self.commit.warm_start = self.warm_start.as_ref().map(crate::json::text);
        (self.commit, self.warm_start)
    }
}
