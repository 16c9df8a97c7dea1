//! The time zone abbreviations that input accepts, with PostgreSQL's default meanings.

/// Minutes east of Greenwich, and the abbreviations for that offset.
const FIXED: &[(i32, &str)] = &[
    (-600, "hst taht"),
    (-570, "mart"),
    (-540, "akst gamt"),
    (-480, "pst akdt"),
    (-420, "mst pdt"),
    (-360, "cst mdt galt"),
    (-300, "est cdt act cot pet"),
    (-240, "ast edt bot amt"),
    (-210, "nst nft"),
    (-180, "adt brt bra clst gft pmst uyt wgt pyst"),
    (-150, "ndt"),
    (-120, "brst fnt pmdt uyst wgst"),
    (-60, "azot egt"),
    (0, "utc z gmt ut uct zulu wet azost egst"),
    (60, "cet bst met mez wat wetdst"),
    (120, "cest eet ist bdst cetdst mest mesz metdst sast"),
    (180, "eest eat eetdst fet idt"),
    (210, "irt"),
    (240, "msd mut ret sct"),
    (270, "aft"),
    (300, "pkt mvt tft tjt uzt"),
    (345, "npt"),
    (360, "bdt btt almt pkst xjt"),
    (390, "mmt"),
    (420, "ict cxt wast"),
    (480, "awst bnt cct hkt myt pht"),
    (525, "acwst"),
    (540, "jst kst awsst jayt pwt"),
    (570, "acst cast"),
    (600, "aest chut ddut ligt mpt pgt trut yapt kdt"),
    (630, "acdt acsst cadt sadt"),
    (660, "aedt aesst pont vut"),
    (720, "nzst nzt fjt gilt mht tvt wakt wft"),
    (765, "chast"),
    (780, "nzdt fjst tot"),
    (825, "chadt"),
];

/// Abbreviations whose offset has changed over the years, and the zones that they follow.
const MOVING: &[(&str, &str)] = &[
    ("art", "America/Argentina/Buenos_Aires"),
    ("azt", "Asia/Baku"),
    ("clt", "America/Santiago"),
    ("get", "Asia/Tbilisi"),
    ("irkt", "Asia/Irkutsk"),
    ("krat", "Asia/Krasnoyarsk"),
    ("lkt", "Asia/Colombo"),
    ("magt", "Asia/Magadan"),
    ("msk", "Europe/Moscow"),
    ("novt", "Asia/Novosibirsk"),
    ("omst", "Asia/Omsk"),
    ("pyt", "America/Asuncion"),
    ("sgt", "Asia/Singapore"),
    ("vet", "America/Caracas"),
    ("vlat", "Asia/Vladivostok"),
    ("yakt", "Asia/Yakutsk"),
    ("yekt", "Asia/Yekaterinburg"),
];

/// Those of [`FIXED`] that stand for daylight time.
const DAYLIGHT: &str = "acdt acsst adt aedt aesst akdt awsst azost bdst brst bst cadt cdt cest cetdst chadt clst edt \
    eest eetdst egst fjst idt kdt mdt mest mesz metdst msd ndt nzdt pdt pkst pmdt pyst sadt uyst wetdst wgst";

/// Each, and whether it stands for daylight time.
pub(super) fn all() -> impl Iterator<Item = (&'static str, bool)> {
    let words = FIXED.iter().flat_map(|(_, words)| words.split(' ')).chain(MOVING.iter().map(|(word, _)| *word));
    words.map(|word| (word, DAYLIGHT.split(' ').any(|known| known == word)))
}

/// Seconds east of Greenwich.
pub(super) fn fixed(word: &str) -> Option<i32> {
    let lists = |words: &str| words.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    FIXED.iter().find(|(_, words)| lists(words)).map(|(minutes, _)| minutes * 60)
}

pub(super) fn moving(word: &str) -> Option<&'static str> {
    MOVING.iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|&(_, zone)| zone)
}
