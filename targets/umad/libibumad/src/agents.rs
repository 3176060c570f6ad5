//! Registering and unregistering.

use std::ffi::{c_int, c_ulong};

use mad_core::wire::Class;
use mad_umad_engine::{Error, Registration};

use crate::{c, ports};

/// The vendor that `umad_register` stands for: the OpenFabrics Alliance.
const OPEN_FABRICS: u32 = 0x00_1405;
const USER_RMPP: u32 = 1;

type MethodMask = [c_ulong; 16 / size_of::<c_ulong>()];

/// `struct umad_reg_attr`.
#[repr(C)]
struct Attributes {
    class: u8,
    class_version: u8,
    flags: u32,
    methods: [u64; 2],
    oui: u32,
    rmpp_version: u8,
}

/// # Safety
///
/// `mask` is a mask, or null for no methods.
unsafe fn methods(mask: *mut MethodMask) -> [u64; 2] {
    // SAFETY: it is null or a mask.
    let words = unsafe { c::read(mask) }.unwrap_or_default();
    let bits = words
        .into_iter()
        .rfold(0, |high, word| high << c_ulong::BITS | u128::from(word));
    [bits as u64, (bits >> 64) as u64]
}

fn register(port: c_int, registration: &Registration) -> Result<c_int, Error> {
    Ok(ports::get(port)?.register(registration)?.cast_signed())
}

fn byte(number: c_int) -> Result<u8, Error> {
    number
        .try_into()
        .map_err(|_| Error::invalid("a class or a version is one byte"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_register(
    port: c_int,
    class: c_int,
    version: c_int,
    rmpp_version: u8,
    mask: *mut MethodMask,
) -> c_int {
    c::or_else(-libc::EPERM, || {
        let registration = Registration {
            class: byte(class)?,
            class_version: byte(version)?,
            oui: OPEN_FABRICS,
            // SAFETY: the caller gives a mask.
            methods: unsafe { methods(mask) },
            rmpp_version,
            ..Registration::default()
        };
        register(port, &registration)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_register_oui(
    port: c_int,
    class: c_int,
    rmpp_version: u8,
    oui: *mut [u8; 3],
    mask: *mut MethodMask,
) -> c_int {
    let class = byte(class).ok().filter(|&class| Class(class).has_oui());
    // SAFETY: the caller gives an OUI.
    let (Some(class), Ok([high, middle, low])) = (class, unsafe { c::read(oui) }) else {
        return c::fail(libc::EINVAL);
    };
    let registration = Registration {
        class,
        class_version: 1,
        oui: u32::from_be_bytes([0, high, middle, low]),
        // SAFETY: the caller gives a mask.
        methods: unsafe { methods(mask) },
        rmpp_version,
        ..Registration::default()
    };
    c::or_else(-libc::EPERM, || register(port, &registration))
}

/// Unlike most, this gives a positive `errno`.
#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_register2(
    port: c_int,
    attributes: *mut Attributes,
    agent: *mut u32,
) -> c_int {
    -c::or_errno(|| {
        // SAFETY: the caller gives attributes.
        let (given, agent) = (unsafe { c::read(attributes) }?, c::non_null(agent)?);
        if given.flags & !USER_RMPP != 0 {
            // SAFETY: as above. This is how the caller learns which flags there are.
            unsafe {
                c::write(
                    attributes,
                    Attributes {
                        flags: USER_RMPP,
                        ..given
                    },
                )
            }?;
            return Err(Error::invalid("the only flag is UMAD_USER_RMPP"));
        }
        let registration = Registration {
            class: given.class,
            class_version: given.class_version,
            oui: given.oui,
            methods: given.methods,
            rmpp_version: given.rmpp_version,
            runs_own_rmpp: given.flags == USER_RMPP,
            ..Registration::default()
        };
        // SAFETY: the caller has room for an id.
        unsafe { c::write(agent, register(port, &registration)?.cast_unsigned()) }.map(|()| 0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_unregister(port: c_int, agent: c_int) -> c_int {
    c::or_else(-1, || {
        ports::get(port)?
            .unregister(agent.cast_unsigned())
            .map(|()| 0)
    })
}
