//! How long the service waits for a slow client.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep};

use crate::limits;

/// The waiting that a client is still allowed. Waiting spends it and each byte earns some back, so
/// it runs out both in one long silence and in an endless trickle.
pub struct Patience {
    full: Duration,
    left: Duration,
}

impl Patience {
    pub fn new(full: Duration) -> Self {
        Self { full, left: full }
    }

    pub fn left(&self) -> Duration {
        self.left
    }

    pub fn note(&mut self, waited: Duration, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / limits::SLOWEST_CLIENT as f64);
        self.left = (self.left.saturating_sub(waited) + earned).min(self.full);
    }
}

/// A stream whose writes fail once the client has been too slow to read.
pub struct Impatient<'a> {
    stream: &'a mut TcpStream,
    patience: Patience,
    /// Since when a write has been blocked, and the alarm for it.
    blocked: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl<'a> Impatient<'a> {
    pub fn new(stream: &'a mut TcpStream, timeout: Duration) -> Self {
        Self { stream, patience: Patience::new(timeout), blocked: None }
    }
}

impl AsyncRead for Impatient<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Impatient<'_> {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, patience, blocked } = &mut *self;
        if let Poll::Ready(written) =
            Pin::new(&mut **stream).poll_write_vectored(context, slices)?
        {
            let waited = blocked.take().map_or(Duration::ZERO, |(since, _)| since.elapsed());
            patience.note(waited, written);
            return Poll::Ready(Ok(written));
        }
        let (_, alarm) = blocked
            .get_or_insert_with(|| (Instant::now(), Box::pin(tokio::time::sleep(patience.left()))));
        ready!(alarm.as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_shutdown(context)
    }
}
