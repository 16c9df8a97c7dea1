//! Listening sockets, and handing each connection to a worker.

use std::fs;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use engine::Settings;
use runtime::Runtime;
use tokio::net::{TcpListener, TcpSocket, UnixListener};
use tokio::sync::watch;
use types::{Error, Result, bail, error};

use crate::startup::{self, Socket};
use crate::{Server, conversation};

const BACKLOG: u32 = 4096;

pub struct Listeners {
    tcp: Vec<TcpListener>,
    unix: Vec<SocketFile>,
    port: u16,
}

struct SocketFile {
    listener: UnixListener,
    path: PathBuf,
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

impl Listeners {
    pub fn bind(settings: &Settings) -> Result<Self> {
        let permissions = settings.operations.socket_permissions;
        let mut listeners = Self { tcp: Vec::new(), unix: Vec::new(), port: settings.port };
        for host in items(&settings.listen_addresses) {
            listeners.bind_host(host).map_err(|cause| unavailable(format!("{host}:{}", settings.port), &cause))?;
        }
        for directory in items(&settings.unix_socket_directories) {
            let path = std::path::absolute(directory)?.join(format!(".s.PGSQL.{}", listeners.port));
            listeners.unix.push(bind_file(&path, permissions).map_err(|cause| unavailable(path.display(), &cause))?);
        }
        if listeners.tcp.is_empty() && listeners.unix.is_empty() {
            bail!(CONFIG_FILE_ERROR, "there is nowhere to listen: give an address or a socket directory");
        }
        Ok(listeners)
    }

    /// Only a Unix socket, which only this user may open.
    pub fn private(directory: &Path, port: u16) -> Result<Self> {
        let path = directory.join(format!(".s.PGSQL.{port}"));
        let file = bind_file(&path, 0o700).map_err(|cause| unavailable(path.display(), &cause))?;
        Ok(Self { tcp: Vec::new(), unix: vec![file], port })
    }

    /// Whether other machines may be able to connect.
    pub fn is_exposed(&self) -> bool {
        self.tcp.iter().any(|listener| !listener.local_addr().is_ok_and(|address| address.ip().is_loopback()))
    }

    /// One address is enough: a name may also stand for an IPv6 address that this machine lacks.
    fn bind_host(&mut self, host: &str) -> io::Result<()> {
        let mut addresses: Vec<IpAddr> = match host {
            "*" => vec![Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()],
            _ => (host, 0).to_socket_addrs()?.map(|address| address.ip()).collect(),
        };
        addresses.sort();
        addresses.dedup();
        let (bound_before, mut failure) = (self.tcp.len(), None);
        for address in addresses {
            match bind_address(SocketAddr::new(address, self.port)) {
                Ok(listener) => {
                    self.port = listener.local_addr()?.port();
                    self.tcp.push(listener);
                }
                Err(cause) if cause.kind() == ErrorKind::AddrInUse => return Err(cause),
                Err(cause) => failure = Some(cause),
            }
        }
        failure.filter(|_| self.tcp.len() == bound_before).map_or(Ok(()), Err)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn socket_directory(&self) -> Option<&Path> {
        self.unix.first()?.path.parent()
    }

    /// An address that a client on this machine can use.
    pub fn tcp_address(&self) -> Option<String> {
        let address = self.tcp.first()?.local_addr().ok()?.ip();
        Some(if address.is_unspecified() { "localhost".into() } else { address.to_string() })
    }

    /// Serves until `stop`, and then until every connection has ended.
    pub async fn serve<R>(self, server: &Arc<Server>, workers: &Runtime, stop: impl Future<Output = R>) -> R {
        // Each connection holds a receiver, so a worker's load is its count of them.
        let stopping: Vec<_> = (0..workers.workers()).map(|_| watch::Sender::new(false)).collect();
        let accept = async {
            let mut turn = 0;
            loop {
                turn += 1;
                match std::future::poll_fn(|task| self.poll_accept(task, turn)).await {
                    Ok(socket) => {
                        let worker = (0..stopping.len()).min_by_key(|&worker| stopping[worker].receiver_count());
                        let worker = worker.unwrap_or_default();
                        let (server, stopping) = (server.clone(), stopping[worker].subscribe());
                        workers.spawn_on(worker, move || serve_client(socket, server, stopping));
                    }
                    Err(cause) => {
                        tracing::warn!("could not accept a connection: {cause}");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        let outcome = tokio::select! {
            never = accept => never,
            outcome = stop => outcome,
        };
        drop(self);
        server.cluster.end_connections();
        for worker in &stopping {
            worker.send_replace(true);
        }
        for worker in &stopping {
            worker.closed().await;
        }
        outcome
    }

    /// Starts from a different listener on each turn, so that none starves the others.
    fn poll_accept(&self, task: &mut Context<'_>, turn: usize) -> Poll<io::Result<Socket>> {
        let count = self.tcp.len() + self.unix.len();
        let mut poll = |index: usize| match self.tcp.get(index) {
            Some(listener) => listener.poll_accept(task).map(|accepted| accepted?.0.into_std().map(Socket::Tcp)),
            None => {
                let listener = &self.unix[index - self.tcp.len()].listener;
                listener.poll_accept(task).map(|accepted| accepted?.0.into_std().map(Socket::Unix))
            }
        };
        (0..count).map(|index| poll((turn + index) % count)).find(Poll::is_ready).unwrap_or(Poll::Pending)
    }
}

async fn serve_client(socket: Socket, server: Arc<Server>, mut stopping: watch::Receiver<bool>) {
    // Boxed, so that an established connection does not keep room for its handshake.
    let admitted = tokio::select! {
        admitted = Box::pin(startup::admit(socket, &server)) => admitted,
        _ = stopping.wait_for(|&stop| stop) => None,
    };
    if let Some((wire, connection)) = admitted {
        conversation::run(wire, connection).await;
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn bind_address(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    let options = socket2::SockRef::from(&socket);
    if address.is_ipv6() {
        options.set_only_v6(true)?;
    }
    // Accepted sockets inherit this, so a client that vanishes does not hold its locks for ever.
    options.set_keepalive(true)?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn bind_file(path: &Path, permissions: u32) -> io::Result<SocketFile> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
    let is_refused = |cause: io::Error| cause.kind() == ErrorKind::ConnectionRefused;
    if is_socket && std::os::unix::net::UnixStream::connect(path).is_err_and(is_refused) {
        // A server that was killed left it behind.
        fs::remove_file(path)?;
    }
    let file = SocketFile { listener: UnixListener::bind(path)?, path: path.to_owned() };
    fs::set_permissions(path, fs::Permissions::from_mode(permissions))?;
    Ok(file)
}

fn unavailable(place: impl std::fmt::Display, cause: &io::Error) -> Error {
    let error = error!(IO_ERROR, "could not listen on {place}: {cause}");
    match cause.kind() {
        ErrorKind::AddrInUse => error.hint("Another server has this port. Choose a different one with -p."),
        _ => error,
    }
}
