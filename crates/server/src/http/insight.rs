//! Routes that say what the model believes, and whether to go on.

use asktell_core::insight::Advice;
use axum::extract::State;

use super::extract::{BulkPayload, NoQuery, Query, StudyName};
use super::{App, ok};
use crate::access::Caller;
use crate::api::{AdviceQuery, ModelReport, PredictRequest, Predictions};
use crate::engine::Reply;
use crate::error::Result;

/// Predict metrics at points
///
/// It changes nothing, so it is always safe to send again.
#[utoipa::path(post, path = "/v1/studies/{name}/predict", tag = "insight", request_body = PredictRequest, responses(
    (status = 200, description = "In the order of the points, and in the metrics' own units.", body = Predictions),
))]
pub async fn predict(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
    body: BulkPayload,
) -> Result<Reply> {
    let reader = app.service.reader(&caller, &name)?;
    let predictions = reader.predict(body.json()?).await?;
    Ok(ok(predictions.legal.len(), &predictions))
}

/// Read the model and its diagnostics
#[utoipa::path(get, path = "/v1/studies/{name}/model", tag = "insight", responses(
    (status = 200, description = "Hyperparameters, importance, leave-one-out results and warnings.", body = ModelReport),
))]
pub async fn get_model(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
) -> Result<Reply> {
    let reader = app.service.reader(&caller, &name)?;
    let report = reader.model_report().await?;
    Ok(ok(report.metrics.values().map(|metric| metric.results).sum(), &report))
}

/// Read the advice
#[utoipa::path(get, path = "/v1/studies/{name}/advice", tag = "insight", params(AdviceQuery), responses(
    (status = 200, description = "The settings in force, the gains, and whether to stop.", body = Advice),
))]
pub async fn get_advice(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    Query(query): Query<AdviceQuery>,
) -> Result<Reply> {
    let reader = app.service.reader(&caller, &name)?;
    Ok(ok(0, &reader.advice(query.min_gain).await?))
}
