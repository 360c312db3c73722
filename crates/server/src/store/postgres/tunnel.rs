//! Carries sqlx's connections where it cannot make them itself.
//!
//! sqlx takes neither a socket nor a TLS configuration from outside, and its `Any` driver always sends
//! `extra_float_digits`, which PgBouncer refuses by default. So it connects to a loopback port of this
//! process, which dials the server, passes on the startup message without that, and then copies bytes.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;
use sqlx::postgres::PgConnectOptions;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::SILENCE;
use super::dial::{Destination, Wire};
use super::settings::Settings;
use crate::access::Digest;
use crate::store::Failure;

pub const NEEDLESS_PARAMETER: &str = "extra_float_digits";
/// Carries the tunnel's secret, since other users of the machine can reach the port too.
const PASS: &str = "application_name";
/// PostgreSQL's own limit.
const LONGEST_STARTUP: usize = 10_000;

/// Closes, with all its connections, when it is dropped.
pub struct Tunnel {
    _task: JoinSet<()>,
}

struct Passage {
    destination: Destination,
    secret: Digest,
    application_name: String,
}

impl Tunnel {
    /// Also gives the options that lead through it.
    pub async fn open(
        destination: Destination,
        settings: &Settings,
        login: &PgConnectOptions,
    ) -> Result<(Self, AnyConnectOptions), Failure> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let secret = format!("{:032x}", rand::random::<u128>());
        // Only this shows the password that sqlx found, perhaps in `.pgpass` under the real host.
        let mut url = login.clone().username("any").socket("/").to_url_lossy();
        let password = url.password().unwrap_or_default().to_owned();
        url = format!("postgres://{}", listener.local_addr()?).parse()?;
        url.set_query(Some(&format!("hostaddr=127.0.0.1&sslmode=disable&password={password}")));
        url.query_pairs_mut()
            .append_pair("user", login.get_username())
            .append_pair("dbname", login.get_database().unwrap_or(login.get_username()))
            .append_pair(PASS, &secret)
            .extend_pairs(settings.of_the_session());
        let application_name = login.get_application_name().unwrap_or_default().to_owned();
        let passage =
            Passage { destination, secret: Digest::of(secret.as_bytes()), application_name };
        let mut _task = JoinSet::new();
        _task.spawn(Arc::new(passage).accept_all(listener));
        Ok((Self { _task }, AnyConnectOptions::from_url(&url)?.disable_statement_logging()))
    }
}

impl Passage {
    async fn accept_all(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((near, _)) => drop(connections.spawn(self.clone().carry(near))),
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    /// sqlx learns of a failure here from its own end of the connection.
    async fn carry(self: Arc<Self>, mut near: TcpStream) -> Result<(), Failure> {
        near.set_nodelay(true)?;
        let startup = timeout(Duration::from_secs(5), self.read_startup(&mut near)).await??;
        let far = match timeout(SILENCE, self.destination.dial()).await? {
            Ok(far) => far,
            Err(error) => return Ok(near.write_all(&error_response(&error)).await?),
        };
        Ok(join(near, far, &startup).await?)
    }

    /// The startup message as the server should get it.
    async fn read_startup(&self, near: &mut TcpStream) -> Result<Vec<u8>, Failure> {
        let (length, version) = (near.read_u32().await? as usize, near.read_u32().await?);
        let mut parameters = vec![0; length.clamp(8, LONGEST_STARTUP) - 8];
        near.read_exact(&mut parameters).await?;
        let words: Vec<_> = str::from_utf8(&parameters)?.split('\0').collect();
        let (mut body, mut admitted) = (version.to_be_bytes().to_vec(), false);
        for &[name, mut value] in words.as_chunks().0 {
            if name == PASS {
                admitted = Digest::of(value.as_bytes()) == self.secret;
                value = &self.application_name;
            }
            if !value.is_empty() && name != NEEDLESS_PARAMETER {
                body.extend(format!("{name}\0{value}\0").bytes());
            }
        }
        body.push(0);
        if admitted { Ok(with_length(&body)) } else { Err("not this process".into()) }
    }
}

/// Ends with either direction, since a server that has gone silent never ends its own.
async fn join(mut near: TcpStream, mut far: Box<dyn Wire>, startup: &[u8]) -> io::Result<()> {
    let ((from_near, mut to_near), (mut from_far, mut to_far)) =
        (near.split(), io::split(&mut far));
    let mut from_near = startup.chain(from_near);
    tokio::select! {
        copied = io::copy(&mut from_near, &mut to_far) => copied?,
        copied = io::copy(&mut from_far, &mut to_near) => copied?,
    };
    Ok(())
}

/// 08001 is "unable to establish a connection".
fn error_response(error: &Failure) -> Vec<u8> {
    let fields = format!("SFATAL\0VFATAL\0C08001\0M{error}\0\0");
    [&b"E"[..], &with_length(fields.as_bytes())].concat()
}

fn with_length(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body].concat()
}
