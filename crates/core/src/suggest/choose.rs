//! Hands the search the surface that the plan's acquisition calls for.

use super::choices::{Choices, Taken};
use super::lookahead;
use super::search::Search;
use crate::Rng;
use crate::acquisition::Aim;
use crate::space::Point;
use crate::strategy::{Acquisition, Batch};

pub fn choose(
    aim: &Aim,
    search: &mut Search,
    choices: &Choices,
    taken: &Taken,
    rng: &mut Rng,
) -> Option<Point> {
    match (aim.plan.acquisition.value, aim.plan.batch.value) {
        (Acquisition::Kg, _) => lookahead::maximize(aim, choices, taken, rng),
        // Scores under one drawn function say nothing about the next.
        (Acquisition::Thompson, _) => {
            Search::default().maximize_over(aim.thompson(rng), aim, choices, taken, rng)
        }
        (_, Batch::Qei) if let Some((surrogate, best)) = aim.single() => search.maximize_over(
            aim.batch_improvement(surrogate, best, rng),
            aim,
            choices,
            taken,
            rng,
        ),
        _ => search.maximize(aim, choices, taken, rng),
    }
}
