//! What the forms and casts of user-defined types ask of a statement's catalog.

use std::sync::Arc;

use catalog::{CastMethod, ConstraintKind, Database, SearchPath};
use expr::{ColumnId, Expr, Op, Program, Standalone, Syntax};
use parser::quote_identifier;
use types::enumeration::{Label, Labels};
use types::format::TypeCatalog;
use types::record::RowType;
use types::{Batch, Error, Oid, Result, Type, Vector, error};

use crate::Environment;

/// Without a modifier. Quoted, and qualified unless the search path finds it.
pub(crate) fn type_name(database: &Database, path: &SearchPath, ty: Type) -> String {
    let Some(named) = database.named_type(ty.catalog_oid()) else {
        return format!("{}{ty}", extension_qualifier(database, path, ty.extension()).unwrap_or_default());
    };
    let (name, suffix) =
        (quote_identifier(named.name), if named.ty.catalog_oid() == ty.catalog_oid() { "" } else { "[]" });
    match database.schema(named.schema).filter(|_| !path.is_type_visible(database, named)) {
        Some(schema) => format!("{}.{name}{suffix}", quote_identifier(&schema.name)),
        None => format!("{name}{suffix}"),
    }
}

pub(crate) fn extension_qualifier(database: &Database, path: &SearchPath, extension: Option<&str>) -> Option<String> {
    let schema = database.schema(database.schema_of(Some(extension?))?)?;
    (!path.reaches(database, None, extension)).then(|| format!("{}.", quote_identifier(&schema.name)))
}

fn vanished(ty: Type) -> Error {
    error!(UNDEFINED_OBJECT, "type with OID {} does not exist", ty.catalog_oid())
}

fn labels_in(database: &Database, ty: Type) -> Option<&Labels> {
    database.user_type(ty.oid())?.labels()
}

impl Environment {
    fn committed(&self) -> Option<Arc<Database>> {
        self.cluster.catalog().database(self.connection.database).cloned()
    }

    fn domain_error(&self, ty: Type, error: Error) -> Error {
        let Some(named) = self.catalog().named_type(ty.catalog_oid()) else { return error };
        error.data_type(named.name).schema(self.catalog().schema(named.schema).map_or("", |schema| &schema.name))
    }
}

impl TypeCatalog for Environment {
    fn labels(&self, ty: Type) -> Result<&Labels> {
        labels_in(self.catalog(), ty).ok_or_else(|| vanished(ty))
    }

    fn write_label(&self, ty: Type, key: &[u8], out: &mut Vec<u8>) {
        let mut write = |database: &Database| {
            labels_in(database, ty)?.with_key(key).map(|label| out.extend_from_slice(label.name.as_bytes()))
        };
        write(self.catalog()).or_else(|| write(&*self.committed()?));
    }

    fn is_new_label(&self, ty: Type, label: &Label) -> bool {
        let lacks =
            |database: Arc<Database>| labels_in(&database, ty).is_some_and(|it| it.with_key(&label.key).is_none());
        !self.view.delta.is_empty() && self.committed().is_some_and(lacks)
    }

    fn row_type(&self, ty: Type) -> Result<&dyn RowType> {
        runtime::check_stack()?;
        self.catalog().row_type(ty).ok_or_else(|| vanished(ty))
    }

    fn check_domain(&self, ty: Type, values: &Vector) -> Result<()> {
        let name = || type_name(self.catalog(), self.search_path(), ty);
        let domains: Vec<_> = self.catalog().domains(ty).collect();
        if values.has_nulls() && domains.iter().any(|domain| domain.not_null().is_some()) {
            return Err(
                self.domain_error(ty, error!(NOT_NULL_VIOLATION, "domain {} does not allow null values", name()))
            );
        }
        let mut rows = None;
        for domain in domains.into_iter().rev() {
            let mut constraints: Vec<_> = domain.constraints.iter().collect();
            constraints.sort_by_key(|constraint| &constraint.name);
            for constraint in constraints {
                let ConstraintKind::Check(condition) = &constraint.kind else { continue };
                let rows = rows.get_or_insert_with(|| Batch::from_vectors([values.clone()], values.len()));
                let host = &mut Standalone { environment: self, parameters: &[] };
                let holds = Program::compile(condition, &[ColumnId(0)]).evaluate(rows, host)?;
                if holds.values::<bool>().iter().enumerate().any(|(row, passed)| !passed && !holds.is_null(row)) {
                    let (domain, check) = (name(), &constraint.name);
                    let error =
                        error!(CHECK_VIOLATION, "value for domain {domain} violates check constraint \"{check}\"");
                    return Err(self.domain_error(ty, error.constraint(check)));
                }
            }
        }
        Ok(())
    }

    fn type_named(&self, text: &str) -> Result<Type> {
        let without_place = |mut error: Error| {
            error.position = None;
            error
        };
        let invalid = |error| without_place(error).context(format!("invalid type name \"{text}\""));
        let name = parser::parse_type_name(text).map_err(invalid)?;
        planner::bind::find_type(self.catalog(), self.search_path(), &name).map_err(without_place)
    }

    fn type_with_oid(&self, oid: Oid) -> Option<Type> {
        self.catalog().type_by_oid(oid)
    }

    fn cast_to_json(&self, ty: Type, values: &Vector) -> Option<Result<Vector>> {
        let CastMethod::Function(callee) = self.catalog().cast_between(ty, Type::JSON)?.method else { return None };
        Some(planner::bind::callee_for(self.catalog(), callee, &[ty]).and_then(|(function, returns)| {
            let call = Expr::new(Op::Call(function, Syntax::Function), vec![Expr::column(ColumnId(0), ty)], returns);
            let rows = Batch::from_vectors([values.clone()], values.len());
            let host = &mut Standalone { environment: self, parameters: &[] };
            Ok(Vector::clone(&*Program::compile(&call, &[ColumnId(0)]).evaluate(&rows, host)?))
        }))
    }

    fn check_path_pattern(&self, pattern: &str, flags: &str) -> Result<()> {
        functions::json::path_pattern(pattern, flags).map(drop)
    }
}
