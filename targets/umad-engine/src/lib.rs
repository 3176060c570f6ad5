//! What Linux's umad device gives to programs, built on madstack: many open files that share one
//! stack for each port.
//!
//! - [`Ports`] is what lies beneath: links, port attributes and IsSM. A simulated fabric, ibsim or
//!   an adapter's driver implements it.
//! - [`Engine`] has the files, their agents and their queues. It is handed the time.
//! - [`Host`] adds an [`Osal`](mad_osal::Osal) and the issm files.
//! - [`Transport`] is what libibumad needs of all this. [`InProcess`] gives it with no server.
//!
//! ```
//! use mad_core::wire::{Address, AttributeId, Method, Path, Smp};
//! use mad_osal::{Instant, Now};
//! use mad_umad_engine::{Engine, Error, Header, PortId, Ports, Registration};
//!
//! /// Asks a port who it is, and gives the status of the request.
//! fn ask(engine: &mut Engine<impl Ports>, port: PortId) -> Result<Option<u32>, Error> {
//!     let file = engine.open(port)?;
//!     let agent = engine.register(file, &Registration::default())?;
//!     let smp = Smp::directed(Method::GET, AttributeId::NODE_INFO, 0, &Path::LOCAL).into_inner();
//!     let header = Header { agent, timeout_ms: 200, ..Header::for_peer(&Address::DIRECTED) };
//!     engine.send(file, &header, smp.as_bytes())?;
//!     engine.poll(Now::exact(Instant::ZERO));
//!     Ok(engine.take(file).map(|message| message.header().status))
//! }
//! ```

#![cfg(unix)]
#![forbid(unsafe_code)]

mod bell;
mod buffers;
mod device;
mod engine;
mod error;
mod file;
mod host;
mod in_process;
mod issm;
mod message;
mod port;
mod registration;
mod report;
mod transport;

pub use bell::Bell;
pub use device::{Device, DeviceId, PortAttributes, PortId, Ports};
pub use engine::Engine;
pub use error::Error;
pub use file::{FileId, MAX_AGENTS, MAX_QUEUED_BYTES, MAX_UNFINISHED, MAX_UNSOLICITED};
pub use host::Host;
pub use in_process::InProcess;
pub use message::{Header, Message, Record, RequestKey};
pub use registration::Registration;
pub use report::{PortReport, RequestReport};
pub use transport::{Look, PortFile, Transport, lock};
