//! Refusing a pooler that would mix up prepared statements.
//!
//! sqlx numbers them on each connection. Where clients take turns on a server connection, one's
//! number may mean another's statement, unless the pooler gives them names of its own.

use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor, Row};

use crate::store::Failure;

pub async fn check(
    connection: &mut AnyConnection,
    pool: &AnyPool,
    caches_statements: bool,
) -> Result<(), Failure> {
    // A pooler in statement mode refuses this, and says so.
    let transaction = connection.begin().await?;
    if renames_statements(transaction).await?
        || !is_shared(connection, &mut *pool.acquire().await?).await?
    {
        return Ok(());
    }
    Err(if caches_statements {
        "it is behind a pooler in transaction mode that loses track of prepared statements; use \
         PgBouncer 1.21 or later with max_prepared_statements above 0, or session mode"
    } else {
        "statement-cache-capacity=0 cannot work behind a pooler in transaction mode; remove it, \
         and use PgBouncer 1.21 or later with max_prepared_statements above 0"
    }
    .into())
}

async fn renames_statements(
    mut transaction: sqlx::Transaction<'_, sqlx::Any>,
) -> sqlx::Result<bool> {
    let sql =
        "SELECT CAST(name AS TEXT) FROM pg_prepared_statements WHERE statement = current_query()";
    let names: Vec<String> = match sqlx::query_scalar(sql).fetch_all(&mut *transaction).await {
        // Another client has left a statement of the same name.
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some("42P05") => Vec::new(),
        names => names?,
    };
    let own = names.iter().find(|name| name.starts_with("sqlx_"));
    if let Some(name) = own {
        transaction.execute(AssertSqlSafe(format!("DEALLOCATE {name}"))).await?;
    }
    transaction.rollback().await?;
    Ok(own.is_none() && !names.is_empty())
}

/// Whether `ours` moves between server connections, or `other` gets to use its one.
async fn is_shared(ours: &mut AnyConnection, other: &mut AnyConnection) -> sqlx::Result<bool> {
    let first = backend(ours).await?;
    // Unevenly, so that a pooler that goes round two connections shows too.
    for _ in 0..3 {
        if backend(other).await? == first
            || backend(ours).await? != first
            || backend(ours).await? != first
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Without a prepared statement.
async fn backend(connection: &mut AnyConnection) -> sqlx::Result<i32> {
    connection.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)
}
