//! The expressions of a path that yield items: accessors and arithmetic.

use types::json::{Jsonb, Kind};
use types::jsonpath::{Accessor, Expr, LAST_LEVEL, Operator};
use types::numeric::{Numeric, Rounding};
use types::{Type, error};

use super::{Flow, Item, Items, Run, Stop, Variables, emit, unfit};

pub(super) type Out<'a> = &'a mut dyn FnMut(Item<'_>) -> Flow;

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    /// `@`
    pub current: Item<'a>,
    /// `last`
    last: i64,
    /// Whether a missing member or element is no error, as in lax mode and after `**`.
    pub forgiving: bool,
}

fn sign(negative: bool) -> char {
    if negative { '-' } else { '+' }
}

impl Run<'_> {
    pub(super) fn outermost(&self) -> Scope<'_> {
        Scope { current: Item::Json(self.root), last: -1, forgiving: !self.strict }
    }

    pub(super) fn items(&self, expr: &Expr, scope: Scope<'_>, out: Out<'_>) -> Flow {
        runtime::check_stack()?;
        match expr {
            Expr::Root => out(Item::Json(self.root)),
            Expr::Current => out(scope.current),
            Expr::Literal(value) => out(Item::Json(Jsonb(value))),
            Expr::Last => emit(out, |builder| builder.number(&scope.last.into())),
            Expr::Variable(name) => {
                let value = match self.variables {
                    Variables::Object(object) => object.member(name.as_bytes()).map(Item::Json),
                    Variables::Listed(names, values) => {
                        names.iter().position(|it| *it == name.as_bytes()).and_then(|at| values.iter().nth(at))
                    }
                };
                out(value.ok_or_else(|| error!(UNDEFINED_OBJECT, "could not find jsonpath variable \"{name}\""))?)
            }
            Expr::Chain(start, accessors) => {
                self.items(start, scope, &mut |item| self.follow(accessors, item, scope, out))
            }
            Expr::Sign { negative, operand } => self.operands(operand, scope)?.iter().try_for_each(|item| {
                let problem = || {
                    unfit!(
                        SQL_JSON_NUMBER_NOT_FOUND,
                        "operand of unary jsonpath operator {} is not a numeric value",
                        sign(*negative)
                    )
                };
                let number = item.json().and_then(Jsonb::number).ok_or_else(problem)?;
                emit(out, |builder| builder.number(&if *negative { number.negated() } else { number }))
            }),
            Expr::Binary(operator, left, right) if !expr.is_predicate() => {
                let result = self.arithmetic(*operator, [left, right], scope)?;
                emit(out, |builder| builder.number(&result))
            }
            _ => out(Item::Json(self.truth(expr, scope)?.map_or(Jsonb::NULL, Jsonb::boolean))),
        }
    }

    /// In strict mode an error counts even after an item.
    pub(super) fn any_item(&self, expr: &Expr, scope: Scope<'_>) -> Flow<bool> {
        if let (Expr::Sign { operand, .. }, false) = (expr, self.strict) {
            return Ok(self.operands(operand, scope)?.iter().any(|item| item.of_kind(Kind::Number).is_some()));
        }
        let mut found = false;
        let flow = self.items(expr, scope, &mut |_| {
            found = true;
            if self.strict { Ok(()) } else { Err(Stop::Enough) }
        });
        if matches!(flow, Err(Stop::Enough)) { Ok(true) } else { flow.map(|()| found) }
    }

    /// In lax mode, an array stands for its elements.
    pub(super) fn unwrapped(&self, item: Item<'_>, out: Out<'_>) -> Flow {
        match item.of_kind(Kind::Array).filter(|_| !self.strict) {
            Some(array) => each(array.elements(), out),
            None => out(item),
        }
    }

    /// Operators take scalars, so of a container only its kind is kept.
    pub(super) fn operands(&self, expr: &Expr, scope: Scope<'_>) -> Flow<Items> {
        let mut items = Items::default();
        self.items(expr, scope, &mut |item| {
            self.unwrapped(item, &mut |item| match item.json().filter(|value| !value.kind().is_scalar()) {
                Some(_) => items.push(Item::Json(Jsonb::EMPTY_OBJECT)),
                None => items.push(item),
            })
        })?;
        Ok(items)
    }

    fn arithmetic(&self, operator: Operator, [left, right]: [&Expr; 2], scope: Scope<'_>) -> Flow<Numeric> {
        let number = |items: Items, side: &str| {
            items.only().and_then(Item::json).and_then(Jsonb::number).ok_or_else(|| {
                let symbol = operator.symbol();
                unfit!(
                    SINGLETON_SQL_JSON_ITEM_REQUIRED,
                    "{side} operand of jsonpath operator {symbol} is not a single numeric value"
                )
            })
        };
        let (left, right) = (self.operands(left, scope)?, self.operands(right, scope)?);
        let (left, right) = (number(left, "left")?, number(right, "right")?);
        let apply = match operator {
            Operator::Add => Numeric::plus,
            Operator::Subtract => Numeric::minus,
            Operator::Multiply => Numeric::times,
            Operator::Divide => Numeric::divided_by,
            _ => Numeric::remainder,
        };
        apply(&left, &right).map_err(Stop::Unfit)
    }

    fn follow(&self, accessors: &[Accessor], item: Item<'_>, scope: Scope<'_>, out: Out<'_>) -> Flow {
        let Some((accessor, rest)) = accessors.split_first() else { return out(item) };
        runtime::check_stack()?;
        if let &Accessor::Descendants(first, last) = accessor {
            let next = &mut |item: Item<'_>| self.follow(rest, item, Scope { forgiving: true, ..scope }, out);
            return descend(item, 0, (first, last), next);
        }
        let next = &mut |item: Item<'_>| self.follow(rest, item, scope, out);
        let missing = |error: &dyn Fn() -> Stop| if scope.forgiving { Ok(()) } else { Err(error()) };
        let not_for = |accessor: &str, kind: &str, state| {
            missing(&|| {
                Stop::Unfit(types::Error::new(
                    state,
                    format!("jsonpath {accessor} accessor can only be applied to an {kind}"),
                ))
            })
        };
        use types::SqlState as State;
        match (accessor, item.of_kind(Kind::Array)) {
            (Accessor::Member(key), _) => self.unwrapped(item, &mut |item| match item.of_kind(Kind::Object) {
                None => not_for("member", "object", State::SQL_JSON_MEMBER_NOT_FOUND),
                Some(object) => match object.member(key.as_bytes()) {
                    Some(value) => next(Item::Json(value)),
                    None => {
                        missing(&|| unfit!(SQL_JSON_MEMBER_NOT_FOUND, "JSON object does not contain key \"{key}\""))
                    }
                },
            }),
            (Accessor::AllMembers, _) => self.unwrapped(item, &mut |item| match item.of_kind(Kind::Object) {
                None => not_for("wildcard member", "object", State::SQL_JSON_OBJECT_NOT_FOUND),
                Some(object) => each(object.members().map(|(_, value)| value), next),
            }),
            (Accessor::AllElements, Some(array)) => each(array.elements(), next),
            (Accessor::AllElements, None) if self.strict => {
                not_for("wildcard array", "array", State::SQL_JSON_ARRAY_NOT_FOUND)
            }
            (Accessor::AllElements, None) => next(item),
            (Accessor::Elements(_), None) if self.strict => not_for("array", "array", State::SQL_JSON_ARRAY_NOT_FOUND),
            (Accessor::Elements(subscripts), array) => subscripts.iter().try_for_each(|(first, last)| {
                let scope = Scope { last: array.map_or(1, Jsonb::count) as i64 - 1, ..scope };
                let first = self.index(first, scope)?;
                let last = last.as_ref().map_or(Ok(first), |last| self.index(last, scope))?;
                if first < 0 || first > last || last > scope.last {
                    missing(&|| unfit!(INVALID_SQL_JSON_SUBSCRIPT, "jsonpath array subscript is out of bounds"))?;
                }
                let element =
                    |index: i64| array.and_then(|array| array.element(index as usize)).map_or(item, Item::Json);
                (first.max(0)..=last.min(scope.last)).try_for_each(|index| next(element(index)))
            }),
            (Accessor::Filter(condition), _) => self.unwrapped(item, &mut |current| {
                if self.truth(condition, Scope { current, ..scope })? == Some(true) { next(current) } else { Ok(()) }
            }),
            (Accessor::Method(method, arguments), _) => self.method(*method, arguments, item, scope, next),
            (Accessor::Descendants(..), _) => Ok(()),
        }
    }

    fn index(&self, expr: &Expr, scope: Scope<'_>) -> Flow<i64> {
        let mut items = Items::default();
        self.items(expr, scope, &mut |item| items.push(item))?;
        let problem = |what| unfit!(INVALID_SQL_JSON_SUBSCRIPT, "jsonpath array subscript is {what}");
        let number = items
            .only()
            .and_then(Item::json)
            .and_then(Jsonb::number)
            .ok_or_else(|| problem("not a single numeric value"))?;
        let index = number.round(0, Rounding::TowardZero)?.to_integer::<i32>(Type::INT4);
        index.map(i64::from).map_err(|_| problem("out of integer range"))
    }
}

fn each<'a>(values: impl Iterator<Item = Jsonb<'a>>, out: Out<'_>) -> Flow {
    values.enumerate().try_for_each(|(position, value)| {
        if position % 256 == 255 {
            runtime::check_interrupt()?;
        }
        out(Item::Json(value))
    })
}

/// `{last}` alone means the scalars, at whatever level below the top.
fn descend(item: Item<'_>, level: u32, (first, last): (u32, u32), out: Out<'_>) -> Flow {
    runtime::check_stack()?;
    let container = item.json().filter(|value| !value.kind().is_scalar());
    if level >= first || first == LAST_LEVEL && last == LAST_LEVEL && level > 0 && container.is_none() {
        out(item)?;
    }
    let Some(container) = container.filter(|_| level < last) else { return Ok(()) };
    let children = container.elements().chain(container.members().map(|(_, value)| value));
    each(children, &mut |child| descend(child, level + 1, (first, last), out))
}
