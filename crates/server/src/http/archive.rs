//! Routes that move a whole study out and in.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};

use super::App;
use super::extract::{NoQuery, Query, StudyName, sent_key};
use crate::access::Caller;
use crate::api::{Study, archive};
use crate::engine::{IdempotencyKey, Reply};
use crate::error::{Error, Result};

/// Export a study
///
/// Every definition, trial, correction and progress report, as JSON lines in a versioned format.
/// An export is whole only if its last line is `end`.
#[utoipa::path(get, path = "/v1/studies/{name}/export", tag = "studies", responses(
    (status = 200, description = "The export.", body = String, content_type = "application/x-ndjson"),
))]
pub async fn export_study(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
) -> Result<Response> {
    let reader = app.service.reader(&caller, &name)?;
    let lines = reader.export().await?;
    let headers = [
        (header::CONTENT_TYPE, archive::CONTENT_TYPE.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.jsonl\"")),
    ];
    Ok((headers, Body::from_stream(lines)).into_response())
}

/// Import a study
///
/// Creates the study from an export, all or nothing, under the name in the path. A name that exists
/// is a 409.
#[utoipa::path(post, path = "/v1/studies/{name}/import", tag = "studies",
    request_body(content = String, content_type = "application/x-ndjson"),
    responses((status = 201, description = "Imported.", body = Study)),
)]
pub async fn import_study(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
    headers: HeaderMap,
    body: Body,
) -> Result<Reply> {
    let admin = app.service.admin(&caller, &name)?;
    let sent = sent_key(&headers)?.map(<[u8]>::to_vec);
    let key = move |digest: &[u8]| {
        Some(IdempotencyKey::new(&caller.id, sent.as_ref()?, "import", digest))
    };
    // A task of its own, so that it still tidies up when the client hangs up.
    let import =
        tokio::spawn(async move { admin.store().unless_abandoned(admin.import(body, key)).await? });
    import.await.map_err(Error::internal)?
}
