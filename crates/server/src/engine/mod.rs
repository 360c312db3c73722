//! How a replica serves one study: concurrently, and with the database as the only truth.
//!
//! Each study in use has a [`StudyHandle`]. Its [`writer`] commits changes in groups and keeps a
//! [`ledger`] of the study; its [`planner`] serves waiting asks from one fit. Nothing here knows of callers.

mod cache;
mod catch_up;
mod compiled;
mod draft;
mod issue;
mod ledger;
mod mailbox;
mod planner;
mod pool;
mod projection;
mod propose;
mod reply;
mod snapshot;
mod writer;

pub use cache::{Cache, StudyHandle};
pub use compiled::{CompiledStudy, Findings, show};
pub use draft::{Change, Draft, Needs, Refusal};
pub use pool::{ModelPool, Workload};
pub use reply::{IdempotencyKey, Reply, digest};
pub use snapshot::Snapshot;
pub use writer::Job;
