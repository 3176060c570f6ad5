//! The one or two umad devices of a port. An adapter with several planes has QP0 on a device apart.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use mad_core::Claim;
use mad_core::wire::{Address, Class, GlobalRoute, Mad, Packet};
use rustix::event::epoll;

use crate::device::{Agent, Arrival, Device};
use crate::{Port, UmadError};

/// Marks the agents of the second device, whose numbers would clash with the first's.
const SECOND: Agent = 1 << 31;

#[derive(Debug)]
pub(crate) struct Devices {
    /// The first has QP1, and the last has QP0.
    devices: Vec<Device>,
    /// Readable when any of them is.
    sources: OwnedFd,
    /// Which is read first next time, so that neither can starve the other.
    turn: usize,
    to_administrator: GlobalRoute,
}

impl Devices {
    pub(crate) fn open(port: &Port) -> Result<Self, UmadError> {
        let open = |path: std::path::PathBuf| {
            Device::open(&path).map_err(|error| UmadError::of_device(path, error))
        };
        let devices = port.device_files().map(open).collect::<Result<_, _>>()?;
        Self::new(devices, port.gid_prefix()).map_err(|e| UmadError::Io("epoll".into(), e))
    }

    fn new(devices: Vec<Device>, gid_prefix: u64) -> io::Result<Self> {
        let sources = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        for device in &devices {
            let data = epoll::EventData::new_u64(0);
            epoll::add(&sources, device, data, epoll::EventFlags::IN)?;
        }
        Ok(Self {
            devices,
            sources,
            turn: 0,
            to_administrator: GlobalRoute::to_administrator(gid_prefix),
        })
    }

    /// As [`Device::agent_for`], on the device that carries `class`.
    pub(crate) fn agent_for(
        &mut self,
        class: Class,
        waits: impl Fn(Agent) -> usize,
    ) -> io::Result<Option<Agent>> {
        let is_second = self.is_on_second(class);
        let mark = if is_second { SECOND } else { 0 };
        let agent = self.devices[usize::from(is_second)].agent_for(class, |id| waits(id | mark))?;
        Ok(agent.map(|id| id | mark))
    }

    pub(crate) fn claim(&mut self, claim: Claim) -> io::Result<()> {
        let is_second = self.is_on_second(claim.class().0);
        self.devices[usize::from(is_second)]
            .register(claim)
            .map(drop)
    }

    fn is_on_second(&self, class: Class) -> bool {
        class.is_subnet_management() && self.devices.len() > 1
    }

    pub(crate) fn send(
        &self,
        agent: Agent,
        peer: &Address,
        mad: &Mad,
        timeout_ms: u32,
    ) -> io::Result<()> {
        let device = &self.devices[usize::from(agent & SECOND != 0)];
        with_global_route_if_needed(peer, mad, self.to_administrator, |peer| {
            device.send(agent & !SECOND, peer, mad, timeout_ms)
        })
    }

    /// A device that has been removed has nothing to give. The next send reports it.
    pub(crate) fn receive(&mut self, packet: &mut Packet) -> Option<Arrival> {
        (0..self.devices.len()).find_map(|_| {
            self.turn = (self.turn + 1) % self.devices.len();
            let device = &self.devices[self.turn];
            let arrival = device.receive(packet);
            if arrival.as_ref().is_err_and(is_removed) {
                // It would end every wait at once. It may have been taken out before.
                let _ = epoll::delete(&self.sources, device);
            }
            arrival.ok()
        })
    }
}

impl AsFd for Devices {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.sources.as_fd()
    }
}

fn is_removed(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EIO | libc::ENODEV))
}

/// A port that requires a global route, as a virtual function's does, shows that only by refusing
/// a send that has none. The SA is the one peer whose GID is known without asking.
fn with_global_route_if_needed(
    peer: &Address,
    mad: &Mad,
    to_administrator: GlobalRoute,
    send: impl Fn(&Address) -> io::Result<()>,
) -> io::Result<()> {
    let may_need_one =
        mad.class() == Class::SUBNET_ADMIN && peer.global.is_none() && peer.lid.is_unicast();
    match send(peer) {
        Err(error) if may_need_one && error.raw_os_error() == Some(libc::EINVAL) => {
            let mut peer = *peer;
            peer.global = Some(to_administrator);
            send(&peer)
        }
        sent => sent,
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::os::unix::net::UnixDatagram;

    use mad_core::wire::{AttributeId, Lid, Method};

    use super::*;
    use crate::Header;

    fn get(class: Class) -> Mad {
        Mad::new(class, 1, Method::GET, AttributeId(0x11))
    }

    #[test]
    fn smps_use_one_device_and_all_else_the_other_and_both_are_read() {
        let classes = [Class::PERFORMANCE, Class::SUBNET_DIRECTED];
        let [(general, first), (subnet, second)] = classes.map(|class| {
            let (ours, kernel) = UnixDatagram::pair().unwrap();
            ours.set_nonblocking(true).unwrap();
            (kernel, Device::on_socket(ours, class))
        });
        let mut devices = Devices::new(vec![first, second], 0).unwrap();
        let (mut record, mut packet) = ([0; Header::LEN + Mad::LEN], Packet::EMPTY);
        for (class, kernel) in classes.into_iter().zip([general, subnet]) {
            let agent = devices.agent_for(class, |_| 0).unwrap().unwrap();
            devices
                .send(agent, &Address::DIRECTED, &get(class), 0)
                .unwrap();
            kernel.recv(&mut record).unwrap();
            assert_eq!(
                (&record[..4], record[Header::LEN + 1]),
                (&[0; 4][..], class.0)
            );
            kernel.send(&record).unwrap();
            assert!(matches!(
                devices.receive(&mut packet),
                Some(Arrival::Packet)
            ));
            assert_eq!(packet.mad.class(), class);
        }
    }

    #[test]
    fn a_port_that_refuses_a_query_with_no_global_route_gets_one_with_the_sas() {
        let (peer, tried) = (Address::general_services(Lid(1)), RefCell::new(Vec::new()));
        let strict = |peer: &Address| {
            tried
                .borrow_mut()
                .push(peer.global.map(|global| global.gid.to_string()));
            let refusal = || io::Error::from_raw_os_error(libc::EINVAL);
            peer.global.map(drop).ok_or_else(refusal)
        };
        let route = GlobalRoute::to_administrator(0xfe80 << 48);
        with_global_route_if_needed(&peer, &get(Class::SUBNET_ADMIN), route, strict).unwrap();
        with_global_route_if_needed(&peer, &get(Class::PERFORMANCE), route, strict).unwrap_err();
        assert_eq!(*tried.borrow(), [None, Some("fe80::2".into()), None]);
    }
}
