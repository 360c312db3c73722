//! The rows of tokens, and the connection that keeps reading them.

use std::time::Duration;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, ConnectOptions, Connection, Row};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{Session, Store};
use crate::access::{Digest, Token};
use crate::api::Time;
use crate::error::Result;

const ALL_TOKENS: &str = "SELECT id, digest, role, study_glob, label, created_at, revoked_at \
                          FROM asktell_tokens ORDER BY created_at, id";

/// After this, a database that says nothing counts as down.
const SILENCE: Duration = Duration::from_secs(5);

fn token(row: &AnyRow) -> sqlx::Result<Token> {
    let damaged = |fault: &str| sqlx::Error::Decode(fault.into());
    let studies = row.try_get::<Option<String>, _>(3)?;
    Ok(Token {
        id: row.try_get(0)?,
        digest: Digest(row.try_get(1)?),
        role: row.try_get::<String, _>(2)?.parse().map_err(damaged)?,
        studies: studies.map(|glob| glob.parse()).transpose().map_err(damaged)?,
        label: row.try_get(4)?,
        created_at: Time(row.try_get(5)?),
        revoked_at: row.try_get::<Option<i64>, _>(6)?.map(Time),
    })
}

async fn all_tokens(connection: &mut AnyConnection) -> sqlx::Result<Vec<Token>> {
    sqlx::query(ALL_TOKENS).fetch_all(connection).await?.iter().map(token).collect()
}

impl Session {
    pub async fn tokens(&mut self) -> Result<Vec<Token>> {
        Ok(all_tokens(self.connection()).await?)
    }

    pub async fn insert_token(&mut self, token: &Token) -> Result<()> {
        let sql = "INSERT INTO asktell_tokens (id, digest, role, study_glob, label, created_at) \
                   VALUES ($1, $2, $3, $4, $5, $6)";
        let query = sqlx::query(sql).bind(token.id.clone()).bind(token.digest.0.clone());
        let query =
            query.bind(token.role.name()).bind(token.studies.as_ref().map(ToString::to_string));
        query.bind(token.label.clone()).bind(token.created_at.0).execute(self.connection()).await?;
        Ok(())
    }

    /// How many it has deleted.
    pub async fn forget_revoked_tokens(&mut self) -> Result<u64> {
        let query = sqlx::query("DELETE FROM asktell_tokens WHERE revoked_at IS NOT NULL");
        Ok(query.execute(self.connection()).await?.rows_affected())
    }

    /// When it was first revoked.
    pub async fn revoke_token(&mut self, id: &str) -> Result<Time> {
        let sql = "UPDATE asktell_tokens SET revoked_at = COALESCE(revoked_at, $2) WHERE id = $1 \
                   RETURNING revoked_at";
        let query = sqlx::query_scalar(sql).bind(id.to_owned()).bind(self.now().0);
        Ok(Time(query.fetch_one(self.connection()).await?))
    }
}

/// A connection outside the pools, so that a busy pool neither delays a revocation nor looks like
/// an outage.
pub struct Probe {
    store: Store,
    connection: Mutex<Option<AnyConnection>>,
}

impl Probe {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), connection: Mutex::default() }
    }

    /// The revoked ones too.
    pub async fn tokens(&self) -> sqlx::Result<Vec<Token>> {
        let mut kept = self.connection.lock().await;
        let reused = kept.is_some();
        match self.read(&mut kept).await {
            // The old connection may have ended in a restart that is long over.
            Err(_) if reused => self.read(&mut kept).await,
            tokens => tokens,
        }
    }

    /// Keeps the connection only if it works.
    async fn read(&self, kept: &mut Option<AnyConnection>) -> sqlx::Result<Vec<Token>> {
        let read = async {
            let mut connection = match kept.take() {
                Some(connection) => connection,
                None => {
                    let options = self.store.0.readers.get().connect_options();
                    // The pool's connections are then dead too, and would each fail one request.
                    options.connect().await.inspect_err(|_| self.store.renew_connections())?
                }
            };
            let tokens = all_tokens(&mut connection).await?;
            *kept = Some(connection);
            Ok(tokens)
        };
        timeout(SILENCE, read).await.map_err(|elapsed| {
            self.store.abandon_connections();
            sqlx::Error::Io(elapsed.into())
        })?
    }

    pub async fn close(&self) {
        let close = async { self.connection.lock().await.take()?.close().await.ok() };
        // The process is ending, which closes it anyway.
        let _ = timeout(SILENCE, close).await;
    }
}
