//! The one device, and its ports' attributes.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr;

use mad_umad_engine::{Device, Error, PortAttributes};

use crate::{c, diagnostics, fork, transport};

pub(crate) const NAME: &CStr = c"madstack0";
const MAX_PORTS: usize = 10;

type Name = [u8; 20];

/// `umad_port_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Port {
    ca_name: Name,
    number: c_int,
    lid: c_uint,
    lmc: c_uint,
    sm_lid: c_uint,
    sm_service_level: c_uint,
    state: c_uint,
    physical_state: c_uint,
    gigabits: c_uint,
    capabilities_be: u32,
    gid_prefix_be: u64,
    guid_be: u64,
    p_key_count: c_uint,
    p_keys: *mut u16,
    link_layer: Name,
}

/// `umad_ca_t`.
#[repr(C)]
struct Adapter {
    name: Name,
    node_type: c_uint,
    last_port: c_int,
    firmware: [u8; 20],
    model: [u8; 40],
    revision: [u8; 20],
    node_guid_be: u64,
    system_guid_be: u64,
    ports: [*mut Port; MAX_PORTS],
}

/// `struct umad_ca_pair`.
#[repr(C)]
struct Pair {
    smi_name: Name,
    smi_port: u32,
    gsi_name: Name,
    gsi_port: u32,
}

/// The device, as it is now.
pub(crate) fn only() -> Result<Device, Error> {
    fork::watch();
    let device = transport::get().and_then(|transport| transport.device());
    let mut device = device.inspect_err(diagnostics::warn)?;
    device
        .ports
        .retain(|port| usize::from(port.number) < MAX_PORTS);
    Ok(device)
}

/// # Safety
///
/// `name` is a string, or null for any device.
pub(crate) unsafe fn named(name: *const c_char) -> Result<Device, Error> {
    // SAFETY: it is null or a string.
    match unsafe { c::string(name) } {
        Some(name) if name != NAME => Err(Error::new(libc::ENODEV, "the only device is madstack0")),
        _ => only(),
    }
}

/// Port 0 stands for the usual one.
pub(crate) fn port_of(device: &Device, number: c_int) -> Result<&PortAttributes, Error> {
    let wanted = if number == 0 {
        device.default_port.into()
    } else {
        number
    };
    device
        .ports
        .iter()
        .find(|port| c_int::from(port.number) == wanted)
        .ok_or_else(|| Error::invalid(format!("the device has no port {number}")))
}

fn last_port(device: &Device) -> u8 {
    device
        .ports
        .iter()
        .map(|port| port.number)
        .max()
        .unwrap_or(0)
}

impl Port {
    fn new(port: &PortAttributes) -> Result<Self, Error> {
        Ok(Self {
            ca_name: c::field(NAME.to_bytes()),
            number: port.number.into(),
            lid: port.lid.into(),
            lmc: port.lmc.into(),
            sm_lid: port.sm_lid.into(),
            sm_service_level: port.sm_service_level.into(),
            state: port.state.into(),
            physical_state: port.physical_state.into(),
            gigabits: port.gigabits,
            capabilities_be: port.capabilities.to_be(),
            gid_prefix_be: port.gid_prefix.to_be(),
            guid_be: port.guid.to_be(),
            p_key_count: port.p_keys.len() as c_uint,
            p_keys: c::allocate(&port.p_keys)?,
            link_layer: c::field("InfiniBand"),
        })
    }
}

impl Adapter {
    fn new(device: &Device) -> Result<Self, Error> {
        let mut ports = [ptr::null_mut(); MAX_PORTS];
        for port in &device.ports {
            ports[usize::from(port.number)] = c::allocate(&[Port::new(port)?])?;
        }
        Ok(Self {
            name: c::field(NAME.to_bytes()),
            node_type: device.node_type.into(),
            last_port: last_port(device).into(),
            firmware: c::field(env!("CARGO_PKG_VERSION")),
            model: c::field(format!("madstack {}", device.device_id)),
            revision: c::field(format!("{:x}", device.revision)),
            node_guid_be: device.node_guid.to_be(),
            system_guid_be: device.system_guid.to_be(),
            ports,
        })
    }
}

impl Pair {
    /// The device has both kinds of queue pair on every port.
    fn new(port: u8) -> Self {
        let name = c::field(NAME.to_bytes());
        Self {
            smi_name: name,
            smi_port: port.into(),
            gsi_name: name,
            gsi_port: port.into(),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_cas_names(names: *mut Name, max: c_int) -> c_int {
    c::or_else(-1, || match only().map(|_| max)? {
        ..=0 => Ok(0),
        // SAFETY: the caller has room for `max` names.
        _ => unsafe { c::write(names, c::field(NAME.to_bytes())) }.map(|()| 1),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_ca_portguids(
    name: *const c_char,
    guids: *mut u64,
    max: c_int,
) -> c_int {
    c::or_errno(|| {
        // SAFETY: the caller gives a name.
        let device = unsafe { named(name) }?;
        if guids.is_null() {
            return Ok(0);
        }
        let count = last_port(&device) + 1;
        if c_int::from(count) > max {
            return Err(Error::new(
                libc::ENOMEM,
                "the array is too short for the ports",
            ));
        }
        for number in 0..count {
            let port = device.ports.iter().find(|port| port.number == number);
            // SAFETY: the caller has room for `max` GUIDs.
            unsafe {
                c::write(
                    guids.add(number.into()),
                    port.map_or(0, |port| port.guid.to_be()),
                )
            }?;
        }
        Ok(count.into())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_ca(name: *const c_char, adapter: *mut Adapter) -> c_int {
    c::or_errno(|| {
        // SAFETY: the caller gives a name, and room for an adapter.
        unsafe { c::write(c::non_null(adapter)?, Adapter::new(&named(name)?)?) }.map(|()| 0)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_release_ca(adapter: *mut Adapter) -> c_int {
    if adapter.is_null() {
        return c::fail(libc::ENODEV);
    }
    // SAFETY: `umad_get_ca` filled it in, so each port is null or from `calloc`. None is left.
    unsafe {
        let ports = &raw mut (*adapter).ports;
        for port in ports
            .read_unaligned()
            .into_iter()
            .filter(|port| !port.is_null())
        {
            madstack_umad_release_port(port);
            libc::free(port.cast());
        }
        ports.write_unaligned([ptr::null_mut(); MAX_PORTS]);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_port(
    name: *const c_char,
    number: c_int,
    port: *mut Port,
) -> c_int {
    c::or_errno(|| {
        // SAFETY: the caller gives a name.
        let device = unsafe { named(name) }?;
        let found = port_of(&device, number).map_err(|e| Error::new(libc::EIO, e.to_string()))?;
        // SAFETY: the caller has room for a port.
        unsafe { c::write(c::non_null(port)?, Port::new(found)?) }.map(|()| 0)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_release_port(port: *mut Port) -> c_int {
    if port.is_null() {
        return c::fail(libc::ENODEV);
    }
    // SAFETY: this library filled it in, so the table is null or from `calloc`. It is left null.
    unsafe {
        let p_keys = &raw mut (*port).p_keys;
        libc::free(p_keys.read_unaligned().cast());
        p_keys.write_unaligned(ptr::null_mut());
        (&raw mut (*port).p_key_count).write_unaligned(0);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_issm_path(
    name: *const c_char,
    number: c_int,
    path: *mut u8,
    max: c_int,
) -> c_int {
    c::or_errno(|| {
        // SAFETY: the caller gives a name.
        let (device, path) = (unsafe { named(name) }?, c::non_null(path)?);
        let found = transport::get()?.issm_path(port_of(&device, number)?.number)?;
        // As in rdma-core, it is cut to fit.
        if let Some(room) = usize::try_from(max).ok().and_then(|max| max.checked_sub(1)) {
            let found = found.as_os_str().as_encoded_bytes();
            let found = [&found[..room.min(found.len())], b"\0"].concat();
            // SAFETY: the caller has room for `max` bytes, and this is no longer.
            unsafe { path.copy_from_nonoverlapping(found.as_ptr(), found.len()) };
        }
        Ok(0)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_smi_gsi_pairs(pairs: *mut Pair, max: usize) -> c_int {
    c::or_else(-1, || {
        if max == 0 {
            return Ok(0);
        }
        // SAFETY: the caller has room for `max` pairs, and zeros are a pair.
        unsafe {
            c::non_null(pairs)?
                .cast::<u8>()
                .write_bytes(0, max * size_of::<Pair>());
            c::write(pairs, Pair::new(only()?.default_port)).map(|()| 1)
        }
    })
}

/// Its manual page says that a failure is 1, but rdma-core and its callers take it to be negative.
#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_smi_gsi_pair_by_ca_name(
    name: *const c_char,
    number: u8,
    pair: *mut Pair,
    _need_smi: c_uint,
) -> c_int {
    if pair.is_null() {
        return -1;
    }
    // SAFETY: the caller has room for a pair, and zeros are one.
    unsafe { pair.cast::<u8>().write_bytes(0, size_of::<Pair>()) };
    c::or_errno(|| {
        // SAFETY: the caller gives a name.
        let port =
            unsafe { named(name) }.and_then(|device| Ok(port_of(&device, number.into())?.number));
        let port = port.map_err(|error| Error::new(libc::ENODEV, error.to_string()))?;
        // SAFETY: the caller has room for a pair.
        unsafe { c::write(pair, Pair::new(port)) }.map(|()| 0)
    })
}
