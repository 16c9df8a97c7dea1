//! Picks the parts of a document that show why it matched, and marks the query's words in them.

use std::ops::RangeInclusive;

use types::format::{Format, parse_bool, parse_text};
use types::search::{Operator, Term, TsQuery};
use types::{Result, Type, bail, error};

use super::Analyzer;
use super::lexemes::Lexemes;
use super::matching::{Places, satisfies};
use super::tokens::TokenKind::{self, *};

pub(super) struct Options {
    min_words: i32,
    max_words: i32,
    short_word: i32,
    max_fragments: i32,
    highlight_all: bool,
    start: String,
    stop: String,
    delimiter: String,
}

/// `name = value, …`, where a value may be quoted.
fn take_option(rest: &mut &str) -> Option<(String, String)> {
    let (name, after) = rest.split_once('=')?;
    let mut after = after.trim_start();
    let mut value = String::new();
    match after.chars().next()? {
        quote @ ('"' | '\'') => {
            while let Some(inner) = after.strip_prefix(quote) {
                let piece;
                (piece, after) = inner.split_once(quote)?;
                value += piece;
                value.extend(after.starts_with(quote).then_some(quote));
            }
        }
        _ => {
            let (word, more) =
                after.split_at(after.find(|next: char| next == ',' || next.is_whitespace()).unwrap_or(after.len()));
            (value, after) = (word.into(), more);
        }
    }
    *rest = after;
    Some((name.trim().trim_matches('"').into(), value))
}

impl Options {
    pub fn parse(text: &str) -> Result<Self> {
        let [start, stop, delimiter] = ["<b>", "</b>", " ... "].map(String::from);
        let mut options = Self {
            min_words: 15,
            max_words: 35,
            short_word: 3,
            max_fragments: 0,
            highlight_all: false,
            start,
            stop,
            delimiter,
        };
        let mut rest = text;
        while let Some(more) =
            Some(rest.trim_start_matches(|next: char| next == ',' || next.is_whitespace())).filter(|it| !it.is_empty())
        {
            rest = more;
            let (name, value) = take_option(&mut rest)
                .ok_or_else(|| error!(SYNTAX_ERROR, "invalid parameter list format: \"{text}\""))?;
            let number =
                || parse_text(Type::INT4, &value, &Format::default()).map(|it| it.as_i64().unwrap_or(0) as i32);
            match name.to_ascii_lowercase().as_str() {
                "minwords" => options.min_words = number()?,
                "maxwords" => options.max_words = number()?,
                "shortword" => options.short_word = number()?,
                "maxfragments" => options.max_fragments = number()?,
                "highlightall" => options.highlight_all = parse_bool(&value) == Some(true),
                "startsel" => options.start = value,
                "stopsel" => options.stop = value,
                "fragmentdelimiter" => options.delimiter = value,
                _ => bail!(INVALID_PARAMETER_VALUE, "unrecognized headline parameter: \"{name}\""),
            }
        }
        let fault = match options {
            Self { highlight_all: true, .. } => return Ok(options),
            _ if options.min_words >= options.max_words => "MinWords must be less than MaxWords",
            Self { min_words: ..=0, .. } => "MinWords must be positive",
            Self { short_word: ..0, .. } => "ShortWord must be >= 0",
            Self { max_fragments: ..0, .. } => "MaxFragments must be >= 0",
            _ => return Ok(options),
        };
        bail!(INVALID_PARAMETER_VALUE, "{fault}")
    }
}

struct Token<'a> {
    kind: TokenKind,
    text: &'a str,
    place: i32,
    /// Its lexemes that the query has, with their places.
    wanted: Vec<(&'a str, i32)>,
}

type Span = RangeInclusive<usize>;

struct Text<'a> {
    tokens: Vec<Token<'a>>,
    options: &'a Options,
}

fn is_of(term: &Term, lexeme: &str) -> bool {
    if term.prefix { lexeme.starts_with(&term.lexeme) } else { lexeme == term.lexeme }
}

fn places_in(tokens: &[Token<'_>], term: &Term) -> Vec<i32> {
    let wanted = tokens.iter().flat_map(|it| &it.wanted).filter(|(lexeme, _)| is_of(term, lexeme));
    let mut places = Vec::from_iter(wanted.map(|(_, place)| *place));
    places.sort_unstable();
    places.dedup();
    places
}

pub(super) fn headline(analyzer: &Analyzer, document: &str, query: &TsQuery, options: &Options) -> Result<String> {
    let (mut lexemes, mut found) = (Lexemes::for_text(document.len()), Vec::new());
    analyzer.analyze(document, 0, &mut lexemes, |token| found.push(token))?;
    let tokens = Vec::from_iter(found.into_iter().map(|token| {
        let own = lexemes.list[token.lexemes].iter().map(|lexeme| (lexemes.text(lexeme), lexeme.place as i32));
        let wanted: Vec<_> = own.filter(|(lexeme, _)| query.terms().any(|term| is_of(term, lexeme))).collect();
        let place = wanted.first().map_or(token.place as i32, |(_, place)| *place);
        Token { kind: token.kind, text: token.text, place, wanted }
    }));
    let (text, mut result) = (Text { tokens, options }, String::new());
    let Some(last) = text.tokens.len().checked_sub(1) else { return Ok(result) };
    let mut spans = match options.max_fragments {
        0 if options.highlight_all => vec![0..=last],
        0 => Vec::from_iter(text.best_passage(&text.covers(query)?)),
        _ => text.best_fragments(&text.covers(query)?),
    };
    if spans.is_empty() {
        spans.push(0..=text.reach(0..=last, options.min_words));
    }
    spans.sort_by_key(|span| *span.start());
    for (number, span) in spans.iter().enumerate() {
        result += if number > 0 && spans[number - 1].end() + 1 < *span.start() { &options.delimiter } else { "" };
        for token in &text.tokens[span.clone()] {
            match token.kind {
                Tag if !options.highlight_all => result.push(' '),
                kind if kind.is_whole_of_parts() => {}
                _ if !token.wanted.is_empty() => result.extend([&options.start, token.text, &options.stop]),
                _ => result += token.text,
            }
            types::character::check_size(result.len())?;
        }
    }
    Ok(result)
}

impl Text<'_> {
    fn words(&self, span: Span) -> i32 {
        span.map(|at| self.tokens[at].kind)
            .filter(|kind| !matches!(kind, Blank | Tag) && !kind.is_whole_of_parts())
            .count() as i32
    }

    fn is_wanted(&self, at: usize) -> bool {
        !self.tokens[at].wanted.is_empty()
    }

    fn wanted(&self, span: Span) -> usize {
        span.filter(|&at| self.is_wanted(at)).count()
    }

    /// A passage should not start or end with a short word, a number or punctuation.
    fn is_good_end(&self, at: usize) -> bool {
        let Token { kind, text, .. } = self.tokens[at];
        let poor = matches!(kind, Scientific | Version | Decimal | Signed | Unsigned | Protocol | Entity);
        self.is_wanted(at) || self.words(at..=at) == 1 && !poor && text.len() as i32 > self.options.short_word
    }

    /// The token at which these have given `count` words, or else their last.
    fn reach(&self, tokens: impl IntoIterator<Item = usize>, count: i32) -> usize {
        let (mut words, mut last) = (0, 0);
        for at in tokens {
            (words, last) = (words + self.words(at..=at), at);
            if words >= count {
                break;
            }
        }
        last
    }

    /// The shortest stretches that satisfy the query.
    fn covers(&self, query: &TsQuery) -> Result<Vec<Span>> {
        // A cover needs one match from each of these lists.
        let needs = query.fold(
            |term| {
                let places = Places { ends: places_in(&self.tokens, term), ..Places::default() };
                (places.any().then(|| vec![places.clone()]), places)
            },
            |(needs, places)| (needs.is_none().then(Vec::new), places.negate()),
            |operator, left, right| {
                let places = Places::join(operator, &left.1, &right.1);
                let needs = match (operator, left.0, right.0) {
                    (Operator::Phrase(_), ..) => {
                        places.any().then(|| Vec::from_iter((!places.negated).then(|| places.clone())))
                    }
                    (Operator::And, left, right) => left.zip(right).map(|(left, right)| [left, right].concat()),
                    (Operator::Or, Some(left), Some(right)) if !left.is_empty() && !right.is_empty() => {
                        let pairs =
                            left.iter().flat_map(|left| right.iter().map(|right| Places::join(operator, left, right)));
                        Some(pairs.take(1000).collect())
                    }
                    (Operator::Or, left, right) => left.into_iter().chain(right).max_by_key(Vec::len),
                };
                (needs, places)
            },
        );
        let needs = needs.and_then(|(needs, _)| needs).unwrap_or_default();
        let (mut covers, mut from) = (Vec::new(), 0);
        loop {
            runtime::check_interrupt()?;
            let next_end =
                |need: &Places| need.ends.get(need.ends.partition_point(|end| end - need.width < from)).copied();
            let ends: Option<Vec<_>> = needs.iter().map(next_end).collect();
            let Some(last) = ends.and_then(|ends| ends.into_iter().max()) else { return Ok(covers) };
            let latest_start =
                |need: &Places| need.ends[need.ends.partition_point(|&end| end <= last) - 1] - need.width;
            let first = needs.iter().map(latest_start).min().unwrap_or(from).max(from);
            let within =
                self.tokens.partition_point(|it| it.place < first)..self.tokens.partition_point(|it| it.place <= last);
            let mut wanted = within.filter(|&at| self.is_wanted(at));
            let span = wanted.next().map(|start| start..=wanted.next_back().unwrap_or(start));
            covers
                .extend(span.filter(|span| satisfies(query, |term| Some(places_in(&self.tokens[span.clone()], term)))));
            from = first + 1;
        }
    }

    /// A cover, cut or stretched to a fitting length.
    fn passage(&self, cover: &Span) -> Span {
        let (min, max) = (self.options.min_words, self.options.max_words);
        let (mut start, mut end) = (*cover.start(), self.reach(cover.clone(), max));
        let mut words = self.words(start..=end);
        if words >= max {
            let mut at = (end + 1).min(*cover.end());
            while words > min && !self.is_good_end(at) {
                (words, at) = (words - self.words(at..=at), at - 1);
                end = at;
            }
            return start..=end;
        }
        while end + 1 < self.tokens.len() && words < max && (words < min || !self.is_good_end(end)) {
            end += 1;
            words += self.words(end..=end);
        }
        let short = words < min;
        while short && start > 0 && words < max && (words < min || !self.is_good_end(start)) {
            start -= 1;
            words += self.words(start..=start);
        }
        start..=end
    }

    fn best_passage(&self, covers: &[Span]) -> Option<Span> {
        let passages = covers.iter().rev().map(|cover| (self.passage(cover), cover));
        let merit = |(span, cover): &(Span, &Span)| {
            (span.end() >= cover.end(), self.wanted(span.clone()), self.is_good_end(*span.end()))
        };
        passages.max_by_key(merit).map(|(span, _)| span)
    }

    fn best_fragments(&self, covers: &[Span]) -> Vec<Span> {
        let max = self.options.max_words;
        let mut candidates = Vec::new();
        for cover in covers {
            let (mut from, last) = cover.clone().into_inner();
            while let Some(start) = (from..=last).find(|&at| self.is_wanted(at)) {
                let limit = (self.reach(start..=last, max) + 1).min(last);
                let end = (start..=limit).rev().find(|&at| self.is_wanted(at)).unwrap_or(start);
                candidates.push(start..=end);
                from = end + 1;
            }
        }
        candidates.sort_by_cached_key(|span| (std::cmp::Reverse(self.wanted(span.clone())), self.words(span.clone())));
        let mut chosen: Vec<Span> = Vec::new();
        for span in candidates {
            let overlaps = chosen.iter().any(|other| other.start() <= span.end() && span.start() <= other.end());
            if overlaps || chosen.len() >= self.options.max_fragments as usize {
                continue;
            }
            let free = |at: &usize| !chosen.iter().any(|other| other.contains(at));
            let (mut start, mut end) = span.clone().into_inner();
            let room = (max - self.words(span.clone())) / 2;
            if room > 0 {
                let furthest = self.reach((0..=start).rev().take_while(free), room + 1);
                start = (furthest..start).find(|&at| self.is_good_end(at)).unwrap_or(start);
            }
            let furthest = self.reach((start..self.tokens.len()).take_while(free), max);
            end = (end..=furthest).rev().find(|&at| self.is_good_end(at)).unwrap_or(end);
            chosen.push(start..=end);
        }
        chosen
    }
}
