//! `--against FILE`. The file is simulated and swept, so that both subnets are seen in the same way.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use mad_core::discover::{Discovery, Node, Port, Subnet};
use mad_core::health::{Change, Comparison, PairSlot};
use mad_core::{AgentConfig, Config, Interface, Storage};
use mad_link_sim::{Fabric, SimLink};
use mad_os_virtual::VirtualOs;
use mad_topology::Topology;

use super::finding::{End, Finding};
use crate::console;
use crate::discover::report::description;

pub(super) struct Plan(Topology);

impl Plan {
    pub(super) fn read(file: &Path) -> Result<Self> {
        let topology = Topology::load(file).context("--against")?;
        console::warn_of_each(topology.warnings());
        Ok(Self(topology))
    }

    pub(super) fn topology(&self) -> &Topology {
        &self.0
    }

    pub(super) fn compare(&self, found: &Subnet<'_>, findings: &mut Vec<Finding>) -> Result<()> {
        let Some(local) = found.local_port() else {
            return Ok(());
        };
        let expected = self.sweep(local)?;
        let mut slots = vec![PairSlot::EMPTY; Comparison::slots_for(&expected, found)];
        let comparison =
            Comparison::new(&expected, found, &mut slots).context("there are enough slots")?;
        let mut silences = HashMap::new();
        for (index, finding) in findings
            .iter()
            .enumerate()
            .filter(|(_, finding)| finding.is_silence)
        {
            silences.extend(finding.ends.iter().map(|end| ((end.guid, end.port), index)));
        }
        // What lies beyond a switch's port that could not be read is unknown, and was found already.
        let is_unread = |port: Port<'_>| {
            comparison
                .found(port)
                .is_some_and(|port| port.node().info().is_switch() && port.info().is_none())
        };
        let is_known = |change: &Change<'_>| match *change {
            Change::MissingNode(node) => !node.ports().filter_map(Port::peer).any(is_unread),
            Change::MissingLink(port) => ![port].into_iter().chain(port.peer()).any(is_unread),
            _ => true,
        };
        for change in comparison.changes().filter(is_known) {
            let mut finding = describe(&comparison, change);
            finding.behind = comparison.behind(change).map(End::from).collect();
            // A node that is there and does not answer has been found already, once for each cable.
            let Change::MissingNode(node) = change else {
                findings.push(finding);
                continue;
            };
            let peers = node
                .ports()
                .filter_map(|port| comparison.found(port.peer()?));
            let mut known = BTreeSet::from_iter(
                peers
                    .map(End::from)
                    .filter_map(|end| silences.get(&(end.guid, end.port)).copied()),
            );
            let Some(first) = known.pop_first() else {
                findings.push(finding);
                continue;
            };
            for other in known {
                let ends = std::mem::take(&mut findings[other].ends);
                findings[first].ends.extend(ends);
            }
            findings[first].detail += &format!("; it should be {}", End::from(node));
            findings[first].behind = finding.behind;
        }
        findings.retain(|finding| !finding.is_silence || !finding.ends.is_empty());
        Ok(())
    }

    /// From the plan's own place for `local`, if it has one.
    fn sweep(&self, local: Port<'_>) -> Result<Discovery<'static>> {
        let guid = local
            .guid()
            .filter(|guid| guid.0 >> 40 != 0)
            .map(|guid| guid.to_string());
        let named = |name: &str| Some(self.0.find(name).ok()?.port(local.number().0));
        let from = guid.and_then(|guid| self.0.attachment_point(Some(&guid)).ok());
        let from = from
            .or_else(|| named(&description(local.node())?))
            .filter(|end| self.0[end.node].has_port(end.port));
        let from = from
            .map_or_else(|| self.0.attachment_point(None), Ok)
            .context("--against")?;
        let link = SimLink::new(Fabric::new(self.0.clone()), from)?;
        let mut ib = Interface::with_config(
            VirtualOs::default(),
            link,
            Storage::on_heap(128, 1, 0),
            Config::new().window(64),
        )?;
        let mut sweep = Discovery::on_heap(ib.register(AgentConfig::client())?);
        ib.run(&mut sweep);
        Ok(sweep)
    }
}

fn describe<'s>(comparison: &Comparison<'s>, change: Change<'s>) -> Finding {
    // A node that is still there is named as it is now.
    let planned = |port: Port<'_>| End::from(comparison.found(port).unwrap_or(port));
    let cable =
        |port: Port<'_>| Vec::from_iter([port].into_iter().chain(port.peer()).map(End::from));
    let (ends, detail) = match change {
        Change::MissingNode(node) => {
            let ends = ends_of(node, |peer| comparison.found(peer));
            (
                ends,
                format!(
                    "{} is in the file, and was not found",
                    End::from(node).name()
                ),
            )
        }
        Change::NewNode(node) => {
            let ends = ends_of(node, |peer| comparison.expected(peer).map(|_| peer));
            (
                ends,
                format!("{} is not in the file", End::from(node).name()),
            )
        }
        Change::MissingLink(port) => (
            [port].into_iter().chain(port.peer()).map(planned).collect(),
            "the file has this cable, and it was not found".into(),
        ),
        Change::NewLink(port) => (cable(port), "the file does not have this cable".into()),
        Change::MovedLink(port, was) => (
            cable(port),
            format!("in the file, the first end goes to {}", planned(was)),
        ),
        Change::SlowerLink(port, rate, planned) => (
            cable(port),
            format!("it runs at {rate}, and at {planned} in the file"),
        ),
        _ => Default::default(),
    };
    Finding::new(change.kind(), ends, detail)
}

/// A node's first cable to the rest of the subnet, or else the node.
fn ends_of<'s>(node: Node<'s>, in_both: impl Fn(Port<'s>) -> Option<Port<'s>>) -> Vec<End> {
    let cable = node
        .ports()
        .find_map(|port| Some(vec![port.into(), in_both(port.peer()?)?.into()]));
    cable.unwrap_or_else(|| vec![node.into()])
}
