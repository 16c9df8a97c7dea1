//! The character sets that clients and files may use. The server itself holds only UTF-8.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::*;

use crate::format::check_utf8;
use crate::{Error, Result, error};

/// By its number in PostgreSQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(u8);

#[derive(Clone, Copy)]
enum Coding {
    /// No conversion.
    Utf8,
    /// An ISO 8859 set, whose bytes from 0x80 to 0x9F are control characters.
    Iso(&'static encoding_rs::Encoding),
    /// A code page. The web's tables fill its gaps with those control characters.
    Page(&'static encoding_rs::Encoding),
    Multibyte(&'static encoding_rs::Encoding),
    Missing,
}

use Coding::*;

/// The name, and then any other names without their punctuation.
static ENCODINGS: [(&str, Coding); 42] = [
    ("SQL_ASCII", Utf8),
    ("EUC_JP", Multibyte(&EUC_JP_INIT)),
    ("EUC_CN", Multibyte(&GBK_INIT)),
    ("EUC_KR", Multibyte(&EUC_KR_INIT)),
    ("EUC_TW", Missing),
    ("EUC_JIS_2004", Missing),
    ("UTF8 unicode", Utf8),
    ("MULE_INTERNAL", Missing),
    ("LATIN1 iso88591", Iso(&WINDOWS_1252_INIT)),
    ("LATIN2 iso88592", Iso(&ISO_8859_2_INIT)),
    ("LATIN3 iso88593", Iso(&ISO_8859_3_INIT)),
    ("LATIN4 iso88594", Iso(&ISO_8859_4_INIT)),
    ("LATIN5 iso88599", Iso(&WINDOWS_1254_INIT)),
    ("LATIN6 iso885910", Iso(&ISO_8859_10_INIT)),
    ("LATIN7 iso885913", Iso(&ISO_8859_13_INIT)),
    ("LATIN8 iso885914", Iso(&ISO_8859_14_INIT)),
    ("LATIN9 iso885915", Iso(&ISO_8859_15_INIT)),
    ("LATIN10 iso885916", Iso(&ISO_8859_16_INIT)),
    ("WIN1256 windows1256", Page(&WINDOWS_1256_INIT)),
    ("WIN1258 windows1258 abc tcvn tcvn5712 vscii", Page(&WINDOWS_1258_INIT)),
    ("WIN866 windows866 alt", Page(&IBM866_INIT)),
    ("WIN874 windows874", Page(&WINDOWS_874_INIT)),
    ("KOI8R koi8", Page(&KOI8_R_INIT)),
    ("WIN1251 windows1251 win", Page(&WINDOWS_1251_INIT)),
    ("WIN1252 windows1252", Page(&WINDOWS_1252_INIT)),
    ("ISO_8859_5", Iso(&ISO_8859_5_INIT)),
    ("ISO_8859_6", Iso(&ISO_8859_6_INIT)),
    ("ISO_8859_7", Iso(&ISO_8859_7_INIT)),
    ("ISO_8859_8", Iso(&ISO_8859_8_INIT)),
    ("WIN1250 windows1250", Page(&WINDOWS_1250_INIT)),
    ("WIN1253 windows1253", Page(&WINDOWS_1253_INIT)),
    ("WIN1254 windows1254", Page(&WINDOWS_1254_INIT)),
    ("WIN1255 windows1255", Page(&WINDOWS_1255_INIT)),
    ("WIN1257 windows1257", Page(&WINDOWS_1257_INIT)),
    ("KOI8U", Page(&KOI8_U_INIT)),
    ("SJIS shiftjis mskanji win932 windows932", Multibyte(&SHIFT_JIS_INIT)),
    ("BIG5 win950 windows950", Multibyte(&BIG5_INIT)),
    ("GBK win936 windows936", Multibyte(&GBK_INIT)),
    ("UHC win949 windows949", Multibyte(&EUC_KR_INIT)),
    ("GB18030", Multibyte(&GB18030_INIT)),
    ("JOHAB", Missing),
    ("SHIFT_JIS_2004", Missing),
];

impl Default for Encoding {
    fn default() -> Self {
        Self::UTF8
    }
}

fn shown(bytes: &[u8]) -> String {
    Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#04x}"))).join(" ")
}

fn untranslatable(bytes: &[u8], from: Encoding, to: Encoding) -> Error {
    let bytes = shown(bytes);
    error!(
        UNTRANSLATABLE_CHARACTER,
        "character with byte sequence {bytes} in encoding \"{from}\" has no equivalent in encoding \"{to}\""
    )
}

impl Encoding {
    pub const UTF8: Self = Self(6);

    pub fn numbered(number: i32) -> Option<Self> {
        u8::try_from(number).ok().filter(|&number| usize::from(number) < ENCODINGS.len()).map(Self)
    }

    /// Case and punctuation do not count.
    pub fn named(name: &str) -> Option<Self> {
        let plain = |name: &'_ str| {
            Vec::from_iter(name.bytes().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()))
        };
        let wanted = plain(name);
        ENCODINGS
            .iter()
            .position(|(names, _)| names.split(' ').any(|known| plain(known) == wanted))
            .map(|place| Self(place as u8))
    }

    pub fn number(self) -> i32 {
        self.0.into()
    }

    fn coding(self) -> Coding {
        ENCODINGS[usize::from(self.0)].1
    }

    /// Of one character.
    pub fn max_bytes(self) -> i32 {
        match (self.to_string().as_str(), self.coding()) {
            ("UTF8" | "GB18030" | "EUC_TW" | "MULE_INTERNAL", _) => 4,
            ("EUC_JP" | "EUC_JIS_2004" | "EUC_CN" | "EUC_KR" | "JOHAB", _) => 3,
            (_, Multibyte(_) | Missing) => 2,
            _ => 1,
        }
    }

    /// Whether its text differs from the server's.
    #[inline]
    pub fn converts(self) -> bool {
        !matches!(self.0, 0 | 6)
    }

    pub fn require_support(self) -> Result<Self> {
        if matches!(self.coding(), Missing) {
            Err(Error::unsupported(format_args!("encoding \"{self}\"")))
        } else {
            Ok(self)
        }
    }

    /// The characters of the bytes from 0x80, in a set that has one byte for each.
    fn upper_half(self) -> &'static [Option<char>; 128] {
        static TABLES: [std::sync::OnceLock<[Option<char>; 128]>; 42] = [const { std::sync::OnceLock::new() }; 42];
        TABLES[usize::from(self.0)].get_or_init(|| {
            std::array::from_fn(|place| match (self.coding(), place as u8 + 0x80) {
                (Iso(_), byte @ ..0xa0) => Some(byte.into()),
                (Iso(table) | Page(table), byte) => {
                    let decoded = table.decode_without_bom_handling_and_without_replacement(&[byte])?.chars().next();
                    decoded.filter(|character| !character.is_control())
                }
                _ => None,
            })
        })
    }

    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        let invalid = |bad: &[u8]| {
            error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"{self}\": {}", shown(bad))
        };
        match self.require_support()?.coding() {
            Utf8 => check_utf8(bytes).map(Cow::Borrowed),
            _ if bytes.contains(&0) => Err(invalid(&[0])),
            _ if bytes.is_ascii() => check_utf8(bytes).map(Cow::Borrowed),
            Multibyte(table) => {
                let mut text = String::with_capacity(3 * bytes.len() + 16);
                match table
                    .new_decoder_without_bom_handling()
                    .decode_to_string_without_replacement(bytes, &mut text, true)
                {
                    (DecoderResult::Malformed(len, after), read) => {
                        let start = read.saturating_sub(usize::from(len + after));
                        Err(invalid(&bytes[start..bytes.len().min(start + 2)]))
                    }
                    _ => Ok(text.into()),
                }
            }
            _ => {
                let table = self.upper_half();
                let character =
                    |&byte: &u8| byte.checked_sub(0x80).map_or(Some(byte.into()), |place| table[usize::from(place)]);
                bytes
                    .iter()
                    .map(|byte| character(byte).ok_or_else(|| untranslatable(&[*byte], self, Self::UTF8)))
                    .collect()
            }
        }
    }

    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        let coding = self.require_support()?.coding();
        for character in text.chars() {
            let mut buffer = [0; 4];
            let own = &*character.encode_utf8(&mut buffer);
            let missing = || untranslatable(own.as_bytes(), Self::UTF8, self);
            match coding {
                _ if character.is_ascii() || matches!(coding, Utf8) => out.extend_from_slice(own.as_bytes()),
                Multibyte(table) => {
                    out.extend_from_slice(&Some(table.encode(own)).filter(|coded| !coded.2).ok_or_else(missing)?.0)
                }
                _ => out.push(
                    self.upper_half().iter().position(|&it| it == Some(character)).ok_or_else(missing)? as u8 + 0x80,
                ),
            }
        }
        Ok(())
    }

    /// Converts the UTF-8 at the end of a buffer.
    pub fn encode_tail(self, buffer: &mut Vec<u8>, start: usize) -> Result<()> {
        if !self.converts() || buffer[start..].is_ascii() {
            return Ok(());
        }
        let tail = buffer.split_off(start);
        self.encode(&String::from_utf8_lossy(&tail), buffer)
    }

    /// Whether a type's binary form is just text, which is converted too. Some others hold text where it cannot be reached.
    pub fn converts_binary(self, ty: crate::Type) -> Result<bool> {
        use crate::Category::{Composite, Enum, Pseudo, String};
        let is_text =
            |ty: crate::Type| matches!(ty.info().category, String | Enum) || ty.info().name.starts_with("json");
        let element = ty.element().unwrap_or(ty);
        let hides_text = element != ty && is_text(element) || matches!(element.info().category, Composite | Pseudo);
        if self.converts()
            && (hides_text && !ty.is(crate::Type::VOID)
                || matches!(element.info().name, "tsvector" | "tsquery" | "hstore"))
        {
            return Err(Error::unsupported(format_args!("the binary form of {ty} in encoding \"{self}\"")));
        }
        Ok(self.converts() && is_text(ty))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ENCODINGS[usize::from(self.0)].0.split(' ').next().unwrap_or_default())
    }
}
