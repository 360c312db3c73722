//! A study as the search sees it: what is asked, what is known, and which results lead.

mod ask;
mod best;
mod curves;
mod history;
mod metric;
mod problem;
pub mod stopping;

pub use ask::Ask;
pub(crate) use best::reference;
pub use best::{Best, best};
pub use curves::{Curve, Curves};
pub(crate) use history::{Entry, Stamp};
pub use history::{History, Outcome, Trial};
pub use metric::MetricSpec;
pub use problem::{Definition, Goal, Limit, Objective, Problem};
