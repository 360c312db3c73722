//! Everything that changes a study, one file for each request and for what they share.

mod content;
mod correct;
mod create;
mod delete;
mod edit;
mod import;
mod lines;
mod measured;
mod observe;
mod precondition;
mod progress;
mod queue;
mod succession;
mod suggest;

pub use measured::is_slip_for;
pub use observe::Batch;
pub use precondition::Precondition;
