//! From a file's bytes to its lines.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::error::Cause;

/// The detector is slow once it has met a byte that is not ASCII, so it gets only this many more.
const SAMPLE_BYTES: usize = 256 << 10;

/// Reads `path`, and takes its length off `bytes_left`.
pub(super) fn read(path: &Path, bytes_left: &mut u64) -> Result<String, Cause> {
    let file = File::open(path)?;
    if file.metadata()?.len() > *bytes_left {
        return Err(Cause::LargeFile);
    }
    // A pipe has no size, so the limit applies to the reading too.
    let mut bytes = Vec::new();
    file.take(*bytes_left + 1).read_to_end(&mut bytes)?;
    *bytes_left = bytes_left
        .checked_sub(bytes.len() as u64)
        .ok_or(Cause::LargeFile)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let sample = bytes
        .len()
        .min(Encoding::ascii_valid_up_to(&bytes) + SAMPLE_BYTES);
    detector.feed(&bytes[..sample], sample == bytes.len());
    let encoding = detector.guess(None, Utf8Detection::Allow);
    Ok(encoding.decode(&bytes).0.into())
}

/// Lines end in LF, CRLF or CR.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n')
        .flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// Joined files may have a BOM at the start of any line.
pub(super) fn trim(line: &str) -> &str {
    line.trim_start_matches(['\u{feff}', '\u{200b}']).trim()
}
