//! Search spaces, Gaussian processes and acquisition functions for asktell.
//!
//! Nothing here does I/O, reads a clock or uses a global random generator.

mod invalid;
pub mod lbfgs;

pub use invalid::{Invalid, did_you_mean};

/// The generator behind every draw. Its stream is the same in every release of `rand`.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;
