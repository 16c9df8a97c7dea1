//! The constructs of SQL/JSON that a view prints from its text: the constructors, their aggregates and `JSON_TABLE`.

use std::iter::Peekable;
use std::slice::Chunks;

use expr::Expr;
use functions::json::standard::{ENTRY_ARGUMENTS, Operation};
use parser::ast::{self, JsonConstructor, JsonInput, JsonValue};
use parser::quote_identifier;
use types::{Category, Result, Type};

use super::json::{constructor_options, entry_of, text_of};
use super::layout::STEP;
use super::query::{QueryPrinter, joined, unprintable};

const HALF_STEP: i32 = STEP / 2;

impl QueryPrinter<'_> {
    /// An untyped literal is `text` in all of these.
    fn json_value(&self, written: &JsonValue) -> Result<String> {
        let is_untyped = self.trace.value(&written.value).is_some_and(|(value, _)| value.ty == Type::UNKNOWN);
        Ok(self.written(&written.value)?
            + if is_untyped { "::text" } else { "" }
            + if written.format.is_some() { " FORMAT JSON" } else { "" })
    }

    pub fn json_constructor(
        &self,
        written: &JsonConstructor,
        aggregate: Option<&ast::FunctionCall>,
        returns: Type,
    ) -> Result<String> {
        let mut inside = joined(&written.parts, |(key, value)| match key {
            Some(key) => Ok(format!("{} : {}", self.written(key)?, self.json_value(value)?)),
            None => self.json_value(value),
        })?;
        if let Some(call) = aggregate.filter(|call| !call.order_by.is_empty()) {
            inside += &format!(" ORDER BY {}", self.sort_keys(&call.order_by)?);
        }
        inside += &constructor_options(written.is_object, written.absent_on_null, written.unique_keys);
        inside += &format!(" RETURNING {}", self.printer().type_name(returns));
        let (name, inside) = (if written.is_object { "JSON_OBJECT" } else { "JSON_ARRAY" }, inside.trim_start());
        Ok(match aggregate {
            Some(call) => format!("{name}AGG({inside}){}", self.filter_and_window(call)?),
            None => format!("{name}({inside})"),
        })
    }

    pub fn json_table(&self, input: &JsonInput, fails_on_error: bool, at: usize) -> Result<String> {
        let (_, args) = self.trace.calls.get(&at).ok_or_else(unprintable)?;
        let mut entries = args[2 + input.passing.len()..].chunks(ENTRY_ARGUMENTS).peekable();
        let (root, mut unnamed) = (entries.next().ok_or_else(unprintable)?, 0);
        let mut sql = format!("JSON_TABLE({}", self.indentation.line("", HALF_STEP, 0, 0));
        sql += &format!("{}, {}", self.json_value(&input.document)?, self.named_path(root, &mut unnamed)?);
        if !input.passing.is_empty() {
            sql += &self.indentation.line("PASSING", 0, 0, 0);
            sql += &joined(&input.passing, |(value, name)| {
                let line = self.indentation.line("", 0, 0, HALF_STEP);
                Ok(format!("{line}{} AS {}", self.json_value(value)?, quote_identifier(name)))
            })?;
        }
        sql += &self.json_columns(&mut entries, 1, &mut unnamed)?;
        sql += if fails_on_error { " ERROR ON ERROR" } else { "" };
        Ok(sql + &self.indentation.line(")", -HALF_STEP, 0, 0))
    }

    /// `unnamed` counts the paths that were given no name.
    fn named_path(&self, entry: &[Expr], unnamed: &mut usize) -> Result<String> {
        let name = match text_of(&entry[2]) {
            "" => format!("json_table_path_{}", std::mem::replace(unnamed, *unnamed + 1)),
            name => quote_identifier(name).into(),
        };
        Ok(format!("{} AS {name}", self.printer().json_path(&entry[1])?))
    }

    /// Takes the entries at this depth, and those under them.
    fn json_columns(
        &self,
        entries: &mut Peekable<Chunks<'_, Expr>>,
        depth: u32,
        unnamed: &mut usize,
    ) -> Result<String> {
        runtime::check_stack()?;
        let (start, mut columns) = (self.indentation.line("COLUMNS (", 0, HALF_STEP, 0), Vec::new());
        while let Some(entry) = entries.next_if(|entry| entry_of(entry).depth == depth) {
            let (printer, line) = (self.printer(), self.indentation.line("", 0, 0, 0));
            let (name, ty) = (quote_identifier(text_of(&entry[2])), entry[3].ty);
            let column = match entry_of(entry).operation {
                Operation::Ordinality => format!("{name} FOR ORDINALITY"),
                Operation::Rows => {
                    let path = self.named_path(entry, unnamed)?;
                    format!("NESTED PATH {path}{}", self.json_columns(entries, depth + 1, unnamed)?)
                }
                operation => {
                    let kind = match operation {
                        Operation::Exists => " EXISTS",
                        Operation::Query if ty.info().category == Category::String => " FORMAT JSON",
                        _ => "",
                    };
                    let (path, clauses) = (printer.json_path(&entry[1])?, printer.json_clauses(entry)?);
                    format!("{name} {}{kind} PATH {path}{clauses}", printer.type_name(ty))
                }
            };
            columns.push(line + &column);
        }
        Ok(start + &columns.join(",") + &self.indentation.line(")", -HALF_STEP, 0, 0))
    }
}
