//! When to stop polishing the best point and look for another hill.
//!
//! Expected improvement goes on favouring a sure gain in the last digits over an unlikely one
//! elsewhere. Asking for a margin rules the first out.

use crate::knob;
use crate::math::sorted;
use crate::surrogate::Outlook;

/// Whether the latest trials all landed within a hair of the best.
pub fn is_restless(outlook: &Outlook) -> bool {
    if outlook.objectives.len() != 1
        || outlook.standings.len().is_multiple_of(knob!(STAY, 4.0) as usize)
    {
        return false;
    }
    let results: Vec<f64> = outlook.feasible().map(|standing| standing.utilities[0]).collect();
    let Some(early) = results.get(..10).map(|early| sorted(early.iter().copied())) else {
        return false;
    };
    let ranked = sorted(results.iter().copied());
    let best = ranked[ranked.len() - 1];
    let crowd = (knob!(CROWDD, 1.0) * outlook.problem.space().len() as f64 + knob!(CROWD, 2.0))
        .min(24.0) as usize;
    ranked
        .len()
        .checked_sub(crowd)
        .is_some_and(|place| best - ranked[place] < knob!(SETTLED, 1e-3) * (best - early[8]))
}
