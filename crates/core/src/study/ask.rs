//! A request for points.

use crate::space::{Point, Restriction};
use crate::strategy::AskStrategy;

/// One client's request for points.
#[derive(Default, Clone, PartialEq)]
pub struct Ask {
    pub count: usize,
    pub restriction: Restriction,
    /// Parameters that take one value across the batch.
    pub shared: Vec<String>,
    /// Choose only among these.
    pub candidates: Option<Vec<Point>>,
    pub allow_repeats: bool,
    pub strategy: AskStrategy,
}

impl Ask {
    pub(crate) fn shares_a_batch_with(&self, other: &Self) -> bool {
        let Self { count: _, restriction, shared, candidates, allow_repeats, strategy } = self;
        shared.is_empty()
            && (restriction, shared, candidates, allow_repeats, strategy)
                == (
                    &other.restriction,
                    &other.shared,
                    &other.candidates,
                    &other.allow_repeats,
                    &other.strategy,
                )
    }
}
