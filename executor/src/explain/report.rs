//! A described plan, and its two written forms.

use storage::IoStats;
use types::Result;

/// One node. The text form has its heading and lines, and JSON its fields.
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
    /// Named numbers, for JSON alone.
    Figures(Vec<(&'static str, f64, usize)>),
}

impl Entry {
    pub fn field(&mut self, name: &'static str, text: impl Into<String>) {
        self.fields.push((name, Field::Text(text.into())));
    }

    pub fn number(&mut self, name: &'static str, value: f64, digits: usize) {
        self.fields.push((name, Field::Number(value, digits)));
    }

    /// Shown in both forms.
    pub fn property(&mut self, name: &'static str, value: Field) {
        self.lines.push(match &value {
            Field::Text(text) => format!("{name}: {text}"),
            Field::Figures(_) => return,
            Field::List(items) if items.is_empty() => return,
            Field::List(items) => format!("{name}: {}", items.join(", ")),
            Field::Number(value, digits) => format!("{name}: {value:.digits$}"),
        });
        self.fields.push((name, value));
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

pub(super) fn text(plan: &Entry, summary: impl Iterator<Item = (&'static str, f64)>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    write_text(plan, 0, &mut lines)?;
    lines.extend(summary.map(|(name, time)| format!("{name}: {time:.3} ms")));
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

pub(super) fn json(plan: &Entry, summary: impl Iterator<Item = (&'static str, f64)>) -> Result<String> {
    let mut out = String::from("[\n  {\n    \"Plan\": ");
    write_json(plan, 4, &mut out)?;
    out.extend(summary.map(|(name, time)| format!(",\n    \"{name}\": {time:.3}")));
    Ok(out + "\n  }\n]")
}

fn write_json(entry: &Entry, indent: usize, out: &mut String) -> Result<()> {
    runtime::check_stack()?;
    let quoted = |text: &String| serde_json::Value::from(text.as_str()).to_string();
    let margin = " ".repeat(indent);
    let mut separator = "{";
    for (name, value) in &entry.fields {
        let value = match value {
            Field::Text(text) => quoted(text),
            Field::List(items) => format!("[{}]", items.iter().map(quoted).collect::<Vec<_>>().join(", ")),
            Field::Number(value, digits) => format!("{:.digits$}", value.min(f64::MAX)),
            Field::Figures(figures) => {
                let figures: Vec<_> =
                    figures.iter().map(|&(name, value, digits)| format!("\"{name}\": {value:.digits$}")).collect();
                format!("{{{}}}", figures.join(", "))
            }
        };
        *out += &format!("{separator}\n{margin}  \"{name}\": {value}");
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
