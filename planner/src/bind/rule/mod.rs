//! Rewrite rules.
//!
//! Rules turn a statement into steps that run one after another. The statement is bound once for each step. At a
//! relation that has rules, a step either goes on with the statement or turns to one action, which may reach further
//! rules. An action is joined to the rows that the statement would have changed, and sees them as OLD and NEW.

mod action;
mod definition;

use std::sync::Arc;

use catalog::{Relation, Rule};
use types::{Oid, Result, bail, error};

use self::action::Feed;
use super::binder::Binder;
use super::modify::{Returning, events_of};
use super::select::Rows;
use super::{Bound, Command};

pub use definition::{RuleAction, define_rule_action, define_rule_condition};
pub(crate) use definition::{rule_versions, trace_rule};

/// Rules with several actions multiply each other's steps.
const MAX_STEPS: usize = 1000;

/// What rules have made of a statement.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// In the order in which they run.
    pub steps: Vec<Bound>,
    /// The step that gives the command tag.
    pub main: usize,
    /// The step whose rows the client gets.
    pub answering: usize,
    /// Whether the rows that it changes count for the command tag.
    pub counts: bool,
}

/// What the step that is being bound does at a relation.
#[derive(Clone)]
pub enum Step {
    /// The statement's own change, but not to rows that meet the condition of one of these rules.
    Own(Vec<Arc<Rule>>),
    Action(Arc<Rule>, usize),
    Nothing,
}

/// Whether a step is the statement's own or a rule's action. Of nested rules, the innermost counts.
#[derive(Clone, Copy, Default, PartialEq)]
enum Origin {
    #[default]
    Own,
    Instead(Command),
    AlsoSelect,
    Other,
}

#[derive(Clone, Copy)]
struct Choice {
    taken: usize,
    of: usize,
}

pub struct Rewriting {
    /// The statement's place, if that leaves room for one step only.
    sole: Option<&'static str>,
    path: Vec<Choice>,
    /// How much of the path has been followed.
    reached: usize,
    origin: Origin,
    /// The relations whose actions are being bound, outermost first.
    firing: Vec<(Oid, Command)>,
    /// The depth of the statement or action that is being bound.
    pub top: usize,
    /// For the action that is about to be bound.
    feed: Option<Feed>,
    /// In an action: the RETURNING of the statement that it serves, if that is to be answered.
    pub asked: Option<Option<Box<Returning>>>,
}

impl Rewriting {
    pub fn new(sole: Option<&'static str>) -> Self {
        let (path, firing) = Default::default();
        Self { sole, path, reached: 0, origin: Origin::Own, firing, top: 1, feed: None, asked: None }
    }

    /// Whether these are the rows of a step that does not answer the statement.
    pub fn is_aside(&self, rows: &Rows) -> bool {
        match self.origin {
            Origin::Own => false,
            Origin::Instead(action) => action == Command::Select || rows.columns.is_empty(),
            Origin::AlsoSelect | Origin::Other => true,
        }
    }
}

impl Default for Step {
    fn default() -> Self {
        Self::Own(Vec::new())
    }
}

impl Step {
    /// Whether something else happens in place of the statement's own change.
    pub fn diverts(&self) -> bool {
        !matches!(self, Self::Own(_))
    }

    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Own(exceptions) if exceptions.is_empty())
    }
}

/// Binds each step of a statement with a binder of its own.
pub fn bind_steps<'h>(
    start: impl Fn() -> Binder<'h>,
    bind: impl Fn(&mut Binder<'h>) -> Result<(Command, Rows)>,
) -> Result<Bound> {
    let (mut path, mut origins, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        let mut binder = start();
        (binder.rewriting.sole, binder.rewriting.path) = (None, path);
        let (command, rows) = bind(&mut binder)?;
        let origin = binder.rewriting.origin;
        path = std::mem::take(&mut binder.rewriting.path);
        let bound = binder.finish(command, rows)?;
        if path.is_empty() {
            return Ok(bound);
        }
        origins.push(origin);
        steps.push(bound);
        while path.pop_if(|choice| choice.taken + 1 == choice.of).is_some() {}
        let Some(last) = path.last_mut() else { return gather(steps, &origins) };
        last.taken += 1;
        if steps.len() == MAX_STEPS {
            bail!(STATEMENT_TOO_COMPLEX, "rules can turn a statement into at most {MAX_STEPS} queries");
        }
    }
}

fn gather(steps: Vec<Bound>, origins: &[Origin]) -> Result<Bound> {
    if steps.iter().filter(|step| step.modifying_cte).count() > 1 {
        bail!(FEATURE_NOT_SUPPORTED, "WITH cannot be used in a query that is rewritten by rules into multiple queries");
    }
    let command = steps[0].command;
    let rank = |index: &usize| match origins[*index] {
        Origin::Own => 3,
        Origin::AlsoSelect | Origin::Other => 0,
        Origin::Instead(Command::Select) => 1,
        Origin::Instead(_) if steps[*index].query.results.is_some() => 4,
        Origin::Instead(action) => 2 * u8::from(action == command),
    };
    let main = (0..steps.len()).max_by_key(rank).unwrap_or_default();
    let mut whole = steps[main].clone();
    if origins[main] == Origin::Other {
        whole.query.results = None;
    }
    let mut answering = main;
    if whole.query.results.is_none()
        && let Some(also) = origins.iter().rposition(|origin| *origin == Origin::AlsoSelect)
    {
        (answering, whole.query.results) = (also, steps[also].query.results.clone());
    }
    whole.relations = steps.iter().flat_map(|step| &step.relations).copied().collect();
    whole.writes = steps.iter().find_map(|step| step.writes);
    let counts = [Origin::Own, Origin::Instead(command)].contains(&origins[main]);
    Ok(Bound { reusable: false, rewritten: Some(Box::new(Rewritten { steps, main, answering, counts })), ..whole })
}

/// What to call rules that do not give exactly one step.
fn obstacle(rules: &[Arc<Rule>]) -> Option<&'static str> {
    let actions = rules.iter().map(|rule| rule.actions.len()).sum::<usize>();
    if rules.iter().any(|rule| rule.instead && !rule.replaces()) {
        Some("conditional DO INSTEAD")
    } else if rules.iter().any(|rule| !rule.instead && !rule.actions.is_empty()) {
        Some("DO ALSO")
    } else if actions > 1 {
        Some("multi-statement DO INSTEAD")
    } else {
        (actions == 0 && rules.iter().any(|rule| rule.instead)).then_some("DO INSTEAD NOTHING")
    }
}

impl Binder<'_> {
    /// Those that apply, in the order of their names. A statement that is only being stored meets none.
    pub fn rules(&self, relation: Oid, command: Command) -> Vec<Arc<Rule>> {
        let mut rules = self.database.rules(relation);
        rules.retain(|rule| command == Command::Merge || events_of(command).contains(&rule.event));
        let is_replica =
            || self.host.environment().setting("session_replication_role").is_some_and(|it| it == "replica");
        rules.retain(|rule| self.definition.is_none() && rule.firing.applies(is_replica()));
        rules
    }

    pub fn choose_step(&mut self, relation: &Relation, command: Command) -> Result<Step> {
        let (rules, name) = (self.rules(relation.oid(), command), relation.name());
        if rules.is_empty() {
            // Under another `session_replication_role`, some may apply.
            self.reusable &=
                self.database.rules(relation.oid()).iter().all(|rule| !events_of(command).contains(&rule.event));
            return Ok(Step::default());
        }
        if command == Command::Merge {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot execute MERGE on relation \"{name}\"")
                .detail("MERGE is not supported for relations with rules."));
        }
        if self.rewriting.firing.contains(&(relation.oid(), command)) {
            bail!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in rules for relation \"{name}\"");
        }
        let actions =
            |rule: &Arc<Rule>| Vec::from_iter((0..rule.actions.len()).map(|at| Step::Action(rule.clone(), at)));
        let mut steps: Vec<_> = rules.iter().flat_map(actions).collect();
        if !rules.iter().any(|rule| rule.replaces()) {
            // Actions see the rows that an INSERT adds, and those that other statements are about to change.
            let place = if command == Command::Insert { 0 } else { steps.len() };
            steps.insert(place, Step::Own(rules.iter().filter(|rule| rule.instead).cloned().collect()));
        } else if steps.is_empty() {
            steps.push(Step::Nothing);
        }
        let rewriting = &mut self.rewriting;
        if let Some((place, rules)) = rewriting.sole.zip(obstacle(&rules)) {
            bail!(FEATURE_NOT_SUPPORTED, "{rules} rules are not supported for {place}");
        }
        if rewriting.reached == rewriting.path.len() {
            rewriting.path.push(Choice { taken: 0, of: steps.len() });
        }
        rewriting.reached += 1;
        Ok(steps.swap_remove(rewriting.path[rewriting.reached - 1].taken))
    }

    /// Runs `bind` on a statement that is part of another's WITH.
    pub fn in_with<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let firing = self.rewriting.firing.clone();
        let inner = Rewriting { firing, ..Rewriting::new(Some("data-modifying statements in WITH")) };
        let outer = std::mem::replace(&mut self.rewriting, inner);
        let result = bind(self);
        self.rewriting = outer;
        result
    }
}
