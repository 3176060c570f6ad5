//! The conformance kit, for a port written in C.

use core::ffi::{c_char, c_void};
use core::fmt::{self, Write};
use core::time::Duration;

use mad_osal::kit::{self, Check, Rig, Verdict};
use mad_osal::{Instant, Now, Rate};

use crate::argument::{self, Growable, Out};
use crate::os::{ForeignOs, madstack_os};
use crate::status::madstack_status::*;
use crate::status::{madstack_status, status_of};

/// Longer lines come in pieces.
const LINE_BYTES: usize = 256;

/// What became of one check of the kit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_check_verdict {
    /// It ran and found nothing wrong.
    MADSTACK_CHECK_PASSED = 0,
    /// It proved nothing.
    MADSTACK_CHECK_SKIPPED = 1,
    /// The port is broken.
    MADSTACK_CHECK_FAILED = 2,
}

/// What only the porter can give the kit. Every callback is optional, and a check that needs a
/// missing one is skipped.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_rig {
    /// `sizeof(madstack_rig)`.
    pub size: u32,
    /// How stale a reading of `reference_ns` can be.
    pub reference_step_ns: u32,
    /// Given to each callback.
    pub context: *mut c_void,
    /// Gets each line of the report, with no newline.
    pub print: Option<unsafe extern "C" fn(context: *mut c_void, line: *const c_char)>,
    /// Gets the name of each check as it starts. Log it, to see where a hang is.
    pub starting: Option<unsafe extern "C" fn(context: *mut c_void, check: *const c_char)>,
    /// Reads a second clock, which does not wrap and owes nothing to the OS's own.
    pub reference_ns: Option<unsafe extern "C" fn(context: *mut c_void) -> u64>,
    /// Has another thread or an interrupt call the OS's `wake`, once, no sooner than `delay_ns`
    /// from now. It returns 0 if it cannot. The kit has one such request outstanding at most.
    pub wake_later: Option<unsafe extern "C" fn(context: *mut c_void, delay_ns: u64) -> i32>,
    /// Non-zero once that `wake` has returned. It is required with `wake_later`.
    pub has_woken: Option<unsafe extern "C" fn(context: *mut c_void) -> i32>,
    /// The processor time that the calling thread has used.
    pub processor_ns: Option<unsafe extern "C" fn(context: *mut c_void) -> u64>,
    /// Gets the name of each check and its `madstack_check_verdict`, once all have run.
    pub verdict:
        Option<unsafe extern "C" fn(context: *mut c_void, check: *const c_char, verdict: u32)>,
    /// Optional: three places, for how many checks got each `madstack_check_verdict`.
    pub counts: *mut u32,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_rig {
    const FIRST_SIZE: usize = core::mem::offset_of!(Self, verdict);
}

struct ForeignRig(madstack_rig);

impl Rig for ForeignRig {
    fn reference(&mut self) -> Option<Now> {
        // SAFETY: a callback, with its own context.
        let reading = Instant::from_nanos(unsafe { self.0.reference_ns?(self.0.context) });
        Some(Now::new(
            reading,
            Duration::from_nanos(self.0.reference_step_ns.into()),
        ))
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        let nanos = Rate::NANOSECONDS.ticks_covering(delay).0;
        // SAFETY: a callback, with its own context.
        self.0
            .wake_later
            .is_some_and(|arrange| unsafe { arrange(self.0.context, nanos) } != 0)
    }

    fn has_woken(&mut self) -> bool {
        // SAFETY: a callback, with its own context.
        self.0
            .has_woken
            .is_some_and(|ask| unsafe { ask(self.0.context) } != 0)
    }

    fn processor_time(&mut self) -> Option<Duration> {
        // SAFETY: a callback, with its own context.
        Some(Duration::from_nanos(unsafe {
            self.0.processor_ns?(self.0.context)
        }))
    }

    fn starting(&mut self, check: Check) {
        Lines::print(self.0.starting, self.0.context, check.name());
    }
}

/// Gives text to a callback, a line at a time.
struct Lines {
    sink: unsafe extern "C" fn(*mut c_void, *const c_char),
    context: *mut c_void,
    /// There is always room for the zero.
    line: heapless::Vec<u8, LINE_BYTES>,
}

impl Lines {
    fn print(
        sink: Option<unsafe extern "C" fn(*mut c_void, *const c_char)>,
        context: *mut c_void,
        text: impl fmt::Display,
    ) {
        if let Some(sink) = sink {
            let line = heapless::Vec::new();
            let _ = writeln!(
                Self {
                    sink,
                    context,
                    line
                },
                "{text}"
            );
        }
    }
}

impl Write for Lines {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            if byte == b'\n' || self.line.len() == LINE_BYTES - 1 {
                self.line.push(0).or(Err(fmt::Error))?;
                // SAFETY: a callback, with its own context and a string that ends in a zero.
                unsafe { (self.sink)(self.context, self.line.as_ptr().cast()) };
                self.line.clear();
            }
            if byte != b'\n' {
                self.line.push(byte).or(Err(fmt::Error))?;
            }
        }
        Ok(())
    }
}

/// Runs the conformance kit on an OS port, and prints a line for each check. `MADSTACK_E_KIT` means
/// that one failed, and its line says what to fix. `MADSTACK_E_UNPROVEN` means that none did, but that
/// the counter's rate could not be checked. It takes a second or two, and no stack may use `os` meanwhile.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_check_os(
    os: *const madstack_os,
    rig: *const madstack_rig,
) -> madstack_status {
    status_of(|| {
        // SAFETY: each struct is null or has `size` bytes, and their callbacks last for this call.
        let (mut os, rig) = unsafe { (ForeignOs::new(os)?, argument::read(rig)?) };
        if rig.wake_later.is_some() && rig.has_woken.is_none() {
            return Err(MADSTACK_E_NULL);
        }
        // SAFETY: `counts` is null or has three places.
        let counts = unsafe { Out::optional(rig.counts.cast::<[u32; 3]>()) }?;
        let report = kit::check(&mut os, &mut ForeignRig(rig));
        Lines::print(rig.print, rig.context, &report);
        let verdicts = || {
            report
                .iter()
                .map(|(check, verdict)| (check, code_of(verdict) as u32))
        };
        if let Some(tell) = rig.verdict {
            for (check, code) in verdicts() {
                // SAFETY: a callback, with its own context and a string that ends in a zero.
                unsafe {
                    tell(
                        rig.context,
                        argument::printable::<32>(check.name()).as_ptr(),
                        code,
                    )
                };
            }
        }
        if let Some(counts) = counts {
            counts.write(
                [0, 1, 2]
                    .map(|wanted| verdicts().filter(|&(_, code)| code == wanted).count() as u32),
            );
        }
        report.passed().then_some(()).ok_or(MADSTACK_E_KIT)?;
        report
            .has_checked_rate()
            .then_some(())
            .ok_or(MADSTACK_E_UNPROVEN)
    })
}

fn code_of(verdict: Verdict) -> madstack_check_verdict {
    match verdict {
        Verdict::Passed => madstack_check_verdict::MADSTACK_CHECK_PASSED,
        Verdict::Skipped(_) => madstack_check_verdict::MADSTACK_CHECK_SKIPPED,
        Verdict::Failed(_) => madstack_check_verdict::MADSTACK_CHECK_FAILED,
    }
}
