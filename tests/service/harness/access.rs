//! Tokens, and talking to a server below the level of an HTTP client.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use super::{Client, Database, succeeds};

impl Database {
    /// The secret that `asktell token create` prints for these options.
    pub fn token(&self, options: &[&str]) -> String {
        succeeds(self.command().args(["token", "create"]).args(options)).trim().to_owned()
    }
}

impl Client {
    pub fn bearing(&self, token: &str) -> Self {
        self.with("Authorization", &format!("Bearer {token}"))
    }

    /// A new connection on which `text` has been sent.
    pub fn open(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// All that comes back for `text`, until the server hangs up.
    pub fn exchange(&self, text: &str) -> String {
        std::io::read_to_string(self.open(text)).unwrap()
    }
}
