//! Wire formats: the bytes of each packet and attribute, and nothing about what to do with them.
//!
//! Everything here has a fixed size, so once a value exists its accessors cannot fail or panic.

mod address;
mod codes;
pub(crate) mod field;
mod mad;
mod path;
mod rmpp;
mod smp;
mod transport;

pub use address::{
    Address, DEFAULT_P_KEY, GENERAL_SERVICES_Q_KEY, Gid, GlobalRoute, Guid, Lid, Packet,
    PortNumber, Qpn,
};
pub use codes::{AttributeId, Class, Method, Oui, Status, Tid};
pub use mad::{LengthError, Mad};
pub use path::{DirectedPath, PathError};
pub use rmpp::{RMPP_HEADER_END, Rmpp, RmppHeader, RmppStatus};
pub(crate) use smp::SMP_CLASS_VERSION;
pub use smp::{DirectedSmp, SMP_DATA_LEN, Smp};
pub use transport::{Aeth, Bth, Deth, Mtu, Opcode, Syndrome, TransportPacket};
