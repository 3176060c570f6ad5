//! What each answer adds to a node or a port, and which probe follows it.

use super::probe::{Probe, Step};
use super::subnet::{Finding, NodeSlot, PortId, PortSlot, Witness};
use super::{Discovery, Problem};
use crate::attr::{
    Attribute, Capabilities, ExtendedPortInfo, LinkSpeed, NodeDescription, NodeInfo, PortInfo,
    SmInfo, SwitchInfo,
};
use crate::wire::field::bytes;
use crate::wire::{Oui, PortNumber, SMP_DATA_LEN};

pub(crate) type Answer = Result<[u8; SMP_DATA_LEN], Problem>;

/// Another maker may mean something else by the attribute that shows FDR10. The second is Bull, and
/// the third is that of simulated nodes.
const FDR10_MAKERS: [Oui; 3] = [ExtendedPortInfo::MAKER, Oui(0x00_119f), Oui(0)];

impl Discovery<'_> {
    pub(super) fn learn(&mut self, probe: Probe, answer: Answer) -> Option<()> {
        let Probe { step, port: id, .. } = probe;
        if step == Step::Local {
            let met = answer.and_then(|data| self.meet_local(&NodeInfo::from_bytes(data)));
            self.subnet.local_problem = met.err();
            return None;
        }
        if matches!(answer, Err(Problem::NoReply(_)))
            && !matches!(step, Step::Speed | Step::Manager)
        {
            self.note_silence(id);
        }
        let port = self.subnet.port_mut(id)?;
        let node = port.node;
        port.step = None;
        match (step, answer) {
            (Step::Sibling, Ok(data)) if !PortInfo::from_bytes(data).is_linked() => {
                return self.disprove_cable(id);
            }
            (Step::Local | Step::Sibling, _) => {}
            (Step::Info, Ok(data)) => {
                (port.info, port.is_fdr10) = (Some(PortInfo::from_bytes(data)), false);
            }
            (Step::Info, Err(problem)) => port.finding = Finding::NoInfo(problem),
            (Step::Beyond, Ok(data)) => port.finding = Finding::Answer(*bytes::<0, _, _>(&data)),
            (Step::Beyond, Err(problem)) => port.finding = Finding::NoPeer(problem),
            (Step::Speed, Ok(data)) => {
                port.is_fdr10 = ExtendedPortInfo::from_bytes(data).fdr10_active();
            }
            (Step::Speed, Err(_)) => self.subnet.node_mut(node)?.lacks_fdr10 = true,
            (Step::Manager, _) => {
                port.manager = answer.ok().map(|data| SmInfo::from_bytes(data).state())
            }
            (Step::Description, _) => {
                let description = &mut self.subnet.node_mut(node)?.description;
                description.set(answer.map(NodeDescription::from_bytes));
            }
            (Step::Switch, _) => {
                let info = &mut self.subnet.node_mut(node)?.switch_info;
                info.set(answer.map(SwitchInfo::from_bytes));
            }
        }
        let next = self.step_after(step, id)?;
        self.queue.push(&mut self.subnet, id, next);
        Some(())
    }

    /// Probes go to the nearest nodes first, and so time out in that order.
    fn note_silence(&mut self, id: PortId) -> Option<()> {
        self.silences = self.silences.saturating_add(1);
        let node_of = |id| self.subnet.node_slot(self.subnet.port_slot(id)?.node);
        let exit = node_of(id)?.parent?;
        if node_of(exit)?.info.is_switch() && !self.avoided.contains(&Some(exit)) {
            self.doubtful.get_or_insert(exit);
        }
        Some(())
    }

    fn step_after(&self, done: Step, id: PortId) -> Option<Step> {
        let port = self.subnet.port_slot(id)?;
        let node = self.subnet.node_slot(port.node)?;
        let mut steps = Step::ALL.into_iter();
        let is_wanted = |step| step != Step::Manager || self.asks_managers;
        steps.find(|&step| step > done && is_wanted(step) && is_needed(step, node, port))
    }
}

pub(super) fn is_needed(step: Step, node: &NodeSlot, port: &PortSlot) -> bool {
    let is_own = port.number == node.own_port();
    let link = port.info.as_ref().filter(|info| {
        info.is_linked()
            && port.number != PortNumber::MANAGEMENT
            && !matches!(port.finding, Finding::NoInfo(_))
    });
    match step {
        Step::Local | Step::Sibling | Step::Info => true,
        // No route goes through an adapter, but the local one can be left.
        Step::Beyond => {
            link.is_some() && port.witness != Witness::Itself && (node.info.is_switch() || is_own)
        }
        Step::Speed => {
            link.is_some_and(shows_qdr)
                && !node.lacks_fdr10
                && FDR10_MAKERS.contains(&node.info.vendor_id())
        }
        Step::Description => is_own,
        Step::Manager => has_manager(node, port),
        Step::Switch => is_own && node.info.is_switch(),
    }
}

pub(super) fn has_manager(node: &NodeSlot, port: &PortSlot) -> bool {
    (port.number == PortNumber::MANAGEMENT || !node.info.is_switch())
        && port
            .info
            .as_ref()
            .is_some_and(|info| info.capabilities().contains(Capabilities::IS_SM))
}

fn shows_qdr(info: &PortInfo) -> bool {
    info.speed_active() == LinkSpeed::Qdr.base_bit() && info.extended_speed_active() == 0
}
