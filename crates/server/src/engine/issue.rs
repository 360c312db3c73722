//! Handing out trials: where a proposal meets the study as it really is.

use std::sync::Arc;

use asktell_core::{Suggestion, WarmStart, crowds};

use super::Reply;
use super::draft::{Change, Draft, Refusal};
use super::ledger::ConcurrentChanges;
use crate::api::{self, Shortfall, Source, State, SuggestRequest, Suggested, Trial};
use crate::error::{Code, Error, Result};

/// After this many losses to other replicas, any distinct point will do.
const CHOOSY_ROUNDS: u64 = 2;

pub struct Proposal {
    /// The queued trials that fit a restricted ask. `None` if any will do.
    pub queued: Option<Vec<u64>>,
    pub points: Vec<Suggestion>,
    /// The space has no more points than these.
    pub exhausted: bool,
}

pub struct Issue {
    pub request: Arc<SuggestRequest>,
    pub proposal: Result<Arc<Proposal>>,
    pub warm_start: Arc<WarmStart>,
    /// It was planned without first asking the database for news.
    pub trusted: bool,
    pub losses: u64,
}

impl Change for Issue {
    fn rows(&self) -> usize {
        self.request.wanted()
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal> {
        let ledger = draft.ledger;
        // An edit of the definition replaces the ledger, and `concurrent` with it.
        let concurrent =
            ledger.concurrent.as_ref().filter(|since| !(self.trusted && since.overtaken));
        let concurrent = concurrent.ok_or(Refusal::Replan { spoiled: None })?;
        let proposal = self.proposal.clone()?;
        if ledger.study_row.tally.paused {
            let detail = "the study is paused; PATCH it with {\"paused\": false} to go on";
            return Err(Error { retry_after: Some(5), ..Error::new(Code::Paused, detail) }.into());
        }

        let wanted = self.request.wanted();
        let mut trials = Vec::new();
        if let Some(worker) = self.request.worker.as_ref().filter(|_| self.request.resume) {
            for mut trial in still(draft, State::Pending, ledger.pending_for(worker), wanted) {
                trial.lease_seconds = self.request.lease_seconds.or(trial.lease_seconds);
                trial.renew(draft.now);
                trials.push(draft.put(trial));
            }
        }
        let budget = draft.compiled.definition.budget.unwrap_or(u64::MAX);
        let places = budget.saturating_sub(draft.commit.study_row.tally.budget_used);
        let allowed = trials.len() + places.min((wanted - trials.len()) as u64) as usize;
        let queued = match &proposal.queued {
            Some(ids) => {
                let ids = ids.iter().copied().filter(|id| ledger.queue.contains_key(id));
                still(draft, State::Queued, ids, allowed - trials.len())
            }
            None => {
                still(draft, State::Queued, ledger.queue.keys().copied(), allowed - trials.len())
            }
        };
        trials.extend(queued.into_iter().map(|trial| self.hand_out(draft, trial)));

        let needed = allowed - trials.len();
        let points = &proposal.points[..needed.min(proposal.points.len())];
        let spoiled = self.spoiled(draft, concurrent, points);
        if !spoiled.is_empty() || (points.len() < needed && !proposal.exhausted) {
            return Err(Refusal::Replan { spoiled: Some(spoiled) });
        }
        for suggestion in points {
            let trial = new_trial(draft, suggestion)?;
            trials.push(self.hand_out(draft, trial));
        }

        let shortfall = match trials.len() {
            count if count == wanted => None,
            count if count == allowed => Some(Shortfall::BudgetReached),
            _ => Some(Shortfall::SpaceExhausted),
        };
        if let Some(shortfall) = shortfall.filter(|_| trials.is_empty()) {
            return Err(nothing_left(draft, shortfall).into());
        }
        if !points.is_empty() {
            draft.warm_start = Some(self.warm_start.clone());
        }
        Ok(Reply::new(200, &Suggested { trials, shortfall }))
    }
}

impl Issue {
    fn hand_out(&self, draft: &mut Draft, mut trial: Trial) -> Arc<Trial> {
        trial.worker.clone_from(&self.request.worker);
        trial.lease_seconds =
            self.request.lease_seconds.or(draft.compiled.definition.lease_seconds);
        trial.started_at = Some(draft.now);
        trial.renew(draft.now);
        draft.put(trial)
    }

    /// The positions of the points that repeat or crowd one that was taken while they were planned.
    fn spoiled(
        &self,
        draft: &Draft,
        concurrent: &ConcurrentChanges,
        points: &[Suggestion],
    ) -> Vec<usize> {
        let choosy = self.losses < CHOOSY_ROUNDS;
        let is_taken = |Suggestion { point, .. }: &Suggestion| {
            let clashes =
                |other| other == point || (choosy && crowds(&draft.compiled.problem, other, point));
            !self.request.allow_repeats && concurrent.points.iter().any(clashes)
        };
        (0..points.len()).filter(|&index| is_taken(&points[index])).collect()
    }
}

/// The first `count` of these trials that earlier changes of the group have left in `state`.
fn still(draft: &Draft, state: State, ids: impl Iterator<Item = u64>, count: usize) -> Vec<Trial> {
    let trials = ids.filter_map(|id| draft.trial(id).ok()).filter(|trial| trial.state == state);
    trials.take(count).map(|trial| Trial::clone(trial)).collect()
}

fn new_trial(draft: &Draft, suggestion: &Suggestion) -> Result<Trial> {
    let problem = &draft.compiled.problem;
    let source = match suggestion.source {
        asktell_core::Source::Initial => Source::Initial,
        asktell_core::Source::Model => Source::Model,
        asktell_core::Source::Fallback => Source::Fallback,
    };
    let trial =
        draft.new_trial(State::Pending, source, problem.space().write(&suggestion.point))?;
    Ok(Trial { prediction: api::estimates(problem.metrics(), &suggestion.predictions), ..trial })
}

fn nothing_left(draft: &Draft, shortfall: Shortfall) -> Error {
    let (code, cause, cure) = match shortfall {
        Shortfall::BudgetReached => {
            (Code::BudgetReached, "the budget is used up", "PATCH the study with a larger `budget`")
        }
        Shortfall::SpaceExhausted => (
            Code::SpaceExhausted,
            "every point that fits is pending or finished",
            "send \"allow_repeats\": true, or widen the space",
        ),
    };
    let Some(expiry) = draft.next_expiry() else {
        return Error::new(code, format!("{cause}; to go on, {cure}"));
    };
    // The trial may well finish before its lease ends, and then the worker should hear soon.
    let seconds = ((expiry.0 - draft.now.0) / 1000 + 1).clamp(1, 5) as u32;
    let detail =
        format!("{cause}, but a leased trial may still expire and free a place; ask again");
    Error { retry_after: Some(seconds), ..Error::new(code, detail) }
}
