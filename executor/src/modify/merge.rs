//! MERGE.

use expr::{ColumnId, Predicate};
use planner::plan::{MergeAction, MergeClause, MergeWhen};
use storage::RowLockMode;
use types::{Result, error};

use super::TableWriter;
use super::assignments::Assignments;
use super::changer::{Changer, Miss, Values};
use super::found::{Found, blank_column};
use super::returning::{Deed, Rows};
use crate::Context;
use crate::build::positions;

pub(super) struct Merge {
    clauses: Vec<Clause>,
    /// The input column that is NULL where the source has no row.
    has_source: usize,
}

struct Clause {
    when: MergeWhen,
    condition: Predicate,
    action: Action,
}

enum Action {
    Delete,
    Update(Assignments),
    Insert(Values),
    Nothing,
}

impl Merge {
    pub fn compile(
        clauses: &[MergeClause],
        has_source: ColumnId,
        layout: &[ColumnId],
        writer: &TableWriter,
        found: &Found,
    ) -> Result<Self> {
        let compile = |clause: &MergeClause| {
            let action = match &clause.action {
                MergeAction::Insert(values) => Action::Insert(Values::compile(values, layout)),
                MergeAction::Update(list) => Action::Update(Assignments::compile(list, layout, writer, found)?),
                MergeAction::Delete => Action::Delete,
                MergeAction::Nothing => Action::Nothing,
            };
            Ok(Clause { when: clause.when, condition: Predicate::compile(&clause.condition, layout), action })
        };
        Ok(Self {
            clauses: clauses.iter().map(compile).collect::<Result<_>>()?,
            has_source: positions(&[has_source], layout)?[0],
        })
    }

    pub fn run(&self, changer: &mut Changer, cx: &mut Context, rows: &Rows) -> Result<()> {
        let mut chosen = self.choose(changer, cx, rows)?;
        // Rows give up their keys before others take them.
        chosen.sort_by_key(|(action, _)| match action {
            Action::Delete => 0,
            Action::Update(_) => 1,
            Action::Insert(_) | Action::Nothing => 2,
        });
        for (action, rows) in chosen {
            let lock = if let Action::Update(set) = action { set.lock } else { RowLockMode::Update };
            let on_miss = &mut |changer: &mut Changer, cx: &mut Context, row, miss| {
                self.retry(changer, cx, rows.pick(&[row]), miss, lock)
            };
            match action {
                Action::Delete => changer.delete(cx, &rows, on_miss)?,
                Action::Update(set) => changer.update(cx, &rows, set, Deed::Update, on_miss)?,
                Action::Insert(values) => changer.insert(cx, &rows, values)?,
                Action::Nothing => {}
            }
        }
        Ok(())
    }

    /// Gives each row to the first clause that applies to it.
    fn choose(&self, changer: &Changer, cx: &mut Context, rows: &Rows) -> Result<Vec<(&Action, Rows)>> {
        let ctids = changer.found.ctids(&rows.batch)?;
        let kind = |row| match (ctids.is_null(row), rows.batch.columns[self.has_source].is_null(row)) {
            (true, _) => MergeWhen::NotMatchedByTarget,
            (false, true) => MergeWhen::NotMatchedBySource,
            (false, false) => MergeWhen::Matched,
        };
        let mut undecided: Vec<Option<MergeWhen>> = (0..rows.batch.len).map(|row| Some(kind(row))).collect();
        let mut chosen = Vec::new();
        for clause in &self.clauses {
            let mut numbers: Vec<u32> =
                (0..undecided.len() as u32).filter(|&row| undecided[row as usize] == Some(clause.when)).collect();
            let mut picked = rows.pick(&numbers);
            if let Some(passed) = clause.condition.select(&picked.batch, cx)? {
                picked = picked.pick(&passed);
                numbers = passed.iter().map(|&row| numbers[row as usize]).collect();
            }
            numbers.iter().for_each(|&row| undecided[row as usize] = None);
            if !numbers.is_empty() {
                chosen.push((&clause.action, picked));
            }
        }
        Ok(chosen)
    }

    /// A row that another transaction changed is matched afresh. If it has left its source row, each of the two is
    /// then unmatched.
    fn retry(
        &self,
        changer: &mut Changer,
        cx: &mut Context,
        mut row: Rows,
        miss: Miss,
        lock: RowLockMode,
    ) -> Result<()> {
        let has_source = !row.batch.columns[self.has_source].is_null(0);
        let miss =
            if let Miss::Superseded(newer) = miss { changer.follow(cx, &mut row, newer, lock)? } else { Some(miss) };
        match miss {
            Some(Miss::ChangedWithin) => return Err(super::changer::changed_within("updated or deleted")),
            Some(Miss::AlreadyChanged) => {
                return Err(error!(CARDINALITY_VIOLATION, "MERGE command cannot affect row a second time")
                    .hint("Ensure that not more than one source row matches any one target row."));
            }
            Some(_) => {}
            None if !has_source || changer.found.still_matches(cx, &row.batch)? => return self.run(changer, cx, &row),
            None => {
                let mut target_alone = row.clone();
                blank_column(&mut target_alone.batch, self.has_source);
                self.run(changer, cx, &target_alone)?;
            }
        }
        if has_source {
            changer.found.blank(&mut row.batch);
            self.run(changer, cx, &row)?;
        }
        Ok(())
    }
}
