//! `madstack query`.

mod decode;
mod fields;
mod records;
mod smp;
mod subject;

use std::process::ExitCode;

use anyhow::{Result, bail};
use mad_core::wire::{Lid, Path};

use crate::console;
use crate::link::sim::State;
use crate::session::{Session, SessionOptions};
use fields::Fields;
use records::Administrator;
use smp::Target;
use subject::Subject;
pub(crate) use subject::attribute_name;

const EXAMPLES: &str = "\
Examples:
  madstack query node-info --route 0,1,3
  madstack query port-info --route 0,1 --port 3
  madstack query node-description --lid 4 --format json
  madstack query 0x0016 --link ibsim
  madstack query path-records --lid 4 --link ibsim";

/// Make one request, and decode the reply
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// node-info, node-description, port-info, switch-info, or an SMP attribute's number;
    /// or, from the subnet administrator, node-records or path-records
    #[arg(value_name = "ATTRIBUTE")]
    subject: Subject,

    /// Ask the node at the end of this directed route, such as 0,1,3 [default: 0, the local port]
    #[arg(long, value_name = "PORTS", conflicts_with = "lid")]
    route: Option<Path>,

    /// Ask the port with this LID; for records, ask about it alone
    #[arg(long, value_name = "N", value_parser = parse_lid)]
    lid: Option<Lid>,

    /// The port to ask about; for other attributes than port-info, the modifier [default: 0]
    #[arg(long, visible_alias = "modifier", value_name = "N")]
    port: Option<u32>,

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
        let is_of_sa = !matches!(self.subject, Subject::Smp(_));
        if is_of_sa && (self.route.is_some() || self.port.is_some()) {
            bail!("records come from the SA, so --route and --port do not apply; --lid picks one");
        }
        let mut rig = self.session.open(State::Managed)?;
        let fabric = &self.session.fabric;
        if fabric.link.is_none() && fabric.fabric.is_none() {
            console::note(format_args!("this is the {}", fabric.describe()));
        }
        let (answers, _) = rig.run(|session| self.ask(session))?;
        console::print(|out| match (self.format, &answers[..]) {
            (Format::Text, _) => Fields::write_all(&answers, out),
            (Format::Json, [attribute]) if !is_of_sa => console::write_json(out, attribute),
            (Format::Json, _) => console::write_json(out, &answers),
        })?;
        rig.check_capture().map(|()| ExitCode::SUCCESS)
    }

    fn ask(&self, session: &mut Session<'_>) -> Result<Vec<Fields>> {
        let options = &self.session.requests;
        match self.subject {
            Subject::Smp(attribute) => {
                let target = self.route.map(Target::Route).or(self.lid.map(Target::Lid));
                let (target, modifier) = (target.unwrap_or(Target::LOCAL), self.port.unwrap_or(0));
                let data = smp::get(session, options, target, attribute, modifier)?;
                Ok(vec![decode::attribute(attribute, data)])
            }
            Subject::NodeRecords => Administrator::find(session, options)?.nodes(session, self.lid),
            Subject::PathRecords => Administrator::find(session, options)?.paths(session, self.lid),
        }
    }
}
