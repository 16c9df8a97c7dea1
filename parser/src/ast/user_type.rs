//! Statements about types and domains.

use super::{AlterAction, ColumnDefinition, Constraint, Expr, Identifier, QualifiedName, RoleName, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct TypeStatement {
    /// It was written with `DOMAIN`, and not `TYPE`.
    pub of_domain: bool,
    pub action: TypeAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeAction {
    Create { name: QualifiedName, body: TypeBody },
    Alter { name: QualifiedName, change: TypeChange },
    Drop { names: Vec<TypeName>, if_exists: bool, cascade: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeBody {
    Enum(Vec<String>),
    /// The attributes have no constraints.
    Composite(Vec<ColumnDefinition>),
    /// Each value is read as a type's name, which covers the names of other things too.
    Range(Vec<(Identifier, TypeName)>),
    Domain {
        base: TypeName,
        collation: Option<QualifiedName>,
        constraints: Vec<Constraint>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeChange {
    Rename(String),
    SetSchema(String),
    SetOwner(RoleName),
    /// `beside` is another label, and whether the new one goes after it.
    AddLabel {
        label: String,
        if_not_exists: bool,
        beside: Option<(String, bool)>,
    },
    RenameLabel {
        label: String,
        new_label: String,
    },
    /// Each action on a column, and whether it has `CASCADE`.
    Attributes(Vec<(AlterAction, bool)>),
    SetDefault(Option<Expr>),
    SetNotNull(bool),
    AddConstraint(Constraint),
    DropConstraint {
        name: String,
        if_exists: bool,
    },
    RenameConstraint {
        name: String,
        new_name: String,
    },
    ValidateConstraint(String),
}

impl TypeStatement {
    pub fn tag(&self) -> &'static str {
        let tags = match self.action {
            TypeAction::Create { .. } => ["CREATE TYPE", "CREATE DOMAIN"],
            TypeAction::Alter { .. } => ["ALTER TYPE", "ALTER DOMAIN"],
            TypeAction::Drop { .. } => ["DROP TYPE", "DROP DOMAIN"],
        };
        tags[usize::from(self.of_domain)]
    }
}
