//! Why a port could not be opened.

use std::io;
use std::path::PathBuf;

/// Why a port could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UmadError {
    /// The kernel offers no port.
    #[error(
        "this host has no umad device: check with `rdma link` that it has an adapter, \
         and run `modprobe ib_umad`"
    )]
    NoDevice,
    /// None of the kernel's ports is the one asked for.
    #[error("no such port: choose from {0}")]
    NoSuchPort(String),
    /// The user may not open the device.
    #[error(
        "no permission to open {0}: run as root, or have root give you read and write access to it"
    )]
    NoPermission(PathBuf),
    /// The kernel has the port, but its device file is missing.
    #[error("{0} is missing: in a container, pass that device in")]
    NoDeviceFile(PathBuf),
    /// Anything else.
    #[error("cannot use {0}: {1}")]
    Io(PathBuf, io::Error),
}

impl UmadError {
    pub(crate) fn of_device(path: PathBuf, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied => Self::NoPermission(path),
            io::ErrorKind::NotFound => Self::NoDeviceFile(path),
            _ => Self::Io(path, error),
        }
    }
}
