//! What a test calls.

#![expect(non_camel_case_types, reason = "the names are those of the header")]
#![expect(unreachable_pub, reason = "`pub` puts an item in the header")]

use std::ffi::{CStr, OsStr, c_char};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

use mad_c::madstack_status::*;
use mad_c::{
    BuiltIn, Exported, Growable, GrowableOut, LinkOut, Out, Result, madstack_link, madstack_os,
    madstack_status, read_struct, status_of, text,
};
use mad_core::attr::drives_terminals;
use mad_core::link::Link;
use mad_osal::Wake;
use mad_umad_engine::{Error, lock};
use mad_umad_server::{Change, Settings};

use self::madstack_sim_change::*;
use crate::simulation::Simulation;

/// The addresses of those that are open.
static OPEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// A simulated fabric.
#[derive(Debug)]
pub struct madstack_sim {
    simulation: Simulation,
    os: Exported<Simulation>,
    link: BuiltIn<Simulation>,
}

/// The rest of a simulation's settings. Each string may be null.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_sim_config {
    /// `sizeof(madstack_sim_config)`.
    pub size: u32,
    /// Decides which packets the faults hit. The same seed repeats a run exactly.
    pub seed: u32,
    /// The id, description or GUID of the node that the link is a port of. Default: the first adapter.
    pub from: *const c_char,
    /// Another node, at which a subnet manager runs. Default: the fabric is as at power-on.
    pub manager: *const c_char,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_sim_config {}

/// What to do to a running simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_sim_change {
    /// Adds the fault `KIND=VALUE`.
    MADSTACK_SIM_FAULT = 0,
    /// Ends the faults of one `KIND`, or with a null, all.
    MADSTACK_SIM_CLEAR = 1,
    /// Pulls the cable at `NODE:PORT`.
    MADSTACK_SIM_PULL = 2,
    /// Puts it back.
    MADSTACK_SIM_RESTORE = 3,
    /// Turns `NODE` off.
    MADSTACK_SIM_POWER_OFF = 4,
    /// Turns it on.
    MADSTACK_SIM_POWER_ON = 5,
    /// Does both.
    MADSTACK_SIM_REBOOT = 6,
}

fn explain(error: Error) -> madstack_status {
    // Nobody else is there to tell.
    let _ = writeln!(
        io::stderr(),
        "madstack: {}",
        error.to_string().replace(drives_terminals, "?")
    );
    MADSTACK_E_INVALID
}

fn find(sim: *mut madstack_sim) -> Result<Simulation> {
    let open = lock(&OPEN);
    if sim.is_null() {
        return Err(MADSTACK_E_NULL);
    }
    // SAFETY: it is open, and cannot be closed under this lock. Callbacks borrow only its other fields.
    let simulation = open
        .contains(&sim.addr())
        .then(|| unsafe { (*sim).simulation.clone() });
    simulation.ok_or(MADSTACK_E_STALE)
}

/// Builds a fabric, and fills in `os` and `link` for one stack on it. Their `size` must be set. Time is
/// virtual: it passes only while the stack waits, and then at once.
///
/// `fabric` is a topology file, `fat-tree:RADIX:LEVELS`, or null for a switch with seven adapters.
/// `faults` is as for `--fault`, with commas between, such as `loss=0.1,mute=ca3`. It and `config` may
/// be null.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_sim_open(
    fabric: *const c_char,
    faults: *const c_char,
    config: *const madstack_sim_config,
    os: *mut madstack_os,
    link: *mut madstack_link,
    sim: *mut *mut madstack_sim,
) -> madstack_status {
    status_of(|| {
        let (mut settings, mut manager) = (Settings::default(), None);
        // SAFETY: each pointer is null, or to a string or a struct of its stated size.
        let (os, mut link, out) = unsafe {
            if !config.is_null() {
                let config = read_struct(config)?;
                (settings.from, settings.seed) =
                    (text(config.from)?.map(Into::into), config.seed.into());
                manager = text(config.manager)?;
            }
            settings.fabric = (!fabric.is_null())
                .then(|| OsStr::from_bytes(CStr::from_ptr(fabric).to_bytes()).into());
            let faults = text(faults)?.unwrap_or_default().split(',').map(str::trim);
            settings.faults = faults
                .filter(|fault| !fault.is_empty())
                .map(Into::into)
                .collect();
            (GrowableOut::new(os)?, LinkOut::new(link)?, Out::new(sim)?)
        };
        let simulation = Simulation::new(&settings, manager).map_err(explain)?;
        link.set_routing(simulation.routing());
        let sim = Box::into_raw(Box::new(madstack_sim {
            os: Exported::new(simulation.clone()),
            link: BuiltIn::new(simulation.clone()),
            simulation,
        }));
        // SAFETY: it was made just now, and stays in place until it is closed.
        unsafe {
            os.write(&(*sim).os.describe());
            link.write(&mut (*sim).link);
        }
        lock(&OPEN).push(sim.addr());
        out.write(sim);
        Ok(())
    })
}

/// Makes a `madstack_sim_change` to `what`.
///
/// Context: thread, or a callback that is not the link's or the OS's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_sim_apply(
    sim: *mut madstack_sim,
    change: u32,
    what: *const c_char,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `what` is null or a string.
        let (simulation, what) = (find(sim)?, unsafe { text(what) }?.map(String::from));
        let named = [
            (MADSTACK_SIM_FAULT, Change::Set as fn(_) -> _),
            (MADSTACK_SIM_PULL, Change::Pull),
            (MADSTACK_SIM_RESTORE, Change::Restore),
            (MADSTACK_SIM_POWER_OFF, Change::PowerOff),
            (MADSTACK_SIM_POWER_ON, Change::PowerOn),
            (MADSTACK_SIM_REBOOT, Change::Reboot),
        ];
        let change = match named.into_iter().find(|&(code, _)| code as u32 == change) {
            Some((_, make)) => make(what.ok_or(MADSTACK_E_NULL)?),
            None if change == MADSTACK_SIM_CLEAR as u32 => Change::Clear(what),
            None => return Err(MADSTACK_E_INVALID),
        };
        simulation.change(&change).map_err(explain)?;
        simulation.time.wake();
        Ok(())
    })
}

/// How much virtual time has passed, whatever a clock fault shows the stack. It is 0 for a bad handle.
///
/// Context: thread, or a callback.
#[unsafe(no_mangle)]
pub extern "C" fn madstack_sim_elapsed_ms(sim: *mut madstack_sim) -> u64 {
    find(sim).map_or(0, |simulation| simulation.time.elapsed().as_millis() as u64)
}

/// Frees a simulation. No stack may use its OS or its link after this.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_sim_close(sim: *mut madstack_sim) -> madstack_status {
    status_of(|| {
        find(sim)?;
        let mut open = lock(&OPEN);
        let place = open
            .iter()
            .position(|&other| other == sim.addr())
            .ok_or(MADSTACK_E_STALE)?;
        open.swap_remove(place);
        // A leak checker then finds nothing of ours.
        open.shrink_to_fit();
        // SAFETY: `madstack_sim_open` made it, and it has just left the list.
        drop(unsafe { Box::from_raw(sim) });
        Ok(())
    })
}
