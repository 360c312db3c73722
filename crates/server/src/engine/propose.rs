//! From the asks of one round to their points: trials that exist first, then new ones from the core.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use asktell_core::{
    Ask, Call, Invalid, Point, Problem, Restriction, Settings, Source, Space, Suggestion, WarmStart,
};

use super::Snapshot;
use super::issue::Proposal;
use super::ledger::Ledger;
use super::planner::Waiter;
use crate::api::SuggestRequest;
use crate::error::{Error, Result};
use crate::limits;
use crate::metrics::METRICS;

impl SuggestRequest {
    pub(super) fn wanted(&self) -> usize {
        self.count.unwrap_or(1)
    }

    fn is_restricted(&self) -> bool {
        !(self.fixed.is_empty() && self.constraints.is_empty() && self.shared.is_empty())
            || self.candidates.is_some()
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.wanted() == 0 {
            return Err(Error::invalid("count", "must be at least 1"));
        }
        if self.resume && self.worker.is_none() {
            return Err(Error::invalid(
                "resume",
                "needs `worker`, to know whose trials to hand back",
            ));
        }
        if self.candidates.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid(
                "candidates",
                "is empty; leave it out to search the whole space",
            ));
        }
        limits::at_most("count", self.wanted(), limits::COUNT, "trials")?;
        limits::label("worker", self.worker.as_deref())?;
        limits::lease(self.lease_seconds)
    }

    /// A candidate may leave out what is `fixed`, which need not lie on its parameter's steps.
    fn candidate(&self, space: &Space, settings: &Settings) -> Result<Point, Invalid> {
        let mut whole = self.fixed.clone();
        whole.extend(settings.clone());
        space.read_legal(&whole).or_else(|fault| match self.fixed.contains_key(&fault.path) {
            true => space.read(&whole).map(|(point, _)| point),
            false => Err(fault),
        })
    }

    /// The core's form of this request, for no points as yet.
    fn ask(&self, problem: &Problem) -> Result<Ask> {
        let candidates = self.candidates.as_ref().map(|candidates| {
            let read = |(index, settings)| {
                let point = self.candidate(problem.space(), settings);
                point.map_err(|fault| fault.under(&format!("candidates[{index}]")))
            };
            candidates.iter().enumerate().map(read).collect::<Result<_, _>>()
        });
        Ok(Ask {
            count: 0,
            restriction: Restriction {
                fixed: self.fixed.clone(),
                constraints: self.constraints.clone(),
            },
            shared: self.shared.clone(),
            candidates: candidates.transpose()?,
            allow_repeats: self.allow_repeats,
            strategy: self.strategy.clone(),
        })
    }
}

/// The existing trials that a round may hand out before new ones.
pub struct Backlog {
    queue: Vec<(u64, Point)>,
    /// By waiter: how many it already has, from `resume` or from an earlier try with its key.
    pub served: Vec<usize>,
}

impl Backlog {
    pub fn new(ledger: &Ledger, waiters: &[Waiter]) -> Self {
        let requests = || waiters.iter().map(|waiter| &waiter.request);
        let wanted = requests().map(|request| request.wanted()).sum();
        let reach =
            if requests().any(|request| request.is_restricted()) { usize::MAX } else { wanted };
        let served = requests().map(|request| match &request.worker {
            Some(worker) if request.resume => {
                ledger.pending_for(worker).take(request.wanted()).count()
            }
            _ => 0,
        });
        let queue = ledger.queue.iter().take(reach).map(|(id, point)| (*id, point.clone()));
        Self { queue: queue.collect(), served: served.collect() }
    }
}

/// Works out how many new points each waiter needs, and gets them all from one fit.
pub fn propose(
    snapshot: &Snapshot,
    backlog: &Backlog,
    waiters: &[Waiter],
) -> (Vec<Result<Arc<Proposal>>>, WarmStart) {
    let (problem, tally) = (snapshot.problem(), snapshot.study_row.tally);
    let budget = snapshot.compiled.definition.budget;
    let mut places =
        budget.map_or(usize::MAX, |budget| budget.saturating_sub(tally.budget_used) as usize);
    let (mut claimed, mut also_pending) = (HashSet::new(), Vec::new());
    let (mut asks, mut askers) = (Vec::new(), Vec::new());
    let mut proposals: Vec<Result<Proposal>> = Vec::new();
    for (index, (waiter, served)) in waiters.iter().zip(&backlog.served).enumerate() {
        let request = &waiter.request;
        let wanted = if tally.paused { 0 } else { (request.wanted() - served).min(places) };
        proposals.push(request.ask(problem).and_then(|mut ask| {
            let unclaimed = backlog.queue.iter().filter(|(id, _)| !claimed.contains(id));
            let queued = take_queued(problem, &mut ask, unclaimed, wanted)?;
            claimed.extend(queued.iter().copied());
            let free = |kept: &&Suggestion| {
                request.allow_repeats
                    || !(snapshot.history.contains(&kept.point)
                        || also_pending.contains(&kept.point))
            };
            let points: Vec<_> =
                waiter.kept.iter().filter(free).take(wanted - queued.len()).cloned().collect();
            also_pending.extend(points.iter().map(|kept| kept.point.clone()));
            places -= wanted;
            ask.count = wanted - queued.len() - points.len();
            if ask.count > 0 {
                asks.push(ask);
                askers.push(index);
            }
            Ok(Proposal {
                queued: request.is_restricted().then_some(queued),
                points,
                exhausted: false,
            })
        }));
    }
    let mut warm_start = WarmStart::clone(&snapshot.warm_start);
    if !asks.is_empty() {
        let start = Instant::now();
        let call = Call {
            serial: tally.counts.total(),
            attempt: waiters.iter().map(|waiter| waiter.losses).max().unwrap_or(0),
            issued: tally.budget_used,
            also_pending: &also_pending,
            models: &snapshot.models,
            out_of_time: &|| start.elapsed() > limits::MODEL_WORK,
        };
        let answers =
            asktell_core::suggest(problem, &snapshot.history, &mut warm_start, &asks, &call);
        for ((index, ask), answer) in askers.into_iter().zip(&asks).zip(answers) {
            // Points held for an earlier ask may yet go unused, so behind one, "none left" is not final.
            let is_first =
                proposals[..index].iter().flatten().all(|earlier| earlier.points.is_empty());
            match (answer, &mut proposals[index]) {
                (Ok(points), Ok(proposal)) => {
                    let fallbacks = points.iter().filter(|point| point.source == Source::Fallback);
                    METRICS.fallbacks.inc_by(fallbacks.count() as u64);
                    proposal.exhausted = is_first && points.len() < ask.count;
                    proposal.points.extend(points);
                }
                (Err(fault), proposal) => *proposal = Err(fault.into()),
                (Ok(_), Err(_)) => {}
            }
        }
    }
    (proposals.into_iter().map(|proposal| proposal.map(Arc::new)).collect(), warm_start)
}

/// The first queued trials that fit an ask. The first of them settles its shared values.
fn take_queued<'a>(
    problem: &Problem,
    ask: &mut Ask,
    queue: impl Iterator<Item = &'a (u64, Point)>,
    wanted: usize,
) -> Result<Vec<u64>> {
    let (space, mut queue) = (problem.space(), queue.peekable());
    if queue.peek().is_none() {
        return Ok(Vec::new());
    }
    let find = |(index, name): (usize, &String)| {
        space.find(name).map_err(|message| Error::invalid(format!("shared[{index}]"), message))
    };
    let shared = ask.shared.iter().enumerate().map(find).collect::<Result<Vec<_>>>()?;
    let region = space.region(&ask.restriction)?;
    let candidates: Option<HashSet<_>> =
        ask.candidates.as_ref().map(|points| points.iter().collect());
    let mut fitting = queue
        .filter(|(_, point)| {
            region.contains(point) && candidates.as_ref().is_none_or(|set| set.contains(point))
        })
        .take(if wanted == 0 { 0 } else { usize::MAX })
        .peekable();
    let Some((_, first)) = fitting.peek().copied() else { return Ok(Vec::new()) };
    let agrees = |point: &Point| {
        shared.iter().all(|&at| point.values()[at].to_bits() == first.values()[at].to_bits())
    };
    let ids = fitting.filter(|(_, point)| agrees(point)).take(wanted).map(|(id, _)| *id).collect();
    let settled = space.write(first).into_iter().filter(|(name, _)| ask.shared.contains(name));
    ask.restriction.fixed.extend(settled);
    ask.shared.retain(|name| !ask.restriction.fixed.contains_key(name));
    Ok(ids)
}
