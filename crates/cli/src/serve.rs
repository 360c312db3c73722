//! `asktell serve`.

use std::io::IsTerminal;
use std::net::{SocketAddr, ToSocketAddrs};

use asktell_server::{Config, Server};
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on. Any but loopback needs a token, such as ASKTELL_TOKEN.
    #[arg(long, env = "ASKTELL_LISTEN", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// postgres://USER:PASSWORD@HOST/NAME, or sqlite://PATH.
    #[arg(long, value_name = "URL", env = "ASKTELL_DATABASE_URL", hide_env_values = true)]
    #[arg(default_value = Config::DEFAULT_DATABASE)]
    database: String,
    /// The most connections to hold to the database.
    #[arg(long, env = "ASKTELL_CONNECTIONS", default_value_t = Config::DEFAULT_CONNECTIONS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    connections: u32,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "expected HOST:PORT, such as 127.0.0.1:8080".to_owned())
}

#[tokio::main]
pub async fn run(options: Options) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_env("ASKTELL_LOG").unwrap_or_else(|_| "info,sqlx=warn".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    log.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).init();

    let Options { listen, database, connections } = options;
    // Never an option: other users of the machine can read a command line.
    let token = std::env::var("ASKTELL_TOKEN").ok();
    let server = Server::bind(Config { listen, database, connections, token }).await?;
    let stop = stop_signal()?;
    tracing::info!("storing studies in {}", server.database());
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
