//! Divides a match among the pattern's groups.
//!
//! The whole match is settled first. Then each part, from the left, takes the longest or shortest piece that leaves a
//! match for the rest: one run forward over the part and one backward over the rest tell which pieces those are.

use std::ops::Range;

use hashbrown::HashSet;
use types::Result;

use super::Groups;
use super::automaton::{Automaton, Fragment, Runner};
use super::syntax::{Node, Preference};

struct Part {
    fragment: Fragment,
    shortest: bool,
    /// The groups within it.
    groups: Range<usize>,
    kind: Kind,
}

enum Kind {
    /// It holds no group and no back reference.
    Plain,
    Capture(Box<Part>),
    BackReference(usize),
    Sequence(Vec<Part>),
    Choice(Vec<Part>),
    Repeat {
        body: Box<Part>,
        min: usize,
        max: usize,
    },
}

pub(super) struct Dissector {
    automaton: Automaton,
    root: Part,
    ignore_case: bool,
    has_back_references: bool,
}

fn is_plain(node: &Node) -> bool {
    !node.any(&|node| matches!(node, Node::Capture(..) | Node::BackReference(_)))
}

fn refers_back(node: &Node) -> bool {
    node.any(&|node| matches!(node, Node::BackReference(_)))
}

fn plan(automaton: &mut Automaton, node: &Node) -> Result<Part> {
    runtime::check_stack()?;
    let shortest = node.preference() == Some(Preference::Shortest);
    let plain = |fragment| Part { fragment, shortest, groups: 0..0, kind: Kind::Plain };
    let fragments = |parts: &[Part]| Vec::from_iter(parts.iter().map(|part| part.fragment));
    let (fragment, kind) = match node {
        Node::Capture(number, body) => {
            let body = plan(automaton, body)?;
            let groups = *number..body.groups.end.max(number + 1);
            return Ok(Part { fragment: body.fragment, shortest, groups, kind: Kind::Capture(Box::new(body)) });
        }
        Node::BackReference(number) => (automaton.add(node)?, Kind::BackReference(*number)),
        _ if is_plain(node) => return automaton.add(node).map(plain),
        Node::Choice(branches) => {
            let parts = branches.iter().map(|branch| plan(automaton, branch)).collect::<Result<Vec<_>>>()?;
            (automaton.choice(&fragments(&parts))?, Kind::Choice(parts))
        }
        Node::Sequence(nodes) => {
            let parts = runs(nodes).into_iter().map(|run| plan(automaton, &run)).collect::<Result<Vec<_>>>()?;
            (automaton.sequence(&fragments(&parts))?, Kind::Sequence(parts))
        }
        // Only the last round's groups are kept, so the earlier rounds need no dividing.
        Node::Repeat { body, min: min @ 1.., max, .. } if !refers_back(body) => {
            let parts = vec![plain(automaton.repeat(body, min - 1, max.map(|max| max - 1))?), plan(automaton, body)?];
            (automaton.sequence(&fragments(&parts))?, Kind::Sequence(parts))
        }
        Node::Repeat { body, min, max, .. } => {
            let (fragment, body) = (automaton.repeat(body, *min, *max)?, Box::new(plan(automaton, body)?));
            (fragment, Kind::Repeat { body, min: *min as usize, max: max.map_or(usize::MAX, |max| max as usize) })
        }
        Node::Set(_) | Node::Assert(_) | Node::Around { .. } => unreachable!("these are plain"),
    };
    let children = match &kind {
        Kind::Sequence(parts) | Kind::Choice(parts) => parts.as_slice(),
        Kind::Repeat { body, .. } => std::slice::from_ref(&**body),
        _ => &[],
    };
    let spans = children.iter().map(|child| child.groups.clone()).filter(|groups| !groups.is_empty());
    let groups = spans.reduce(|first, last| first.start..last.end).unwrap_or(0..0);
    Ok(Part { fragment, shortest, groups, kind })
}

/// Plain neighbours that want the same act as one part.
fn runs(nodes: &[Node]) -> Vec<Node> {
    let (mut runs, mut plain, mut wanted) = (Vec::new(), Vec::new(), None);
    for node in nodes {
        let clashes = wanted.zip(node.preference()).is_some_and(|(earlier, own)| earlier != own);
        if is_plain(node) && !clashes {
            wanted = wanted.or(node.preference());
            plain.push(node.clone());
        } else {
            runs.extend((!plain.is_empty()).then(|| Node::Sequence(std::mem::take(&mut plain))));
            runs.push(node.clone());
            wanted = None;
        }
    }
    runs.extend((!plain.is_empty()).then_some(Node::Sequence(plain)));
    runs
}

impl Dissector {
    pub fn new(root: &Node, ignore_case: bool) -> Result<Self> {
        let (mut automaton, has_back_references) = (Automaton::default(), refers_back(root));
        let root = plan(&mut automaton, root)?;
        Ok(Self { automaton, root, ignore_case, has_back_references })
    }

    pub fn runner<'a>(&'a self, text: &'a str) -> Runner<'a> {
        Runner::new(&self.automaton, text)
    }

    /// For a place where no match starts: whether an empty one would, but for its back references.
    pub fn spoils_empty_match(&self, text: &str, at: usize) -> Result<bool> {
        Ok(self.has_back_references && !self.runner(text).ends(self.root.fragment, at, at)?.is_empty())
    }

    /// Whether a match starts at `start`. It becomes group 0, and the others are filled if they are `wanted`.
    pub fn match_at(&self, runner: &mut Runner<'_>, start: usize, wanted: bool, groups: &mut Groups) -> Result<bool> {
        let first_will_do = self.root.shortest && !self.has_back_references;
        let mut ends = runner.run(self.root.fragment, false, start, runner.text.len(), first_will_do)?;
        if !self.root.shortest {
            ends.reverse();
        }
        for end in ends {
            if !(wanted || self.has_back_references) || self.divide(runner, &self.root, start..end, groups)? {
                groups[0] = Some(start..end);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The automaton accepts `span` for `part`, so only a back reference can make this fail.
    fn divide(&self, runner: &mut Runner<'_>, part: &Part, span: Range<usize>, groups: &mut Groups) -> Result<bool> {
        runtime::check_stack()?;
        groups[part.groups.clone()].fill(None);
        let fits = match &part.kind {
            Kind::Plain => true,
            Kind::Capture(body) => {
                groups[part.groups.start] = Some(span.clone());
                self.divide(runner, body, span, groups)?
            }
            Kind::BackReference(number) => groups[*number].clone().is_some_and(|earlier| {
                let (earlier, text) = (&runner.text[earlier], &runner.text[span]);
                let lower = types::character::to_lower;
                earlier == text || self.ignore_case && earlier.chars().map(lower).eq(text.chars().map(lower))
            }),
            Kind::Choice(branches) => {
                for branch in branches {
                    if runner.ends(branch.fragment, span.start, span.end)?.last() == Some(&span.end)
                        && self.divide(runner, branch, span.clone(), groups)?
                    {
                        return Ok(true);
                    }
                }
                false
            }
            Kind::Sequence(parts) => self.divide_sequence(runner, parts, span, groups)?,
            Kind::Repeat { body, min, max } => self.divide_rounds(runner, body, *min..*max, span, groups)?,
        };
        if !fits {
            groups[part.groups.clone()].fill(None);
        }
        Ok(fits)
    }

    fn divide_sequence(
        &self,
        runner: &mut Runner<'_>,
        parts: &[Part],
        span: Range<usize>,
        groups: &mut Groups,
    ) -> Result<bool> {
        runtime::check_stack()?;
        let (first, rest) = parts.split_first().expect("an empty sequence is plain");
        let (Some(next), Some(last)) = (rest.first(), rest.last()) else {
            return self.divide(runner, first, span, groups);
        };
        let others = Fragment { entry: next.fragment.entry, exit: last.fragment.exit };
        let starts = runner.starts(others, span.end, span.start)?;
        let mut cuts = runner.ends(first.fragment, span.start, span.end)?;
        cuts.retain(|cut| starts.binary_search_by(|start| cut.cmp(start)).is_ok());
        if !first.shortest {
            cuts.reverse();
        }
        for cut in cuts {
            if self.divide(runner, first, span.start..cut, groups)?
                && self.divide_sequence(runner, rest, cut..span.end, groups)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `counts` includes its end. A round is empty only where the least count needs it.
    fn divide_rounds(
        &self,
        runner: &mut Runner<'_>,
        body: &Part,
        counts: Range<usize>,
        span: Range<usize>,
        groups: &mut Groups,
    ) -> Result<bool> {
        if span.is_empty() && counts.start == 0 {
            if counts.end > 0 && !body.shortest && !runner.ends(body.fragment, span.start, span.end)?.is_empty() {
                self.divide(runner, body, span, groups)?;
            }
            return Ok(true);
        }
        let mut tried = HashSet::new();
        let mut pending = vec![(span.start..span.start, 0)];
        while let Some((round, count)) = pending.pop() {
            let state = (round.end, if counts.end == usize::MAX { count.min(counts.start) } else { count });
            let finishes = round.end == span.end && count >= counts.start;
            let checked = count > 0 && (finishes || self.has_back_references);
            if tried.contains(&state) || checked && !self.divide(runner, body, round.clone(), groups)? {
                continue;
            }
            if finishes {
                return Ok(true);
            }
            tried.insert(state);
            let mut ends = if count < counts.end { runner.ends(body.fragment, round.end, span.end)? } else { vec![] };
            ends.retain(|&end| end > round.end || count < counts.start);
            if body.shortest {
                ends.reverse();
            }
            pending.extend(ends.into_iter().map(|end| (round.end..end, count + 1)));
        }
        Ok(false)
    }
}
