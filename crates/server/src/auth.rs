//! Who is calling, and what they may do.

use axum::extract::FromRequestParts;
use axum::http::{header, request::Parts};
use sha2::{Digest, Sha256};

use crate::error::{Code, Error, Result};
use crate::http::App;

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Reader,
    Worker,
    Admin,
}

/// An authenticated caller. Every handler under `/v1` takes one and calls [`Caller::require`].
#[derive(Clone, Debug)]
pub struct Caller {
    /// Names the token without revealing it. It scopes idempotency keys.
    pub id: String,
    role: Role,
}

impl Caller {
    pub fn require(&self, role: Role, study: &str) -> Result<()> {
        if self.role < role {
            let detail = format!("this token may not do that to {study:?}");
            return Err(Error::new(Code::Forbidden, detail));
        }
        Ok(())
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Some(token) = &app.token else {
            return Ok(Self { id: "local".to_owned(), role: Role::Admin });
        };
        let header = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let sent = header
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // Comparing digests keeps the time taken from telling anything about the token.
        if sent.is_some_and(|(_, sent)| Sha256::digest(sent.trim()) == Sha256::digest(&**token)) {
            return Ok(Self { id: "admin".to_owned(), role: Role::Admin });
        }
        Err(Error::new(Code::Unauthorized, "send a valid token as `Authorization: Bearer TOKEN`"))
    }
}
