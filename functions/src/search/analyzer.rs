//! A configuration, which says which dictionaries see each kind of token.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use types::search::{DocumentWriter, Item, MAX_LEXEME_BYTES, Operator, Position, Term, TsQuery};
use types::{Oid, Result, bail};

use super::dictionary::{Definition, Dictionary, Verdict, built_ins, find_definition};
use super::lexemes::Lexemes;
use super::tokens::{TokenKind, Tokens};
use crate::Environment;

/// Of one lexeme, in a document that is made from text.
const MOST_POSITIONS: usize = 255;

pub struct Analyzer {
    dictionaries: [Vec<(Oid, Arc<Dictionary>)>; TokenKind::ALL.len()],
}

pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// That of its first lexeme, or else the last one taken up.
    pub place: usize,
    /// Every token of a phrase has the phrase's.
    pub lexemes: Range<usize>,
}

impl Analyzer {
    pub fn find(oid: Oid, environment: &dyn Environment) -> Result<Arc<Self>> {
        static BUILT_IN: [OnceLock<Arc<Analyzer>>; 64] = [const { OnceLock::new() }; 64];
        let slot = built_ins().iter().position(|it| it.oid == oid).map(|place| &BUILT_IN[place]);
        if let Some(known) = slot.and_then(|slot| slot.get()) {
            return Ok(known.clone());
        }
        let Some(Definition::Configuration(mappings)) = find_definition(oid, environment) else {
            bail!(UNDEFINED_OBJECT, "text search configuration with OID {oid} does not exist");
        };
        let (mut analyzer, mut loaded) = (Self { dictionaries: Default::default() }, hashbrown::HashMap::new());
        for (kind, oid) in mappings.iter().flat_map(|(kind, oids)| oids.iter().map(|oid| (*kind as usize - 1, *oid))) {
            if !loaded.contains_key(&oid) {
                loaded.insert(oid, Dictionary::find(oid, environment)?);
            }
            analyzer.dictionaries[kind].push((oid, loaded[&oid].clone()));
        }
        let analyzer = Arc::new(analyzer);
        Ok(slot.map_or(&analyzer, |slot| slot.get_or_init(|| analyzer.clone())).clone())
    }

    pub(super) fn dictionaries(&self, kind: TokenKind) -> impl Iterator<Item = Oid> {
        self.dictionaries[kind as usize].iter().map(|(oid, _)| *oid)
    }

    /// Whether any dictionary sees it.
    fn is_word(&self, (kind, text): (TokenKind, &str)) -> bool {
        !self.dictionaries[kind as usize].is_empty() && text.len() <= MAX_LEXEME_BYTES
    }

    /// Adds the lexemes of the first dictionary that knows the token. Returns that, and how many further words it took.
    #[inline]
    pub(super) fn look_up(
        &self,
        kind: TokenKind,
        token: &str,
        rest: &Tokens<'_>,
        out: &mut Lexemes,
    ) -> Option<(Oid, usize)> {
        let mut changed = None;
        for (oid, dictionary) in &self.dictionaries[kind as usize] {
            let token = changed.as_deref().unwrap_or(token);
            if let Some(thesaurus) = dictionary.as_thesaurus() {
                let words = rest.clone().filter(|&next| self.is_word(next));
                let further = words.map(|(kind, text)| self.dictionaries(kind).any(|own| own == *oid).then_some(text));
                match thesaurus.replace(token, further, out) {
                    Some(count) => return Some((*oid, count)),
                    None => continue,
                }
            }
            match dictionary.judge(token, out) {
                Verdict::Known => return Some((*oid, 0)),
                Verdict::Changed(token) => changed = Some(token),
                Verdict::Unknown => {}
            }
        }
        None
    }

    /// Adds the text's lexemes, and returns the last place. A token that some dictionary knows takes up a place.
    #[inline]
    pub(super) fn analyze<'a>(
        &self,
        text: &'a str,
        mut last: usize,
        out: &mut Lexemes,
        mut visit: impl FnMut(Token<'a>),
    ) -> Result<usize> {
        let (mut tokens, mut count) = (Tokens::new(text), 0);
        while let Some((kind, text)) = tokens.next() {
            count += 1;
            if count % 256 == 0 {
                runtime::check_interrupt()?;
            }
            let first = out.list.len();
            let known = if self.is_word((kind, text)) { self.look_up(kind, text, &tokens, out) } else { None };
            let place = last + usize::from(known.is_some());
            out.list[first..].iter_mut().for_each(|lexeme| lexeme.place += place);
            last = out.list[first..].last().map_or(place, |lexeme| lexeme.place);
            visit(Token { kind, text, place, lexemes: first..out.list.len() });
            let mut further = known.map_or(0, |(_, further)| further);
            while further > 0
                && let Some((kind, text)) = tokens.next()
            {
                further -= usize::from(self.is_word((kind, text)));
                visit(Token { kind, text, place, lexemes: first..out.list.len() });
            }
        }
        Ok(last)
    }

    /// A stored `tsvector`. One place is left free between the texts, so that no phrase runs from one into the next.
    pub(super) fn document(&self, texts: &[impl AsRef<str>]) -> Result<Vec<u8>> {
        let (mut lexemes, mut last) = (Lexemes::for_text(texts.iter().map(|text| text.as_ref().len()).sum()), 0);
        for text in texts {
            last = self.analyze(text.as_ref(), last, &mut lexemes, |_| {})?;
            last += usize::from(!lexemes.list.is_empty());
        }
        // The first bytes, as a number, settle most comparisons.
        let head =
            |text: &[u8]| text.iter().zip((0..8).rev()).fold(0, |head, (&byte, at)| head | u64::from(byte) << (8 * at));
        let entries = lexemes.list.iter().map(|lexeme| (lexemes.text(lexeme).as_bytes(), lexeme.place));
        let mut entries = Vec::from_iter(entries.map(|(text, place)| (head(text), text, place)));
        entries.sort_unstable();
        entries.dedup();
        let mut writer = DocumentWriter::for_lexemes(entries.len());
        for same in entries.chunk_by(|a, b| a.0 == b.0 && a.1 == b.1).filter(|same| !same[0].1.is_empty()) {
            writer.push(same[0].1, same.iter().take(MOST_POSITIONS).map(|entry| Position::new(entry.2, 0)));
        }
        writer.finish()
    }

    /// All the words of a term's text, each with the term's weights. Any one reading of a word will do.
    pub(super) fn query(&self, term: &Term, in_order: bool) -> Result<TsQuery> {
        let (mut lexemes, mut query, mut last) = (Lexemes::default(), TsQuery::default(), 0);
        self.analyze(&term.lexeme, 0, &mut lexemes, |_| {})?;
        for word in lexemes.list.chunk_by(|a, b| a.place == b.place) {
            let mut readings = TsQuery::default();
            for parts in word.chunk_by(|a, b| a.variant == b.variant) {
                let terms = parts.iter().filter(|part| !lexemes.text(part).is_empty()).map(|part| {
                    let (lexeme, prefix) = (lexemes.text(part).into(), term.prefix || part.prefix);
                    TsQuery(vec![Item::Term(Term { lexeme, weights: term.weights, prefix })])
                });
                readings = readings
                    .joined(Operator::Or, terms.fold(TsQuery::default(), |all, part| all.joined(Operator::And, part)));
            }
            let distance = (word[0].place - std::mem::replace(&mut last, word[0].place)).min(Position::MAX.into());
            query = query.joined(if in_order { Operator::Phrase(distance as u16) } else { Operator::And }, readings);
        }
        query.check_size()
    }
}
