//! Opening and migrating the database.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::Migrator;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection};

use super::{Dialect, Pool, Pools, Store};
use crate::StartError;

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Store {
    pub async fn open(url: &str, connections: u32) -> Result<Self, StartError> {
        sqlx::any::install_default_drivers();
        let opened = match url.split_once("://") {
            Some(("postgres" | "postgresql", _)) => open_postgres(url, connections).await,
            Some(("sqlite", path)) => open_sqlite(path, connections).await,
            _ => Err("its URL must start with postgres:// or sqlite://".into()),
        };
        let store = opened.map_err(|error| StartError::Database(error.to_string()))?;
        store.ping().await.map_err(|error| StartError::Database(error.detail))?;
        Ok(store)
    }

    fn new(dialect: Dialect, readers: AnyPool, writers: AnyPool, description: String) -> Self {
        let (opened, clock_origin) = (Instant::now(), 0.into());
        let (readers, writers, abandoned) =
            (Pool::new(readers), Pool::new(writers), Default::default());
        Self(Arc::new(Pools {
            dialect,
            readers,
            writers,
            abandoned,
            description,
            opened,
            clock_origin,
        }))
    }
}

async fn open_postgres(url: &str, connections: u32) -> Result<Store, Failure> {
    super::address::check(url)?;
    let parts: PgConnectOptions = url.parse()?;
    let database = parts.get_database().unwrap_or(parts.get_username());
    let description = format!("PostgreSQL at {}:{}/{database}", parts.get_host(), parts.get_port());
    let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
    // A lone connection fails at once and says why, where a pool would only time out.
    let first = tokio::time::timeout(Duration::from_secs(30), options.connect()).await;
    let mut first = first
        .map_err(|_| format!("{description} does not answer"))?
        .map_err(|error| format!("{description}: {error}"))?;
    migrate(&mut first).await?;
    first.close().await?;
    let pool = AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(Duration::from_secs(5))
        // A test costs a round trip, so only a connection that has been idle gets one.
        .test_before_acquire(false)
        .before_acquire(|connection, state| {
            Box::pin(async move {
                Ok(state.idle_for < Duration::from_millis(250) || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options);
    Ok(Store::new(Dialect::Postgres, pool.clone(), pool, description))
}

async fn open_sqlite(path: &str, connections: u32) -> Result<Store, Failure> {
    if path.is_empty() || path == ":memory:" || path.contains('?') {
        return Err("sqlite:// must be followed by the path of a file, and no options".into());
    }
    let path = std::path::absolute(path)?;
    let description = format!("SQLite file {}", path.display());
    let mut url = String::from("sqlite://");
    for byte in path.to_str().ok_or("the path is not UTF-8")?.bytes() {
        write!(url, "%{byte:02X}")?;
    }
    let options =
        format!("{url}?mode=rwc").parse::<AnyConnectOptions>()?.disable_statement_logging();
    // SQLite's migrations take no lock, so of two processes that start at once, one fails and
    // then finds the work done.
    let mut tries = 0;
    while let Err(error) = prepare_sqlite(&options).await {
        tries += 1;
        if tries == 20 {
            return Err(format!("{description}: {error}").into());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let pool = |connections| {
        AnyPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(60))
            .test_before_acquire(false)
            .after_connect(|connection, _| {
                Box::pin(async move {
                    let settings = "PRAGMA busy_timeout = 30000; PRAGMA synchronous = FULL";
                    sqlx::Executor::execute(connection, settings).await.map(drop)
                })
            })
            .connect_lazy_with(options.clone())
    };
    Ok(Store::new(Dialect::Sqlite, pool(connections), pool(1), description))
}

async fn prepare_sqlite(options: &AnyConnectOptions) -> Result<(), Failure> {
    let mut connection = options.connect().await?;
    sqlx::query("PRAGMA journal_mode = WAL").execute(&mut connection).await?;
    migrate(&mut connection).await?;
    Ok(connection.close().await?)
}

async fn migrate(connection: &mut AnyConnection) -> Result<(), Failure> {
    let mut migrator: Migrator = sqlx::migrate!("./migrations");
    migrator.dangerous_set_table_name("asktell_migrations");
    // `run` is the same, but its future cannot be shown to be `Send`.
    Ok(migrator.run_direct(None, connection, false).await?)
}
