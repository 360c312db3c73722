//! Search spaces, Gaussian processes and acquisition functions for asktell.
//!
//! [`suggest`] is the entry point: a [`Problem`] and its [`History`] go in, and points come out.
//! Nothing here does I/O, reads a clock or uses a global random generator.

mod acquisition;
mod best;
mod curves;
mod embedding;
pub mod gp;
mod history;
pub mod insight;
mod invalid;

pub mod lbfgs;
pub mod math;
#[cfg(test)]
mod method_tests;
pub mod plan;
mod problem;
pub mod rules;
pub mod space;
pub mod stopping;
pub mod strategy;
mod suggest;
mod surrogate;
#[cfg(test)]
mod testing;

pub use best::{Best, best};
pub use curves::{Curve, Curves};
pub use history::{History, Outcome, Trial};
pub use invalid::{Invalid, did_you_mean};
pub use problem::{Definition, Goal, Limit, Objective, Problem};
pub use rules::{Bound, parse_bounds};
pub use space::{
    Ascent, Column, Design, Edge, ParameterSpec, Point, Region, Restriction, Settings, Space,
    Surface,
};
pub use strategy::{AskStrategy, Strategy};
pub use suggest::{Ask, Call, Source, Suggestion, crowds, suggest};
pub use surrogate::{Judgement, Memory, Prediction};

/// The generator behind every draw. Its stream is the same in every release of `rand`.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;
