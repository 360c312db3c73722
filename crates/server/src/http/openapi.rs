//! The OpenAPI document, and the offline page that shows it.

use axum::Router;
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::App;
use super::problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "asktell",
        description = "Ask/tell Bayesian optimization. Create a study, ask `suggest` what to try, \
                       tell `observe` what happened, and read `best`."
    ),
    components(schemas(Problem))
)]
struct Base;

pub fn base() -> utoipa::openapi::OpenApi {
    Base::openapi()
}

/// Serves `/openapi.json` and `/docs`.
pub fn pages(document: &utoipa::openapi::OpenApi) -> Router<App> {
    let mut document = crate::json::value(document);
    add_conventions(&mut document);
    mark_unsigned(&mut document);
    let config = Config::from("/openapi.json").validator_url("none");
    SwaggerUi::new("/docs").external_url_unchecked("/openapi.json", document).config(config).into()
}

/// utoipa calls a `u64` an `int64` with a minimum of 0, which would rule out half of its values.
fn mark_unsigned(node: &mut Value) {
    if node["format"] == "int64" && node["minimum"] == 0 {
        node["format"] = "uint64".into();
    }
    match node {
        Value::Object(fields) => fields.values_mut().for_each(mark_unsigned),
        Value::Array(items) => items.iter_mut().for_each(mark_unsigned),
        _ => {}
    }
}

/// Writes what all routes share into each, so that no handler has to repeat it.
fn add_conventions(document: &mut Value) {
    document["components"]["securitySchemes"] =
        json!({"token": {"type": "http", "scheme": "bearer"}});
    let problem = |description: &str| {
        let schema = json!({"schema": {"$ref": "#/components/schemas/Problem"}});
        json!({"description": description, "content": {"application/problem+json": schema}})
    };
    let shared = [
        ("{name}", "path", "name", json!({"type": "string"}), "The study's name."),
        ("{id}", "path", "id", json!({"type": "integer", "minimum": 1}), "The trial's id."),
    ];
    let key = json!({
        "name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "minLength": 1, "maxLength": 255},
        "description": "The same request under the same key gets the first reply again, for seven days."
    });
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            operation["responses"]["4XX"] =
                problem("The request was refused. After a 429, send it again.");
            operation["responses"]["5XX"] =
                problem("The service failed. After a 503, send the request again.");
            if !path.starts_with("/v1/") {
                continue;
            }
            // utoipa says that a body may be left out by allowing `null`, which the service refuses.
            if let Some(schema) =
                operation.pointer_mut("/requestBody/content/application~1json/schema")
                && let Some([only, null]) = schema["oneOf"].as_array().map(Vec::as_slice)
                && null["type"] == "null"
            {
                *schema = only.clone();
            }
            operation["security"] = json!([{}, {"token": []}]);
            let in_path = shared.iter().filter(|(mark, ..)| path.contains(mark));
            let mut parameters: Vec<_> = in_path
                .map(|(_, place, name, schema, description)| {
                    json!({"name": name, "in": place, "required": true, "schema": schema, "description": description})
                })
                .collect();
            parameters.extend(operation["parameters"].as_array().into_iter().flatten().cloned());
            parameters.extend((method == "post").then(|| key.clone()));
            operation["parameters"] = parameters.into();
        }
    }
}
