//! The FunctionCall message, through which libpq and JDBC use large objects.

use functions::{Body, Environment};
use types::format::Writer;
use types::{Oid, Result, Type, bail, error};

use crate::{Arguments, Client, Connection, system};

impl Connection {
    /// The result in the form that was asked for, or None for NULL.
    pub fn call_function(&mut self, oid: u32, call: Arguments, client: &mut dyn Client) -> Result<Option<Vec<u8>>> {
        let mut cx = self.enter("", client);
        cx.require_healthy()?;
        let environment = cx.environment();
        let (types, returns, is_plain) =
            match (system::built_in_function(Oid(oid)), environment.catalog().routine(Oid(oid))) {
                (Some(it), _) => (it.args.clone(), it.returns, matches!(it.body, Body::Scalar(_))),
                (_, Some(it)) => {
                    (it.input_types(), it.returns, !it.returns_set && it.kind == catalog::RoutineKind::Function)
                }
                _ => bail!(UNDEFINED_FUNCTION, "function with OID {oid} does not exist"),
            };
        let name = system::name_of(&environment, Type::REGPROC, Oid(oid)).unwrap_or_default();
        if !is_plain || types.iter().chain([&returns]).any(|&ty| ty == Type::ANY || planner::bind::is_polymorphic(ty)) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot call function \"{name}\" via fastpath interface");
        }
        if call.values.len() != types.len() || call.formats.mismatch(types.len()).is_some() {
            let (given, wanted) = (call.values.len(), types.len());
            return Err(error!(
                PROTOCOL_VIOLATION,
                "function call message contains {given} arguments but function requires {wanted}"
            ));
        }
        let arguments = Vec::from_iter(types.iter().copied().zip(cx.read_arguments("", &types, &call)?));
        let schema = if is_in_catalog(Oid(oid)) { "pg_catalog." } else { "" };
        let parameters = Vec::from_iter((1..=types.len()).map(|number| format!("${number}")));
        let result =
            cx.run_internally(&format!("SELECT {schema}{name}({})", parameters.join(", ")), &arguments, None)?;

        let (is_binary, values, format) =
            (call.result_formats.is_binary(0), &result[0].columns[0], environment.format());
        let (encoding, mut bytes) = (format.settings.client_encoding, Vec::new());
        if !values.is_null(0) {
            let writer = if is_binary { Writer::binary(returns) } else { Writer::text(returns) };
            writer.write(values, 0, &format, &mut bytes);
        }
        if encoding.converts() && (!is_binary || encoding.converts_binary(returns)?) {
            encoding.encode_tail(&mut bytes, 0)?;
        }
        self.sync(client)?;
        Ok((!values.is_null(0)).then_some(bytes))
    }
}

fn is_in_catalog(oid: Oid) -> bool {
    system::built_in_function(oid).is_some_and(|function| functions::registry().extension_of(function).is_none())
}
