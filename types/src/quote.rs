//! Text as an SQL string literal.

pub fn quote_literal(text: &str) -> String {
    let mut literal = Vec::with_capacity(text.len() + 2);
    write_literal(text.as_bytes(), &mut literal);
    String::from_utf8(literal).expect("only ASCII was added")
}

/// It reads the same whatever `standard_conforming_strings` says.
pub fn write_literal(mut text: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(if text.contains(&b'\\') { b"E'" } else { b"'" });
    while let Some(at) = memchr::memchr2(b'\'', b'\\', text) {
        out.extend_from_slice(&text[..=at]);
        out.push(text[at]);
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'\'');
}
