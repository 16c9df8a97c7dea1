//! Cutting the input into messages, and checking what pgwire's decoders let through.

use bytes::{Buf, Bytes, BytesMut};
use pgwire::messages::{DecodeContext, Message, PgWireFrontendMessage as Request};
use types::encoding::Encoding;
use types::{Result, Severity, bail, error};

use super::{Wire, violation};

const SMALL_MESSAGE_BYTES: usize = 10_000;
const LARGE_MESSAGE_BYTES: usize = (1 << 30) - 2;

/// A whole message that is not decoded yet.
pub struct Frame {
    pub kind: u8,
    pub body: BytesMut,
}

impl Wire {
    /// The first packet, with its length word.
    pub async fn read_startup(&mut self) -> Result<BytesMut> {
        loop {
            if let Ok(length) = (&self.input[..]).try_get_u32() {
                if !(8..=SMALL_MESSAGE_BYTES).contains(&(length as usize)) {
                    bail!(PROTOCOL_VIOLATION, "invalid length of startup packet");
                }
                if self.input.len() >= length as usize {
                    return Ok(self.input.split_to(length as usize));
                }
            }
            self.fill().await?;
        }
    }

    pub async fn read_password(&mut self) -> Result<BytesMut> {
        let limit = |kind| (kind == b'p').then_some(SMALL_MESSAGE_BYTES);
        loop {
            match self.frame_length(limit)? {
                Some(length) => return Ok(self.split_frame(length).body),
                None => self.fill().await?,
            }
        }
    }

    /// Waits between requests, when the connection should hold little memory.
    pub async fn wait_for_frame(&mut self) -> Result<()> {
        self.shrink();
        while self.frame_length(request_limit)?.is_none() {
            self.fill().await?;
        }
        Ok(())
    }

    pub fn take_frame(&mut self) -> Result<Option<Frame>> {
        Ok(self.frame_length(request_limit)?.map(|length| self.split_frame(length)))
    }

    /// The bytes in the next message, if it is all there. After a bad header no later message can be found.
    fn frame_length(&self, limit: impl Fn(u8) -> Option<usize>) -> Result<Option<usize>> {
        let Some((&kind, mut rest)) = self.input.split_first() else { return Ok(None) };
        let Some(limit) = limit(kind) else {
            return Err(error!(PROTOCOL_VIOLATION, "invalid frontend message type {kind}").severity(Severity::Fatal));
        };
        match rest.try_get_u32().map(|length| length as usize) {
            Ok(length) if !(4..=limit).contains(&length) => {
                Err(error!(PROTOCOL_VIOLATION, "invalid message length").severity(Severity::Fatal))
            }
            length => Ok(length.ok().map(|length| length + 1).filter(|&length| length <= self.input.len())),
        }
    }

    fn split_frame(&mut self, length: usize) -> Frame {
        let kind = self.input[0];
        self.input.advance(5);
        Frame { kind, body: self.input.split_to(length - 5) }
    }
}

fn request_limit(kind: u8) -> Option<usize> {
    match kind {
        b'Q' | b'P' | b'B' | b'F' | b'd' => Some(LARGE_MESSAGE_BYTES),
        b'C' | b'D' | b'E' | b'H' | b'S' | b'X' | b'c' | b'f' => Some(SMALL_MESSAGE_BYTES),
        _ => None,
    }
}

/// The message that pgwire lacks.
pub struct FunctionCall {
    pub oid: u32,
    pub formats: Vec<i16>,
    pub values: Vec<Option<Bytes>>,
    pub result_format: i16,
}

impl Frame {
    pub fn function_call(self) -> Result<FunctionCall> {
        let mut body = self.body.freeze();
        let mut read = || {
            let oid = body.try_get_u32().ok()?;
            check_parameter_lengths(&body)?;
            let formats = (0..body.get_u16()).map(|_| body.get_i16()).collect();
            let values = (0..body.get_u16())
                .map(|_| usize::try_from(body.get_i32()).ok().map(|len| body.split_to(len)))
                .collect();
            let result_format = body.try_get_i16().ok().filter(|_| body.is_empty())?;
            Some(FunctionCall { oid, formats, values, result_format })
        };
        read().ok_or_else(|| violation("a function call has an impossible length"))
    }

    pub fn decode(mut self, encoding: Encoding) -> Result<Request> {
        let (skipped, strings) = match self.kind {
            b'Q' | b'E' | b'f' => (0, 1),
            b'P' | b'B' => (0, 2),
            b'C' | b'D' => (1, 1),
            _ => (0, 0),
        };
        if encoding.converts() && strings > 0 {
            self.body = in_utf8(&self.body, skipped, strings, encoding)?;
        }
        let after_strings = check_strings(self.body.get(skipped..).unwrap_or_default(), strings)?;
        if self.kind == b'B' {
            check_parameter_lengths(after_strings).ok_or_else(|| violation("a parameter has an impossible length"))?;
        }
        match self.kind {
            b'Q' => self.decode_as(Request::Query),
            b'P' => self.decode_as(Request::Parse),
            b'B' => self.decode_as(Request::Bind),
            b'D' => self.decode_as(Request::Describe),
            b'E' => self.decode_as(Request::Execute),
            b'C' => self.decode_as(Request::Close),
            b'S' => self.decode_as(Request::Sync),
            b'H' => self.decode_as(Request::Flush),
            b'f' => self.decode_as(Request::CopyFail),
            other => bail!(PROTOCOL_VIOLATION, "invalid frontend message type {other}"),
        }
    }

    fn decode_as<M: Message>(mut self, wrap: fn(M) -> Request) -> Result<Request> {
        let length = self.body.len() + 4;
        let message = M::decode_body(&mut self.body, length, &DecodeContext::default()).map_err(violation)?;
        if self.body.is_empty() { Ok(wrap(message)) } else { Err(violation("there are bytes after its end")) }
    }
}

/// The message with `count` strings converted, which follow `skipped` bytes.
fn in_utf8(body: &[u8], skipped: usize, count: usize, encoding: Encoding) -> Result<BytesMut> {
    let (head, mut rest) = body.split_at(skipped.min(body.len()));
    let mut converted = BytesMut::from(head);
    for _ in 0..count {
        let Some(end) = memchr::memchr(0, rest) else { break };
        converted.extend_from_slice(encoding.decode(&rest[..end])?.as_bytes());
        converted.extend_from_slice(&[0]);
        rest = &rest[end + 1..];
    }
    converted.extend_from_slice(rest);
    Ok(converted)
}

/// pgwire reads an unterminated string as empty, and replaces bytes that are not UTF-8.
fn check_strings(mut body: &[u8], count: usize) -> Result<&[u8]> {
    for _ in 0..count {
        let Some(end) = memchr::memchr(0, body) else { bail!(PROTOCOL_VIOLATION, "invalid string in message") };
        types::format::check_utf8(&body[..end])?;
        body = &body[end + 1..];
    }
    Ok(body)
}

/// pgwire reads any negative length as NULL.
fn check_parameter_lengths(mut bind: &[u8]) -> Option<()> {
    let formats = usize::from(bind.try_get_u16().ok()?);
    bind = bind.get(2 * formats..)?;
    for _ in 0..bind.try_get_u16().ok()? {
        match bind.try_get_i32().ok()? {
            -1 => {}
            length => bind = bind.get(usize::try_from(length).ok()?..)?,
        }
    }
    Some(())
}
