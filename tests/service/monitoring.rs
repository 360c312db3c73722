//! Metrics, request ids and the log.

use crate::harness::*;

#[test]
fn metrics_count_by_route_and_name_no_study() {
    let database = Database::sqlite();
    let server = database.serve();
    let study = server.create(json!({"name": "secret-alloy"}));
    study.optimise(3, |trial| setting(trial, "x"));
    server.study("secret-other").get("").expect(404);
    server.get("/secret-path").expect(404);

    let metrics = server.get("/metrics");
    assert!(metrics.header("content-type").unwrap().starts_with("application/openmetrics-text"));
    for line in [
        r#"asktell_http_requests_total{status="200",method="POST",route="/v1/studies/{name}/suggest"} 3"#,
        r#"asktell_http_requests_total{status="404",method="GET",route="/v1/studies/{name}"} 1"#,
        r#"asktell_http_requests_total{status="404",method="GET",route="other"} 1"#,
        r#"asktell_http_request_duration_seconds_count{method="POST",route="/v1/studies/{name}/observe"} 3"#,
        "asktell_http_requests_in_flight 1",
        r#"asktell_http_requests_total{status="500",method="POST",route="/v1/studies/{name}/observe"} 0"#,
        r#"asktell_http_requests_total{status="500",method="DELETE",route="/v1/studies/{name}"} 0"#,
        "asktell_database_up 1",
        "asktell_database_writable 1",
        "asktell_database_refused_writes_total 0",
        "# EOF",
    ] {
        assert!(metrics.text.lines().any(|found| found == line), "no {line} in {}", metrics.text);
    }
    assert!(!metrics.text.contains("secret"));
}

#[test]
fn a_request_has_one_id_in_its_reply_and_the_json_log() {
    let database = Database::sqlite();
    let server = database.serve_with(&[
        ("ASKTELL_LOG_FORMAT", "json"),
        ("ASKTELL_LOG", "info,asktell::requests=debug"),
    ]);
    let id =
        |client: &Client| client.get("/v1/studies/none").header("x-request-id").unwrap().to_owned();
    assert_ne!(id(&server), id(&server));
    assert_eq!(id(&server.with("X-Request-Id", "job-7")), "job-7");
    assert_eq!(id(&server.with("X-Request-Id", "\" status=200")).len(), 16);

    let lines: Vec<Value> =
        server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["span"]["id"] == "job-7").unwrap();
    assert_eq!((&line["path"], &line["status"]), (&json!("/v1/studies/none"), &json!(404)));
}
