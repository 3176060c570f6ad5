//! Tells the ports that lead to one silent switch from those that lead to several.
//!
//! A switch whose agent has hung may still forward. So each of its ports is tried in turn, and a reply
//! from a known port shows that this port leads to it too.

use std::collections::HashSet;

use anyhow::Result;
use mad_core::Retries;
use mad_core::attr::{Attribute, NodeDescription, NodeInfo};
use mad_core::discover::{Port, Problem, Subnet};
use mad_core::wire::{DirectedPath, Mad, PortNumber, Smp};

use super::batch::{self, Get};
use super::finding::{End, Finding};
use crate::options::RequestOptions;
use crate::session::Session;

/// Behind an adapter every try times out, so there are few of both.
const MOST_NODES: usize = 8;
const RETRIES: Retries = Retries(2);

/// One node that does not answer.
pub(super) struct Silent {
    /// The known ports that lead to it.
    ports: Vec<End>,
    behind: Vec<End>,
}

pub(super) fn look_behind(
    session: &mut Session<'_>,
    options: &RequestOptions,
    subnet: &Subnet<'_>,
) -> Result<Vec<Silent>> {
    let is_silent = |problem| matches!(problem, Problem::NoReply(_));
    let gaps = subnet
        .unreachable()
        .filter(|gap| gap.attribute == NodeInfo::ID && is_silent(gap.problem));
    let widest = subnet
        .nodes()
        .map(|node| node.info().port_count())
        .max()
        .unwrap_or(0);
    let (mut found, mut seen) = (Vec::<Silent>::new(), HashSet::new());
    for (route, entry) in gaps.filter_map(|gap| Some((gap.route, gap.port?))) {
        if found.len() == MOST_NODES || !seen.insert(entry.index()) {
            continue;
        }
        let routes =
            Vec::from_iter((1..=widest).filter_map(|port| route.then(PortNumber(port)).ok()));
        let mut silent = Silent {
            ports: vec![entry.into()],
            behind: Vec::new(),
        };
        let mut unknown = Vec::new();
        for (route, info) in ask::<NodeInfo>(session, options, &routes)? {
            let known = subnet
                .node_with(info.node_guid())
                .and_then(|node| node.port(info.local_port()));
            match known.filter(|port| port.node().info().is_switch() || port.guid().is_some()) {
                Some(port) => silent.ports.extend(
                    Some(port)
                        .filter(|&port| seen.insert(Port::index(port)))
                        .map(End::from),
                ),
                None => unknown.push((route, info)),
            }
        }
        let names = ask::<NodeDescription>(
            session,
            options,
            &Vec::from_iter(unknown.iter().map(|&(route, _)| route)),
        )?;
        silent.behind.extend(unknown.iter().map(|(route, info)| {
            End {
                description: names
                    .iter()
                    .find(|(named, _)| named == route)
                    .map(|(_, name)| name.text().into()),
                guid: info.node_guid(),
                port: Some(info.local_port().0),
            }
        }));
        found.push(silent);
    }
    Ok(found)
}

/// The answers, in the order of the routes.
fn ask<A: Attribute>(
    session: &mut Session<'_>,
    options: &RequestOptions,
    routes: &[DirectedPath],
) -> Result<Vec<(DirectedPath, A)>> {
    let mut answers = Vec::from_iter(routes.iter().map(|_| None));
    let get = |index: usize| Get {
        route: routes[index],
        attribute: A::ID,
        modifier: 0,
    };
    let take = |index: usize, reply: &Mad| {
        answers[index] = Smp::new(reply).map(|smp| (routes[index], A::from_bytes(*smp.data())))
    };
    batch::run(
        session,
        (options, RETRIES.min(options.retries())),
        ("looking behind a silent node", routes.len()),
        get,
        take,
    )?;
    Ok(answers.into_iter().flatten().collect())
}

/// Leaves one finding for each silent node.
pub(super) fn merge(findings: &mut Vec<Finding>, silent: Vec<Silent>) {
    for Silent { ports, behind } in silent {
        findings.retain(|finding| !(finding.is_silence && ports[1..].contains(&finding.ends[0])));
        if let Some(finding) = findings
            .iter_mut()
            .find(|finding| finding.is_silence && finding.ends[0] == ports[0])
        {
            (finding.ends, finding.behind) = (ports, behind);
        }
    }
}
