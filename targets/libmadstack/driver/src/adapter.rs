//! The registered ports, as the engine sees them: one device.

use std::collections::BTreeSet;

use mad_core::link::Link;
use mad_umad_engine::{Device, DeviceId, Error, PortId, Ports};

use crate::os::Waker;
use crate::port::Port;
use crate::reentry::in_driver;

pub(crate) struct Adapter {
    /// Wakes the engine's thread.
    waker: Waker,
    started: BTreeSet<u8>,
}

impl Adapter {
    pub(crate) fn new(waker: Waker) -> Self {
        let started = BTreeSet::new();
        Self { waker, started }
    }

    fn start(&mut self, port: &Port) -> Result<(), Error> {
        if !self.started.contains(&port.number.0) {
            in_driver(|| port.start())?;
            self.started.insert(port.number.0);
        }
        Ok(())
    }
}

fn registered(id: PortId) -> Option<&'static Port> {
    Port::numbered(id.number.0.into())
}

fn no_ports() -> Error {
    Error::new(libc::ENODEV, "no driver has registered a port")
}

impl Ports for Adapter {
    fn find(&mut self, _: Option<&str>) -> Result<PortId, Error> {
        let number = Port::all().next().ok_or_else(no_ports)?.number;
        let device = DeviceId(0);
        Ok(PortId { device, number })
    }

    fn describe(&mut self, _: DeviceId) -> Result<Device, Error> {
        let (nodes, ports): (Vec<_>, _) = Port::all()
            .map(|port| {
                self.start(port)
                    .and_then(|()| in_driver(|| port.describe()))
            })
            .collect::<Result<_, _>>()?;
        Ok(Device::new(nodes.first().ok_or_else(no_ports)?, ports))
    }

    fn attach(&mut self, id: PortId) -> Result<String, Error> {
        let missing = || Error::invalid(format!("the driver has no port {}", id.number));
        self.start(registered(id).ok_or_else(missing)?)?;
        Ok(format!("port {}", id.number))
    }

    fn with_link(&mut self, id: PortId, work: &mut dyn FnMut(&mut dyn Link)) {
        if let Some(port) = registered(id) {
            in_driver(|| work(&mut port.inbox.feed(port.link, Clone::clone(&self.waker))));
        }
    }

    fn set_is_sm(&mut self, id: PortId, is_sm: bool) {
        if let Some(port) = registered(id) {
            in_driver(|| port.set_is_sm(is_sm));
        }
    }
}
