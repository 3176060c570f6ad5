//! `--format prometheus`. The counters have the names and labels of treydock/infiniband_exporter.

use std::io::{self, Write};

use mad_core::discover::Node;
use mad_core::perf::Counter::{self, *};

use super::Check;

const NAMES: [(Counter, &str); 22] = [
    (TransmitData, "transmit_data_bytes"),
    (ReceiveData, "receive_data_bytes"),
    (TransmitPackets, "transmit_packets"),
    (ReceivePackets, "receive_packets"),
    (UnicastTransmitPackets, "unicast_transmit_packets"),
    (UnicastReceivePackets, "unicast_receive_packets"),
    (MulticastTransmitPackets, "multicast_transmit_packets"),
    (MulticastReceivePackets, "multicast_receive_packets"),
    (SymbolErrors, "symbol_error"),
    (LinkRecoveries, "link_error_recovery"),
    (LinkDowned, "link_downed"),
    (ReceiveErrors, "receive_errors"),
    (RemotePhysicalErrors, "receive_remote_physical_errors"),
    (RelayErrors, "receive_switch_relay_errors"),
    (TransmitDiscards, "transmit_discards"),
    (TransmitConstraintErrors, "transmit_constraint_errors"),
    (ReceiveConstraintErrors, "receive_constraint_errors"),
    (IntegrityErrors, "local_link_integrity_errors"),
    (ExcessiveOverruns, "excessive_buffer_overrun_errors"),
    (Vl15Dropped, "vl15_dropped"),
    (TransmitWait, "transmit_wait"),
    (Qp1Dropped, "qp1_dropped"),
];

/// Each has a line even at 0, so that an alert on it can end.
const KINDS: [&str; 15] = [
    "unreachable",
    "inactive_link",
    "degraded_link",
    "errors",
    "duplicate_guid",
    "duplicate_lid",
    "no_manager",
    "several_masters",
    "missing_node",
    "new_node",
    "missing_link",
    "new_link",
    "moved_link",
    "no_route",
    "credit_loop",
];

pub(super) fn write(check: &Check, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "# HELP madstack_findings What is wrong with the fabric."
    )?;
    writeln!(out, "# TYPE madstack_findings gauge")?;
    for kind in KINDS {
        let count = check
            .findings
            .iter()
            .filter(|finding| finding.kind == kind)
            .count();
        writeln!(out, "madstack_findings{{kind=\"{kind}\"}} {count}")?;
    }
    for (group, is_switch) in [("switch", true), ("hca", false)] {
        let ports = check
            .subnet
            .nodes()
            .filter(|node| node.info().is_switch() == is_switch)
            .flat_map(Node::ports);
        let labelled = |port: mad_core::discover::Port<'_>| {
            format!(
                "guid=\"{}\",port=\"{}\"",
                port.node().info().node_guid(),
                port.number()
            )
        };
        let ports = Vec::from_iter(
            ports.filter_map(|port| Some((check.counters.totals(port)?, labelled(port)))),
        );
        for (counter, name) in NAMES {
            let name = format!("infiniband_{group}_port_{name}_total");
            let bytes = if [TransmitData, ReceiveData].contains(&counter) {
                4
            } else {
                1
            };
            let mut values = ports
                .iter()
                .filter_map(|(totals, labels)| {
                    Some((u128::from(totals.shown(counter)?) * bytes, labels))
                })
                .peekable();
            if values.peek().is_some() {
                writeln!(
                    out,
                    "# HELP {name} The port's {counter}.\n# TYPE {name} counter"
                )?;
            }
            values.try_for_each(|(value, labels)| writeln!(out, "{name}{{{labels}}} {value}"))?;
        }
    }
    Ok(())
}
