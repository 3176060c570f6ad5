//! The built-in OS port: this system's kernel objects, and the port that borrows them.

cfg_if::cfg_if! {
    if #[cfg(feature = "posix")] {
        /// The kernel objects of one port.
        pub type Objects = mad_os_posix::Event;
        /// The port.
        pub type Os = mad_os_posix::PosixOs;

        /// Creates the objects, unless the system refuses.
        pub fn open_objects() -> Option<Objects> {
            Some(Objects::new())
        }

        /// Makes a port of them.
        pub fn open_os(objects: &'static Objects) -> Option<Os> {
            Os::new(objects).ok()
        }
    } else if #[cfg(target_os = "linux")] {
        /// The kernel objects of one port.
        pub type Objects = mad_os_linux::EventFd;
        /// The port.
        pub type Os = &'static Objects;

        /// Creates the objects, unless the system refuses.
        pub fn open_objects() -> Option<Objects> {
            Objects::open().ok()
        }

        /// Makes a port of them.
        pub fn open_os(objects: &'static Objects) -> Option<Os> {
            Some(objects)
        }
    } else if #[cfg(any(target_os = "nto", target_os = "qnx"))] {
        /// The kernel objects of one port.
        pub type Objects = mad_os_qnx::Channel<mad_os_qnx::Kernel>;
        /// The port.
        pub type Os = mad_os_qnx::QnxOs<&'static Objects>;

        /// Creates the objects, unless the system refuses.
        pub fn open_objects() -> Option<Objects> {
            Objects::open(mad_os_qnx::Kernel).ok()
        }

        /// Makes a port of them.
        pub fn open_os(objects: &'static Objects) -> Option<Os> {
            Some(Os::new(objects))
        }
    } else {
        /// The kernel objects of one port.
        pub type Objects = mad_os_freertos::Event;
        /// The port.
        pub type Os = mad_os_freertos::FreeRtos;

        /// Creates the objects, unless the system refuses.
        pub fn open_objects() -> Option<Objects> {
            Some(Objects::new())
        }

        /// Makes a port of them.
        pub fn open_os(objects: &'static Objects) -> Option<Os> {
            Os::new(objects).ok()
        }
    }
}
