//! Writing a CSV export to its end before any of it is sent.
//!
//! CSV has no last line that says so. Only a length that is known in advance lets every reader, behind
//! any proxy, tell a download that broke off from a whole one.

use std::io::{Seek, Write};

use futures_util::{StreamExt, TryStreamExt};
use tempfile::SpooledTempFile;
use tokio::task::block_in_place;

use super::write::{Layout, Survey};
use crate::api::{Decimal, TrialQuery};
use crate::error::{Code, Error, Result};
use crate::limits;
use crate::offload::offload;
use crate::queries::Current;

/// The trials that `filter` selects, and their length in bytes. Open trials alone make a worksheet.
pub async fn export(
    study: &Current,
    filter: TrialQuery,
    decimal: Decimal,
) -> Result<(SpooledTempFile, u64)> {
    limits::label("worker", filter.worker.as_deref())?;
    let mut layout = Layout::worksheet(&study.compiled, decimal);
    if !filter.state.is_some_and(|state| state.is_open()) {
        // The header comes first and depends on every trial, so they are read twice rather than held.
        let mut survey = Survey::default();
        let mut pages = study.clone().pages(filter.clone()).boxed();
        while let Some(trials) = pages.try_next().await? {
            offload(trials.len(), || survey.add_all(&trials))?;
        }
        layout.extend(study, survey);
    }
    let mut file = SpooledTempFile::new(limits::EXPORT_IN_MEMORY);
    file.write_all(layout.header().as_bytes()).map_err(no_room)?;
    let mut pages = study.clone().pages(filter).boxed();
    while let Some(trials) = pages.try_next().await? {
        block_in_place(|| {
            layout.check_columns(&trials)?;
            file.write_all(layout.rows(&trials).as_bytes()).map_err(no_room)
        })?;
    }
    study.check_unedited().await?;
    let length = file
        .stream_position()
        .and_then(|length| file.rewind().map(|()| length))
        .map_err(no_room)?;
    Ok((file, length))
}

fn no_room(cause: std::io::Error) -> Error {
    tracing::error!(%cause, folder = ?tempfile::env::temp_dir(), "cannot write an export to a temporary file");
    Error::new(
        Code::Unavailable,
        format!("the export cannot be written to a temporary file: {}", cause.kind()),
    )
}
