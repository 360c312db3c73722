//! Where a command finds its studies: on a server, or in a database that it serves to itself.

use std::time::Duration;

use anyhow::Context;
use asktell_server::{Config, Server};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::client::{Client, secret};

/// Variables that hold credentials.
pub const SECRETS: [&str; 2] = ["ASKTELL_TOKEN", "ASKTELL_DATABASE_URL"];

// The variables are read by hand, so that either option overrides both of them.
#[derive(clap::Args)]
#[command(next_help_heading = "Where the studies are")]
pub struct Target {
    /// A server, whose token is read from ASKTELL_TOKEN [env: ASKTELL_URL]
    #[arg(long, value_hint = clap::ValueHint::Url)]
    url: Option<String>,
    /// A database to use with no server: postgres://… or sqlite://PATH
    /// [env: ASKTELL_DATABASE_URL] [default: sqlite://asktell.db]
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    database: Option<String>,
}

#[derive(PartialEq)]
pub enum Purpose {
    /// A missing SQLite file is an error, and is not created.
    Read,
    Write,
}

pub struct Connection {
    pub client: Client,
    /// The server or the database, with no password.
    pub place: String,
    _embedded: Option<Embedded>,
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Target {
    pub fn connect(self, purpose: Purpose) -> anyhow::Result<Connection> {
        let url = self.url.or_else(|| variable("ASKTELL_URL")).filter(|_| self.database.is_none());
        if let Some(url) = url {
            let client = Client::new(&url, variable("ASKTELL_TOKEN"))?;
            return Ok(Connection { client, place: url, _embedded: None });
        }
        let database = self.database.or_else(|| variable("ASKTELL_DATABASE_URL"));
        let database = database.unwrap_or_else(|| Config::DEFAULT_DATABASE.to_owned());
        if purpose == Purpose::Read {
            require_file(&database, "name one with --database, or a server with --url")?;
        }
        embed(database)
    }
}

/// In the wrong folder, a command would otherwise leave a new SQLite file and report it empty.
pub fn require_file(database: &str, advice: &str) -> anyhow::Result<()> {
    let missing =
        database.strip_prefix("sqlite://").filter(|path| !std::path::Path::new(path).exists());
    missing.map_or(Ok(()), |path| anyhow::bail!("there is no database {path:?}; {advice}"))
}

/// The server gets a token that never leaves this process, so it needs none of the database's own.
fn embed(database: String) -> anyhow::Result<Connection> {
    let runtime = Runtime::new().context("cannot start the embedded server")?;
    let token = secret();
    let config = Config { token: Some(token.clone()), ..Config::embedded(database) };
    let server = runtime.block_on(Server::bind(config))?;
    let client = Client::new(&format!("http://{}", server.address()), Some(token))?;
    let place = server.database().to_owned();
    let (stop, stopped) = oneshot::channel();
    let task = runtime.spawn(server.run(async {
        let _ = stopped.await;
    }));
    Ok(Connection { client, place, _embedded: Some(Embedded(Some((runtime, stop, task)))) })
}

/// Dropping it stops the server and closes the database.
struct Embedded(Option<(Runtime, oneshot::Sender<()>, JoinHandle<std::io::Result<()>>)>);

impl Drop for Embedded {
    fn drop(&mut self) {
        let Some((runtime, stop, task)) = self.0.take() else { return };
        drop(stop);
        // Whatever was answered is durable, so a fit that nobody waits for may be left.
        let _ =
            runtime.block_on(async { tokio::time::timeout(Duration::from_secs(1), task).await });
        runtime.shutdown_background();
    }
}
