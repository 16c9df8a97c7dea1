//! The Prometheus endpoint: one page over HTTP, with no authentication.

use std::sync::Arc;
use std::time::Duration;

use engine::Cluster;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use types::{Result, error};

const REQUEST_BYTES: u64 = 8192;
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_CLIENTS: usize = 32;

pub async fn bind(address: &str) -> Result<Option<TcpListener>> {
    if address.is_empty() {
        return Ok(None);
    }
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        error!(IO_ERROR, "could not serve metrics on {address}: {cause}").hint("Give metrics_address as HOST:PORT.")
    })?;
    tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
    Ok(Some(listener))
}

pub async fn serve(listener: TcpListener, cluster: Arc<Cluster>) {
    let mut clients = JoinSet::new();
    loop {
        let accepted = listener.accept().await;
        while clients.try_join_next().is_some() {}
        match accepted {
            Ok((socket, _)) if clients.len() < MOST_CLIENTS => {
                clients.spawn(tokio::time::timeout(PATIENCE, answer(socket, cluster.clone())));
            }
            Ok(_) => {}
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(mut socket: TcpStream, cluster: Arc<Cluster>) -> std::io::Result<()> {
    let mut lines = BufReader::new((&mut socket).take(REQUEST_BYTES)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let (status, body) = match request.split([' ', '?']).collect::<Vec<_>>()[..] {
        ["GET", "/metrics", ..] => ("200 OK", tokio::task::spawn_blocking(move || cluster.metrics()).await?),
        _ => ("404 Not Found", "The metrics are at /metrics.\n".into()),
    };
    let headers =
        format!("Content-Type: text/plain; version=0.0.4\r\nContent-Length: {}\r\nConnection: close", body.len());
    socket.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes()).await?;
    socket.shutdown().await
}
