//! Writes the format of `ibnetdiscover`, which ibsim loads.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use mad_core::attr::{NodeType, drives_terminals};
use mad_core::wire::PortNumber;

use crate::node::DumpId;
use crate::{Cable, Node, Topology};

impl Topology {
    /// Writes the fabric as `ibnetdiscover` would, switches first, under a comment that says
    /// `title`. `out` had best be buffered.
    ///
    /// Nodes are named by their GUIDs. The format has no escapes, so a character in a
    /// description that could drive a terminal becomes a space.
    pub fn write_ibnetdiscover(&self, title: &str, mut out: impl Write) -> io::Result<()> {
        writeln!(out, "#\n# Topology file: {}\n#", OneLine(title))?;
        if let Some(end) = self.initiated_from() {
            let node = &self[end.node];
            let (node, port) = (node.guid.0, node.address_of(end.port).guid.0);
            writeln!(out, "# Initiated from node {node:016x} port {port:016x}")?;
        }
        let those = |switches| {
            self.nodes()
                .iter()
                .filter(move |n| n.is_switch() == switches)
        };
        for node in those(true).chain(those(false)) {
            write_header(node, &mut out)?;
            for (port, cable) in node.cables() {
                self.write_link(node, port, cable, &mut out)?;
            }
        }
        Ok(())
    }

    fn write_link(
        &self,
        node: &Node,
        port: PortNumber,
        cable: Cable,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let peer = &self[cable.peer.node];
        let (ours, theirs) = (node.address_of(port), peer.address_of(cable.peer.port));
        write!(out, "[{port}]")?;
        if !node.is_switch() {
            write!(out, "({:x}) ", ours.guid.0)?;
        }
        let peer_id = DumpId(peer.node_type, peer.guid);
        write!(out, "\t\"{peer_id}\"[{}]", cable.peer.port)?;
        if !peer.is_switch() {
            write!(out, "({:x}) ", theirs.guid.0)?;
        }
        write!(out, "\t\t# ")?;
        if !node.is_switch() {
            write!(out, "lid {} lmc {} ", ours.lid, ours.lmc)?;
        }
        let description = OneLine(&peer.description);
        writeln!(out, "\"{description}\" lid {} {}", theirs.lid, cable.known)?;
        // On a line of its own, no other reader of the format can take it for the rate.
        if cable.best != cable.known.usual_best() {
            writeln!(out, "# [{port}] supports {}", cable.best)?;
        }
        Ok(())
    }
}

fn write_header(node: &Node, out: &mut impl Write) -> io::Result<()> {
    let (setting, keyword) = match node.node_type {
        NodeType::SWITCH => ("switchguid", "Switch"),
        NodeType::ROUTER => ("rtguid", "Rt"),
        _ => ("caguid", "Ca"),
    };
    let port0 = node.port(PortNumber::MANAGEMENT);
    writeln!(out, "\nvendid={:#x}", node.vendor_id.0)?;
    writeln!(out, "devid={:#x}", node.device_id)?;
    writeln!(out, "sysimgguid={:#x}", node.system_guid.0)?;
    write!(out, "{setting}={:#x}", node.guid.0)?;
    if let Some(port) = port0 {
        write!(out, "({:x})", port.guid.0)?;
    }
    let (id, description) = (
        DumpId(node.node_type, node.guid),
        OneLine(&node.description),
    );
    write!(out, "\n{keyword}\t{} ", node.port_count())?;
    write!(out, "\"{id}\"\t\t# \"{description}\"")?;
    if let Some(port) = port0 {
        let sort = if node.enhanced_port_0 {
            "enhanced"
        } else {
            "base"
        };
        write!(out, " {sort} port 0 lid {} lmc {}", port.lid, port.lmc)?;
    }
    writeln!(out)
}

struct OneLine<'a>(&'a str);

impl fmt::Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pieces = self.0.split(drives_terminals);
        f.write_str(pieces.next().unwrap_or_default())?;
        pieces.try_for_each(|piece| f.write_char(' ').and_then(|()| f.write_str(piece)))
    }
}
