//! What the conformance kit needs from a board: a second counter and a spare timer.

use core::cell::Cell;
use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;

use critical_section::Mutex;
use mad_osal::kit::{self, Check, Report, Rig};
use mad_osal::{AsyncOsal, ClockSpec, Instant, Now, Osal, Stamp, Ticks, Timebase};

static HAS_WOKEN: AtomicBool = AtomicBool::new(false);
static HALTED: Mutex<Cell<Ticks>> = Mutex::new(Cell::new(Ticks(0)));

/// Timers that the OS port does not use.
pub struct Instruments {
    /// Describes the reference counter.
    pub clock: ClockSpec,
    /// Reads it.
    pub read: fn() -> Stamp,
    /// Has an interrupt come after this many of its ticks. The handler raises the port's event and
    /// then calls [`woke`](Self::woke).
    pub interrupt_after: fn(Ticks),
}

impl Instruments {
    /// Tells the kit that the event has been raised.
    pub fn woke() {
        HAS_WOKEN.store(true, Ordering::Release);
    }

    /// Runs `halt` with interrupts masked, and counts the time as idle.
    pub fn idle(&self, halt: impl FnOnce()) {
        critical_section::with(|cs| {
            let start = (self.read)();
            halt();
            let halted = self.clock.width().distance(start, (self.read)());
            HALTED.borrow(cs).update(|total| Ticks(total.0 + halted.0));
        });
    }

    /// Runs the kit on `os`, and ends the program if it fails.
    pub fn check(&self, os: &mut impl Osal) {
        judge(kit::check(os, &mut self.rig()));
    }

    pub(crate) async fn check_async(&self, port: &mut impl AsyncOsal) {
        judge(kit::check_async(port, &mut self.rig()).await);
    }

    fn rig(&self) -> BoardRig<'_> {
        BoardRig {
            instruments: self,
            time: Timebase::starting_at(self.clock, (self.read)()),
        }
    }
}

fn judge(report: Report) {
    defmt::info!("{}", defmt::Display2Format(&report));
    defmt::assert!(report.passed(), "the port failed the kit");
}

struct BoardRig<'a> {
    instruments: &'a Instruments,
    time: Timebase,
}

impl Rig for BoardRig<'_> {
    fn reference(&mut self) -> Option<Now> {
        Some(self.time.observe((self.instruments.read)()))
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        HAS_WOKEN.store(false, Ordering::Release);
        (self.instruments.interrupt_after)(self.instruments.clock.rate().ticks_covering(delay));
        true
    }

    fn has_woken(&mut self) -> bool {
        HAS_WOKEN.load(Ordering::Acquire)
    }

    fn processor_time(&mut self) -> Option<Duration> {
        let halted = critical_section::with(|cs| HALTED.borrow(cs).get());
        let halted = self.instruments.clock.rate().duration_of(halted);
        Some(
            self.reference()?
                .since(Instant::ZERO.saturating_add(halted)),
        )
    }

    fn starting(&mut self, check: Check) {
        defmt::debug!("checking {}", check.name());
    }
}
