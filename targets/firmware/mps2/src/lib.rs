//! The MPS2 AN386 board: a Cortex-M4 at 25 MHz.
//!
//! An image handles the interrupts `UART0_RX`, `TIMER0` and `TIMER1` by exporting those names.

#![no_std]

#[cfg(feature = "embassy")]
mod time_driver;

use app::{Instruments, Register, Uart};
use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;
use mad_osal::{ClockSpec, Stamp, Ticks, Width};

app::registers!(unsafe {
    UART_DATA: u32 = 0x4000_4000;
    UART_STATE: u32 = 0x4000_4004;
    UART_CONTROL: u32 = 0x4000_4008;
    UART_CLEAR: u32 = 0x4000_400c;
    UART_DIVIDER: u32 = 0x4000_4010;
    TIMER0_CONTROL: u32 = 0x4000_0000;
    TIMER0_VALUE: u32 = 0x4000_0004;
    TIMER0_CLEAR: u32 = 0x4000_000c;
    TIMER1_CONTROL: u32 = 0x4000_1000;
    TIMER1_VALUE: u32 = 0x4000_1004;
    TIMER1_CLEAR: u32 = 0x4000_100c;
    DUAL_TIMER_LOAD: u32 = 0x4000_2000;
    DUAL_TIMER_VALUE: u32 = 0x4000_2004;
    DUAL_TIMER_CONTROL: u32 = 0x4000_2008;
    SECOND_TIMER_LOAD: u32 = 0x4000_2020;
    SECOND_TIMER_VALUE: u32 = 0x4000_2024;
    SECOND_TIMER_CONTROL: u32 = 0x4000_2028;
    COUNTER: u32 = 0x4002_8018;
    COUNTER_PRESCALE: u32 = 0x4002_801c;
});

const UART_TX_FULL: u32 = 0x1;
const UART_RX_FULL: u32 = 0x2;
const UART_TX_RX_AND_RX_INTERRUPT: u32 = 0xb;
const UART_RX_INTERRUPT: u32 = 0x2;
const TIMER_RUN_AND_INTERRUPT: u32 = 0x9;
const DUAL_TIMER_RUN_32_BITS: u32 = 0x82;

/// The rate of the core and of every timer.
pub const HERTZ: u32 = 25_000_000;
/// Describes each of the counters.
pub const CLOCK: ClockSpec = match ClockSpec::hertz(Width::U32, HERTZ as u64) {
    Ok(clock) => clock,
    Err(_) => unreachable!(),
};
/// How many bits of an interrupt's priority count.
pub const NVIC_PRIO_BITS: u8 = 3;
const BAUD_RATE: u32 = 115_200;
/// Low enough for a handler to call FreeRTOS.
const PRIORITY: u8 = 0x80;

/// Free for the OS port.
pub const ALARM: Timer = Timer {
    control: TIMER0_CONTROL,
    value: TIMER0_VALUE,
    clear: TIMER0_CLEAR,
};

/// The kit's source of interrupts.
pub const KIT_TIMER: Timer = Timer {
    control: TIMER1_CONTROL,
    value: TIMER1_VALUE,
    clear: TIMER1_CLEAR,
};

/// The kit's reference is the dual timer, which counts down.
pub const INSTRUMENTS: Instruments = Instruments {
    clock: CLOCK,
    read: || Stamp((!DUAL_TIMER_VALUE.get()).into()),
    interrupt_after: |ticks| KIT_TIMER.start(ticks),
};

/// Starts the reference and lets interrupts in. Call it first.
pub fn init() {
    DUAL_TIMER_LOAD.set(u32::MAX);
    DUAL_TIMER_CONTROL.set(DUAL_TIMER_RUN_32_BITS);
    for interrupt in [Interrupt::UART0_RX, Interrupt::TIMER0, Interrupt::TIMER1] {
        // SAFETY: no critical section is open yet, and none relies on these masks or priorities.
        unsafe {
            cortex_m::Peripherals::steal()
                .NVIC
                .set_priority(interrupt, PRIORITY);
            NVIC::unmask(interrupt);
        }
    }
}

/// Starts a count at [`HERTZ`] from `first`, and a second one on other hardware.
pub fn start_counters(first: u32) {
    SECOND_TIMER_LOAD.set(u32::MAX);
    SECOND_TIMER_CONTROL.set(DUAL_TIMER_RUN_32_BITS);
    COUNTER_PRESCALE.set(0);
    COUNTER.set(first);
}

/// Reads the first count.
pub fn counter() -> u32 {
    COUNTER.get()
}

/// Reads the second.
pub fn second_counter() -> u32 {
    !SECOND_TIMER_VALUE.get()
}

/// Starts the UART and its receive interrupt.
pub fn open_uart() -> Uart {
    UART_DIVIDER.set(HERTZ / BAUD_RATE);
    UART_CONTROL.set(UART_TX_RX_AND_RX_INTERRUPT);
    // Discard a stale byte, which would keep the next from interrupting.
    UART_DATA.get();
    Uart {
        can_send: || UART_STATE.get() & UART_TX_FULL == 0,
        send: |byte| UART_DATA.set(byte.into()),
    }
}

/// For `UART0_RX`: clears the interrupt and takes its byte.
pub fn take_byte() -> Option<u8> {
    UART_CLEAR.set(UART_RX_INTERRUPT);
    (UART_STATE.get() & UART_RX_FULL != 0).then(|| UART_DATA.get() as u8)
}

/// A timer that interrupts once.
pub struct Timer {
    control: Register,
    value: Register,
    clear: Register,
}

impl Timer {
    /// Interrupts after `ticks`, or after the longest time that it can count.
    pub fn start(&self, ticks: Ticks) {
        self.stop();
        self.value.set(ticks.0.clamp(1, u32::MAX.into()) as u32);
        self.control.set(TIMER_RUN_AND_INTERRUPT);
    }

    /// Stops it and clears its interrupt.
    pub fn stop(&self) {
        self.control.set(0);
        self.clear.set(1);
    }
}

/// The board's interrupts.
#[derive(Clone, Copy)]
#[expect(
    non_camel_case_types,
    missing_docs,
    reason = "they have their handlers' names"
)]
pub enum Interrupt {
    UART0_RX = 0,
    TIMER0 = 8,
    TIMER1 = 9,
}

/// RTIC looks for this name.
pub use Interrupt as interrupt;

// SAFETY: each variant is a distinct interrupt of this board.
unsafe impl InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self as u16
    }
}

unsafe extern "C" {
    fn UART0_RX();
    fn TIMER0();
    fn TIMER1();
}

#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [Option<unsafe extern "C" fn()>; 10] = {
    let mut table: [Option<unsafe extern "C" fn()>; _] = [None; _];
    table[Interrupt::UART0_RX as usize] = Some(UART0_RX);
    table[Interrupt::TIMER0 as usize] = Some(TIMER0);
    table[Interrupt::TIMER1 as usize] = Some(TIMER1);
    table
};

#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    panic!("hard fault at {:#x}", frame.pc())
}
