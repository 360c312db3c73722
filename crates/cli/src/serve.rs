//! `asktell serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use asktell_server::{Config, Server};

use crate::log;

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on. Any but loopback needs a token, such as ASKTELL_TOKEN.
    #[arg(long, env = "ASKTELL_LISTEN", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// postgres://USER:PASSWORD@HOST/NAME, or sqlite://PATH.
    #[arg(long, value_name = "URL", env = "ASKTELL_DATABASE_URL", hide_env_values = true)]
    #[arg(default_value = Config::DEFAULT_DATABASE)]
    database: String,
    /// The size of the pool of database connections. One more reads the tokens.
    #[arg(long, env = "ASKTELL_CONNECTIONS", default_value_t = Config::DEFAULT_CONNECTIONS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    connections: u32,
    /// The most connections from clients. Any more get a 503.
    #[arg(long, env = "ASKTELL_MAX_CLIENTS", default_value_t = Config::DEFAULT_MAX_CLIENTS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_clients: u32,
    /// How long a client may be silent, between requests or in the middle of one.
    #[arg(long, value_name = "SECONDS", env = "ASKTELL_CLIENT_TIMEOUT")]
    #[arg(default_value_t = Config::DEFAULT_CLIENT_TIMEOUT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    client_timeout: u64,
    /// The form of each line of the log. ASKTELL_LOG chooses what is logged.
    #[arg(long, value_name = "FORMAT", env = "ASKTELL_LOG_FORMAT", default_value = "text")]
    log_format: log::Format,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "expected HOST:PORT, such as 127.0.0.1:8080".to_owned())
}

#[tokio::main]
pub async fn run(options: Options) -> anyhow::Result<()> {
    log::start(options.log_format)?;
    let server = Server::bind(Config {
        listen: options.listen,
        database: options.database,
        connections: options.connections,
        // Never an option: other users of the machine can read a command line.
        token: std::env::var_os("ASKTELL_TOKEN").map(|token| token.to_string_lossy().into_owned()),
        max_clients: options.max_clients,
        client_timeout: Duration::from_secs(options.client_timeout),
    })
    .await?;
    let stop = stop_signal()?;
    tracing::info!("storing studies in {}", server.database());
    if !server.needs_token() {
        tracing::info!(
            "no token is set up, so only this user's programs on this machine are served"
        );
    }
    tracing::info!("listening on http://{}", server.address());
    server
        .run(async {
            stop.await;
            tracing::info!("finishing the requests in hand, then stopping");
        })
        .await?;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
