//! Each system's kernel objects, and the port that borrows them.

cfg_if::cfg_if! {
    if #[cfg(target_os = "linux")] {
        pub(super) type Objects = mad_os_linux::EventFd;
        pub(super) type Os = &'static Objects;

        pub(super) fn open_objects() -> Option<Objects> {
            Objects::open().ok()
        }

        pub(super) fn open_os(objects: &'static Objects) -> Option<Os> {
            Some(objects)
        }
    } else if #[cfg(any(target_os = "nto", target_os = "qnx"))] {
        pub(super) type Objects = mad_os_qnx::Channel<mad_os_qnx::Kernel>;
        pub(super) type Os = mad_os_qnx::QnxOs<&'static Objects>;

        pub(super) fn open_objects() -> Option<Objects> {
            Objects::open(mad_os_qnx::Kernel).ok()
        }

        pub(super) fn open_os(objects: &'static Objects) -> Option<Os> {
            Some(Os::new(objects))
        }
    } else {
        pub(super) type Objects = mad_os_freertos::Event;
        pub(super) type Os = mad_os_freertos::FreeRtos;

        pub(super) fn open_objects() -> Option<Objects> {
            Some(Objects::new())
        }

        pub(super) fn open_os(objects: &'static Objects) -> Option<Os> {
            Os::new(objects).ok()
        }
    }
}
