//! The C library's calls, under the very names that `ibsim-run` replaces. `std` opens files with
//! `open64`, and takes it that a descriptor is known to the kernel.

#![expect(unsafe_code, reason = "this is the edge of the C library")]

use std::ffi::{CString, c_int, c_ulong};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use mad_core::Claim;

const IOCTL_FAMILY: u32 = 0x1b;
/// A vendor class must name some vendor. With no methods claimed, it makes no difference which.
const OPEN_FABRICS: [u8; 3] = [0x00, 0x14, 0x05];

/// `struct ib_user_mad_reg_req`. `ibsim-run` does not know its successor.
#[derive(Default)]
#[repr(C)]
struct Registration {
    id: u32,
    /// An array of `unsigned long`.
    methods: [u8; 16],
    qpn: u8,
    class: u8,
    class_version: u8,
    oui: [u8; 3],
    rmpp_version: u8,
}

/// An open file, of the kernel's or of `ibsim-run`'s.
#[derive(Debug)]
pub(crate) enum Descriptor {
    Kernel(OwnedFd),
    /// It is never closed: a packet that came afterwards would crash `ibsim-run`'s library.
    Simulated(RawFd),
}

fn check<T: TryInto<usize>>(result: T) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}

impl Descriptor {
    /// `access` is `O_RDONLY` or `O_RDWR`. Reads do not block.
    pub(crate) fn open(path: &Path, access: c_int) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the path ends in a zero, and these flags need no mode.
        let fd = unsafe { libc::open(path.as_ptr(), access | libc::O_NONBLOCK | libc::O_CLOEXEC) };
        check(fd)?;
        // SAFETY: this only asks whether the kernel knows the number.
        Ok(match unsafe { libc::fcntl(fd, libc::F_GETFD) } {
            -1 => Self::Simulated(fd),
            // SAFETY: it is open, and nothing else owns it.
            _ => Self::Kernel(unsafe { OwnedFd::from_raw_fd(fd) }),
        })
    }

    fn raw(&self) -> RawFd {
        match self {
            Self::Kernel(fd) => fd.as_raw_fd(),
            Self::Simulated(fd) => *fd,
        }
    }

    pub(crate) fn read(&self, bytes: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the pointer and the length are those of one slice.
        check(unsafe { libc::read(self.raw(), bytes.as_mut_ptr().cast(), bytes.len()) })
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the pointer and the length are those of one slice.
        check(unsafe { libc::write(self.raw(), bytes.as_ptr().cast(), bytes.len()) })
    }

    /// Returns when there may be something to read.
    pub(crate) fn wait(&self, limit_ms: c_int) {
        let mut source = libc::pollfd {
            fd: self.raw(),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: there is one source.
        unsafe { libc::poll(&raw mut source, 1, limit_ms) };
    }

    /// Asks for the header that has a P_Key index. It must come before any registration.
    pub(crate) fn enable_pkey_index(&self) -> io::Result<()> {
        // SAFETY: this request has no argument.
        check(unsafe { libc::ioctl(self.raw(), libc::_IO(IOCTL_FAMILY, 3), 0usize) }).map(drop)
    }

    /// Registers an agent that leaves RMPP to us, and gives its id. One that claims no methods needs
    /// no class for the kernel, but `ibsim-run` delivers by class.
    pub(crate) fn register(&self, claim: Claim) -> io::Result<u32> {
        let (class, class_version) = claim.class();
        let mut methods = claim.methods().0.to_le_bytes();
        for word in methods.as_chunks_mut().0 {
            *word = c_ulong::from_le_bytes(*word).to_ne_bytes();
        }
        let mut registration = Registration {
            methods,
            qpn: (!class.is_subnet_management()).into(),
            class: class.0,
            class_version,
            oui: OPEN_FABRICS,
            ..Registration::default()
        };
        let request = libc::_IOWR::<Registration>(IOCTL_FAMILY, 1);
        // SAFETY: this request reads and writes one such structure.
        check(unsafe { libc::ioctl(self.raw(), request, &raw mut registration) })?;
        Ok(registration.id)
    }
}

/// An open issm file, which sets its port's IsSM.
#[derive(Debug)]
pub(crate) struct IsSm(pub(crate) Descriptor);

impl Drop for IsSm {
    fn drop(&mut self) {
        if let Descriptor::Simulated(fd) = self.0 {
            // SAFETY: nothing else has it, and no packet comes through this file.
            unsafe { libc::close(fd) };
        }
    }
}

/// What `umad_size` gives, if libibumad is loaded.
pub(crate) fn libibumad_header_len() -> Option<usize> {
    type UmadSize = extern "C" fn() -> usize;
    // SAFETY: the name ends in a zero, and the symbol is null or a function of that type.
    let umad_size = unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"umad_size".as_ptr());
        std::mem::transmute::<*mut libc::c_void, Option<UmadSize>>(symbol)
    };
    umad_size.map(|umad_size| umad_size())
}
