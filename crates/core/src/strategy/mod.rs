//! How a study searches: the [`spec`] that users write, and the [`Plan`] of named parts that it resolves to.
//!
//! Nothing outside this module sees an `auto`, or decides which parts combine.

mod combinations;
mod constants;
mod kernel;
mod plan;
mod resolve;
pub mod spec;

pub use constants::Constants;
pub use kernel::KernelPlan;
pub use plan::{Choice, Plan};
pub(crate) use resolve::{Setting, unknown_parameter};
pub use spec::parts::*;
pub use spec::{Adjustment, AskStrategy, KernelFamily, KernelTerm, Layout, Strategy, Weight};
