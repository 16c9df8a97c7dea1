//! A client's socket with its buffers. Every wait for the client can be abandoned without losing a byte.

mod client;
mod incoming;
mod outgoing;

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::BytesMut;
use pgwire::tokio::server::MaybeTls;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use types::{Error, Result, Severity, error};

pub use incoming::Frame;
pub use outgoing::Outgoing;

/// What each buffer holds on to while the connection is idle.
const IDLE_BUFFER_BYTES: usize = 1024;
const LARGEST_READ: usize = 256 << 10;
/// How much input is taken from a client that is not reading its answers. A client that writes a whole pipeline before
/// it reads would otherwise wait for us while we wait for it.
const READ_AHEAD_BYTES: usize = 32 << 20;
/// How long a client that is being dropped has to take its last message.
const FAREWELL: Duration = Duration::from_secs(1);

pub struct Wire {
    stream: MaybeTls,
    input: BytesMut,
    /// Grows while reads fill the buffer.
    read_size: usize,
    input_ended: bool,
    pub out: Outgoing,
}

impl Wire {
    pub fn new(stream: MaybeTls, already_read: &[u8]) -> Self {
        let (input, out) = (already_read.into(), Outgoing::default());
        Self { stream, input, read_size: IDLE_BUFFER_BYTES, input_ended: false, out }
    }

    pub fn tls(&self) -> Option<&rustls::ServerConnection> {
        if let MaybeTls::Tls(tls) = &self.stream { Some(tls.get_ref().1) } else { None }
    }

    fn tcp(&self) -> Option<&tokio::net::TcpStream> {
        match &self.stream {
            MaybeTls::Plain(socket) => Some(socket),
            MaybeTls::Tls(tls) => Some(tls.get_ref().0),
            _ => None,
        }
    }

    /// The client's and the server's, unless it is a Unix socket.
    pub fn addresses(&self) -> Result<Option<[SocketAddr; 2]>> {
        let both = |socket: &tokio::net::TcpStream| Ok([socket.peer_addr()?, socket.local_addr()?]);
        self.tcp().map(both).transpose().map_err(|cause| lost(&cause))
    }

    /// Has the kernel end the connection of a client that has vanished, as soon as the settings ask.
    pub fn watch_peer(&self, settings: &engine::Settings) -> Result<()> {
        let (Some(socket), asked) = (self.tcp().map(socket2::SockRef::from), &settings.operations) else {
            return Ok(());
        };
        if asked.keepalive_idle.or(asked.keepalive_interval).is_some() || asked.keepalive_count.is_some() {
            let mut probes = socket2::TcpKeepalive::new();
            probes = asked.keepalive_idle.into_iter().fold(probes, socket2::TcpKeepalive::with_time);
            probes = asked.keepalive_interval.into_iter().fold(probes, socket2::TcpKeepalive::with_interval);
            probes = asked.keepalive_count.into_iter().fold(probes, socket2::TcpKeepalive::with_retries);
            socket.set_tcp_keepalive(&probes)?;
        }
        Ok(asked.tcp_user_timeout.map_or(Ok(()), |timeout| socket.set_tcp_user_timeout(Some(timeout)))?)
    }

    /// The user that the kernel says a client on a Unix socket runs as.
    pub fn peer_user(&self) -> Option<libc::uid_t> {
        if let MaybeTls::Unix(socket) = &self.stream { socket.peer_cred().ok().map(|peer| peer.uid()) } else { None }
    }

    /// The buffer grows with what arrives, never with what a header announces.
    fn poll_fill(&mut self, task: &mut Context<'_>) -> Poll<Result<()>> {
        if !self.input_ended {
            self.input.reserve(self.read_size);
            let room = self.input.capacity() - self.input.len();
            match ready!(pin!(self.stream.read_buf(&mut self.input)).poll(task)) {
                Ok(0) | Err(_) => self.input_ended = true,
                Ok(count) if count == room => self.read_size = (self.read_size * 4).min(LARGEST_READ),
                Ok(_) => {}
            }
        }
        Poll::Ready(if self.input_ended { Err(lost(&io::ErrorKind::UnexpectedEof.into())) } else { Ok(()) })
    }

    async fn fill(&mut self) -> Result<()> {
        std::future::poll_fn(|task| self.poll_fill(task)).await
    }

    fn poll_flush(&mut self, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.out.unsent().is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(task, self.out.unsent()))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.out.advance(count),
            }
        }
        Pin::new(&mut self.stream).poll_flush(task)
    }

    /// Under load, sends what it can along with other clients' replies. It is brief, and must not be abandoned.
    pub async fn send_with_others(&mut self) {
        let socket = match &self.stream {
            MaybeTls::Plain(socket) => socket.as_fd(),
            MaybeTls::Unix(socket) => socket.as_fd(),
            _ => return,
        };
        let count = runtime::send_with_others(socket, self.out.unsent()).await;
        self.out.advance(count);
    }

    pub async fn flush(&mut self) -> Result<()> {
        std::future::poll_fn(|task| {
            let flushed = self.poll_flush(task).map_err(|cause| lost(&cause));
            if flushed.is_pending() {
                while self.input.len() < READ_AHEAD_BYTES && matches!(self.poll_fill(task), Poll::Ready(Ok(()))) {}
            }
            flushed
        })
        .await
    }

    /// Gives back the memory that a large exchange took.
    fn shrink(&mut self) {
        if self.input.is_empty() && self.read_size > IDLE_BUFFER_BYTES {
            self.input = BytesMut::new();
            self.read_size = IDLE_BUFFER_BYTES;
        }
        self.out.shrink();
    }

    pub async fn close(mut self) {
        let farewell = async {
            if self.flush().await.is_ok() {
                _ = self.stream.shutdown().await;
            }
        };
        _ = tokio::time::timeout(FAREWELL, farewell).await;
    }
}

fn lost(cause: &io::Error) -> Error {
    error!(CONNECTION_FAILURE, "connection to client lost: {cause}").severity(Severity::Fatal)
}

pub fn violation(cause: impl std::fmt::Display) -> Error {
    error!(PROTOCOL_VIOLATION, "invalid message format: {cause}")
}
