//! SQL values as JSON of either type.

use std::sync::Arc;

use types::array::{Array, Dimension};
use types::format::{Format, FormatSettings, Writer};
use types::json::{Builder, Jsonb, Kind, write_string};
use types::record::Record;
use types::{Error, Result, Type, Vector, bail, error, oid};

/// What goes between the parts of the outermost container in `json`. Inner ones have no spaces.
#[derive(Clone, Copy)]
pub struct Spacing {
    pub comma: &'static str,
    pub colon: &'static str,
    /// Inside the brackets.
    pub padding: &'static str,
}

impl Spacing {
    pub const TIGHT: Self = Self { comma: ",", colon: ":", padding: "" };
    pub const SPACED: Self = Self { comma: ", ", colon: " : ", padding: "" };
    pub const LINES: Self = Self { comma: ",\n ", ..Self::TIGHT };
}

pub struct TextWriter<'a> {
    out: &'a mut Vec<u8>,
    outermost: Spacing,
    depth: usize,
    needs_comma: bool,
}

impl TextWriter<'_> {
    fn spacing(&self) -> Spacing {
        if self.depth == 1 { self.outermost } else { Spacing::TIGHT }
    }

    /// Where the next part goes.
    fn part(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.needs_comma, true) {
            self.out.extend_from_slice(self.spacing().comma.as_bytes());
        }
        self.out
    }
}

/// Writes one value of either type.
#[expect(clippy::large_enum_variant, reason = "it lives on the stack, one at a time")]
pub enum Sink<'a> {
    Text(TextWriter<'a>),
    Binary(Builder<'a>),
}

impl<'a> Sink<'a> {
    pub fn new(ty: Type, outermost: Spacing, out: &'a mut Vec<u8>) -> Self {
        match ty.is(Type::JSONB) {
            true => Self::Binary(Builder::new(out)),
            false => Self::Text(TextWriter { out, outermost, depth: 0, needs_comma: false }),
        }
    }

    pub fn begin(&mut self, kind: Kind) {
        match self {
            Self::Binary(builder) => builder.begin(),
            Self::Text(text) => {
                text.part().push(if kind == Kind::Array { b'[' } else { b'{' });
                (text.depth, text.needs_comma) = (text.depth + 1, false);
                text.out.extend_from_slice(text.spacing().padding.as_bytes());
            }
        }
    }

    pub fn end(&mut self, kind: Kind) -> Result<()> {
        match self {
            Self::Binary(builder) => builder.end(kind),
            Self::Text(text) => {
                text.out.extend_from_slice(text.spacing().padding.as_bytes());
                text.out.push(if kind == Kind::Array { b']' } else { b'}' });
                (text.depth, text.needs_comma) = (text.depth - 1, true);
                Ok(())
            }
        }
    }

    pub fn key(&mut self, key: &[u8]) {
        match self {
            Self::Binary(builder) => builder.key(key),
            Self::Text(text) => {
                write_string(key, text.part());
                text.out.extend_from_slice(text.spacing().colon.as_bytes());
                text.needs_comma = false;
            }
        }
    }

    pub fn string(&mut self, string: &[u8]) {
        match self {
            Self::Binary(builder) => builder.string(string),
            Self::Text(text) => write_string(string, text.part()),
        }
    }

    pub fn jsonb(&mut self, value: Jsonb<'_>) {
        match self {
            Self::Binary(builder) => builder.value(value),
            Self::Text(text) => value.write_text(text.part()),
        }
    }

    /// A value of the sink's own type.
    pub fn finished(&mut self, value: &[u8]) {
        match self {
            Self::Binary(builder) => builder.value(Jsonb(value)),
            Self::Text(text) => text.part().extend_from_slice(value),
        }
    }

    /// Valid JSON text.
    pub fn json(&mut self, json: &[u8], is_number: bool) -> Result<()> {
        match self {
            Self::Binary(builder) if is_number => return builder.number_text(json),
            Self::Binary(builder) => return builder.parse(json),
            Self::Text(_) => self.finished(json),
        }
        Ok(())
    }
}

/// Converts values, as `to_json` does.
pub struct Encoder<'a> {
    format: &'a Format<'a>,
    /// The same, but with dates in ISO style. It is made when it is first needed.
    iso: Option<Format<'a>>,
    text: Vec<u8>,
}

impl<'a> Encoder<'a> {
    pub fn new(format: &'a Format<'a>) -> Self {
        Self { format, iso: None, text: Vec::new() }
    }

    /// The text of a scalar that is not NULL. Timestamps take the form of ISO 8601.
    pub fn scalar_text(&mut self, ty: Type, values: &Vector, row: usize) -> &[u8] {
        self.text.clear();
        let format = match ty.oid() {
            oid::BOOL => return if values.values::<bool>()[row] { b"true" } else { b"false" },
            oid::DATE | oid::TIMESTAMP | oid::TIMESTAMPTZ if self.format.settings.date_style != Default::default() => {
                self.iso.get_or_insert_with(|| {
                    let settings = FormatSettings {
                        date_style: Default::default(),
                        ..FormatSettings::clone(&self.format.settings)
                    };
                    Format { settings: Arc::new(settings), ..self.format.clone() }
                })
            }
            _ => self.format,
        };
        Writer::text(ty).write(values, row, format, &mut self.text);
        if matches!(ty.oid(), oid::TIMESTAMP | oid::TIMESTAMPTZ)
            && let Some(space) = memchr::memchr(b' ', &self.text)
        {
            self.text[space] = b'T';
            add_offset_minutes(&mut self.text);
        }
        &self.text
    }

    pub fn value(&mut self, ty: Type, values: &Vector, row: usize, sink: &mut Sink<'_>) -> Result<()> {
        match ty.oid() {
            _ if values.is_null(row) => sink.jsonb(Jsonb::NULL),
            oid::TEXT | oid::VARCHAR => sink.string(values.strings().get(row)),
            oid::BOOL => sink.jsonb(Jsonb::boolean(values.values::<bool>()[row])),
            oid::JSON => sink.json(values.strings().get(row), false)?,
            oid::JSONB => sink.jsonb(Jsonb(values.strings().get(row))),
            oid::INT2 | oid::INT4 | oid::INT8 | oid::FLOAT4 | oid::FLOAT8 | oid::NUMERIC => {
                let text = self.scalar_text(ty, values, row);
                if text.last().is_some_and(u8::is_ascii_digit) { sink.json(text, true)? } else { sink.string(text) }
            }
            _ if ty.is_row() => {
                runtime::check_stack()?;
                sink.begin(Kind::Object);
                for (name, field) in Record::decode(values.strings().get(row)).named_fields(self.format) {
                    sink.key(name.as_bytes());
                    self.value(field.ty, &field.to_vector(), 0, sink)?;
                }
                sink.end(Kind::Object)?;
            }
            _ if ty.element().is_some() || ty.is(Type::ANYARRAY) => {
                let array = Array::decode(values.strings().get(row));
                self.elements(&array, &array.dimensions, &mut 0, sink)?;
            }
            own if let Some(form) = crate::registry().json_forms.get(&own) => {
                sink.json(form(values, row).as_bytes(), false)?
            }
            _ => match self.user_cast(ty, values, row).transpose()? {
                Some(json) => self.value(Type::JSON, &json, 0, sink)?,
                None => sink.string(self.scalar_text(ty, values, row)),
            },
        }
        Ok(())
    }

    fn user_cast(&self, ty: Type, values: &Vector, row: usize) -> Option<Result<Vector>> {
        self.format.names.filter(|_| !ty.base().is_built_in())?.cast_to_json(ty.plain(), &values.slice(row..row + 1))
    }

    fn elements(
        &mut self,
        array: &Array,
        dimensions: &[Dimension],
        next: &mut usize,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        runtime::check_stack()?;
        sink.begin(Kind::Array);
        for _ in 0..dimensions.first().map_or(0, |dimension| dimension.len) {
            if dimensions.len() > 1 {
                self.elements(array, &dimensions[1..], next, sink)?;
            } else {
                self.value(array.element, &array.values, *next, sink)?;
                *next += 1;
            }
        }
        sink.end(Kind::Array)
    }

    /// The text of an object's key, which is not NULL.
    pub fn key(&mut self, ty: Type, values: &Vector, row: usize) -> Result<&[u8]> {
        let is_json =
            matches!(ty.oid(), oid::JSON | oid::JSONB | oid::HSTORE) || self.user_cast(ty, values, row).is_some();
        if ty.is_row() || ty.element().is_some() || is_json {
            bail!(INVALID_PARAMETER_VALUE, "key value must be scalar, not array, composite, or json");
        }
        Ok(self.scalar_text(ty, values, row))
    }
}

/// Makes `+05:00` of an offset `+05` at the end of a time.
pub fn add_offset_minutes(text: &mut Vec<u8>) {
    let end = text.len() - if text.ends_with(b" BC") { 3 } else { 0 };
    if matches!(text[end - 3], b'+' | b'-') {
        text.splice(end..end, *b":00");
    }
}

pub fn null_key() -> Error {
    error!(NULL_VALUE_NOT_ALLOWED, "null value not allowed for object key")
}

/// Refuses a key that an object of this type has had already.
pub fn check_unique(ty: Type, seen: &mut hashbrown::HashSet<Vec<u8>>, key: &[u8]) -> Result<()> {
    if seen.insert(key.to_vec()) {
        return Ok(());
    }
    let mut message = b"duplicate JSON object key value".to_vec();
    if !ty.is(Type::JSONB) {
        message.extend_from_slice(b": ");
        write_string(key, &mut message);
    }
    bail!(DUPLICATE_JSON_OBJECT_KEY_VALUE, "{}", String::from_utf8_lossy(&message))
}
