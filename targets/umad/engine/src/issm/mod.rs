//! Stand-ins for Linux's issm devices.
//!
//! A subnet manager asks for a path, and then opens and closes it without telling the library.

#[cfg(any(test, feature = "portable", not(target_os = "linux")))]
mod fifo;
#[cfg(all(target_os = "linux", not(feature = "portable")))]
mod inotify;

use std::fs::Permissions;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::PortId;

#[cfg(all(target_os = "linux", not(feature = "portable")))]
pub(crate) type Native = inotify::Watched;
#[cfg(any(feature = "portable", not(target_os = "linux")))]
pub(crate) type Native = fifo::Probed;

/// A way to learn which ports' files are open.
pub(crate) trait Issm {
    /// Will keep its files in a new directory inside `parent`.
    fn new(parent: PathBuf) -> Self;

    /// The port's file, which is made if need be.
    fn path(&mut self, port: PortId) -> io::Result<PathBuf>;

    /// Reports each port whose file has got its first holder or lost its last.
    fn changes(&mut self, report: impl FnMut(PortId, bool));

    /// What is readable when there may be changes.
    fn event(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// How often to look for changes, if there is no event.
    fn interval(&self) -> Option<Duration> {
        None
    }
}

fn private_directory(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder
        .prefix("madstack-issm-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent)
}

fn path_in(directory: &TempDir, port: PortId) -> PathBuf {
    directory
        .path()
        .join(format!("issm-{}-{}", port.device.0, port.number))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::OpenOptionsExt;

    use mad_core::wire::PortNumber;

    use super::*;
    use crate::DeviceId;

    fn is_sm_follows_the_holders(mut issm: impl Issm) {
        let [port, other] = [1, 2].map(|number| PortId {
            device: DeviceId(7),
            number: PortNumber(number),
        });
        let path = issm.path(port).unwrap();
        assert_ne!(issm.path(other).unwrap(), path);
        assert_eq!(issm.path(port).unwrap(), path);
        let mut options = std::fs::File::options();
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let mut changes = || {
            let mut seen = Vec::new();
            issm.changes(|port, is_sm| seen.push((port, is_sm)));
            seen
        };

        assert_eq!(changes(), []);
        let [first, second] = [(); 2].map(|()| options.open(&path).unwrap());
        assert_eq!(changes(), [(port, true)]);
        drop(first);
        assert_eq!(changes(), []);
        drop(second);
        assert_eq!(changes(), [(port, false)]);
    }

    #[test]
    fn is_sm_follows_the_holders_of_the_native_file() {
        is_sm_follows_the_holders(Native::new(std::env::temp_dir()));
    }

    #[test]
    fn is_sm_follows_the_holders_of_a_fifo() {
        is_sm_follows_the_holders(fifo::Probed::new(std::env::temp_dir()));
    }
}
