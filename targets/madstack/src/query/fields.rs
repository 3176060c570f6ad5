//! A decoded attribute: named values in order, for text or JSON.

use std::fmt::Display;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::console::Escaped;

#[derive(Debug, Default)]
pub(super) struct Fields(Vec<(&'static str, Field)>);

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Field {
    Plain(Value),
    Hex(u32),
}

impl Fields {
    /// A number, a flag, or text that may be missing.
    pub(super) fn value(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((name, Field::Plain(value.into())));
        self
    }

    pub(super) fn text(self, name: &'static str, value: impl Display) -> Self {
        self.value(name, value.to_string())
    }

    /// A number that text shows in hexadecimal.
    pub(super) fn hex(mut self, name: &'static str, value: impl Into<u32>) -> Self {
        self.0.push((name, Field::Hex(value.into())));
        self
    }

    /// A code point by its name, or as a number if it is reserved.
    pub(super) fn named(self, name: &'static str, known: Option<&str>, code: u8) -> Self {
        self.value(name, known.map_or(Value::from(code), Value::from))
    }

    /// With a blank line between one and the next.
    pub(super) fn write_all(records: &[Self], out: &mut impl Write) -> io::Result<()> {
        for (index, record) in records.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            record.write(out)?;
        }
        Ok(())
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        self.0.iter().try_for_each(|(name, value)| match value {
            Field::Plain(Value::String(text)) => writeln!(out, "{name:width$}  {}", Escaped(text)),
            Field::Plain(Value::Null) => writeln!(out, "{name:width$}  -"),
            Field::Plain(value) => writeln!(out, "{name:width$}  {value}"),
            Field::Hex(number) => writeln!(out, "{name:width$}  {number:#x}"),
        })
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}
