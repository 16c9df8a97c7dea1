use bytes::Bytes;
use parser::ast::Statement;
use types::format::Format;
use types::{Batch, Type, Value, Vector};

use super::chunks::Chunker;
use super::convert::{Converter, InputColumn};
use super::encode::Encoder;
use super::options::Options;

const TYPES: [Type; 3] = [Type::TEXT, Type::INT4, Type::TEXT];

type Row = Vec<Value>;

fn options(list: &str) -> Options {
    let statement = parser::parse(&format!("COPY t FROM STDIN ({list})")).unwrap().remove(0).statement;
    let Statement::Copy(copy) = statement else { panic!("not a COPY") };
    Options::read(&copy.options, true).unwrap()
}

/// The rows, or the line and message of the first error. Neither may depend on where the data is cut.
fn read(options: &Options, data: &[u8]) -> Result<Vec<Row>, (u32, String)> {
    let whole = read_in_pieces(options, data, usize::MAX, 1 << 20);
    for (piece, chunk_bytes) in [(1, 1), (3, 20), (100, 7)] {
        assert_eq!(read_in_pieces(options, data, piece, chunk_bytes), whole, "{options:?} {}", data.escape_ascii());
    }
    whole
}

fn read_in_pieces(options: &Options, data: &[u8], piece: usize, chunk_bytes: usize) -> Result<Vec<Row>, (u32, String)> {
    let columns = ["a", "b", "c"].into_iter().zip(TYPES);
    let columns = columns.map(|(name, ty)| InputColumn { name: name.into(), ty, has_default: false }).collect();
    let converter = Converter { options, columns, forced: Vec::new() };
    let (mut chunker, mut pieces) = (Chunker::new(options, TYPES.len(), chunk_bytes), data.chunks(piece));
    let (mut rows, mut lines) = (Vec::new(), 0);
    let mut next_piece = || Ok(pieces.next().map(Bytes::copy_from_slice));
    while let Some(chunk) = chunker.next(&mut next_piece).map_err(|error| (0, error.to_string()))? {
        let converted = converter.convert(chunk, &Format::default()).unwrap();
        if let Some(fault) = converted.fault {
            return Err((lines + fault.line.number, fault.error.to_string()));
        }
        for part in converted.parts {
            let batch = Batch::from_vectors(part.vectors, part.lines.len());
            rows.extend((0..batch.len).map(|row| batch.row(row)));
        }
        lines += converted.lines;
        if converted.ended {
            break;
        }
    }
    Ok(rows)
}

fn write(options: &Options, rows: &[Row]) -> Vec<u8> {
    let vectors =
        (0..3).map(|column| Vector::from_values(TYPES[column].physical(), rows.iter().map(|row| &row[column])));
    let encoder = Encoder::new(options, TYPES.into_iter(), vec![false; 3]);
    let mut out = encoder.header(&["a", "b", "c"]);
    encoder.add_rows(&Batch::from_vectors(vectors, rows.len()), &Format::default(), &mut out);
    encoder.add_trailer(&mut out);
    out.bytes
}

fn awkward_text(random: &mut fastrand::Rng, most: usize) -> String {
    let pieces = ["a", "é", "1", "1", ",", ",", "\t", "\t", "\n", "\r", "\"", "'", "\\", "\\N", "\\.", "|"];
    (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

const FORMS: [&str; 6] = [
    "format text",
    "delimiter '|', header match",
    "format csv",
    "format csv, header, null '1'",
    r"format csv, quote '''', escape '\'",
    "format binary",
];

#[test]
fn what_is_written_reads_back_however_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    for options in FORMS.map(options) {
        for _ in 0..40 {
            let count = random.usize(..20);
            let mut value = |ty| match (random.u8(..5), ty == Type::INT4) {
                (0, _) => Value::Null,
                (_, true) => random.i32(-2..3).into(),
                (_, false) => awkward_text(&mut random, 5).into(),
            };
            let rows: Vec<Row> = (0..count).map(|_| TYPES.map(&mut value).into()).collect();
            assert_eq!(read(&options, &write(&options, &rows)), Ok(rows));
        }
    }
}

#[test]
fn damaged_data_gives_one_answer_however_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(2);
    for options in FORMS.map(options) {
        let sound = write(&options, &vec![vec!["x,\"y".into(), 5.into(), Value::Null]; 4]);
        let mut refused = 0;
        for _ in 0..300 {
            let (mut data, at) = (sound.clone(), random.usize(..=sound.len()));
            match random.u8(..4) {
                0 => data.truncate(at),
                1 => data.insert(at, random.u8(..)),
                _ => drop(data.splice(at..at, awkward_text(&mut random, 4).into_bytes())),
            }
            refused += usize::from(read(&options, &data).is_err());
        }
        assert!(refused > 50);
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let expected = Ok(vec![vec!["x".into(), 1.into(), "y".into()], vec![Value::Null, 2.into(), "".into()]]);
    for (start, line_end, end) in [("", "\n", "\n"), ("\u{feff}", "\r\n", "\r\n"), ("", "\r", "\r"), ("", "\r\n", "")] {
        let data = format!("{start}a,b,c{line_end}x,1,y{line_end},2,\"\"{end}");
        assert_eq!(read(&options("format csv, header match"), data.as_bytes()), expected);
    }
}

#[test]
fn text_escapes_are_decoded_and_the_end_marker_ends_the_data() {
    let rows = read(&options("format text"), b"\\x41\\101\\q\\xc3\\xa9\t\\N\t\\\\N\\\tz\n\\.\nignored");
    assert_eq!(rows, Ok(vec![vec!["AAqé".into(), Value::Null, "\\N\tz".into()]]));
}

#[test]
fn the_first_error_in_reading_order_is_named_with_its_line() {
    let cases: [(&[u8], u32, &str); 6] = [
        (b"\"x\ny\",1,z\n,one,\n,1\n", 3, "invalid input syntax for type integer: \"one\""),
        (b",1,\n,one\n", 2, "invalid input syntax for type integer: \"one\""),
        (b",1,\n,1\n,one,\n", 2, "missing data for column \"c\""),
        (b",one,,\n", 1, "extra data after last expected column"),
        (b",1,\n,1,\r\n", 2, "unquoted carriage return found in data"),
        (b",1,\n,1,\xff\n", 2, "invalid byte sequence for encoding \"UTF8\": 0xff"),
    ];
    for (data, line, message) in cases {
        assert_eq!(read(&options("format csv"), data), Err((line, message.into())));
    }
}
