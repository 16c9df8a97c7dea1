//! The characters of `[[:alpha:]]`, `\w` and their kin, which depend on the collation.

use std::sync::OnceLock;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};
use types::collation::{Casing, Collation, Provider};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Classes {
    /// Unicode's "POSIX compatible" definitions.
    #[default]
    Posix,
    /// Unicode's standard definitions.
    Unicode,
    Icu,
    /// Only ASCII characters have a class or a case.
    Ascii,
}

/// Each class under the first three kinds of [`Classes`]. An empty definition repeats the one before.
const DEFINITIONS: [(&str, [&str; 3]); 14] = [
    ("alpha", [r"\p{Alphabetic}", "", r"\p{L}"]),
    ("digit", ["[0-9]", r"\p{Nd}", ""]),
    ("alnum", [r"[\p{Alphabetic}0-9]", r"[\p{Alphabetic}\p{Nd}]", r"[\p{L}\p{Nd}]"]),
    ("word", [r"[\p{Alphabetic}0-9_]", r"[\p{Alphabetic}\p{Nd}_]", r"[\p{L}\p{Nd}_]"]),
    ("upper", [r"\p{Uppercase}", "", r"\p{Lu}"]),
    ("lower", [r"\p{Lowercase}", "", r"\p{Ll}"]),
    ("space", [r"\p{White_Space}", "", r"[\p{White_Space}\x1c-\x1f]"]),
    ("blank", [r"[ \t]", "", ""]),
    ("punct", [r"[[\p{P}\p{S}]--\p{Alphabetic}]", r"\p{P}", ""]),
    ("xdigit", ["[0-9A-Fa-f]", "", ""]),
    ("cntrl", [r"\p{Cc}", "", ""]),
    ("graph", [r"[^\p{White_Space}\p{Cc}\p{Cn}]", "", r"[^\p{Z}\p{Cc}\p{Cf}\p{Cn}]"]),
    ("print", [r"[[^\p{White_Space}\p{Cc}\p{Cn}]\p{Zs}]", "", r"[^\p{C}]"]),
    ("ascii", [r"[\x00-\x7f]", "", ""]),
];

impl Classes {
    pub fn of(collation: Collation) -> Self {
        match (collation.casing(), collation.rules().map(|rules| rules.provider)) {
            (Casing::Ascii, _) => Self::Ascii,
            (_, Some(Provider::Icu)) => Self::Icu,
            (Casing::Full, _) => Self::Unicode,
            _ => Self::Posix,
        }
    }

    pub(super) fn named(self, name: &str) -> Option<ClassUnicode> {
        static KNOWN: [[OnceLock<ClassUnicode>; 3]; 14] = [const { [const { OnceLock::new() }; 3] }; 14];
        let (place, kind) = (DEFINITIONS.iter().position(|(known, _)| *known == name)?, self as usize % 3);
        let definition = DEFINITIONS[place].1[..=kind].iter().rfind(|definition| !definition.is_empty())?;
        let parse = || match regex_syntax::parse(definition).map(|hir| hir.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => class,
            _ => unreachable!("each definition is a class"),
        };
        let mut class = KNOWN[place][kind].get_or_init(parse).clone();
        if self == Self::Ascii && name != "cntrl" {
            class.intersect(&ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]));
        }
        Some(class)
    }
}
