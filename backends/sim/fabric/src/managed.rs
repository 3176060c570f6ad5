//! The core's subnet manager, run inside the fabric.

use std::collections::HashSet;
use std::time::Duration;

use mad_core::sm::{self, Manager};
use mad_core::wire::Lid;
use mad_core::{Config, Service, Stack, Storage};
use mad_osal::{Instant, Now, earliest};
use mad_topology::End;

use crate::hardware::{Hardware, Port, PortId};
use crate::{Attachment, Fabric, FabricError};

const WINDOW: u16 = 32;
const SLOTS: u16 = 256;

/// A manager with a stack of its own.
pub(crate) struct Resident {
    attachment: Attachment,
    pub(crate) port: PortId,
    stack: Stack<'static>,
    manager: Manager<'static>,
    /// How far its clock is ahead of the fabric's, from waits that it skipped while it started.
    lead: Duration,
    /// By the fabric's clock.
    due: Option<Instant>,
}

impl Resident {
    fn new(fabric: &mut Fabric, port: PortId) -> Box<Self> {
        let storage = Storage::on_heap(SLOTS, 3, 0);
        let mut stack = Stack::with_storage(Config::new().window(WINDOW), storage)
            .expect("the sizes are sound");
        let manager = Manager::new(&mut stack, sm::Config::new(), sm::Storage::on_heap());
        Box::new(Self {
            attachment: fabric.inboxes.add_own(port, fabric.hardware[port].end),
            port,
            stack,
            manager: manager.expect("there are three agent slots"),
            lead: Duration::ZERO,
            due: Some(Instant::ZERO),
        })
    }

    fn turn(&mut self, fabric: &mut Fabric) {
        let now = Now::exact(fabric.now.instant().saturating_add(self.lead));
        self.stack.poll(now, &mut fabric.port(self.attachment));
        while let Some(event) = self.stack.next_event() {
            self.manager.handle_event(&mut self.stack, event);
        }
        let due = earliest(
            self.manager.work(&mut self.stack, now),
            self.stack.deadline(),
        );
        self.due = due.map(|due| fabric.now.instant().saturating_add(now.until(due)));
    }

    #[inline]
    pub(crate) fn deadline(&self, fabric: &Fabric) -> Option<Instant> {
        if fabric.inboxes.is_empty(self.attachment) {
            self.due
        } else {
            Some(Instant::ZERO)
        }
    }
}

impl Fabric {
    /// Has a manager bring up each subnet, and then go, as for [`managed`](Self::managed).
    /// It takes none of the fabric's time.
    pub fn manage(&mut self) -> Result<(), FabricError> {
        self.stop_manager();
        self.manage_subnets(None)
    }

    /// The same, but the manager of one subnet stays, at an adapter's port or on a switch. It answers
    /// SA queries and repairs the fabric, whenever that is polled. Attaching a stack there stops it.
    pub fn start_manager(&mut self, end: End) -> Result<(), FabricError> {
        self.stop_manager();
        let port = self.find(end)?;
        let port = self.hardware[port].end_port;
        if self.hardware[port].attachment.is_some() {
            return Err(FabricError::HasAStack(self.name_of(end.node)));
        }
        self.manage_subnets(Some(port))
    }

    /// Ends the manager that [`start_manager`](Self::start_manager) left, as if it had been killed.
    pub fn stop_manager(&mut self) {
        if let Some(resident) = self.resident.take() {
            self.set_is_sm(resident.attachment, false);
            self.hardware[resident.port].attachment = None;
        }
    }

    pub(crate) fn run_manager(&mut self) {
        let is_due = |resident: &Resident| {
            resident
                .deadline(self)
                .is_some_and(|due| self.now.has_reached(due))
        };
        if self.resident.as_deref().is_some_and(is_due)
            && let Some(mut resident) = self.resident.take()
        {
            resident.turn(self);
            self.resident = Some(resident);
        }
    }

    fn manage_subnets(&mut self, resident: Option<PortId>) -> Result<(), FabricError> {
        let (drops, ports) = (self.drops.clone(), &self.hardware.ports);
        let counts = |port: &Port| {
            (
                port.counters.sent,
                port.counters.received,
                port.reregistrations,
            )
        };
        let before = Vec::from_iter(ports.iter().map(counts));
        // Nothing changes while a manager starts, so it need not sweep again to be sure of that.
        for switch in self
            .hardware
            .nodes
            .iter_mut()
            .filter_map(|node| node.switch.as_mut())
        {
            switch.info.set_port_state_change(false);
        }
        let (mut is_done, mut kept) = (vec![false; ports.len()], None);
        for id in resident
            .into_iter()
            .chain((0..ports.len() as u32).map(PortId))
        {
            let port = &self.hardware[id];
            if is_done[id.0 as usize] || port.end_port != id || !port.info.is_linked() {
                continue;
            }
            let manager = self.bring_up(id, Some(id) == resident)?;
            for member in self.hardware.end_ports_with(id) {
                is_done[member.0 as usize] = true;
                if Some(id) != resident {
                    self.hardware[member].info.set_sm_lid(Lid::UNASSIGNED);
                }
            }
            kept = kept.or((Some(id) == resident).then_some(manager));
        }
        for (port, counts) in self.hardware.ports.iter_mut().zip(before) {
            (
                port.counters.sent,
                port.counters.received,
                port.reregistrations,
            ) = counts;
        }
        if let Some(Resident { port, .. }) = kept.as_deref() {
            let attachment = self.inboxes.add_own(*port, self.hardware[*port].end);
            self.hardware[*port].attachment = Some(Box::new(attachment));
        }
        (self.drops, self.resident) = (drops, kept);
        Ok(())
    }

    fn bring_up(&mut self, port: PortId, stays: bool) -> Result<Box<Resident>, FabricError> {
        let mut resident = Resident::new(self, port);
        let own = Some(Box::new(resident.attachment));
        let usual = std::mem::replace(&mut self.hardware[port].attachment, own);
        if stays {
            self.set_is_sm(resident.attachment, true);
        }
        while !resident.manager.is_settled() {
            let wait = resident
                .deadline(self)
                .map_or(Duration::ZERO, |due| self.now.until(due));
            resident.lead += wait;
            resident.turn(self);
        }
        self.hardware[port].attachment = usual;
        match resident.manager.report().shortage {
            Some(_) => Err(FabricError::OutOfLids),
            None => Ok(resident),
        }
    }
}

impl Hardware {
    /// The end ports of the subnet that has this one.
    fn end_ports_with(&self, first: PortId) -> Vec<PortId> {
        let (mut found, mut seen, mut next) = (vec![first], HashSet::from([first.0]), 0);
        while let Some(&at) = found.get(next) {
            let exits = self
                .ports_of(self[at].end.node)
                .filter(|&id| self[id].end_port == at && self[id].is_up);
            let reached = exits.filter_map(|id| Some(self[self[id].peer?].end_port));
            found.extend(reached.filter(|id| seen.insert(id.0)));
            next += 1;
        }
        found
    }
}
