//! What every request passes through: its id, the gate, the metrics and the log.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracing::Instrument;

use super::App;
use crate::access::Caller;
use crate::error::{Code, Error, Result};
use crate::limits;
use crate::metrics::{Counted, METRICS};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// How often a long request checks that it is not waiting for a database that has gone silent.
const VIGIL: Duration = Duration::from_secs(5);

/// Marks a request that came on a connection beyond the limit.
#[derive(Clone)]
pub struct Overflow;

/// Set by whoever reads a request's body to its end.
#[derive(Clone, Default)]
pub struct BodyRead(pub Arc<OnceLock<()>>);

pub async fn receive(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let (start, _in_flight) = (Instant::now(), Counted::in_gauge(&METRICS.requests_in_flight));
    let (id, method, uri) = (request_id(&request), request.method().clone(), request.uri().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    // At the highest level, so that whatever is logged carries the id.
    let span = tracing::error_span!("request", id = id.to_str().unwrap_or_default());
    let mut token = None;
    let (has_body, body_read) = (!request.body().is_end_stream(), BodyRead::default());
    request.extensions_mut().insert(body_read.clone());
    let answer = async {
        if request.extensions().get::<Overflow>().is_some() && uri.path() != "/healthz" {
            let detail = "this replica has too many connections; try again shortly";
            return Err(Error::new(Code::Unavailable, detail));
        }
        app.gate.admit(&mut request).await?;
        token = request.extensions().get::<Caller>().map(|caller| caller.id.clone());
        let response = tokio::select! {
            biased;
            response = app.service.store().unless_abandoned(next.run(request)) => response?,
            error = outage(&app) => return Err(error),
        };
        // Only a read can be refused once its reply is made.
        if method == Method::GET { account(response, &app.replies).await } else { Ok(response) }
    };
    let mut response = answer.instrument(span.clone()).await.into_response();

    let (status, took) = (response.status(), start.elapsed());
    METRICS.record(&method, route.as_ref().map_or("other", MatchedPath::as_str), status, took);
    // Never the query or a header, where a client may have put a secret.
    macro_rules! log {
        ($level:ident) => {
            tracing::$level!(
                target: "asktell::requests", parent: &span, %method, path = uri.path(),
                status = status.as_u16(), seconds = took.as_secs_f64(), token = token.as_deref(), "answered"
            )
        };
    }
    if status == StatusCode::INTERNAL_SERVER_ERROR {
        log!(error);
    } else {
        log!(debug);
    }
    if has_body && body_read.0.get().is_none() {
        // The connection may be dropped with the rest of the body, and the client must not reuse it.
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response.headers_mut().insert(REQUEST_ID, id);
    response
}

/// The client's or the proxy's own id, if it is fit for a log.
fn request_id(request: &Request) -> HeaderValue {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:=/+".contains(byte);
    match request.headers().get(REQUEST_ID) {
        Some(id) if (1..=128).contains(&id.len()) && id.as_bytes().iter().all(is_plain) => {
            id.clone()
        }
        _ => format!("{:016x}", rand::random::<u64>()).try_into().expect("hex is a valid value"),
    }
}

async fn outage(app: &App) -> Error {
    loop {
        tokio::time::sleep(VIGIL).await;
        if let Err(error) = app.gate.check_database().await {
            return error;
        }
    }
}

/// Counts a large reply against `room` until its last byte is sent, since a slow reader keeps it
/// in memory.
async fn account(response: Response, room: &Arc<Semaphore>) -> Result<Response> {
    struct Held {
        bytes: Bytes,
        _room: OwnedSemaphorePermit,
    }
    impl AsRef<[u8]> for Held {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    let size = response.body().size_hint().exact().unwrap_or(0) as usize;
    if size <= limits::SMALL_REPLY {
        return Ok(response);
    }
    let room = room.clone().try_acquire_many_owned(size.min(limits::REPLIES_IN_FLIGHT) as u32);
    let _room = room.map_err(|_| Error::busy("large replies are being sent"))?;
    let (head, body) = response.into_parts();
    let bytes = axum::body::to_bytes(body, size).await.map_err(Error::internal)?;
    Ok(Response::from_parts(head, Body::from(Bytes::from_owner(Held { bytes, _room }))))
}
