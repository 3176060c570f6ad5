//! Findings, in the words that every format shares.

use std::fmt;

use mad_core::discover::{Node, Port, Problem};
use mad_core::health::{self, Extent, Limits};
use mad_core::perf::Sweep;
use mad_core::wire::{AttributeId, DirectedPath, Guid};
use serde::{Serialize, Serializer};

use crate::console::{Escaped, count};
use crate::discover::report::{describe_gap, description};

/// Scripts rely on these names.
#[derive(Debug, Serialize)]
pub(super) struct Finding {
    pub(super) kind: &'static str,
    /// The ends of the cable, or the ports that clash, or the hops of a loop.
    pub(super) ends: Vec<End>,
    /// What was seen. It is safe to print.
    pub(super) detail: String,
    /// The nodes that this also stands for.
    pub(super) behind: Vec<End>,
    pub(super) excesses: Vec<Excess>,
    /// The node beyond the first end is unknown.
    #[serde(skip)]
    pub(super) is_silence: bool,
    /// The route of a request that got no reply.
    #[serde(skip)]
    pub(super) lost_on: Option<DirectedPath>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(super) struct End {
    pub(super) description: Option<String>,
    #[serde(serialize_with = "as_text")]
    pub(super) guid: Guid,
    pub(super) port: Option<u8>,
}

#[derive(Debug, Serialize)]
pub(super) struct Excess {
    #[serde(serialize_with = "as_text")]
    guid: Guid,
    port: u8,
    name: &'static str,
    value: u64,
    /// The counter is full.
    at_least: bool,
}

fn as_text<S: Serializer>(guid: &Guid, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(guid)
}

impl From<Node<'_>> for End {
    fn from(node: Node<'_>) -> Self {
        Self {
            description: description(node).map(Into::into),
            guid: node.info().node_guid(),
            port: None,
        }
    }
}

impl From<Port<'_>> for End {
    fn from(port: Port<'_>) -> Self {
        Self {
            port: Some(port.number().0),
            ..port.node().into()
        }
    }
}

impl End {
    /// The description, or else the GUID. It is safe to print.
    pub(super) fn name(&self) -> String {
        let description = self.description.as_deref().filter(|text| !text.is_empty());
        description.map_or_else(|| self.guid.to_string(), |text| Escaped(text).to_string())
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "\"{}\" {}",
            Escaped(self.description.as_deref().unwrap_or_default()),
            self.guid
        )?;
        self.port.map_or(Ok(()), |port| write!(f, " port {port}"))
    }
}

impl Finding {
    pub(super) fn new(
        kind: &'static str,
        ends: impl IntoIterator<Item = impl Into<End>>,
        detail: String,
    ) -> Self {
        let ends = ends.into_iter().map(Into::into).collect();
        Self {
            kind,
            ends,
            detail,
            behind: Vec::new(),
            excesses: Vec::new(),
            is_silence: false,
            lost_on: None,
        }
    }

    pub(super) fn of(found: health::Finding<'_>, counters: &Sweep<'_>, limits: Limits) -> Self {
        use health::Finding::*;
        let mut finding = Self::new(
            found.kind(),
            found.ports().into_iter().flatten(),
            String::new(),
        );
        finding.detail = match found {
            Unreachable(gap) | DuplicateGuid(gap) => {
                finding.is_silence = gap.attribute == AttributeId::NODE_INFO && gap.port.is_some();
                finding.lost_on = matches!(gap.problem, Problem::NoReply(_)).then_some(gap.route);
                finding.ends.extend(gap.twin.map(End::from));
                describe_gap(&gap)
            }
            UnreadCounters(_, problem) => format!("the counters cannot be read: {problem}"),
            InactiveLink(port, Extent::Link) if port.peer().is_none() => {
                "this port has no link, so nothing else could be checked".into()
            }
            InactiveLink(port, Extent::Link) => {
                let state = |port: Option<Port<'_>>| {
                    port.and_then(Port::info)
                        .and_then(|info| info.state().name())
                        .unwrap_or("unknown")
                };
                format!(
                    "the ends are {} and {}",
                    state(Some(port)),
                    state(port.peer())
                )
            }
            InactiveLink(port, Extent::Switch) => {
                finding.behind = port
                    .node()
                    .ports()
                    .filter_map(Port::peer)
                    .map(End::from)
                    .collect();
                format!(
                    "none of the switch's {} is Active",
                    count(finding.behind.len(), "link", "links")
                )
            }
            InactiveLink(_, Extent::Subnet) => "neither this link nor any other is Active".into(),
            DegradedLink(_, rate, best) => {
                format!("it runs at {rate}, and both ends support {best}")
            }
            Errors(_) => {
                let ends = found.ports().into_iter().flatten();
                let at_each = ends.filter_map(|port| finding.add_excesses(port, counters, limits));
                Vec::from_iter(at_each).join("; ")
            }
            DuplicateLid(_, _, lid) => format!("both have LID {lid}"),
            NoManager => "no subnet manager answers as the master".into(),
            SeveralMasters(..) => "each has a subnet manager that answers as the master".into(),
            _ => String::new(),
        };
        finding
    }

    fn add_excesses(
        &mut self,
        port: Port<'_>,
        counters: &Sweep<'_>,
        limits: Limits,
    ) -> Option<String> {
        let (totals, end, mut words) = (counters.totals(port)?, End::from(port), Vec::new());
        for (counter, total) in limits.excesses(counters, port) {
            let (name, at_least) = (counter.name(), totals.is_full(counter));
            let value = if at_least {
                total.max(totals.shown(counter)?)
            } else {
                total
            };
            words.push(match (limits, at_least) {
                (Limits::Usual, false) => format!("{name} {value}"),
                (Limits::NoGrowth, false) => format!("{name} +{value}"),
                (_, true) => format!("{name} at least {value}"),
            });
            self.excesses.push(Excess {
                guid: end.guid,
                port: port.number().0,
                name,
                value,
                at_least,
            });
        }
        (!words.is_empty()).then(|| {
            format!(
                "{} at {} port {}",
                words.join(", "),
                end.name(),
                port.number()
            )
        })
    }
}
