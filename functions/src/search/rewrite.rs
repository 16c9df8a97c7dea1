//! `ts_rewrite`: replaces a part of a query, whatever the order of the operands of `&` and `|`.

use types::Result;
use types::search::{Item, Operator, TsQuery};

/// Operands come last first, as PostgreSQL holds them, since its order shows in the result.
#[derive(Clone)]
struct Node {
    item: Item,
    operands: Vec<Node>,
}

const MAX_DEPTH: usize = 500;

impl Node {
    fn of(query: &TsQuery, flatten: bool) -> Result<Option<Self>> {
        let node = |item: Item, operands: Vec<Result<(Self, usize)>>| {
            let (mut whole, mut depth) = (Self { item, operands: Vec::new() }, 0);
            for operand in operands {
                let (mut operand, below) = operand?;
                let merges = flatten && whole.commutes() && operand.item == whole.item;
                depth = depth.max(below + usize::from(!merges));
                if merges { whole.operands.append(&mut operand.operands) } else { whole.operands.push(operand) }
            }
            if depth > MAX_DEPTH {
                types::bail!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded");
            }
            Ok((whole, depth))
        };
        let root = query.fold(
            |term| node(Item::Term(term.clone()), vec![]),
            |operand| node(Item::Not, vec![operand]),
            |operator, left, right| node(Item::Join(operator), vec![right, left]),
        );
        Ok(root.transpose()?.map(|(root, _)| root))
    }

    fn commutes(&self) -> bool {
        matches!(self.item, Item::Join(Operator::And | Operator::Or))
    }

    fn key(&self) -> Vec<u8> {
        let mut key = Vec::new();
        self.item.write_comparable(&mut key);
        key.extend((!(self.operands.len() as u32)).to_be_bytes());
        key.extend(self.operands.iter().flat_map(Self::key));
        key
    }

    fn sorted(mut self) -> Self {
        self.operands = self.operands.into_iter().map(Self::sorted).collect();
        if self.commutes() {
            self.operands.sort_by_cached_key(Self::key);
        }
        self
    }

    fn replaced(mut self, target: &Self, substitute: Option<&Self>) -> Result<Option<Self>> {
        runtime::check_interrupt()?;
        if self.operands.len() == target.operands.len() && self.key() == target.key() {
            return Ok(substitute.cloned());
        }
        let mut found = false;
        if self.commutes() && self.item == target.item {
            let mut sought = target.operands.iter().map(Self::key).peekable();
            let others =
                Vec::from_iter(self.operands.iter().filter(|it| sought.next_if_eq(&it.key()).is_none()).cloned());
            found = sought.peek().is_none();
            self.operands = if found { others } else { self.operands };
        }
        let operands = self.operands.into_iter().filter_map(|operand| operand.replaced(target, substitute).transpose());
        self.operands = operands.collect::<Result<_>>()?;
        if found {
            self.operands.extend(substitute.cloned());
            self = self.sorted();
        }
        Ok(match (&self.item, self.operands.len()) {
            (Item::Not, 0) | (Item::Join(_), 0 | 1) => self.operands.pop(),
            _ => Some(self),
        })
    }

    /// Many operands pair off from the right: the first two, and then the others from the last.
    fn write(self, items: &mut Vec<Item>) -> Result<()> {
        let mut operands = self.operands;
        let count = operands.len();
        operands[..count.min(2)].reverse();
        operands.rotate_left(count.min(2));
        operands.into_iter().try_for_each(|operand| operand.write(items))?;
        items.extend(std::iter::repeat_n(self.item, count.saturating_sub(1).max(1)));
        types::character::check_size(items.len() * 1024)
    }
}

fn query_of(root: Option<Node>) -> Result<TsQuery> {
    let mut items = Vec::new();
    root.map_or(Ok(()), |root| root.write(&mut items))?;
    TsQuery(items).check_size()
}

pub fn rewrite(query: TsQuery, target: &TsQuery, substitute: &TsQuery) -> Result<TsQuery> {
    let Some((root, target)) = Node::of(&query, true)?.zip(Node::of(target, true)?) else { return Ok(query) };
    query_of(root.sorted().replaced(&target.sorted(), Node::of(substitute, false)?.as_ref())?)
}

/// Applies each pair of a target and its substitute in turn.
pub fn rewrite_all(query: TsQuery, rules: impl IntoIterator<Item = (TsQuery, TsQuery)>) -> Result<TsQuery> {
    let query =
        rules.into_iter().try_fold(query, |query, (target, substitute)| rewrite(query, &target, &substitute))?;
    query_of(Node::of(&query, true)?.map(Node::sorted))
}
