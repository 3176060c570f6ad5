//! `madstack timeouts`.

mod report;
mod units;

use std::num::NonZeroU8;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ArgGroup;
use mad_core::timing::{AckDelay, PacketLifetime, RangeError, RetryCount, RnrRetry, RnrTimer};

use self::report::Report;
use self::units::{BitsPerSecond, Bytes};
use crate::console::FormatOption;

const EXAMPLES: &str = "\
Examples:
  madstack timeouts --packet-lifetime 18                   How long until a dead peer is noticed?
  madstack timeouts --packet-lifetime 16 --ack-delay 15 --rnr-retry 6 --rnr-timer 12
  madstack timeouts --hops 5 --buffer 128MB --rate 25Gbps  Which lifetime does this fabric need?";

/// Turn a connection's timeout settings into real times, and back
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(group(ArgGroup::new("start").required(true).args(["packet_lifetime", "hops"])))]
pub(crate) struct Args {
    /// The path's packet lifetime, 0 to 31: 4.096 us x 2^N
    #[arg(long, value_name = "N", value_parser = code(PacketLifetime::new))]
    packet_lifetime: Option<PacketLifetime>,

    /// Find the lifetime for a path through this many switches
    #[arg(long, value_name = "N", requires_all = ["buffer", "rate"])]
    hops: Option<NonZeroU8>,

    /// The most that each switch can queue for a port, such as 128MB or 512KiB
    #[arg(
        long,
        value_name = "SIZE",
        requires = "hops",
        conflicts_with = "packet_lifetime"
    )]
    buffer: Option<Bytes>,

    /// The speed of each link, such as 25Gbps
    #[arg(long, requires = "hops", conflicts_with = "packet_lifetime")]
    rate: Option<BitsPerSecond>,

    /// The peer's ACK delay, 0 to 31: 4.096 us x 2^N [default: none]
    #[arg(long, value_name = "N", value_parser = code(AckDelay::new))]
    ack_delay: Option<AckDelay>,

    /// Resends after a timeout, 0 to 7
    #[arg(long, value_name = "N", default_value = "7", value_parser = code(RetryCount::new))]
    retry_count: RetryCount,

    /// Resends after a "receiver not ready" NAK, 0 to 6, or 7 for ever
    #[arg(long, value_name = "N", default_value = "7", value_parser = code(RnrRetry::new))]
    rnr_retry: RnrRetry,

    /// The wait after such a NAK, 0 to 31: a place in a table, where 0 is the longest
    #[arg(long, value_name = "N", default_value = "0", value_parser = code(RnrTimer::new))]
    rnr_timer: RnrTimer,

    #[command(flatten)]
    format: FormatOption,
}

fn code<T>(new: fn(u8) -> Result<T, RangeError>) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| match text.parse() {
        Ok(code) => new(code).map_err(|error| error.to_string()),
        Err(_) => Err(match new(u8::MAX) {
            Err(RangeError { setting, max, .. }) => format!("the {setting} is a code, 0 to {max}"),
            Ok(_) => "it is a code, 0 to 255".into(),
        }),
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let transit = self.transit();
        let lifetime = self
            .packet_lifetime
            .or_else(|| PacketLifetime::covering(transit?).filter(has_round_trip))
            .context(
                "no ACK timeout covers that path, since the longest is 8,796 s: check the units",
            )?;
        let report = Report::new(&self, lifetime, transit);
        self.format.print(&report, |out| report.write_text(out))?;
        Ok(ExitCode::SUCCESS)
    }

    /// How long a packet takes when it finds a full buffer at every hop.
    fn transit(&self) -> Option<Duration> {
        let bits = f64::from(self.hops?.get()) * self.buffer?.0 * 8.0;
        Duration::try_from_secs_f64(bits / self.rate?.0).ok()
    }
}

/// The ACK timeout of the longest lifetime is capped, and so does not cover its round trip.
fn has_round_trip(lifetime: &PacketLifetime) -> bool {
    *lifetime != PacketLifetime::MAX
}
