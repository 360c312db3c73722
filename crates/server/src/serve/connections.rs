//! Accepting connections up to a limit, and closing them without losing a reply.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tower::ServiceExt;

use crate::auth::{FromOwner, Owner};
use crate::http::Overflow;
use crate::http::patience::Impatient;
use crate::limits;
use crate::metrics::{Counted, METRICS};

/// Connections beyond the limit that are held just long enough to be told so. Any more wait in the
/// kernel's queue.
pub const OVERFLOW: usize = 64;
const OVERFLOW_TIMEOUT: Duration = Duration::from_secs(2);
/// Longer than the model may work for one call.
const DRAIN: Duration = Duration::from_secs(25);

#[derive(Clone, Copy)]
pub struct Policy {
    pub max_clients: usize,
    pub timeout: Duration,
    /// Who is served without a token.
    pub owner: Option<Owner>,
}

/// Serves until `stop` completes, then finishes the requests in hand.
pub async fn serve(listener: TcpListener, router: Router, policy: Policy, stop: impl Future) {
    let (stopping, stopped) = watch::channel(());
    tokio::select! {
        _ = stop => {}
        () = accept_all(listener, router, policy, stopped) => {}
    }
    stopping.send_replace(());
    if timeout(DRAIN, stopping.closed()).await.is_err() {
        tracing::warn!(
            connections = stopping.receiver_count(),
            "stopping with requests unfinished"
        );
    }
}

async fn accept_all(
    listener: TcpListener,
    router: Router,
    policy: Policy,
    stopped: watch::Receiver<()>,
) {
    let sockets = Arc::new(Semaphore::new(policy.max_clients + OVERFLOW));
    let clients = Arc::new(Semaphore::new(policy.max_clients));
    while let Ok(socket) = sockets.clone().acquire_owned().await {
        let mut stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let client = clients.clone().try_acquire_owned().ok();
        let is_overflow = client.is_none();
        METRICS.refused_connections.inc_by(is_overflow.into());
        // The last quarter serves one request each, so that idle connections cannot fill the house.
        let keep_alive = !is_overflow && clients.available_permits() >= policy.max_clients / 4;
        let timeout = if is_overflow { OVERFLOW_TIMEOUT } else { policy.timeout };
        let (router, mut stopped) = (router.clone(), stopped.clone());
        tokio::spawn(async move {
            let _held = (socket, Counted::in_gauge(&METRICS.connections));
            let is_owner = match policy.owner {
                Some(owner) if !is_overflow => owner.opened(&stream).await,
                _ => false,
            };
            let terms = Terms { keep_alive, is_overflow, is_owner, timeout };
            let served = converse(&mut stream, router, terms, &mut stopped).await;
            drop((client, stopped));
            match served {
                Ok(()) => linger(stream, timeout).await,
                Err(error) => tracing::debug!(%error, "a connection ended"),
            }
        });
    }
}

struct Terms {
    keep_alive: bool,
    is_overflow: bool,
    is_owner: bool,
    timeout: Duration,
}

async fn converse(
    stream: &mut TcpStream,
    router: Router,
    Terms { keep_alive, is_overflow, is_owner, timeout }: Terms,
    stopped: &mut watch::Receiver<()>,
) -> hyper::Result<()> {
    // It fails only on a connection that has already ended, which hyper will find.
    let _ = stream.set_nodelay(true);
    let service = service_fn(move |mut request: Request<Incoming>| {
        if is_overflow {
            request.extensions_mut().insert(Overflow);
        }
        if is_owner {
            request.extensions_mut().insert(FromOwner);
        }
        router.clone().oneshot(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        // The timer starts when the reply before is sent, so it also ends idle connections.
        .header_read_timeout(timeout)
        .max_buf_size(limits::HEADERS)
        .keep_alive(keep_alive)
        .serve_connection(TokioIo::new(Impatient::new(stream, timeout)), service);
    let mut connection = pin!(connection);
    tokio::select! {
        biased;
        served = &mut connection => return served,
        _ = stopped.changed() => connection.as_mut().graceful_shutdown(),
    }
    connection.await
}

/// Discards the rest of a refused body. Closing with bytes unread would reset the connection, and a
/// client that is still sending would see a broken pipe in place of its 401, 413 or 429.
async fn linger(mut stream: TcpStream, limit: Duration) {
    let discard = async {
        let mut scrap = vec![0; 16 << 10];
        while let Ok(Ok(1..)) = timeout(OVERFLOW_TIMEOUT, stream.read(&mut scrap)).await {}
    };
    let _ = timeout(limit, discard).await;
}
