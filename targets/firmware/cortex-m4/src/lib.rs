//! madstack's port to a Cortex-M4 with no operating system.

#![no_std]

use app::{Instruments, Uart};
use embedded_time::fraction::Fraction;
use embedded_time::{Clock, Instant, clock};
use mad_os_bare_metal::{BareMetalOs, Event, Halt};
use mad_osal::{Osal, Ticks, Wait, Width};

static EVENT: Event = Event::new();

struct Counter(fn() -> u32);

impl Clock for Counter {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, mps2::HERTZ);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(self.0()))
    }
}

fn halt(limit: Wait) {
    if let Wait::For(ticks) = limit {
        mps2::ALARM.start(ticks);
    }
    mps2::INSTRUMENTS.idle(cortex_m::asm::wfi);
}

/// Starts the board and its clocks. Call it once.
pub fn start() -> impl Osal {
    mps2::init();
    // Half a second before the wrap, so that every run crosses it.
    mps2::start_counters((mps2::HERTZ / 2).wrapping_neg());
    let (counter, timer) = (Counter(mps2::counter), Counter(mps2::second_counter));
    BareMetalOs::new(counter, Width::U32, Ticks(1), Halt::new(halt), &EVENT)
        .and_then(|os| os.with_timer(timer, Width::U32, Ticks(1)))
        .expect("the counters are sound")
}

#[unsafe(export_name = "UART0_RX")]
extern "C" fn on_byte() {
    if let Some(byte) = mps2::take_byte() {
        Uart::deliver(byte);
        EVENT.raise();
    }
}

/// It has ended the halt, which is all that it is for.
#[unsafe(export_name = "TIMER0")]
extern "C" fn on_alarm() {
    mps2::ALARM.stop();
}

#[unsafe(export_name = "TIMER1")]
extern "C" fn on_kit_timer() {
    mps2::KIT_TIMER.stop();
    EVENT.raise();
    Instruments::woke();
}
