//! Where an SMP goes.

use core::fmt;
use core::time::Duration;

use crate::wire::{
    Address, AttributeId, DirectedPath, Lid, Mad, Method, PortNumber, SMP_DATA_LEN, Smp,
};
use crate::{Request, Retries};

/// Which node to ask, and how. A [`DirectedPath`] or a [`Lid`] converts to one, and so does either
/// of them paired with a [`PortNumber`].
///
/// ```
/// use mad_core::Target;
/// use mad_core::wire::{Lid, PortNumber};
///
/// let port = Target::from(Lid(4)).port(PortNumber(3)).m_key(0x1234);
/// assert_eq!(port.to_string(), "LID 4");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Target {
    node: Node,
    modifier: u32,
    m_key: u64,
    timeout: Duration,
    retries: Retries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Node {
    Route(DirectedPath),
    Lid(Lid),
}

impl Target {
    /// The port that the stack is on.
    pub const LOCAL: Self = Self::new(Node::Route(DirectedPath::LOCAL));

    const fn new(node: Node) -> Self {
        Self {
            node,
            modifier: 0,
            m_key: 0,
            timeout: Request::DEFAULT_TIMEOUT,
            retries: Request::DEFAULT_RETRIES,
        }
    }

    /// Chooses the port whose PortInfo is meant. The default, 0, means a switch's own port, or the
    /// port of an adapter that the request reaches.
    pub const fn port(self, port: PortNumber) -> Self {
        self.modifier(port.0 as u32)
    }

    /// Sets the attribute modifier, such as the number of a block of a table.
    pub const fn modifier(mut self, modifier: u32) -> Self {
        self.modifier = modifier;
        self
    }

    /// Shows the node this management key. A protected node ignores a request without its key.
    pub const fn m_key(mut self, key: u64) -> Self {
        self.m_key = key;
        self
    }

    /// Sets the wait for each attempt. The default is 200 ms.
    pub const fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets how often to ask again after a timeout. The default is 3.
    pub const fn retries(mut self, retries: Retries) -> Self {
        self.retries = retries;
        self
    }

    /// An SMP for this target, to give to [`request`](Self::request).
    pub fn smp(&self, method: Method, attribute: AttributeId, data: &[u8; SMP_DATA_LEN]) -> Mad {
        let mut smp = match &self.node {
            Node::Route(route) => Smp::directed(method, attribute, self.modifier, route),
            Node::Lid(_) => Smp::lid_routed(method, attribute, self.modifier),
        };
        smp.set_m_key(self.m_key);
        *smp.data_mut() = *data;
        smp.into_inner()
    }

    /// The request that takes `smp` to this target.
    pub fn request<'m>(&self, smp: &'m Mad) -> Request<'m> {
        let peer = match self.node {
            Node::Route(_) => Address::DIRECTED,
            Node::Lid(lid) => Address::subnet_management(lid),
        };
        Request::new(peer, smp)
            .timeout(self.timeout)
            .retries(self.retries)
    }
}

impl From<DirectedPath> for Target {
    fn from(route: DirectedPath) -> Self {
        Self::new(Node::Route(route))
    }
}

impl From<Lid> for Target {
    fn from(lid: Lid) -> Self {
        Self::new(Node::Lid(lid))
    }
}

impl<T: Into<Target>> From<(T, PortNumber)> for Target {
    fn from((node, port): (T, PortNumber)) -> Self {
        node.into().port(port)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node {
            Node::Route(route) => write!(f, "route {route}"),
            Node::Lid(lid) => write!(f, "LID {lid}"),
        }
    }
}
