//! madstack on a Cortex-M4 with no operating system.

#![no_std]
#![no_main]

use app::{Instruments, Step, Uart};
use embedded_time::fraction::Fraction;
use embedded_time::{Clock, Instant, clock};
use mad_os_bare_metal::{BareMetalOs, Event, Halt};
use mad_osal::{Ticks, Wait, Width};

static EVENT: Event = Event::new();

struct Counter;

impl Clock for Counter {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, mps2::HERTZ);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(mps2::counter()))
    }
}

fn halt(limit: Wait) {
    if let Wait::For(ticks) = limit {
        mps2::ALARM.start(ticks);
    }
    mps2::INSTRUMENTS.idle(cortex_m::asm::wfi);
}

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::init();
    // Half a second before the wrap, so that every run crosses it.
    mps2::start_counter((mps2::HERTZ / 2).wrapping_neg());
    let os = BareMetalOs::new(Counter, Width::U32, Ticks(1), Halt::new(halt), &EVENT);
    let mut os = os.expect("the counter is sound");
    if Step::KIT.is_wanted() {
        mps2::INSTRUMENTS.check(&mut os);
    }
    app::run("madstack on cortex-m4", os, mps2::open_uart())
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
