//! The OS backend of this build.

use std::io;

cfg_if::cfg_if! {
    if #[cfg(feature = "qnx-model")] {
        pub(crate) type Os = mad_os_qnx::model::ModelOs;

        pub(crate) fn open() -> io::Result<Os> {
            mad_os_qnx::model::open().map_err(io::Error::other)
        }
    } else if #[cfg(target_os = "linux")] {
        pub(crate) type Os = mad_os_linux::LinuxOs;

        pub(crate) fn open() -> io::Result<Os> {
            Os::new()
        }
    } else {
        use mad_os_qnx::{Channel, Kernel, QnxOs};

        pub(crate) type Os = QnxOs<std::sync::Arc<Channel<Kernel>>>;

        pub(crate) fn open() -> io::Result<Os> {
            Ok(Os::new(Channel::open(Kernel).map_err(io::Error::other)?.into()))
        }
    }
}

pub(crate) type Waker = <Os as mad_osal::Osal>::Waker;
