//! The test behind a view's `WITH CHECK OPTION`.

use types::format::to_text;
use types::{Result, Value, Vector, error};

use crate::signature::{ANY, BOOL, TEXT};
use crate::{Call, Registry};

pub(crate) fn register(registry: &mut Registry) {
    // Volatile, so that it stays where the binder puts it.
    registry.scalar("check_view_row", [BOOL, TEXT, ANY], BOOL).variadic().volatile().hidden().batch(check_view_row);
}

/// Takes whether the row is in the view, the view's name and the row's columns if they may be shown. It is true, or
/// else it fails.
fn check_view_row(call: &Call<'_>) -> Result<Vector> {
    let value = |arg: usize, row: usize| call.args[arg].value(row.min(call.args[arg].len() - 1));
    let Some(row) = (0..call.len).find(|row| value(0, *row) != Value::Bool(true)) else {
        return Ok(Vector::single(types::Physical::Bool, &Value::Bool(true)).repeat(0, call.len));
    };
    let format = call.environment.format();
    let text = |arg: usize| to_text(call.arg_types[arg], &value(arg, row), &format).unwrap_or_else(|| "null".into());
    let columns: Vec<_> = (2..call.args.len()).map(text).collect();
    let mut error = error!(WITH_CHECK_OPTION_VIOLATION, "new row violates check option for view \"{}\"", text(1));
    error.detail = (!columns.is_empty()).then(|| format!("Failing row contains ({}).", columns.join(", ")));
    Err(error)
}
