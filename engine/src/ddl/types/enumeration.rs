//! An enum's labels.

use parser::MAX_IDENTIFIER_BYTES;
use parser::ast::TypeChange;
use types::enumeration::Labels;
use types::{Error, Result, error};

use crate::Context;
use crate::ddl::skip_or_fail;

pub(super) fn define(cx: &mut Context, names: &[String]) -> Result<Labels> {
    let mut labels = Labels::default();
    for name in names {
        check_new(&labels, name)?;
        labels.insert(labels.0.len(), cx.new_oid()?, name.clone());
    }
    Ok(labels)
}

fn check_new(labels: &Labels, name: &str) -> Result<()> {
    if name.len() > MAX_IDENTIFIER_BYTES {
        return Err(error!(INVALID_NAME, "invalid enum label \"{name}\"")
            .detail(format!("Labels must be {MAX_IDENTIFIER_BYTES} bytes or less.")));
    }
    labels.position(name).map_or(Ok(()), |_| Err(error!(DUPLICATE_OBJECT, "enum label \"{name}\" already exists")))
}

fn existing(labels: &Labels, name: &str) -> Result<usize> {
    labels.position(name).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "\"{name}\" is not an existing enum label"))
}

pub(super) fn alter(cx: &mut Context, labels: &mut Labels, change: &TypeChange) -> Result<()> {
    match change {
        TypeChange::AddLabel { label, if_not_exists, beside } => {
            if let Err(error) = check_new(labels, label) {
                return skip_or_fail(cx, *if_not_exists && labels.position(label).is_some(), error);
            }
            let position = match beside {
                Some((other, after)) => existing(labels, other)? + usize::from(*after),
                None => labels.0.len(),
            };
            labels.insert(position, cx.new_oid()?, label.clone());
        }
        TypeChange::RenameLabel { label, new_label } => {
            let position = existing(labels, label)?;
            check_new(labels, new_label)?;
            labels.0[position].name.clone_from(new_label);
        }
        _ => return Err(Error::internal("an enum has no such change")),
    }
    Ok(())
}
