//! The one error type.

use asktell_core::Invalid;
use serde::Serialize;
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs. These names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Unreadable,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    DefinitionConflict,
    ResultConflict,
    WrongTrial,
    RepeatedRows,
    KeyConflict,
    NotStarted,
    BudgetReached,
    SpaceExhausted,
    VersionMismatch,
    TooLarge,
    Invalid,
    IdempotencyKeyReused,
    Paused,
    Busy,
    Internal,
    Unavailable,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FieldError {
    /// Where in the request, such as `parameters[2].min`.
    pub path: String,
    pub message: String,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    pub detail: String,
    pub errors: Vec<FieldError>,
    /// Seconds after which the same request may succeed.
    pub retry_after: Option<u32>,
}

impl Error {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let transient = matches!(code, Code::Paused | Code::Busy | Code::Unavailable);
        Self {
            code,
            detail: detail.into(),
            errors: Vec::new(),
            retry_after: transient.then_some(1),
        }
    }

    /// An error about one field of the request.
    pub fn at(code: Code, path: impl Into<String>, message: impl Into<String>) -> Self {
        let (path, message) = (path.into(), message.into());
        let detail = if path.is_empty() { message.clone() } else { format!("{path}: {message}") };
        Self { errors: vec![FieldError { path, message }], ..Self::new(code, detail) }
    }

    pub fn invalid(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self::at(Code::Invalid, path, message)
    }

    /// Moves an error made by [`Error::at`] under `prefix`.
    pub fn under(self, prefix: &str) -> Self {
        match self.errors.as_slice() {
            [FieldError { path, message }] if !prefix.is_empty() => {
                let Invalid { path, message } = Invalid::new(path, message).under(prefix);
                Self::at(self.code, path, message)
            }
            _ => self,
        }
    }

    pub fn no_study(name: &str) -> Self {
        Self::new(Code::NotFound, format!("there is no study {name:?}; GET /v1/studies lists them"))
    }

    pub fn no_trial(id: u64) -> Self {
        Self::at(Code::NotFound, "trial", format!("this study has no trial {id}"))
    }

    pub fn busy(what: &str) -> Self {
        Self::new(Code::Busy, format!("too many {what}; try again shortly"))
    }

    /// Logs a fault of the service. The client learns nothing of its cause.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(Code::Internal, "the service failed; its log has the cause")
    }

    pub fn unavailable(cause: impl std::fmt::Display) -> Self {
        tracing::warn!(%cause, "the database is unavailable");
        Self::unavailable_because("the database is unavailable")
    }

    /// For a reason that the client may know.
    pub fn unavailable_because(reason: &str) -> Self {
        let advice = "send the request again, with the same Idempotency-Key if it had one";
        Self::new(Code::Unavailable, format!("{reason}; {advice}"))
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::invalid(invalid.path, invalid.message)
    }
}
