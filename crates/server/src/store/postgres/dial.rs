//! Opening a connection to PostgreSQL, up to the point where the login begins.

use std::net::IpAddr;
use std::sync::Arc;

use sqlx::postgres::PgConnectOptions;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::settings::Settings;
use super::tls::{Mode, Tls};
use crate::store::Failure;

/// The protocol's `SSLRequest`: its length, and a code.
const TLS_REQUEST: u64 = 8 << 32 | 80_877_103;

pub trait Wire: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Wire for T {}

#[derive(Clone)]
pub struct Destination {
    /// A name, an address, or the folder of a Unix socket.
    pub host: String,
    pub port: u16,
    /// Where to find `host` without looking it up.
    address: Option<IpAddr>,
    pub tls: Arc<Tls>,
}

impl Destination {
    pub fn new(settings: &Settings, login: &PgConnectOptions) -> Result<Self, Failure> {
        let host = match login.get_socket() {
            Some(folder) => folder.display().to_string(),
            None => login.get_host().trim_matches(['[', ']']).to_owned(),
        };
        let tls = Arc::new(Tls::new(settings, host.starts_with('/'))?);
        Ok(Self { host, port: login.get_port(), address: settings.parsed("hostaddr")?, tls })
    }

    pub async fn dial(&self) -> Result<Box<dyn Wire>, Failure> {
        #[cfg(unix)]
        if self.host.starts_with('/') {
            let socket = format!("{}/.s.PGSQL.{}", self.host, self.port);
            return Ok(Box::new(tokio::net::UnixStream::connect(socket).await?));
        }
        let mut stream = match self.address {
            Some(address) => TcpStream::connect((address, self.port)).await?,
            None => TcpStream::connect((self.host.as_str(), self.port)).await?,
        };
        stream.set_nodelay(true)?;
        if self.tls.mode == Mode::Disable {
            return Ok(Box::new(stream));
        }
        stream.write_u64(TLS_REQUEST).await?;
        // One byte and no more, so that nothing sent in plain text can pass for encrypted.
        match stream.read_u8().await? {
            b'S' => {}
            b'N' if self.tls.mode == Mode::Prefer => return Ok(Box::new(stream)),
            _ => return Err("the server does not offer TLS, which sslmode demands".into()),
        }
        let tls = self.tls.clone();
        let config = tokio::task::spawn_blocking(move || tls.config()).await??;
        let connector = TlsConnector::from(Arc::new(config));
        match connector.connect(self.host.clone().try_into()?, stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => Err(format!("TLS failed under {}: {error}", self.tls.demands()).into()),
        }
    }
}
