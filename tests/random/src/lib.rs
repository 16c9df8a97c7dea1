//! Seeded random schemas and statements, run on two connections whose answers must agree.
//!
//! The reference is PostgreSQL, or Forerun itself under its default settings. Only statements with one right answer are
//! generated, but SQL leaves open which rows an expression is evaluated for. So a case in which one side alone meets a
//! data exception, or runs out of time, proves nothing, and is counted apart.

mod case;
mod change;
mod dice;
mod expression;
mod from;
mod generator;
mod kind;
mod schema;
mod select;
mod summary;

use std::collections::HashSet;

use harness::{Client, Failure, message};

use crate::case::Case;
pub use crate::schema::Schema;

/// Case `n` runs on schema `n / CASES_PER_SCHEMA`.
pub const CASES_PER_SCHEMA: u64 = 1000;
/// Each server numbers these in its own way.
const FIRST_USER_TYPE: u32 = 16384;
const MOST_SHRINKING_RUNS: usize = 400;

pub enum Verdict {
    Agree,
    /// Both refuse it.
    Refused(Failure),
    Undecided(String),
    Differ(String),
}

pub struct Comparison {
    pub tested: Client,
    pub reference: Client,
}

/// For each statement: the types of its columns, its rows and its command tag.
type Answer = Result<Vec<Vec<String>>, Failure>;

impl Comparison {
    /// The verdict and the script of a case. One that differs is made as small as it can be.
    pub fn check(&mut self, schema: &Schema, seed: u64) -> (Verdict, String) {
        let mut forced = HashSet::new();
        let mut case = Case::generate(schema, seed, &forced);
        let mut verdict = self.judge(&case);
        let (mut tried, mut runs) = (HashSet::new(), 0);
        while matches!(verdict, Verdict::Differ(_))
            && runs < MOST_SHRINKING_RUNS
            && let Some(choice) = case.choices.iter().copied().find(|choice| tried.insert(*choice))
        {
            forced.insert(choice);
            let simpler = Case::generate(schema, seed, &forced);
            let is_smaller = simpler.size() < case.size();
            runs += usize::from(is_smaller);
            match is_smaller.then(|| self.judge(&simpler)) {
                Some(same @ Verdict::Differ(_)) => (case, verdict) = (simpler, same),
                _ => _ = forced.remove(&choice),
            }
        }
        (verdict, case.to_string())
    }

    fn judge(&mut self, case: &Case) -> Verdict {
        let expected = answer(&mut self.reference, case, &[]);
        // PostgreSQL cannot plan some full joins, and has its own faults, some of which crash it.
        if let Err(failure) = &expected
            && matches!(&*failure.state, "57014" | "0A000" | "08006")
        {
            return Verdict::Undecided(format!("the reference: {failure:?}"));
        }
        let depends_on_plan = |failure: &Failure| failure.state.starts_with("22") || failure.state == "57014";
        let depends_on_order = |failure: &Failure| matches!(&failure.state[..2], "23" | "44");
        match (answer(&mut self.tested, case, &case.settings), expected) {
            (Ok(found), Ok(expected)) => difference(&found, &expected).map_or(Verdict::Agree, Verdict::Differ),
            (Err(found), _) if matches!(&found.state[..2], "XX" | "08") => Verdict::Differ(format!("{found:?}")),
            (Err(found), Err(expected))
                if found.state == expected.state || depends_on_order(&found) && depends_on_order(&expected) =>
            {
                Verdict::Refused(found)
            }
            (Err(found), _) if depends_on_plan(&found) => Verdict::Undecided(format!("the tested server: {found:?}")),
            (_, Err(expected)) if depends_on_plan(&expected) || expected.state.starts_with("XX") => {
                Verdict::Undecided(format!("the reference: {expected:?}"))
            }
            (found, expected) => Verdict::Differ(format!("found {:?}, expected {:?}", found.err(), expected.err())),
        }
    }
}

fn answer(client: &mut Client, case: &Case, settings: &[&str]) -> Answer {
    let settings: String = settings.iter().map(|setting| format!("; SET LOCAL {setting}")).collect();
    client.try_rows(&format!("BEGIN; SET LOCAL timezone = '{}'{settings}", case.time_zone))?;
    let answer = case.statements.iter().map(|statement| run(client, statement)).collect();
    client.try_rows("ROLLBACK")?;
    answer
}

fn run(client: &mut Client, statement: &case::Statement) -> Result<Vec<String>, Failure> {
    let values: Vec<_> = statement.parameters.iter().map(String::as_str).collect();
    let extended = || {
        let start = [message::parse("", &statement.sql), message::bind("", "", &values), message::describe('P', "")];
        [start.concat(), message::execute("", 0), message::sync()].concat()
    };
    client.send(&if values.is_empty() { message::query(&statement.sql) } else { extended() })?;
    let replies = client.replies();
    if let Some(error) = replies.iter().find(|reply| reply.kind == 'E') {
        return Err(error.into());
    }
    let texts = |kind| replies.iter().filter(move |reply| reply.kind == kind).map(message::Reply::text);
    let mut rows: Vec<_> = texts('D').collect();
    if !statement.is_ordered {
        rows.sort_unstable();
    }
    let columns = replies.iter().filter(|reply| reply.kind == 'T').map(|reply| {
        let column = |(name, ty): (String, u32)| format!("{name}:{} ", ty.min(FIRST_USER_TYPE));
        reply.columns().into_iter().map(column).collect()
    });
    Ok(columns.chain(rows).chain(texts('C')).collect())
}

fn difference(found: &[Vec<String>], expected: &[Vec<String>]) -> Option<String> {
    let (number, (found, expected)) = (1..).zip(found.iter().zip(expected)).find(|(_, (one, other))| one != other)?;
    let line = found.iter().zip(expected).take_while(|(one, other)| one == other).count();
    let excerpt = |lines: &[String]| format!("{} lines, {:?}", lines.len(), &lines[line..lines.len().min(line + 3)]);
    Some(format!("statement {number}, from line {line}: found {}, expected {}", excerpt(found), excerpt(expected)))
}
