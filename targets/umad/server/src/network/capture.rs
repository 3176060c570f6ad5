//! Where a network's capture goes. No reader, however slow, can hold up the network.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::time::{Duration, SystemTime};
use std::{mem, thread};

use mad_faults::{Capture, Sink};

/// How many packets may wait for a reader: about 40 MB.
const QUEUE: usize = 1 << 17;
/// At the end, a reader that takes nothing for this long is left behind.
const PATIENCE: Duration = Duration::from_secs(2);

/// Gathers each record, and writes it in one piece so that processes can share a file.
pub(crate) struct CaptureSink {
    record: Vec<u8>,
    outlet: Outlet,
}

enum Outlet {
    /// A failure is also left in the second file, if there is one, for another process to find.
    File(File, Option<PathBuf>),
    /// A thread writes to a pipe or the like. It shows that it is getting on, and at last how it ended.
    Queue(SyncSender<Vec<u8>>, Receiver<io::Result<()>>),
}

impl CaptureSink {
    /// Creates or empties the file.
    pub(crate) fn create(path: &Path) -> io::Result<Capture<Self>> {
        let outlet = match fs::metadata(path).map(|file| file.file_type()) {
            // Even opening one waits for its reader.
            Ok(kind) if kind.is_fifo() => {
                let path = path.to_owned();
                Outlet::queue(move || File::create(path))?
            }
            Ok(kind) if !kind.is_file() => {
                let file = File::create(path)?;
                Outlet::queue(|| Ok(file))?
            }
            _ => Outlet::File(File::create(path)?, None),
        };
        let record = Vec::new();
        Capture::new(Self { record, outlet }, epoch())
    }

    /// Adds to a capture that another process has created.
    pub(crate) fn append(path: &Path, failure: PathBuf) -> io::Result<Capture<Self>> {
        let file = File::options().append(true).open(path)?;
        let (record, outlet) = (Vec::new(), Outlet::File(file, Some(failure)));
        Ok(Capture::continuing(Self { record, outlet }, epoch()))
    }

    /// Waits until all has been written.
    pub(crate) fn close(self) -> io::Result<()> {
        let Outlet::Queue(records, progress) = self.outlet else {
            return Ok(());
        };
        drop(records);
        loop {
            match progress.recv_timeout(PATIENCE) {
                Ok(written) => written?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => return Err(stopped_reading()),
            }
        }
    }
}

impl Outlet {
    fn queue(open: impl FnOnce() -> io::Result<File> + Send + 'static) -> io::Result<Self> {
        let (records, queued) = mpsc::sync_channel::<Vec<u8>>(QUEUE);
        let (report, progress) = mpsc::sync_channel(1);
        thread::Builder::new().spawn(move || {
            let written = open().and_then(|mut file| {
                queued.into_iter().try_for_each(|record| {
                    // One sign of progress at a time is enough.
                    let _ = report.try_send(Ok(()));
                    file.write_all(&record)
                })
            });
            // The capture may have been given up.
            let _ = report.send(written);
        })?;
        Ok(Self::Queue(records, progress))
    }
}

impl Sink for CaptureSink {
    type Error = io::Error;

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.record.extend_from_slice(bytes);
        Ok(())
    }

    fn end_record(&mut self) -> io::Result<()> {
        let record = mem::take(&mut self.record);
        match &mut self.outlet {
            Outlet::File(file, failure) => file.write_all(&record).inspect_err(|error| {
                if let Some(failure) = failure {
                    // On a full disk the file may be empty, which tells as much.
                    let _ = fs::write(failure, error.to_string());
                }
            }),
            Outlet::Queue(records, progress) => match records.try_send(record) {
                Ok(()) => Ok(()),
                Err(TrySendError::Full(_)) => Err(stopped_reading()),
                Err(TrySendError::Disconnected(_)) => progress.iter().collect(),
            },
        }
    }
}

fn stopped_reading() -> io::Error {
    io::Error::other("its reader has stopped reading")
}

fn epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
