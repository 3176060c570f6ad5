//! What a driver calls.

#![expect(unreachable_pub, reason = "`pub` puts an item in the header")]

use std::ffi::c_void;

use mad_c::madstack_status::*;
use mad_c::{
    Growable, completion, madstack_link, madstack_packet, madstack_status, read_packet,
    read_struct, status_of,
};
use mad_core::link::SendToken;

use crate::port::Port;
use crate::transport;

/// The most P_Keys that a port can show.
pub const MADSTACK_MAX_PKEYS: usize = 128;

/// The present state of a port. All but `size` is zero when the driver gets it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_port_attributes {
    /// The size of this struct in the library's release.
    pub size: u32,
    /// How many of `pkeys` are filled in.
    pub pkey_count: u32,
    /// The data of a NodeInfo SMP that was asked through this port, as it is on the wire.
    pub node_info: [u8; 64],
    /// The data of the port's PortInfo SMP, likewise.
    pub port_info: [u8; 64],
    /// The P_Key table, in the host's byte order.
    pub pkeys: [u16; MADSTACK_MAX_PKEYS],
}

/// One port of an adapter, or a switch's port 0. The callbacks get the link's `context`. Those that
/// return a number give 0, or an `errno` of either sign for the program.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_driver {
    /// `sizeof(madstack_driver)`.
    pub size: u32,
    /// How many packets and completions can wait for a poll, at most 65535. Default 1024.
    pub inbox: u32,
    /// How the port sends, and its hook. Its `port` is the number that programs see, 1 to 9, except
    /// that a switch's is 0.
    pub link: *const madstack_link,
    /// Optional. It is called before any other callback, when the program first looks for a device,
    /// and again if it failed. Start threads here. They do not survive a `fork`, so it is also called
    /// in a child, at that one's first use of libibumad.
    pub start: Option<unsafe extern "C" fn(context: *mut c_void) -> i32>,
    /// Fills in the port's attributes.
    pub describe: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            attributes: *mut madstack_port_attributes,
        ) -> i32,
    >,
    /// Optional. Sets or clears IsSM in the port's capabilities. A program that exits as the subnet
    /// manager makes no last call, so clear it at exit too.
    pub set_is_sm: Option<unsafe extern "C" fn(context: *mut c_void, is_sm: i32)>,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_driver {}

/// Adds a port to the process's one device, for good. The structs are copied, and no callback runs
/// yet. Call it before the program first uses libibumad, as from a constructor. A port that is
/// registered already gives `MADSTACK_E_CLAIMED`.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_driver_register(
    driver: *const madstack_driver,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `driver` is null or has `size` bytes, and its link and callbacks stay valid for good.
        let port = unsafe { Port::new(&read_struct(driver)?) }?;
        transport::install();
        port.register()
    })
}

/// Like `madstack_deliver`, for the port that programs know by this number.
///
/// Context: thread, or a callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_driver_deliver(
    port: u32,
    packet: *const madstack_packet,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `packet` is null or a whole packet.
        let packet = unsafe { read_packet(packet) }?;
        Ok(Port::numbered(port)
            .ok_or(MADSTACK_E_STALE)?
            .inbox
            .deliver(&packet)?)
    })
}

/// Like `madstack_complete`, for the port that programs know by this number.
///
/// Context: thread, or a callback.
#[unsafe(no_mangle)]
pub extern "C" fn madstack_driver_complete(port: u32, token: u64, error: i32) -> madstack_status {
    status_of(|| {
        let port = Port::numbered(port).ok_or(MADSTACK_E_STALE)?;
        Ok(port.inbox.complete(SendToken(token), completion(error))?)
    })
}
