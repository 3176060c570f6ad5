//! The functions of `c/mad_freertos.c`.

use mad_osal::Wakeup;

use crate::Event;

// SAFETY: the types are those of the C file. Only `open` takes an event that may not be open, and
// the four calls marked safe touch no memory of ours.
unsafe extern "C" {
    pub(crate) safe fn mad_freertos_tick_bits() -> u32;
    pub(crate) safe fn mad_freertos_tick_rate() -> u32;
    pub(crate) safe fn mad_freertos_tick_clock() -> u32;
    pub(crate) safe fn mad_freertos_ticks() -> u64;
    pub(crate) fn mad_freertos_open(event: &'static Event) -> bool;
    pub(crate) fn mad_freertos_wait(event: &'static Event, ticks: u64) -> u32;
    pub(crate) fn mad_freertos_wait_forever(event: &'static Event) -> u32;
    pub(crate) fn mad_freertos_raise(event: &'static Event);
}

/// What the result of a wait means.
pub(crate) fn wakeup(code: u32) -> Wakeup {
    match code {
        0 => Wakeup::Event,
        1 => Wakeup::Elapsed,
        _ => Wakeup::Spurious,
    }
}
