//! The process's one transport.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use mad_umad_engine::{Error, Transport, lock};
use mad_umad_server::{NODE_VARIABLE, Remote, SOCKET_VARIABLE};

/// Makes a transport. It is called at a process's first use of libibumad, and so again in a child,
/// which has none of its parent's threads.
pub type Start = fn() -> Result<Box<dyn Transport>, Error>;

pub(crate) struct Choice {
    start: Start,
    /// This process's own server, which comes before `start`.
    socket: Option<PathBuf>,
    started: Option<Result<&'static dyn Transport, Error>>,
}

// A `Mutex` is sound on QNX, where a contended `OnceLock` or `LazyLock` panics.
pub(crate) static CHOICE: Mutex<Choice> = Mutex::new(Choice {
    start: start_by_default,
    socket: None,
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
    let start = || {
        let transport = match &choice.socket {
            Some(socket) => Box::new(Remote::new(socket, None)),
            None => (choice.start)()?,
        };
        Ok(&*Box::leak(transport))
    };
    choice.started.get_or_insert_with(start).clone()
}

impl Choice {
    /// Leaves the parent's transport as it is, since its locks may be held for good.
    pub(crate) fn forget(&mut self) {
        self.started = None;
    }
}

/// Has every libibumad call in this process go to the server at `socket`, unless some have gone
/// elsewhere already. Says whether it did.
pub fn install_remote(socket: &Path) -> bool {
    let mut choice = lock(&CHOICE);
    let is_free = choice.socket.is_some() || !matches!(choice.started, Some(Ok(_)));
    if is_free {
        (choice.socket, choice.started) = (Some(socket.into()), None);
    }
    is_free
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn no_device(cause: String) -> Error {
    Error::new(libc::ENODEV, cause)
}

fn start_by_default() -> Result<Box<dyn Transport>, Error> {
    let node = variable(NODE_VARIABLE).map(|node| node.to_string_lossy().into_owned());
    #[cfg(all(feature = "hosted", target_os = "linux"))]
    if let Some(settings) = variable(mad_umad_server::IN_PROCESS_VARIABLE) {
        return simulate(settings.as_encoded_bytes(), node)
            .map_err(|error| no_device(error.to_string()));
    }
    let advice = || {
        format!(
            "start this program with `madstack run`, or set {SOCKET_VARIABLE} to a server's socket"
        )
    };
    let socket = variable(SOCKET_VARIABLE).ok_or_else(|| no_device(advice()))?;
    Ok(Box::new(Remote::new(socket, node)))
}

#[cfg(all(feature = "hosted", target_os = "linux"))]
fn simulate(settings: &[u8], node: Option<String>) -> Result<Box<dyn Transport>, Error> {
    use mad_os_linux::LinuxOs;
    use mad_umad_engine::InProcess;
    use mad_umad_server::{IN_PROCESS_VARIABLE, Settings};

    let settings: Settings = serde_json::from_slice(settings)
        .map_err(|e| no_device(format!("{IN_PROCESS_VARIABLE}: {e}")))?;
    let host = settings.host(settings.simulate()?, LinuxOs::new()?, LinuxOs::new()?)?;
    let sleeper = LinuxOs::new()?;
    let started = crate::with_signals_blocked(|| InProcess::start(host, sleeper, node));
    Ok(Box::new(started?))
}
