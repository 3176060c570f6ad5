//! Cables that lose packets, and the errors that their ports count.

use mad_core::perf::Counter;
use mad_core::sma::LinkError;
use mad_faults::Probability;
use mad_topology::End;

use crate::counters::Cause;
use crate::hardware::{Hardware, PortId};
use crate::{DropReason, Fabric, FabricError};

/// The symbols that one burst of noise spoils.
const SYMBOLS_PER_LOSS: u64 = 16;
/// An idle link still sends symbols. They meet as many bursts each second as this many packets would.
const IDLE_PACKETS: f64 = 10.0;
/// After this many losses in a row, flow control has not been updated in time.
const LOSSES_PER_WATCHDOG: u32 = 4;

/// What one end of a bad cable keeps.
#[derive(Debug)]
pub(crate) struct Noise {
    pub(crate) loss: Probability,
    lost: u32,
    lost_in_a_row: u32,
}

impl Fabric {
    /// Has the cable at `end` lose each packet with this chance, in each direction.
    ///
    /// The port that should have got a packet counts a receive error and symbol errors. Symbol errors
    /// also rise on an idle link, and start with one burst. Losses past the port's thresholds raise
    /// traps 129 and 130, and a run of them raises trap 131 on a switch.
    pub fn set_cable_loss(&mut self, end: End, loss: Probability) -> Result<(), FabricError> {
        let rate = (loss.as_f64() * IDLE_PACKETS * SYMBOLS_PER_LOSS as f64).ceil() as u64;
        for id in self.cable_at(end)? {
            let port = &mut self.hardware[id];
            let noise = Noise {
                loss,
                lost: 0,
                lost_in_a_row: 0,
            };
            port.noise = (loss != Probability::NEVER).then(|| Box::new(noise));
            port.counters
                .set_rate(Counter::SymbolErrors, Cause::BadCable, rate, self.now);
            if port.noise.is_some() {
                port.counters.add(Counter::SymbolErrors, SYMBOLS_PER_LOSS);
            }
        }
        Ok(())
    }

    /// Raises the traps for the errors of the last trip.
    pub(crate) fn report_link_errors(&mut self) {
        while let Some((id, error)) = self.hardware.link_errors.pop() {
            let port = self.hardware[id].end.port;
            self.with_agent(id, |agent, node| agent.link_error(node, port, error));
            self.schedule_traps(id);
        }
    }
}

impl Hardware {
    /// Decides whether a packet gets through to `entry`, the end of a bad cable.
    #[cold]
    pub(crate) fn meet_noise(&mut self, entry: PortId) -> Result<(), DropReason> {
        let (draw, port) = (self.random.rand_u32(), &mut self.ports[entry.0 as usize]);
        let is_on_switch = port.is_on_switch();
        let Some(noise) = &mut port.noise else {
            return Ok(());
        };
        if !noise.loss.admits(draw) {
            noise.lost_in_a_row = 0;
            return Ok(());
        }
        noise.lost = noise.lost.wrapping_add(1);
        noise.lost_in_a_row = (noise.lost_in_a_row + 1) % LOSSES_PER_WATCHDOG;
        port.counters.add(Counter::SymbolErrors, SYMBOLS_PER_LOSS);
        port.counters.count(Counter::ReceiveErrors);
        port.counters.count(Counter::LocalPhysicalErrors);

        let passes = |threshold: u8| noise.lost % (u32::from(threshold) + 1) == 0;
        for (has_occurred, counter, error) in [
            (
                passes(port.info.local_phy_errors()),
                Counter::IntegrityErrors,
                LinkError::Integrity,
            ),
            (
                passes(port.info.overrun_errors()),
                Counter::ExcessiveOverruns,
                LinkError::Overruns,
            ),
            (
                is_on_switch && noise.lost_in_a_row == 0,
                Counter::LaneFlowErrors(0),
                LinkError::FlowControl,
            ),
        ] {
            if has_occurred {
                port.counters.count(counter);
                self.link_errors.push((entry, error));
            }
        }
        Err(DropReason::BadCable)
    }
}
