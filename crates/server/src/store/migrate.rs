//! Creating and upgrading the tables.

use sqlx::migrate::{Migrate, MigrateError, Migrator};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};

use super::postgres::fitness::home;
use super::{Dialect, Failure, Pace};

const TABLE: &str = "asktell_migrations";
/// "asktell" in ASCII.
const ADVISORY_LOCK: i64 = 0x61_73_6b_74_65_6c_6c;

fn migrator() -> Migrator {
    let mut migrator: Migrator = sqlx::migrate!("./migrations");
    migrator.dangerous_set_table_name(TABLE);
    // Its own lock belongs to a session, which a pooler hands on to others with the lock still held.
    migrator.set_locking(false);
    migrator
}

pub fn is_our_table(name: &str) -> bool {
    migrator().iter().any(|migration| migration.sql.as_str().contains(&format!(" {name} (")))
}

/// Tables that are current need no lock, no write and no right to create any. Otherwise it is one
/// transaction, in which replicas that start together take turns.
pub async fn migrate(connection: &mut AnyConnection, dialect: Dialect) -> Result<(), Failure> {
    if is_current(connection, dialect).await? {
        return Ok(());
    }
    let mut transaction = connection.begin_with(dialect.begin(Pace::Bulk)).await?;
    if dialect == Dialect::Postgres {
        let lock = format!("DO 'BEGIN PERFORM pg_advisory_xact_lock({ADVISORY_LOCK}); END'");
        let locked = transaction.execute(AssertSqlSafe(lock)).await;
        locked.map_err(|error| format!("waiting for another process to upgrade it: {error}"))?;
        if let Some(schema) = home(&mut transaction).await? {
            transaction.execute(AssertSqlSafe(format!("SET LOCAL search_path = {schema}"))).await?;
        }
    }
    // `run` is the same, but its future cannot be shown to be `Send`.
    migrator().run_direct(None, &mut *transaction, false).await.map_err(explain)?;
    Ok(transaction.commit().await?)
}

async fn is_current(connection: &mut AnyConnection, dialect: Dialect) -> Result<bool, Failure> {
    let exists = match dialect {
        Dialect::Postgres => home(connection).await?.is_some(),
        Dialect::Sqlite => {
            let query = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = $1").bind(TABLE);
            !query.fetch_all(&mut *connection).await?.is_empty()
        }
    };
    if !exists {
        return Ok(false);
    }
    let (applied, known) = (connection.list_applied_migrations(TABLE).await?, migrator());
    if applied.iter().any(|migration| !known.version_exists(migration.version)) {
        return Err("a later version of asktell has upgraded it; use that version, or restore a \
                    backup from before the upgrade"
            .into());
    }
    let applied = applied.iter().map(|migration| &migration.checksum);
    Ok(applied.eq(known.iter().map(|migration| &migration.checksum)))
}

fn explain(error: MigrateError) -> Failure {
    match &error {
        MigrateError::Execute(sqlx::Error::Database(cause))
        | MigrateError::ExecuteMigration(sqlx::Error::Database(cause), _)
            if cause.code().as_deref() == Some("42501") =>
        {
            format!(
                "its tables must be created or upgraded, which this role may not do ({}); run \
                 `asktell token list` once as a role that may",
                cause.message()
            )
            .into()
        }
        _ => error.into(),
    }
}
