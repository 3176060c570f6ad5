//! A driver written in C.

use core::ffi::c_void;
use core::ptr::NonNull;

use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::route::Role;
use mad_core::wire::{Mad, Packet, PortNumber};
use mad_osal::{Instant, Now};

use self::madstack_routing::*;
use self::madstack_transmit_result::*;
use self::madstack_verdict::*;
use crate::argument::{self, Growable, GrowableOut};
use crate::handle::seal_for;
use crate::packet::madstack_packet;
use crate::status::Result;
use crate::status::madstack_status::*;

/// Who follows directed routes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_routing {
    /// The stack, as a port of an adapter or router.
    MADSTACK_ROUTING_ENDPOINT = 0,
    /// The stack, as a switch.
    MADSTACK_ROUTING_SWITCH = 1,
    /// Something beneath the link, which answers local SMPs too.
    MADSTACK_ROUTING_LINK = 2,
    /// Nobody: the port has no QP0, as on RoCE.
    MADSTACK_ROUTING_NONE = 3,
}

/// What a driver did with a packet. A negative number, such as `-EIO`, fails its send with
/// `MADSTACK_E_DRIVER`. Never return a positive `errno`: other positive values are reserved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum madstack_transmit_result {
    /// It has left, or is lost.
    MADSTACK_TRANSMIT_DONE = 0,
    /// The driver has a copy, and will report its completion. The timeout runs from then.
    MADSTACK_TRANSMIT_PENDING = 1,
    /// There is no room now. The stack keeps the packet and tries again.
    MADSTACK_TRANSMIT_BUSY = 2,
}

/// What the hook made of a MAD. The values are those that Linux's `process_mad` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum madstack_verdict {
    /// It could not be processed. A local request fails. One from the wire is offered to the
    /// agents, but gets no automatic answer. Unknown values mean this too.
    #[expect(dead_code, reason = "it is what no other value matches")]
    MADSTACK_VERDICT_FAILED = 0,
    /// It goes on to the agents. If none claims a Get or Set, the stack answers "unsupported".
    MADSTACK_VERDICT_NOT_MINE = 1,
    /// The hook turned it into its response, which the stack sends back.
    MADSTACK_VERDICT_REPLY = 3,
    /// The hook took it, and there is no response.
    MADSTACK_VERDICT_CONSUMED = 5,
}

/// One port of a driver. A callback must not wait for the network, or keep its packet pointer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_link {
    /// `sizeof(madstack_link)`.
    pub size: u32,
    /// A `madstack_routing`.
    pub routing: u32,
    /// The number of an endpoint's port, or how many ports a switch has: 1 to 254. Default 1.
    pub port: u32,
    /// Given to each callback.
    pub context: *mut c_void,
    /// Sends a packet, and returns a `madstack_transmit_result`. `madstack_complete` takes `token`.
    pub transmit: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            packet: *const madstack_packet,
            token: u64,
        ) -> i32,
    >,
    /// The hook, which is optional. It has the first look at every MAD for this port, local SMPs
    /// included, and returns a `madstack_verdict`. Its changes to `packet->mad` count only with
    /// `MADSTACK_VERDICT_REPLY`.
    pub process_mad:
        Option<unsafe extern "C" fn(context: *mut c_void, packet: *mut madstack_packet) -> i32>,
    /// Null for a driver of your own. Calls such as `madstack_serial_open` put a link of the library's
    /// here, which then sends in place of `transmit`, receives by itself, and comes after the hook.
    pub built_in: *mut c_void,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_link {
    const FIRST_SIZE: usize = core::mem::offset_of!(Self, built_in);
}

/// A link that the library supplies.
pub trait BuiltInLink: Link {
    /// Sets or clears IsSM, if the port's capabilities are this link's to change.
    fn set_is_sm(&mut self, _is_sm: bool) {}
}

/// What `madstack_link::built_in` points to. The link comes last, so that the rest is where
/// it is for any link.
#[derive(Debug)]
#[repr(C)]
pub struct BuiltIn<L> {
    seal: usize,
    erased: Option<NonNull<dyn BuiltInLink>>,
    link: L,
}

impl<L> BuiltIn<L> {
    /// One that is not in use yet.
    pub fn new(link: L) -> Self {
        Self {
            seal: 0,
            erased: None,
            link,
        }
    }
}

/// A caller's link, which is to get a built-in one.
#[derive(Debug)]
pub struct LinkOut {
    out: GrowableOut<madstack_link>,
    link: madstack_link,
}

impl LinkOut {
    /// Checks that it has room.
    pub unsafe fn new(link: *mut madstack_link) -> Result<Self> {
        // SAFETY: the link is null or has `size` bytes.
        let (out, link) = unsafe { (GrowableOut::new(link)?, argument::read(link)?) };
        let has_room = link.size as usize > madstack_link::FIRST_SIZE;
        has_room
            .then_some(Self { out, link })
            .ok_or(MADSTACK_E_SIZE)
    }

    pub(crate) fn is_in(&self, memory: *mut c_void) -> bool {
        self.link.built_in == memory
    }

    /// Says who follows directed routes.
    pub fn set_routing(&mut self, routing: Routing) {
        let (code, port) = match routing {
            Routing::Stack(Role::Endpoint { port }) => (MADSTACK_ROUTING_ENDPOINT, port.0),
            Routing::Stack(Role::Switch { ports }) => (MADSTACK_ROUTING_SWITCH, ports),
            Routing::Link => (MADSTACK_ROUTING_LINK, 1),
            _ => (MADSTACK_ROUTING_NONE, 1),
        };
        (self.link.routing, self.link.port) = (code as u32, port.into());
    }

    /// Gives it `built_in`, which must then stay in place, untouched, for as long as C uses the link.
    pub fn write(mut self, built_in: &mut BuiltIn<impl BuiltInLink + 'static>) {
        let place = core::ptr::from_mut(built_in);
        // SAFETY: `place` is from a reference. Both pointers come from it, so neither ends the other.
        unsafe {
            (*place).seal = seal_for(place);
            (*place).erased = NonNull::new(&raw mut (*place).link as *mut dyn BuiltInLink);
        }
        self.link.built_in = place.cast();
        self.out.write(&self.link);
    }
}

/// A built-in link, or the sending half of a C driver. What that receives comes through an inbox.
#[derive(Clone, Copy, Debug)]
pub struct ForeignLink {
    routing: Routing,
    port: PortNumber,
    context: *mut c_void,
    transmit: Option<unsafe extern "C" fn(*mut c_void, *const madstack_packet, u64) -> i32>,
    built_in: Option<NonNull<dyn BuiltInLink>>,
    process_mad: Option<unsafe extern "C" fn(*mut c_void, *mut madstack_packet) -> i32>,
}

impl ForeignLink {
    /// Checks and copies a caller's link.
    pub unsafe fn new(link: *const madstack_link) -> Result<Self> {
        // SAFETY: the link is null or has `size` bytes.
        let link = unsafe { argument::read(link) }?;
        let number = u8::try_from(link.port.max(1)).ok().filter(|&n| n < u8::MAX);
        let port = PortNumber(number.ok_or(MADSTACK_E_INVALID)?);
        let built_in = if link.built_in.is_null() {
            link.transmit.ok_or(MADSTACK_E_NULL)?;
            None
        } else {
            let place = argument::checked(link.built_in.cast::<BuiltIn<()>>())?.as_ptr();
            // SAFETY: the caller keeps the memory readable, and only `LinkOut::write` writes that seal.
            unsafe { ((*place).seal == seal_for(place)).then(|| (*place).erased) }
                .ok_or(MADSTACK_E_STALE)?
        };
        Ok(Self {
            built_in,
            routing: routing_of(link.routing, port).ok_or(MADSTACK_E_INVALID)?,
            port,
            context: link.context,
            transmit: link.transmit,
            process_mad: link.process_mad,
        })
    }

    /// The link's `port`.
    pub fn port(&self) -> PortNumber {
        self.port
    }

    /// The link's `context`.
    pub fn context(&self) -> *mut c_void {
        self.context
    }

    pub(crate) fn without_hook(self) -> Self {
        Self {
            process_mad: None,
            ..self
        }
    }

    pub(crate) fn built_in(&mut self) -> Option<&mut (dyn BuiltInLink + 'static)> {
        // SAFETY: it stays in place while the link is used, which is by one call at a time.
        self.built_in.map(|mut link| unsafe { link.as_mut() })
    }

    fn ask_hook(&mut self, packet: &mut Packet) -> Verdict {
        let Some(hook) = self.process_mad else {
            return Verdict::NotMine;
        };
        let mut copy = madstack_packet::new(&packet.peer, &packet.mad);
        // SAFETY: a callback, with its own context.
        match unsafe { hook(self.context, &mut copy) } {
            code if code == MADSTACK_VERDICT_NOT_MINE as i32 => Verdict::NotMine,
            code if code == MADSTACK_VERDICT_CONSUMED as i32 => Verdict::Consumed,
            code if code == MADSTACK_VERDICT_REPLY as i32 => {
                packet.mad = Mad::from_bytes(copy.mad);
                Verdict::Reply
            }
            _ => Verdict::Failed,
        }
    }
}

fn routing_of(wanted: u32, port: PortNumber) -> Option<Routing> {
    let choices = [
        (
            MADSTACK_ROUTING_ENDPOINT,
            Routing::Stack(Role::Endpoint { port }),
        ),
        (
            MADSTACK_ROUTING_SWITCH,
            Routing::Stack(Role::Switch { ports: port.0 }),
        ),
        (MADSTACK_ROUTING_LINK, Routing::Link),
        (MADSTACK_ROUTING_NONE, Routing::NoSubnetManagement),
    ];
    choices
        .into_iter()
        .find_map(|(code, routing)| (code as u32 == wanted).then_some(routing))
}

/// The result of a transmission that a driver completed with `error`.
pub fn completion(error: i32) -> core::result::Result<(), LinkError> {
    (error == 0).then_some(()).ok_or(LinkError::Driver(error))
}

impl Link for ForeignLink {
    fn routing(&self) -> Routing {
        self.routing
    }

    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> core::result::Result<Sent, TransmitError> {
        if let Some(link) = self.built_in() {
            return link.transmit(now, packet, token);
        }
        let transmit = self.transmit.ok_or(LinkError::Down)?;
        let packet = madstack_packet::new(&packet.peer, &packet.mad);
        // SAFETY: a callback, with its own context.
        match unsafe { transmit(self.context, &packet, token.0) } {
            code if code == MADSTACK_TRANSMIT_DONE as i32 => Ok(Sent::Done),
            code if code == MADSTACK_TRANSMIT_PENDING as i32 => Ok(Sent::Pending),
            code if code == MADSTACK_TRANSMIT_BUSY as i32 => Err(TransmitError::Busy),
            error => Err(LinkError::Driver(error).into()),
        }
    }

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        self.built_in()?.receive(now, packet)
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        self.built_in()?.deadline(now)
    }

    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        match (self.ask_hook(packet), self.built_in()) {
            (Verdict::NotMine, Some(link)) => link.process_mad(now, packet),
            (verdict, _) => verdict,
        }
    }
}
