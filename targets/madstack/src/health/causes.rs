//! Joins the findings that have one cause.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};
use std::hash::Hash;

use mad_core::discover::Subnet;
use mad_core::wire::{DirectedPath, PortNumber};

use super::finding::{End, Finding};

pub(super) fn merge(subnet: &Subnet<'_>, findings: &mut Vec<Finding>) {
    let twin = |finding: &Finding| {
        let twin = finding.ends.iter().find(|end| end.port.is_none());
        twin.filter(|_| finding.kind == "duplicate_guid").cloned()
    };
    join(findings, twin, |first, other| first.ends.extend(other.ends));
    for finding in findings.iter_mut() {
        let mut seen = HashSet::new();
        finding.ends.retain(|end| seen.insert(end.clone()));
    }
    merge_losses(subnet, findings);
    merge_errors(findings);
}

/// Requests that were lost beyond a cable with errors may all have been lost on it.
fn merge_losses(subnet: &Subnet<'_>, findings: &mut Vec<Finding>) {
    let errors = findings.iter().filter(|finding| finding.kind == "errors");
    let cables = errors.filter(|finding| finding.ends.len() == 2);
    let sick = HashSet::<_>::from_iter(cables.flat_map(|finding| finding.ends.clone()));
    let first_on = |route: &DirectedPath| {
        let mut node = subnet.local_port().filter(|_| !sick.is_empty())?.node();
        for &number in route.ports() {
            let exit = node.port(PortNumber(number))?;
            if sick.contains(&exit.into()) {
                return Some(End::from(exit));
            }
            node = exit.peer()?.node();
        }
        None
    };
    let cable = |finding: &Finding| first_on(finding.lost_on.as_ref()?);
    join(findings, cable, |first, other| {
        first
            .behind
            .extend(other.ends.into_iter().take(1).chain(other.behind));
    });
    for finding in findings {
        if let Some(end) = cable(finding) {
            finding.detail += &format!("; the way there is through {end}, which has errors");
        }
    }
}

/// Errors at a port whose far end is unknown belong with the finding that says what should be there.
fn merge_errors(findings: &mut Vec<Finding>) {
    let is_lone = |finding: &Finding| finding.kind == "errors" && finding.ends.len() == 1;
    let mut owners = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        if finding.is_silence || finding.kind.starts_with("missing_") {
            owners.extend(finding.ends.iter().map(|end| (end.clone(), index)));
        }
    }
    let owner = |finding: &Finding| owners.get(finding.ends.first().filter(|_| is_lone(finding))?);
    for index in 0..findings.len() {
        if let Some(&owner) = owner(&findings[index]) {
            let [errors, owner] = findings
                .get_disjoint_mut([index, owner])
                .expect("their kinds differ");
            owner.detail += &format!("; {}", errors.detail);
            owner.excesses.append(&mut errors.excesses);
        }
    }
    findings.retain(|finding| owner(finding).is_none());
}

/// Has the first finding with each key take in the others.
fn join<K: Eq + Hash>(
    findings: &mut Vec<Finding>,
    key: impl Fn(&Finding) -> Option<K>,
    take_in: impl Fn(&mut Finding, Finding),
) {
    let mut firsts = HashMap::new();
    for finding in std::mem::take(findings) {
        match key(&finding).map(|key| firsts.entry(key)) {
            Some(Entry::Occupied(first)) => take_in(&mut findings[*first.get()], finding),
            entry => {
                entry.map(|entry| entry.or_insert(findings.len()));
                findings.push(finding);
            }
        }
    }
}
