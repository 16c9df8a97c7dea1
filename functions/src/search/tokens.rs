//! The default parser, which cuts a document into words, numbers, addresses and markup.

use std::collections::VecDeque;

macro_rules! kinds {
    ($($kind:ident $alias:literal $description:literal,)*) => {
        /// In the order of their numbers, from 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TokenKind { $($kind),* }

        impl TokenKind {
            pub const ALL: [(Self, &'static str, &'static str); 23] = [$((Self::$kind, $alias, $description)),*];
        }
    };
}

kinds! {
    AsciiWord "asciiword" "Word, all ASCII",
    Word "word" "Word, all letters",
    NumWord "numword" "Word, letters and digits",
    Email "email" "Email address",
    Url "url" "URL",
    Host "host" "Host",
    Scientific "sfloat" "Scientific notation",
    Version "version" "Version number",
    NumPart "hword_numpart" "Hyphenated word part, letters and digits",
    Part "hword_part" "Hyphenated word part, all letters",
    AsciiPart "hword_asciipart" "Hyphenated word part, all ASCII",
    Blank "blank" "Space symbols",
    Tag "tag" "XML tag",
    Protocol "protocol" "Protocol head",
    NumCompound "numhword" "Hyphenated word, letters and digits",
    AsciiCompound "asciihword" "Hyphenated word, all ASCII",
    Compound "hword" "Hyphenated word, all letters",
    UrlPath "url_path" "URL path",
    File "file" "File or path name",
    Decimal "float" "Decimal notation",
    Signed "int" "Signed integer",
    Unsigned "uint" "Unsigned integer",
    Entity "entity" "XML entity",
}

use TokenKind::*;

impl TokenKind {
    pub fn number(self) -> i32 {
        self as i32 + 1
    }

    /// Whether its text comes again in the tokens that follow it.
    pub(super) fn is_whole_of_parts(self) -> bool {
        matches!(self, Url | NumCompound | AsciiCompound | Compound)
    }

    /// One of three kinds, by whether the text has digits, or else letters beyond ASCII.
    fn by_letters(text: &str, [ascii, other, numbered]: [Self; 3]) -> Self {
        match text.is_ascii() {
            _ if text.bytes().any(|byte| byte.is_ascii_digit()) => numbered,
            true => ascii,
            false => other,
        }
    }
}

/// Looking further for an address could only find a word too long to index.
const MAX_ADDRESS: usize = 2048;

fn is_letter(character: char) -> bool {
    character.is_alphabetic()
}

fn in_word(character: char) -> bool {
    let is_mark = || unicode_normalization::char::is_combining_mark(character);
    character.is_ascii_alphanumeric() || !character.is_ascii() && (is_letter(character) || is_mark())
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// The parts of the last token.
    queued: VecDeque<(TokenKind, &'a str)>,
    /// Within `<script>` or `<style>`.
    in_code: bool,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (TokenKind, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(part) = self.queued.pop_front() {
            return Some(part);
        }
        let first = self.rest.chars().next()?;
        let (kind, len) = self.scan(first).unwrap_or_else(|| (Blank, self.blank(first.len_utf8())));
        let text;
        (text, self.rest) = self.rest.split_at(len);
        if kind == Url {
            let (host, path) = text.split_at(text.find('/').unwrap_or(len));
            self.queued.extend([(Host, host), (UrlPath, path)]);
        } else if kind.is_whole_of_parts() {
            let parts = text.split('-').map(|part| (TokenKind::by_letters(part, [AsciiPart, Part, NumPart]), part));
            self.queued.extend(parts.flat_map(|part| [(Blank, "-"), part]).skip(1));
            if self.byte(0) == b'-' && self.byte(1).is_ascii_digit() {
                self.queued.push_back((Blank, "-"));
                self.rest = &self.rest[1..];
            }
        }
        Some((kind, text))
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, queued: VecDeque::new(), in_code: false }
    }

    fn byte(&self, at: usize) -> u8 {
        self.rest.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// Where a run of these characters ends.
    fn run(&self, start: usize, test: impl Fn(char) -> bool) -> usize {
        self.rest[start..].find(|character| !test(character)).map_or(self.rest.len(), |len| start + len)
    }

    /// The end of one or more digits.
    fn digits(&self, start: usize) -> Option<usize> {
        self.byte(start).is_ascii_digit().then(|| self.run(start, |digit| digit.is_ascii_digit()))
    }

    fn after(&self, at: usize, marks: &[u8]) -> Option<usize> {
        marks.contains(&self.byte(at)).then_some(at + 1)
    }

    fn blank(&self, start: usize) -> usize {
        self.run(start, |next| {
            next != '<' && (self.in_code || !("-+&/".contains(next) || next.is_ascii_digit() || is_letter(next)))
        })
    }

    fn scan(&mut self, first: char) -> Option<(TokenKind, usize)> {
        match first {
            '<' => self.tag().map(|len| (Tag, len)),
            _ if self.in_code => None,
            '0'..='9' => Some(self.starting_with_digit()),
            '-' | '+' => self.number(1).map(|(kind, len)| match kind {
                Version => (Blank, 1),
                Unsigned => (Signed, len),
                _ => (kind, len),
            }),
            '&' => self.entity().map(|len| (Entity, len)),
            '~' | '/' | '.' => self.file(0).map(|len| (File, len)),
            _ => is_letter(first).then(|| self.word()),
        }
    }

    fn number(&self, start: usize) -> Option<(TokenKind, usize)> {
        let (mut end, mut points) = (self.digits(start)?, 0);
        while let Some(further) = self.after(end, b".").and_then(|at| self.digits(at)) {
            (end, points) = (further, points + 1);
        }
        let exponent = self.after(end, b"eE").and_then(|at| self.digits(self.after(at, b"+-").unwrap_or(at)));
        Some(match (points, exponent) {
            (2.., _) => (Version, end),
            (_, Some(end)) => (Scientific, end),
            (1, None) => (Decimal, end),
            _ => (Unsigned, end),
        })
    }

    fn starting_with_digit(&self) -> (TokenKind, usize) {
        let (kind, end) = self.number(0).expect("it starts with a digit");
        if kind == Scientific && !self.rest[..end].contains('.') {
            return (kind, end);
        }
        self.address().unwrap_or_else(|| match kind {
            Unsigned if self.rest[end..].starts_with(in_word) => self.word(),
            Unsigned if self.byte(end) == b'/' => self.file(end).map_or((kind, end), |end| (File, end)),
            _ => (kind, end),
        })
    }

    fn word(&self) -> (TokenKind, usize) {
        let end = self.run(0, in_word);
        let kind = TokenKind::by_letters(&self.rest[..end], [AsciiWord, Word, NumWord]);
        let longer = match self.byte(end) {
            b'-' => self.address().or_else(|| self.compound(end)),
            b'_' | b'@' => self.address(),
            b'.' | b'/' if kind != Word => self.address().or_else(|| self.file(end).map(|end| (File, end))),
            b':' if kind == AsciiWord && self.rest[end..].starts_with("://") => Some((Protocol, end + 3)),
            _ => None,
        };
        longer.unwrap_or((kind, end))
    }

    /// Each further part has a letter.
    fn compound(&self, first_end: usize) -> Option<(TokenKind, usize)> {
        let mut end = first_end;
        while let Some(start) = self.after(end, b"-")
            && self.rest[self.digits(start).unwrap_or(start)..].starts_with(is_letter)
        {
            end = self.run(start, in_word);
        }
        (end > first_end)
            .then(|| (TokenKind::by_letters(&self.rest[..end], [AsciiCompound, Compound, NumCompound]), end))
    }

    /// Where a series of labels ends, and where the longest host name within it does, with any port.
    fn labels(&self, start: usize) -> (usize, Option<usize>) {
        let label = |at| self.run(at, |character| character.is_ascii_alphanumeric());
        let (mut end, mut host) = (label(start), None);
        while let Some(next) =
            self.after(end, b".-_").filter(|&next| (start + 2..MAX_ADDRESS).contains(&next) && label(next) > next)
        {
            end = label(next);
            let is_domain = end - next >= 2 && self.rest[next..end].bytes().all(|byte| byte.is_ascii_alphabetic());
            host = if is_domain && self.byte(next - 1) == b'.' { Some(end) } else { host };
        }
        (end, host.map(|host| self.after(host, b":").and_then(|port| self.digits(port)).unwrap_or(host)))
    }

    fn address(&self) -> Option<(TokenKind, usize)> {
        let (end, host) = self.labels(0);
        if let Some(email) = self.after(end, b"@").and_then(|at| self.labels(at).1) {
            return Some((Email, email));
        }
        let in_url = |character: char| character.is_ascii_graphic() && !"\"<>\\^`{|}".contains(character);
        let path = self.after(host?, b"/").map(|at| (at, self.run(at, in_url))).filter(|(start, end)| end > start);
        Some(path.map_or((Host, host?), |(_, end)| (Url, end)))
    }

    /// The end of the last name in a path that goes on from `start`.
    fn file(&self, start: usize) -> Option<usize> {
        let starts_name = |at| self.byte(at).is_ascii_alphanumeric() || self.byte(at) == b'_';
        let (mut at, mut found) = (start, None);
        loop {
            let rest = &self.rest[at..];
            let ends = |at: usize| matches!(self.byte(at), 0 | b'/') || self.byte(at).is_ascii_whitespace();
            let starts = |mark: &&str| rest.starts_with(mark) && (at == 0 || mark.starts_with('/') || *mark == ".");
            let Some(mark) = ["/..", "..", "/.", "/~", "~", "/", "."].into_iter().find(starts) else { return found };
            let next = at + mark.len();
            if mark.ends_with("..") {
                if !ends(next) {
                    return found;
                }
                (at, found) = (next, Some(next));
            } else if starts_name(next) && (at > 0 || mark != ".") {
                at = self.run(next, |character| character.is_ascii_alphanumeric() || "_-".contains(character));
                found = Some(at);
            } else if self.byte(next) == b'/' && mark != "/" && (at == 0 || mark != ".") && next < MAX_ADDRESS {
                at = next;
            } else {
                return found;
            }
        }
    }

    fn name(&self, start: usize) -> Option<usize> {
        let starts = self.byte(start).is_ascii_alphabetic() || b":_".contains(&self.byte(start));
        starts.then(|| self.run(start, |next| next.is_ascii_digit() || is_letter(next) || ":_.-".contains(next)))
    }

    fn entity(&self) -> Option<usize> {
        let end = match (self.byte(1), self.byte(2)) {
            (b'#', b'x' | b'X') => Some(self.run(3, |digit| digit.is_ascii_hexdigit())).filter(|&end| end > 3),
            (b'#', _) => self.digits(2),
            _ => self.name(1),
        };
        self.after(end?, b";")
    }

    fn tag(&mut self) -> Option<usize> {
        let mut at = match self.rest.as_bytes()[1..] {
            [b'!', b'-', b'-', ..] => return self.rest[4..].find("-->").map(|len| len + 7),
            [b'!', b'd' | b'D', ..] | [b'?', b'x', ..] => 3,
            _ => {
                let start = self.after(1, b"/").unwrap_or(1);
                let end = self.name(start)?;
                if self.byte(end) != b'>' && !self.byte(end).is_ascii_whitespace() {
                    return self.after(self.after(end, b"/")?, b">");
                }
                if ["script", "style"].iter().any(|name| name.eq_ignore_ascii_case(&self.rest[start..end])) {
                    self.in_code = start == 1;
                }
                end
            }
        };
        let mut quote = None;
        loop {
            match (*self.rest.as_bytes().get(at)?, quote) {
                (b'>', None) => return Some(at + 1),
                (mark @ (b'"' | b'\''), None) => quote = Some(mark),
                (b'\\', Some(_)) => at += 1,
                (byte, Some(mark)) => quote = quote.filter(|_| byte != mark),
                (byte, None)
                    if byte.is_ascii_alphanumeric() || byte.is_ascii_whitespace() || b"=-_#/:.&?%~".contains(&byte) => {
                }
                _ => return None,
            }
            at += 1;
        }
    }
}
