//! Changing a view, which its INSTEAD OF triggers do.

use storage::Tid;
use types::{Batch, Result};

use crate::Context;
use crate::modify::changer::Changer;
use crate::modify::returning::{Deed, Rows};

impl Changer {
    /// For one row. `new` is `None` for a deletion.
    pub(in crate::modify) fn change_view(
        &mut self,
        cx: &Context,
        row: &Rows,
        new: Option<Batch>,
        deed: Deed,
    ) -> Result<()> {
        let old = (deed != Deed::Insert).then(|| self.found.whole_rows(&row.batch));
        if let Some(returned) = self.writer.triggers.fire(cx.statement(), &[], old.as_ref(), new)? {
            let nowhere = [Tid::default()];
            self.returning.add(cx.statement(), deed, row, (deed != Deed::Delete).then_some((&returned, &nowhere[..])));
        }
        Ok(())
    }
}
