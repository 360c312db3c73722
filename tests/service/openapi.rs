//! The OpenAPI document and its page.

use crate::harness::*;

#[test]
fn the_openapi_file_is_current() {
    let database = Database::sqlite();
    let served = format!("{:#}\n", database.serve().get("/openapi.json").ok());
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");
    if std::env::var_os("ASKTELL_UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|kept| kept == served);
    assert!(is_current, "run `ASKTELL_UPDATE_OPENAPI=1 scripts/test.sh openapi`");
}

#[test]
fn every_reference_resolves() {
    let database = Database::sqlite();
    let document = database.serve().get("/openapi.json");
    let (parsed, references) = (document.ok(), document.text.split(r##""$ref":"#"##).skip(1));
    let pointers: Vec<_> = references.map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(pointers.len() > 20);
    pointers.iter().for_each(|pointer| assert!(parsed.pointer(pointer).is_some(), "{pointer}"));
}

#[test]
fn each_body_has_one_shape_for_a_generator() {
    let database = Database::sqlite();
    let paths = database.serve().get("/openapi.json").ok()["paths"].take();
    let schema = |part: &Value| part["content"]["application/json"]["schema"].clone();
    for item in paths.as_object().unwrap().values() {
        for operation in item.as_object().unwrap().values() {
            assert!(schema(&operation["requestBody"])["oneOf"].is_null(), "{operation}");
        }
    }
    let replies = &paths["/v1/studies"]["post"]["responses"];
    assert_eq!(schema(&replies["200"]), schema(&replies["201"]));
}

#[test]
fn the_docs_page_needs_no_network() {
    let database = Database::sqlite();
    let server = database.serve();
    let page = server.get("/docs").text;
    assert!(page.contains("swagger-ui-bundle.js") && !page.contains("https://"), "{page}");
    assert_eq!(server.get("/docs/swagger-ui-bundle.js").status, 200);
    let settings = server.get("/docs/swagger-initializer.js").text;
    assert!(
        settings.contains("/openapi.json") && settings.contains(r#""validatorUrl": "none""#),
        "{settings}"
    );
}
