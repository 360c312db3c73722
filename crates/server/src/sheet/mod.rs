//! CSV in and out: worksheets, past data and exports.
//!
//! Reading goes bytes -> [`table`] (a header and rows of text) -> [`rows`] (observations). A cell
//! with two readings is settled by evidence or refused, never guessed.

mod columns;
mod identity;
mod import;
mod notation;
mod number;
mod parameters;
mod rows;
mod table;
mod text;
mod write;

pub use import::import;
pub use write::{export, worksheet};

use crate::service::Current;

/// Stands in an export, so that its trial ids are taken as such only by the study that issued them.
fn origin(study: &Current) -> String {
    format!("study-{:x}", study.head.id)
}
