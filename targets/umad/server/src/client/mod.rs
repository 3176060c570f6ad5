//! The ways to a server.

mod called;
mod connection;
mod link;
#[cfg(target_os = "linux")]
mod shared;

use std::ffi::OsString;
use std::path::PathBuf;

use mad_umad_engine::{Device, Error, PortFile, Transport};

use self::called::CalledFile;
pub use self::connection::Connection;
pub use self::link::SocketLink;
use crate::protocol::Call;

/// One node of a served fabric. It holds no connection, so it is safe across `fork`.
#[derive(Clone, Debug)]
pub struct Remote {
    socket: PathBuf,
    node: Option<String>,
}

impl Remote {
    /// The node with this id, description or GUID, or else the server's default.
    pub fn new(socket: impl Into<PathBuf>, node: Option<String>) -> Self {
        let socket = socket.into();
        Self { socket, node }
    }
}

impl Transport for Remote {
    fn device(&self) -> Result<Device, Error> {
        let node = self.node.clone();
        Connection::new(&self.socket)?.call(&Call::Device { node })
    }

    fn issm_path(&self, port: u8) -> Result<PathBuf, Error> {
        let node = self.node.clone();
        let path: OsString = Connection::new(&self.socket)?.call(&Call::IssmPath { node, port })?;
        Ok(path.into())
    }

    fn open(&self, port: u8) -> Result<Box<dyn PortFile>, Error> {
        let (mut connection, node) = (Connection::new(&self.socket)?, self.node.clone());
        let answer = connection.exchange::<Option<u64>>(&Call::Open { node, port }, &[])?;
        match answer.value {
            Some(token) => {
                let notifier = Connection::new(&self.socket)?.into_notifier(token)?;
                Ok(Box::new(CalledFile::new(connection, notifier)))
            }
            #[cfg(target_os = "linux")]
            None => Ok(Box::new(shared::SharedFile::new(
                connection,
                answer.descriptors,
            )?)),
            #[cfg(not(target_os = "linux"))]
            None => Err(Error::new(
                libc::EPROTO,
                "the server wants Linux's shared memory",
            )),
        }
    }
}
