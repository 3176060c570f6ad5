//! Puts an engine beneath libibumad. It starts when a process first needs it, since drivers register
//! as the library loads, and a thread started then would not survive a fork.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, process};

use critical_section::RestoreState;
use mad_core::Config;
use mad_osal::{Osal, Wake};
use mad_umad_engine::{Device, Engine, Error, Host, InProcess, PortFile, Transport, lock};

use crate::adapter::Adapter;
use crate::os::{self, Os};

struct Driven(InProcess<Os, Adapter>);

/// The engine's folder of issm files, and the process that made it.
static ISSM_FOLDER: Mutex<Option<(PathBuf, u32)>> = Mutex::new(None);

thread_local! {
    static SECTION: Cell<RestoreState> = const { Cell::new(RestoreState::invalid()) };
}

pub(crate) fn install() {
    static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
    if !IS_INSTALLED.swap(true, Relaxed) {
        // SAFETY: the handlers are functions of this library, which is never unloaded, and they need
        // nothing that exiting destroys.
        unsafe {
            libc::pthread_atfork(
                Some(enter_section),
                Some(leave_section),
                Some(leave_section),
            );
            libc::atexit(remove_issm_folder);
        }
    }
    madstack_umad::install(start);
}

/// A driver's thread that was delivering at a fork would hold the child's inbox for good.
unsafe extern "C" fn enter_section() {
    // SAFETY: `leave_section` follows on this thread, in both processes.
    SECTION.set(unsafe { critical_section::acquire() });
}

unsafe extern "C" fn leave_section() {
    // SAFETY: `enter_section` came before on this thread.
    unsafe { critical_section::release(SECTION.get()) };
}

fn start() -> Result<Box<dyn Transport>, Error> {
    let sleeper = os::open()?;
    let waker = sleeper.waker();
    let engine = Engine::new(Adapter::new(move || waker.wake()), Config::default());
    let host = Host::new(os::open()?, engine, env::temp_dir());
    let started = madstack_umad::with_signals_blocked(|| InProcess::start(host, sleeper, None));
    Ok(Box::new(Driven(started?)))
}

/// The engine is never dropped, so it cannot do this itself.
extern "C" fn remove_issm_folder() {
    if let Ok(made) = ISSM_FOLDER.try_lock()
        && let Some((folder, _)) = made.as_ref().filter(|(_, maker)| *maker == process::id())
    {
        // Nobody is left to hear of a failure.
        let _ = fs::remove_dir_all(folder);
    }
}

impl Transport for Driven {
    fn device(&self) -> Result<Device, Error> {
        self.0.device()
    }

    fn issm_path(&self, port: u8) -> Result<PathBuf, Error> {
        let path = self.0.issm_path(port)?;
        *lock(&ISSM_FOLDER) = path.parent().map(|folder| (folder.into(), process::id()));
        Ok(path)
    }

    fn open(&self, port: u8) -> Result<Box<dyn PortFile>, Error> {
        self.0.open(port)
    }
}
