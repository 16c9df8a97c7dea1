//! The text and binary input of each type. Whatever a type reads, it must print and read again.

use harness::message::{self, Form};

use super::{Session, mutate};
use crate::samples::{SAMPLES, unbounded};

const MUTANTS: usize = 4;

pub fn text(session: &mut Session<'_>) {
    for (ty, samples) in SAMPLES {
        for sample in samples.split(';').flat_map(|sample| [sample; MUTANTS]) {
            let mutant = mutate::text(&mut session.random, sample, samples);
            check_round_trip(session, ty, Form::Text, mutant.as_bytes());
        }
    }
}

pub fn binary(session: &mut Session<'_>) {
    for (ty, samples) in SAMPLES {
        for sample in samples.split(';') {
            let Some(bytes) = convert(session, ty, Form::Text, Form::Binary, sample.as_bytes()) else {
                session.note(format!("a sample of {ty} is refused"), sample.as_bytes());
                continue;
            };
            for _ in 0..MUTANTS {
                let mutant = mutate::bytes(&mut session.random, &bytes);
                check_round_trip(session, ty, Form::Binary, &mutant);
                convert(session, ty, Form::Binary, Form::Text, &mutant);
            }
        }
    }
}

/// A POSIX zone's name can give a time an offset of 16 hours or more, which PostgreSQL too prints and will not read.
fn has_far_offset(ty: &str, form: Form, printed: &[u8]) -> bool {
    let offset = printed.rsplit(|byte| b"+-".contains(byte)).next().unwrap_or_default();
    let hours = str::from_utf8(offset).ok().and_then(|offset| offset.split(':').next()?.parse::<u32>().ok());
    ty == "time with time zone" && matches!(form, Form::Text) && hours >= Some(16)
}

fn check_round_trip(session: &mut Session<'_>, ty: &str, form: Form, input: &[u8]) {
    if let Some(printed) = convert(session, ty, form, form, input)
        && !has_far_offset(ty, form, &printed)
        && convert(session, ty, form, form, &printed).is_none_or(|again| again != printed)
    {
        session.note(format!("{ty} does not read its own output as {form:?}"), input);
    }
}

fn convert(session: &mut Session<'_>, ty: &str, given: Form, wanted: Form, input: &[u8]) -> Option<Vec<u8>> {
    let request = [
        message::parse("", &format!("SELECT $1::{}", unbounded(ty))),
        message::bind_in(given, wanted, "", "", &[input]),
        message::execute("", 0),
        message::sync(),
    ];
    let replies = session.attempt(&request.concat(), &[format!("{ty} as {given:?}: ").as_bytes(), input].concat())?;
    // The value follows the count of columns and its own length.
    replies.iter().find(|reply| reply.kind == 'D').map(|row| row.body[6..].to_vec())
}
