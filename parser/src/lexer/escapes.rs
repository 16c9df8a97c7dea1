//! The escapes of `E'…'` and `U&'…'`.

use types::{Error, Result, error};

/// Decoded bytes, with the first half of a surrogate pair that waits for its second.
#[derive(Default)]
struct Decoded {
    bytes: Vec<u8>,
    high_surrogate: Option<u32>,
}

fn bad_pair() -> Error {
    error!(SYNTAX_ERROR, "invalid Unicode surrogate pair")
}

impl Decoded {
    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.high_surrogate.is_some() {
            return Err(bad_pair());
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn push_code_point(&mut self, code: u32) -> Result<()> {
        let code = match (self.high_surrogate.take(), code) {
            (Some(high), 0xDC00..=0xDFFF) => 0x10000 + ((high & 0x3FF) << 10) + (code & 0x3FF),
            (Some(_), _) | (None, 0xDC00..=0xDFFF) => return Err(bad_pair()),
            (None, 0xD800..=0xDBFF) => {
                self.high_surrogate = Some(code);
                return Ok(());
            }
            (None, _) => code,
        };
        match char::from_u32(code) {
            Some('\0') | None => Err(error!(SYNTAX_ERROR, "invalid Unicode escape value")),
            Some(character) => self.push(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }

    fn finish(mut self) -> Result<String> {
        self.push(&[])?;
        let invalid = |bytes: &[u8]| {
            let width = match bytes[0].leading_ones() {
                width @ 2..=4 => width as usize,
                _ => 1,
            };
            let shown: Vec<_> = bytes.iter().take(width).map(|byte| format!("0x{byte:02x}")).collect();
            error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\": {}", shown.join(" "))
        };
        if self.bytes.contains(&0) {
            return Err(invalid(&[0]));
        }
        String::from_utf8(self.bytes).map_err(|error| invalid(&error.as_bytes()[error.utf8_error().valid_up_to()..]))
    }
}

/// The value of up to `most` leading digits, and how many there were.
fn leading_digits(bytes: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = bytes.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

/// Decodes the parts of an `E'…'` string, each given without its quotes.
pub(super) fn decode_backslashes(parts: &[&str]) -> Result<String> {
    let mut decoded = Decoded::default();
    for part in parts {
        let mut rest = part.as_bytes();
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', marker @ (b'u' | b'U'), ..] => {
                    let wanted = if marker == b'u' { 4 } else { 8 };
                    let (code, count) = leading_digits(&rest[2..], 16, wanted);
                    if count < wanted {
                        return Err(error!(INVALID_ESCAPE_SEQUENCE, "invalid Unicode escape")
                            .hint("Unicode escapes must be \\uXXXX or \\UXXXXXXXX."));
                    }
                    decoded.push_code_point(code)?;
                    rest = &rest[2 + count..];
                    continue;
                }
                [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                    let (value, count) = leading_digits(&rest[2..], 16, 2);
                    (value as u8, 2 + count)
                }
                [b'\\', b'0'..=b'7', ..] => {
                    let (value, count) = leading_digits(&rest[1..], 8, 3);
                    (value as u8, 1 + count)
                }
                [b'\\', b'b', ..] => (8, 2),
                [b'\\', b'f', ..] => (12, 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'v', ..] => (11, 2),
                [b'\\' | b'\'', byte, ..] => (byte, 2),
                _ => (rest[0], 1),
            };
            decoded.push(&[byte])?;
            rest = &rest[length..];
        }
    }
    decoded.finish()
}

/// Decodes the contents of `U&'…'` or `U&"…"`.
pub(super) fn decode_unicode(text: &str, escape: u8) -> Result<String> {
    let mut decoded = Decoded::default();
    let mut rest = text.as_bytes();
    while let [byte, after @ ..] = rest {
        if *byte != escape || after.first() == Some(&escape) {
            decoded.push(&[*byte])?;
            rest = &after[usize::from(*byte == escape)..];
            continue;
        }
        let (digits, wanted) = after.strip_prefix(b"+").map_or((after, 4), |digits| (digits, 6));
        let (code, count) = leading_digits(digits, 16, wanted);
        if count < wanted {
            return Err(
                error!(SYNTAX_ERROR, "invalid Unicode escape").hint("Unicode escapes must be \\XXXX or \\+XXXXXX.")
            );
        }
        decoded.push_code_point(code)?;
        rest = &digits[count..];
    }
    decoded.finish()
}
