//! QEMU's `virt` board: the core's timer, a 16550 UART and a Goldfish real-time clock.

use app::{Instruments, Uart};
use mad_osal::{ClockSpec, Stamp, Ticks};
use riscv::interrupt::{Interrupt, enable, enable_interrupt};

app::registers!(unsafe {
    COMPARE_LOW: u32 = 0x0200_4000;
    COMPARE_HIGH: u32 = 0x0200_4004;
    TIME_LOW: u32 = 0x0200_bff8;
    TIME_HIGH: u32 = 0x0200_bffc;
    PLIC_UART_PRIORITY: u32 = 0x0c00_0028;
    PLIC_RTC_PRIORITY: u32 = 0x0c00_002c;
    PLIC_ENABLE: u32 = 0x0c00_2000;
    PLIC_CLAIM: u32 = 0x0c20_0004;
    UART_DATA: u8 = 0x1000_0000;
    UART_INTERRUPTS: u8 = 0x1000_0001;
    UART_LINE_CONTROL: u8 = 0x1000_0003;
    UART_STATUS: u8 = 0x1000_0005;
    RTC_LOW: u32 = 0x0010_1000;
    RTC_HIGH: u32 = 0x0010_1004;
    RTC_ALARM_LOW: u32 = 0x0010_1008;
    RTC_ALARM_HIGH: u32 = 0x0010_100c;
    RTC_INTERRUPTS: u32 = 0x0010_1010;
    RTC_CLEAR: u32 = 0x0010_101c;
});

const UART_8N1: u8 = 0x03;
const UART_HAS_BYTE: u8 = 0x01;
const UART_HAS_ROOM: u8 = 0x20;
const UART_SOURCE: u32 = 10;
const RTC_SOURCE: u32 = 11;

/// The rate of the core's timer.
pub(crate) const HERTZ: u32 = 10_000_000;

pub(crate) const INSTRUMENTS: Instruments = Instruments {
    clock: ClockSpec::NANOSECONDS,
    read: || Stamp(real_time()),
    interrupt_after: |ticks| {
        let (low, high) = halves(real_time() + ticks.0);
        RTC_ALARM_HIGH.set(high);
        RTC_ALARM_LOW.set(low);
    },
};

/// What an external interrupt brought.
pub(crate) enum External {
    Byte(u8),
    KitTimer,
}

/// Sets the timer and lets interrupts in. Call it first.
pub(crate) fn init(first_count: u32) {
    TIME_LOW.set(first_count);
    stop_alarm();
    RTC_INTERRUPTS.set(1);
    PLIC_ENABLE.set(1 << UART_SOURCE | 1 << RTC_SOURCE);
    PLIC_UART_PRIORITY.set(1);
    PLIC_RTC_PRIORITY.set(1);
    // SAFETY: no critical section is open yet.
    unsafe {
        enable_interrupt(Interrupt::MachineTimer);
        enable_interrupt(Interrupt::MachineExternal);
        enable();
    }
}

/// The low half of the core's timer.
pub(crate) fn counter() -> u32 {
    TIME_LOW.get()
}

pub(crate) fn start_alarm(ticks: Ticks) {
    // If the low half carries between the two reads, the alarm is early, which is allowed.
    let now = u64::from(TIME_HIGH.get()) << 32 | u64::from(TIME_LOW.get());
    let (low, high) = halves(now + ticks.0);
    stop_alarm();
    COMPARE_LOW.set(low);
    COMPARE_HIGH.set(high);
}

pub(crate) fn stop_alarm() {
    COMPARE_HIGH.set(u32::MAX);
}

pub(crate) fn open_uart() -> Uart {
    UART_LINE_CONTROL.set(UART_8N1);
    UART_INTERRUPTS.set(UART_HAS_BYTE);
    Uart {
        can_send: || UART_STATUS.get() & UART_HAS_ROOM != 0,
        send: |byte| UART_DATA.set(byte),
    }
}

/// Serves one external interrupt.
pub(crate) fn take_external() -> Option<External> {
    let source = PLIC_CLAIM.get();
    let cause = match source {
        UART_SOURCE if UART_STATUS.get() & UART_HAS_BYTE != 0 => {
            Some(External::Byte(UART_DATA.get()))
        }
        RTC_SOURCE => {
            RTC_CLEAR.set(1);
            Some(External::KitTimer)
        }
        _ => None,
    };
    PLIC_CLAIM.set(source);
    cause
}

/// Reading the low half latches the high half.
pub(crate) fn real_time() -> u64 {
    u64::from(RTC_LOW.get()) | u64::from(RTC_HIGH.get()) << 32
}

fn halves(value: u64) -> (u32, u32) {
    (value as u32, (value >> 32) as u32)
}
