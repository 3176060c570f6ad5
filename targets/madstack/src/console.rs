//! Output and exit statuses. Use these in place of `println!`, which panics on a closed pipe.

use std::fmt::{self, Display, Write as _};
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};
use std::process::ExitCode;

use anyhow::Result;
use mad_core::attr::drives_terminals;
use serde::Serialize;

const BAD_INPUT: u8 = 2;
/// How many things of one kind a message names.
const LISTED: usize = 8;

pub(crate) type Stdout = BufWriter<StdoutLock<'static>>;

/// An error in doing the work, for exit status 1. Any other error is bad input, for status 2.
#[derive(Debug)]
pub(crate) struct Failure(pub(crate) String);

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

/// Fails if `error` has stopped a capture.
pub(crate) fn check_capture(error: Option<impl Display>) -> Result<()> {
    match error {
        Some(error) => Err(Failure(format!("the capture is cut short: {error}")).into()),
        None => Ok(()),
    }
}

/// Prints the error that ends the command, and gives its exit status.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    tell("error", format_args!("{error:#}"));
    if error.is::<Failure>() {
        ExitCode::FAILURE
    } else {
        ExitCode::from(BAD_INPUT)
    }
}

pub(crate) fn warn(message: impl Display) {
    tell("warning", message);
}

pub(crate) fn note(message: impl Display) {
    tell("note", message);
}

/// Warns of the first few of `messages`, and counts the rest.
pub(crate) fn warn_of_each(messages: &[impl Display]) {
    messages.iter().take(LISTED).for_each(warn);
    if let Some(more @ 1..) = messages.len().checked_sub(LISTED) {
        warn(format_args!("and {more} more"));
    }
}

/// The first few of `names`, and how many more there are.
pub(crate) fn list(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let first = Vec::from_iter(names.by_ref().take(LISTED).map(|name| name.to_string()));
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

fn tell(level: &str, message: impl Display) {
    let line = format!("madstack: {level}: {}\n", Escaped(&message.to_string()));
    // There is nowhere left to report a broken stderr.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Writes a result. A reader that stops early, as `head` does, is no error.
pub(crate) fn print(write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure(format!("cannot write the result: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// The `--format` of a subcommand that has no others.
#[derive(Debug, clap::Args)]
pub(crate) struct FormatOption {
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl FormatOption {
    pub(crate) fn print(
        &self,
        json: &impl Serialize,
        text: impl FnOnce(&mut Stdout) -> io::Result<()>,
    ) -> Result<()> {
        match self.format {
            Format::Text => print(text),
            Format::Json => print(|out| write_json(out, json)),
        }
    }
}

pub(crate) fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    // JSON escapes the ASCII controls, and allows the others in strings.
    let text = serde_json::to_string_pretty(value)?;
    let mut written = 0;
    for (at, c) in text
        .char_indices()
        .filter(|&(_, c)| c > ' ' && drives_terminals(c))
    {
        write!(out, "{}\\u{:04x}", &text[written..at], u32::from(c))?;
        written = at + c.len_utf8();
    }
    writeln!(out, "{}", &text[written..])
}

/// Text from elsewhere, which cannot drive a terminal or start a line of its own.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if drives_terminals(c) {
                c.escape_default().fmt(f)
            } else {
                f.write_char(c)
            }
        })
    }
}

/// A count with its noun, as in "1 switch" and "2 switches".
pub(crate) fn count(number: impl TryInto<u64>, one: &str, many: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {}", if number == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_cannot_drive_a_terminal_and_reads_back_the_same() {
        let (text, mut out) = ("é\x1b\u{9b}\u{202e}", Vec::new());
        super::write_json(&mut out, &text).unwrap();
        assert_eq!(out, "\"é\\u001b\\u009b\\u202e\"\n".as_bytes());
        assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), text);
    }
}
