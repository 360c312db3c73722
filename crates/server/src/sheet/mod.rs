//! CSV in and out: worksheets, past data and exports.
//!
//! Reading goes bytes -> [`table`] (a header and rows of text) -> [`rows`] (observations) ->
//! [`resent`] (less what the study has). A cell or a row with two readings is settled by evidence or refused, never guessed.

mod categories;
mod columns;
mod export;
mod field;
mod identity;
mod import;
mod notation;
mod number;
mod parameters;
mod provenance;
mod resent;
mod rows;
mod statistics;
mod table;
mod text;
mod write;

use crate::queries::Current;
pub use export::export;
pub use import::import;
pub use write::worksheet;

/// Stands in an export, so that its trial ids are taken as such only by the study that issued them.
fn origin(study: &Current) -> String {
    format!("study-{:x}", study.study_row.id)
}
