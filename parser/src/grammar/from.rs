//! The items of `FROM`, and joins.

use types::Result;

use super::{Parser, syntax};
use crate::ast::{
    Alias, FromFunction, FromFunctions, FromItem, Join, JoinCondition, JoinKind, TableRef, TableSample, TypedColumn,
};

impl Parser<'_> {
    pub(super) fn table_expression(&mut self) -> Result<FromItem> {
        self.nested(|parser| {
            let mut item = parser.table_primary()?;
            while matches!(parser.peek(), "join" | "inner" | "left" | "right" | "full" | "cross" | "natural") {
                item = parser.join(item)?;
                parser.deepen()?;
            }
            Ok(item)
        })
    }

    fn join(&mut self, left: FromItem) -> Result<FromItem> {
        let cross = self.eat("cross");
        let natural = !cross && self.eat("natural");
        let mut kind = JoinKind::Inner;
        if !cross
            && !self.eat("inner")
            && let Some(outer) =
                self.eat_one_of(&[("left", JoinKind::Left), ("right", JoinKind::Right), ("full", JoinKind::Full)])
        {
            kind = outer;
            self.eat("outer");
        }
        self.expect("join")?;
        let (right, condition) = if cross || natural {
            (self.table_primary()?, if cross { JoinCondition::Cross } else { JoinCondition::Natural })
        } else {
            // Joins that come before this one's condition nest inside its right side.
            (self.table_expression()?, self.join_condition()?)
        };
        Ok(FromItem::Join(Box::new(Join { kind, left, right, condition, alias: None })))
    }

    fn join_condition(&mut self) -> Result<JoinCondition> {
        if self.eat("using") {
            let columns = self.parenthesized_list(Self::name)?;
            return Ok(JoinCondition::Using { columns, alias: self.after("as", Self::name)? });
        }
        self.expect("on")?;
        self.expr().map(JoinCondition::On)
    }

    fn table_primary(&mut self) -> Result<FromItem> {
        let lateral = self.eat("lateral");
        if self.sees_subquery() || (lateral && self.peek() == "(") {
            return Ok(FromItem::Subquery { query: self.subquery()?, lateral, alias: self.alias()? });
        }
        if self.eat("(") {
            let mut join = match self.table_expression()? {
                FromItem::Join(join) if join.alias.is_none() => join,
                _ => return Err(self.unexpected()),
            };
            self.expect(")")?;
            join.alias = self.alias()?;
            return Ok(FromItem::Join(join));
        }
        if self.eat_all(&["rows", "from"]) {
            let functions = self.parenthesized_list(|parser| {
                let call = parser.optional_call()?.ok_or_else(|| parser.unexpected())?;
                let column_types = parser.after("as", Self::typed_columns)?.unwrap_or_default();
                Ok(FromFunction { call, column_types })
            })?;
            return self.table_functions(functions, true, lateral);
        }
        let json_table = self.sees(&["json_table", "("]).then(|| self.json_table().map(Some));
        if let Some(call) = json_table.unwrap_or_else(|| self.optional_call())? {
            return self.table_functions(vec![FromFunction { call, column_types: Vec::new() }], false, lateral);
        }
        let (name, only) = self.relation()?;
        if lateral {
            return Err(self.unexpected());
        }
        let table = TableRef { name, only, alias: self.alias()? };
        Ok(FromItem::Table { table, sample: self.after("tablesample", Self::table_sample)? })
    }

    fn table_sample(&mut self) -> Result<Box<TableSample>> {
        Ok(Box::new(TableSample {
            method: self.function_name()?,
            arguments: self.parenthesized_list(Self::expr)?,
            repeatable: self.after("repeatable", |parser| parser.parenthesized(Self::expr))?,
        }))
    }

    fn table_functions(&mut self, functions: Vec<FromFunction>, rows_from: bool, lateral: bool) -> Result<FromItem> {
        let with_ordinality = self.eat_all(&["with", "ordinality"]);
        let mut item =
            FromFunctions { functions, rows_from, lateral, with_ordinality, alias: None, column_types: Vec::new() };
        if self.peek_at(1) == "(" && self.eat("as") {
            item.column_types = self.typed_columns()?;
        } else if let Some(name) = self.alias_name()? {
            if self.peek() == "(" && !matches!(self.peek_at(2), "," | ")") {
                item.column_types = self.typed_columns()?;
                item.alias = Some(Alias { name, columns: Vec::new() });
            } else {
                item.alias = Some(Alias { name, columns: self.optional_names()? });
            }
        }
        if let (Some(outer), [only]) = (item.column_types.first(), &item.functions[..])
            && !only.column_types.is_empty()
        {
            return Err(syntax(
                "multiple column definition lists are not allowed for the same function",
                outer.name.at,
            ));
        }
        Ok(FromItem::Functions(Box::new(item)))
    }

    fn typed_columns(&mut self) -> Result<Vec<TypedColumn>> {
        self.parenthesized_list(|parser| {
            Ok(TypedColumn {
                name: parser.identifier()?,
                type_name: parser.type_name()?,
                collation: parser.after("collate", Self::qualified_name)?,
            })
        })
    }

    pub(super) fn alias_name(&mut self) -> Result<Option<String>> {
        if self.is_name(0) { Ok(Some(self.take())) } else { self.after("as", Self::name) }
    }

    fn alias(&mut self) -> Result<Option<Alias>> {
        let Some(name) = self.alias_name()? else { return Ok(None) };
        Ok(Some(Alias { name, columns: self.optional_names()? }))
    }
}
