//! The [conformance kit](mad_osal::kit) on a host: `std`'s clock is the reference, and a thread
//! raises the event.
//!
//! [`check`] runs every check on a port, with no [`Rig`] to write.
//!
//! ```
//! let report = mad_kit_host::check(&mut mad_os_linux::LinuxOs::new()?);
//! assert!(report.passed(), "{report}");
//! # Ok::<(), std::io::Error>(())
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{thread, time};

use mad_osal::kit::{self, Report, Rig};
use mad_osal::{Instant, Now, Osal, Wake};

/// Runs the kit on `os`.
pub fn check(os: &mut impl Osal<Waker: 'static>) -> Report {
    let mut rig = HostRig::new(os.waker());
    kit::check(os, &mut rig)
}

struct HostRig<W> {
    waker: W,
    start: time::Instant,
    step: Duration,
    woken: Arc<AtomicBool>,
}

impl<W: Wake + 'static> HostRig<W> {
    fn new(waker: W) -> Self {
        Self {
            waker,
            start: time::Instant::now(),
            step: (0..8).map(|_| next_jump()).min().unwrap_or_default(),
            woken: Arc::default(),
        }
    }
}

/// `std` does not say how coarse its clock is, and on some systems it moves by whole ticks.
fn next_jump() -> Duration {
    let start = time::Instant::now();
    let mut readings = std::iter::repeat_with(|| start.elapsed());
    readings.find(|gone| !gone.is_zero()).unwrap_or_default()
}

impl<W: Wake + 'static> Rig for HostRig<W> {
    fn reference(&mut self) -> Option<Now> {
        let reading = Instant::ZERO.saturating_add(self.start.elapsed());
        Some(Now::new(reading, self.step))
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        self.woken = Arc::default();
        let (waker, woken) = (self.waker.clone(), Arc::clone(&self.woken));
        let raise = move || {
            thread::sleep(delay);
            waker.wake();
            woken.store(true, Ordering::Release);
        };
        thread::Builder::new().spawn(raise).is_ok()
    }

    fn has_woken(&mut self) -> bool {
        self.woken.load(Ordering::Acquire)
    }

    #[cfg(target_os = "linux")]
    fn processor_time(&mut self) -> Option<Duration> {
        use rustix::time::{ClockId, clock_gettime};
        clock_gettime(ClockId::ThreadCPUTime).try_into().ok()
    }
}

/// Compiles and runs the port in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/porting.md")]
struct PortingGuide;
