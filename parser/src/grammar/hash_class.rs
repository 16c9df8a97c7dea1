//! `CREATE OPERATOR CLASS`, in the one form that is supported.

use types::Result;

use super::Parser;
use crate::ast::Definition;

const OTHER_FORMS: &str = "an operator class that is not for hashing a partition key";

impl Parser<'_> {
    pub(super) fn create_hash_class(&mut self) -> Result<Option<Definition>> {
        if !self.eat_all(&["create", "operator", "class"]) {
            return Ok(None);
        }
        let name = self.qualified_name()?;
        if self.peek() == "default" {
            return Err(self.unsupported("a default operator class"));
        }
        self.expect_all(&["for", "type"])?;
        let ty = self.type_name()?;
        self.expect("using")?;
        if self.name()? != "hash" || !self.eat("as") {
            return Err(self.unsupported(OTHER_FORMS));
        }
        let mut function = None;
        self.list(|parser| {
            let (kind, number) = (parser.expect_one_of(&[("operator", 1), ("function", 2)])?, parser.small_integer()?);
            match number {
                1 if kind == 1 && parser.eat("=") => parser.optional_parenthesized_list(Self::type_name).map(drop),
                2 if kind == 2 => parser.routine_ref_of("function").map(|found| function = Some(found)),
                _ => Err(parser.unsupported(OTHER_FORMS)),
            }
        })?;
        let function = Box::new(function.ok_or_else(|| self.unsupported(OTHER_FORMS))?);
        Ok(Some(Definition::CreateHashClass { name, ty: Box::new(ty), function }))
    }
}
