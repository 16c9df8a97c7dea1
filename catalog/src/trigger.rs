//! Triggers.

use expr::{ColumnId, Expr, Op};
use serde::{Deserialize, Serialize};
use types::Oid;

use crate::{ColumnMap, Deferral};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trigger {
    pub oid: Oid,
    pub name: String,
    /// A table or a view.
    pub relation: Oid,
    pub temporary: bool,
    pub function: Oid,
    pub arguments: Vec<String>,
    pub timing: TriggerTiming,
    pub events: Vec<TriggerEvent>,
    pub for_each_row: bool,
    /// `UPDATE OF`, as positions in the relation.
    pub columns: Vec<usize>,
    /// `WHEN`. Its columns are [`TriggerColumn`]s.
    pub condition: Option<Expr>,
    /// The names of its transition tables.
    pub old_table: Option<String>,
    pub new_table: Option<String>,
    pub firing: Firing,
    pub constraint: Option<TriggerConstraint>,
    /// For a partition's copy, the trigger of the table above.
    pub parent: Option<Oid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TriggerTiming {
    Before,
    After,
    InsteadOf,
}

/// In the order in which a definition lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TriggerEvent {
    Insert,
    Delete,
    Update,
    Truncate,
}

/// Under which `session_replication_role` a trigger fires. Each is its letter in `pg_trigger.tgenabled`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Firing {
    Origin = b'O',
    Replica = b'R',
    Always = b'A',
    Disabled = b'D',
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TriggerConstraint {
    pub oid: Oid,
    pub deferral: Deferral,
    /// `FROM`
    pub other_table: Option<Oid>,
}

/// What a column of a trigger's condition stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TriggerColumn {
    pub is_old: bool,
    pub part: RowPart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowPart {
    Column(usize),
    /// With whatever columns the relation has when the trigger fires.
    Whole,
    TableOid,
}

impl TriggerColumn {
    /// Ids below this are the condition's own locals.
    const FIRST: u32 = 1 << 16;
    const WHOLE: u32 = 4000;
    const TABLE_OID: u32 = 4001;

    pub fn id(self) -> ColumnId {
        let part = match self.part {
            RowPart::Column(position) => position as u32,
            RowPart::Whole => Self::WHOLE,
            RowPart::TableOid => Self::TABLE_OID,
        };
        ColumnId(Self::FIRST + part * 2 + u32::from(self.is_old))
    }

    pub fn of(id: ColumnId) -> Option<Self> {
        let number = id.0.checked_sub(Self::FIRST)?;
        let part = match number / 2 {
            Self::WHOLE => RowPart::Whole,
            Self::TABLE_OID => RowPart::TableOid,
            position => RowPart::Column(position as usize),
        };
        Some(Self { is_old: number % 2 == 1, part })
    }
}

impl TriggerTiming {
    pub fn sql(self) -> &'static str {
        match self {
            Self::Before => "BEFORE",
            Self::After => "AFTER",
            Self::InsteadOf => "INSTEAD OF",
        }
    }
}

impl TriggerEvent {
    pub fn sql(self) -> &'static str {
        match self {
            Self::Insert => "INSERT",
            Self::Delete => "DELETE",
            Self::Update => "UPDATE",
            Self::Truncate => "TRUNCATE",
        }
    }
}

impl Firing {
    pub fn applies(self, is_replica: bool) -> bool {
        self == Self::Always || self == if is_replica { Self::Replica } else { Self::Origin }
    }
}

impl Trigger {
    pub fn is_for(&self, timing: TriggerTiming, event: TriggerEvent, for_each_row: bool) -> bool {
        self.timing == timing && self.for_each_row == for_each_row && self.events.contains(&event)
    }

    pub fn has_transition_table(&self) -> bool {
        self.old_table.is_some() || self.new_table.is_some()
    }

    pub fn condition_columns(&self) -> impl Iterator<Item = TriggerColumn> {
        self.condition.iter().flat_map(Expr::columns).filter_map(TriggerColumn::of)
    }

    /// The positions of the columns that it names, with repeats.
    pub fn used_columns(&self) -> impl Iterator<Item = usize> {
        let position = |column: TriggerColumn| if let RowPart::Column(at) = column.part { Some(at) } else { None };
        self.columns.iter().copied().chain(self.condition_columns().filter_map(position))
    }

    /// The same trigger, over the columns of another table.
    #[must_use]
    pub fn translated(&self, columns: &ColumnMap) -> Self {
        let mut copy = self.clone();
        copy.columns.iter_mut().for_each(|position| *position = columns.position(*position));
        copy.condition.iter_mut().for_each(|condition| {
            condition.rewrite(&mut |node| {
                if let Op::Column(id) = &mut node.op
                    && let Some(TriggerColumn { is_old, part: RowPart::Column(position) }) = TriggerColumn::of(*id)
                {
                    *id = TriggerColumn { is_old, part: RowPart::Column(columns.position(position)) }.id();
                }
            });
        });
        copy
    }
}
