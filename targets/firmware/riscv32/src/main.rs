//! madstack on 32-bit RISC-V with no operating system.

#![no_std]
#![no_main]

mod board;

use app::{Instruments, Step, Uart};
use embedded_time::fraction::Fraction;
use embedded_time::{Clock, Instant, clock};
use mad_os_bare_metal::{BareMetalOs, Event, Halt};
use mad_osal::{Ticks, Wait, Width};
use riscv::interrupt::Interrupt;

use board::External;

static EVENT: Event = Event::new();

struct Counter;

impl Clock for Counter {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, board::HERTZ);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(board::counter()))
    }
}

struct RealTimeClock;

impl Clock for RealTimeClock {
    type T = u64;
    const SCALING_FACTOR: Fraction = Fraction::new(1, 1_000_000_000);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(board::real_time()))
    }
}

fn halt(limit: Wait) {
    if let Wait::For(ticks) = limit {
        board::start_alarm(ticks);
    }
    board::INSTRUMENTS.idle(riscv::asm::wfi);
}

#[riscv_rt::entry]
fn main() -> ! {
    // Half a second before the wrap, so that every run crosses it.
    board::init((board::HERTZ / 2).wrapping_neg());
    let mut os = BareMetalOs::new(Counter, Width::U32, Ticks(1), Halt::new(halt), &EVENT)
        .and_then(|os| os.with_timer(RealTimeClock, Width::U64, Ticks(1)))
        .expect("the counters are sound");
    if Step::KIT.is_wanted() {
        board::INSTRUMENTS.check(&mut os);
    }
    app::run("madstack on riscv32", os, board::open_uart())
}

/// It has ended the halt, which is all that it is for.
#[riscv_rt::core_interrupt(Interrupt::MachineTimer)]
fn on_alarm() {
    board::stop_alarm();
}

#[riscv_rt::core_interrupt(Interrupt::MachineExternal)]
fn on_external() {
    match board::take_external() {
        Some(External::Byte(byte)) => {
            Uart::deliver(byte);
            EVENT.raise();
        }
        Some(External::KitTimer) => {
            EVENT.raise();
            Instruments::woke();
        }
        None => {}
    }
}
