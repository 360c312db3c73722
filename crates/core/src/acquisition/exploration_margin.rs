//! When to stop polishing the best point and look for another hill.
//!
//! Expected improvement goes on favouring a sure gain in the last digits over an unlikely one
//! elsewhere. Asking for a margin rules the first out.

use crate::model::FantasyModels;
use crate::numerics::sorted;

/// The margin, in standard deviations of the results.
const AMBITION: f64 = 0.1;
/// A share of the gain since the first trials that is not worth having. The spread of all results
/// would be no measure: a few dreadful ones can set it.
const NEGLIGIBLE: f64 = 1e-3;
/// One trial in this many goes on polishing, in case the peak is really a ridge.
const POLISHING: usize = 4;

/// Zero until more trials than there are parameters lie within a hair of the best.
pub fn margin(models: &FantasyModels) -> f64 {
    let polishes = models.baseline.len().is_multiple_of(POLISHING);
    let is_narrowed = models.is_confined() && !models.has_illegal_leader();
    if models.objectives().len() != 1 || polishes || is_narrowed {
        return 0.0;
    }
    let results: Vec<f64> = models.feasible().map(|known| known.utilities[0]).collect();
    // Points that were moved into reach set the level, but nothing was tried there.
    let tried = sorted(models.contenders().map(|known| known.utilities[0]));
    let crowd = (models.problem.space().len() + 2).min(24);
    if results.len() < 10 || tried.len() < crowd {
        return 0.0;
    }
    let good_early = sorted(results[..10].iter().copied())[8];
    let (best, last_of_crowd) =
        (sorted(results).pop().unwrap_or(good_early), tried[tried.len() - crowd]);
    if (best - last_of_crowd).abs() < NEGLIGIBLE * (best - good_early) { AMBITION } else { 0.0 }
}
