//! The route for the outcome of a study.

use axum::extract::State;

use super::extract::{NoQuery, Query, StudyName};
use super::{App, ok};
use crate::access::Caller;
use crate::api::BestTrials;
use crate::engine::Reply;
use crate::error::Result;

/// Read the best trials
#[utoipa::path(get, path = "/v1/studies/{name}/best", tag = "loop", responses(
    (status = 200, description = "The best as measured, and as the model judges.", body = BestTrials),
))]
pub async fn get_best(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
) -> Result<Reply> {
    let reader = app.service.reader(&caller, &name)?;
    let best = reader.best().await?;
    Ok(ok(best.trials.len() + best.recommended.len(), &best))
}
