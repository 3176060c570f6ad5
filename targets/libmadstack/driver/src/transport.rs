//! Puts an engine beneath libibumad, and starts it when the program first needs it.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};
use std::{env, fs, process};

use mad_core::Config;
use mad_osal::Osal;
use mad_umad_engine::{Device, Engine, Error, Host, InProcess, PortFile, Transport};

use crate::adapter::Adapter;
use crate::os::{self, Os};
use crate::reentry::{self, Guarded};

/// Drivers register as the library loads, and a thread started then would not survive a fork.
struct OnDemand(LazyLock<Result<InProcess<Os, Adapter>, Error>>);

/// The engine's folder of issm files, and the process that made it.
static ISSM_FOLDER: OnceLock<(PathBuf, u32)> = OnceLock::new();

pub(crate) fn install() -> Result<(), Error> {
    static INSTALLED: LazyLock<Result<(), Error>> =
        LazyLock::new(|| madstack_umad::install(Box::new(OnDemand(LazyLock::new(start)))));
    INSTALLED.clone()
}

fn start() -> Result<InProcess<Os, Adapter>, Error> {
    let sleeper = os::open()?;
    let engine = Engine::new(Adapter::new(sleeper.waker()), Config::default());
    let host = Host::new(os::open()?, engine, env::temp_dir());
    Ok(madstack_umad::with_signals_blocked(|| {
        InProcess::start(host, sleeper, None)
    })?)
}

/// The engine is never dropped, so it cannot do this itself.
extern "C" fn remove_issm_folder() {
    if let Some((folder, _)) = ISSM_FOLDER
        .get()
        .filter(|(_, maker)| *maker == process::id())
    {
        // Nobody is left to hear of a failure.
        let _ = fs::remove_dir_all(folder);
    }
}

impl OnDemand {
    fn engine(&self) -> Result<&InProcess<Os, Adapter>, Error> {
        reentry::refuse()?;
        self.0.as_ref().map_err(Error::clone)
    }
}

impl Transport for OnDemand {
    fn device(&self) -> Result<Device, Error> {
        self.engine()?.device()
    }

    fn issm_path(&self, port: u8) -> Result<PathBuf, Error> {
        let path = self.engine()?.issm_path(port)?;
        if let Some(folder) = path.parent()
            && ISSM_FOLDER.set((folder.into(), process::id())).is_ok()
        {
            // SAFETY: the handler needs nothing that exiting destroys.
            unsafe { libc::atexit(remove_issm_folder) };
        }
        Ok(path)
    }

    fn open(&self, port: u8) -> Result<Box<dyn PortFile>, Error> {
        Ok(Box::new(Guarded::new(self.engine()?.open(port)?)))
    }
}
