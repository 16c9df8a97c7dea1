//! The protocol's messages: requests as bytes, and replies in a form that tests can compare.

use bytes::{Buf, BufMut};

pub fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

/// A packet without a kind, as sent before logging in.
pub fn packet(code: u32, body: &[u8]) -> Vec<u8> {
    frame(0, &[&code.to_be_bytes(), body].concat()).split_off(1)
}

fn strings(texts: &[&str]) -> Vec<u8> {
    texts.iter().flat_map(|text| text.bytes().chain([0])).collect()
}

pub fn startup(version: u32, parameters: &[(&str, &str)]) -> Vec<u8> {
    let all = [("user", "postgres"), ("database", "postgres")].into_iter().chain(parameters.iter().copied());
    packet(version, &strings(&all.flat_map(|(name, value)| [name, value]).chain([""]).collect::<Vec<_>>()))
}

pub fn query(sql: &str) -> Vec<u8> {
    frame(b'Q', &strings(&[sql]))
}

pub fn parse(name: &str, sql: &str) -> Vec<u8> {
    frame(b'P', &[strings(&[name, sql]), vec![0, 0]].concat())
}

/// Everything is in text form.
pub fn bind(portal: &str, statement: &str, values: &[&str]) -> Vec<u8> {
    bind_in(Form::Text, Form::Text, portal, statement, &Vec::from_iter(values.iter().map(|value| value.as_bytes())))
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Text = 0,
    Binary = 1,
}

pub fn bind_in(given: Form, wanted: Form, portal: &str, statement: &str, values: &[&[u8]]) -> Vec<u8> {
    let mut body = strings(&[portal, statement]);
    body.put_slice(&[0, 1, 0, given as u8]);
    body.put_u16(values.len() as u16);
    for value in values {
        body.put_u32(value.len() as u32);
        body.put_slice(value);
    }
    body.put_slice(&[0, 1, 0, wanted as u8]);
    frame(b'B', &body)
}

pub fn describe(kind: char, name: &str) -> Vec<u8> {
    frame(b'D', format!("{kind}{name}\0").as_bytes())
}

pub fn execute(portal: &str, limit: u32) -> Vec<u8> {
    frame(b'E', &[&strings(&[portal])[..], &limit.to_be_bytes()].concat())
}

pub fn sync() -> Vec<u8> {
    frame(b'S', &[])
}

/// Parse, Bind and Execute, without names.
pub fn run(sql: &str, values: &[&str]) -> Vec<u8> {
    [parse("", sql), bind("", "", values), execute("", 0)].concat()
}

#[derive(Debug)]
pub struct Reply {
    pub kind: char,
    pub body: Vec<u8>,
}

fn take_string(bytes: &mut &[u8]) -> String {
    let end = bytes.iter().position(|&byte| byte == 0).unwrap();
    let text = String::from_utf8(bytes[..end].to_vec()).unwrap();
    bytes.advance(end + 1);
    text
}

impl Reply {
    /// Of an error or a notice.
    pub fn field(&self, code: char) -> Option<String> {
        let field = self.body.split(|&byte| byte == 0).find(|field| field.first() == Some(&(code as u8)))?;
        Some(String::from_utf8(field[1..].to_vec()).unwrap())
    }

    /// Of a RowDescription: each column's name and type.
    pub fn columns(&self) -> Vec<(String, u32)> {
        let mut body = &self.body[..];
        let column = |body: &mut &[u8]| (take_string(body), (&body.copy_to_bytes(18)[6..]).get_u32());
        (0..body.get_u16()).map(|_| column(&mut body)).collect()
    }

    /// Of a DataRow, joined by bars.
    pub fn row(&self) -> String {
        let mut body = &self.body[..];
        let value = |body: &mut &[u8]| match usize::try_from(body.get_i32()) {
            Ok(length) => String::from_utf8_lossy(&body.copy_to_bytes(length)).into_owned(),
            Err(_) => "NULL".into(),
        };
        (0..body.get_u16()).map(|_| value(&mut body)).collect::<Vec<_>>().join("|")
    }

    /// What matters in it, without the kind.
    pub fn text(&self) -> String {
        let mut body = &self.body[..];
        match self.kind {
            'D' => self.row(),
            'T' => self.columns().iter().map(|(name, ty)| format!("{name}:{ty}")).collect::<Vec<_>>().join("|"),
            't' => (0..body.get_u16()).map(|_| body.get_u32().to_string()).collect::<Vec<_>>().join("|"),
            'E' | 'N' => self.field('C').unwrap(),
            'C' => take_string(&mut body),
            'S' => format!("{}={}", take_string(&mut body), take_string(&mut body)),
            'A' => {
                body.advance(4);
                format!("{}={}", take_string(&mut body), take_string(&mut body))
            }
            'Z' | 'd' => String::from_utf8_lossy(body).trim_end_matches('\n').into(),
            _ => String::new(),
        }
    }
}
