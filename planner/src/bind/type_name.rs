//! The names of types and collations.

use catalog::{Database, SearchPath};
use parser::ast;
use types::collation::Collation;
use types::{Error, Result, Type, bail};

use super::Host;
use super::binder::{At, Binder, reject};

/// PostgreSQL has these, so to say that they do not exist would mislead.
const MISSING_TYPES: &[&str] = &["cstring", "refcursor", "xml"];

/// With its modifier.
pub fn resolve_type(host: &dyn Host, written: &ast::TypeName) -> Result<Type> {
    find_type(&host.database(), host.search_path(), written)
}

pub fn find_type(database: &Database, path: &SearchPath, written: &ast::TypeName) -> Result<Type> {
    if written.name.database.as_ref().is_some_and(|named| *named != database.info.name) {
        reject!(
            written.name.at,
            FEATURE_NOT_SUPPORTED,
            "cross-database references are not implemented: {}",
            written.name
        );
    }
    complete(path.find_type(database, written.name.schema.as_deref(), &written.name.name), database, path, written)
}

/// Makes an array of what the name means, if that was written, and applies the modifiers.
fn complete(named: Option<Type>, database: &Database, path: &SearchPath, written: &ast::TypeName) -> Result<Type> {
    let ast::QualifiedName { schema, name, at, .. } = &written.name;
    let is_array = |ty: Type| ty.element().is_some() && ty.array().is_none();
    let Some(ty) = named.and_then(|ty| if written.is_array && !is_array(ty) { ty.array() } else { Some(ty) }) else {
        schema
            .iter()
            .filter(|it| *it != "pg_temp")
            .try_for_each(|it| path.require_schema(database, it).map(drop))
            .at(*at)?;
        if schema.as_deref().is_none_or(|schema| schema == "pg_catalog") && MISSING_TYPES.contains(&name.as_str()) {
            return Err(Error::unsupported(format_args!("type {name}")).at(*at));
        }
        reject!(*at, UNDEFINED_OBJECT, "type \"{written}\" does not exist")
    };
    if written.modifiers.is_empty() {
        return Ok(ty);
    }
    let modifiers: Vec<_> = written.modifiers.iter().map(modifier).collect::<Result<_>>().at(*at)?;
    ty.with_modifiers(&modifiers).at(*at)
}

impl Binder<'_> {
    /// In a view, what the name meant when the view was defined.
    pub fn type_named(&mut self, name: &ast::QualifiedName) -> Option<Type> {
        let path = self.host.search_path();
        if let Some(view) = self.views.last() {
            let frozen = view.query.types.iter().find(|(at, _)| *at == name.at).map(|(_, ty)| *ty);
            return frozen
                .or_else(|| path.find_type(&self.database, name.schema.as_deref().or(Some("pg_catalog")), &name.name));
        }
        let ty = path.find_type(&self.database, name.schema.as_deref(), &name.name)?;
        if let Some(definition) = self.own_definition().filter(|_| !ty.is_built_in() || ty.extension().is_some()) {
            definition.types.push((name.at, ty));
        }
        Some(ty)
    }

    pub fn resolve_type(&mut self, written: &ast::TypeName) -> Result<Type> {
        complete(self.type_named(&written.name), &self.database, self.host.search_path(), written)
    }
}

fn modifier(written: &ast::Expr) -> Result<i32> {
    let text = match &written.kind {
        ast::ExprKind::Literal(ast::Literal::Integer(number)) => &number.to_string(),
        ast::ExprKind::Literal(ast::Literal::Numeric(text) | ast::Literal::String(text)) => text,
        ast::ExprKind::Column(names) if names.len() == 1 => &names[0],
        _ => bail!(SYNTAX_ERROR, "type modifiers must be simple constants or identifiers"),
    };
    let value = types::format::parse_text(Type::INT4, text, &types::format::Format::default())?;
    Ok(value.as_i64().unwrap_or_default() as i32)
}

/// `ty` with the named collation, or else with its domain's or the database's.
pub fn collated(database: &Database, path: &SearchPath, ty: Type, name: Option<&ast::QualifiedName>) -> Result<Type> {
    match name {
        Some(name) => path.collated(database, ty, name.schema.as_deref(), &name.name).at(name.at),
        None => Ok(in_default_collation(database, ty)),
    }
}

pub fn in_default_collation(database: &Database, ty: Type) -> Type {
    let has_none = ty.is_collatable() && !ty.is(Type::NAME) && ty.collation() == Collation::DEFAULT;
    if has_none { ty.with_collation(database.info.collation) } else { ty }
}
