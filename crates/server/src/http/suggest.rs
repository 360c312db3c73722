//! The route that asks.

use axum::extract::State;
use axum::response::{IntoResponse, Response};

use super::extract::{BulkPayload, Query, StudyName};
use super::{App, csv};
use crate::access::Caller;
use crate::api::{FormatQuery, SuggestRequest, Suggested};
use crate::error::Result;

/// Ask what to try next
///
/// No trial at all is an error with the code `budget_reached`, `space_exhausted` or `paused`: 409 when
/// the study is over, and 429 while it is paused or a leased trial could still expire.
#[utoipa::path(post, path = "/v1/studies/{name}/suggest", tag = "loop", params(FormatQuery), request_body = Option<SuggestRequest>, responses(
    (status = 200, description = "At least one pending trial.", content((Suggested = "application/json"), (String = "text/csv"))),
))]
pub async fn suggest(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    Query(format): Query<FormatQuery>,
    body: BulkPayload,
) -> Result<Response> {
    let worker = app.service.worker(&caller, &name)?;
    let csv = format.csv()?;
    let reply = worker.suggest(body.json()?, body.idempotency_key(&caller)?).await?;
    match csv {
        Some(decimal) => csv::worksheet(&worker.current().await?, &reply, decimal),
        None => Ok(reply.into_response()),
    }
}
