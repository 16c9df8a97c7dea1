//! `jsonb` as text, and as bytes that sort as it does.

use super::{Item, Jsonb, Kind, Step};

const INDENT: usize = 4;

/// In quotes, with JSON's escapes.
pub fn write_string(mut string: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    while let Some(special) = string.iter().position(|&byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.extend_from_slice(&string[..special]);
        match b"\"\\\x08\x0c\n\r\t".iter().position(|&byte| byte == string[special]) {
            Some(known) => out.extend([b'\\', b"\"\\bfnrt"[known]]),
            None => out.extend_from_slice(format!("\\u{:04x}", string[special]).as_bytes()),
        }
        string = &string[special + 1..];
    }
    out.extend_from_slice(string);
    out.push(b'"');
}

impl Jsonb<'_> {
    pub fn write_text(self, out: &mut Vec<u8>) {
        self.write(false, out);
    }

    /// With each part on a line of its own. It stops once it is too long to be a value.
    pub fn write_pretty(self, out: &mut Vec<u8>) {
        self.write(true, out);
    }

    /// A string without its quotes, and anything else as JSON.
    pub fn write_unquoted(self, out: &mut Vec<u8>) {
        match self.string() {
            Some(string) => out.extend_from_slice(string),
            None => self.write_text(out),
        }
    }

    fn write(self, pretty: bool, out: &mut Vec<u8>) {
        let (start, mut depth, mut is_first, mut after_key) = (out.len(), 0, true, false);
        for step in self.walk() {
            let is_end = matches!(step, Step::End(_));
            depth -= usize::from(is_end);
            if !is_first && !is_end && !after_key {
                out.extend_from_slice(if pretty { b"," } else { b", " });
            }
            if pretty && !after_key && (depth > 0 || is_end) {
                out.push(b'\n');
                out.resize(out.len() + INDENT * depth, b' ');
                if crate::character::check_size(out.len() - start).is_err() {
                    return;
                }
            }
            (is_first, after_key) = (matches!(step, Step::Begin(_)), matches!(step, Step::Key(_)));
            depth += usize::from(is_first);
            match step {
                Step::Begin(container) => out.push(if container.kind() == Kind::Array { b'[' } else { b'{' }),
                Step::End(kind) => out.push(if kind == Kind::Array { b']' } else { b'}' }),
                Step::Key(key) => {
                    write_string(key, out);
                    out.extend_from_slice(b": ");
                }
                Step::Scalar(scalar) => match scalar.item() {
                    Item::String(string) => write_string(string, out),
                    Item::Number(number) => number.write_text(out),
                    Item::Boolean(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
                    Item::Null | Item::Container => out.extend_from_slice(b"null"),
                },
            }
        }
    }
}

/// By kind, then containers by size, then part by part. As in PostgreSQL, a whole value that is `[]` comes first of all.
pub(crate) fn write_comparable(value: Jsonb<'_>, out: &mut Vec<u8>) {
    if value == Jsonb::EMPTY_ARRAY {
        return;
    }
    for step in value.walk() {
        match step {
            Step::Begin(container) => {
                out.push(container.kind() as u8);
                out.extend((container.count() as u32).to_be_bytes());
                continue;
            }
            Step::End(_) => continue,
            Step::Key(key) => out.extend_from_slice(key),
            Step::Scalar(scalar) => {
                out.push(scalar.kind() as u8);
                match scalar.item() {
                    Item::String(string) => out.extend_from_slice(string),
                    Item::Number(number) => number.write_comparable(out),
                    Item::Boolean(value) => out.push(value.into()),
                    Item::Null | Item::Container => {}
                }
            }
        }
        out.push(0);
    }
}
