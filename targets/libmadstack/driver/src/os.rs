//! The OS backend of this build.

use std::io;

cfg_if::cfg_if! {
    if #[cfg(feature = "qnx-model")] {
        pub(crate) type Os = mad_os_qnx::model::ModelOs;

        pub(crate) fn open() -> io::Result<Os> {
            mad_os_qnx::model::open().map_err(io::Error::other)
        }
    } else {
        use mad_c::built_in::{open_objects, open_os};

        pub(crate) type Os = mad_c::built_in::Os;

        /// The engine lasts as long as the process, and so do its kernel objects.
        pub(crate) fn open() -> io::Result<Os> {
            open_objects()
                .and_then(|objects| open_os(Box::leak(Box::new(objects))))
                .ok_or_else(|| io::Error::other("the system refused an event: check the process's limits"))
        }
    }
}
