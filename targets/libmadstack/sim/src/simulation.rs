//! The network that `madstack serve` has, as one stack's OS and link.

use std::sync::{Arc, Mutex};

use mad_c::BuiltInLink;
use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::wire::Packet;
use mad_os_virtual::VirtualOs;
use mad_osal::{ClockSpec, Instant, Now, Osal, Stamp, Wait, Wakeup, earliest};
use mad_umad_engine::{Error, PortId, Ports, lock};
use mad_umad_server::{Change, Network, NetworkHost, Served, Settings};

#[derive(Clone, Debug)]
pub(crate) struct Simulation {
    /// Its engine has no stacks. It holds the network, and the clock that faults can break.
    host: Arc<Mutex<NetworkHost<VirtualOs>>>,
    pub(crate) time: VirtualOs,
    port: PortId,
}

impl Simulation {
    pub(crate) fn new(settings: &Settings, manager: Option<&str>) -> Result<Self, Error> {
        let (time, mut backend) = (VirtualOs::default(), settings.simulate()?);
        if let Some((name, fabric)) = manager.zip(backend.simulated()) {
            let refusal = |cause: String| Error::invalid(format!("manager: {cause}"));
            let end = fabric
                .topology()
                .attachment_point(Some(name))
                .map_err(|error| refusal(error.to_string()))?;
            fabric
                .start_manager(end)
                .map_err(|error| refusal(error.to_string()))?;
        }
        let mut host = settings.host(backend, time.clone(), time.clone())?;
        let port = host.engine.find(None, 0)?;
        host.engine.beneath().attach(port)?;
        Ok(Self {
            host: Arc::new(Mutex::new(host)),
            time,
            port,
        })
    }

    pub(crate) fn change(&self, change: &Change) -> Result<(), Error> {
        Network::change(&mut lock(&self.host), change)
    }

    fn with_link<T>(&self, now: Now, work: impl FnOnce(&mut dyn Link) -> T) -> T {
        let (mut host, mut work, mut result) = (lock(&self.host), Some(work), None);
        let network = host.engine.beneath();
        network.poll(now);
        network.with_link(self.port, &mut |link| {
            result = work.take().map(|work| work(link))
        });
        result.expect("the port is attached")
    }
}

impl Link for Simulation {
    fn routing(&self) -> Routing {
        self.with_link(Now::exact(Instant::ZERO), |link| link.routing())
    }

    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.with_link(now, |link| link.transmit(now, packet, token))
    }

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        self.with_link(now, |link| link.receive(now, packet))
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        let of_link = self.with_link(now, |link| link.deadline(now));
        earliest(of_link, lock(&self.host).engine.beneath().deadline(now))
    }

    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.with_link(now, |link| link.process_mad(now, packet))
    }
}

impl BuiltInLink for Simulation {
    fn set_is_sm(&mut self, is_sm: bool) {
        lock(&self.host)
            .engine
            .beneath()
            .set_is_sm(self.port, is_sm);
    }
}

#[deny(clippy::missing_trait_methods)]
impl Osal for Simulation {
    type Waker = VirtualOs;

    fn clock(&self) -> ClockSpec {
        lock(&self.host).wait_loop.os.clock()
    }

    fn ticks(&mut self) -> Stamp {
        lock(&self.host).wait_loop.os.ticks()
    }

    /// It holds no lock, so that another thread can end a wait for ever by changing the fabric.
    fn wait(&mut self, limit: Wait) -> Wakeup {
        self.time.wait(limit)
    }

    fn waker(&self) -> VirtualOs {
        self.time.clone()
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.time.timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.time.timer_ticks()
    }
}
