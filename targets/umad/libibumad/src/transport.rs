//! The process's one transport.

use std::sync::OnceLock;

use mad_umad_engine::{Error, Transport};

static TRANSPORT: OnceLock<Result<Box<dyn Transport>, Error>> = OnceLock::new();

/// Has every libibumad call in this process use `transport`. It must come before the first.
pub fn install(transport: Box<dyn Transport>) -> Result<(), Error> {
    TRANSPORT
        .set(Ok(transport))
        .map_err(|_| Error::new(libc::EBUSY, "libibumad has its transport already"))
}

#[cfg(all(feature = "hosted", target_os = "linux"))]
pub(crate) fn get() -> Result<&'static dyn Transport, Error> {
    TRANSPORT
        .get_or_init(hosted::from_environment)
        .as_deref()
        .map_err(Error::clone)
}

#[cfg(not(all(feature = "hosted", target_os = "linux")))]
pub(crate) fn get() -> Result<&'static dyn Transport, Error> {
    let installed = TRANSPORT
        .get()
        .and_then(|transport| transport.as_deref().ok());
    installed.ok_or_else(|| Error::new(libc::ENODEV, "no driver has registered a port"))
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
