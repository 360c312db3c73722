//! Routes for trials and their progress.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::extract::{NoQuery, Payload, Query, StudyName, TrialId};
use super::{App, csv, ok, tagged};
use crate::access::Caller;
use crate::api::{
    Corrected, Correction, FormatQuery, PageQuery, Progress, QueueRequest, Recorded, ReportPage,
    Trial, TrialPage, TrialQuery, Verdict,
};
use crate::commands::Precondition;
use crate::engine::Reply;
use crate::error::Result;

/// List trials
#[utoipa::path(get, path = "/v1/studies/{name}/trials", tag = "trials", params(TrialQuery), responses(
    (status = 200, description = "In id order.", content((TrialPage = "application/json"), (String = "text/csv"))),
))]
pub async fn list_trials(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    Query(filter): Query<TrialQuery>,
) -> Result<Response> {
    let reader = app.service.reader(&caller, &name)?;
    if let Some(decimal) = (FormatQuery { format: filter.format, decimal: filter.decimal }).csv()? {
        return csv::export(&app, &reader, filter, decimal).await;
    }
    let page = reader.current().await?.trials(&filter).await?;
    Ok(ok(page.trials.len(), &page).into_response())
}

/// Queue points of your own
///
/// `suggest` hands these out first, where they fit the request.
#[utoipa::path(post, path = "/v1/studies/{name}/trials", tag = "trials", request_body = QueueRequest, responses(
    (status = 201, description = "Queued.", body = Recorded),
    (status = 200, description = "Every key was in the study already.", body = Recorded),
))]
pub async fn queue_trials(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
    body: Payload,
) -> Result<Reply> {
    #[derive(Deserialize)]
    struct Form {
        trials: Option<IgnoredAny>,
    }
    let worker = app.service.worker(&caller, &name)?;
    let request = match body.json::<Form>()?.trials {
        Some(_) => QueueRequest::Many(body.json()?),
        None => QueueRequest::One(body.json()?),
    };
    worker.queue(request, body.idempotency_key(&caller)?).await
}

/// Read a trial
#[utoipa::path(get, path = "/v1/studies/{name}/trials/{id}", tag = "trials", responses(
    (status = 200, description = "The trial.", body = Trial),
))]
pub async fn get_trial(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    TrialId(id): TrialId,
    _: Query<NoQuery>,
) -> Result<Response> {
    let reader = app.service.reader(&caller, &name)?;
    let trial = reader.current().await?.trial(id).await?;
    Ok(tagged(&trial.entity_tag(), &trial))
}

/// Correct or exclude a trial
///
/// The old content stays in the trial's `history`.
#[utoipa::path(patch, path = "/v1/studies/{name}/trials/{id}", tag = "trials", request_body = Option<Correction>,
    params(("If-Match" = Option<String>, Header, nullable = false, description = "Correct it only if it has this `ETag`, or its study this `version`; else 412.")),
    responses((status = 200, description = "The trial as corrected.", body = Corrected)),
)]
pub async fn correct_trial(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    TrialId(id): TrialId,
    _: Query<NoQuery>,
    precondition: Precondition,
    body: Payload,
) -> Result<Reply> {
    let admin = app.service.admin(&caller, &name)?;
    admin.correct(id, body.json()?, precondition).await
}

/// Report progress and renew the lease
///
/// It revives an expired trial.
#[utoipa::path(post, path = "/v1/studies/{name}/trials/{id}/progress", tag = "trials", request_body = Option<Progress>,
    responses((status = 200, description = "Whether to go on.", body = Verdict)),
)]
pub async fn report_progress(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    TrialId(id): TrialId,
    _: Query<NoQuery>,
    body: Payload,
) -> Result<Reply> {
    let worker = app.service.worker(&caller, &name)?;
    worker.progress(id, body.json()?, body.idempotency_key(&caller)?).await
}

/// Read a trial's learning curve
#[utoipa::path(get, path = "/v1/studies/{name}/trials/{id}/progress", tag = "trials", params(PageQuery), responses(
    (status = 200, description = "In order of step.", body = ReportPage),
))]
pub async fn list_progress(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    TrialId(id): TrialId,
    Query(page): Query<PageQuery>,
) -> Result<Reply> {
    let reader = app.service.reader(&caller, &name)?;
    let page = reader.current().await?.reports(id, page).await?;
    Ok(ok(page.progress.len(), &page))
}
