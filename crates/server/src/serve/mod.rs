//! Starting the service, and stopping it without dropping a request.

mod connections;

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};

use crate::auth::{Gate, Owner};
use crate::http::{self, App};
use crate::service::Service;
use crate::store::{OpenError, Store};
use connections::Policy;

#[derive(Clone)]
pub struct Config {
    /// Port 0 takes any free port.
    pub listen: SocketAddr,
    /// `postgres://…` or `sqlite://PATH`.
    pub database: String,
    /// The size of the pool of connections to the database.
    pub connections: u32,
    /// An admin token.
    pub token: Option<String>,
    /// The most connections from clients.
    pub max_clients: u32,
    /// How long a client may be silent, between requests or in the middle of one.
    pub client_timeout: Duration,
}

impl Config {
    pub const DEFAULT_DATABASE: &str = "sqlite://asktell.db";
    pub const DEFAULT_CONNECTIONS: u32 = 10;
    pub const DEFAULT_MAX_CLIENTS: u32 = 8_192;
    /// Over the usual minute of a load balancer, which must be the one to close an idle connection.
    pub const DEFAULT_CLIENT_TIMEOUT: Duration = Duration::from_secs(75);

    /// A server on a free loopback port, for use inside another program.
    pub fn embedded(database: impl Into<String>) -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 0)),
            database: database.into(),
            connections: Self::DEFAULT_CONNECTIONS,
            token: None,
            max_clients: Self::DEFAULT_MAX_CLIENTS,
            client_timeout: Self::DEFAULT_CLIENT_TIMEOUT,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "refusing to listen on {0} with no token: set ASKTELL_TOKEN, run `asktell token create`, \
         or listen on 127.0.0.1"
    )]
    Unprotected(SocketAddr),
    #[error(
        "this system does not tell which user a connection comes from, so the service needs a \
         token: set ASKTELL_TOKEN or run `asktell token create`"
    )]
    Anonymous,
    #[error("ASKTELL_TOKEN must be printable ASCII, so that every client can send it in a header")]
    Token,
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, std::io::Error),
    #[error(transparent)]
    Database(#[from] OpenError),
}

/// A server that has its port and a migrated database, and answers once it is [run](Server::run).
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    policy: Policy,
    app: App,
}

impl Server {
    pub async fn bind(config: Config) -> Result<Self, StartError> {
        // A token read from a file usually ends in a newline.
        let token = config.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        if token.is_some_and(|token| token.bytes().any(|byte| !(b' '..=b'~').contains(&byte))) {
            return Err(StartError::Token);
        }
        let store = Store::open(&config.database, config.connections).await?;
        let gate = Gate::open(&store, token).await.map_err(|error| OpenError(error.detail))?;
        if !gate.is_locked() && !config.listen.ip().to_canonical().is_loopback() {
            return Err(StartError::Unprotected(config.listen));
        }
        let refused = |error| StartError::Listen(config.listen, error);
        let listener = listen(config.listen).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let owner = if gate.is_locked() {
            None
        } else {
            let owner = Owner::discover(address.ip()).await.map_err(refused)?;
            Some(owner.ok_or(StartError::Anonymous)?)
        };
        let max_clients = room_for_clients(&config);
        let policy = Policy { max_clients, timeout: config.client_timeout, owner };
        let app = App::new(Service::new(store), gate, config.client_timeout);
        Ok(Self { listener, address, policy, app })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Which database is in use, with no password.
    pub fn database(&self) -> &str {
        self.app.service.store().description()
    }

    pub fn needs_token(&self) -> bool {
        self.app.gate.is_locked()
    }

    /// Serves until `stop` completes, then finishes the requests in hand.
    pub async fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> std::io::Result<()> {
        let Self { listener, policy, app, .. } = self;
        let upkeep = tokio::spawn(app.service.clone().keep_tidy());
        connections::serve(listener, http::router(app.clone()), policy, stop).await;
        upkeep.abort();
        app.gate.close().await;
        app.service.store().close().await;
        Ok(())
    }
}

/// With a queue long enough for a whole fleet of workers to connect at once.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another process take over the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4_096)
}

/// Raises the limit on open files, often 256 or 1,024, and keeps clients from using up those that
/// the database needs.
fn room_for_clients(config: &Config) -> usize {
    let reserved = 64 + connections::OVERFLOW as u64 + 3 * u64::from(config.connections);
    let wanted = u64::from(config.max_clients);
    let files = rlimit::increase_nofile_limit(wanted + reserved).unwrap_or(wanted + reserved);
    let room = files.saturating_sub(reserved).clamp(1, wanted.max(1));
    if room < wanted {
        tracing::warn!("the limit of {files} open files leaves room for only {room} clients");
    }
    room as usize
}
