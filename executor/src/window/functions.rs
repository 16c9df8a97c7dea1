//! Ranking, and fetching values from other rows.

use functions::WindowFunction;
use types::{Column, NO_ROW, Physical, Result, Value, Vector, bail};

use super::{Chunk, WindowCall};
use crate::Context;

pub(super) fn compute(
    function: WindowFunction,
    call: &WindowCall,
    args: &[Column],
    chunk: &Chunk,
    cx: &mut Context,
) -> Result<Vector> {
    let rows = 0..chunk.rows.len;
    let (partition, peers) = (|row| chunk.partitions.around(row), |row| chunk.peers.around(row));
    let shares = |share: &dyn Fn(usize) -> (usize, usize)| {
        let ratio = |(part, whole): (usize, usize)| part as f64 / whole.max(1) as f64;
        chunk.map(|row| ratio(share(row))).map(Vector::from)
    };
    Ok(match function {
        WindowFunction::RowNumber => chunk.map(|row| chunk.rows_before(row) as i64 + 1)?.into(),
        WindowFunction::Rank => chunk.map(|row| chunk.rows_before(peers(row).start) as i64 + 1)?.into(),
        WindowFunction::DenseRank => chunk.map(|row| chunk.peer_groups_before(row) as i64 + 1)?.into(),
        WindowFunction::PercentRank => {
            shares(&|row| (peers(row).start - partition(row).start, partition(row).len() - 1))?
        }
        WindowFunction::CumeDist => shares(&|row| (peers(row).end - partition(row).start, partition(row).len()))?,
        WindowFunction::Ntile => ntile(&args[0], chunk)?,
        WindowFunction::Lag => shifted(args, -1, chunk)?,
        WindowFunction::Lead => shifted(args, 1, chunk)?,
        WindowFunction::FirstValue | WindowFunction::LastValue | WindowFunction::NthValue => {
            let frames = call.frame.frames(chunk, cx)?;
            let pick = |row: usize| {
                let [first, second, third] = frames.of(row);
                let mut frame = first.chain(second).chain(third);
                let picked = match args.get(1).map(|counts| counts.value(row).as_i64()) {
                    None if function == WindowFunction::LastValue => frame.next_back(),
                    None => frame.next(),
                    Some(None) => None,
                    Some(Some(count @ 1..)) => frame.nth(count as usize - 1),
                    Some(Some(_)) => bail!(
                        INVALID_ARGUMENT_FOR_NTH_VALUE_FUNCTION,
                        "argument of nth_value must be greater than zero"
                    ),
                };
                Ok(picked.map_or(NO_ROW, |row| row as u32))
            };
            args[0].gather_or_null(&rows.map(pick).collect::<Result<Vec<_>>>()?)
        }
    })
}

/// The first buckets take the odd rows.
fn ntile(counts: &Vector, chunk: &Chunk) -> Result<Vector> {
    let mut tiles = Vector::new(Physical::I32);
    for row in 0..chunk.rows.len {
        let partition = chunk.partitions.around(row);
        tiles.push(&match counts.value(partition.start).as_i64() {
            None => Value::Null,
            Some(count @ 1..) => {
                let (size, larger) = (partition.len() / count as usize, partition.len() % count as usize);
                let place = row - partition.start;
                let tile = if place < larger * (size + 1) { place / (size + 1) } else { (place - larger) / size };
                (tile as i32 + 1).into()
            }
            Some(_) => bail!(INVALID_ARGUMENT_FOR_NTILE_FUNCTION, "argument of ntile must be greater than zero"),
        });
    }
    Ok(tiles)
}

fn shifted(args: &[Column], direction: i64, chunk: &Chunk) -> Result<Vector> {
    let (mut values, len) = (Vector::clone(&args[0]), chunk.rows.len);
    args.get(2).into_iter().for_each(|defaults| values.append(defaults));
    let pick = |row: usize| {
        let offset = args.get(1).map_or(Some(1), |offsets| offsets.value(row).as_i64())?;
        let other = usize::try_from(row as i64 + direction * offset).ok();
        other.filter(|other| chunk.partitions.around(row).contains(other)).or(args.get(2).map(|_| len + row))
    };
    Ok(values.gather_or_null(&chunk.map(|row| pick(row).map_or(NO_ROW, |row| row as u32))?))
}
