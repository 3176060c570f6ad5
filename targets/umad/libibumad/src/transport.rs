//! The process's one transport.

use std::sync::Mutex;

use mad_umad_engine::{Error, Transport, lock};

/// Makes a transport. It is called at a process's first use of libibumad, and so again in a child,
/// which has none of its parent's threads.
pub type Start = fn() -> Result<Box<dyn Transport>, Error>;

pub(crate) struct Choice {
    start: Start,
    started: Option<Result<&'static dyn Transport, Error>>,
}

// A `Mutex` is sound on QNX, where a contended `OnceLock` or `LazyLock` panics.
pub(crate) static CHOICE: Mutex<Choice> = Mutex::new(Choice {
    start: start_by_default,
    started: None,
});

/// Has every libibumad call in this process use what `start` makes. It must come before the first.
pub fn install(start: Start) {
    let mut choice = lock(&CHOICE);
    choice.start = start;
    choice.started.take_if(|started| started.is_err());
}

pub(crate) fn get() -> Result<&'static dyn Transport, Error> {
    let choice = &mut *lock(&CHOICE);
    let start = || (choice.start)().map(|transport| &*Box::leak(transport));
    choice.started.get_or_insert_with(start).clone()
}

impl Choice {
    /// Leaves the parent's transport as it is, since its locks may be held for good.
    pub(crate) fn forget(&mut self) {
        self.started = None;
    }
}

fn start_by_default() -> Result<Box<dyn Transport>, Error> {
    #[cfg(all(feature = "hosted", target_os = "linux"))]
    return hosted::from_environment();
    #[cfg(not(all(feature = "hosted", target_os = "linux")))]
    Err(Error::new(libc::ENODEV, "no driver has registered a port"))
}

#[cfg(all(feature = "hosted", target_os = "linux"))]
mod hosted {
    use std::env;

    use mad_os_linux::LinuxOs;
    use mad_umad_engine::{Error, InProcess, Transport};
    use mad_umad_server::{IN_PROCESS_VARIABLE, NODE_VARIABLE, Remote, SOCKET_VARIABLE, Settings};

    pub(super) fn from_environment() -> Result<Box<dyn Transport>, Error> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let node = variable(NODE_VARIABLE).map(|node| node.to_string_lossy().into_owned());
        if let Some(settings) = variable(IN_PROCESS_VARIABLE) {
            let settings = serde_json::from_slice(settings.as_encoded_bytes());
            let settings =
                settings.map_err(|e| no_device(format!("{IN_PROCESS_VARIABLE}: {e}")))?;
            return in_process(&settings, node).map_err(|error| no_device(error.to_string()));
        }
        let socket = variable(SOCKET_VARIABLE).ok_or_else(|| {
            no_device(format!(
                "start this program with `madstack run`, or set {SOCKET_VARIABLE}"
            ))
        })?;
        Ok(Box::new(Remote::new(socket, node)))
    }

    fn in_process(settings: &Settings, node: Option<String>) -> Result<Box<dyn Transport>, Error> {
        let host = settings.host(settings.simulate()?, LinuxOs::new()?, LinuxOs::new()?)?;
        let sleeper = LinuxOs::new()?;
        let started = crate::with_signals_blocked(|| InProcess::start(host, sleeper, node));
        Ok(Box::new(started?))
    }

    fn no_device(cause: String) -> Error {
        Error::new(libc::ENODEV, cause)
    }
}
