//! Values as JSON without spaces.

use crate::{Result, Value};

/// The engines whose functions we have print the same value in two ways.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Keys are sorted, and an exponent has a sign: `1e+21`.
    Lance,
    /// Members stay as they are, and floats have an exponent only below 1e-6 and from 1e21.
    DuckDb,
}

/// Appends `text` as a JSON string.
pub fn write_string(text: &str, out: &mut String) {
    if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

fn float_text(float: f64, style: Style) -> String {
    match style {
        Style::Lance => serde_json::Value::from(float).to_string(),
        Style::DuckDb if float != 0.0 && !(1e-6..1e21).contains(&float.abs()) => {
            format!("{float:e}")
        }
        Style::DuckDb if float.fract() == 0.0 => format!("{float}.0"),
        Style::DuckDb => float.to_string(),
    }
}

impl Value<'_> {
    /// The text that parses as this value again.
    pub fn to_json(&self, style: Style) -> Result<String> {
        let mut out = String::new();
        self.write(style, &mut out).map(|()| out)
    }

    /// Appends what [`Self::to_json`] gives.
    pub fn write(&self, style: Style, out: &mut String) -> Result<()> {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
            Self::Int(int) => out.push_str(&int.to_string()),
            Self::Float(float) => out.push_str(&float_text(*float, style)),
            Self::Huge(digits) => out.push_str(digits),
            Self::Text(text) => write_string(text, out),
            Self::Array(array) => write_array(&Self::items(array)?, style, out)?,
            Self::Object(object) => {
                let members = match style {
                    Style::Lance => Self::sorted_members(object)?,
                    Style::DuckDb => Self::members(object)?,
                };
                out.push('{');
                for (nth, (key, value)) in members.into_iter().enumerate() {
                    out.push_str(if nth > 0 { "," } else { "" });
                    write_string(&key, out);
                    out.push(':');
                    Self::of_checked(value)?.write(style, out)?;
                }
                out.push('}');
            }
        }
        Ok(())
    }
}

fn write_array(items: &[&str], style: Style, out: &mut String) -> Result<()> {
    out.push('[');
    for (nth, item) in items.iter().enumerate() {
        out.push_str(if nth > 0 { "," } else { "" });
        Value::of_checked(item)?.write(style, out)?;
    }
    out.push(']');
    Ok(())
}
