//! What the agent needs from a node.

use super::Block;
use crate::attr::{NodeDescription, NodeInfo, PortInfo, PortState, SwitchInfo};
use crate::wire::{Mad, PortNumber, SMP_DATA_LEN, Status};

/// A node, as seen from one of its end ports: an adapter's port, or a switch's port 0.
///
/// The agent checks every value before it stores it, and every [`Block`] against the capacities
/// that the node's attributes give.
pub trait Node {
    /// The end port's number: 0 on a switch.
    fn end_port(&self) -> PortNumber;

    /// The node's identity, with the end port's GUID. The agent fills in the local port.
    fn node_info(&self) -> NodeInfo;

    /// The node's name.
    fn description(&self) -> NodeDescription;

    /// The stored attribute of a port, or `None` if there is no such port.
    fn port_info(&mut self, port: PortNumber) -> Option<&mut PortInfo>;

    /// The stored attribute of a switch. Other nodes have none.
    fn switch_info(&mut self) -> Option<&mut SwitchInfo> {
        None
    }

    /// A Set has taken `port` down, and left it polling, asleep or disabled. The node acts on
    /// that, and moves the port to Initialize when it has a link again.
    fn restart_link(&mut self, port: PortNumber);

    /// The state of the port at the other end of `port`'s cable, if the node can tell. A port then
    /// cannot become Active before that one is Armed.
    fn neighbor_state(&self, port: PortNumber) -> Option<PortState> {
        let _ = port;
        None
    }

    /// A Set has asked the end port's users to register with the SA again. This is called only if
    /// the port has that capability.
    fn reregister(&mut self) {}

    /// What was stored in `block`. For `None` the agent answers [`Block::initial`].
    fn load(&mut self, block: Block) -> Option<[u8; SMP_DATA_LEN]>;

    /// Stores a block. An error becomes the status of the response.
    fn store(&mut self, block: Block, data: &[u8; SMP_DATA_LEN]) -> Result<(), Status>;

    /// Serves a Get or Set of a vendor attribute in place and gives the response's status, or
    /// leaves `mad` alone and declines with `None`. The M_Key has been checked.
    fn vendor_attribute(&mut self, mad: &mut Mad) -> Option<Status> {
        let _ = mad;
        None
    }
}
