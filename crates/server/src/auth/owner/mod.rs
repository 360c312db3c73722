//! Which user of this machine is at the other end of a loopback connection.

#[cfg(unix)]
mod listings;
#[cfg(target_os = "linux")]
mod netlink;

use std::io;
use std::net::{IpAddr, SocketAddr};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

/// Attached to each request that comes from a program of the user who started the service.
#[derive(Clone, Copy)]
pub struct FromOwner;

/// The addresses of a connection, with IPv4 as such even where a socket maps it into IPv6.
#[derive(Clone, Copy, PartialEq)]
struct Ends {
    client: SocketAddr,
    server: SocketAddr,
}

impl Ends {
    fn new(client: SocketAddr, server: SocketAddr) -> Self {
        let plain = |end: SocketAddr| SocketAddr::new(end.ip().to_canonical(), end.port());
        Self { client: plain(client), server: plain(server) }
    }
}

#[derive(Clone, Copy)]
struct Lookup {
    /// The user whose program holds the client's socket. `None` if none does any more.
    find: fn(Ends) -> io::Result<Option<u32>>,
    /// Whether it goes through all sockets of the machine.
    is_slow: bool,
}

/// The best first. Some sandboxes have no netlink, and only Linux has `/proc/net`.
const LOOKUPS: &[Lookup] = &[
    #[cfg(target_os = "linux")]
    Lookup { find: netlink::find, is_slow: false },
    #[cfg(target_os = "linux")]
    Lookup { find: listings::in_proc, is_slow: true },
    #[cfg(unix)]
    Lookup { find: listings::in_lsof, is_slow: true },
];

/// The user who started the service, and a way to know their connections.
#[derive(Clone, Copy)]
pub struct Owner {
    user: u32,
    lookup: Lookup,
}

impl Owner {
    /// Tries each lookup on a connection of this process. `None` if this system has none that works.
    pub async fn discover(address: IpAddr) -> io::Result<Option<Self>> {
        let listener = TcpListener::bind((address, 0)).await?;
        let _client = TcpStream::connect(listener.local_addr()?).await?;
        let (stream, _) = listener.accept().await?;
        for owner in Self::candidates() {
            if owner.opened(&stream).await {
                return Ok(Some(owner));
            }
        }
        Ok(None)
    }

    fn candidates() -> impl Iterator<Item = Self> {
        #[cfg(unix)]
        let user = Some(rustix::process::geteuid().as_raw());
        #[cfg(not(unix))]
        let user = None;
        LOOKUPS.iter().filter_map(move |&lookup| Some(Self { user: user?, lookup }))
    }

    /// False in any doubt.
    pub async fn opened(self, stream: &TcpStream) -> bool {
        let user = self.user_behind(stream).await;
        let user =
            user.inspect_err(|error| tracing::debug!(%error, "a connection has no known user"));
        // Once a connection has been reset, somebody else's may have its addresses.
        user.is_ok_and(|user| user == Some(self.user)) && stream.peer_addr().is_ok()
    }

    async fn user_behind(self, stream: &TcpStream) -> io::Result<Option<u32>> {
        static SLOW_LOOKUPS: Semaphore = Semaphore::const_new(4);
        let (ends, find) = (Ends::new(stream.peer_addr()?, stream.local_addr()?), self.lookup.find);
        if !self.lookup.is_slow {
            return find(ends);
        }
        let _turn = SLOW_LOOKUPS.acquire().await;
        tokio::task::spawn_blocking(move || find(ends)).await?
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// The service's tests reach only the first lookup that works.
    #[tokio::test]
    async fn every_lookup_knows_an_open_socket_and_no_closed_one() {
        let mapped = "[::ffff:127.0.0.1]";
        let ways = [["127.0.0.1"; 2], ["[::1]"; 2], ["127.0.0.1", mapped], [mapped, "127.0.0.1"]];
        for (index, owner) in Owner::candidates().enumerate() {
            for [server, client] in ways {
                let listener = TcpListener::bind(format!("{server}:0")).await.unwrap();
                let address = format!("{client}:{}", listener.local_addr().unwrap().port());
                let mut near = TcpStream::connect(&address).await.unwrap();
                let (mut far, _) = listener.accept().await.unwrap();
                assert!(owner.opened(&far).await, "lookup {index}, {address}");
                assert!(!Owner { user: owner.user + 1, ..owner }.opened(&far).await);
                near.shutdown().await.unwrap();
                assert_eq!(far.read(&mut [0]).await.unwrap(), 0);
                assert!(owner.opened(&far).await, "lookup {index}, {address}, half closed");
                // Linux lists what is left of a closed socket under root.
                drop(near);
                assert!(
                    !Owner { user: 0, ..owner }.opened(&far).await,
                    "lookup {index}, {address}"
                );
            }
        }
    }
}
