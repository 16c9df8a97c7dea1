//! Functions, procedures, aggregates, operators and casts, and the statements `CALL` and `DO`.

use types::{Result, error};

use super::{Parser, syntax};
use crate::ast::*;
use crate::identifier::qualify;
use crate::lexer::Kind;

const NOUNS: [(&str, RoutineNoun); 4] = [
    ("function", RoutineNoun::Function),
    ("procedure", RoutineNoun::Procedure),
    ("routine", RoutineNoun::Routine),
    ("aggregate", RoutineNoun::Aggregate),
];

fn conflicting(at: usize) -> types::Error {
    syntax("conflicting or redundant options", at)
}

impl Parser<'_> {
    /// The whole statement, if it is about one of these objects.
    pub(super) fn routine_definition(&mut self) -> Result<Option<RoutineDefinition>> {
        let verb = self.peek();
        let or_replace = self.sees(&["create", "or", "replace"]);
        let words = if or_replace { 3 } else { 1 };
        if !matches!(verb, "create" | "alter" | "drop") || !self.sees_routine_noun(words) {
            return Ok(None);
        }
        self.next += words;
        Ok(Some(match (verb, self.peek()) {
            ("create", "function" | "procedure") => RoutineDefinition::Create(self.create_routine(or_replace)?),
            ("create", "aggregate") => RoutineDefinition::CreateAggregate(self.create_aggregate(or_replace)?),
            ("create", "operator") if !or_replace => {
                self.advance();
                RoutineDefinition::CreateOperator { name: self.operator_name()?, attributes: self.attributes()? }
            }
            ("create", "cast") if !or_replace => RoutineDefinition::CreateCast(self.create_cast()?),
            ("create", _) | ("alter", "cast") => return Err(self.unexpected()),
            ("alter", _) => {
                let target = self.routine_ref()?;
                RoutineDefinition::Alter { change: self.routine_change(&target)?, target }
            }
            (_, noun) => {
                self.advance();
                let if_exists = self.if_exists();
                let targets = self.list(|parser| parser.routine_ref_of(noun))?;
                RoutineDefinition::Drop { targets, if_exists, cascade: self.cascade() }
            }
        }))
    }

    pub(super) fn sees_routine_noun(&self, ahead: usize) -> bool {
        match self.peek_at(ahead) {
            "operator" => !matches!(self.peek_at(ahead + 1), "class" | "family"),
            word => word == "cast" || NOUNS.iter().any(|(noun, _)| *noun == word),
        }
    }

    /// `FUNCTION name(…)`, `OPERATOR + (…)`, `CAST (…)` and their like.
    pub(super) fn routine_ref(&mut self) -> Result<RoutineRef> {
        let noun = self.peek();
        self.advance();
        self.routine_ref_of(noun)
    }

    /// The same, after the noun.
    pub(super) fn routine_ref_of(&mut self, noun: &str) -> Result<RoutineRef> {
        if noun == "cast" {
            return self.cast_types().map(|(source, target)| RoutineRef::Cast { source, target });
        }
        let Some(&(_, noun)) = NOUNS.iter().find(|(word, _)| *word == noun) else { return self.operator_ref() };
        let name = if self.peek_at(1) == "(" { self.function_name()? } else { self.qualified_name()? };
        let parameters = match noun {
            RoutineNoun::Aggregate => Some(self.aggregate_parameters()?.0),
            _ if self.peek() == "(" => Some(self.routine_parameters(Self::routine_parameter)?),
            _ => None,
        };
        Ok(RoutineRef::Routine { noun, name, parameters })
    }

    fn operator_ref(&mut self) -> Result<RoutineRef> {
        let name = self.operator_name()?;
        let operand = |parser: &mut Self| if parser.eat("none") { Ok(None) } else { parser.type_name().map(Some) };
        self.expect("(")?;
        let left = operand(self)?;
        if self.peek() == ")" {
            let hint = "Use NONE to denote the missing argument of a unary operator.";
            return Err(syntax("missing argument", self.at()).hint(hint));
        }
        self.expect(",")?;
        let right = operand(self)?;
        self.expect(")")?;
        Ok(RoutineRef::Operator { name, left, right })
    }

    fn operator_name(&mut self) -> Result<Operator> {
        let mut schema = None;
        while self.kind() != Kind::Operator {
            schema = Some(self.name()?);
            self.expect(".")?;
        }
        let symbol = self.peek().into();
        self.advance();
        Ok(Operator { schema, symbol })
    }

    fn cast_types(&mut self) -> Result<(TypeName, TypeName)> {
        self.parenthesized(|parser| {
            let source = parser.type_name()?;
            parser.expect("as")?;
            Ok((source, parser.type_name()?))
        })
    }

    fn create_routine(&mut self, or_replace: bool) -> Result<CreateRoutine> {
        let is_procedure = self.peek() == "procedure";
        self.advance();
        let name = self.function_name()?;
        let mut parameters = self.routine_parameters(|parser| {
            let parameter = parser.routine_parameter()?;
            let default = if parser.eat("default") || parser.eat("=") { Some(parser.expr()?) } else { None };
            Ok(Parameter { default, ..parameter })
        })?;
        let (mut returns, mut returns_set) = (None, false);
        if !is_procedure && self.eat_all(&["returns", "table"]) {
            if let Some(out) =
                parameters.iter().find(|it| matches!(it.mode, Some(ParameterMode::Out | ParameterMode::InOut)))
            {
                return Err(syntax("OUT and INOUT arguments aren't allowed in TABLE functions", out.at));
            }
            returns_set = true;
            parameters.extend(self.parenthesized_list(|parser| {
                let (at, name) = (parser.at(), Some(parser.function_name()?.name));
                Ok(Parameter {
                    name,
                    mode: Some(ParameterMode::Table),
                    ty: parser.parameter_type()?,
                    default: None,
                    at,
                })
            })?);
        } else if !is_procedure && self.peek_at(1) != "null" && self.eat("returns") {
            returns_set = self.eat("setof");
            returns = Some(self.parameter_type()?);
        }
        let (options, body) = (self.routine_options(true)?, self.standard_body()?);
        Ok(CreateRoutine { name, or_replace, is_procedure, parameters, returns, returns_set, options, body })
    }

    fn routine_parameters(&mut self, rule: impl FnMut(&mut Self) -> Result<Parameter>) -> Result<Vec<Parameter>> {
        if self.eat_all(&["(", ")"]) { Ok(Vec::new()) } else { self.parenthesized_list(rule) }
    }

    fn parameter_mode(&mut self) -> Option<ParameterMode> {
        use ParameterMode::{In, InOut, Out, Variadic};
        if self.eat_all(&["in", "out"]) {
            return Some(InOut);
        }
        self.eat_one_of(&[("in", In), ("out", Out), ("inout", InOut), ("variadic", Variadic)])
    }

    fn routine_parameter(&mut self) -> Result<Parameter> {
        let (at, mode) = (self.at(), self.parameter_mode());
        let word_follows = matches!(self.token(1).kind, Kind::Identifier | Kind::Keyword(_))
            && !matches!(self.peek_at(1), "default" | "array" | "order");
        let is_named = self.is_function_name(0) && word_follows && !self.sees(&["double", "precision"]);
        let name = is_named.then(|| self.take());
        let mode = mode.or_else(|| self.parameter_mode());
        if self.peek() == "setof" {
            return Err(error!(INVALID_FUNCTION_DEFINITION, "functions cannot accept set arguments").at(self.at()));
        }
        Ok(Parameter { name, mode, ty: self.parameter_type()?, default: None, at })
    }

    fn parameter_type(&mut self) -> Result<ParameterType> {
        let dots = (0..).take_while(|count| self.peek_at(2 * count + 1) == ".").count();
        if dots == 0 || self.peek_at(2 * dots + 1) != "%" {
            return self.type_name().map(ParameterType::Named);
        }
        let (at, mut names) = (self.at(), self.dotted_names()?);
        self.expect_all(&["%", "type"])?;
        let column = names.pop().unwrap_or_default();
        Ok(ParameterType::OfColumn { table: qualify(names, at)?, column })
    }

    /// A string that holds code.
    fn source(&mut self) -> Result<Source> {
        let (start, end) = (self.at(), self.token(0).end);
        let text = self.string()?;
        let quote = (end - start).saturating_sub(text.len()) / 2;
        let at = Some(start + quote).filter(|&at| self.text.get(at..end - quote) == Some(text.as_str()));
        Ok(Source { text, at })
    }

    fn routine_options(&mut self, is_new: bool) -> Result<Vec<(RoutineOption, usize)>> {
        let mut options: Vec<(RoutineOption, usize)> = Vec::new();
        loop {
            let at = self.at();
            let Some(option) = self.routine_option(is_new)? else { return Ok(options) };
            let same = |(earlier, _): &(RoutineOption, usize)| {
                std::mem::discriminant(earlier) == std::mem::discriminant(&option)
            };
            if !matches!(option, RoutineOption::Set(_)) && options.iter().any(same) {
                return Err(conflicting(at));
            }
            options.push((option, at));
        }
    }

    fn routine_option(&mut self, is_new: bool) -> Result<Option<RoutineOption>> {
        let volatilities = ["immutable", "stable", "volatile"].map(|word| (word, word));
        Ok(Some(if is_new && self.eat("as") {
            RoutineOption::As(self.list(Self::source)?)
        } else if is_new && self.eat("language") {
            RoutineOption::Language(self.word_or_string()?)
        } else if is_new && self.eat("window") {
            RoutineOption::Window
        } else if let Some(volatility) = self.eat_one_of(&volatilities) {
            RoutineOption::Volatility(volatility)
        } else if self.eat("strict") || self.eat_phrase(&["returns", "null", "on", "null", "input"])? {
            RoutineOption::Strict(true)
        } else if self.eat_phrase(&["called", "on", "null", "input"])? {
            RoutineOption::Strict(false)
        } else if self.eat("security") || self.eat_phrase(&["external", "security"])? {
            RoutineOption::SecurityDefiner(self.expect_one_of(&[("definer", true), ("invoker", false)])?)
        } else if self.eat("leakproof") {
            RoutineOption::Leakproof(true)
        } else if self.eat_phrase(&["not", "leakproof"])? {
            RoutineOption::Leakproof(false)
        } else if self.eat("cost") {
            RoutineOption::Cost(self.signed_number()?)
        } else if self.eat("rows") {
            RoutineOption::Rows(self.signed_number()?)
        } else if self.eat("parallel") {
            RoutineOption::Parallel(self.name()?)
        } else if matches!(self.peek(), "set" | "reset") {
            RoutineOption::Set(self.setting_change()?)
        } else if matches!(self.peek(), "support" | "transform" | "depends" | "no") {
            return Err(self.refuse("a routine with", "support,transform,depends on extension,no depends on extension"));
        } else {
            return Ok(None);
        }))
    }

    /// `SET name = value` or `RESET name`, as part of another statement.
    pub(super) fn setting_change(&mut self) -> Result<SettingChange> {
        if self.peek() == "reset" {
            let name = self.setting_or_all()?;
            return Ok(
                name.map_or(SettingChange::ResetAll, |name| SettingChange::Set { name, value: SetValue::Default })
            );
        }
        let at = self.token(1).start;
        match self.set()? {
            Set::Variable { name, value, local: false } => Ok(SettingChange::Set { name, value }),
            _ => Err(syntax("only a setting can be set here", at)),
        }
    }

    fn standard_body(&mut self) -> Result<Option<StandardBody>> {
        if self.peek() == "return" {
            return Ok(Some(StandardBody { is_block: false, statements: vec![self.body_statement()?] }));
        }
        if !self.eat_phrase(&["begin", "atomic"])? {
            return Ok(None);
        }
        let mut statements = Vec::new();
        while !self.eat("end") {
            if self.peek() != ";" {
                statements.push(self.nested(Self::body_statement)?);
            }
            self.expect(";")?;
        }
        Ok(Some(StandardBody { is_block: true, statements }))
    }

    fn body_statement(&mut self) -> Result<(Source, bool)> {
        let (start, is_return) = (self.at(), self.eat("return"));
        if is_return { self.expr().map(drop) } else { self.statement().map(drop) }?;
        let mut text = self.text[start..self.lexed.tokens[self.next - 1].end].to_owned();
        if is_return {
            text.replace_range(.."return".len(), "SELECT");
        }
        Ok((Source { text, at: Some(start) }, is_return))
    }

    fn routine_change(&mut self, target: &RoutineRef) -> Result<RoutineChange> {
        let is_operator = matches!(target, RoutineRef::Operator { .. });
        Ok(if !is_operator && self.eat_phrase(&["rename", "to"])? {
            RoutineChange::Rename(self.name()?)
        } else if self.eat_phrase(&["owner", "to"])? {
            RoutineChange::SetOwner(self.role_name()?)
        } else if self.token(2).kind != Kind::String && self.eat_all(&["set", "schema"]) {
            RoutineChange::SetSchema(self.name()?)
        } else if is_operator {
            self.expect("set")?;
            RoutineChange::Attributes(self.attributes()?)
        } else {
            let options = self.routine_options(false)?;
            if options.is_empty() {
                return Err(self.unexpected());
            }
            self.eat("restrict");
            RoutineChange::Options(options)
        })
    }

    fn create_aggregate(&mut self, or_replace: bool) -> Result<CreateAggregate> {
        self.advance();
        let name = self.function_name()?;
        let (parameters, direct) = match self.peek_at(2) {
            "=" => (None, None),
            _ => self.aggregate_parameters().map(|(parameters, direct)| (Some(parameters), direct))?,
        };
        Ok(CreateAggregate { name, or_replace, parameters, direct, attributes: self.attributes()? })
    }

    fn aggregate_parameters(&mut self) -> Result<(Vec<Parameter>, Option<usize>)> {
        if self.eat_all(&["(", "*", ")"]) {
            return Ok((Vec::new(), None));
        }
        self.expect("(")?;
        let mut parameters = if self.peek() == "order" { Vec::new() } else { self.list(Self::routine_parameter)? };
        let direct = (self.peek() == "order").then_some(parameters.len());
        let ordered = self.list_after(&["order", "by"], Self::routine_parameter)?;
        // One variadic parameter stands for both lists.
        if parameters.last().is_none_or(|last| last.mode != Some(ParameterMode::Variadic)) {
            parameters.extend(ordered);
        }
        self.expect(")")?;
        match parameters.iter().find(|it| matches!(it.mode, Some(ParameterMode::Out | ParameterMode::InOut))) {
            Some(out) => Err(error!(FEATURE_NOT_SUPPORTED, "aggregates cannot have output arguments").at(out.at)),
            None => Ok((parameters, direct)),
        }
    }

    fn attributes(&mut self) -> Result<Vec<Attribute>> {
        self.parenthesized_list(|parser| {
            Ok(Attribute { name: parser.label()?, value: parser.after("=", Self::attribute_value)? })
        })
    }

    fn attribute_value(&mut self) -> Result<AttributeValue> {
        let is_reserved = matches!(self.kind(), Kind::Keyword(_)) && !self.is_unreserved_word();
        Ok(if self.kind() == Kind::Operator && matches!(self.peek_at(1), "," | ")") {
            AttributeValue::Operator(self.operator_name()?)
        } else if self.eat_all(&["operator", "("]) {
            let name = self.operator_name()?;
            self.expect(")")?;
            AttributeValue::Operator(name)
        } else if self.sees_number() {
            AttributeValue::Text(self.signed_number()?)
        } else if self.kind() == Kind::String || is_reserved || self.peek() == "none" {
            AttributeValue::Text(self.take())
        } else if self.eat("setof") {
            self.type_name().map(|_| AttributeValue::SetOf)?
        } else {
            AttributeValue::Type(self.type_name()?)
        })
    }

    fn create_cast(&mut self) -> Result<CreateCast> {
        self.advance();
        let (source, target) = self.cast_types()?;
        let method = if self.eat_phrase(&["without", "function"])? {
            CastMethod::Binary
        } else if self.eat_all(&["with", "inout"]) {
            CastMethod::InOut
        } else {
            self.expect_all(&["with", "function"])?;
            CastMethod::Function(self.routine_ref_of("function")?)
        };
        let (assignment, implicit) = (self.eat_all(&["as", "assignment"]), self.eat_all(&["as", "implicit"]));
        Ok(CreateCast { source, target, method, assignment, implicit })
    }

    pub(super) fn call_statement(&mut self) -> Result<Statement> {
        self.advance();
        match self.optional_call()? {
            Some(Expr { kind: ExprKind::Function(call), .. }) => Ok(Statement::Call(call)),
            _ => Err(self.unexpected()),
        }
    }

    pub(super) fn do_block(&mut self) -> Result<Statement> {
        self.advance();
        let (mut language, mut code) = (None, None);
        while language.is_none() && code.is_none() || !self.at_statement_end() {
            let at = self.at();
            let repeated = match self.eat("language") {
                true => language.replace(self.word_or_string()?).is_some(),
                false => code.replace(self.source()?).is_some(),
            };
            if repeated {
                return Err(conflicting(at));
            }
        }
        let code = code.ok_or_else(|| error!(SYNTAX_ERROR, "no inline code specified"))?;
        Ok(Statement::Do(DoBlock { language, code }))
    }
}
