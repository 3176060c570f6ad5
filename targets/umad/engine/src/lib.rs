//! What Linux's umad device gives to programs, built on madstack: many open files that share one
//! stack for each port.
//!
//! **This crate is internal to madstack, and any release may change it.** Use the `madstack`
//! command to run libibumad programs, `mad-c-driver` to put a driver beneath them, and `mad-core`
//! to send MADs from Rust.
//!
//! - [`Ports`] is what lies beneath: links, port attributes and IsSM. A simulated fabric, ibsim or
//!   an adapter's driver implements it.
//! - [`Engine`] has the files, their agents and their queues. It is handed the time.
//! - [`Host`] adds an [`Osal`](mad_osal::Osal) and the issm files.
//! - [`Transport`] is what libibumad needs of all this. [`InProcess`] gives it with no server.
//!
//! A request that nobody answers comes back with a status:
//!
//! ```
//! use mad_core::wire::{Address, AttributeId, Class, Lid, Mad, Method};
//! use mad_umad_engine::{Engine, Header, Host, Registration};
//! # use mad_core::{link::*, wire::{Packet, PortNumber}};
//! # use mad_osal::Now;
//! # use mad_umad_engine::{Device, DeviceId, Error, PortId, Ports};
//! # struct Silent;
//! # impl Link for Silent {
//! #     fn routing(&self) -> Routing { Routing::Link }
//! #     fn transmit(&mut self, _: Now, _: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
//! #         Ok(Sent::Done)
//! #     }
//! #     fn receive(&mut self, _: Now, _: &mut Packet) -> Option<Received> { None }
//! # }
//! # impl Ports for Silent {
//! #     fn find(&mut self, _: Option<&str>) -> Result<PortId, Error> {
//! #         Ok(PortId { device: DeviceId(0), number: PortNumber(1) })
//! #     }
//! #     fn describe(&mut self, _: DeviceId) -> Result<Device, Error> { Err(Error::invalid("")) }
//! #     fn attach(&mut self, _: PortId) -> Result<String, Error> { Ok("silent".into()) }
//! #     fn with_link(&mut self, _: PortId, work: &mut dyn FnMut(&mut dyn Link)) { work(self) }
//! #     fn set_is_sm(&mut self, _: PortId, _: bool) {}
//! # }
//! # let (ports, os) = (Silent, mad_os_virtual::VirtualOs::default());
//!
//! let mut host = Host::new(os, Engine::new(ports, Default::default()), std::env::temp_dir());
//! let port = host.engine.find(None, 0)?;
//! let file = host.engine.open(port)?;
//! let agent = host.engine.register(file, &Registration::default())?;
//!
//! let get = Mad::new(Class::PERFORMANCE, 1, Method::GET, AttributeId::CLASS_PORT_INFO);
//! let peer = Header::for_peer(&Address::general_services(Lid(4)));
//! host.engine.send(file, &Header { agent, timeout_ms: 200, ..peer }, get.as_bytes())?;
//! let outcome = loop {
//!     host.poll();
//!     if let Some(message) = host.engine.take(file) {
//!         break message;
//!     }
//!     let deadline = host.deadline();
//!     let limit = host.wait_loop.plan(deadline);
//!     host.wait_loop.sleep(limit);
//! };
//! assert_eq!(outcome.record().header.status as i32, libc::ETIMEDOUT);
//! # Ok::<(), Error>(())
//! ```

#![cfg(unix)]
#![forbid(unsafe_code)]

mod device;
mod engine;
mod error;
mod file;
mod host;
mod in_process;
mod issm;
mod message;
mod notifier;
mod port;
mod registration;
mod report;
mod request_key;
mod transport;
mod turns;

pub use device::{Device, DeviceId, PortAttributes, PortId, Ports};
pub use engine::Engine;
pub use error::Error;
pub use file::{FileId, MAX_AGENTS, MAX_QUEUED_BYTES};
pub use host::Host;
pub use in_process::InProcess;
pub use mad_link_umad::Header;
pub use message::{Message, Record};
pub use notifier::Notifier;
pub use registration::Registration;
pub use report::{PortReport, RequestReport};
pub use request_key::RequestKey;
pub use transport::{Look, PortFile, Transport, lock};
