//! One test: statements, and the settings under which the server being tested runs them.

use std::collections::HashSet;
use std::fmt;

use crate::Schema;
use crate::dice::Dice;
use crate::generator::{Generator, PARAMETER_MARK, Relation, Scope};

/// None of them may change a result.
const SETTINGS: [&str; 11] = [
    "enable_seqscan = off",
    "enable_indexscan = off",
    "enable_bitmapscan = off",
    "enable_hashjoin = off",
    "enable_nestloop = off",
    "enable_mergejoin = off",
    "enable_sort = off",
    "enable_quals_push_down = off",
    "join_collapse_limit = 1",
    "work_mem = '64kB'",
    "plan_cache_mode = force_generic_plan",
];

pub struct Statement {
    pub sql: String,
    pub parameters: Vec<String>,
    pub is_ordered: bool,
}

pub struct Case {
    /// For both servers.
    pub time_zone: &'static str,
    pub settings: Vec<&'static str>,
    /// They run in one transaction, which is rolled back.
    pub statements: Vec<Statement>,
    /// Those that could be taken back, the weightiest first.
    pub choices: Vec<u64>,
}

impl Statement {
    /// Equal literals become one parameter, so that equal expressions stay equal.
    fn new(marked: &str, is_ordered: bool) -> Self {
        let (mut sql, mut literals) = (String::new(), Vec::new());
        for (position, piece) in marked.split(PARAMETER_MARK).enumerate() {
            match piece.split_once('=').filter(|_| position % 2 == 1) {
                None => sql += piece,
                Some(literal) => {
                    let number = literals.iter().position(|known| *known == literal).unwrap_or(literals.len());
                    literals.extend((number == literals.len()).then_some(literal));
                    sql += &format!("${}::{}", number + 1, literal.0);
                }
            }
        }
        Self { sql, parameters: literals.into_iter().map(|(_, value)| value.to_owned()).collect(), is_ordered }
    }
}

impl Case {
    pub fn generate(schema: &Schema, seed: u64, forced: &HashSet<u64>) -> Self {
        let (mut case, repeats) = Self::with_literals(schema, seed, forced, 0);
        for salt in 1..=repeats {
            case.statements.extend(Self::with_literals(schema, seed, forced, salt).0.statements);
        }
        case
    }

    /// Also says how often to repeat it with other literals, which may then meet a cached plan.
    fn with_literals(schema: &Schema, seed: u64, forced: &HashSet<u64>, salt: u64) -> (Self, u64) {
        let mut generator = Generator::new(Dice::new(seed, forced.clone()), schema.relations.clone());
        let dice = &mut generator.dice;
        dice.salt = salt;
        let settings = SETTINGS.into_iter().filter(|_| dice.chance(18)).collect();
        let time_zone = dice.pick(&["UTC", "America/New_York"]);
        let budget = match dice.below(100) {
            choice if choice >= 100 - schema.large_percent => 200_000,
            ..=84 => 2_000,
            _ => 20_000,
        };
        let scope = Scope { budget, depth: dice.pick(&[0, 1, 1, 2, 2, 3]), ..Scope::default() };
        let (changes, repeats) = (dice.chance(15), dice.chance(8));
        generator.uses_parameters = generator.dice.chance(25);
        let mut statements = Vec::new();
        if changes {
            let (sql, table) = generator.part(|this| this.change(&scope));
            statements.extend([sql, format!("SELECT * FROM {}", table.name)].map(|sql| Statement::new(&sql, false)));
            // A query then reads the transaction's own changes. Ids may by now repeat, where no index forbids it.
            generator.relations.iter_mut().for_each(|relation| relation.has_id &= relation.is_writable);
            generator.relations.extend(vec![Relation { has_id: table.is_writable, ..table }; 8]);
        }
        if !changes || generator.dice.chance(40) {
            let kinds = generator.several(4, Generator::kind);
            let query = generator.query(&kinds, &scope);
            statements.push(Statement::new(&query.sql, query.is_ordered));
        }
        generator.dice.made.sort_by_key(|&(depth, _)| depth);
        let choices = generator.dice.made.into_iter().map(|(_, place)| place).collect();
        (Self { time_zone, settings, statements, choices }, if repeats && !changes { 3 } else { 0 })
    }

    pub fn size(&self) -> usize {
        self.to_string().len()
    }
}

/// As a script for psql.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "SET timezone = '{}';", self.time_zone)?;
        self.settings.iter().try_for_each(|setting| writeln!(f, "SET {setting};"))?;
        self.statements.iter().try_for_each(|Statement { sql, parameters, .. }| match &parameters[..] {
            [] => writeln!(f, "{sql};"),
            _ => writeln!(f, "{sql} \\bind '{}' \\g", parameters.join("' '")),
        })
    }
}
