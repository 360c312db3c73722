//! The language of rules on parameters and of bounds on outcomes.

mod bounds;
pub(crate) mod syntax;

pub use bounds::{Bound, parse_bounds};
