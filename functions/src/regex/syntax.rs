//! Reads a pattern in any of the three POSIX-derived dialects.

use regex_automata::util::look::Look;
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use types::Result;

use super::{Classes, Dialect, Options, invalid, too_complex};

const MAX_REPEATS: u32 = 255;
const MAX_NESTING: usize = 100;

/// Which of several matches a part of a pattern wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Preference {
    Longest,
    Shortest,
}

#[derive(Clone)]
pub(super) enum Node {
    Set(ClassUnicode),
    Assert(Look),
    Around { behind: bool, negated: bool, body: Box<Node> },
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat { body: Box<Node>, min: u32, max: Option<u32>, preference: Option<Preference> },
    Capture(usize, Box<Node>),
    BackReference(usize),
}

impl Node {
    pub fn children(&self) -> &[Self] {
        match self {
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Repeat { body, .. } | Self::Capture(_, body) | Self::Around { body, .. } => {
                std::slice::from_ref(body)
            }
            _ => &[],
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub fn preference(&self) -> Option<Preference> {
        match self {
            Self::Choice(_) => Some(Preference::Longest),
            Self::Repeat { max: Some(0), .. } | Self::Around { .. } => None,
            Self::Repeat { preference: own @ Some(_), .. } => *own,
            _ => self.children().iter().find_map(Self::preference),
        }
    }
}

pub(super) struct Parsed {
    pub root: Node,
    pub groups: usize,
    pub ignore_case: bool,
}

pub(super) fn parse(pattern: &str, mut options: Options) -> Result<Parsed> {
    let mut rest = pattern;
    if options.dialect != Dialect::Literal {
        if let Some(after) = rest.strip_prefix("***=") {
            (rest, options.dialect) = (after, Dialect::Literal);
        } else if let Some(after) = rest.strip_prefix("***:") {
            (rest, options.dialect) = (after, Dialect::Advanced);
        }
    }
    if options.dialect == Dialect::Advanced
        && let Some(after) = rest.strip_prefix("(?").filter(|after| after.starts_with(char::is_alphabetic))
    {
        let letters;
        (letters, rest) = after.split_once(')').ok_or_else(|| invalid("invalid embedded option"))?;
        if !letters.chars().all(|letter| options.set(letter)) {
            return Err(invalid("invalid embedded option"));
        }
    }
    let mut parser = Parser { rest, options, closed: vec![false], depth: 0, in_lookaround: false };
    let root = match options.dialect {
        Dialect::Literal => Node::Sequence(rest.chars().map(|character| parser.literal(character)).collect()),
        _ => parser.choice()?,
    };
    Ok(Parsed { root, groups: parser.closed.len() - 1, ignore_case: options.ignore_case })
}

fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}

pub(super) fn any_character() -> ClassUnicode {
    range('\0', char::MAX)
}

/// The pattern with its tests for the ends of words as lookarounds. None if that makes no difference.
pub(super) fn with_words_of(root: &Node, classes: Classes) -> Option<Node> {
    /// For each way to pass, whether a word's character comes before, and whether one comes after.
    fn sides(node: &Node) -> Option<&'static [[bool; 2]]> {
        Some(match node {
            Node::Assert(Look::WordStartAscii) => &[[false, true]],
            Node::Assert(Look::WordEndAscii) => &[[true, false]],
            Node::Assert(Look::WordAscii) => &[[false, true], [true, false]],
            Node::Assert(Look::WordAsciiNegate) => &[[false, false], [true, true]],
            _ => return None,
        })
    }
    fn rewrite(node: &mut Node, word: &Node) {
        let around = |behind, wanted: bool| Node::Around { behind, negated: !wanted, body: Box::new(word.clone()) };
        if let Some(ways) = sides(node) {
            let way = |&[before, after]: &[bool; 2]| Node::Sequence(vec![around(true, before), around(false, after)]);
            // As a lookahead, the choice has no say in which match is preferred.
            let body = Box::new(Node::Choice(ways.iter().map(way).collect()));
            *node = Node::Around { behind: false, negated: false, body };
            return;
        }
        match node {
            Node::Sequence(parts) | Node::Choice(parts) => parts.iter_mut().for_each(|part| rewrite(part, word)),
            Node::Repeat { body, .. } | Node::Capture(_, body) | Node::Around { body, .. } => rewrite(body, word),
            _ => {}
        }
    }
    if classes == Classes::Ascii || !root.any(&|node| sides(node).is_some()) {
        return None;
    }
    let mut root = root.clone();
    rewrite(&mut root, &Node::Set(classes.named("word")?));
    Some(root)
}

/// What may stand between `[.` and `.]`.
fn collating_element(name: &str) -> Result<char> {
    const NAMES: &str = "NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline VT/vertical-tab \
        FF/form-feed CR/carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC IS4/FS IS3/GS IS2/RS \
        IS1/US space exclamation-mark quotation-mark number-sign dollar-sign percent-sign ampersand apostrophe \
        left-parenthesis right-parenthesis asterisk plus-sign comma hyphen/hyphen-minus period/full-stop \
        slash/solidus zero one two three four five six seven eight nine colon semicolon less-than-sign equals-sign \
        greater-than-sign question-mark commercial-at A B C D E F G H I J K L M N O P Q R S T U V W X Y Z \
        left-square-bracket backslash/reverse-solidus right-square-bracket circumflex/circumflex-accent \
        underscore/low-line grave-accent a b c d e f g h i j k l m n o p q r s t u v w x y z \
        left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL";
    let named = || NAMES.split(' ').position(|names| names.split('/').any(|known| known == name));
    let found = name.parse().ok().or_else(|| named().map(|code| char::from(code as u8)));
    found.ok_or_else(|| invalid("invalid collating element"))
}

enum Escape {
    Character(char),
    Class(ClassUnicode),
    Other(Node),
}

struct Parser<'a> {
    rest: &'a str,
    options: Options,
    /// For each group so far, whether it has ended.
    closed: Vec<bool>,
    depth: usize,
    in_lookaround: bool,
}

impl Parser<'_> {
    fn eat(&mut self, wanted: &str) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    /// The basic dialect spells some operators with a backslash.
    fn spelling(&self, escaped: &'static str) -> &'static str {
        if self.options.dialect == Dialect::Basic { escaped } else { &escaped[1..] }
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn skip_comments(&mut self) {
        loop {
            let end = if self.options.dialect == Dialect::Advanced && self.eat("(?#") {
                ')'
            } else if !self.options.expanded {
                return;
            } else {
                self.rest = self.rest.trim_start();
                if !self.eat("#") {
                    return;
                }
                '\n'
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn literal(&self, character: char) -> Node {
        Node::Set(self.folded(range(character, character)))
    }

    fn folded(&self, mut set: ClassUnicode) -> ClassUnicode {
        if self.options.ignore_case {
            let mut folded = set.clone();
            folded.case_fold_simple();
            // The Kelvin sign and the long s fold to ASCII letters, but are no case of theirs.
            if self.options.classes == Classes::Ascii || set.is_ascii() {
                folded.intersect(&range('\0', '\x7f'));
            }
            set.union(&folded);
        }
        set
    }

    fn class(&self, name: &str) -> Option<ClassUnicode> {
        let cased = self.options.ignore_case && matches!(name, "upper" | "lower");
        self.options.classes.named(if cased { "alpha" } else { name })
    }

    fn complement(&self, mut set: ClassUnicode) -> ClassUnicode {
        if self.options.stop_at_newline {
            set.union(&range('\n', '\n'));
        }
        set.negate();
        set
    }

    fn choice(&mut self) -> Result<Node> {
        let mut branches = vec![self.branch()?];
        while self.options.dialect != Dialect::Basic && self.eat("|") {
            branches.push(self.branch()?);
        }
        Ok(if branches.len() == 1 { branches.remove(0) } else { Node::Choice(branches) })
    }

    fn branch(&mut self) -> Result<Node> {
        let basic = self.options.dialect == Dialect::Basic;
        let mut parts = Vec::new();
        loop {
            self.skip_comments();
            let closes = self.rest.starts_with(self.spelling("\\)"));
            if closes && self.depth == 0 && self.options.dialect != Dialect::Extended {
                return Err(invalid("parentheses () not balanced"));
            }
            if self.rest.is_empty() || closes && self.depth > 0 || !basic && self.rest.starts_with('|') {
                return Ok(Node::Sequence(parts));
            }
            let leading = matches!(parts[..], [] | [Node::Assert(Look::Start | Look::StartLF)]);
            if !(basic && leading && self.rest.starts_with('*')) && self.quantifier()?.is_some() {
                return Err(invalid("quantifier operand invalid"));
            }
            let atom = self.atom(parts.is_empty())?;
            self.skip_comments();
            let is_constraint = matches!(atom, Node::Assert(_) | Node::Around { .. });
            parts.push(match if is_constraint { None } else { self.quantifier()? } {
                Some((min, max, preference)) => Node::Repeat { body: Box::new(atom), min, max, preference },
                None => atom,
            });
        }
    }

    fn count(&mut self) -> Result<Option<u32>> {
        self.skip_comments();
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.skip_comments();
        match digits.parse() {
            _ if digits.is_empty() => Ok(None),
            Ok(count @ ..=MAX_REPEATS) => Ok(Some(count)),
            _ => Err(invalid("invalid repetition count(s)")),
        }
    }

    #[expect(clippy::type_complexity, reason = "the fields of a repeat")]
    fn quantifier(&mut self) -> Result<Option<(u32, Option<u32>, Option<Preference>)>> {
        let (basic, start) = (self.options.dialect == Dialect::Basic, self.rest);
        let mut exact = false;
        let (min, max) = if self.eat("*") {
            (0, None)
        } else if !basic && self.eat("+") {
            (1, None)
        } else if !basic && self.eat("?") {
            (0, Some(1))
        } else if self.eat(self.spelling("\\{"))
            && let Some(min) = self.count()?.or(basic.then_some(0))
        {
            exact = !self.eat(",");
            let max = if exact { Some(min) } else { self.count()? };
            if self.rest.is_empty() {
                return Err(invalid("braces {} not balanced"));
            }
            if !self.eat(self.spelling("\\}")) || max.is_some_and(|max| max < min) {
                return Err(invalid("invalid repetition count(s)"));
            }
            (min, max)
        } else {
            self.rest = start;
            return Ok(None);
        };
        let lazy = self.options.dialect == Dialect::Advanced && self.eat("?");
        Ok(Some((min, max, (!exact).then_some(if lazy { Preference::Shortest } else { Preference::Longest }))))
    }

    fn atom(&mut self, first: bool) -> Result<Node> {
        let (basic, lines) = (self.options.dialect == Dialect::Basic, self.options.anchor_at_newline);
        if self.eat(self.spelling("\\(")) {
            return self.group();
        }
        if self.eat("[[:<:]]") || basic && self.eat("\\<") {
            return Ok(Node::Assert(Look::WordStartAscii));
        }
        if self.eat("[[:>:]]") || basic && self.eat("\\>") {
            return Ok(Node::Assert(Look::WordEndAscii));
        }
        Ok(match self.next().expect("a branch ends at the end of the pattern") {
            '^' if !basic || first => Node::Assert(if lines { Look::StartLF } else { Look::Start }),
            '$' if !basic || self.rest.is_empty() || self.rest.starts_with("\\)") => {
                Node::Assert(if lines { Look::EndLF } else { Look::End })
            }
            '.' => Node::Set(self.complement(ClassUnicode::empty())),
            '[' => Node::Set(self.bracket()?),
            '\\' => match self.escape()? {
                Escape::Character(character) => self.literal(character),
                Escape::Class(class) => Node::Set(class),
                Escape::Other(node) => node,
            },
            character => self.literal(character),
        })
    }

    fn group(&mut self) -> Result<Node> {
        runtime::check_stack()?;
        if self.depth == MAX_NESTING {
            return Err(too_complex());
        }
        let advanced = self.options.dialect == Dialect::Advanced;
        let kind = ["?:", "?=", "?!", "?<=", "?<!"].into_iter().find(|kind| advanced && self.eat(kind));
        let (number, outer) = (self.closed.len(), self.in_lookaround);
        let captures = kind.is_none() && !outer;
        self.closed.extend(captures.then_some(false));
        (self.depth, self.in_lookaround) = (self.depth + 1, outer || kind.is_some_and(|kind| kind != "?:"));
        let body = self.choice()?;
        (self.depth, self.in_lookaround) = (self.depth - 1, outer);
        if !self.eat(self.spelling("\\)")) {
            return Err(invalid("parentheses () not balanced"));
        }
        Ok(match kind {
            None if captures => {
                self.closed[number] = true;
                Node::Capture(number, Box::new(body))
            }
            None | Some("?:") => body,
            Some(kind) => {
                Node::Around { behind: kind.contains('<'), negated: kind.ends_with('!'), body: Box::new(body) }
            }
        })
    }

    fn digits(&mut self, radix: u32, least: usize, most: usize) -> Result<Escape> {
        let len = self.rest.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let code =
            u32::from_str_radix(&self.rest[..len], radix).ok().filter(|&code| len >= least && code < 0x7fff_ffff);
        self.rest = &self.rest[len..];
        // No text holds a code that is no character, and none holds NUL.
        Ok(Escape::Character(char::from_u32(code.ok_or_else(bad_escape)?).unwrap_or('\0')))
    }

    fn back_reference(&self, number: usize) -> Result<Escape> {
        if self.in_lookaround || self.closed.get(number) != Some(&true) {
            return Err(invalid("invalid backreference number"));
        }
        Ok(Escape::Other(Node::BackReference(number)))
    }

    fn escape(&mut self) -> Result<Escape> {
        let start = self.rest;
        let letter = self.next().ok_or_else(bad_escape)?;
        let assert = |look| Ok(Escape::Other(Node::Assert(look)));
        Ok(Escape::Character(match letter {
            '1'..='9' if self.options.dialect == Dialect::Basic => return self.back_reference(letter as usize - 48),
            _ if self.options.dialect != Dialect::Advanced || !letter.is_ascii_alphanumeric() => letter,
            'a' => '\x07',
            'b' => '\x08',
            'B' => '\\',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'c' => char::from(self.next().ok_or_else(bad_escape)? as u8 & 0x1f),
            'u' => return self.digits(16, 4, 4),
            'U' => return self.digits(16, 8, 8),
            'x' => return self.digits(16, 1, 255),
            'A' => return assert(Look::Start),
            'Z' => return assert(Look::End),
            'm' => return assert(Look::WordStartAscii),
            'M' => return assert(Look::WordEndAscii),
            'y' => return assert(Look::WordAscii),
            'Y' => return assert(Look::WordAsciiNegate),
            'd' | 's' | 'w' | 'D' | 'S' | 'W' => {
                let names = ["digit", "space", "word"];
                let name = names.iter().find(|name| name.starts_with(letter.to_ascii_lowercase()));
                let mut class = name.and_then(|name| self.class(name)).expect("a known class");
                if letter.is_ascii_uppercase() {
                    class.negate();
                }
                return Ok(Escape::Class(class));
            }
            '0'..='9' => {
                let len = start.bytes().take_while(u8::is_ascii_digit).count();
                let number = start[..len].parse().unwrap_or(usize::MAX);
                if letter != '0' && (len == 1 || number < self.closed.len()) {
                    self.rest = &start[len..];
                    return self.back_reference(number);
                }
                self.rest = start;
                return self.digits(8, 1, if letter > '3' { 2 } else { 3 });
            }
            _ => return Err(bad_escape()),
        }))
    }

    fn bracket(&mut self) -> Result<ClassUnicode> {
        let negated = self.eat("^");
        let (mut listed, mut classes, mut first) = (Vec::new(), ClassUnicode::empty(), true);
        while std::mem::take(&mut first) || !self.eat("]") {
            let low = self.bracket_element()?;
            let is_range = |parser: &Self| parser.rest.starts_with('-') && !parser.rest.starts_with("-]");
            match low {
                Escape::Character(low) if is_range(self) => {
                    self.eat("-");
                    match self.bracket_element()? {
                        Escape::Character(high) if low <= high && !is_range(self) => {
                            listed.push(ClassUnicodeRange::new(low, high));
                        }
                        _ => return Err(invalid("invalid character range")),
                    }
                }
                Escape::Character(only) => listed.push(ClassUnicodeRange::new(only, only)),
                Escape::Class(_) if is_range(self) => return Err(invalid("invalid character range")),
                Escape::Class(class) => classes.union(&class),
                Escape::Other(_) => return Err(bad_escape()),
            }
        }
        classes.union(&self.folded(ClassUnicode::new(listed)));
        Ok(if negated { self.complement(classes) } else { classes })
    }

    fn bracket_element(&mut self) -> Result<Escape> {
        let unbalanced = || invalid("brackets [] not balanced");
        for (open, close) in [("[:", ":]"), ("[.", ".]"), ("[=", "=]")] {
            if self.eat(open) {
                let name;
                (name, self.rest) = self.rest.split_once(close).ok_or_else(unbalanced)?;
                return match open {
                    "[:" => self.class(name).map(Escape::Class).ok_or_else(|| invalid("invalid character class")),
                    _ => collating_element(name).map(Escape::Character),
                };
            }
        }
        match self.next().ok_or_else(unbalanced)? {
            '\\' if self.options.dialect == Dialect::Advanced => self.escape(),
            character => Ok(Escape::Character(character)),
        }
    }
}

fn bad_escape() -> types::Error {
    invalid("invalid escape \\ sequence")
}
