//! Search spaces, Gaussian processes and acquisition functions for asktell.
//!
//! Nothing here does I/O, reads a clock or uses a global random generator.

mod invalid;
pub mod lbfgs;
pub mod rules;
pub mod space;

pub use invalid::{Invalid, did_you_mean};
pub use rules::{Bound, parse_bounds};
pub use space::{
    Ascent, Column, Design, Edge, ParameterSpec, Point, Region, Restriction, Settings, Space,
    Surface,
};

/// The generator behind every draw. Its stream is the same in every release of `rand`.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;
