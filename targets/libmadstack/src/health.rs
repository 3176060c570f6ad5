//! Port counters, and what is wrong with a subnet.

use core::ffi::{c_char, c_void};
use core::ptr::NonNull;

use mad_core::health::{self, Finding, Limits};
use mad_core::perf::{CounterSlot, Sweep};

use crate::arena::{fits, total};
use crate::argument::printable;
use crate::owned::Owned;
use crate::status::madstack_status::*;
use crate::status::{madstack_status, status_of};
use crate::subnet::{madstack_end, madstack_subnet};

/// A term of `MADSTACK_COUNTER_WORDS`.
pub const MADSTACK_COUNTER_BASE_WORDS: usize = 32;
/// A term of `MADSTACK_COUNTER_WORDS`.
pub const MADSTACK_COUNTER_PORT_WORDS: usize = 60;

const _: () = assert!(
    fits::<Sweep<'_>>(MADSTACK_COUNTER_BASE_WORDS - 1)
        && fits::<CounterSlot>(MADSTACK_COUNTER_PORT_WORDS)
);

impl madstack_subnet {
    fn counters(&self) -> Option<&Sweep<'static>> {
        // SAFETY: the caller leaves that memory alone, and no reading is in progress.
        self.counters.map(|sweep| unsafe { sweep.as_ref() })
    }
}

/// Reads the counters of every port that has a LID, and resets none. `memory` needs
/// `MADSTACK_COUNTER_WORDS`, and is the subnet's from now on. Give the same again, and 64-bit totals go
/// on across other programs' resets, until the subnet is discovered anew. `madstack_health` names the
/// ports that could not be read.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_read_counters(
    subnet: *mut madstack_subnet,
    memory: *mut c_void,
    bytes: usize,
) -> madstack_status {
    let read = |subnet: &mut madstack_subnet, owned: &mut Owned| {
        let mut sweep = match subnet.counters {
            Some(sweep) if sweep.as_ptr() == memory.cast() => sweep,
            _ => {
                // SAFETY: the memory is the subnet's from now on.
                let mut arena = unsafe { madstack_subnet::claim(owned, subnet, memory, bytes) }?;
                let ports = (bytes / size_of::<u64>()).saturating_sub(MADSTACK_COUNTER_BASE_WORDS)
                    / MADSTACK_COUNTER_PORT_WORDS;
                let needed = subnet
                    .whole(owned)
                    .nodes()
                    .flat_map(|node| node.ports())
                    .count();
                arena.require(total(&[
                    (1, MADSTACK_COUNTER_BASE_WORDS),
                    (needed, MADSTACK_COUNTER_PORT_WORDS),
                ]))?;
                let (agent, place, (timeout, retries)) =
                    (owned.agent()?, arena.reserve()?, subnet.patience);
                let sweep = Sweep::new(agent, arena.fill(ports, &CounterSlot::EMPTY)?)
                    .timeout(timeout)
                    .retries(retries);
                *subnet.counters.insert(NonNull::from(place.write(sweep)))
            }
        };
        // SAFETY: the caller leaves that memory alone, and the gate lets in one call.
        let sweep = unsafe { sweep.as_mut() };
        sweep.start(subnet.whole(owned)).or(Err(MADSTACK_E_SIZE))?;
        owned.finish(sweep);
        Ok(())
    };
    // SAFETY: `subnet` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack_subnet::enter(subnet, read) })
}

/// Has the totals start again from the last reading, so that old errors are no longer findings. Call it
/// after a repair.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_zero_counters(subnet: *mut madstack_subnet) -> madstack_status {
    let zero = |subnet: &mut madstack_subnet, _: &mut Owned| {
        // SAFETY: the caller leaves that memory alone, and the gate lets in one call.
        unsafe { subnet.counters.ok_or(MADSTACK_E_STALE)?.as_mut() }.zero();
        Ok(())
    };
    // SAFETY: `subnet` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack_subnet::enter(subnet, zero) })
}

/// One counter of one port.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_port_counter {
    /// The size of this struct in the library's release.
    pub size: u32,
    /// Non-zero if the port's counter is at its maximum, so that the truth may be more.
    pub is_full: u32,
    /// The total.
    pub value: u64,
    /// Whose it is.
    pub end: madstack_end,
    /// What `perfquery` calls it, such as `SymbolErrorCounter`.
    pub name: [c_char; 32],
}

/// Shows each counter of the last `madstack_read_counters` to `visit`.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_list_counters(
    subnet: *mut madstack_subnet,
    visit: Option<
        unsafe extern "C" fn(context: *mut c_void, counter: *const madstack_port_counter),
    >,
    context: *mut c_void,
) -> madstack_status {
    let list = |subnet: &mut madstack_subnet, owned: &mut Owned| {
        let (visit, sweep) = (
            visit.ok_or(MADSTACK_E_NULL)?,
            subnet.counters().ok_or(MADSTACK_E_STALE)?,
        );
        let ports = subnet.whole(owned).nodes().flat_map(|node| node.ports());
        for (port, totals) in ports.filter_map(|port| Some((port, sweep.totals(port)?))) {
            for counter in totals.counters() {
                let counter = madstack_port_counter {
                    size: size_of::<madstack_port_counter>() as u32,
                    is_full: totals.is_full(counter).into(),
                    value: totals.get(counter).unwrap_or(0),
                    end: Some(port).into(),
                    name: printable(counter.name()),
                };
                // SAFETY: a callback, with its own context.
                unsafe { visit(context, &counter) };
            }
        }
        Ok(())
    };
    // SAFETY: `subnet` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack_subnet::enter(subnet, list) })
}

/// Something that is wrong with a subnet. Each cause gives one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_finding {
    /// The size of this struct in the library's release.
    pub size: u32,
    /// As `madstack health` names it, such as `errors` or `degraded_link`.
    pub kind: [c_char; 28],
    /// The ends of the cable, or the two ports that clash.
    pub ends: [madstack_end; 2],
    /// For `errors`, the first counter that is past its limit.
    pub counter: [c_char; 32],
    /// Its total.
    pub value: u64,
}

impl madstack_finding {
    fn of(finding: Finding<'_>, sweep: Option<&Sweep<'_>>) -> Self {
        let mut ports = finding
            .ports()
            .into_iter()
            .flatten()
            .filter(|_| matches!(finding, Finding::Errors(_)));
        let excess = ports.find_map(|port| Limits::Usual.excesses(sweep?, port).next());
        Self {
            size: size_of::<Self>() as u32,
            kind: printable(finding.kind()),
            ends: finding.ports().map(Into::into),
            counter: printable(excess.map_or("", |(counter, _)| counter.name())),
            value: excess.map_or(0, |(_, value)| value),
        }
    }
}

/// Shows each finding to `visit`. It judges the last sweep and the last reading of the counters, if
/// there has been one.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_health(
    subnet: *mut madstack_subnet,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, finding: *const madstack_finding)>,
    context: *mut c_void,
) -> madstack_status {
    let judge = |subnet: &mut madstack_subnet, owned: &mut Owned| {
        let (visit, sweep) = (visit.ok_or(MADSTACK_E_NULL)?, subnet.counters());
        let counters = sweep.map(|sweep| (sweep, Limits::Usual));
        health::judge(subnet.whole(owned), counters, &mut [0; 128], |finding| {
            // SAFETY: a callback, with its own context.
            unsafe { visit(context, &madstack_finding::of(finding, sweep)) };
        });
        Ok(())
    };
    // SAFETY: `subnet` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack_subnet::enter(subnet, judge) })
}
