//! The routes. A handler reads the request, calls the service and nothing else.

mod archive;
mod best;
mod csv;
mod dashboard;
pub mod extract;
mod front;
mod health;
mod insight;
mod metrics;
mod observe;
mod openapi;
pub mod patience;
mod problem;
mod studies;
mod suggest;
mod trials;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Router, middleware};
use serde::Serialize;
use tokio::sync::Semaphore;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use front::Overflow;

use crate::auth::Gate;
use crate::engine::Reply;
use crate::error::{Code, Error};
use crate::limits;
use crate::offload::offload;
use crate::service::Service;

/// What every handler may take as `State`.
#[derive(Clone)]
pub struct App {
    pub service: Service,
    pub gate: Arc<Gate>,
    client_timeout: Duration,
    /// One permit for each byte of request bodies in memory.
    bodies: Arc<Semaphore>,
    /// The same for large replies.
    replies: Arc<Semaphore>,
    /// One permit for each CSV export that is being written or sent.
    exports: Arc<Semaphore>,
}

impl App {
    pub fn new(service: Service, gate: Arc<Gate>, client_timeout: Duration) -> Self {
        let bodies = Arc::new(Semaphore::new(limits::BODIES_IN_FLIGHT));
        let replies = Arc::new(Semaphore::new(limits::REPLIES_IN_FLIGHT));
        let exports = Arc::new(Semaphore::new(limits::EXPORTS));
        Self { service, gate, client_timeout, bodies, replies, exports }
    }
}

/// Registers each route together with its OpenAPI entry.
fn documented() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(openapi::base())
        .routes(routes!(studies::create_study, studies::list_studies))
        .routes(routes!(studies::check_study))
        .routes(routes!(studies::get_study, studies::edit_study, studies::delete_study))
        .routes(routes!(suggest::suggest))
        .routes(routes!(observe::observe))
        .routes(routes!(trials::list_trials, trials::queue_trials))
        .routes(routes!(trials::get_trial, trials::correct_trial))
        .routes(routes!(trials::report_progress, trials::list_progress))
        .routes(routes!(best::get_best))
        .routes(routes!(archive::export_study))
        .routes(routes!(archive::import_study))
        .routes(routes!(insight::predict))
        .routes(routes!(insight::get_model))
        .routes(routes!(insight::get_advice))
        .routes(routes!(health::check_alive))
        .routes(routes!(health::check_ready))
        .routes(routes!(metrics::read_metrics))
}

pub fn router(app: App) -> Router {
    let (router, document) = documented().split_for_parts();
    router
        .merge(openapi::pages(&document))
        .merge(dashboard::pages())
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()))
        .layer(middleware::from_fn_with_state(app.clone(), front::receive))
        .with_state(app)
}

async fn no_route(uri: Uri) -> Error {
    Error::new(Code::NotFound, format!("there is no route {}; /docs lists them", uri.path()))
}

async fn no_method(method: Method, uri: Uri) -> Error {
    let detail =
        format!("{} does not take {method}; the Allow header says what it takes", uri.path());
    Error::new(Code::MethodNotAllowed, detail)
}

/// A 200 whose body holds about `rows` trials.
pub fn ok(rows: usize, body: &impl Serialize) -> Reply {
    offload(rows, || Reply::new(200, body))
}

/// A 200 with the `ETag` that `If-Match` takes.
fn tagged(tag: &str, body: &impl Serialize) -> Response {
    let headers =
        [(header::ETAG, format!("\"{tag}\"")), (header::CACHE_CONTROL, "no-store".into())];
    (headers, ok(1, body)).into_response()
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::OK);
        let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        let replayed = self.replayed.then_some([("idempotent-replayed", "true")]);
        (status, json, replayed, self.body).into_response()
    }
}
