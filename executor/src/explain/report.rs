//! A described plan, and its forms as text and as JSON.

use storage::IoStats;
use types::Result;

/// One node. The text form has its heading and lines, and the others its fields.
#[derive(Default)]
pub(super) struct Entry {
    pub heading: String,
    pub lines: Vec<String>,
    pub fields: Vec<(&'static str, Field)>,
    /// Such as `SubPlan 1`.
    pub label: Option<String>,
    pub children: Vec<Entry>,
    /// Its own and its children's.
    pub io: IoStats,
}

pub(super) enum Field {
    Text(String),
    List(Vec<String>),
    /// With the digits to show after the point.
    Number(f64, usize),
    /// Named numbers, which the text form leaves out.
    Figures(Vec<(&'static str, f64, usize)>),
    Settings(Vec<(String, String)>),
}

impl Field {
    fn line(&self, name: &str) -> Option<String> {
        let value = match self {
            Self::Text(text) => text.clone(),
            Self::Figures(_) => return None,
            Self::List(items) if items.is_empty() => return None,
            Self::Settings(settings) if settings.is_empty() => return None,
            Self::List(items) => items.join(", "),
            Self::Settings(settings) => {
                settings.iter().map(|(name, value)| format!("{name} = '{value}'")).collect::<Vec<_>>().join(", ")
            }
            Self::Number(value, digits) => format!("{value:.digits$}"),
        };
        Some(format!("{name}: {value}"))
    }

    fn json(&self) -> String {
        let joined = |parts: Vec<String>| parts.join(", ");
        match self {
            Self::Text(text) => quoted(text),
            Self::List(items) => format!("[{}]", joined(items.iter().map(|item| quoted(item)).collect())),
            Self::Number(value, digits) => format!("{:.digits$}", value.min(f64::MAX)),
            Self::Figures(figures) => {
                format!(
                    "{{{}}}",
                    joined(
                        figures.iter().map(|&(name, value, digits)| format!("\"{name}\": {value:.digits$}")).collect()
                    )
                )
            }
            Self::Settings(settings) => {
                format!(
                    "{{{}}}",
                    joined(settings.iter().map(|(name, value)| format!("\"{name}\": {}", quoted(value))).collect())
                )
            }
        }
    }
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Entry {
    pub fn field(&mut self, name: &'static str, text: impl Into<String>) {
        self.fields.push((name, Field::Text(text.into())));
    }

    pub fn number(&mut self, name: &'static str, value: f64, digits: usize) {
        self.fields.push((name, Field::Number(value, digits)));
    }

    /// Shown in all forms.
    pub fn property(&mut self, name: &'static str, value: Field) {
        if let Some(line) = value.line(name) {
            self.lines.push(line);
            self.fields.push((name, value));
        }
    }

    /// The text form leaves out a zero.
    pub fn count(&mut self, name: &'static str, value: f64) {
        if value > 0.0 { self.property(name, Field::Number(value, 0)) } else { self.number(name, value, 0) }
    }

    pub fn adopt(&mut self, relationship: &str, mut child: Self) {
        child.fields.insert(1, ("Parent Relationship", Field::Text(relationship.into())));
        if let Some(label) = &child.label {
            child.fields.insert(2, ("Subplan Name", Field::Text(label.clone())));
        }
        self.io += child.io;
        self.children.push(child);
    }
}

/// The numbers of a summary are times.
pub(super) fn text(plan: &Entry, summary: &[(&str, Field)]) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    write_text(plan, 0, &mut lines)?;
    let unit = |field: &Field| if matches!(field, Field::Number(..)) { " ms" } else { "" };
    lines.extend(summary.iter().filter_map(|(name, field)| Some(field.line(name)? + unit(field))));
    Ok(lines)
}

fn write_text(entry: &Entry, mut indent: usize, lines: &mut Vec<String>) -> Result<()> {
    runtime::check_stack()?;
    if let Some(label) = &entry.label {
        lines.push(format!("{:indent$}{label}", ""));
        indent += 2;
    }
    let arrow = if indent == 0 { "" } else { "->  " };
    lines.push(format!("{:indent$}{arrow}{}", "", entry.heading));
    indent += arrow.len() + 2;
    lines.extend(entry.lines.iter().map(|line| format!("{:indent$}{line}", "")));
    entry.children.iter().try_for_each(|child| write_text(child, indent, lines))
}

pub(super) fn json(plan: &Entry, summary: &[(&str, Field)]) -> Result<String> {
    let mut out = String::from("[\n  {\n    \"Plan\": ");
    write_json(plan, 4, &mut out)?;
    out.extend(summary.iter().map(|(name, field)| format!(",\n    \"{name}\": {}", field.json())));
    Ok(out + "\n  }\n]")
}

fn write_json(entry: &Entry, indent: usize, out: &mut String) -> Result<()> {
    runtime::check_stack()?;
    let margin = " ".repeat(indent);
    let mut separator = "{";
    for (name, value) in &entry.fields {
        *out += &format!("{separator}\n{margin}  \"{name}\": {}", value.json());
        separator = ",";
    }
    for (at, child) in entry.children.iter().enumerate() {
        *out += &if at == 0 { format!(",\n{margin}  \"Plans\": [\n{margin}    ") } else { format!(",\n{margin}    ") };
        write_json(child, indent + 4, out)?;
    }
    if !entry.children.is_empty() {
        *out += &format!("\n{margin}  ]");
    }
    *out += &format!("\n{margin}}}");
    Ok(())
}
