//! The route that Prometheus scrapes.

use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::App;
use crate::auth::Caller;
use crate::limits;
use crate::metrics::METRICS;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Read this replica's metrics
///
/// Any token will do: they name no study.
#[utoipa::path(get, path = "/metrics", tag = "operations", security((), ("token" = [])), responses(
    (status = 200, description = "For Prometheus.", body = String, content_type = "application/openmetrics-text"),
))]
pub async fn read_metrics(State(app): State<App>, _: Caller) -> impl IntoResponse {
    let database = tokio::time::timeout(Duration::from_secs(2), app.gate.check_database()).await;
    METRICS.database_up.set(matches!(database, Ok(Ok(()))).into());
    METRICS.busy_database_connections.set(app.service.store().busy_connections() as i64);
    METRICS.body_bytes.set((limits::BODIES_IN_FLIGHT - app.bodies.available_permits()) as i64);
    ([(header::CONTENT_TYPE, OPEN_METRICS)], METRICS.text())
}
