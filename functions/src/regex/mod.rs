//! Regular expressions, with PostgreSQL's syntax and its choice among matches.
//!
//! `regex-automata` finds whether and where a match starts. It prefers matches as Perl does, while here the whole match
//! is the longest (or shortest) possible and so is each group in turn. Where the two can differ, and for lookarounds
//! and back references, which it lacks, [`dissect`] works out the rest.

mod automaton;
mod classes;
mod dissect;
mod syntax;

use std::ops::Range;
use std::sync::Arc;

use crate::kernel::Recent;
use regex_automata::{Input, meta};
use regex_syntax::hir::{self, Hir};
use types::{Error, Result, error};

pub use classes::Classes;
use dissect::Dissector;
use syntax::{Node, Preference};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Advanced,
    Extended,
    Basic,
    Literal,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    pub dialect: Dialect,
    pub ignore_case: bool,
    /// White space and `#` comments in the pattern mean nothing.
    pub expanded: bool,
    /// `.` and `[^…]` do not match a newline.
    pub stop_at_newline: bool,
    /// `^` and `$` match beside a newline too.
    pub anchor_at_newline: bool,
    pub classes: Classes,
}

impl Options {
    /// False if the letter names no option.
    pub fn set(&mut self, letter: char) -> bool {
        match letter {
            'b' => self.dialect = Dialect::Basic,
            'e' => self.dialect = Dialect::Extended,
            'q' => self.dialect = Dialect::Literal,
            'c' | 'i' => self.ignore_case = letter == 'i',
            't' | 'x' => self.expanded = letter == 'x',
            'm' | 'n' | 'p' | 's' | 'w' => {
                (self.stop_at_newline, self.anchor_at_newline) = ("mnp".contains(letter), "mnw".contains(letter));
            }
            _ => return false,
        }
        true
    }
}

/// The bytes of the whole match, and then of each group that took part.
pub type Groups = Vec<Option<Range<usize>>>;

pub struct Regex {
    search: meta::Regex,
    /// Whether `search` accepts exactly what the pattern does, and not more.
    exact: bool,
    /// None if `search` also chooses the right match and groups.
    dissector: Option<Dissector>,
    groups: usize,
    /// For text beyond ASCII, if the pattern tests for the ends of words. `search` knows only ASCII's.
    beyond_ascii: Option<Box<Regex>>,
}

fn invalid(why: &str) -> Error {
    error!(INVALID_REGULAR_EXPRESSION, "invalid regular expression: {why}")
}

fn too_complex() -> Error {
    invalid("regular expression is too complex")
}

/// Whether nothing but single characters repeat, all in one manner. Such a pattern has one match that is longest (or
/// shortest) in every part at once, so every rule chooses it.
fn is_chain(root: &Node) -> bool {
    let wants =
        |wanted| root.any(&|node| matches!(node, Node::Repeat { preference, .. } if *preference == Some(wanted)));
    let branches = root.any(&|node| match node {
        Node::Repeat { body, .. } => !matches!(**body, Node::Set(_)),
        _ => matches!(node, Node::Choice(_) | Node::Around { .. } | Node::BackReference(_)),
    });
    !(branches || wants(Preference::Longest) && wants(Preference::Shortest))
}

/// A pattern that matches at least where `node` does.
fn widened(node: &Node) -> Hir {
    let set = |class| Hir::class(hir::Class::Unicode(class));
    let repeat = |sub, min, max, greedy| Hir::repetition(hir::Repetition { min, max, greedy, sub: Box::new(sub) });
    match node {
        Node::Set(class) => set(class.clone()),
        Node::Assert(look) => Hir::look(hir::Look::from_repr(look.as_repr()).expect("the two crates agree")),
        Node::Around { .. } => Hir::empty(),
        Node::BackReference(_) => repeat(set(syntax::any_character()), 0, None, false),
        Node::Sequence(parts) => Hir::concat(parts.iter().map(widened).collect()),
        Node::Choice(parts) => Hir::alternation(parts.iter().map(widened).collect()),
        Node::Repeat { body, min, max, preference } => {
            repeat(widened(body), *min, *max, *preference != Some(Preference::Shortest))
        }
        Node::Capture(number, body) => {
            Hir::capture(hir::Capture { index: *number as u32, name: None, sub: Box::new(widened(body)) })
        }
    }
}

impl Regex {
    /// Each thread keeps the patterns that it used last.
    pub fn cached(pattern: &str, options: Options) -> Result<Arc<Self>> {
        thread_local!(static RECENT: Recent<Options, Regex> = const { Recent::new() });
        RECENT.with(|recent| recent.get(pattern, options, || Self::new(pattern, options)))
    }

    fn new(pattern: &str, options: Options) -> Result<Self> {
        const MAX_PATTERN_BYTES: usize = 1 << 20;
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(too_complex());
        }
        let parsed = syntax::parse(pattern, options)?;
        let wider = syntax::with_words_of(&parsed.root, options.classes);
        let beyond_ascii = wider.map(|root| Self::build(&root, &parsed).map(Box::new)).transpose()?;
        Ok(Self { beyond_ascii, ..Self::build(&parsed.root, &parsed)? })
    }

    fn build(root: &Node, &syntax::Parsed { groups, ignore_case, .. }: &syntax::Parsed) -> Result<Self> {
        let dissector = (!is_chain(root)).then(|| Dissector::new(root, ignore_case)).transpose()?;
        let config = meta::Config::new().nfa_size_limit(Some(32 << 20));
        let search =
            meta::Builder::new().configure(config).build_from_hir(&widened(root)).map_err(|_| too_complex())?;
        let exact = !root.any(&|node| matches!(node, Node::Around { .. } | Node::BackReference(_)));
        Ok(Self { search, exact, dissector, groups, beyond_ascii: None })
    }

    #[inline]
    fn suited_to(&self, text: &[u8]) -> &Self {
        self.beyond_ascii.as_deref().filter(|_| !text.is_ascii()).unwrap_or(self)
    }

    pub fn group_count(&self) -> usize {
        self.groups
    }

    /// `text` is UTF-8.
    #[inline]
    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        if self.suited_to(text).exact {
            return Ok(self.search.is_match(text));
        }
        Ok(self.find(&String::from_utf8_lossy(text), 0, false)?.is_some())
    }

    /// The first match at or after the byte `from`. Its groups are sure to be filled only if they are `wanted`.
    pub fn find(&self, text: &str, from: usize, wanted: bool) -> Result<Option<Groups>> {
        self.suited_to(text.as_bytes()).next_match(text, from, wanted)
    }

    fn next_match(&self, text: &str, mut from: usize, wanted: bool) -> Result<Option<Groups>> {
        let mut groups = vec![None; self.groups + 1];
        let input = |from| Input::new(text).range(from..);
        let Some(dissector) = &self.dissector else {
            if wanted && self.groups > 0 {
                let mut captures = self.search.create_captures();
                self.search.search_captures(&input(from), &mut captures);
                groups.iter_mut().zip(captures.iter()).for_each(|(group, span)| *group = span.map(|it| it.range()));
            } else {
                groups[0] = self.search.search(&input(from)).map(|found| found.range());
            }
            return Ok(groups[0].is_some().then_some(groups));
        };
        let mut runner = None;
        while let Some(Range { start, end }) = self.search.search(&input(from)).map(|found| found.range()) {
            if dissector.match_at(runner.get_or_insert_with(|| dissector.runner(text)), start, wanted, &mut groups)? {
                return Ok(Some(groups));
            }
            let Some(skipped) = text[start..].chars().next() else { break };
            from = start + skipped.len_utf8();
            // PostgreSQL gives up once a back reference has spoilt an empty match before the last character.
            if from == text.len() && start == end && dissector.spoils_empty_match(text, start)? {
                break;
            }
        }
        Ok(None)
    }

    /// Each search goes on from the end of the last match, or one character further if that was empty.
    pub fn matches(&self, text: &str, from: usize, wanted: bool) -> impl Iterator<Item = Result<Groups>> {
        let (regex, mut next, mut count) = (self.suited_to(text.as_bytes()), Some(from), 0u32);
        std::iter::from_fn(move || {
            count = count.wrapping_add(1);
            let allowed = if count.is_multiple_of(1024) { runtime::check_interrupt() } else { Ok(()) };
            let from = next.take()?;
            let groups = allowed.and_then(|()| regex.next_match(text, from, wanted)).transpose()?;
            next = groups.as_ref().ok().and_then(|groups| groups[0].clone()).and_then(|whole| match whole.is_empty() {
                true => text[whole.end..].chars().next().map(|skipped| whole.end + skipped.len_utf8()),
                false => Some(whole.end),
            });
            Some(groups)
        })
    }
}

/// For each alternative of the pattern, pieces of text that its every match holds.
pub fn required_texts(pattern: &str) -> Result<Vec<Vec<String>>> {
    fn gather(node: &Node, pieces: &mut Vec<String>) {
        match node {
            Node::Set(set)
                if let ([only], Some(piece)) = (set.ranges(), pieces.last_mut())
                    && only.start() == only.end() =>
            {
                piece.push(only.start());
            }
            Node::Sequence(_) | Node::Capture(..) => node.children().iter().for_each(|child| gather(child, pieces)),
            Node::Assert(_) | Node::Around { .. } => {}
            _ => pieces.push(String::new()),
        }
    }
    let root = syntax::parse(pattern, Options::default())?.root;
    let branches = if let Node::Choice(branches) = root { branches } else { vec![root] };
    let pieces_of = |branch: &Node| {
        let mut pieces = vec![String::new()];
        gather(branch, &mut pieces);
        pieces
    };
    Ok(branches.iter().map(pieces_of).collect())
}
