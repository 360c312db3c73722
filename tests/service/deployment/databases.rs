//! Schemas, roles, encodings and upgrades.

use super::assert_refused;
use crate::harness::*;

const SCHEMAS: &str = "SELECT DISTINCT CAST(schemaname AS TEXT) FROM pg_tables \
                       WHERE tablename LIKE 'asktell%'";

on_both_databases!(
    replicas_that_start_together_create_the_tables,
    replicas_that_start_together_upgrade
);

pub(super) fn replicas_that_start_together_create_the_tables(database: &Database) {
    let replicas = at_once(4, |_| database.serve());
    replicas[0].create(json!({}));
    for replica in &replicas {
        replica.study("s").ask();
    }
    // This writes to a table of the second migration.
    assert_eq!(replicas[1].study("s").send("DELETE", "", "").status, 204);
    assert_eq!(replicas[2].create(json!({})).ask()["id"], 5);
}

fn replicas_that_start_together_upgrade(database: &Database) {
    let joint = if database.url.starts_with("sqlite") { "?mode=rwc" } else { "" };
    Sql::connect(&format!("{}{joint}", database.url)).unwrap().create_first_schema();
    replicas_that_start_together_create_the_tables(database);
    database.execute("UPDATE asktell_migrations SET version = 999 WHERE version = 2");
    assert_refused(database.refusal(&database.url, &[]), "a later version");
}

#[test]
fn a_schema_named_after_the_role_hides_nothing() {
    let postgres = OwnPostgres::start();
    let (database, mut sql) = (&postgres.database, postgres.database.sql());
    sql.create_first_schema();
    sql.execute("CREATE SCHEMA asktell").unwrap();
    let secret = database.token(&["--role", "worker"]);
    assert_eq!(sql.texts(SCHEMAS), ["public"]);
    let server = database.serve();
    server.get("/v1/studies").refused(401, "unauthorized", "Bearer");
    server.bearing(&secret).create(json!({}));

    // What version 0.1.0 made of this.
    sql.create_first_schema();
    assert_refused(database.refusal(&database.url, &[]), "schema asktell hide others in public");
    let chosen = format!("{}?options=-csearch_path%3Dpublic", database.url);
    database.serve_with(&[("ASKTELL_DATABASE_URL", &chosen)]).bearing(&secret).study("s").ask();
}

/// A role that may log in and no more, and its URL.
fn add_role(postgres: &OwnPostgres) -> String {
    let password = postgres.password();
    postgres.database.execute(&format!(
        "CREATE ROLE app LOGIN PASSWORD '{password}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC"
    ));
    postgres.direct_url.replace("//asktell:", "//app:")
}

#[test]
fn another_role_makes_no_second_set_of_tables() {
    let postgres = OwnPostgres::start();
    let (database, url) = (&postgres.database, add_role(&postgres));
    database.execute("CREATE SCHEMA AUTHORIZATION app");
    assert_eq!(database.refusal(&url, &[]), None);
    assert_refused(database.refusal(&database.url, &[]), "in the schema app");
    assert_eq!(database.sql().texts(SCHEMAS), ["app"]);
}

#[test]
fn a_role_without_create_serves_tables_that_are_current() {
    let postgres = OwnPostgres::start();
    let (database, url) = (&postgres.database, add_role(&postgres));
    let grant = "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app";
    assert_refused(database.refusal(&url, &[]), "as a role that may");
    database.sql().create_first_schema();
    database.execute(grant);
    assert_refused(database.refusal(&url, &[]), "as a role that may");

    assert_eq!(database.refusal(&database.url, &[]), None);
    assert_refused(database.refusal(&url, &[]), "DELETE on asktell_successions");
    database.execute(grant);
    let server = database.serve_with(&[("ASKTELL_DATABASE_URL", &url)]);
    server.create(json!({})).optimise(2, |trial| setting(trial, "x"));
}

#[test]
fn an_encoding_holds_any_text_or_is_refused() {
    let postgres = OwnPostgres::start();
    let database = &postgres.database;
    let [latin, bytes] = ["LATIN1", "SQL_ASCII"].map(|encoding| {
        let name = encoding.to_lowercase();
        database.execute(&format!("CREATE DATABASE {name} ENCODING {encoding} TEMPLATE template0"));
        format!("{}?dbname={name}", database.url)
    });
    assert_refused(database.refusal(&latin, &[]), "encoding LATIN1");

    let server = database.serve_with(&[("ASKTELL_DATABASE_URL", &bytes)]);
    let study = server.create(json!({"parameters": [float("ΔT", 0.0, 1.0)]}));
    let trial = study.observe(json!({"parameters": {"ΔT": 0.5}, "value": 1, "key": "試料 🧪"}));
    assert_eq!(study.trials(), [trial]);
}
