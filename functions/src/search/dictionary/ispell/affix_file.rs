//! Reads affix files, in Ispell's format or in Hunspell's.

use types::{Result, bail, error};

use super::condition::Condition;
use super::lowercase;

/// Names a group of affixes, or a role.
pub(super) type Flag = u64;

/// Where in a compound a stem or an affix may stand.
pub(super) type Roles = u8;
pub(super) const BEGIN: Roles = 1;
pub(super) const MIDDLE: Roles = 2;
pub(super) const END: Roles = 4;
const ANYWHERE: Roles = BEGIN | MIDDLE | END;
/// It is no word by itself.
pub(super) const ONLY: Roles = 8;
const PERMIT: Roles = 16;
pub(super) const FORBID: Roles = 32;

const ROLES: [(&str, Roles); 8] = [
    ("COMPOUNDFLAG", ANYWHERE),
    ("COMPOUNDBEGIN", BEGIN),
    ("COMPOUNDMIDDLE", MIDDLE),
    ("COMPOUNDLAST", END),
    ("COMPOUNDEND", END),
    ("ONLYINCOMPOUND", ONLY),
    ("COMPOUNDPERMITFLAG", PERMIT),
    ("COMPOUNDFORBIDFLAG", FORBID),
];

pub(super) struct Affix {
    pub flag: Flag,
    pub is_suffix: bool,
    /// What it takes from the stem, and what it puts there.
    pub stripped: Box<str>,
    pub added: Box<str>,
    pub condition: Condition,
    /// It may stand together with an affix at the other end.
    pub combines: bool,
    pub roles: Roles,
}

#[derive(Clone, Copy, Default)]
enum Spelling {
    #[default]
    Character,
    TwoCharacters,
    Number,
}

#[derive(Default)]
pub(super) struct AffixFile {
    pub affixes: Vec<Affix>,
    spelling: Spelling,
    /// Sets of flags that go by their numbers, from 1. The first line gives their count.
    aliases: Vec<String>,
    roles: Vec<(Flag, Roles)>,
}

/// What is allowed only in compounds, or permitted in them, is allowed anywhere there unless it says where.
fn completed(roles: Roles, implying: Roles) -> Roles {
    if roles & implying != 0 && roles & ANYWHERE == 0 { roles | ANYWHERE } else { roles }
}

impl AffixFile {
    pub fn parse(text: &str) -> Result<Self> {
        let lines: Vec<&str> =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let has = |words: &[&str]| {
            let mut firsts = lines.iter().filter_map(|line| line.split_whitespace().next());
            firsts.any(|first| words.iter().any(|word| first.eq_ignore_ascii_case(word)))
        };
        let mut file = Self::default();
        match (has(&["prefixes", "suffixes", "compoundwords"]), has(&["PFX", "SFX", "COMPOUNDFLAG", "COMPOUNDMIN"])) {
            (true, true) => bail!(CONFIG_FILE_ERROR, "affix file contains both old-style and new-style commands"),
            (true, false) => file.read_ispell(&lines)?,
            (false, _) => file.read_hunspell(&lines)?,
        }
        Ok(file)
    }

    pub fn has_compounds(&self) -> bool {
        !self.roles.is_empty()
    }

    /// The flags that an alias stands for, if the file uses aliases.
    pub fn expand<'a>(&'a self, written: &'a str) -> Result<&'a str> {
        if self.aliases.is_empty() || written.is_empty() {
            return Ok(written);
        }
        match written.parse::<usize>() {
            Ok(0) => Ok(""),
            Ok(number) if number < self.aliases.len() => Ok(&self.aliases[number]),
            _ => bail!(CONFIG_FILE_ERROR, "invalid affix alias \"{written}\""),
        }
    }

    pub fn flags(&self, written: &str) -> Result<Vec<Flag>> {
        let number = |digits: &str| match digits.parse::<Flag>() {
            Ok(flag @ ..=65536) => Ok(flag),
            Ok(_) => bail!(CONFIG_FILE_ERROR, "affix flag \"{written}\" is out of range"),
            Err(_) => bail!(CONFIG_FILE_ERROR, "invalid affix flag \"{written}\""),
        };
        let characters = || Vec::from_iter(written.chars().map(Flag::from));
        match self.spelling {
            Spelling::Character => Ok(characters()),
            Spelling::Number => written.split_terminator(',').map(number).collect(),
            Spelling::TwoCharacters => match characters().as_chunks() {
                (pairs, []) => Ok(pairs.iter().map(|[first, second]| first << 32 | second).collect()),
                _ => bail!(CONFIG_FILE_ERROR, "invalid affix flag \"{written}\" with \"long\" flag value"),
            },
        }
    }

    fn flag(&self, written: &str) -> Result<Flag> {
        self.flags(written)?.first().copied().ok_or_else(|| error!(CONFIG_FILE_ERROR, "syntax error"))
    }

    fn stated_roles(&self, flags: &[Flag]) -> Roles {
        self.roles.iter().filter(|(flag, _)| flags.contains(flag)).fold(0, |all, (_, roles)| all | roles)
    }

    /// Of a stem with these flags.
    pub fn roles(&self, flags: &[Flag]) -> Roles {
        completed(self.stated_roles(flags), ONLY)
    }

    /// Sections of `flag *A:` and then rules like `[^aeiou]y > -y,ies`.
    fn read_ispell(&mut self, lines: &[&str]) -> Result<()> {
        let (mut is_suffix, mut group) = (None, None);
        for line in lines.iter().map(|line| line.split('#').next().unwrap_or_default()) {
            let words: Vec<&str> = line.split_whitespace().collect();
            match &*lowercase(words[0]) {
                "compoundwords" => {
                    if let [_, "controlled", flag, ..] = words[..] {
                        self.roles.push((self.flag(flag)?, ANYWHERE));
                    }
                }
                section @ ("prefixes" | "suffixes") => is_suffix = Some(section == "suffixes"),
                "flag" => {
                    let written = words[1..].concat();
                    let name = written.strip_prefix(['*', '~']).unwrap_or(&written);
                    let roles = if written.starts_with('~') { ONLY | ANYWHERE } else { 0 };
                    group =
                        Some((self.flag(name.strip_prefix('\\').unwrap_or(name))?, written.starts_with('*'), roles));
                }
                _ => {
                    let Some((is_suffix, (flag, combines, roles))) = is_suffix.zip(group) else { continue };
                    let rule = lowercase(&words.concat()).into_owned();
                    let Some((condition, change)) = rule.split_once('>') else { continue };
                    let (stripped, added) = match change.strip_prefix('-') {
                        Some(both) => both.split_once(',').ok_or_else(|| error!(CONFIG_FILE_ERROR, "syntax error"))?,
                        None => ("", change),
                    };
                    let (stripped, added) = (stripped.into(), if added == "-" { "" } else { added }.into());
                    let condition = Condition::parse(condition, is_suffix)?;
                    self.affixes.push(Affix { flag, is_suffix, stripped, added, condition, combines, roles });
                }
            }
        }
        Ok(())
    }

    /// A header like `SFX A Y 1` and then rules like `SFX A y ies [^aeiou]y`.
    fn read_hunspell(&mut self, lines: &[&str]) -> Result<()> {
        let lines: Vec<Vec<&str>> = lines
            .iter()
            .map(|line| line.split_whitespace().take_while(|word| !word.starts_with('#')).collect())
            .collect();
        for words in &lines {
            match words[..] {
                ["FLAG", "long", ..] => self.spelling = Spelling::TwoCharacters,
                ["FLAG", "num", ..] => self.spelling = Spelling::Number,
                ["FLAG", "default" | "UTF-8", ..] => self.spelling = Spelling::Character,
                ["FLAG", _, ..] => bail!(
                    CONFIG_FILE_ERROR,
                    "Ispell dictionary supports only \"default\", \"long\", and \"num\" flag values"
                ),
                ["AF", flags, ..] => self.aliases.push(flags.into()),
                _ => {}
            }
        }
        for words in lines.iter().filter(|words| words.len() > 1) {
            if let Some((_, roles)) = ROLES.iter().find(|(name, _)| *name == words[0]) {
                self.roles.push((self.flag(words[1])?, *roles));
            }
        }
        let mut combines = false;
        for words in lines.iter().filter(|words| ["PFX", "SFX"].contains(&words[0])) {
            match words[1..] {
                [_, may_combine, _] => combines = may_combine.eq_ignore_ascii_case("y"),
                [flag, stripped, added, condition, ..] => {
                    let (added, flags) = added.split_once('/').unwrap_or((added, ""));
                    let roles = completed(self.stated_roles(&self.flags(self.expand(flags)?)?), ONLY | PERMIT);
                    let [stripped, added] =
                        [stripped, added].map(|text| lowercase(if text == "0" { "" } else { text }).into());
                    let is_suffix = words[0] == "SFX";
                    let condition = Condition::parse(&lowercase(condition), is_suffix)?;
                    self.affixes.push(Affix {
                        flag: self.flag(flag)?,
                        is_suffix,
                        stripped,
                        added,
                        condition,
                        combines,
                        roles,
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
