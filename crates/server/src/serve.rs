//! Starting the service, and stopping it without dropping a request.

use std::net::SocketAddr;

use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::http::{self, App};
use crate::service::Service;
use crate::store::Store;

#[derive(Clone)]
pub struct Config {
    /// Port 0 takes any free port.
    pub listen: SocketAddr,
    /// `postgres://…` or `sqlite://PATH`.
    pub database: String,
    /// The most connections to hold to the database.
    pub connections: u32,
    /// An admin token.
    pub token: Option<String>,
}

impl Config {
    pub const DEFAULT_DATABASE: &str = "sqlite://asktell.db";
    pub const DEFAULT_CONNECTIONS: u32 = 10;

    /// A server on a free loopback port, for use inside another program.
    pub fn embedded(database: impl Into<String>) -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 0)),
            database: database.into(),
            connections: Self::DEFAULT_CONNECTIONS,
            token: None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("refusing to listen on {0} with no token: set ASKTELL_TOKEN, or listen on 127.0.0.1")]
    Unprotected(SocketAddr),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, std::io::Error),
    #[error("cannot open the database: {0}")]
    Database(String),
}

/// A server that has its port and a migrated database, and answers once it is [run](Server::run).
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: App,
}

impl Server {
    pub async fn bind(config: Config) -> Result<Self, StartError> {
        let token = config.token.filter(|token| !token.is_empty());
        if token.is_none() && !config.listen.ip().is_loopback() {
            return Err(StartError::Unprotected(config.listen));
        }
        let refused = |error| StartError::Listen(config.listen, error);
        let listener = TcpListener::bind(config.listen).await.map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let store = Store::open(&config.database, config.connections).await?;
        Ok(Self { listener, address, app: App::new(Service::new(store), token) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Which database is in use, with no password.
    pub fn database(&self) -> &str {
        self.app.service.store().description()
    }

    /// Serves until `stop` completes, then finishes the requests in hand.
    pub async fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> std::io::Result<()> {
        let service = self.app.service.clone();
        let upkeep = tokio::spawn(service.clone().keep_tidy());
        let listener = self.listener.tap_io(|stream| {
            if let Err(error) = stream.set_nodelay(true) {
                tracing::debug!(%error, "cannot set TCP_NODELAY");
            }
        });
        let served =
            axum::serve(listener, http::router(self.app)).with_graceful_shutdown(stop).await;
        upkeep.abort();
        service.store().close().await;
        served
    }
}
