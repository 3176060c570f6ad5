//! Captures on a host.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::time::SystemTime;

use crate::{Capture, Sink};

/// A [`Sink`] for a file or any other writer, which had best be buffered.
///
/// It flushes after each record, so the capture of a process that is killed is whole.
#[derive(Debug)]
pub struct IoSink<W>(pub W);

impl<W: io::Write> Sink for IoSink<W> {
    type Error = io::Error;

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn end_record(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A capture to a file.
pub type FileCapture = Capture<IoSink<BufWriter<File>>>;

impl FileCapture {
    /// Creates or empties the file, and dates its packets as if the clock started now.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self::new(IoSink(BufWriter::new(File::create(path)?)), epoch)
    }
}
