//! Wherever an interrupt falls, the core does not halt past the event that it raises.

#![cfg(loom)]
#![allow(unsafe_code, reason = "a critical section is an unsafe trait")]

use std::sync::Arc;

use embedded_time::fraction::Fraction;
use embedded_time::{Clock, Instant, clock};
use loom::sync::atomic::{AtomicU32, Ordering::Relaxed};
use loom::sync::{Condvar, Mutex};
use mad_os_bare_metal::{BareMetalOs, Halt};
use mad_osal::{Osal, Ticks, Wait, Wake, Width};

/// One core with one interrupt line. A halt that nothing ends is a deadlock, which loom reports.
#[derive(Default)]
struct Core {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    masked: bool,
    pending: bool,
    handler: Option<Arc<dyn Fn() + Send + Sync>>,
}

loom::lazy_static! {
    static ref CORE: Core = Core::default();
}

impl Core {
    fn interrupt(&self) {
        self.state.lock().unwrap().pending = true;
        self.changed.notify_all();
    }

    /// Takes a pending interrupt, if interrupts are enabled.
    fn service(&self) {
        let mut state = self.state.lock().unwrap();
        if !state.masked && std::mem::take(&mut state.pending) {
            let handler = state.handler.clone().unwrap();
            drop(state);
            handler();
        }
    }

    fn wfi(&self) {
        self.service();
        let mut state = self.state.lock().unwrap();
        while !state.pending {
            state = self.changed.wait(state).unwrap();
        }
    }
}

critical_section::set_impl!(Core);

// SAFETY: handlers run only in `service`, on the one thread that takes critical sections.
unsafe impl critical_section::Impl for Core {
    unsafe fn acquire() {
        CORE.service();
        CORE.state.lock().unwrap().masked = true;
    }

    unsafe fn release((): ()) {
        CORE.state.lock().unwrap().masked = false;
        CORE.service();
    }
}

struct Stopped;

impl Clock for Stopped {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, 1000);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(0))
    }
}

#[test]
fn no_interrupt_is_slept_through() {
    for limit in [Wait::Forever, Wait::For(Ticks(10))] {
        loom::model(move || {
            let (halt, event) = (Halt::new(|_| CORE.wfi()), Box::leak(Box::default()));
            let mut os = BareMetalOs::new(Stopped, Width::U32, Ticks(1), halt, event).unwrap();
            let (received, waker) = (Arc::new(AtomicU32::new(0)), os.waker());
            let count = Arc::clone(&received);
            CORE.state.lock().unwrap().handler = Some(Arc::new(move || {
                count.fetch_add(1, Relaxed);
                waker.wake();
            }));

            let device = loom::thread::spawn(|| CORE.interrupt());
            while received.load(Relaxed) == 0 {
                os.wait(limit);
            }
            device.join().unwrap();
        });
    }
}
