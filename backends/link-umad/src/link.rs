//! The link itself.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::Duration;

use mad_core::Claim;
use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{Class, Mad, Packet, PortNumber, Rmpp, RmppHeader, Tid};
use mad_osal::Now;

use crate::attempts::Attempts;
use crate::device::{Agent, Arrival};
use crate::devices::Devices;
use crate::sys::{Descriptor, IsSm};
use crate::{Port, UmadError};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);
/// The kernel takes zero for no wait, and anything above this for no end.
const LONGEST_WAIT_MS: u32 = i32::MAX.cast_unsigned();
/// The least time for which a quiet transfer is remembered: as long as RMPP lets one last.
const TRANSFER_PATIENCE: Duration = Duration::from_secs(40);

/// One port of the host.
#[derive(Debug)]
pub struct UmadLink {
    port: Port,
    devices: Devices,
    routing: Routing,
    attempts: Attempts,
    patience: Duration,
    is_sm: Option<IsSm>,
}

impl UmadLink {
    /// Opens a port of the device with this name. Where that leaves a choice, it prefers a port
    /// that is up, then InfiniBand to Ethernet, then a port that is active.
    pub fn open(device: Option<&str>, number: Option<PortNumber>) -> Result<Self, UmadError> {
        let port = Port::find(Path::new("/sys/class"), device, number)?;
        let mut devices = Devices::open(&port)?;
        let routing = match devices.agent_for(Class::SUBNET_DIRECTED, |_| 0) {
            Ok(_) => Routing::Link,
            Err(e) if e.raw_os_error() == Some(libc::EPROTONOSUPPORT) => {
                Routing::NoSubnetManagement
            }
            Err(error) => {
                let file = port.device_files().last().unwrap_or_default();
                return Err(UmadError::of_device(file, error));
            }
        };
        Ok(Self {
            port,
            devices,
            routing,
            attempts: Attempts::default(),
            patience: DEFAULT_PATIENCE,
            is_sm: None,
        })
    }

    /// The port that was chosen.
    pub fn port(&self) -> &Port {
        &self.port
    }

    /// Has these requests come to this link. It fails if another program has them.
    pub fn claim(&mut self, claim: Claim) -> Result<(), UmadError> {
        let file = self.port.device_files().last().unwrap_or_default();
        self.devices
            .claim(claim)
            .map_err(|error| UmadError::of_device(file, error))
    }

    /// Sets the port's IsSM, for as long as the link lasts. It fails if another program has set it.
    pub fn set_is_sm(&mut self) -> Result<(), UmadError> {
        let path = self.port.issm_file();
        let file = Descriptor::open(&path, libc::O_RDWR);
        self.is_sm = Some(IsSm(
            file.map_err(|error| UmadError::of_device(path, error))?,
        ));
        Ok(())
    }

    /// Sets how long after an attempt its reply can still come through. Make it longer than any
    /// request lasts, with all its retries. The default is 60 s.
    ///
    /// An attempt that is never answered takes up a place for that long. There are about 4,000
    /// places, or 500 for the SA, and with none free the link is busy.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = patience;
    }

    fn agent_for(&mut self, class: Class) -> Result<Agent, TransmitError> {
        let waits = |agent| self.attempts.waits(agent);
        let agent = self.devices.agent_for(class, waits);
        agent
            .map_err(|error| match error.raw_os_error() {
                Some(libc::EINVAL | libc::EPROTONOSUPPORT) => LinkError::Unsupported.into(),
                _ => failure(&error),
            })?
            .ok_or(TransmitError::Busy)
    }

    fn request(&mut self, now: Now, Packet { peer, mad }: &Packet) -> Result<(), TransmitError> {
        let alias = match self.attempts.transfer_of(mad) {
            Some(alias) => alias,
            None => {
                let agent = self.agent_for(mad.class())?;
                self.attempts.unused_alias(agent)
            }
        };
        let mut aliased = mad.clone();
        aliased.set_tid(Tid::from_halves(0, alias.low));
        let is_awaited = may_draw_plain_reply(mad);
        let timeout_ms = if is_awaited { self.wait_ms() } else { 0 };
        self.devices
            .send(alias.agent, peer, &aliased, timeout_ms)
            .map_err(|e| failure(&e))?;
        let keep_until = now.deadline(self.memory_of(mad));
        self.attempts.sent(mad, alias, is_awaited, keep_until);
        Ok(())
    }

    fn wait_ms(&self) -> u32 {
        let millis = u32::try_from(self.patience.as_millis()).unwrap_or(u32::MAX);
        millis.clamp(1, LONGEST_WAIT_MS)
    }

    fn memory_of(&self, mad: &Mad) -> Duration {
        if mad.is_rmpp() {
            self.patience.max(TRANSFER_PATIENCE)
        } else {
            self.patience
        }
    }
}

impl AsFd for UmadLink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.devices.as_fd()
    }
}

impl Link for UmadLink {
    fn routing(&self) -> Routing {
        self.routing
    }

    fn transmit(&mut self, now: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        let Packet { peer, mad } = packet;
        if mad.is_response() {
            let agent = self.agent_for(mad.class())?;
            self.devices
                .send(agent, peer, mad, 0)
                .map_err(|error| failure(&error))?;
        } else {
            self.request(now, packet)?;
        }
        Ok(Sent::Done)
    }

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let Some(arrival) = self.devices.receive(packet) else {
            // Only now, so that a reply which came in time is not lost by being read late.
            self.attempts.forget_old(now);
            return None;
        };
        let mad = &mut packet.mad;
        Some(match arrival {
            Arrival::Damaged => Received::Damaged,
            Arrival::Returned => {
                self.attempts.returned(mad);
                Received::Other
            }
            Arrival::Packet if !mad.is_response() => Received::Packet,
            Arrival::Packet => {
                let keep_until = now.deadline(self.memory_of(mad));
                self.attempts
                    .answered(mad, keep_until)
                    .map_or(Received::Other, |tid| {
                        mad.set_tid(tid);
                        Received::Packet
                    })
            }
        })
    }
}

/// The kernel passes on RMPP packets unasked, and any other reply only if it waits for one.
fn may_draw_plain_reply(mad: &Mad) -> bool {
    let rmpp = Rmpp::new(mad).filter(Rmpp::is_active);
    rmpp.is_none_or(|rmpp| {
        matches!(
            rmpp.header(),
            Ok(RmppHeader::Data { last: true, .. } | RmppHeader::Ack { segment: 0, .. })
        )
    })
}

fn failure(error: &io::Error) -> TransmitError {
    match error.raw_os_error().unwrap_or_default() {
        libc::EAGAIN | libc::EINTR | libc::ENOMEM => TransmitError::Busy,
        libc::EIO | libc::ENODEV | libc::ENETDOWN | libc::ECONNREFUSED | libc::ENOTCONN => {
            LinkError::Down.into()
        }
        libc::EINVAL | libc::ENETUNREACH | libc::EHOSTUNREACH | libc::ETIMEDOUT => {
            LinkError::BadAddress.into()
        }
        other => LinkError::Driver(other).into(),
    }
}
