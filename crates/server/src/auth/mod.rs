//! Who is calling, and what they may do.

mod gate;
mod glob;
mod loopback;
mod owner;
mod token;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

pub use gate::Gate;
pub use glob::Glob;
pub(crate) use owner::{FromOwner, Owner};
pub use token::{Digest, Token, Tokens};

use crate::error::{Code, Error, Result};
use crate::http::App;

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Reader,
    Worker,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Worker => "worker",
            Self::Admin => "admin",
        }
    }
}

impl std::str::FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut roles = [Self::Reader, Self::Worker, Self::Admin].into_iter();
        roles.find(|role| role.name() == text).ok_or("expected reader, worker or admin")
    }
}

/// An authenticated caller. Every handler under `/v1` takes one and calls [`Caller::require`].
#[derive(Clone, Debug)]
pub struct Caller {
    /// Names the token without revealing it. It scopes idempotency keys.
    pub id: Arc<str>,
    role: Role,
    studies: Option<Glob>,
}

impl Caller {
    fn admin(id: &str) -> Self {
        Self { id: id.into(), role: Role::Admin, studies: None }
    }

    /// The answer is the same whether or not the study exists.
    pub fn require(&self, role: Role, study: &str) -> Result<()> {
        let detail = match &self.studies {
            Some(glob) if !glob.matches(study) => {
                format!("this token covers only the studies that match \"{glob}\"")
            }
            _ if self.role < role => {
                format!(
                    "this needs the {} role, and the token has {}",
                    role.name(),
                    self.role.name()
                )
            }
            _ => return Ok(()),
        };
        Err(Error::new(Code::Forbidden, detail))
    }
}

impl From<&Token> for Caller {
    fn from(token: &Token) -> Self {
        Self { id: token.id.as_str().into(), role: token.role, studies: token.studies.clone() }
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        parts.extensions.remove().ok_or_else(|| Error::internal("the gate admitted no caller"))
    }
}
