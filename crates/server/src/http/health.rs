//! Probes for load balancers and supervisors. They need no token.

use std::time::Duration;

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, ok};
use crate::engine::Reply;
use crate::error::{Error, Result};

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

const HEALTHY: Health = Health { status: "ok", version: env!("CARGO_PKG_VERSION") };

/// Check that the process answers
#[utoipa::path(get, path = "/healthz", tag = "operations", responses((status = 200, description = "It does.", body = Health)))]
pub async fn check_alive() -> Reply {
    ok(0, &HEALTHY)
}

/// Check that the database answers
#[utoipa::path(get, path = "/readyz", tag = "operations", responses((status = 200, description = "It does.", body = Health)))]
pub async fn check_ready(State(app): State<App>) -> Result<Reply> {
    promptly(app.gate.check_database()).await?;
    promptly(app.service.store().check_writable()).await?;
    Ok(ok(0, &HEALTHY))
}

/// Whoever probes would not wait long.
pub(super) async fn promptly(check: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::time::timeout(Duration::from_secs(2), check).await.map_err(Error::unavailable)?
}
