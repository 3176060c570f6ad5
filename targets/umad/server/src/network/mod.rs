//! What is served: some ports, with faults and a capture between them and their stacks.

mod board;
mod capture;
mod control;
mod settings;
mod simulated;
mod wire;

use std::fmt;
use std::os::fd::{BorrowedFd, OwnedFd};

use mad_core::link::Link;
use mad_core::wire::Lid;
use mad_faults::{Capture, HeldSlot, Injector, OnTrueTime, TrueTime};
use mad_link_sim::Fabric;
use mad_osal::{FaultyClock, InjectedFault, Instant, Now, Osal, earliest};
use mad_umad_engine::{Device, DeviceId, Error, Host, PortId, Ports};

use self::board::Board;
pub use self::board::Line;
pub(crate) use self::capture::CaptureSink;
pub use self::settings::{OVERWRITES_FABRIC, Settings};
pub(crate) use self::simulated::Simulated;
use self::wire::Wire;

/// The packets that each port can have delayed at one time.
const HELD: usize = 1024;

/// An engine on a [`Network`], with a clock that can be broken.
pub type NetworkHost<O> = Host<FaultyClock<O>, Network<O>>;

/// A server of such an engine.
pub type NetworkServer<O> = crate::Server<FaultyClock<O>, Network<O>>;

/// What lies beneath a network.
pub trait Backend: Ports + Send {
    /// What is readable when any of its links has packets.
    fn source(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// The fabric, if it is simulated in this process.
    fn simulated(&mut self) -> Option<&mut Fabric> {
        None
    }

    /// The LID of an attached port, for the capture.
    fn lid(&self, port: PortId) -> Lid;
}

/// A [`Backend`] with faults and a capture. It keeps its own time, as a real fabric does.
pub struct Network<O> {
    backend: Box<dyn Backend>,
    true_time: TrueTime<O>,
    /// The true time of the last poll.
    now: Now,
    clock_fault: Option<InjectedFault>,
    seed: u64,
    /// Losses hold no packets, so all ports share them, and `drop-nth` counts across ports.
    losses: Injector<[HeldSlot; 0]>,
    /// The delay and duplication for ports that are attached later. It sees no packets.
    delay_settings: Injector<[HeldSlot; 0]>,
    delays: Vec<(PortId, Injector<Vec<HeldSlot>>)>,
    capture: Option<Capture<CaptureSink>>,
    boards: Vec<Board>,
    /// Gathers the descriptors of the boards' lines.
    lines: Option<OwnedFd>,
}

impl<O: Osal> Network<O> {
    pub(crate) fn new(
        backend: Box<dyn Backend>,
        true_clock: O,
        seed: u64,
        capture: Option<Capture<CaptureSink>>,
    ) -> Self {
        Self {
            backend,
            true_time: TrueTime::new(true_clock),
            now: Now::exact(Instant::ZERO),
            clock_fault: None,
            seed,
            losses: Injector::new(seed, []),
            delay_settings: Injector::new(seed, []),
            delays: Vec::new(),
            capture,
            boards: Vec::new(),
            lines: None,
        }
    }

    /// The fabric, if it is simulated.
    pub fn fabric(&mut self) -> Result<&mut Fabric, Error> {
        self.backend
            .simulated()
            .ok_or_else(|| Error::invalid("that acts on simulated nodes, and this is a link"))
    }

    /// Ends the capture, and fails if that is not whole.
    pub fn finish_capture(&mut self) -> std::io::Result<()> {
        let capture = self.capture.take();
        capture.map_or(Ok(()), |capture| capture.finish()?.close())
    }
}

impl<O: Osal> Ports for Network<O> {
    fn find(&mut self, node: Option<&str>) -> Result<PortId, Error> {
        self.backend.find(node)
    }

    fn describe(&mut self, device: DeviceId) -> Result<Device, Error> {
        self.backend.describe(device)
    }

    fn attach(&mut self, port: PortId) -> Result<String, Error> {
        if self.boards.iter().any(|board| board.port == port) {
            return Err(Error::invalid(
                "a board stands in for that node: choose another with --from",
            ));
        }
        let seed = self.seed.wrapping_add(1 + self.delays.len() as u64);
        let mut delays = Injector::new(seed, vec![HeldSlot::EMPTY; HELD]);
        for fault in self.delay_settings.faults() {
            delays.set(fault).map_err(invalid)?;
        }
        let name = self.backend.attach(port)?;
        self.delays.push((port, delays));
        Ok(name)
    }

    fn with_link(&mut self, port: PortId, work: &mut dyn FnMut(&mut dyn Link)) {
        let Some((_, delays)) = self.delays.iter_mut().find(|(id, _)| *id == port) else {
            return;
        };
        if let Some(capture) = &mut self.capture {
            capture.set_local_lid(self.backend.lid(port));
        }
        self.backend.with_link(port, &mut |link| {
            let (wire, time) = (Wire::new(link, &mut self.losses, delays), self.now);
            // The capture is on the stack's side of the faults, so it shows what the stack saw.
            match &mut self.capture {
                Some(capture) => work(&mut OnTrueTime {
                    time,
                    link: capture.wrap(wire),
                }),
                None => work(&mut OnTrueTime { time, link: wire }),
            }
        });
    }

    fn set_is_sm(&mut self, port: PortId, is_sm: bool) {
        self.backend.set_is_sm(port, is_sm);
    }

    fn poll(&mut self, _: Now) {
        self.now = self.true_time.now();
        self.backend.poll(self.now);
        self.poll_boards();
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        let due = earliest(self.backend.deadline(self.now), self.boards_deadline());
        Some(now.translate(due?, self.now))
    }
}

impl<O> fmt::Debug for Network<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("ports", &self.delays.len())
            .finish_non_exhaustive()
    }
}

/// `EINVAL`, with the words of `error` and of its causes.
pub(crate) fn invalid(error: impl std::error::Error) -> Error {
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    Error::invalid(
        chain
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": "),
    )
}
