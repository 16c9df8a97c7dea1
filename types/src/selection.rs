//! From flags to lists of rows.

/// The positions whose flag is `wanted`, found without a branch that depends on the data.
pub fn positions_of(flags: &[bool], wanted: bool) -> Vec<u32> {
    let mut positions = vec![0; flags.len() + 1];
    let mut count = 0;
    for (position, &flag) in flags.iter().enumerate() {
        positions[count] = position as u32;
        count += usize::from(flag == wanted);
    }
    positions.truncate(count);
    positions
}
