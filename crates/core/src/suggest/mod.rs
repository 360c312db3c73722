//! The entry point: from a study's history to the next points to try.

mod design;
mod round;
#[cfg(test)]
mod tests;

use crate::space::{Point, SAME_SPOT, features_of, is_within};
use crate::{Ask, History, Invalid, ModelCache, Prediction, Problem, WarmStart};

/// The circumstances of one call, which may serve several asks.
pub struct Call<'a> {
    /// The trials ever created in the study. With the study's seed, it decides every draw.
    pub serial: u64,
    /// How often this work was planned before and lost to another replica. It varies the draws.
    pub attempt: u64,
    /// The places of the budget that are used.
    pub issued: u64,
    /// Points that are planned but not in the history yet.
    pub also_pending: &'a [Point],
    pub models: &'a ModelCache,
    /// Once true, the remaining points are space-filling.
    pub out_of_time: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Initial,
    Model,
    /// The model ran out of time or found no point.
    Fallback,
}

#[derive(Debug, Clone)]
pub struct Suggestion {
    pub point: Point,
    pub source: Source,
    /// By metric, or empty.
    pub predictions: Vec<Option<Prediction>>,
}

/// Serves all asks from one fit, each point conditioned on those before it.
///
/// A short answer means that no other point is left. An error is the fault of that ask alone:
/// numerical trouble never causes one.
pub fn suggest(
    problem: &Problem,
    history: &History,
    warm_start: &mut WarmStart,
    asks: &[Ask],
    call: &Call,
) -> Vec<Result<Vec<Suggestion>, Invalid>> {
    let mut round = round::Round::new(problem, history, warm_start, call);
    let mut answers = Vec::with_capacity(asks.len());
    // Waiting workers mostly ask for the same thing, and one batch costs less than many.
    for alike in asks.chunk_by(Ask::shares_a_batch_with) {
        let merged = (alike.len() > 1)
            .then(|| Ask { count: alike.iter().map(|ask| ask.count).sum(), ..alike[0].clone() });
        let mut batch = round.serve(merged.as_ref().unwrap_or(&alike[0])).map(Vec::into_iter);
        answers.extend(alike.iter().map(|ask| match &mut batch {
            Ok(batch) => Ok(batch.take(ask.count).collect()),
            Err(fault) => Err(fault.clone()),
        }));
    }
    answers
}

/// Whether two points are so alike that running both at once would waste one.
pub fn crowds(problem: &Problem, a: &Point, b: &Point) -> bool {
    let space = problem.space();
    a == b || is_within(&features_of(space, a), &features_of(space, b), SAME_SPOT)
}
