//! Joins a stack to the backend, link, faults and capture that the options ask for.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use mad_core::link::Link;
use mad_core::{Config, Event, Interface, Service, Stack, Storage};
use mad_faults::{FileCapture, HeldSlot, Injector, TrueTime};
use mad_osal::{ClockFault, FaultyClock, Instant};
use serde::Serialize;

use crate::console;
use crate::link::{Connection, FabricOptions, sim};
use crate::options::{FaultOptions, RequestOptions, create_capture};
use crate::os::{AnyOs, OsOption};

const RECEIVE_QUEUE: u16 = 256;
/// Slots for sends that are not SMPs, such as a manager's answers.
const SPARE_SENDS: u16 = 64;
/// Twice a full subnet's node records.
const RMPP_BYTES: usize = 16 << 20;
const REDRAW: Duration = Duration::from_millis(100);
const AGENTS: u16 = 4;
/// Room for delayed packets, beyond two for each place in the window.
const SPARE_HELD: usize = 1024;

/// The options of a subcommand that makes requests.
#[derive(Debug, clap::Args)]
pub(crate) struct SessionOptions {
    #[command(flatten)]
    pub(crate) fabric: FabricOptions,
    #[command(flatten)]
    pub(crate) requests: RequestOptions,
    #[command(flatten)]
    pub(crate) faults: FaultOptions,
    #[command(flatten)]
    pub(crate) backend: OsOption,
}

/// Everything beneath the stack.
pub(crate) struct Rig {
    pub(crate) link: Box<dyn Connection>,
    os: FaultyClock<AnyOs>,
    true_time: TrueTime<AnyOs>,
    has_clock_fault: bool,
    injector: Injector<Vec<HeldSlot>>,
    capture: Option<FileCapture>,
    window: u16,
    seed: u32,
}

/// A running stack.
pub(crate) type Session<'a> =
    Interface<'static, &'a mut FaultyClock<AnyOs>, &'a mut dyn Link, Warnings>;

/// Warns of a clock fault as soon as it is found.
pub(crate) struct Warnings {
    /// Hidden, unless the subcommand puts its own here. Warnings are printed clear of it.
    pub(crate) progress: ProgressBar,
}

impl Service for Warnings {
    fn handle_event(&mut self, _: &mut Stack<'_>, _: Event) {}

    fn clock_failed(&mut self, fault: ClockFault) {
        self.progress.suspend(|| console::warn(fault));
    }
}

/// What a session did. Scripts rely on these names.
#[derive(Debug, Serialize)]
pub(crate) struct Stats {
    pub(crate) requests: u64,
    pub(crate) retries: u64,
    pub(crate) timeouts: u64,
    failed: u64,
    clock_faults: u32,
    /// By the true clock.
    pub(crate) elapsed_ms: f64,
    packets_sent: u64,
    packets_received: u64,
    /// Packets that the stack dropped, that the faults hit, and that the simulated fabric dropped.
    dropped: BTreeMap<&'static str, u64>,
    pub(crate) injected: BTreeMap<&'static str, u64>,
    fabric_dropped: BTreeMap<&'static str, u64>,
}

impl SessionOptions {
    pub(crate) fn open(&mut self, state: sim::State) -> Result<Rig> {
        if let Some(faults) = self.fabric.inherit() {
            self.faults.faults.splice(..0, faults);
        }
        let (window, clock_fault) = (self.requests.window, self.faults.clock_fault());
        let injector = self.faults.injector(2 * usize::from(window) + SPARE_HELD)?;
        let mut link = self.fabric.open(self.backend.os, &self.faults, state)?;
        let attempts = u32::from(self.requests.retries().0) + 1;
        link.expect_replies_for(self.requests.timeout().saturating_mul(attempts));
        let (mut os, true_clock) = self.backend.os.open_with_true_clock()?;
        if let Some(source) = link.source() {
            os.watch(source)?;
        }
        let topology = link.simulated().map(|link| link.fabric().topology());
        let pcap = self.faults.pcap.as_deref();
        let mut capture = pcap
            .map(|path| create_capture(path, topology))
            .transpose()?;
        if let Some(capture) = &mut capture {
            capture.set_local_lid(link.local_lid());
        }
        Ok(Rig {
            link,
            os: FaultyClock::new(os, clock_fault),
            true_time: TrueTime::new(true_clock),
            has_clock_fault: clock_fault.is_some(),
            injector,
            capture,
            window,
            seed: self.backend.os.seed(),
        })
    }
}

impl Rig {
    /// Does `work` on a new stack.
    pub(crate) fn run<T>(
        &mut self,
        work: impl FnOnce(&mut Session<'_>) -> Result<T>,
    ) -> Result<(T, Stats)> {
        // A service leaves as many slots to other agents as it takes.
        let slots = self
            .window
            .saturating_mul(2)
            .saturating_add(SPARE_SENDS + RECEIVE_QUEUE);
        let storage = Storage::on_heap(slots, AGENTS, RMPP_BYTES);
        let config = Config::default()
            .window(self.window)
            .receive_queue(RECEIVE_QUEUE)
            .seed(self.seed);
        let started = self.true_time.now().instant();

        // The capture is on the stack's side of the faults, so it shows what the stack saw.
        let (mut captured, mut on_true_time);
        let mut link: &mut dyn Link = &mut self.injector.wrap(&mut *self.link);
        if let Some(capture) = &mut self.capture {
            captured = capture.wrap(link);
            link = &mut captured;
        }
        if self.has_clock_fault {
            on_true_time = self.true_time.wrap(link);
            link = &mut on_true_time;
        }
        let progress = ProgressBar::hidden();
        let mut session = Interface::with_config(&mut self.os, link, storage, config)?
            .serving(Warnings { progress });
        let result = work(&mut session);
        session.services.progress.finish_and_clear();
        let counters = session.stack.counters().clone();
        let clock_faults = session.driver.clock_health().faults;
        drop(session);
        Ok((result?, self.stats(&counters, clock_faults, started)))
    }

    /// Fails if the capture is not whole.
    pub(crate) fn check_capture(&self) -> Result<()> {
        console::check_capture(self.capture.as_ref().and_then(FileCapture::error))
    }

    fn stats(&mut self, stack: &mad_core::Counters, clock_faults: u32, started: Instant) -> Stats {
        let elapsed = self.true_time.now().since(started);
        let fabric_drops = self.link.simulated().into_iter();
        let fabric_drops = fabric_drops.flat_map(|link| link.fabric().drops().iter());
        Stats {
            requests: stack.requests,
            retries: stack.retries,
            timeouts: stack.timeouts,
            failed: stack.failed,
            clock_faults,
            elapsed_ms: elapsed.div_duration_f64(Duration::from_millis(1)),
            packets_sent: stack.packets_sent,
            packets_received: stack.packets_received,
            dropped: stack.drops.iter().map(|(why, n)| (why.name(), n)).collect(),
            injected: self.injector.counters().effects().collect(),
            fabric_dropped: fabric_drops.map(|(why, n)| (why.name(), n)).collect(),
        }
    }
}

/// Runs `service` to its end. If stderr is a terminal, it shows what is being done, to what, and to
/// how many if that is known.
pub(crate) fn run_with_progress<S: Service>(
    session: &mut Session<'_>,
    service: &mut S,
    (doing, things, total): (&str, &str, Option<usize>),
    position: impl Fn(&S) -> usize,
) -> Result<()> {
    let template = match total {
        Some(_) => {
            format!("{{spinner}} {doing} [{{bar:30}}] {{pos}}/{{len}} {things}, {{elapsed}}")
        }
        None => format!("{{spinner}} {doing}: {{pos}} {things}, {{elapsed}}"),
    };
    let style = ProgressStyle::with_template(&template)?.progress_chars("=> ");
    let bar = ProgressBar::new(total.unwrap_or(0) as u64).with_style(style);
    let is_shown = !bar.is_hidden();
    if is_shown {
        bar.enable_steady_tick(REDRAW);
    }
    session.services.progress = bar.clone();
    session.run_until(service, |service| {
        if is_shown {
            bar.set_position(position(service) as u64);
        }
        service.is_finished()
    });
    bar.finish_and_clear();
    Ok(())
}
