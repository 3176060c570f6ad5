//! Records from the subnet administrator (SA).

use anyhow::Result;
use mad_core::attr::{Attribute, PortInfo};
use mad_core::sa::{self, Filter, NodeRecord, PathRecord, Query, Record, SaError};
use mad_core::wire::{Address, Lid, RmppStatus};
use mad_core::{AgentConfig, Failure::Aborted, Outcome, Target};

use super::fields::Fields;
use super::{class, decode, smp};
use crate::console::Failure;
use crate::options::RequestOptions;
use crate::session::Session;

/// The SA of the local port's subnet.
pub(super) struct Administrator<'a> {
    address: Address,
    local_lid: Lid,
    options: &'a RequestOptions,
}

impl<'a> Administrator<'a> {
    pub(super) fn find(session: &mut Session<'_>, options: &'a RequestOptions) -> Result<Self> {
        let local = smp::get(session, options, Target::LOCAL, PortInfo::ID)?;
        let local = PortInfo::from_bytes(local);
        if !local.sm_lid().is_unicast() {
            let advice = "records come from a subnet manager, and none has set up this port; \
                          start one with `madstack manage`";
            return Err(Failure(advice.into()).into());
        }
        Ok(Self {
            address: sa::address(&local),
            local_lid: local.lid(),
            options,
        })
    }

    /// The SA at `address`. The local port's LID stays unknown, so there are no paths to ask for.
    pub(super) fn at(address: Address, options: &'a RequestOptions) -> Self {
        Self {
            address,
            local_lid: Lid::UNASSIGNED,
            options,
        }
    }

    /// The record of the port with this LID, or else of every port.
    pub(super) fn nodes(&self, session: &mut Session<'_>, lid: Option<Lid>) -> Result<Vec<Fields>> {
        let all = Filter::<NodeRecord>::ANY;
        self.ask(
            session,
            all,
            lid.map(|lid| all.lid(lid)),
            decode::node_record,
        )
    }

    /// A path from the local port to this LID, or else to every port.
    pub(super) fn paths(&self, session: &mut Session<'_>, lid: Option<Lid>) -> Result<Vec<Fields>> {
        let all = Filter::<PathRecord>::ANY
            .source_lid(self.local_lid)
            .at_most(1);
        self.ask(
            session,
            all,
            lid.map(|lid| all.destination_lid(lid)),
            decode::path_record,
        )
    }

    /// One record is asked for with a Get, which works where RMPP does not.
    fn ask<R: Record>(
        &self,
        session: &mut Session<'_>,
        all: Filter<R>,
        one: Option<Filter<R>>,
        decode: fn(R) -> Fields,
    ) -> Result<Vec<Fields>> {
        let agent = session.stack.register(AgentConfig::client().rmpp())?;
        let sa = self.address;
        let is_table = one.is_none();
        let query = match one {
            Some(one) => Query::get(agent, sa, one),
            None => Query::table(agent, sa, all),
        };
        let mut records = Vec::new();
        let mut query = query
            .timeout(self.options.timeout())
            .retries(self.options.retries())
            .each(|record| records.push(decode(record)));
        session.run(&mut query);
        query.result().map_err(|error| {
            let advice = match error {
                // ibsim passes on the first 256 bytes of a table, which are no valid segment.
                SaError::NoReply(Outcome::Failed(Aborted(status)))
                    if is_table
                        && ![RmppStatus::TOO_SLOW, RmppStatus::NO_RESOURCES].contains(&status) =>
                {
                    "; where there is no RMPP, as on ibsim, ask for one record with --lid"
                }
                _ => "",
            };
            Failure(format!("{}: {error}{advice}", class::name(&sa)))
        })?;
        Ok(records)
    }
}
