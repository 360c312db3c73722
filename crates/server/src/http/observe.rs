//! The route that tells.

use axum::extract::State;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::App;
use super::extract::{BulkPayload, NoQuery, Query, StudyName};
use crate::api::{Observations, ObserveRequest, Recorded};
use crate::auth::{Caller, Role};
use crate::error::Result;
use crate::service::{Batch, Reply};

/// Tell what happened
///
/// Stored all or nothing. The same result twice changes nothing, and a different one is a 409.
#[utoipa::path(post, path = "/v1/studies/{name}/observe", tag = "loop", request_body = ObserveRequest, responses(
    (status = 200, description = "The data is durable.", body = Recorded),
))]
pub async fn observe(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
    body: BulkPayload,
) -> Result<Reply> {
    caller.require(Role::Worker, &name)?;
    app.service.observe(&name, read_json(&body)?, body.idempotency_key(&caller)?).await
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
