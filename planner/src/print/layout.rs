//! Line breaks and indentation.

use std::cell::Cell;

/// Stands for a line break until [`finish`]. No name or literal can hold it.
pub(super) const LINE_BREAK: char = '\0';
pub(super) const STEP: i32 = 8;
/// Past this, lines move right more slowly and then start over, so that text does not grow with the square of depth.
const DEEPEST: i32 = 40;

#[derive(Default)]
pub struct Indentation {
    level: Cell<i32>,
    /// Everything stays on one line.
    is_flat: Cell<bool>,
}

impl Indentation {
    pub(super) fn level(&self) -> i32 {
        self.level.get()
    }

    pub(super) fn set(&self, level: i32) {
        self.level.set(level.max(0));
    }

    pub(super) fn flatten(&self) {
        self.is_flat.set(true);
    }

    pub(super) fn is_flat(&self) -> bool {
        self.is_flat.get()
    }

    pub(super) fn shift(&self, by: i32) {
        self.set(self.level() + by);
    }

    /// A new line that starts with `text`, `further` to the right of the level. The level moves before and after.
    pub(super) fn line(&self, text: &str, before: i32, after: i32, further: i32) -> String {
        if self.is_flat() {
            return text.into();
        }
        let level = self.level() + before;
        let spaces = if level < DEEPEST { level.max(0) } else { (DEEPEST + (level - DEEPEST) / (STEP / 2)) % DEEPEST };
        self.set(level + after);
        format!("{LINE_BREAK}{}{text}", " ".repeat((spaces + further) as usize))
    }
}

/// Breaks the lines, leaving no spaces at their ends.
pub(super) fn finish(text: &str) -> String {
    text.split(LINE_BREAK).map(|line| line.trim_end_matches(' ')).collect::<Vec<_>>().join("\n")
}
