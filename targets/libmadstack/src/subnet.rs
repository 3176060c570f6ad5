//! A subnet in the caller's memory, and the sweep that finds one.

use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;
use core::ptr::{NonNull, null};
use core::time::Duration;

use mad_core::attr::{Attribute, NodeDescription};
use mad_core::discover::{Discovery, NodeSlot, Port, PortSlot, Problem, Subnet};
use mad_core::perf::Sweep;
use mad_core::sm::{self, Manager};
use mad_core::{Request, Retries};

use crate::arena::{Arena, fits, total};
use crate::argument::{self, Growable, Out, checked};
use crate::handle::{madstack, seal_for};
use crate::open::millis;
use crate::owned::Owned;
use crate::status::madstack_status::*;
use crate::status::{Result, madstack_status, status_of};

/// A term of `MADSTACK_SUBNET_WORDS`.
pub const MADSTACK_SUBNET_BASE_WORDS: usize = 48;
/// A term of `MADSTACK_SUBNET_WORDS`.
pub const MADSTACK_SUBNET_NODE_WORDS: usize = 36;
/// A term of `MADSTACK_SUBNET_WORDS`.
pub const MADSTACK_SUBNET_PORT_WORDS: usize = 20;

const _: () = {
    assert!(fits::<(madstack_subnet, Discovery<'_>)>(
        MADSTACK_SUBNET_BASE_WORDS - 4
    ));
    assert!(fits::<NodeSlot>(MADSTACK_SUBNET_NODE_WORDS));
    assert!(fits::<PortSlot>(MADSTACK_SUBNET_PORT_WORDS));
};

/// How large a subnet may be, and how to ask it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_subnet_config {
    /// `sizeof(madstack_subnet_config)`.
    pub size: u32,
    /// The most nodes. At least 1.
    pub node_count: u32,
    /// The most ports, cabled or not. A switch has one more than its sockets.
    pub port_count: u32,
    /// For a manager: how many of the nodes may be switches.
    pub switch_count: u32,
    /// How long to wait for each reply. Default 200.
    pub timeout_ms: u32,
    /// How many times to send each request, at most 65535. Default 10.
    pub attempts: u32,
    /// The management key to show, which a manager also gives to each port. Default: none.
    pub m_key: u64,
    /// For a manager: 0 to 15. Of several, the one with the highest becomes the master.
    pub priority: u32,
}

// SAFETY: it has only integers.
unsafe impl Growable for madstack_subnet_config {}

/// A timeout and its retries.
pub(crate) type Patience = (Duration, Retries);

pub(crate) fn patience(timeout_ms: u32, attempts: u32) -> Result<Patience> {
    let retries = argument::count(attempts)?.checked_sub(1).map(Retries);
    Ok((
        millis(timeout_ms).unwrap_or(Request::DEFAULT_TIMEOUT),
        retries.unwrap_or(sm::Config::DEFAULT_RETRIES),
    ))
}

impl madstack_subnet_config {
    pub(crate) fn check(&self) -> Result<Patience> {
        if self.node_count == 0 || self.port_count == 0 || self.priority > 15 {
            return Err(MADSTACK_E_INVALID);
        }
        patience(self.timeout_ms, self.attempts)
    }
}

/// What a sweep or a manager knows of a subnet. It lives in the memory that its call was given, and
/// lasts until that is used again or its stack is closed. Its calls count as that stack's.
#[derive(Debug)]
pub struct madstack_subnet {
    seal: usize,
    stack: *mut madstack,
    /// Another stack may since have been opened in the same memory.
    stack_tag: u16,
    pub(crate) source: Source,
    pub(crate) patience: Patience,
    /// It is at the start of its memory.
    pub(crate) counters: Option<NonNull<Sweep<'static>>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Swept(NonNull<Discovery<'static>>),
    /// With the call that waits for the end of its sweep, so that only a manager links that.
    Managed(
        NonNull<Manager<'static>>,
        fn(&mut Owned, NonNull<Manager<'static>>),
    ),
}

impl madstack_subnet {
    /// Refuses the memory of the stack, of a manager that runs, and of the subnet `kept`.
    pub(crate) unsafe fn claim(
        owned: &mut Owned,
        kept: *const Self,
        memory: *mut c_void,
        bytes: usize,
    ) -> Result<Arena> {
        let manager = owned.manager().0.map_or(0, |manager| manager.addr().get());
        let used = [core::ptr::from_mut(owned).addr(), manager, kept.addr()];
        if !memory.is_null()
            && used
                .iter()
                .any(|place| place.wrapping_sub(memory.addr()) < bytes)
        {
            return Err(MADSTACK_E_CLAIMED);
        }
        // SAFETY: the caller gives up the memory.
        unsafe { Arena::new(memory, bytes) }
    }

    /// It goes first in its memory, where `claim` sees it however few bytes are claimed.
    pub(crate) fn place(
        place: &'static mut MaybeUninit<Self>,
        (stack, owned): (*mut madstack, &Owned),
        source: Source,
        patience: Patience,
    ) -> *mut Self {
        let seal = seal_for(place.as_ptr());
        place.write(Self {
            seal,
            stack,
            stack_tag: owned.ib.stack.tag(),
            source,
            patience,
            counters: None,
        })
    }

    /// Does the work of a call on a subnet, inside its stack's gate.
    pub(crate) unsafe fn enter<T>(
        this: *mut Self,
        work: impl FnOnce(&mut Self, &mut Owned) -> Result<T>,
    ) -> Result<T> {
        let this = checked(this)?.as_ptr();
        // SAFETY: the caller keeps the memory readable, and only `place` writes that seal. The gate
        // lets in one call, so the reference is the only one.
        unsafe {
            if (*this).seal != seal_for(this) {
                return Err(MADSTACK_E_STALE);
            }
            madstack::get((*this).stack)?.enter(|owned| {
                if (*this).stack_tag != owned.ib.stack.tag() {
                    return Err(MADSTACK_E_STALE);
                }
                work(&mut *this, owned)
            })
        }
    }

    /// The subnet, once no sweep is changing it. The stack cannot run while this is borrowed.
    pub(crate) fn whole<'s>(&self, owned: &'s mut Owned) -> &'s Subnet<'static> {
        match self.source {
            // SAFETY: it is in the subnet's memory, and nothing changes it any more.
            Source::Swept(sweep) => unsafe { sweep.as_ref() },
            Source::Managed(manager, settle) => {
                settle(owned, manager);
                // SAFETY: it is in the subnet's memory, and changes only while the stack runs.
                unsafe { manager.as_ref() }.subnet()
            }
        }
    }
}

/// Sweeps the subnet by directed route, and changes nothing in it. `memory` needs
/// `MADSTACK_SUBNET_WORDS`. Other events wait for `madstack_run`.
///
/// `subnet` also gets what was found if the result is `MADSTACK_E_INCOMPLETE`, or is `MADSTACK_E_SIZE`
/// because the subnet is larger than `config` says. `madstack_health` then gives the nodes that did not
/// fit as `unreachable`. If all the stack's slots are taken, the result is `MADSTACK_E_FULL`.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_discover(
    stack: *mut madstack,
    memory: *mut c_void,
    bytes: usize,
    config: *const madstack_subnet_config,
    subnet: *mut *mut madstack_subnet,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null or a handle, and the other pointers are null or have their stated sizes.
        let (handle, config, out) = unsafe {
            (
                madstack::get(stack)?,
                argument::read(config)?,
                Out::new(subnet)?,
            )
        };
        let (nodes, ports) = (config.node_count as usize, config.port_count as usize);
        let patience @ (timeout, retries) = config.check()?;
        handle.enter(|owned| {
            // SAFETY: the memory is the subnet's from now on.
            let mut arena = unsafe { madstack_subnet::claim(owned, null(), memory, bytes) }?;
            arena.require(total(&[
                (1, MADSTACK_SUBNET_BASE_WORDS),
                (nodes, MADSTACK_SUBNET_NODE_WORDS),
                (ports, MADSTACK_SUBNET_PORT_WORDS),
            ]))?;
            let (agent, place) = (owned.agent()?, arena.reserve()?);
            let sweep = Discovery::new(
                agent,
                arena.fill(nodes, &NodeSlot::EMPTY)?,
                arena.fill(ports, &PortSlot::EMPTY)?,
            );
            let sweep = sweep
                .timeout(timeout)
                .retries(retries)
                .m_key(config.m_key)
                .asking_managers();
            let sweep = arena.reserve()?.write(sweep);
            owned.finish(sweep);
            let result = sweep
                .unreachable()
                .try_fold(Ok(()), |_, gap| match gap.problem {
                    Problem::NoRoom => Err(MADSTACK_E_SIZE),
                    Problem::NotSent(error) => Err(error.into()),
                    _ => Ok(Err(MADSTACK_E_INCOMPLETE)),
                });
            out.write(madstack_subnet::place(
                place,
                (stack, owned),
                Source::Swept(sweep.into()),
                patience,
            ));
            result.flatten()
        })
    })
}

/// Names a port. Its size is fixed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_end {
    /// The GUID of its node. It is zero if there is no such port, or it is unknown.
    pub guid: u64,
    /// Its LID, or its switch's.
    pub lid: u16,
    /// Its number.
    pub port: u8,
    /// The node's name. It is safe to print: controls have become `?`.
    pub description: [c_char; 69],
}

impl From<Option<Port<'_>>> for madstack_end {
    fn from(port: Option<Port<'_>>) -> Self {
        let node = port.map(Port::node);
        Self {
            guid: node.map_or(0, |node| node.info().node_guid().0),
            lid: port
                .and_then(Port::end_port_info)
                .map_or(0, |info| info.lid().0),
            port: port.map_or(0, |port| port.number().0),
            description: argument::printable(
                node.and_then(|node| node.description())
                    .map_or("", NodeDescription::text),
            ),
        }
    }
}

/// One port of a subnet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_port {
    /// The size of this struct in the library's release.
    pub size: u32,
    /// How many bytes of `route` count.
    pub hops: u32,
    /// Which it is.
    pub end: madstack_end,
    /// The other end of its cable.
    pub peer: madstack_end,
    /// The way to it, for `madstack_make_directed`.
    pub route: [u8; 64],
    /// Its node's NodeInfo, for the accessors of `madstack_fields.h`.
    pub node_info: [u8; 64],
    /// Its PortInfo, or zeros if that was not read.
    pub port_info: [u8; 64],
}

impl From<Port<'_>> for madstack_port {
    fn from(port: Port<'_>) -> Self {
        let (path, mut route) = (port.route(), [0; _]);
        route
            .iter_mut()
            .zip(path.ports())
            .for_each(|(to, from)| *to = *from);
        Self {
            size: size_of::<Self>() as u32,
            hops: path.ports().len() as u32,
            end: Some(port).into(),
            peer: port.peer().into(),
            route,
            node_info: *port.node().info().as_bytes(),
            port_info: port.info().map_or([0; _], |info| *info.as_bytes()),
        }
    }
}

/// Shows each port to `visit`, node by node. If a manager is sweeping, this and the calls below run
/// the stack until it has finished.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_list_ports(
    subnet: *mut madstack_subnet,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, port: *const madstack_port)>,
    context: *mut c_void,
) -> madstack_status {
    let list = |subnet: &mut madstack_subnet, owned: &mut Owned| {
        let visit = visit.ok_or(MADSTACK_E_NULL)?;
        for port in subnet.whole(owned).nodes().flat_map(|node| node.ports()) {
            // SAFETY: a callback, with its own context.
            unsafe { visit(context, &port.into()) };
        }
        Ok(())
    };
    // SAFETY: `subnet` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack_subnet::enter(subnet, list) })
}
