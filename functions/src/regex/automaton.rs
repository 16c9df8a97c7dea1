//! A nondeterministic automaton, any fragment of which can run in either direction.

use regex_automata::util::look::{Look, LookMatcher};
use regex_syntax::hir::ClassUnicode;
use types::Result;

use super::syntax::{Node, any_character};
use super::too_complex;

const MAX_STATES: usize = 200_000;

/// The states that stand for one part of a pattern. Edges from outside meet only these two.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub entry: u32,
    pub exit: u32,
}

#[derive(Clone, Copy)]
enum Edge {
    Free,
    /// A place in the list of sets.
    Character(u32),
    Assert(Look),
    Around {
        behind: bool,
        negated: bool,
        body: Fragment,
    },
}

#[derive(Default)]
pub(super) struct Automaton {
    /// For each state, the edges that leave it and those that reach it.
    edges: Vec<[Vec<(Edge, u32)>; 2]>,
    sets: Vec<ClassUnicode>,
}

impl Automaton {
    fn state(&mut self) -> Result<u32> {
        if self.edges.len() == MAX_STATES {
            return Err(too_complex());
        }
        self.edges.push(Default::default());
        Ok(self.edges.len() as u32 - 1)
    }

    fn link(&mut self, from: u32, edge: Edge, to: u32) {
        self.edges[from as usize][0].push((edge, to));
        self.edges[to as usize][1].push((edge, from));
    }

    fn fragment(&mut self) -> Result<Fragment> {
        Ok(Fragment { entry: self.state()?, exit: self.state()? })
    }

    pub fn sequence(&mut self, parts: &[Fragment]) -> Result<Fragment> {
        let whole = self.fragment()?;
        let mut last = whole.entry;
        for part in parts {
            self.link(last, Edge::Free, part.entry);
            last = part.exit;
        }
        self.link(last, Edge::Free, whole.exit);
        Ok(whole)
    }

    pub fn choice(&mut self, parts: &[Fragment]) -> Result<Fragment> {
        let whole = self.fragment()?;
        for part in parts {
            self.link(whole.entry, Edge::Free, part.entry);
            self.link(part.exit, Edge::Free, whole.exit);
        }
        Ok(whole)
    }

    /// A back reference matches anything here, and is checked afterwards.
    pub fn add(&mut self, node: &Node) -> Result<Fragment> {
        runtime::check_stack()?;
        let edge = match node {
            Node::Capture(_, body) => return self.add(body),
            Node::Sequence(parts) | Node::Choice(parts) => {
                let parts = parts.iter().map(|part| self.add(part)).collect::<Result<Vec<_>>>()?;
                return if matches!(node, Node::Choice(_)) { self.choice(&parts) } else { self.sequence(&parts) };
            }
            Node::Repeat { body, min, max, .. } => return self.repeat(body, *min, *max),
            Node::BackReference(_) => return self.repeat(&Node::Set(any_character()), 0, None),
            Node::Assert(look) => Edge::Assert(*look),
            Node::Around { behind, negated, body } => {
                Edge::Around { behind: *behind, negated: *negated, body: self.add(body)? }
            }
            Node::Set(set) => {
                let known = self.sets.iter().rev().take(8).position(|known| known == set);
                self.sets.extend(known.is_none().then(|| set.clone()));
                Edge::Character((self.sets.len() - 1 - known.unwrap_or(0)) as u32)
            }
        };
        let fragment = self.fragment()?;
        self.link(fragment.entry, edge, fragment.exit);
        Ok(fragment)
    }

    pub fn repeat(&mut self, body: &Node, min: u32, max: Option<u32>) -> Result<Fragment> {
        let whole = self.fragment()?;
        let (mut last, copies) = (whole.entry, max.unwrap_or(min.max(1)));
        for done in 0..copies {
            let copy = self.add(body)?;
            self.link(last, Edge::Free, copy.entry);
            if done >= min {
                self.link(last, Edge::Free, whole.exit);
            }
            if max.is_none() && done + 1 == copies {
                self.link(copy.exit, Edge::Free, copy.entry);
            }
            last = copy.exit;
        }
        self.link(last, Edge::Free, whole.exit);
        Ok(whole)
    }

    fn holds(&self, set: u32, character: char) -> bool {
        let ranges = self.sets[set as usize].ranges();
        ranges.get(ranges.partition_point(|range| range.end() < character)).is_some_and(|it| it.start() <= character)
    }
}

/// Runs an automaton over one text.
pub(super) struct Runner<'a> {
    automaton: &'a Automaton,
    pub text: &'a str,
    /// The step at which each state was last reached. A lookaround's states are its own, so runs can nest.
    reached: Vec<u64>,
    steps: u64,
}

impl<'a> Runner<'a> {
    pub fn new(automaton: &'a Automaton, text: &'a str) -> Self {
        Self { automaton, text, reached: vec![0; automaton.edges.len()], steps: 0 }
    }

    /// The places up to `limit` where a match from `start` can end, nearest first.
    pub fn ends(&mut self, fragment: Fragment, start: usize, limit: usize) -> Result<Vec<usize>> {
        self.run(fragment, false, start, limit, false)
    }

    /// The places down to `limit` where a match up to `end` can start, nearest first.
    pub fn starts(&mut self, fragment: Fragment, end: usize, limit: usize) -> Result<Vec<usize>> {
        self.run(fragment, true, end, limit, false)
    }

    pub fn run(
        &mut self,
        part: Fragment,
        backward: bool,
        mut at: usize,
        limit: usize,
        one: bool,
    ) -> Result<Vec<usize>> {
        let (automaton, text) = (self.automaton, self.text);
        let (origin, goal) = if backward { (part.exit, part.entry) } else { (part.entry, part.exit) };
        let (mut found, mut pending, mut waiting) = (Vec::new(), vec![origin], Vec::new());
        while !pending.is_empty() {
            self.steps += 1;
            let step = self.steps;
            if step.is_multiple_of(1024) {
                runtime::check_interrupt()?;
            }
            while let Some(state) = pending.pop() {
                if std::mem::replace(&mut self.reached[state as usize], step) == step {
                    continue;
                }
                if state == goal {
                    found.push(at);
                    continue;
                }
                for &(edge, next) in &automaton.edges[state as usize][usize::from(backward)] {
                    let passes = match edge {
                        Edge::Free => true,
                        Edge::Character(set) => {
                            waiting.push((set, next));
                            false
                        }
                        Edge::Assert(look) => LookMatcher::new().matches(look, text.as_bytes(), at),
                        Edge::Around { behind, negated, body } => {
                            self.run(body, behind, at, if behind { 0 } else { text.len() }, true)?.is_empty() == negated
                        }
                    };
                    pending.extend(passes.then_some(next));
                }
            }
            let next = if backward { text[limit..at].chars().next_back() } else { text[at..limit].chars().next() };
            let Some(character) = next.filter(|_| !one || found.is_empty()) else { break };
            at = if backward { at - character.len_utf8() } else { at + character.len_utf8() };
            pending.extend(waiting.drain(..).filter(|&(set, _)| automaton.holds(set, character)).map(|(_, next)| next));
        }
        Ok(found)
    }
}
