//! Opening the database that a URL names.

use std::sync::Arc;
use std::time::Instant;

use sqlx::AnyPool;

use super::postgres::{self, Tunnel};
use super::{Dialect, Failure, Pool, Pools, Store, sqlite};

#[derive(Debug, thiserror::Error)]
#[error("cannot open the database: {0}")]
pub struct OpenError(pub String);

impl Store {
    pub async fn open(url: &str, connections: u32) -> Result<Self, OpenError> {
        sqlx::any::install_default_drivers();
        let opened = match url.split_once("://") {
            Some(("postgres" | "postgresql", _)) => postgres::open(url, connections).await,
            Some(("sqlite", path)) => sqlite::open(path, connections).await,
            _ => Err("its URL must start with postgres:// or sqlite://".into()),
        };
        let store = opened.map_err(|error| OpenError(error.to_string()))?;
        store.ping().await.map_err(|error| OpenError(error.detail))?;
        Ok(store)
    }

    pub(super) fn new(
        dialect: Dialect,
        readers: AnyPool,
        writers: AnyPool,
        tunnel: Option<Tunnel>,
        description: String,
    ) -> Self {
        Self(Arc::new(Pools {
            dialect,
            readers: Pool::new(readers),
            writers: Pool::new(writers),
            _tunnel: tunnel,
            abandoned: Default::default(),
            description,
            opened: Instant::now(),
            clock_origin: 0.into(),
        }))
    }
}

/// Says which database a failure is about, in the database's own words if it gave any.
pub(super) fn describe(description: &str, error: Failure) -> String {
    match error.downcast_ref().and_then(sqlx::Error::as_database_error) {
        Some(error) => format!("{description}: {}", error.message()),
        None => format!("{description}: {error}"),
    }
}
