//! An error as an HTTP response.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Code, Error, FieldError};

/// An error, as RFC 9457 describes.
#[derive(Serialize, ToSchema)]
pub struct Problem {
    title: String,
    status: u16,
    code: Code,
    /// What happened and what to do about it.
    detail: String,
    errors: Vec<FieldError>,
}

impl Error {
    fn status(&self) -> StatusCode {
        use Code::*;
        match self.code {
            Unreadable => StatusCode::BAD_REQUEST,
            Unauthorized => StatusCode::UNAUTHORIZED,
            Forbidden => StatusCode::FORBIDDEN,
            NotFound => StatusCode::NOT_FOUND,
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Timeout => StatusCode::REQUEST_TIMEOUT,
            BudgetReached | SpaceExhausted if self.retry_after.is_some() => {
                StatusCode::TOO_MANY_REQUESTS
            }
            DefinitionConflict | ResultConflict | WrongTrial | RepeatedRows | KeyConflict
            | NotStarted | BudgetReached | SpaceExhausted => StatusCode::CONFLICT,
            VersionMismatch => StatusCode::PRECONDITION_FAILED,
            TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Invalid | IdempotencyKeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Paused | Busy => StatusCode::TOO_MANY_REQUESTS,
            Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = self.status();
        let problem = Problem {
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            code: self.code,
            detail: self.detail,
            errors: self.errors,
        };
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (status, content_type, crate::json::text(&problem)).into_response();
        let headers = response.headers_mut();
        if let Some(seconds) = self.retry_after {
            headers.insert(header::RETRY_AFTER, seconds.into());
        }
        if self.code == Code::Unauthorized {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
