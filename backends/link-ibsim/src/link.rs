//! The link itself.

use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;

use mad_core::attr::{Attribute, NodeInfo, PortInfo};
use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{DirectedSmp, Guid, Lid, Mad, Packet, PortNumber};
use mad_osal::Now;

use crate::control::{Control, Operation};
use crate::message::{self, Message};
use crate::tid::TidAliases;
use crate::{Disconnector, IbsimError};

/// One of ibsim's ten clients. Dropping it frees the slot.
///
/// The methods that return an [`IbsimError`] wait for ibsim's answer. Those of [`Link`] never wait.
#[derive(Debug)]
pub struct IbsimLink {
    // The data socket closes first, which frees ibsim if it is stuck writing to it.
    data: UnixDatagram,
    control: Control,
    tids: TidAliases,
    bounces: u64,
}

impl IbsimLink {
    /// `$IBSIM_SOCKNAME`, or else `sim`: the name that ibsim listens under.
    pub fn default_name() -> String {
        std::env::var("IBSIM_SOCKNAME").unwrap_or_else(|_| "sim".into())
    }

    /// Attaches to the ibsim called `name`, at the node with this id or description, or else at
    /// the first node of its file. The port is a CA's port 1 or a switch's port 0.
    pub fn connect(name: &str, node: Option<&str>) -> Result<Self, IbsimError> {
        let (control, data) = Control::connect(name, node.unwrap_or_default())?;
        Ok(Self {
            data,
            control,
            tids: TidAliases::default(),
            bounces: 0,
        })
    }

    /// The attached node, as seen through the attached port.
    pub fn node_info(&self) -> Result<NodeInfo, IbsimError> {
        let mut info = NodeInfo::from_bytes(self.control.call(Operation::NodeInfo, &[])?);
        // ibsim gives the node's record, with nothing of the port's.
        let port = u8::from(!info.is_switch());
        info.set_local_port(PortNumber(port));
        info.set_port_guid(Guid(info.node_guid().0.wrapping_add(port.into())));
        Ok(info)
    }

    /// The attached port, as it is now.
    pub fn port_info(&self) -> Result<PortInfo, IbsimError> {
        self.control
            .call(Operation::PortInfo, &[])
            .map(PortInfo::from_bytes)
    }

    /// The first block of the attached port's P_Key table.
    pub fn p_keys(&self) -> Result<[u16; 32], IbsimError> {
        let table = self.control.call(Operation::PKeys, &[])?;
        let entries = table.as_chunks().0;
        Ok(std::array::from_fn(|at| u16::from_be_bytes(entries[at])))
    }

    /// Sets the port's IsSM capability. Only a client that has it is given others' requests.
    pub fn set_is_sm(&mut self, is_sm: bool) -> Result<(), IbsimError> {
        self.control.set_is_sm(is_sm)
    }

    /// A handle that frees the slot when there is no chance to drop the link.
    pub fn disconnector(&self) -> Disconnector {
        self.control.disconnector()
    }

    /// How many packets ibsim has handed back as undeliverable.
    pub const fn bounces(&self) -> u64 {
        self.bounces
    }
}

impl AsFd for IbsimLink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.data.as_fd()
    }
}

impl Link for IbsimLink {
    fn routing(&self) -> Routing {
        Routing::Link
    }

    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        if has_lid_routed_leg(&packet.mad) {
            return Err(LinkError::Unsupported.into());
        }
        let mut mad = packet.mad.clone();
        // ibsim goes by this bit alone, where `Mad::is_response` knows of exceptions.
        if !mad.method().has_response_bit() {
            mad.set_tid(self.tids.shorten(mad.tid()));
        }
        let Err(error) = self.data.send(&Message::new(&packet.peer, &mad).0) else {
            return Ok(Sent::Done);
        };
        Err(match error.kind() {
            // Blocking here could deadlock: ibsim stops reading while it cannot write to us.
            ErrorKind::WouldBlock | ErrorKind::Interrupted => TransmitError::Busy,
            ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset | ErrorKind::NotConnected => {
                LinkError::Down.into()
            }
            _ => LinkError::Driver(error.raw_os_error().unwrap_or_default()).into(),
        })
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        let mut message = Message([0; message::LEN]);
        if self.data.recv(&mut message.0).ok()? != message::LEN {
            return Some(Received::Damaged);
        }
        if message.is_bounce() {
            self.bounces += 1;
            return Some(Received::Other);
        }
        *packet = message.packet();
        if packet.mad.method().has_response_bit() {
            let Some(tid) = self.tids.restore(packet.mad.tid()) else {
                return Some(Received::Damaged);
            };
            packet.mad.set_tid(tid);
        }
        Some(Received::Packet)
    }
}

/// ibsim would drop such an SMP without a word.
fn has_lid_routed_leg(mad: &Mad) -> bool {
    DirectedSmp::new(mad)
        .is_some_and(|smp| [smp.source_lid(), smp.destination_lid()] != [Lid::PERMISSIVE; 2])
}
