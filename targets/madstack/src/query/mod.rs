//! `madstack query`.

mod decode;
mod fields;
mod subject;

use std::process::ExitCode;

use anyhow::Result;
use mad_core::wire::{Address, AttributeId, Lid, Method, Path, SMP_DATA_LEN, Smp};
use mad_core::{AgentConfig, Ended, Event, Request};

use crate::console::{self, Failure, count};
use crate::link::sim::State;
use crate::session::{Session, SessionOptions};
use subject::Subject;
pub(crate) use subject::attribute_name;

const EXAMPLES: &str = "\
Examples:
  madstack query node-info --route 0,1,3
  madstack query port-info --route 0,1 --port 3
  madstack query node-description --lid 4 --format json
  madstack query 0x0016 --link ibsim";

/// Make one request, and decode the reply
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// node-info, node-description, port-info, switch-info, or an SMP attribute's number
    #[arg(value_name = "ATTRIBUTE")]
    subject: Subject,

    /// Ask the node at the end of this directed route, such as 0,1,3 [default: 0, the local port]
    #[arg(long, value_name = "PORTS", conflicts_with = "lid")]
    route: Option<Path>,

    /// Ask the port with this LID
    #[arg(long, value_name = "N", value_parser = parse_lid)]
    lid: Option<Lid>,

    /// The port to ask about; for other attributes than port-info, the modifier
    #[arg(
        long,
        visible_alias = "modifier",
        value_name = "N",
        default_value_t = 0
    )]
    port: u32,

    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    session: SessionOptions,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Decimal, or hexadecimal after `0x`.
fn parse_u16(text: &str) -> Option<u16> {
    match text.strip_prefix("0x") {
        Some(digits) => u16::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn parse_lid(text: &str) -> Result<Lid, &'static str> {
    let lid = parse_u16(text).map(Lid).filter(|lid| lid.is_unicast());
    lid.ok_or("a port's LID is from 1 to 49151")
}

impl Args {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut rig = self.session.open(State::Managed)?;
        if self.session.fabric.link.is_none() && self.session.fabric.fabric.is_none() {
            console::note(format_args!(
                "this is the {}",
                self.session.fabric.describe()
            ));
        }
        let Subject::Smp(attribute) = self.subject;
        let (data, _) = rig.run(|session| self.get(session, attribute))?;
        let fields = decode::attribute(attribute, data);
        console::print(|out| match self.format {
            Format::Text => fields.write(out),
            Format::Json => console::write_json(out, &fields),
        })?;
        rig.check_capture().map(|()| ExitCode::SUCCESS)
    }

    fn get(&self, session: &mut Session<'_>, attribute: AttributeId) -> Result<[u8; SMP_DATA_LEN]> {
        let route = self.route.unwrap_or(Path::LOCAL);
        let (peer, smp, place) = match self.lid {
            Some(lid) => {
                let smp = Smp::lid_routed(Method::GET, attribute, self.port);
                (Address::subnet_management(lid), smp, format!("LID {lid}"))
            }
            None => {
                let smp = Smp::directed(Method::GET, attribute, self.port, &route);
                (Address::DIRECTED, smp, format!("route {route}"))
            }
        };
        let mad = smp.into_inner();
        let request = Request::new(peer, &mad)
            .timeout(self.session.requests.timeout())
            .retries(self.session.requests.retries());
        let agent = session.stack.register(AgentConfig::client())?;
        session.stack.send(agent, request)?;
        loop {
            if let Event::Ended(ended) = session.next_event() {
                let name = attribute_name(attribute);
                return answer(&ended, attribute)
                    .map_err(|why| Failure(format!("{place}: {name}: {why}")).into());
            }
        }
    }
}

fn answer(ended: &Ended, attribute: AttributeId) -> Result<[u8; SMP_DATA_LEN], String> {
    let attempts = count(ended.attempts, "attempt", "attempts");
    let reply = ended.reply();
    let mad = &reply
        .map_err(|outcome| format!("{outcome} after {attempts}"))?
        .mad;
    if !mad.status().is_ok() {
        return Err(format!(
            "status {} ({})",
            mad.status(),
            mad.status().meaning()
        ));
    }
    let smp = Smp::new(mad).filter(|_| mad.attribute_id() == attribute);
    Ok(*smp.ok_or("the reply is about something else")?.data())
}
