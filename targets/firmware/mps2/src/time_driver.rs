//! Embassy's time, from the counter and the alarm.

use core::cell::RefCell;
use core::task::Waker;

use critical_section::Mutex;
use embassy_time_driver::{Driver, TICK_HZ, time_driver_impl};
use embassy_time_queue_utils::Queue;
use mad_osal::Ticks;

use crate::{ALARM, HERTZ, counter};

const COUNTS_PER_TICK: u64 = HERTZ as u64 / TICK_HZ;
/// The alarm always rings within half a turn of the counter, so that no wrap is missed.
const LONGEST: u64 = 1 << 31;

struct State {
    count: u64,
    queue: Queue,
}

struct Time(Mutex<RefCell<State>>);

time_driver_impl!(static TIME: Time = Time(Mutex::new(RefCell::new(State { count: 0, queue: Queue::new() }))));

impl State {
    fn now(&mut self) -> u64 {
        self.count += u64::from(counter().wrapping_sub(self.count as u32));
        self.count / COUNTS_PER_TICK
    }

    fn wake_and_arm(&mut self) {
        let now = self.now();
        let left = self.queue.next_expiration(now).saturating_sub(now);
        ALARM.start(Ticks(left.saturating_mul(COUNTS_PER_TICK).min(LONGEST)));
    }
}

impl Driver for Time {
    fn now(&self) -> u64 {
        critical_section::with(|cs| self.0.borrow_ref_mut(cs).now())
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        critical_section::with(|cs| {
            let mut state = self.0.borrow_ref_mut(cs);
            if state.queue.schedule_wake(at, waker) {
                state.wake_and_arm();
            }
        });
    }
}

#[unsafe(export_name = "TIMER0")]
extern "C" fn on_alarm() {
    critical_section::with(|cs| TIME.0.borrow_ref_mut(cs).wake_and_arm());
}
