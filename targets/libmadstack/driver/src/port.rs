//! The ports that drivers have registered.

use std::ffi::c_void;
use std::io;
use std::task::Waker;

use mad_c::madstack_status::*;
use mad_c::{ForeignLink, Result, count};
use mad_core::attr::{Attribute, NodeInfo, PortInfo};
use mad_core::link::{Link, Routing};
use mad_core::route::Role;
use mad_core::share::{Inbox, InboxSlot};
use mad_core::wire::PortNumber;
use mad_umad_engine::{Error, PortAttributes};
use once_cell::race::OnceBox;

use crate::calls::{madstack_driver, madstack_port_attributes};

const DEFAULT_INBOX: u16 = 1024;

/// By number. libibumad has room for no more, and finding one takes no lock.
static PORTS: [OnceBox<Port>; 10] = [const { OnceBox::new() }; _];

pub(crate) struct Port {
    pub(crate) number: PortNumber,
    pub(crate) link: ForeignLink,
    pub(crate) inbox: Inbox<Vec<InboxSlot>, Waker>,
    start: Option<unsafe extern "C" fn(*mut c_void) -> i32>,
    describe: unsafe extern "C" fn(*mut c_void, *mut madstack_port_attributes) -> i32,
    set_is_sm: Option<unsafe extern "C" fn(*mut c_void, i32)>,
}

// SAFETY: the header tells drivers that callbacks come from any thread.
unsafe impl Send for Port {}
// SAFETY: only the engine makes callbacks, one at a time, and the inbox is made for sharing.
unsafe impl Sync for Port {}

impl Port {
    pub(crate) unsafe fn new(driver: &madstack_driver) -> Result<Self> {
        // SAFETY: the link is null or has `size` bytes, and its callbacks stay valid for good.
        let link = unsafe { ForeignLink::new(driver.link) }?;
        let room = match driver.inbox {
            0 => DEFAULT_INBOX,
            room => count(room)?,
        };
        Ok(Self {
            number: match link.routing() {
                Routing::Stack(Role::Switch { .. }) => PortNumber::MANAGEMENT,
                _ => link.port(),
            },
            link,
            inbox: Inbox::new(vec![InboxSlot::EMPTY; room.into()]),
            start: driver.start,
            describe: driver.describe.ok_or(MADSTACK_E_NULL)?,
            set_is_sm: driver.set_is_sm,
        })
    }

    pub(crate) fn register(self) -> Result {
        let place = PORTS
            .get(usize::from(self.number.0))
            .ok_or(MADSTACK_E_INVALID)?;
        place.set(Box::new(self)).or(Err(MADSTACK_E_CLAIMED))
    }

    pub(crate) fn numbered(number: u32) -> Option<&'static Self> {
        PORTS.get(number as usize)?.get()
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        PORTS.iter().filter_map(OnceBox::get)
    }

    pub(crate) fn start(&self) -> std::result::Result<(), Error> {
        // SAFETY: a callback, with its own context.
        let code = self
            .start
            .map_or(0, |start| unsafe { start(self.link.context()) });
        self.check(code, "start")
    }

    pub(crate) fn describe(&self) -> std::result::Result<(NodeInfo, PortAttributes), Error> {
        let mut raw = madstack_port_attributes {
            size: size_of::<madstack_port_attributes>() as u32,
            pkey_count: 0,
            node_info: [0; _],
            port_info: [0; _],
            pkeys: [0; _],
        };
        // SAFETY: a callback, with its own context.
        let code = unsafe { (self.describe)(self.link.context(), &mut raw) };
        self.check(code, "describe")?;
        let (node, port) = (
            NodeInfo::from_bytes(raw.node_info),
            PortInfo::from_bytes(raw.port_info),
        );
        let p_keys = raw.pkeys.into_iter().take(raw.pkey_count as usize);
        let mut attributes = PortAttributes::new(&node, &port, p_keys.collect());
        attributes.number = self.number.0;
        Ok((node, attributes))
    }

    pub(crate) fn set_is_sm(&self, is_sm: bool) {
        if let Some(set) = self.set_is_sm {
            // SAFETY: a callback, with its own context.
            unsafe { set(self.link.context(), is_sm.into()) }
        }
    }

    fn check(&self, code: i32, verb: &str) -> std::result::Result<(), Error> {
        if code == 0 {
            return Ok(());
        }
        let (errno, number) = (code.saturating_abs(), self.number);
        let cause = io::Error::from_raw_os_error(errno);
        Err(Error::new(
            errno,
            format!("the driver cannot {verb} port {number}: {cause}"),
        ))
    }
}
