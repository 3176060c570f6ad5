//! A task that shares the stack. It keeps a request outstanding across the wrap of the tick count.

use core::ffi::c_void;
use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;

use app::Step;
use mad_core::attr::{Attribute, NodeInfo};
use mad_core::share::Ticket;
use mad_core::wire::{Address, DirectedPath, Method, Smp};
use mad_core::{Outcome, Request, Retries};
use mad_os_freertos::{Event, FreeRtos, FreeRtosWaker};
use mad_osal::{Instant, Osal, Timebase, Wait};
use mps2::INSTRUMENTS;

use crate::DESK;

/// The wrap is due a second after reset.
const TIMEOUT: Duration = Duration::from_millis(1500);
/// The last port of the switch has no cable.
const NOWHERE: [u8; 2] = [1, 8];

static FINISHED: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_finished() -> bool {
    FINISHED.load(Ordering::Acquire)
}

#[unsafe(no_mangle)]
extern "C" fn client_task(_: *mut c_void) -> ! {
    static EVENT: Event = Event::new();
    let mut os = FreeRtos::new(&EVENT).expect("the kernel's configuration is sound");
    // The kit needs the stack's task and its event to itself, and crosses the wrap in its own way.
    if Step::DISCOVER.is_wanted() && !Step::KIT.is_wanted() {
        time_out_across_the_wrap(&mut os);
        FINISHED.store(true, Ordering::Release);
        crate::wake_stack_task();
    } else {
        FINISHED.store(true, Ordering::Release);
    }
    loop {
        os.wait(Wait::Forever);
    }
}

fn time_out_across_the_wrap(os: &mut FreeRtos) {
    let mut reference = Timebase::starting_at(INSTRUMENTS.clock, (INSTRUMENTS.read)());
    let doomed = ask(os, &NOWHERE);
    // Requests leave in order, so once our own node has answered, the first is on the wire.
    let local = defmt::unwrap!(ask(os, &[]).wait(os));
    defmt::assert_eq!(local.outcome, Outcome::Answered);
    let before = os.ticks().0;

    let ended = defmt::unwrap!(doomed.wait(os));
    let after = os.ticks().0;
    let waited = reference.observe((INSTRUMENTS.read)()).since(Instant::ZERO);
    defmt::assert_eq!((ended.outcome, ended.attempts), (Outcome::TimedOut, 1));
    defmt::assert!(waited >= TIMEOUT, "timed out after only {}", waited);
    defmt::assert!(after < before, "no wrap from {:#x} to {:#x}", before, after);
    defmt::info!(
        "crossed the wrap: a request outstanding at tick {:#x} timed out at tick {:#x}, after {} ms",
        before,
        after,
        waited.as_millis()
    );
}

fn ask(os: &FreeRtos, ports: &[u8]) -> Ticket<'static, FreeRtosWaker> {
    let route = DirectedPath::new(ports).expect("the route is short");
    let mad = Smp::directed(Method::GET, NodeInfo::ID, 0, &route).into_inner();
    let request = Request::new(Address::DIRECTED, &mad)
        .timeout(TIMEOUT)
        .retries(Retries(0));
    defmt::unwrap!(DESK.submit(request, os.waker()))
}
