//! Roles, and what a caller may do. It knows of neither HTTP nor the database.

mod glob;
mod token;

use std::sync::Arc;

pub use glob::Glob;
pub(crate) use token::hex;
pub use token::{Digest, Token};

use crate::error::{Code, Error, Result};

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

/// An authenticated caller.
#[derive(Clone, Debug)]
pub struct Caller {
    /// Names the token without revealing it. It scopes idempotency keys.
    pub id: Arc<str>,
    role: Role,
    studies: Option<Glob>,
}

impl Caller {
    pub(crate) fn admin(id: &str) -> Self {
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
