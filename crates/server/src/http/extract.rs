//! Reading paths, queries and bodies, with errors in the service's own format.

use std::time::Instant;

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, Uri, header};
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use super::App;
use super::patience::Patience;
use crate::access::Caller;
use crate::commands::Precondition;
use crate::engine::IdempotencyKey;
use crate::error::{Code, Error, Result};
use crate::offload::offload;
use crate::{api, json, limits};

/// The `{name}` of the path.
pub struct StudyName(pub String);

/// The `{id}` of the path.
pub struct TrialId(pub u64);

async fn segment(parts: &mut Parts, wanted: &str) -> Result<String> {
    let segments = RawPathParams::from_request_parts(parts, &()).await;
    let segments =
        segments.map_err(|rejection| Error::new(Code::NotFound, rejection.body_text()))?;
    let found = segments.iter().find(|(name, _)| *name == wanted);
    found
        .map(|(_, text)| text.to_owned())
        .ok_or_else(|| Error::internal(format!("the route has no {wanted}")))
}

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        parts.extensions.remove().ok_or_else(|| Error::internal("the gate admitted no caller"))
    }
}

impl FromRequestParts<App> for StudyName {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let name = segment(parts, "name").await?;
        if api::is_study_name(&name) { Ok(Self(name)) } else { Err(Error::no_study(&name)) }
    }
}

impl FromRequestParts<App> for TrialId {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let id = segment(parts, "id").await?;
        let refuse =
            |_| Error::new(Code::NotFound, format!("there is no trial {id:?}; ids count from 1"));
        id.parse().map(Self).map_err(refuse)
    }
}

impl FromRequestParts<App> for Precondition {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let mut tags = Vec::new();
        for line in parts.headers.get_all(header::IF_MATCH) {
            // A proxy that compresses replies marks their tags as weak.
            let bare = |tag: &str| tag.trim().trim_start_matches("W/").trim_matches('"').to_owned();
            tags.extend(String::from_utf8_lossy(line.as_bytes()).split(',').map(bare));
        }
        Ok(Self(Some(tags).filter(|tags| !tags.is_empty() && tags != &["*"])))
    }
}

/// The query string. `T` should deny unknown fields.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(
            |rejection| {
                let text = rejection.body_text();
                let fault = text.split_once(": ").map_or(text.as_str(), |(_, fault)| fault);
                let (path, message) = fault.split_once(": ").unwrap_or(("", fault));
                json::explain(path, message)
            },
        )
    }
}

/// For a route that takes no query, so that a misplaced `?count=5` is not ignored.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoQuery {}

/// A body of at most `LIMIT` bytes. Keep it until the reply is made: it holds the request's share of
/// the replica's memory.
pub struct Payload<const LIMIT: usize = { limits::BODY }> {
    pub bytes: Vec<u8>,
    pub headers: HeaderMap,
    uri: Uri,
    _room: OwnedSemaphorePermit,
}

pub type BulkPayload = Payload<{ limits::BULK_BODY }>;

impl<const LIMIT: usize> FromRequest<App> for Payload<LIMIT> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (Parts { method, headers, uri, extensions, .. }, body) = request.into_parts();
        if method == Method::POST {
            // Every POST takes a key, also one that stores nothing.
            sent_key(&headers)?;
        }
        let too_large = || {
            let detail =
                format!("the body is over this route's limit of {} MiB", LIMIT / limits::MIB);
            Error::new(Code::TooLarge, detail)
        };
        let declared =
            headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        if declared.is_some_and(|length: usize| length > LIMIT) {
            return Err(too_large());
        }
        let reserve = |bytes: usize| {
            let room = app.bodies.clone().try_acquire_many_owned(bytes as u32);
            room.map_err(|_| Error::busy("large requests are in progress"))
        };
        let (mut bytes, mut room, mut chunks) = (Vec::new(), reserve(0)?, body.into_data_stream());
        let broken =
            |error| Error::new(Code::Unreadable, format!("the body did not arrive whole: {error}"));
        let stalled = |_| Error::new(Code::Timeout, "the body arrived too slowly; send it again");
        let mut patience = Patience::new(app.client_timeout);
        loop {
            let start = Instant::now();
            let chunk = tokio::time::timeout(patience.left(), chunks.try_next()).await;
            let Some(chunk) = chunk.map_err(stalled)?.map_err(broken)? else { break };
            patience.note(start.elapsed(), chunk.len());
            if bytes.len() + chunk.len() > LIMIT {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
            // Small bodies are free, so that uploads cannot crowd out a worker's result.
            room.merge(reserve(
                bytes.len().saturating_sub(limits::SMALL_BODY) - room.num_permits(),
            )?);
        }
        if let Some(super::front::BodyRead(read)) = extensions.get() {
            read.get_or_init(|| ());
        }
        Ok(Self { bytes, headers, uri, _room: room })
    }
}

impl<const LIMIT: usize> Payload<LIMIT> {
    /// Reads the body as JSON whatever its content type, so that a plain `curl -d` works.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        offload(self.bytes.len() / 1024, || json::parse(&self.bytes))
    }

    pub fn idempotency_key(&self, caller: &Caller) -> Result<Option<IdempotencyKey>> {
        let Some(key) = sent_key(&self.headers)? else { return Ok(None) };
        let target = self.uri.path_and_query().map_or("", |target| target.as_str());
        let key = || IdempotencyKey::new(&caller.id, key, target, &self.bytes);
        Ok(Some(offload(self.bytes.len() / 1024, key)))
    }
}

/// The `Idempotency-Key` header.
pub fn sent_key(headers: &HeaderMap) -> Result<Option<&[u8]>> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    if key.is_empty() {
        return Err(Error::invalid("Idempotency-Key", "must not be empty"));
    }
    limits::at_most("Idempotency-Key", key.len(), limits::NAME, "bytes")?;
    Ok(Some(key.as_bytes()))
}
