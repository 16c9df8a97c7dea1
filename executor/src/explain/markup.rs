//! A described plan as XML or as YAML.

use types::Result;

use super::report::{Entry, Field};

/// A value with no parts, or the items of a list, or named values.
enum Shape<'a> {
    Text(&'a str),
    Number(String),
    List(&'a [String]),
    Named(Vec<(&'a str, Shape<'a>)>),
}

fn shape(field: &Field) -> Shape<'_> {
    let number = |value: f64, digits: usize| Shape::Number(format!("{value:.digits$}"));
    match field {
        Field::Text(text) => Shape::Text(text),
        Field::Number(value, digits) => number(*value, *digits),
        Field::List(items) => Shape::List(items),
        Field::Figures(figures) => {
            Shape::Named(figures.iter().map(|&(name, value, digits)| (name, number(value, digits))).collect())
        }
        Field::Settings(settings) => {
            Shape::Named(settings.iter().map(|(name, value)| (&**name, Shape::Text(value))).collect())
        }
    }
}

pub(super) fn xml(plan: &Entry, summary: &[(&str, Field)]) -> Result<String> {
    let mut out = String::from("<explain xmlns=\"http://www.postgresql.org/2009/explain\">\n  <Query>\n");
    xml_plan(plan, 4, &mut out)?;
    summary.iter().for_each(|(name, field)| xml_element(name, &shape(field), 4, &mut out));
    Ok(out + "  </Query>\n</explain>")
}

fn xml_plan(entry: &Entry, indent: usize, out: &mut String) -> Result<()> {
    runtime::check_stack()?;
    let margin = " ".repeat(indent);
    *out += &format!("{margin}<Plan>\n");
    entry.fields.iter().for_each(|(name, field)| xml_element(name, &shape(field), indent + 2, out));
    if !entry.children.is_empty() {
        *out += &format!("{margin}  <Plans>\n");
        entry.children.iter().try_for_each(|child| xml_plan(child, indent + 4, out))?;
        *out += &format!("{margin}  </Plans>\n");
    }
    *out += &format!("{margin}</Plan>\n");
    Ok(())
}

fn xml_element(name: &str, value: &Shape<'_>, indent: usize, out: &mut String) {
    let (tag, margin) = (name.replace([' ', '/'], "-"), " ".repeat(indent));
    *out += &format!("{margin}<{tag}>");
    match value {
        Shape::Text(text) => *out += &text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        Shape::Number(number) => *out += number,
        Shape::List(items) => {
            out.push('\n');
            items.iter().for_each(|item| xml_element("Item", &Shape::Text(item), indent + 2, out));
            *out += &margin;
        }
        Shape::Named(parts) => {
            out.push('\n');
            parts.iter().for_each(|(name, part)| xml_element(name, part, indent + 2, out));
            *out += &margin;
        }
    }
    *out += &format!("</{tag}>\n");
}

pub(super) fn yaml(plan: &Entry, summary: &[(&str, Field)]) -> Result<String> {
    let mut out = String::from("- Plan: ");
    yaml_plan(plan, 4, false, &mut out)?;
    summary.iter().for_each(|(name, field)| yaml_entry("  ", name, &shape(field), &mut out));
    Ok(out)
}

fn yaml_plan(entry: &Entry, indent: usize, is_listed: bool, out: &mut String) -> Result<()> {
    runtime::check_stack()?;
    let (margin, bullet) = (" ".repeat(indent), format!("{:>indent$}", "- "));
    for (at, (name, field)) in entry.fields.iter().enumerate() {
        yaml_entry(if is_listed && at == 0 { &bullet } else { &margin }, name, &shape(field), out);
    }
    if !entry.children.is_empty() {
        *out += &format!("\n{margin}Plans: ");
    }
    entry.children.iter().try_for_each(|child| yaml_plan(child, indent + 4, true, out))
}

fn yaml_entry(margin: &str, name: &str, value: &Shape<'_>, out: &mut String) {
    let inner = " ".repeat(margin.len() + 2);
    *out += &format!("\n{margin}{name}: ");
    match value {
        Shape::Text(text) => *out += &super::report::quoted(text),
        Shape::Number(number) => *out += number,
        Shape::List(items) => {
            out.extend(items.iter().map(|item| format!("\n{inner}- {}", super::report::quoted(item))))
        }
        Shape::Named(parts) => parts.iter().for_each(|(name, part)| yaml_entry(&inner, name, part, out)),
    }
}
