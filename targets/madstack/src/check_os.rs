//! `madstack check-os`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, bail};
use mad_faults::Fault;
use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Report, Verdict};
use mad_osal::{FaultyClock, InjectedFault};
use serde::Serialize;

use crate::console::FormatOption;
use crate::os::{OsChoice, OsOption};

const EXAMPLES: &str = "\
Examples:
  madstack check-os
  madstack check-os --os qnx-model --fault clock=wrap    Cross the counter's wrap as well
  madstack check-os --fault clock=frozen                 See what a failure looks like

Exit status: 0 if no check failed, 1 if one did. A skipped check proves nothing.";

/// Run the conformance kit on an OS backend
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Tamper with the backend's clock: frozen, backward, jump or wrap
    #[arg(long, value_name = "clock=HOW", value_parser = parse_clock_fault)]
    fault: Option<InjectedFault>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    backend: OsOption,
}

fn parse_clock_fault(text: &str) -> Result<InjectedFault> {
    match Fault::parse(text)? {
        Fault::Clock(fault) => Ok(fault),
        _ => bail!("the kit sends no packets, so only a clock fault applies"),
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let report = self.check()?;
        self.format
            .print(&Document::from(&report), |out| writeln!(out, "{report}"))?;
        Ok(if report.passed() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    fn check(&self) -> Result<Report> {
        if self.backend.os == OsChoice::Virtual {
            // The host's clock says nothing about virtual time, which is its own rig.
            let mut rig = VirtualOs::default();
            let mut os = FaultyClock::new(rig.clone(), self.fault);
            return Ok(kit::check(&mut os, &mut rig));
        }
        let mut os = FaultyClock::new(self.backend.os.open()?, self.fault);
        Ok(mad_kit_host::check(&mut os))
    }
}

#[derive(Serialize)]
struct Document {
    passed: bool,
    checks: Vec<JsonCheck>,
}

#[derive(Serialize)]
struct JsonCheck {
    name: &'static str,
    verdict: &'static str,
    detail: String,
}

impl From<&Report> for Document {
    fn from(report: &Report) -> Self {
        let check = |(check, verdict): (Check, Verdict)| JsonCheck {
            name: check.name(),
            verdict: verdict.name(),
            detail: match verdict {
                Verdict::Passed => check.claim().into(),
                Verdict::Skipped(why) => why.to_string(),
                Verdict::Failed(failure) => failure.to_string(),
            },
        };
        Self {
            passed: report.passed(),
            checks: report.iter().map(check).collect(),
        }
    }
}
