//! The language of rules on parameters and of bounds on outcomes.
//!
//! [`syntax`] reads text into a tree. The space resolves its names into [`logic`] over [`sum`]s, which can be
//! evaluated and differentiated.

mod bounds;
pub(crate) mod function;
pub(crate) mod logic;
pub(crate) mod sum;
pub(crate) mod syntax;

pub use bounds::{Bound, parse_bounds};
