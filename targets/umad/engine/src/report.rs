//! What a port is doing, for people and scripts.

use std::collections::BTreeMap;

use mad_core::wire::DirectedSmp;
use mad_core::{Counters, Outstanding};
use mad_osal::Now;
use serde::{Deserialize, Serialize};

use crate::file::File;
use crate::port::Port;

/// One port's stack and files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PortReport {
    /// The name of the port's node.
    pub node: String,
    /// The port's number.
    pub port: u8,
    /// Open files.
    pub files: usize,
    /// Registered agents.
    pub agents: usize,
    /// Sends that wait for their file's share of the stack.
    pub backlog: usize,
    /// Messages that wait for their file to read them.
    pub unread: usize,
    /// The stack's [`Counters`], by name.
    pub counters: BTreeMap<String, u64>,
    /// Dropped packets, by reason. `file_full` counts those that a program did not read in time.
    pub dropped: BTreeMap<String, u64>,
    /// Sends that the stack holds, oldest first.
    pub outstanding: Vec<RequestReport>,
}

/// One unfinished send.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RequestReport {
    /// Its transaction id, in hexadecimal.
    pub tid: String,
    /// Its management class.
    pub class: u8,
    /// Its method.
    pub method: u8,
    /// Its attribute id.
    pub attribute_id: u16,
    /// Its directed route, if it has one.
    pub route: Option<String>,
    /// The LID that it goes to, if it has no route.
    pub lid: Option<u16>,
    /// What it waits for: `queued`, `sending` or `waiting`.
    pub phase: String,
    /// Milliseconds since the stack took it.
    pub age_ms: u64,
    /// How many times it has been transmitted.
    pub attempts: u32,
    /// How many more times it may be.
    pub retries_left: u16,
}

impl PortReport {
    pub(crate) fn new<'a>(port: &Port, files: impl Iterator<Item = &'a File>, now: Now) -> Self {
        let files: Vec<_> = files.collect();
        let counters = port.stack.counters().clone();
        let drops = counters
            .drops
            .iter()
            .map(|(reason, count)| (reason.name(), count))
            .chain((port.unread > 0).then_some(("file_full", port.unread)));
        let mut outstanding: Vec<_> = port
            .stack
            .outstanding(now)
            .map(RequestReport::new)
            .collect();
        outstanding.sort_by_key(|request| std::cmp::Reverse(request.age_ms));
        Self {
            node: port.name.clone(),
            port: port.id.number.0,
            files: files.len(),
            agents: port.agent_count(),
            backlog: files.iter().map(|file| file.backlog.len()).sum(),
            unread: files.iter().map(|file| file.inbox.len()).sum(),
            counters: by_name(totals(&counters)),
            dropped: by_name(drops),
            outstanding,
        }
    }
}

impl RequestReport {
    fn new(send: Outstanding<'_>) -> Self {
        let mad = &send.packet.mad;
        let route = DirectedSmp::new(mad).and_then(|smp| smp.path());
        Self {
            tid: mad.tid().to_string(),
            class: mad.class().0,
            method: mad.method().0,
            attribute_id: mad.attribute_id().0,
            route: route.map(|route| route.to_string()),
            lid: route.is_none().then_some(send.packet.peer.lid.0),
            phase: send.phase.name().into(),
            age_ms: send.age.as_millis().try_into().unwrap_or(u64::MAX),
            attempts: send.attempts,
            retries_left: send.retries_left.0,
        }
    }
}

fn totals(counters: &Counters) -> [(&'static str, u64); 10] {
    [
        ("requests", counters.requests),
        ("answered", counters.answered),
        ("sent", counters.sent),
        ("timeouts", counters.timeouts),
        ("cancelled", counters.cancelled),
        ("failed", counters.failed),
        ("retries", counters.retries),
        ("packets_sent", counters.packets_sent),
        ("packets_received", counters.packets_received),
        ("unsupported", counters.unsupported),
    ]
}

fn by_name(counts: impl IntoIterator<Item = (&'static str, u64)>) -> BTreeMap<String, u64> {
    counts
        .into_iter()
        .map(|(name, count)| (name.into(), count))
        .collect()
}
