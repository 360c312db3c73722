//! Refusing at the start a database on which requests would fail, or find the wrong tables.

use sqlx::{AnyConnection, AssertSqlSafe};

use crate::store::Failure;
use crate::store::migrate::is_our_table;

pub async fn check_server(connection: &mut AnyConnection) -> Result<(), Failure> {
    let sql = "SELECT current_setting('server_encoding'), current_setting('fsync'), \
               current_setting('transaction_read_only')";
    let (encoding, fsync, read_only): (String, String, String) =
        sqlx::query_as(sql).fetch_one(connection).await?;
    // SQL_ASCII keeps any bytes as they are.
    if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
        return Err(format!(
            "its encoding {encoding} cannot hold all text; make a database with `createdb \
             --encoding=UTF8 --template=template0`, and move any studies with pg_dump and pg_restore"
        )
        .into());
    }
    if read_only == "on" {
        return Err("it is read-only, as a standby is; name the primary".into());
    }
    if fsync == "off" {
        tracing::warn!("PostgreSQL runs with fsync off, so a power cut can destroy the database");
    }
    Ok(())
}

/// Each schema that has the tables, quoted for SQL, and whether it is on the search path. In the
/// path's order.
async fn schemas(connection: &mut AnyConnection) -> sqlx::Result<Vec<(String, bool)>> {
    let sql = "SELECT quote_ident(nspname), place IS NOT NULL \
               FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace, \
                 array_position(current_schemas(false), nspname) AS place \
               WHERE relname = 'asktell_migrations' AND (place IS NOT NULL \
                 OR current_schema() = 'public' AND current_setting('search_path') LIKE '%$user%' \
                   AND nspname IN (SELECT rolname FROM pg_roles)) \
               ORDER BY place";
    sqlx::query_as(sql).fetch_all(connection).await
}

/// The schema where queries will find the tables, if they exist. That need not be the one where
/// PostgreSQL would create them: a schema named after the role comes first as soon as it is made.
pub async fn home(connection: &mut AnyConnection) -> Result<Option<String>, Failure> {
    let choose = "choose with options=-csearch_path%3DSCHEMA in the URL, or with ALTER ROLE";
    let mut schemas = schemas(connection).await?.into_iter();
    let Some((first, is_on_the_path)) = schemas.next() else { return Ok(None) };
    if !is_on_the_path {
        let found = format!("its tables are in the schema {first}, where this role does not look");
        return Err(format!("{found}; {choose}").into());
    }
    if let Some((hidden, true)) = schemas.next() {
        let clash = format!("the tables in the schema {first} hide others in {hidden}; {choose}");
        let sql = format!(
            "SELECT EXISTS (SELECT FROM {first}.asktell_studies) \
               OR EXISTS (SELECT FROM {first}.asktell_tokens)"
        );
        if !sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(connection).await? {
            return Err(format!("though empty, {clash}").into());
        }
        tracing::warn!("{clash}");
    }
    Ok(Some(first))
}

/// A grant covers only the tables that existed then, so an upgrade may leave one out.
pub async fn check_grants(connection: &mut AnyConnection) -> Result<(), Failure> {
    // The service only reads the tokens.
    let sql = "SELECT DISTINCT CAST(relname AS TEXT) \
               FROM pg_class, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege \
               WHERE relname LIKE 'asktell%' AND relkind = 'r' AND pg_table_is_visible(oid) \
                 AND (privilege = 'SELECT' OR relname <> 'asktell_tokens') \
                 AND NOT has_table_privilege(oid, privilege) ORDER BY 1";
    let mut tables: Vec<String> = sqlx::query_scalar(sql).fetch_all(connection).await?;
    tables.retain(|table| is_our_table(table));
    if tables.is_empty() {
        return Ok(());
    }
    Err(format!("the role needs SELECT, INSERT, UPDATE and DELETE on {}", tables.join(", ")).into())
}
