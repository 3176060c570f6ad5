//! ibsim's control socket: taking a client slot, asking about the port, and leaving.

use std::io::{self, ErrorKind};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const MAGIC: u32 = 0xdead_beef;
const HEADER_LEN: usize = 16;
const PAYLOAD_LEN: usize = 64;
/// Where the node's name is in a connect payload. It ends with a zero.
const NAME: std::ops::Range<usize> = 12..44;
const PATIENCE: Duration = Duration::from_secs(5);
/// A process id fits in this many bits.
const PID_BITS: u32 = 22;
/// With the process id below it, this keeps a client's key a positive C `int`.
const KEYS_PER_PROCESS: u32 = 1 << (31 - PID_BITS);

pub(crate) type Payload = [u8; PAYLOAD_LEN];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Connect = 1,
    Disconnect = 2,
    NodeInfo = 7,
    PortInfo = 8,
    SetIsSm = 9,
    PKeys = 10,
}

/// Why ibsim could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IbsimError {
    /// No ibsim listens under this name.
    #[error("no ibsim is running as {0:?}; start one with: IBSIM_SOCKNAME={0:?} ibsim -s -n FILE")]
    NotRunning(String),
    /// ibsim gave no client slot.
    #[error("ibsim refused to attach at {0:?}: it has no such node, or has ten clients already")]
    NotAttached(String),
    /// The node's name does not fit in the request.
    #[error("ibsim takes node names of up to 31 bytes, and {0:?} is longer")]
    LongName(String),
    /// ibsim refused a later request.
    #[error("ibsim refused the request")]
    Refused,
    /// ibsim is there but silent.
    #[error("ibsim did not answer in {} s; was it started with -s?", PATIENCE.as_secs())]
    NoAnswer,
    /// A socket failed.
    #[error("cannot talk to ibsim: {0}")]
    Io(io::Error),
}

// Not `#[from]`, which would have a chain of causes print the system's error twice.
impl From<io::Error> for IbsimError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// A client slot. Dropping it frees the slot.
#[derive(Debug)]
pub(crate) struct Control(Arc<Client>);

#[derive(Debug)]
struct Client {
    /// `None` once the slot is given up, since another client may have it by then.
    socket: Mutex<Option<UnixDatagram>>,
    slot: u32,
    is_sm: AtomicBool,
}

/// Frees an [`IbsimLink`](crate::IbsimLink)'s slot from another thread, as on Ctrl-C. ibsim has
/// ten slots, and does not notice when an idle client dies.
#[derive(Clone, Debug)]
pub struct Disconnector(Arc<Client>);

impl Disconnector {
    /// Leaves ibsim, unless that is done already.
    pub fn disconnect(&self) {
        let client = &self.0;
        let mut socket = client.socket.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(socket) = socket.take() else { return };
        // If these fail ibsim has gone, and there is nothing to free.
        if client.is_sm.load(Ordering::Relaxed) {
            let _ = call(&socket, client.slot, Operation::SetIsSm, &[]);
        }
        let _ = call(&socket, client.slot, Operation::Disconnect, &[]);
    }
}

impl Control {
    /// Gives the slot and its data socket.
    pub(crate) fn connect(name: &str, node: &str) -> Result<(Self, UnixDatagram), IbsimError> {
        if node.len() >= NAME.len() {
            return Err(IbsimError::LongName(node.into()));
        }
        let (key, socket, data) = bind(name)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        socket
            .connect_addr(&address(name, "ctl")?)
            .map_err(|_| IbsimError::NotRunning(name.into()))?;

        let mut request = [0; NAME.end];
        request[..4].copy_from_slice(&key.to_ne_bytes());
        request[NAME][..node.len()].copy_from_slice(node.as_bytes());
        let reply = match call(&socket, 0, Operation::Connect, &request) {
            Err(IbsimError::Refused) => return Err(IbsimError::NotAttached(node.into())),
            reply => reply?,
        };
        let slot = word(&reply, 0);
        let control = Self(Arc::new(Client {
            socket: Mutex::new(Some(socket)),
            slot,
            is_sm: AtomicBool::new(false),
        }));
        data.connect_addr(&address(name, &format!("out{slot}"))?)?;
        data.set_nonblocking(true)?;
        Ok((control, data))
    }

    pub(crate) fn call(&self, operation: Operation, request: &[u8]) -> Result<Payload, IbsimError> {
        let socket = self.0.socket.lock().unwrap_or_else(PoisonError::into_inner);
        let socket = socket
            .as_ref()
            .ok_or(io::Error::from(ErrorKind::NotConnected))?;
        call(socket, self.0.slot, operation, request)
    }

    pub(crate) fn set_is_sm(&self, is_sm: bool) -> Result<(), IbsimError> {
        self.call(Operation::SetIsSm, &u32::from(is_sm).to_ne_bytes())?;
        self.0.is_sm.store(is_sm, Ordering::Relaxed);
        Ok(())
    }

    pub(crate) fn disconnector(&self) -> Disconnector {
        Disconnector(Arc::clone(&self.0))
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        self.disconnector().disconnect();
    }
}

/// Binds the control and data sockets under a key that no other client has.
fn bind(name: &str) -> io::Result<(u32, UnixDatagram, UnixDatagram)> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    for _ in 0..KEYS_PER_PROCESS {
        let serial = NEXT.fetch_add(1, Ordering::Relaxed) % KEYS_PER_PROCESS;
        let key = serial << PID_BITS | std::process::id();
        let bound = |role| UnixDatagram::bind_addr(&address(name, &format!("{role}{key}"))?);
        match bound("ctl").and_then(|control| Ok((key, control, bound("in")?))) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {}
            result => return result,
        }
    }
    Err(ErrorKind::AddrInUse.into())
}

/// ibsim counts the closing zero as part of the name.
fn address(name: &str, role: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{name}:{role}\0"))
}

fn call(
    socket: &UnixDatagram,
    slot: u32,
    operation: Operation,
    request: &[u8],
) -> Result<Payload, IbsimError> {
    let header = [MAGIC, slot, operation as u32, request.len() as u32].map(u32::to_ne_bytes);
    let mut message = [header.as_flattened(), request].concat();
    message.resize(HEADER_LEN + PAYLOAD_LEN, 0);
    persist(|| socket.send(&message))?;
    loop {
        let len = persist(|| socket.recv(&mut message))?;
        match message.last_chunk() {
            Some(_) if len != message.len() || word(&message, 2) == 0 => {
                return Err(IbsimError::Refused);
            }
            Some(payload) if word(&message, 2) == operation as u32 => return Ok(*payload),
            // The late answer to a call that was given up on.
            _ => {}
        }
    }
}

fn persist(mut transfer: impl FnMut() -> io::Result<usize>) -> Result<usize, IbsimError> {
    loop {
        match transfer() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Err(IbsimError::NoAnswer);
            }
            result => return Ok(result?),
        }
    }
}

/// The control protocol is in the host's byte order.
fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_ne_bytes(bytes.as_chunks().0[index])
}
