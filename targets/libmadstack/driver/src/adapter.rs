//! The registered ports, as the engine sees them: one device.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use mad_core::link::Link;
use mad_umad_engine::{Device, DeviceId, Error, PortId, Ports};
use mad_umad_server::Served;

use crate::port::Port;

/// No callback may wait for the network, so one that takes this long is stuck.
const PATIENCE: Duration = Duration::from_secs(5);

struct Calling<F>(F);

impl<F: Fn()> Wake for Calling<F> {
    fn wake(self: Arc<Self>) {
        (self.0)();
    }
}

pub(crate) struct Adapter {
    /// Wakes the engine's thread.
    waker: Waker,
    started: BTreeSet<u8>,
}

impl Adapter {
    pub(crate) fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (waker, started) = (Arc::new(Calling(wake)).into(), BTreeSet::new());
        Self { waker, started }
    }

    pub(crate) fn start(&mut self, port: &Port) -> Result<(), Error> {
        if !self.started.contains(&port.number.0) {
            port.start()?;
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
            .map(|port| self.start(port).and_then(|()| port.describe()))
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
            work(&mut port.inbox.feed(port.link, self.waker.clone()));
        }
    }

    fn set_is_sm(&mut self, id: PortId, is_sm: bool) {
        if let Some(port) = registered(id) {
            port.set_is_sm(is_sm);
        }
    }

    fn patience(&self) -> Option<Duration> {
        Some(PATIENCE)
    }
}

impl<O> Served<O> for Adapter {}
