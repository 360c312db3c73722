//! The route that Prometheus scrapes.

use std::sync::Once;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::App;
use super::health::promptly;
use crate::access::Caller;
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
    static FIRST_SCRAPE: Once = Once::new();
    FIRST_SCRAPE.call_once(expect_failures);
    let is_up = promptly(app.gate.check_database()).await.is_ok();
    let is_writable = is_up && promptly(app.service.store().check_writable()).await.is_ok();
    METRICS.database_up.set(is_up.into());
    METRICS.database_writable.set(is_writable.into());
    METRICS.busy_database_connections.set(app.service.store().busy_connections() as i64);
    METRICS.body_bytes.set((limits::BODIES_IN_FLIGHT - app.bodies.available_permits()) as i64);
    ([(header::CONTENT_TYPE, OPEN_METRICS)], METRICS.text())
}

fn expect_failures() {
    for (route, item) in super::documented().into_openapi().paths.paths {
        let methods = [
            ("GET", item.get),
            ("POST", item.post),
            ("PATCH", item.patch),
            ("DELETE", item.delete),
        ];
        for (method, _) in methods.iter().filter(|(_, operation)| operation.is_some()) {
            METRICS.expect_failures(method, &route);
        }
    }
}
