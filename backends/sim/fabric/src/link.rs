//! The fabric's ports as links.

use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::wire::Packet;
use mad_osal::{Instant, Now, earliest};
use mad_topology::{End, Topology};

use crate::hardware::PortId;
use crate::{Attachment, Fabric, FabricError};

/// One attachment of a shared [`Fabric`], from [`Fabric::port`].
///
/// It ignores the time that its stack gives it: the fabric has its own, from [`Fabric::poll`].
#[derive(Debug)]
pub struct PortLink<'a> {
    fabric: &'a mut Fabric,
    attachment: Attachment,
    /// `None` if the attachment is another fabric's.
    port: Option<PortId>,
}

impl<'a> PortLink<'a> {
    pub(crate) fn new(fabric: &'a mut Fabric, attachment: Attachment) -> Self {
        let port = fabric.inboxes.port(attachment);
        Self {
            fabric,
            attachment,
            port,
        }
    }
}

impl Link for PortLink<'_> {
    fn routing(&self) -> Routing {
        self.fabric.routing(self.attachment)
    }

    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        let port = self.port.ok_or(LinkError::Down)?;
        // The answer would have nowhere to go.
        if self.fabric.inboxes.is_full(self.attachment) {
            return Err(TransmitError::Busy);
        }
        self.fabric.launch(port, &mut packet.clone());
        Ok(Sent::Done)
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        self.port?;
        self.fabric.inboxes.pop(self.attachment, packet)?;
        Some(Received::Packet)
    }

    fn deadline(&mut self, _: Now) -> Option<Instant> {
        self.port?;
        let is_empty = self.fabric.inboxes.is_empty(self.attachment);
        (!is_empty).then_some(Instant::ZERO)
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        self.port.map_or(Verdict::Failed, |port| {
            self.fabric.process_locally(port, packet)
        })
    }
}

/// A link that owns a [`Fabric`], and polls it with the time that it is given.
#[derive(Debug)]
pub struct SimLink {
    fabric: Fabric,
    attachment: Attachment,
}

impl SimLink {
    /// Attaches to `fabric` at `end`.
    pub fn new(mut fabric: Fabric, end: End) -> Result<Self, FabricError> {
        let attachment = fabric.attach(end)?;
        Ok(Self { fabric, attachment })
    }

    /// Attaches to `ca1` of [`Topology::built_in`], which is [managed](Fabric::managed), so both
    /// directed routes and LIDs work. Route `0,1` leads to the switch, and `0,1,3` to `ca3`.
    pub fn built_in() -> Self {
        let topology = Topology::built_in();
        let end = topology.attachment_point(None).expect("it has nodes");
        let link = Fabric::managed(topology).and_then(|fabric| Self::new(fabric, end));
        link.expect("it has that port, and eight nodes need few LIDs")
    }

    /// Where the link is attached.
    pub fn attachment(&self) -> Attachment {
        self.attachment
    }

    /// Says whether a subnet manager runs on this link, so that other managers find it.
    pub fn set_is_sm(&mut self, is_sm: bool) {
        self.fabric.set_is_sm(self.attachment, is_sm);
    }

    /// The fabric.
    pub fn fabric(&self) -> &Fabric {
        &self.fabric
    }

    /// The fabric, to add faults or pull cables.
    pub fn fabric_mut(&mut self) -> &mut Fabric {
        &mut self.fabric
    }

    fn port_at(&mut self, now: Now) -> PortLink<'_> {
        self.fabric.poll(now);
        self.fabric.port(self.attachment)
    }
}

impl Link for SimLink {
    fn routing(&self) -> Routing {
        self.fabric.routing(self.attachment)
    }

    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.port_at(now).transmit(now, packet, token)
    }

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        self.port_at(now).receive(now, packet)
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        earliest(self.port_at(now).deadline(now), self.fabric.deadline())
    }

    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.port_at(now).process_mad(now, packet)
    }
}
