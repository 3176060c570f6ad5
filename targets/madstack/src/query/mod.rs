//! `madstack query`.

mod class;
mod counters;
mod decode;
mod fields;
mod records;
pub(crate) mod smp;
mod subject;

use std::net::IpAddr;
use std::process::ExitCode;

use anyhow::{Result, bail};
use mad_core::Target;
use mad_core::attr::{Attribute, PortInfo};
use mad_core::wire::{Address, Class, DirectedPath, GlobalRoute, Lid, PortNumber};

use crate::console::{self, Failure, FormatOption};
use crate::link::sim::State;
use crate::options::parse_number;
use crate::session::{Session, SessionOptions};
use fields::Fields;
use records::Administrator;
use subject::Subject;
pub(crate) use subject::attribute_name;

const EXAMPLES: &str = "\
Examples:
  madstack query node-info --route 0,1,3
  madstack query port-info --route 0,1 --port 3
  madstack query node-description --lid 4 --format json
  madstack query port-counters --lid 1 --port 3
  madstack query 0x0016 --link ibsim
  madstack query class-port-info --class performance --lid 4 --link umad
  madstack query path-records --lid 4 --link ibsim";

/// Make one request, and decode the reply
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// node-info, node-description, port-info, switch-info, or an SMP attribute's number;
    /// port-counters or class-port-info; or, from the subnet administrator, node-records or path-records
    #[arg(value_name = "ATTRIBUTE")]
    subject: Subject,

    /// Ask the node at the end of this directed route, such as 0,1,3 [default: 0, the local port]
    #[arg(long, value_name = "PORTS", conflicts_with = "lid")]
    route: Option<DirectedPath>,

    /// Ask the port with this LID; for records, ask about it alone
    #[arg(long, value_name = "N", value_parser = parse_lid)]
    lid: Option<Lid>,

    /// Send the request to this GID, which on RoCE is an IP address; for class-port-info and
    /// node-records
    #[arg(long, value_name = "GID")]
    gid: Option<IpAddr>,

    /// Which of the local port's GIDs to send from [default: 0]
    #[arg(long, value_name = "N", requires = "gid")]
    gid_index: Option<u8>,

    /// The class for class-port-info: sa, performance, cm or a number [default: performance]
    #[arg(long, value_name = "CLASS", value_parser = class::parse)]
    class: Option<Class>,

    /// The port to ask about; for other attributes than port-info, the modifier [default: 0]
    #[arg(long, visible_alias = "modifier", value_name = "N")]
    port: Option<u32>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    session: SessionOptions,
}

fn parse_lid(text: &str) -> Result<Lid, &'static str> {
    let lid = parse_number(text)
        .ok()
        .map(Lid)
        .filter(|lid| lid.is_unicast());
    lid.ok_or("a port's LID is from 1 to 49151")
}

impl Args {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        let is_of_sa = matches!(self.subject, Subject::NodeRecords | Subject::PathRecords);
        self.check()?;
        let state = match (self.subject, self.lid) {
            (Subject::Smp(_), None) => State::ManagedIfPossible,
            _ if is_of_sa || self.class == Some(Class::SUBNET_ADMIN) => State::WithManager,
            _ => State::Managed,
        };
        let mut rig = self.session.open(state)?;
        let fabric = &self.session.fabric;
        if fabric.link.is_none() && fabric.fabric.is_none() {
            console::note(format_args!("this is the {}", fabric.describe()));
        }
        let (answers, _) = rig.run(|session| self.ask(session))?;
        let text = |out: &mut _| Fields::write_all(&answers, out);
        match &answers[..] {
            [attribute] if !is_of_sa => self.format.print(attribute, text),
            records => self.format.print(&records, text),
        }?;
        rig.check_capture().map(|()| ExitCode::SUCCESS)
    }

    /// Refuses options that would be ignored.
    fn check(&self) -> Result<()> {
        let has_smp_options = self.route.is_some() || self.port.is_some();
        match self.subject {
            Subject::ClassPortInfo
                if has_smp_options || self.lid.is_none() && self.gid.is_none() =>
            {
                bail!("class-port-info goes to a --lid or a --gid, and takes no --route or --port")
            }
            Subject::ClassPortInfo => Ok(()),
            _ if self.class.is_some() => bail!("--class is only for class-port-info"),
            Subject::PortCounters if self.port > Some(255) => bail!("--port is from 0 to 255"),
            Subject::Smp(_) | Subject::PortCounters | Subject::PathRecords
                if self.gid.is_some() =>
            {
                bail!("--gid is only for class-port-info and node-records")
            }
            Subject::NodeRecords | Subject::PathRecords if has_smp_options => {
                bail!(
                    "records come from the SA, so --route and --port do not apply; --lid picks one"
                )
            }
            _ => Ok(()),
        }
    }

    /// QP1 at `lid`, and at `--gid` if there is one.
    fn general_services(&self, lid: Option<Lid>) -> Address {
        let mut peer = Address::general_services(lid.unwrap_or(Lid::UNASSIGNED));
        peer.global = self.gid.map(|gid| {
            let mut global = GlobalRoute::to(gid.into());
            global.gid_index = self.gid_index.unwrap_or(0);
            global
        });
        peer
    }

    fn target(&self) -> Target {
        let target = self.route.map(Target::from).or(self.lid.map(Target::from));
        target.unwrap_or(Target::LOCAL)
    }

    /// The LID of the node that is named, and the port to ask about. By default that is the one reached.
    fn find_port(&self, session: &mut Session<'_>) -> Result<(Lid, PortNumber)> {
        let info = PortInfo::from_bytes(smp::get(
            session,
            &self.session.requests,
            self.target(),
            PortInfo::ID,
        )?);
        if !info.lid().is_unicast() {
            bail!(Failure(
                "counters are read by LID, and no subnet manager has given that port one".into()
            ));
        }
        Ok((
            info.lid(),
            self.port
                .map_or(info.local_port(), |port| PortNumber(port as u8)),
        ))
    }

    fn ask(&self, session: &mut Session<'_>) -> Result<Vec<Fields>> {
        let options = &self.session.requests;
        match self.subject {
            Subject::Smp(attribute) => {
                let target = self.target().modifier(self.port.unwrap_or(0));
                let data = smp::get(session, options, target, attribute)?;
                Ok(vec![decode::attribute(attribute, data)])
            }
            Subject::PortCounters => {
                let (lid, port) = match self.lid.zip(self.port) {
                    Some((lid, port)) => (lid, PortNumber(port as u8)),
                    None => self.find_port(session)?,
                };
                Ok(vec![counters::of_port(
                    session,
                    options,
                    Address::general_services(lid),
                    port,
                )?])
            }
            Subject::ClassPortInfo => {
                let peer = self.general_services(self.lid);
                let class = self.class.unwrap_or(Class::PERFORMANCE);
                Ok(vec![class::port_info(session, options, peer, class)?])
            }
            Subject::NodeRecords if self.gid.is_some() => {
                Administrator::at(self.general_services(None), options).nodes(session, self.lid)
            }
            Subject::NodeRecords => Administrator::find(session, options)?.nodes(session, self.lid),
            Subject::PathRecords => Administrator::find(session, options)?.paths(session, self.lid),
        }
    }
}
