//! The route that tells.

use axum::extract::State;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::extract::{BulkPayload, Query, StudyName};
use super::{App, csv};
use crate::access::Caller;
use crate::api::{Format, Observations, ObserveRequest, Recorded, SheetQuery};
use crate::commands::Batch;
use crate::engine::Reply;
use crate::error::{Error, Result};
use crate::sheet;

/// Tell what happened
///
/// Stored all or nothing. The same result twice changes nothing, and a different one is a 409.
/// A CSV body is a worksheet filled in, an export, or past data with no `trial` column.
#[utoipa::path(post, path = "/v1/studies/{name}/observe", tag = "loop", params(SheetQuery),
    request_body(content((ObserveRequest = "application/json"), (String = "text/csv"))), responses(
    (status = 200, description = "The data is durable.", body = Recorded),
))]
pub async fn observe(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    Query(options): Query<SheetQuery>,
    body: BulkPayload,
) -> Result<Reply> {
    let worker = app.service.worker(&caller, &name)?;
    let key = body.idempotency_key(&caller)?;
    let is_csv = || csv::is_csv(&body.headers, &body.bytes);
    if options.format.map_or_else(is_csv, |format| format == Format::Csv) {
        let file = (&body.bytes[..], csv::charset(&body.headers));
        return sheet::import(&worker, file, options, key).await;
    }
    if options.decimal.is_some() || options.percent.is_some() || options.repeats.is_some() {
        return Err(Error::invalid("", "`decimal`, `percent` and `repeats` are for a CSV body"));
    }
    worker.observe(read_json(&body)?, key).await
}

/// Finds the form first, so that an error names a field instead of saying that neither form fits.
fn read_json(body: &BulkPayload) -> Result<Batch> {
    #[derive(Deserialize)]
    struct Form {
        observations: Option<IgnoredAny>,
    }
    Ok(match body.json::<Form>()?.observations {
        Some(_) => Batch::many(body.json::<Observations>()?.observations),
        None => Batch::one(body.json()?),
    })
}
