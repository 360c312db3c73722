//! Finds the legal point at which an acquisition is highest.

mod choices;
mod domain;
mod evidence;
mod evolution;
mod lookahead;
mod multi_start;

pub use choices::{Choices, LISTED, Taken};
pub use multi_start::MultiStart;

use crate::Rng;
use crate::acquisition::{AcquisitionContext, Detour};
use crate::space::Point;
use crate::strategy::Acquisition;

/// `search` carries candidates from one point of a batch to the next.
pub fn maximize(
    context: &AcquisitionContext,
    search: &mut MultiStart,
    choices: &Choices,
    taken: &Taken,
    rng: &mut Rng,
) -> Option<Point> {
    use Acquisition::*;
    let detour = context.detour();
    let search = match context.plan.acquisition.value {
        Kg => return lookahead::maximize(context, choices, taken, rng),
        // Scores under one drawn function say nothing about the next.
        Thompson => &mut MultiStart::default(),
        _ if matches!(detour, Some(Detour::Gap | Detour::Hill(_))) => &mut MultiStart::default(),
        Ei | Pi | Ucb | Variance | Ehvi | Parego => search,
    };
    search.maximize(context.acquisition_on(detour, rng), context, choices, taken, rng)
}
