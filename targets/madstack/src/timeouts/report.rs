//! The times that follow from a set of codes.

use std::io::{self, Write};
use std::time::Duration;

use mad_core::timing::{AckDelay, AckTimeout, PacketLifetime};
use serde::Serialize;

use super::Args;
use super::units::Millis;
use crate::console::count;

#[derive(Debug, Serialize)]
pub(super) struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    transit_ms: Option<Millis>,
    packet_lifetime: u8,
    packet_lifetime_ms: Millis,
    ack_delay: Option<u8>,
    ack_delay_ms: Option<Millis>,
    ack_timeout: u8,
    ack_timeout_ms: Option<Millis>,
    retry_count: u8,
    attempts: u8,
    dead_peer_ms: Option<Millis>,
    rnr_timer: u8,
    rnr_timer_ms: Millis,
    rnr_retry: u8,
    rnr_give_up_ms: Option<Millis>,
}

impl Report {
    pub(super) fn new(args: &Args, lifetime: PacketLifetime, transit: Option<Duration>) -> Self {
        let timeout = match args.ack_delay {
            Some(delay) => AckTimeout::covering(lifetime, delay),
            None => AckTimeout::round_trip(lifetime),
        };
        Self {
            transit_ms: transit.map(Millis::from),
            packet_lifetime: lifetime.code(),
            packet_lifetime_ms: lifetime.duration().into(),
            ack_delay: args.ack_delay.map(AckDelay::code),
            ack_delay_ms: args.ack_delay.map(|delay| delay.duration().into()),
            ack_timeout: timeout.code(),
            ack_timeout_ms: timeout.duration().map(Millis::from),
            retry_count: args.retry_count.code(),
            attempts: args.retry_count.attempts(),
            dead_peer_ms: timeout.until_failure(args.retry_count).map(Millis::from),
            rnr_timer: args.rnr_timer.code(),
            rnr_timer_ms: args.rnr_timer.duration().into(),
            rnr_retry: args.rnr_retry.code(),
            rnr_give_up_ms: args
                .rnr_timer
                .until_failure(args.rnr_retry)
                .map(Millis::from),
        }
    }

    pub(super) fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let mut row = |what: &str, time: Option<Millis>, note: &str| {
            let time = time.map_or("never".into(), |time| time.to_string());
            writeln!(out, "{what:<26}{time:>14}  {note}")
        };
        let code = |code: u8| format!("code {code}");
        if self.transit_ms.is_some() {
            row(
                "Worst queueing delay",
                self.transit_ms,
                "one way, with every buffer full",
            )?;
        }
        row(
            "Packet lifetime",
            Some(self.packet_lifetime_ms),
            &code(self.packet_lifetime),
        )?;
        if let Some(delay) = self.ack_delay {
            row("ACK delay", self.ack_delay_ms, &code(delay))?;
        }
        row("ACK timeout", self.ack_timeout_ms, &code(self.ack_timeout))?;
        row(
            "Dead peer noticed",
            self.dead_peer_ms,
            &count(self.attempts, "attempt", "attempts"),
        )?;
        row("RNR wait", Some(self.rnr_timer_ms), &code(self.rnr_timer))?;
        let retries = match self.rnr_give_up_ms {
            Some(_) => count(self.rnr_retry, "retry", "retries"),
            None => "RNR retry 7 means for ever".into(),
        };
        row("Unready receiver given up", self.rnr_give_up_ms, &retries)
    }
}
