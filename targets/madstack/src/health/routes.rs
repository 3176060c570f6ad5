//! `--routes`: follows the switches' tables from every adapter to every other.
//!
//! Routes to and from the switches themselves carry too little to block a link, and are left out.

use std::collections::BTreeMap;

use anyhow::Result;
use mad_core::attr::PortState;
use mad_core::discover::{Node, Port, Subnet};
use mad_core::sma::Block;
use mad_core::wire::{AttributeId, Lid, Mad, PortNumber, SMP_DATA_LEN, Smp};
use serde::Serialize;

use super::batch::{self, Get};
use super::finding::{End, Finding};
use crate::console::{self, count};
use crate::options::RequestOptions;
use crate::session::Session;

/// A route is an adapter's port and a LID of another.
#[derive(Debug, Default, Serialize)]
pub(super) struct Routes {
    pub(super) route_count: u64,
    pub(super) missing_routes: u64,
    /// The ends of the link between switches that carries the most, in that direction.
    pub(super) busiest_link: Vec<End>,
    pub(super) busiest_load: u64,
}

struct Switch<'s> {
    node: Node<'s>,
    table: Vec<u8>,
    adapters: u64,
    /// For each port: the switch beyond it, its routes, and a bit for each port there that they take.
    far: Vec<Option<usize>>,
    loads: Vec<u64>,
    waits: Vec<[u64; 4]>,
}

/// Where a switch's route to one LID ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Unknown,
    Followed,
    Arrives,
    EndsAt(usize),
}

pub(super) fn check(
    session: &mut Session<'_>,
    options: &RequestOptions,
    subnet: &Subnet<'_>,
    findings: &mut Vec<Finding>,
    skipped: &mut Vec<String>,
) -> Result<Option<Routes>> {
    let adapters = subnet
        .nodes()
        .filter(|node| !node.info().is_switch())
        .flat_map(Node::ports);
    let adapters = adapters.filter(|port| {
        port.peer()
            .is_some_and(|peer| peer.node().info().is_switch())
    });
    let targets = Vec::from_iter(adapters.flat_map(|port| lids(port).map(move |lid| (port, lid))));
    let Some(top) = targets.iter().map(|&(_, lid)| lid).max() else {
        skipped.push("skipped the routes: no adapter on a switch has a LID".into());
        return Ok(None);
    };
    let is_active = |port: Port<'_>| {
        port.info()
            .is_some_and(|info| info.state() >= PortState::ACTIVE)
    };
    if !subnet.links().any(|(port, _)| is_active(port)) {
        skipped.push("skipped the routes: no link is Active".into());
        return Ok(None);
    }
    let (mut switches, places) = list_switches(subnet);
    if switches
        .iter()
        .any(|switch| switch.node.ports().any(is_blind))
    {
        skipped.push("skipped the rest of each route that leads to an unknown node".into());
    }
    let unread = read_tables(session, options, &mut switches, top)?;
    if !unread.is_empty() {
        let unread = unread.into_iter().map(|index| {
            Finding::new(
                "unreachable",
                [switches[index].node],
                "the forwarding table cannot be read".into(),
            )
        });
        findings.extend(unread);
        skipped.push("skipped the routes: a switch's table could not be read".into());
        return Ok(None);
    }
    let (mut routes, mut breaks) = (
        Routes::default(),
        BTreeMap::<usize, (u64, Vec<(Port<'_>, Lid)>)>::new(),
    );
    for (target, lid) in targets {
        let last = target.peer().expect("it is on a switch");
        for (at, missing) in follow(
            &mut switches,
            (places[last.node().index()], last.number()),
            lid,
            &mut routes,
        ) {
            let (total, lids) = breaks.entry(at).or_default();
            *total += missing;
            lids.push((target, lid));
        }
    }
    for (at, (missing, lids)) in breaks {
        let named = console::list(
            lids.iter()
                .map(|&(port, lid)| format!("{lid} ({})", End::from(port).name())),
        );
        let detail = format!(
            "{} end or go round in circles here, to LID {named}",
            count(missing, "route", "routes")
        );
        findings.push(Finding::new("no_route", [switches[at].node], detail));
        routes.missing_routes += missing;
    }
    let port = |(at, number): (usize, usize)| switches[at].node.port(PortNumber(number as u8));
    if let Some(cycle) = find_cycle(&switches) {
        let detail = "each of these links can wait for the next, and the last for the first, so they can deadlock";
        findings.push(Finding::new(
            "credit_loop",
            cycle.into_iter().filter_map(port),
            detail.into(),
        ));
    }
    let loads = switches.iter().enumerate().flat_map(|(at, switch)| {
        switch
            .loads
            .iter()
            .enumerate()
            .map(move |(number, &load)| (load, (at, number)))
    });
    if let Some((load, link)) = loads.max().filter(|&(load, _)| load > 0) {
        routes.busiest_load = load;
        routes.busiest_link.extend(
            port(link)
                .into_iter()
                .chain(port(link).and_then(Port::peer))
                .map(End::from),
        );
    }
    Ok(Some(routes))
}

/// What lies beyond it may forward, although it is unknown.
fn is_blind(port: Port<'_>) -> bool {
    port.number() != PortNumber::MANAGEMENT
        && port.peer().is_none()
        && port.info().is_none_or(|info| info.is_linked())
}

fn lids(port: Port<'_>) -> impl Iterator<Item = Lid> + use<> {
    let info = port.info().filter(|info| info.lid().is_unicast());
    info.map_or(0..0, |info| info.lid().0..info.lid().0 + (1 << info.lmc()))
        .map(Lid)
}

/// Also gives each node's place among them.
fn list_switches<'s>(subnet: &'s Subnet<'_>) -> (Vec<Switch<'s>>, Vec<usize>) {
    let (nodes, mut places) = (
        Vec::from_iter(subnet.nodes().filter(|node| node.info().is_switch())),
        vec![0; subnet.node_count()],
    );
    nodes
        .iter()
        .enumerate()
        .for_each(|(place, node)| places[node.index()] = place);
    let switch = |node: Node<'s>| {
        let peers = || node.ports().map(|port| port.peer().map(Port::node));
        let far = Vec::from_iter(peers().map(|peer| {
            peer.filter(|peer| peer.info().is_switch())
                .map(|peer| places[peer.index()])
        }));
        Switch {
            node,
            table: Vec::new(),
            adapters: peers()
                .flatten()
                .filter(|peer| !peer.info().is_switch())
                .count() as u64,
            loads: vec![0; far.len()],
            waits: vec![[0; 4]; far.len()],
            far,
        }
    };
    (nodes.into_iter().map(switch).collect(), places)
}

/// Gives the switches that left a block unread.
fn read_tables(
    session: &mut Session<'_>,
    options: &RequestOptions,
    switches: &mut [Switch<'_>],
    top: Lid,
) -> Result<Vec<usize>> {
    let (mut blocks, mut missing) = (Vec::new(), Vec::new());
    let routes = Vec::from_iter(switches.iter().map(|switch| switch.node.route()));
    for (index, switch) in switches.iter_mut().enumerate() {
        let own = switch
            .node
            .switch_info()
            .map_or(top, |info| info.linear_top());
        switch.table = vec![Block::NO_PORT; usize::from(own.min(top).0) + 1];
        missing.push(switch.table.len().div_ceil(SMP_DATA_LEN));
        blocks.extend((0..missing[index]).map(|block| (block, index)));
    }
    // The requests in flight then go to different switches.
    blocks.sort_unstable();
    let get = |item: usize| Get {
        route: routes[blocks[item].1],
        attribute: AttributeId::LINEAR_FORWARDING_TABLE,
        modifier: blocks[item].0 as u32,
    };
    let take = |item: usize, reply: &Mad| {
        let ((block, index), Some(smp)) = (blocks[item], Smp::new(reply)) else {
            return;
        };
        switches[index].table[block * SMP_DATA_LEN..]
            .iter_mut()
            .zip(smp.data())
            .for_each(|(entry, &exit)| *entry = exit);
        missing[index] -= 1;
    };
    batch::run(
        session,
        (options, options.retries()),
        ("reading tables", blocks.len()),
        get,
        take,
    )?;
    Ok((0..missing.len())
        .filter(|&index| missing[index] > 0)
        .collect())
}

/// Counts the routes to one LID, whose last hop is `last`. Gives how many end at which switch.
fn follow(
    switches: &mut [Switch<'_>],
    last: (usize, PortNumber),
    lid: Lid,
    routes: &mut Routes,
) -> BTreeMap<usize, u64> {
    let exit = |switch: &Switch<'_>| {
        usize::from(
            *switch
                .table
                .get(usize::from(lid.0))
                .unwrap_or(&Block::NO_PORT),
        )
    };
    let next = |switch: &Switch<'_>| *switch.far.get(exit(switch))?;
    // Each switch comes after the one that it leads to.
    let (mut fates, mut order) = (
        vec![Fate::Unknown; switches.len()],
        Vec::with_capacity(switches.len()),
    );
    for start in 0..switches.len() {
        let (mut at, first) = (start, order.len());
        let fate = loop {
            match fates[at] {
                Fate::Unknown => (fates[at], _) = (Fate::Followed, order.push(at)),
                Fate::Followed => break Fate::EndsAt(at),
                known => break known,
            }
            match next(&switches[at]) {
                Some(next) => at = next,
                None if (at, exit(&switches[at])) == (last.0, last.1.0.into()) => {
                    break Fate::Arrives;
                }
                None => {
                    let port = switches[at]
                        .node
                        .port(PortNumber(exit(&switches[at]) as u8));
                    break if port.is_some_and(is_blind) {
                        Fate::Arrives
                    } else {
                        Fate::EndsAt(at)
                    };
                }
            }
        };
        order[first..].reverse();
        order[first..].iter().for_each(|&at| fates[at] = fate);
    }
    let (mut flows, mut breaks) = (
        Vec::from_iter(switches.iter().map(|switch| switch.adapters)),
        BTreeMap::new(),
    );
    flows[last.0] -= 1;
    routes.route_count += flows.iter().sum::<u64>();
    for at in order.into_iter().rev() {
        match (fates[at], next(&switches[at])) {
            _ if flows[at] == 0 => {}
            (Fate::EndsAt(end), _) => *breaks.entry(end).or_default() += flows[at],
            (_, Some(far)) => {
                let (port, onward) = (exit(&switches[at]), exit(&switches[far]));
                flows[far] += flows[at];
                switches[at].loads[port] += flows[at];
                switches[at].waits[port][onward / 64] |= 1 << (onward % 64);
            }
            _ => {}
        }
    }
    breaks
}

/// A search in depth, over links that wait for links.
fn find_cycle(switches: &[Switch<'_>]) -> Option<Vec<(usize, usize)>> {
    let awaited = |(at, port): (usize, usize)| {
        let (bits, far) = (switches[at].waits[port], switches[at].far[port]);
        (0..256)
            .filter(move |bit| bits[bit / 64] >> (bit % 64) & 1 != 0)
            .filter_map(move |onward| Some((far?, onward)))
    };
    // `Some(true)` while a link is on the path.
    let mut marks = Vec::from_iter(switches.iter().map(|switch| vec![None; switch.far.len()]));
    for start in switches
        .iter()
        .enumerate()
        .flat_map(|(at, switch)| (0..switch.far.len()).map(move |port| (at, port)))
    {
        let mut path = Vec::new();
        let mut next = Some(start);
        loop {
            match next.map(|link| (link, marks[link.0][link.1])) {
                Some((link, None)) => {
                    (marks[link.0][link.1], _) = (Some(true), path.push((link, awaited(link))))
                }
                Some((link, Some(true))) => {
                    return Some(
                        path.into_iter()
                            .map(|(link, _)| link)
                            .skip_while(|&other| other != link)
                            .collect(),
                    );
                }
                Some(_) => {}
                None => {
                    let ((at, port), _) = path.pop()?;
                    marks[at][port] = Some(false);
                }
            }
            let Some((_, onward)) = path.last_mut() else {
                break;
            };
            next = onward.next();
        }
    }
    None
}
