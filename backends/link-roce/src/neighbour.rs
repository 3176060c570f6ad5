//! The table of neighbours' MAC addresses.

use core::net::IpAddr;
use core::time::Duration;

use mad_core::link::{LinkError, SendToken, TransmitError};
use mad_core::wire::Packet;
use mad_osal::{Instant, Now};
use smoltcp::wire::EthernetAddress;

use crate::config::Route;

const QUESTIONS: u8 = 3;
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(1);
/// How long an answer is used before it is checked.
const TRUSTED_FOR: Duration = Duration::from_secs(30);
/// How long sends to a silent neighbour fail at once, so that a queue of them holds nobody up.
const SHUNNED_FOR: Duration = Duration::from_secs(3);

type Held = (Packet, SendToken);

/// Room for one neighbour, and for one MAD that waits for its address.
#[derive(Debug, Default)]
pub struct NeighbourSlot(Option<Neighbour>);

impl NeighbourSlot {
    /// An unused slot.
    pub const EMPTY: Self = Self(None);
}

#[derive(Debug)]
struct Neighbour {
    route: Route,
    mac: Option<EthernetAddress>,
    /// How many questions it has left unanswered, while it is being asked.
    asked: Option<u8>,
    /// When to ask again, or else when what is known goes out of date.
    deadline: Instant,
    waiting: Option<Held>,
}

impl Neighbour {
    fn has_verdict(&self) -> bool {
        self.mac.is_some() || self.asked.is_none()
    }
}

#[derive(Debug)]
pub(crate) struct Neighbours<'a>(pub(crate) &'a mut [NeighbourSlot]);

impl Neighbours<'_> {
    /// The next hop's address. It is `Busy` while that is being found out.
    pub(crate) fn resolve(
        &mut self,
        now: Now,
        route: Route,
    ) -> Result<EthernetAddress, TransmitError> {
        let neighbour = self.find_or_add(route).ok_or(TransmitError::Busy)?;
        if neighbour.asked.is_none() && now.has_reached(neighbour.deadline) {
            neighbour.asked = Some(0);
        }
        neighbour.mac.ok_or(match neighbour.asked {
            Some(_) => TransmitError::Busy,
            None => LinkError::BadAddress.into(),
        })
    }

    /// Keeps a MAD until its next hop answers or is given up, if there is room.
    pub(crate) fn hold(&mut self, next_hop: IpAddr, packet: &Packet, token: SendToken) -> bool {
        match self.find(next_hop) {
            Some(neighbour) if !neighbour.has_verdict() && neighbour.waiting.is_none() => {
                neighbour.waiting = Some((packet.clone(), token));
                true
            }
            _ => false,
        }
    }

    /// A held MAD whose wait is over, and its next hop's address if it has one.
    pub(crate) fn releasable(&mut self) -> Option<(Option<EthernetAddress>, &mut Option<Held>)> {
        let neighbour = self
            .iter_mut()
            .find(|n| n.has_verdict() && n.waiting.is_some())?;
        Some((neighbour.mac, &mut neighbour.waiting))
    }

    /// Records an address. One that we did not ask for only gets a slot if `add` is set.
    pub(crate) fn learn(&mut self, now: Now, route: Route, mac: EthernetAddress, add: bool) {
        let neighbour = if add {
            self.find_or_add(route)
        } else {
            self.find(route.next_hop)
        };
        if let Some(neighbour) = neighbour {
            (neighbour.mac, neighbour.asked) = (Some(mac), None);
            neighbour.deadline = now.deadline(TRUSTED_FOR);
        }
    }

    /// Calls `ask` for each neighbour that is due a question, and gives up those that had all.
    pub(crate) fn ask_due(&mut self, now: Now, mut ask: impl FnMut(Route)) {
        for neighbour in self.iter_mut().filter(|n| now.has_reached(n.deadline)) {
            match neighbour.asked {
                None => {}
                Some(QUESTIONS) => {
                    (neighbour.mac, neighbour.asked) = (None, None);
                    neighbour.deadline = now.deadline(SHUNNED_FOR);
                }
                Some(asked) => {
                    ask(neighbour.route);
                    neighbour.asked = Some(asked + 1);
                    neighbour.deadline = now.deadline(BETWEEN_QUESTIONS);
                }
            }
        }
    }

    pub(crate) fn deadline(&mut self) -> Option<Instant> {
        let asking = self.iter_mut().filter(|n| n.asked.is_some());
        asking.map(|neighbour| neighbour.deadline).min()
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Neighbour> {
        self.0.iter_mut().filter_map(|slot| slot.0.as_mut())
    }

    fn find(&mut self, address: IpAddr) -> Option<&mut Neighbour> {
        self.iter_mut().find(|n| n.route.next_hop == address)
    }

    /// A new neighbour takes an empty slot, or else the stalest that nothing waits on.
    fn find_or_add(&mut self, route: Route) -> Option<&mut Neighbour> {
        if self.find(route.next_hop).is_some() {
            return self.find(route.next_hop);
        }
        let is_idle = |n: &Neighbour| n.has_verdict() && n.waiting.is_none();
        let slot = self
            .0
            .iter_mut()
            .filter(|slot| slot.0.as_ref().is_none_or(is_idle))
            .min_by_key(|slot| slot.0.as_ref().map(|neighbour| neighbour.deadline))?;
        Some(slot.0.insert(Neighbour {
            route,
            mac: None,
            asked: None,
            deadline: Instant::ZERO,
            waiting: None,
        }))
    }
}
