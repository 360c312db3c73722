//! When to stop polishing the best point and look for another hill.
//!
//! Expected improvement goes on favouring a sure gain in the last digits over an unlikely one
//! elsewhere. Asking for a margin rules the first out.

use crate::math::sorted;
use crate::surrogate::Outlook;

/// The margin, in standard deviations of the results.
const AMBITION: f64 = 0.1;
/// A share of the gain since the first trials that is not worth having. The spread of all results
/// would be no measure: a few dreadful ones can set it.
const NEGLIGIBLE: f64 = 1e-3;
/// One trial in this many goes on polishing, in case the peak is really a ridge.
const POLISHING: usize = 4;

/// Zero until more trials than there are parameters lie within a hair of the best.
pub fn margin(outlook: &Outlook) -> f64 {
    let polishes = outlook.standings.len().is_multiple_of(POLISHING);
    let is_narrowed = outlook.is_confined() && !outlook.has_illegal_leader();
    if outlook.objectives.len() != 1 || polishes || is_narrowed {
        return 0.0;
    }
    let results: Vec<f64> = outlook.feasible().map(|standing| standing.utilities[0]).collect();
    // Points that were moved into reach set the level, but nothing was tried there.
    let tried = sorted(outlook.contenders().map(|standing| standing.utilities[0]));
    let crowd = (outlook.problem.space().len() + 2).min(24);
    if results.len() < 10 || tried.len() < crowd {
        return 0.0;
    }
    let good_early = sorted(results[..10].iter().copied())[8];
    let (best, last_of_crowd) =
        (sorted(results).pop().unwrap_or(good_early), tried[tried.len() - crowd]);
    if (best - last_of_crowd).abs() < NEGLIGIBLE * (best - good_early) { AMBITION } else { 0.0 }
}
