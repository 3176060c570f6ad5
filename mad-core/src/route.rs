//! Directed routes: what a node does with an SMP that it sends or receives.
//!
//! A route has up to three parts: a LID-routed leg to a switch, the directed hops, and a
//! LID-routed leg from a switch. The hop pointer is 0 on the first part, 1 to the hop count on the
//! second, and one more on the third. A reply walks the same parts backward.
//!
//! Linux leaves the joins between the parts to switch firmware. Here a switch makes them too.

use crate::wire::{Address, DirectedPath, DirectedSmp, Lid, Mad, Packet, PortNumber};

/// A node's place in directed routes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// One port of a channel adapter or router. Routes start and end here, and never pass through.
    Endpoint {
        /// The port's number.
        port: PortNumber,
    },
    /// A switch.
    Switch {
        /// How many ports it has, not counting port 0.
        ports: u8,
    },
}

/// Where a packet goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// It is for this node.
    Local,
    /// It goes on the wire, to the address now in the packet.
    Wire,
}

/// Why an SMP cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum RouteError {
    /// The hop count is above 63.
    #[error("the hop count is above 63")]
    TooManyHops,
    /// The hop pointer cannot have this value here.
    #[error("the hop pointer does not fit the hop count and direction")]
    BadHopPointer,
    /// The route leaves by a port that is not this endpoint's, or that this switch lacks.
    #[error("the route leaves by port {0}, which cannot be used from here")]
    BadPort(PortNumber),
    /// The route goes on beyond a node that does not forward.
    #[error("the route passes through a node that is not a switch")]
    NotASwitch,
}

type Route<'a> = DirectedSmp<&'a mut Mad>;

impl Role {
    /// Takes the first step for a packet that this node made. Call it once: a retry sends the
    /// same bytes. Anything but a directed-route SMP goes on the wire unchanged.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub fn send(self, packet: &mut Packet) -> Result<Next, RouteError> {
        let Some(mut route) = DirectedSmp::new(&mut packet.mad) else {
            return Ok(Next::Wire);
        };
        check_hop_count(&route)?;
        if starts_by_lid(&route) {
            return Ok(to_lid(packet.peer.lid, &mut packet.peer));
        }
        self.advance(&mut route, &mut packet.peer)
    }

    /// Takes the next step for a packet off the wire. A switch needs the port that it came in by
    /// in [`Address::port`]. Anything but a directed-route SMP is local and unchanged.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub fn receive(self, packet: &mut Packet) -> Result<Next, RouteError> {
        let Some(mut route) = DirectedSmp::new(&mut packet.mad) else {
            return Ok(Next::Local);
        };
        check_hop_count(&route)?;
        let (pointer, count) = (route.hop_pointer(), route.hop_count());
        let before_first_hop = if route.is_returning() { count + 1 } else { 0 };
        if count > 0 && pointer == before_first_hop {
            // Only a LID-routed leg brings an SMP here before it has made a hop.
            if !starts_by_lid(&route) {
                return Err(RouteError::BadHopPointer);
            }
            self.require_switch()?;
        } else if !route.is_returning()
            && (1..=count).contains(&pointer)
            && let Some(entry) = route.return_path_mut().get_mut(usize::from(pointer))
        {
            *entry = match self {
                Self::Endpoint { port } => port.0,
                Self::Switch { .. } => packet.peer.port.0,
            };
        }
        self.advance(&mut route, &mut packet.peer)
    }

    /// Moves the hop pointer one place in the SMP's direction.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn advance(self, route: &mut Route<'_>, peer: &mut Address) -> Result<Next, RouteError> {
        if route.is_returning() {
            self.step_back(route, peer)
        } else {
            self.step_out(route, peer)
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn step_out(self, route: &mut Route<'_>, peer: &mut Address) -> Result<Next, RouteError> {
        let (pointer, count) = (route.hop_pointer(), route.hop_count());
        let next = if pointer < count {
            if pointer > 0 {
                self.require_switch()?;
            }
            self.out_of(port_at(route.initial_path(), pointer + 1), peer)?
        } else if pointer == count && route.destination_lid() == Lid::PERMISSIVE {
            Next::Local
        } else if pointer == count {
            self.require_switch()?;
            to_lid(route.destination_lid(), peer)
        } else if pointer == count + 1 {
            return Ok(Next::Local);
        } else {
            return Err(RouteError::BadHopPointer);
        };
        route.set_hop_pointer(pointer + 1);
        Ok(next)
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn step_back(self, route: &mut Route<'_>, peer: &mut Address) -> Result<Next, RouteError> {
        let (pointer, count) = (route.hop_pointer(), route.hop_count());
        let next = match pointer {
            1 if route.source_lid() == Lid::PERMISSIVE => Next::Local,
            1 => {
                // With no hops this is the responder itself, which may be an endpoint.
                if count > 0 {
                    self.require_switch()?;
                }
                to_lid(route.source_lid(), peer)
            }
            0 => return Ok(Next::Local),
            _ if pointer > count + 1 => return Err(RouteError::BadHopPointer),
            _ => {
                if pointer <= count {
                    self.require_switch()?;
                }
                self.out_of(port_at(route.return_path(), pointer - 1), peer)?
            }
        };
        route.set_hop_pointer(pointer - 1);
        Ok(next)
    }

    #[inline]
    fn out_of(self, exit: PortNumber, peer: &mut Address) -> Result<Next, RouteError> {
        if !self.can_leave_by(exit) {
            return Err(RouteError::BadPort(exit));
        }
        (peer.lid, peer.port) = (Lid::PERMISSIVE, exit);
        Ok(Next::Wire)
    }

    fn can_leave_by(self, exit: PortNumber) -> bool {
        match self {
            Self::Endpoint { port } => exit == port,
            Self::Switch { ports } => (1..=ports).contains(&exit.0),
        }
    }

    fn require_switch(self) -> Result<(), RouteError> {
        match self {
            Self::Switch { .. } => Ok(()),
            Self::Endpoint { .. } => Err(RouteError::NotASwitch),
        }
    }
}

#[inline]
fn to_lid(lid: Lid, peer: &mut Address) -> Next {
    (peer.lid, peer.port) = (lid, PortNumber::MANAGEMENT);
    Next::Wire
}

#[inline]
fn check_hop_count(route: &Route<'_>) -> Result<(), RouteError> {
    match usize::from(route.hop_count()) {
        0..=DirectedPath::MAX_HOPS => Ok(()),
        _ => Err(RouteError::TooManyHops),
    }
}

/// Whether, in the SMP's present direction, a LID-routed leg comes before the hops.
#[inline]
fn starts_by_lid(route: &Route<'_>) -> bool {
    let near_lid = if route.is_returning() {
        route.destination_lid()
    } else {
        route.source_lid()
    };
    near_lid != Lid::PERMISSIVE
}

/// The hop count has been checked, so `hop` is in range.
#[inline]
fn port_at(path: &[u8; 64], hop: u8) -> PortNumber {
    PortNumber(path.get(usize::from(hop)).copied().unwrap_or(0))
}
