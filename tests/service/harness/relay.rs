//! A TCP relay that loses or holds up what comes back, as a bad network does.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

pub trait Network: Send + Sync + 'static {
    /// Where a new connection goes. `None` drops it.
    fn connect(&self) -> Option<TcpStream>;

    /// Whether to pass on the next bytes that have come back, or else to hang up. It may take its time.
    fn delivers(&self) -> bool;
}

/// Listens on a free port until the tests end.
pub fn relay(network: Arc<impl Network>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let network = network.clone();
            std::thread::spawn(move || {
                let Some(far) = network.connect() else { return };
                std::thread::scope(|scope| {
                    scope.spawn(|| copy(&near, &far, || true));
                    copy(&far, &near, || network.delivers());
                });
            });
        }
    });
    address
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, delivers: impl Fn() -> bool) {
    let _ = to.set_nodelay(true);
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if !delivers() || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
