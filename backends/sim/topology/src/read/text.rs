//! From a file's bytes to its lines, however it was saved.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::error::Cause;

/// This much is looked at first, so that a binary file or a device is refused at once.
const SAMPLE_BYTES: u64 = 4096;
const ESCAPE: char = '\x1b';

/// Reads `path`, and takes its length off `bytes_left`.
pub(super) fn read(path: &Path, bytes_left: &mut u64) -> Result<String, Cause> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > *bytes_left {
        return Err(Cause::LargeFile);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    (&file).take(SAMPLE_BYTES).read_to_end(&mut bytes)?;
    let utf16: Option<fn([u8; 2]) -> u16> = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(u16::from_be_bytes),
        _ if bytes.contains(&0) => return Err(Cause::NotText),
        _ => None,
    };
    // A pipe has no size, so the limit applies to the reading too.
    file.take(*bytes_left).read_to_end(&mut bytes)?;
    *bytes_left = bytes_left
        .checked_sub(bytes.len() as u64)
        .ok_or(Cause::LargeFile)?;
    Ok(match utf16 {
        Some(unit) => char::decode_utf16(bytes.as_chunks().0.iter().map(|&pair| unit(pair)))
            .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect(),
        None => String::from_utf8(bytes).unwrap_or_else(|error| with_latin1(error.as_bytes())),
    })
}

/// UTF-8, in which any other byte is taken for Latin-1 so that it is not lost.
fn with_latin1(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}

/// Lines end in LF, CRLF or CR. Joined files may have a BOM at the start of any.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n')
        .flat_map(|line| line.trim_end_matches('\r').split('\r'))
        .map(|line| line.trim_start_matches(['\u{feff}', '\u{200b}']).trim())
}

/// Drops a terminal's colour codes, which a session log or `grep --color` leaves behind.
pub(super) fn without_colours(line: &str) -> Cow<'_, str> {
    if !line.contains(ESCAPE) {
        return line.into();
    }
    let mut pieces = line.split(ESCAPE);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_code = piece.strip_prefix('[').and_then(|code| {
            let end = code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
            end.strip_prefix(['m', 'K'])
        });
        plain.extend(after_code.is_none().then_some(ESCAPE));
        plain.push_str(after_code.unwrap_or(piece));
    }
    plain.into()
}
