//! The ways to a server.

mod connection;
mod file;
mod link;

use std::ffi::OsString;
use std::path::PathBuf;

use mad_umad_engine::{Device, Error, PortFile, Transport};

pub use self::connection::Connection;
use self::file::RemoteFile;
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
        let (connection, node) = (Connection::new(&self.socket)?, self.node.clone());
        Ok(Box::new(RemoteFile::open(connection, node, port)?))
    }
}
