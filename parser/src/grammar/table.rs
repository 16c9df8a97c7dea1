//! `CREATE TABLE` and its columns.

use types::Result;

use super::{Parser, syntax};
use crate::ast::*;

const LIKE_PROPERTIES: [(&str, LikeProperty); 9] = [
    ("comments", LikeProperty::Comments),
    ("compression", LikeProperty::Compression),
    ("constraints", LikeProperty::Constraints),
    ("defaults", LikeProperty::Defaults),
    ("generated", LikeProperty::Generated),
    ("identity", LikeProperty::Identity),
    ("indexes", LikeProperty::Indexes),
    ("statistics", LikeProperty::Statistics),
    ("storage", LikeProperty::Storage),
];

pub(super) fn new_table(name: QualifiedName, persistence: Persistence, if_not_exists: bool) -> NewTable {
    NewTable {
        name,
        persistence,
        if_not_exists,
        access_method: None,
        options: vec![],
        on_commit: None,
        tablespace: None,
    }
}

impl Parser<'_> {
    pub(super) fn create_table(&mut self, persistence: Persistence) -> Result<Definition> {
        self.advance();
        let if_not_exists = self.if_not_exists()?;
        let table = new_table(self.qualified_name()?, persistence, if_not_exists);
        if let Some(of_type) = self.after("of", Self::qualified_name)? {
            let elements = self.optional_parenthesized_list(Self::untyped_element)?;
            if self.peek() == "inherits" {
                return Err(self.unexpected());
            }
            return self.table_with(table, elements, Some(of_type), Lineage::default());
        }
        if self.eat_phrase(&["partition", "of"])? {
            let lineage = Lineage { parents: vec![self.qualified_name()?], ..Lineage::default() };
            let elements = self.optional_parenthesized_list(Self::untyped_element)?;
            return self.table_with(table, elements, None, lineage);
        }
        if self.peek() != "(" || (self.is_name(1) && matches!(self.peek_at(2), "," | ")")) {
            return self.create_table_as(table);
        }
        let elements =
            if self.eat_all(&["(", ")"]) { Vec::new() } else { self.parenthesized_list(Self::table_element)? };
        self.table_with(table, elements, None, Lineage::default())
    }

    fn table_with(
        &mut self,
        mut table: NewTable,
        elements: Vec<TableElement>,
        of_type: Option<QualifiedName>,
        lineage: Lineage,
    ) -> Result<Definition> {
        let lineage = self.lineage(lineage)?;
        self.table_properties(&mut table)?;
        Ok(Definition::CreateTable(CreateTable { table, elements, of_type, lineage }))
    }

    fn create_table_as(&mut self, mut table: NewTable) -> Result<Definition> {
        let columns = self.optional_names()?;
        self.table_properties(&mut table)?;
        self.expect("as")?;
        let source = match self.peek() {
            "execute" => TableSource::Execute(self.execute()?),
            _ => TableSource::Query(Box::new(self.query()?)),
        };
        let with_data = self.with_data()?;
        Ok(Definition::CreateTableAs(Box::new(CreateTableAs { table, columns, source, with_data, select_into: false })))
    }

    pub(super) fn select_into_target(&mut self) -> Result<NewTable> {
        // `INTO temp FROM t` names a table "temp".
        let has_modifier = self.is_name(1) || self.peek_at(1) == "table";
        let persistence = if has_modifier { self.persistence()? } else { Persistence::Permanent };
        self.eat("table");
        Ok(new_table(self.qualified_name()?, persistence, false))
    }

    fn table_properties(&mut self, table: &mut NewTable) -> Result<()> {
        table.access_method = self.after("using", Self::name)?;
        if !self.eat_phrase(&["without", "oids"])? {
            table.options = self.with_storage_parameters()?;
        }
        if self.eat_phrase(&["on", "commit"])? {
            let action = self.expect_one_of(&[
                ("drop", OnCommit::Drop),
                ("delete", OnCommit::DeleteRows),
                ("preserve", OnCommit::PreserveRows),
            ])?;
            if action != OnCommit::Drop {
                self.expect("rows")?;
            }
            table.on_commit = Some(action);
        }
        table.tablespace = self.after("tablespace", Self::name)?;
        Ok(())
    }

    fn table_element(&mut self) -> Result<TableElement> {
        if self.eat("like") {
            self.like()
        } else if self.sees_table_constraint() {
            self.table_constraint().map(TableElement::Constraint)
        } else {
            self.column_definition().map(TableElement::Column)
        }
    }

    /// An element of a table that has its columns from elsewhere.
    fn untyped_element(&mut self) -> Result<TableElement> {
        if self.sees_table_constraint() {
            return self.table_constraint().map(TableElement::Constraint);
        }
        let (name, mut constraints) = (self.identifier()?, Vec::new());
        self.eat_phrase(&["with", "options"])?;
        loop {
            // PostgreSQL too keeps the collation that the column comes with.
            self.after("collate", Self::qualified_name)?;
            let Some(constraint) = self.column_constraint(&name.name)? else { break };
            constraints.push(constraint);
        }
        Ok(TableElement::ColumnOptions { name, constraints })
    }

    fn like(&mut self) -> Result<TableElement> {
        let source = self.qualified_name()?;
        let mut including = Vec::new();
        while let Some(include) = self.eat_one_of(&[("including", true), ("excluding", false)]) {
            let properties = match self.eat("all") {
                true => LIKE_PROPERTIES.iter().map(|&(_, property)| property).collect(),
                false => vec![self.expect_one_of(&LIKE_PROPERTIES)?],
            };
            including.retain(|property| !properties.contains(property));
            if include {
                including.extend(properties);
            }
        }
        Ok(TableElement::Like { source, including })
    }

    pub(super) fn column_definition(&mut self) -> Result<ColumnDefinition> {
        let name = self.identifier()?;
        let mut column = ColumnDefinition {
            name,
            type_name: self.type_name()?,
            collation: None,
            tuning: vec![],
            constraints: vec![],
        };
        while let Some(choice) = self.storage_choice()? {
            column.tuning.push(choice);
        }
        loop {
            let at = self.at();
            if self.eat("collate") {
                if column.collation.replace(self.qualified_name()?).is_some() {
                    return Err(syntax("multiple COLLATE clauses not allowed", at));
                }
            } else if let Some(constraint) = self.column_constraint(&column.name.name)? {
                column.constraints.push(constraint);
            } else {
                return Ok(column);
            }
        }
    }
}
