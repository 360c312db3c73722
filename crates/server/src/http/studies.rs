//! Routes for studies as a whole.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;

use super::extract::{NoQuery, Payload, Query, StudyName};
use super::{App, ok, tagged};
use crate::access::Caller;
use crate::api::{DryRun, PageQuery, Study, StudyDefinition, StudyEdit, StudyPage};
use crate::commands::Precondition;
use crate::engine::Reply;
use crate::error::Result;

/// Not among the document's parameters, since one status can have only one shape there.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreateQuery {
    #[serde(default)]
    dry_run: bool,
}

/// Create a study
///
/// Every worker may send this when it starts. A name that exists with a definition that it never had
/// is a 409 whose `errors` list the differences. With `?dry_run=true` it is `POST /v1/dry-runs`.
#[utoipa::path(post, path = "/v1/studies", tag = "studies", request_body = StudyDefinition, responses(
    (status = 201, description = "Created.", body = Study),
    (status = 200, description = "It exists with this definition or had it earlier.", body = Study),
))]
pub async fn create_study(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<CreateQuery>,
    body: Payload,
) -> Result<Reply> {
    if query.dry_run {
        return check_study(State(app), caller, Query(NoQuery {}), body).await;
    }
    app.service.create(&caller, body.json()?, body.idempotency_key(&caller)?).await
}

/// Check a definition
///
/// It is refused as a create would be, and nothing is stored.
#[utoipa::path(post, path = "/v1/dry-runs", tag = "studies", request_body = StudyDefinition, responses(
    (status = 200, description = "The advice for such a study.", body = DryRun),
))]
pub async fn check_study(
    State(app): State<App>,
    caller: Caller,
    _: Query<NoQuery>,
    body: Payload,
) -> Result<Reply> {
    Ok(ok(0, &app.service.dry_run(&caller, body.json()?).await?))
}

/// List studies
#[utoipa::path(get, path = "/v1/studies", tag = "studies", params(PageQuery), responses(
    (status = 200, description = "In order of creation.", body = StudyPage),
))]
pub async fn list_studies(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Reply> {
    let page = app.service.studies(&caller, page).await?;
    Ok(ok(page.studies.len(), &page))
}

/// Read a study
#[utoipa::path(get, path = "/v1/studies/{name}", tag = "studies", responses(
    (status = 200, description = "Its definition and counts.", body = Study),
))]
pub async fn get_study(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
) -> Result<Response> {
    let reader = app.service.reader(&caller, &name)?;
    Ok(tagged_study(&reader.current().await?.show()))
}

/// Edit or pause a study
///
/// No trial is lost. A new parameter needs `backfill`, its value in the trials so far.
#[utoipa::path(patch, path = "/v1/studies/{name}", tag = "studies", request_body = Option<StudyEdit>,
    params(("If-Match" = Option<String>, Header, nullable = false, description = "Edit only this `version`; else 412.")),
    responses((status = 200, description = "The study as edited.", body = Study)),
)]
pub async fn edit_study(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
    precondition: Precondition,
    body: Payload,
) -> Result<Response> {
    let admin = app.service.admin(&caller, &name)?;
    Ok(tagged_study(&admin.edit(body.json()?, &precondition).await?))
}

/// Delete a study and its trials
#[utoipa::path(delete, path = "/v1/studies/{name}", tag = "studies",
    params(("If-Match" = Option<String>, Header, nullable = false, description = "Delete only this `version`; else 412.")),
    responses((status = 204, description = "Deleted.")),
)]
pub async fn delete_study(
    State(app): State<App>,
    caller: Caller,
    StudyName(name): StudyName,
    _: Query<NoQuery>,
    precondition: Precondition,
) -> Result<StatusCode> {
    let admin = app.service.admin(&caller, &name)?;
    admin.delete(&precondition).await.map(|()| StatusCode::NO_CONTENT)
}

fn tagged_study(study: &Study) -> Response {
    tagged(&study.version.to_string(), study)
}
