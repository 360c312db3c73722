//! Decides whether a request comes in, and as whom.
//!
//! It goes by a recent reading of the tokens, which all requests share. When no reading can be had,
//! nobody gets in on an old one: the answer is a quick 503.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::http::header;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use super::loopback;
use crate::access::{Caller, Digest};
use crate::error::{Code, Error, Result};
use crate::limits::TOKEN_STALENESS;
use crate::store::{Probe, Store};

/// How long a failed reading stands for the requests that follow it.
const RETRY: Duration = Duration::from_millis(250);

type Callers = Arc<HashMap<Digest, Caller>>;

pub struct Gate {
    /// `ASKTELL_TOKEN`. Looking up digests keeps the time taken from telling anything of a secret.
    admin: Option<Digest>,
    /// Once a token has existed. Never cleared, since the service may be listening in public.
    locked: AtomicBool,
    probe: Probe,
    readings: Mutex<Readings>,
}

struct Readings {
    latest: Reading,
    next: Option<Shared<BoxFuture<'static, Reading>>>,
}

#[derive(Clone)]
struct Reading {
    callers: Result<Callers>,
    expires: Instant,
}

impl Gate {
    pub async fn open(store: &Store, admin: Option<&str>) -> Result<Arc<Self>> {
        let (probe, expires) = (Probe::new(store), Instant::now());
        let tokens = probe.tokens().await.map_err(Error::unavailable)?;
        let latest = Reading { callers: Ok(Callers::default()), expires };
        Ok(Arc::new(Self {
            admin: admin.map(|secret| Digest::of(secret.as_bytes())),
            locked: AtomicBool::new(admin.is_some() || !tokens.is_empty()),
            probe,
            readings: Mutex::new(Readings { latest, next: None }),
        }))
    }

    /// Whether callers need a token.
    pub fn is_locked(&self) -> bool {
        self.locked.load(Relaxed)
    }

    /// Whether the database answers now. Only a reading that starts after this call lasts that long.
    pub async fn check_database(self: &Arc<Self>) -> Result<()> {
        self.callers(Instant::now() + TOKEN_STALENESS).await.map(drop)
    }

    /// Lets a request in, with its [`Caller`] attached unless the path is public.
    pub async fn admit(self: &Arc<Self>, request: &mut Request) -> Result<()> {
        let path = request.uri().path();
        let local = if self.is_locked() { Ok(()) } else { loopback::check(request) };
        if is_public(path) && local.is_ok() {
            return Ok(());
        }
        let sent = bearer(request).map(Digest::of);
        let is_admin = sent.is_some() && sent == self.admin;
        // Metrics matter most during an outage, and this token needs no database.
        let callers = if is_admin && path == "/metrics" {
            Callers::default()
        } else {
            self.callers(Instant::now()).await?
        };
        let caller = if !self.is_locked() {
            local.and(loopback::check_user(request)).map(|()| Caller::admin("local"))?
        } else if is_public(path) {
            return Ok(());
        } else if is_admin {
            Caller::admin("admin")
        } else if let Some(caller) = sent.as_ref().and_then(|digest| callers.get(digest)) {
            caller.clone()
        } else {
            let detail = if callers.is_empty() && self.admin.is_none() {
                "every token has been revoked; make another with `asktell token create`, or run \
                 `asktell token reopen` and restart the service"
            } else if sent.is_some() {
                "this token is unknown or revoked; send a valid token as `Authorization: Bearer TOKEN`"
            } else {
                "send a valid token as `Authorization: Bearer TOKEN`"
            };
            return Err(Error::new(Code::Unauthorized, detail));
        };
        request.extensions_mut().insert(caller);
        Ok(())
    }

    pub async fn close(&self) {
        self.probe.close().await;
    }

    /// From a reading that has not expired at `moment`.
    async fn callers(self: &Arc<Self>, moment: Instant) -> Result<Callers> {
        loop {
            let next = {
                let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
                let Readings { latest, next } = &mut *readings;
                if moment >= latest.expires {
                    next.get_or_insert_with(|| self.start_reading()).clone()
                } else {
                    // Reading ahead means that steady traffic never waits.
                    if latest.callers.is_ok() && latest.expires - moment < TOKEN_STALENESS / 2 {
                        next.get_or_insert_with(|| self.start_reading());
                    }
                    return latest.callers.clone();
                }
            };
            let reading = next.await;
            if moment < reading.expires || reading.callers.is_err() {
                return reading.callers;
            }
        }
    }

    /// On a task of its own, so that it does not depend on the request that happened to start it.
    fn start_reading(self: &Arc<Self>) -> Shared<BoxFuture<'static, Reading>> {
        let task = tokio::spawn(self.clone().read());
        let failed = |error| Reading {
            callers: Err(Error::internal(error)),
            expires: Instant::now() + RETRY,
        };
        task.map(move |reading| reading.unwrap_or_else(failed)).boxed().shared()
    }

    async fn read(self: Arc<Self>) -> Reading {
        let start = Instant::now();
        let found = self.probe.tokens().await;
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        let reading = match (found, &readings.latest.callers) {
            (Ok(tokens), before) => {
                if before.is_err() {
                    tracing::info!("the database is back");
                }
                self.locked.fetch_or(!tokens.is_empty(), Relaxed);
                let live = tokens.iter().filter(|token| token.revoked_at.is_none());
                let callers = live.map(|token| (token.digest.clone(), token.into()));
                Reading {
                    callers: Ok(Arc::new(callers.collect())),
                    expires: start + TOKEN_STALENESS,
                }
            }
            (Err(cause), before) => {
                // One line in the log for each outage.
                let error = before.clone().err().unwrap_or_else(|| Error::unavailable(cause));
                Reading { callers: Err(error), expires: Instant::now() + RETRY }
            }
        };
        *readings = Readings { latest: reading.clone(), next: None };
        reading
    }
}

/// Probes and static pages. Any other path needs a token, whether or not it has a route.
fn is_public(path: &str) -> bool {
    matches!(path, "/" | "/healthz" | "/readyz" | "/openapi.json" | "/docs" | "/favicon.ico")
        || path.starts_with("/docs/")
        || path.starts_with("/assets/")
}

fn bearer(request: &Request) -> Option<&[u8]> {
    let value = request.headers().get(header::AUTHORIZATION)?.as_bytes();
    let (scheme, secret) = value.split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| secret.trim_ascii())
}
