//! The route that asks.

use axum::extract::State;

use super::App;
use super::extract::{BulkPayload, NoQuery, Query, StudyName};
use crate::api::{SuggestRequest, Suggested};
use crate::auth::{Caller, Role};
use crate::error::Result;
use crate::service::Reply;

/// Ask what to try next
///
/// No trial at all is an error with the code `budget_reached`, `space_exhausted` or `paused`: 409 when
/// the study is over, and 429 while it is paused or a leased trial could still expire.
#[utoipa::path(post, path = "/v1/studies/{name}/suggest", tag = "loop", request_body = Option<SuggestRequest>, responses(
    (status = 200, description = "At least one pending trial.", body = Suggested),
))]
pub async fn suggest(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
    body: BulkPayload,
) -> Result<Reply> {
    caller.require(Role::Worker, &name)?;
    app.service.suggest(&name, body.json()?, body.idempotency_key(&caller)?).await
}
