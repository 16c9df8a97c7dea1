//! Normalisation, escapes and character sets.

use types::encoding::Encoding;
use types::named::*;
use types::{Result, bail, error};
use unicode_normalization::UnicodeNormalization;

use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("normalize", [TEXT, TEXT], TEXT).defaults(["NFC".into()]).rows(normalize);
    registry
        .scalar("is_normalized", [TEXT, TEXT], BOOL)
        .defaults(["NFC".into()])
        .rows(|text: &str, form: &str| normalize(text, form).map(|normal| normal == text));
    for name in ["unicode_version", "icu_unicode_version"] {
        registry.scalar(name, [], TEXT).rows(|| format!("{}.{}", char::UNICODE_VERSION.0, char::UNICODE_VERSION.1));
    }
    registry.scalar("unicode_assigned", [TEXT], BOOL).rows(|text: &str| {
        use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};
        text.chars().all(|character| character.general_category() != GeneralCategory::Unassigned)
    });
    registry.scalar("unistr", [TEXT], TEXT).rows(unescape);

    let decode = |bytes: &[u8], name: &str| Ok(encoding(name, "source ")?.decode(bytes)?.into_owned());
    registry
        .scalar("convert_from", [BYTEA, NAME], TEXT)
        .stable()
        .rows(move |bytes: &[u8], name: &str| -> Result<String> { decode(bytes, name) });
    let encode = |text: &str, name: &str, out: &mut Vec<u8>| encoding(name, "destination ")?.encode(text, out);
    registry.scalar("convert_to", [TEXT, NAME], BYTEA).stable().writes(encode);
    registry
        .scalar("convert", [BYTEA, NAME, NAME], BYTEA)
        .stable()
        .writes(move |bytes: &[u8], from: &str, to: &str, out: &mut Vec<u8>| encode(&decode(bytes, from)?, to, out));
    registry
        .scalar("length", [BYTEA, NAME], INT4)
        .stable()
        .rows(|bytes: &[u8], name: &str| encoding(name, "")?.decode(bytes).map(|text| text.chars().count() as i32));
    registry
        .scalar("pg_char_to_encoding", [NAME], INT4)
        .stable()
        .rows(|name: &str| Encoding::named(name).map_or(-1, Encoding::number));
    registry
        .scalar("pg_encoding_to_char", [INT4], NAME)
        .stable()
        .rows(|number: i32| Encoding::numbered(number).map(|it| it.to_string()).unwrap_or_default());
    registry
        .scalar("pg_encoding_max_length", [INT4], INT4)
        .rows(|number: i32| Encoding::numbered(number).map(Encoding::max_bytes));
    registry.scalar("getdatabaseencoding", [], NAME).stable().rows(|| "UTF8");
    registry
        .scalar("pg_client_encoding", [], NAME)
        .stable()
        .rows(|call: &Call| call.environment.setting("client_encoding"));
    registry.scalar("to_ascii", [TEXT], TEXT).rows(|_: &str| -> Result<String> {
        bail!(FEATURE_NOT_SUPPORTED, "encoding conversion from UTF8 to ASCII not supported")
    });
}

fn encoding(name: &str, role: &str) -> Result<Encoding> {
    Encoding::named(name).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid {role}encoding name \"{name}\""))
}

fn normalize(text: &str, form: &str) -> Result<String> {
    Ok(match form.to_ascii_uppercase().as_str() {
        "NFC" | "NFD" | "NFKC" | "NFKD" if text.is_ascii() => text.into(),
        "NFC" => text.nfc().collect(),
        "NFD" => text.nfd().collect(),
        "NFKC" => text.nfkc().collect(),
        "NFKD" => text.nfkd().collect(),
        _ => bail!(INVALID_PARAMETER_VALUE, "invalid normalization form: {form}"),
    })
}

/// Goes through UTF-16, so that two escapes can make a surrogate pair.
fn unescape(mut rest: &str) -> Result<String> {
    let mut units = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let span = match escape.as_bytes().first() {
            Some(b'\\') => 1..1,
            Some(b'u') => 1..5,
            Some(b'+') => 1..7,
            Some(b'U') => 1..9,
            _ => 0..4,
        };
        let Some(digits) =
            escape.get(span.clone()).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
        else {
            return Err(error!(SYNTAX_ERROR, "invalid Unicode escape")
                .hint("Unicode escapes must be \\XXXX, \\+XXXXXX, \\uXXXX, or \\UXXXXXXXX."));
        };
        match u32::from_str_radix(digits, 16).unwrap_or('\\'.into()) {
            code @ 1..=0xffff => units.push(code as u16),
            code => match char::from_u32(code).filter(|_| code > 0) {
                Some(character) => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
                None => bail!(INVALID_PARAMETER_VALUE, "invalid Unicode code point: {code:04X}"),
            },
        }
        rest = &escape[span.end..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16(&units).map_err(|_| error!(SYNTAX_ERROR, "invalid Unicode surrogate pair"))
}
