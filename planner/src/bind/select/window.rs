//! Window definitions, and the calls over them.

use expr::Expr;
use functions::{FunctionRef, Volatility};
use parser::ast;
use types::{Result, SortOrder, Type, error, oid};

use crate::bind::binder::{At, Binder, Operand, Role, reject};
use crate::bind::clause::Clause;
use crate::bind::expression::{casts_implicitly, require_equality};
use crate::plan::{Frame, FrameBound, FrameExclusion, FrameOffset, FrameUnit, WindowCall};

const DEFAULT_FRAME: Frame = Frame {
    unit: FrameUnit::Range,
    start: FrameBound::Unbounded,
    end: FrameBound::CurrentRow,
    exclusion: FrameExclusion::None,
};

#[derive(Clone, Default, PartialEq)]
pub struct WindowKeys {
    pub partition: Vec<Expr>,
    pub order: Vec<(Expr, SortOrder)>,
}

#[derive(Clone)]
struct Definition {
    keys: WindowKeys,
    frame: Option<Frame>,
}

/// Those of one level.
#[derive(Default)]
pub struct Windows {
    named: Vec<(String, Definition)>,
    pub calls: Vec<(WindowKeys, Vec<WindowCall>)>,
}

impl WindowKeys {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.partition.iter().chain(self.order.iter().map(|(key, _)| key))
    }
}

impl Windows {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Those that use the rows' columns.
    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.calls.iter_mut().flat_map(|(keys, calls)| {
            let args = calls.iter_mut().flat_map(|call| call.args.iter_mut().chain(&mut call.filter));
            keys.partition.iter_mut().chain(keys.order.iter_mut().map(|(key, _)| key)).chain(args)
        })
    }

    fn named(&self, name: &str, at: usize) -> Result<Definition> {
        let found = self.named.iter().find(|(known, _)| known == name).map(|(_, definition)| definition.clone());
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "window \"{name}\" does not exist").at(at))
    }
}

impl Binder<'_> {
    pub fn named_windows(&mut self, written: &[ast::NamedWindow]) -> Result<()> {
        for ast::NamedWindow { name, window } in written {
            if self.level().windows.named.iter().any(|(known, _)| known == name) {
                reject!(window.at, WINDOWING_ERROR, "window \"{name}\" is already defined");
            }
            let definition = self.window_definition(window)?;
            self.level_mut().windows.named.push((name.clone(), definition));
        }
        Ok(())
    }

    pub fn window_call(
        &mut self,
        over: &ast::Over,
        function: FunctionRef,
        args: Vec<Expr>,
        filter: Option<Expr>,
        returns: Type,
        at: usize,
    ) -> Result<Expr> {
        if args.iter().any(|arg| self.has_role(Role::Window, arg)) {
            reject!(at, WINDOWING_ERROR, "window function calls cannot be nested");
        }
        if args.iter().any(|arg| self.has_role(Role::SetCall, arg)) {
            return Err(error!(
                FEATURE_NOT_SUPPORTED,
                "window function calls cannot contain set-returning function calls"
            )
            .hint("You might be able to move the set-returning function into a LATERAL FROM item.")
            .at(at));
        }
        let clause = self.level().clause;
        if !clause.allows_windows() {
            reject!(at, WINDOWING_ERROR, "window functions are not allowed in {}", clause.general_name());
        }
        let Definition { keys, frame } = match over {
            ast::Over::Named(name) => self.level().windows.named(&name.name, name.at)?,
            ast::Over::Window(window) => self.window_definition(window)?,
        };
        let frame = frame.unwrap_or(DEFAULT_FRAME);
        let apart = clause == Clause::SelectList && args.iter().any(|arg| arg.volatility() == Volatility::Volatile);

        let windows = &mut self.level_mut().windows.calls;
        let window = windows.iter().position(|(known, _)| *known == keys).unwrap_or_else(|| {
            windows.push((keys, Vec::new()));
            windows.len() - 1
        });
        let equal =
            |it: &&WindowCall| (it.function, &it.args, &it.filter, &it.frame) == (function, &args, &filter, &frame);
        let known = windows[window].1.iter().find(equal).filter(|_| !apart).map(|call| call.column);
        let column = known.unwrap_or_else(|| {
            let column = self.new_column_as(returns, Role::Window);
            self.level_mut().windows.calls[window].1.push(WindowCall { column, function, args, filter, frame });
            column
        });
        Ok(self.column(column))
    }

    fn window_key(&mut self, written: &ast::Expr) -> Result<Operand> {
        let key = self.expression_in(Clause::WindowKeys, written)?;
        self.resolve_unknown(key)
    }

    fn window_definition(&mut self, written: &ast::Window) -> Result<Definition> {
        let mut keys = self.inherited_keys(written)?;
        for key in &written.order_by {
            let value = self.window_key(&key.value)?;
            keys.order.push((value.expr.clone(), self.sort_order(key, &value)?));
        }
        for key in &written.partition_by {
            let value = self.window_key(key)?;
            require_equality(value.ty()).at(value.at)?;
            keys.partition.push(value.expr);
        }
        let frame = written.frame.as_ref().map(|frame| self.frame(frame, &keys, written.at)).transpose()?;
        Ok(Definition { keys, frame })
    }

    fn inherited_keys(&self, written: &ast::Window) -> Result<WindowKeys> {
        let (Some(name), at) = (&written.base, written.at) else { return Ok(WindowKeys::default()) };
        let base = self.level().windows.named(name, at)?;
        if !written.partition_by.is_empty() {
            reject!(at, WINDOWING_ERROR, "cannot override PARTITION BY clause of window \"{name}\"");
        }
        if !written.order_by.is_empty() && !base.keys.order.is_empty() {
            reject!(at, WINDOWING_ERROR, "cannot override ORDER BY clause of window \"{name}\"");
        }
        if base.frame.is_some() {
            let error = error!(WINDOWING_ERROR, "cannot copy window \"{name}\" because it has a frame clause").at(at);
            let adds = written.frame.is_some() || !written.order_by.is_empty();
            return Err(if adds { error } else { error.hint("Omit the parentheses in this OVER clause.") });
        }
        Ok(base.keys)
    }

    fn frame(&mut self, written: &ast::Frame, keys: &WindowKeys, at: usize) -> Result<Frame> {
        let unit = match written.unit {
            ast::FrameUnit::Rows => FrameUnit::Rows,
            ast::FrameUnit::Range => FrameUnit::Range,
            ast::FrameUnit::Groups if keys.order.is_empty() => {
                reject!(at, WINDOWING_ERROR, "GROUPS mode requires an ORDER BY clause")
            }
            ast::FrameUnit::Groups => FrameUnit::Groups,
        };
        let mut bound = |written: &ast::FrameBound| -> Result<FrameBound> {
            Ok(match written {
                ast::FrameBound::UnboundedPreceding | ast::FrameBound::UnboundedFollowing => FrameBound::Unbounded,
                ast::FrameBound::CurrentRow => FrameBound::CurrentRow,
                ast::FrameBound::Preceding(offset) => FrameBound::Preceding(self.frame_offset(offset, unit, keys, at)?),
                ast::FrameBound::Following(offset) => FrameBound::Following(self.frame_offset(offset, unit, keys, at)?),
            })
        };
        let exclusion = match written.exclusion {
            ast::FrameExclusion::NoOthers => FrameExclusion::None,
            ast::FrameExclusion::CurrentRow => FrameExclusion::CurrentRow,
            ast::FrameExclusion::Group => FrameExclusion::Group,
            ast::FrameExclusion::Ties => FrameExclusion::Ties,
        };
        Ok(Frame { unit, start: bound(&written.start)?, end: bound(&written.end)?, exclusion })
    }

    fn frame_offset(
        &mut self,
        written: &ast::Expr,
        unit: FrameUnit,
        keys: &WindowKeys,
        at: usize,
    ) -> Result<FrameOffset> {
        let (place, construct) = match unit {
            FrameUnit::Rows => ("window ROWS", "ROWS"),
            FrameUnit::Range => ("window RANGE", "RANGE"),
            FrameUnit::Groups => ("window GROUPS", "GROUPS"),
        };
        if unit == FrameUnit::Range && keys.order.len() != 1 {
            reject!(at, WINDOWING_ERROR, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
        }
        let distance = self.expression_in(Clause::WindowFrame(place), written)?;
        let ty = match unit {
            FrameUnit::Range => distance_type(keys.order[0].0.ty, distance.ty()).at(distance.at)?,
            FrameUnit::Rows | FrameUnit::Groups => Type::INT8,
        };
        Ok(FrameOffset { distance: self.fixed_value(distance, ty, construct)?, range: None })
    }
}

/// In what a RANGE frame measures distances between keys of type `key`.
fn distance_type(key: Type, given: Type) -> Result<Type> {
    let unsupported = "RANGE with offset PRECEDING/FOLLOWING is not supported for column type";
    let ty = match key.oid() {
        _ if key.is_integer() && given.is_integer() => given,
        oid::INT2 | oid::INT4 | oid::INT8 | oid::NUMERIC => key.plain(),
        oid::FLOAT4 | oid::FLOAT8 => Type::FLOAT8,
        oid::DATE | oid::TIME | oid::TIMETZ | oid::TIMESTAMP | oid::TIMESTAMPTZ | oid::INTERVAL => Type::INTERVAL,
        _ => return Err(error!(FEATURE_NOT_SUPPORTED, "{unsupported} {key}")),
    };
    if !casts_implicitly(given, ty) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "{unsupported} {key} and offset type {given}")
            .hint("Cast the offset value to an appropriate type."));
    }
    Ok(ty)
}
