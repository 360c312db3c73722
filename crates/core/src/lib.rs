//! Search spaces, Gaussian processes and acquisition functions for asktell.
//!
//! [`suggest`] is the entry point: a [`Problem`] and its [`History`] go in, and points come out.
//! Nothing here does I/O, reads a clock or uses a global random generator. `tests/layers.rs` holds the
//! order in which modules may use one another.

mod acquisition;
pub mod gp;
pub mod insight;
mod invalid;
#[cfg(test)]
mod method_tests;
mod model;
pub mod numerics;
mod optimize;
pub mod rules;
pub mod space;
pub mod strategy;
mod study;
mod suggest;
#[cfg(test)]
mod testing;

pub use invalid::{Invalid, did_you_mean};
pub use model::{ModelCache, Prediction, SetAside, WarmStart};
pub use rules::{Bound, parse_bounds};
pub use space::{
    Ascent, Column, Design, Edge, ParameterSpec, Point, Region, Restriction, Settings, Space,
    Surface,
};
pub use strategy::{AskStrategy, Strategy};
pub use study::{
    Ask, Best, Curve, Curves, Definition, Goal, History, Limit, MetricSpec, Objective, Outcome,
    Problem, Trial, best, stopping,
};
pub use suggest::{Call, Source, Suggestion, crowds, suggest};

/// The generator behind every draw. Its stream is the same in every release of `rand`.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;
