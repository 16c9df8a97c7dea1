//! From an accepted socket to a connection that is ready for queries.

use std::collections::BTreeMap;
use std::io;

use bytes::{Buf, BytesMut};
use engine::{Connection, Login};
use pgwire::messages::cancel::CancelRequest;
use pgwire::messages::startup::{
    Authentication, BackendKeyData, GssEncRequest, NegotiateProtocolVersion, SecretKey, SslRequest, Startup,
};
use pgwire::messages::{DecodeContext, Message};
use pgwire::tokio::server::{MaybeTls, negotiate_tls};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::{Instant, timeout_at};
use types::{Error, Result, Severity, SqlState, bail, error};

use crate::authentication::{authenticate, proven_name, random};
use crate::wire::{Wire, violation};
use crate::{Gate, Server, tls};

const NEWEST_MINOR_VERSION: u16 = 2;

/// Not yet tied to a worker.
pub enum Socket {
    Tcp(std::net::TcpStream),
    Unix(std::os::unix::net::UnixStream),
}

pub async fn admit(socket: Socket, server: &Server) -> Option<(Wire, Connection)> {
    // Past the limit a client is dropped, since not even a refusal can be sent before it has spoken.
    let _turn = server.handshakes.try_acquire().ok()?;
    let (gate, settings) = (server.gate(), server.cluster.current_settings());
    let deadline = Instant::now() + settings.authentication_timeout;
    let mut wire = timeout_at(deadline, secure(socket, &gate)).await.ok()?.unwrap_or_else(|cause| {
        tracing::info!("could not accept a TLS connection: {cause}");
        None
    })?;
    match timeout_at(deadline, log_in(&mut wire, server, &gate, settings.operations.log_connections)).await.ok()? {
        Ok(connection) => Some((wire, connection?)),
        // Health checks connect and leave.
        Err(error) if error.state == SqlState::CONNECTION_FAILURE => None,
        Err(error) => {
            let client = wire.addresses().ok().flatten().map(|[client, _]| client.to_string());
            tracing::warn!(client, reason = error.message, "connection refused");
            wire.out.report(&error.severity(Severity::Fatal));
            wire.close().await;
            None
        }
    }
}

async fn secure(socket: Socket, gate: &Gate) -> io::Result<Option<Wire>> {
    Ok(match socket {
        Socket::Unix(socket) => Some(Wire::new(MaybeTls::Unix(UnixStream::from_std(socket)?), &[])),
        Socket::Tcp(socket) => {
            let framed =
                negotiate_tls::<()>(TcpStream::from_std(socket)?, gate.tls.as_ref().map(|tls| tls.acceptor.clone()))
                    .await?;
            framed.map(|framed| framed.into_parts()).map(|parts| Wire::new(parts.io, &parts.read_buf))
        }
    })
}

/// None if the client only came to cancel another's statement.
async fn log_in(wire: &mut Wire, server: &Server, gate: &Gate, is_logged: bool) -> Result<Option<Connection>> {
    let mut packet = wire.read_startup().await?;
    // Over TCP these were answered already. A Unix socket is never encrypted.
    for _ in 0..2 {
        if SslRequest::is_ssl_request_packet(&packet) || GssEncRequest::is_gss_enc_request_packet(&packet) {
            wire.out.refuse_encryption();
            wire.flush().await?;
            packet = wire.read_startup().await?;
        }
    }
    if CancelRequest::is_cancel_request_packet(&packet) {
        if let Ok(Some(request)) = CancelRequest::decode(&mut packet, &DecodeContext::default()) {
            server.cluster.cancel(request.pid as u32, &request.secret_key.to_bytes());
        }
        return Ok(None);
    }

    let Startup { protocol_number_minor: minor, mut parameters, .. } = decode_startup(packet)?;
    let extensions: Vec<_> = parameters.keys().filter(|name| name.starts_with("_pq_.")).cloned().collect();
    parameters.retain(|name, _| !name.starts_with("_pq_."));
    if minor > NEWEST_MINOR_VERSION || !extensions.is_empty() {
        let version = 3 << 16 | i32::from(minor.min(NEWEST_MINOR_VERSION));
        wire.out.put(&NegotiateProtocolVersion::new(version, extensions));
    }
    let mut take_name = |key| parameters.remove(key).filter(|name| !name.is_empty());
    let Some(user) = take_name("user") else {
        bail!(INVALID_AUTHORIZATION_SPECIFICATION, "no PostgreSQL user name specified in startup packet");
    };
    let database = take_name("database").unwrap_or_else(|| user.clone());

    let secret = random::<32>()?[..if minor >= 2 { 32 } else { 4 }].to_vec();
    let (key, addresses) = (SecretKey::Bytes(secret.clone().into()), wire.addresses()?);
    let (client, encryption) = (addresses.map(|[client, _]| client), wire.tls().map(tls::describe));
    let server_address = addresses.map(|[_, server]| server.ip());
    let mut login = Login { client, server_address, encryption, secret, ..Login::new(&user, &database) };
    let method = authenticate(wire, gate, &server.cluster, &login).await?;
    login.system_user = proven_name(wire, &method, &login.user).map(|name| format!("{method}:{name}"));
    wire.out.put(&Authentication::Ok);
    login.settings = settings(parameters)?;
    let mut connection = server.cluster.connect(login)?;
    wire.watch_peer(connection.settings())?;
    if is_logged {
        let client = client.map(|client| client.to_string());
        tracing::info!(pid = connection.pid(), user, database, client, method, "connection authorized");
    }
    connection.report_changes(wire);
    wire.out.put(&BackendKeyData::new(connection.pid() as i32, key));
    wire.out.ready(connection.status());
    Ok(Some(connection))
}

fn decode_startup(mut packet: BytesMut) -> Result<Startup> {
    let mut body = &packet[4..];
    let (major, minor) = (body.get_u16(), body.get_u16());
    if major != 3 {
        bail!(FEATURE_NOT_SUPPORTED, "unsupported frontend protocol {major}.{minor}: server supports 3.0 to 3.2");
    }
    let terminators = body.iter().filter(|&&byte| byte == 0).count();
    if body.last() != Some(&0) || terminators.is_multiple_of(2) || str::from_utf8(body).is_err() {
        bail!(PROTOCOL_VIOLATION, "invalid startup packet layout");
    }
    Startup::decode(&mut packet, &DecodeContext::default()).map_err(violation)?.ok_or_else(|| violation("cut short"))
}

/// Those in `options` come first, so that the others override them.
fn settings(mut parameters: BTreeMap<String, String>) -> Result<Vec<(String, String)>> {
    let is_off = |value: &str| ["false", "off", "no", "0"].iter().any(|off| value.eq_ignore_ascii_case(off));
    if parameters.remove("replication").is_some_and(|value| !is_off(&value)) {
        return Err(Error::unsupported("replication"));
    }
    let mut settings = Vec::new();
    let mut words = split_options(&parameters.remove("options").unwrap_or_default()).into_iter();
    while let Some(word) = words.next() {
        let setting = match word.strip_prefix("-c").or(word.strip_prefix("--")) {
            Some("") => words.next(),
            setting => setting.map(str::to_owned),
        };
        let (name, value) = (setting.as_deref().and_then(|setting| setting.split_once('=')))
            .ok_or_else(|| error!(SYNTAX_ERROR, "invalid command-line argument for server process: {word}"))?;
        settings.push((name.replace('-', "_"), value.to_owned()));
    }
    settings.extend(parameters);
    Ok(settings)
}

/// Splits at spaces, which a backslash protects.
fn split_options(options: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut characters = options.chars();
    while let Some(character) = characters.next() {
        match (character, words.last_mut()) {
            ('\\', Some(word)) => word.extend(characters.next()),
            (_, Some(word)) if !character.is_ascii_whitespace() => word.push(character),
            _ => words.push(String::new()),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
