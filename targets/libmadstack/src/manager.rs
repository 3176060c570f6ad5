//! The subnet manager, which runs whenever its stack does.

use core::ffi::c_void;
use core::ptr::NonNull;

use mad_core::discover::{NodeSlot, PortSlot};
use mad_core::sm::{
    self, BlockSlot, GroupSlot, LidSlot, LinkSlot, Manager, MemberSlot, PlanSlot, QuerySlot,
    SwitchSlot,
};
use mad_core::{Event, Origin, Service, Stack};

use crate::arena::{Arena, fits, total};
use crate::argument::{self, Growable, GrowableOut, Out};
use crate::handle::madstack;
use crate::owned::Owned;
use crate::status::madstack_status::*;
use crate::status::{Result, madstack_status, status_of};
use crate::subnet::{Source, madstack_subnet, madstack_subnet_config};

/// A term of `MADSTACK_MANAGER_WORDS`.
pub const MADSTACK_MANAGER_BASE_WORDS: usize = 576;
/// A term of `MADSTACK_MANAGER_WORDS`.
pub const MADSTACK_MANAGER_NODE_WORDS: usize = 56;
/// A term of `MADSTACK_MANAGER_WORDS`.
pub const MADSTACK_MANAGER_PORT_WORDS: usize = 28;
/// A term of `MADSTACK_MANAGER_WORDS`.
pub const MADSTACK_MANAGER_SWITCH_WORDS: usize = 48;
/// A term of `MADSTACK_MANAGER_WORDS`.
pub const MADSTACK_MANAGER_BLOCK_WORDS: usize = 10;

const LIDS_PER_BLOCK: usize = 64;
const QUERIES: usize = 2;
/// Beyond one for each node, which IPv6 needs.
const SHARED_GROUPS: usize = 16;
const GROUPS_PER_MEMBER: usize = 8;
/// A fabric that keeps changing never settles, so a wait ends after this many sweeps.
const MOST_SWEEPS: u32 = 4;

const _: () = {
    type Base = (
        madstack_subnet,
        Manager<'static>,
        [QuerySlot; QUERIES],
        [GroupSlot; SHARED_GROUPS],
        [LidSlot; LIDS_PER_BLOCK],
    );
    assert!(fits::<Base>(MADSTACK_MANAGER_BASE_WORDS - 12));
    assert!(
        fits::<(NodeSlot, GroupSlot, [MemberSlot; GROUPS_PER_MEMBER])>(MADSTACK_MANAGER_NODE_WORDS)
    );
    assert!(fits::<(PortSlot, PlanSlot, LinkSlot, LidSlot)>(
        MADSTACK_MANAGER_PORT_WORDS
    ));
    assert!(
        fits::<BlockSlot>(MADSTACK_MANAGER_BLOCK_WORDS)
            && fits::<SwitchSlot>(MADSTACK_MANAGER_SWITCH_WORDS)
    );
};

/// The nodes, the ports, the switches, and the blocks of each switch's table.
fn counts(config: &madstack_subnet_config) -> [usize; 4] {
    let [nodes, ports, switches] =
        [config.node_count, config.port_count, config.switch_count].map(|count| count as usize);
    [nodes, ports, switches, ports / LIDS_PER_BLOCK + 1]
}

fn words_for(config: &madstack_subnet_config) -> usize {
    let [nodes, ports, switches, blocks] = counts(config);
    total(&[
        (1, MADSTACK_MANAGER_BASE_WORDS),
        (nodes, MADSTACK_MANAGER_NODE_WORDS),
        (ports, MADSTACK_MANAGER_PORT_WORDS),
        (switches, MADSTACK_MANAGER_SWITCH_WORDS),
        (
            switches.saturating_mul(blocks),
            MADSTACK_MANAGER_BLOCK_WORDS,
        ),
    ])
}

fn make_storage(arena: &mut Arena, config: &madstack_subnet_config) -> Result<sm::Slices<'static>> {
    let [nodes, ports, switches, blocks] = counts(config);
    Ok(sm::Slices {
        nodes: arena.fill(nodes, &NodeSlot::EMPTY)?,
        ports: arena.fill(ports, &PortSlot::EMPTY)?,
        plans: arena.fill(ports, &PlanSlot::EMPTY)?,
        links: arena.fill(ports, &LinkSlot::EMPTY)?,
        switches: arena.fill(switches, &SwitchSlot::EMPTY)?,
        blocks: arena.fill(switches * blocks, &BlockSlot::EMPTY)?,
        lids: arena.fill(blocks * LIDS_PER_BLOCK, &LidSlot::EMPTY)?,
        groups: arena.fill(SHARED_GROUPS + nodes, &GroupSlot::EMPTY)?,
        members: arena.fill(GROUPS_PER_MEMBER * nodes, &MemberSlot::EMPTY)?,
        queries: arena.fill(QUERIES, &QuerySlot::EMPTY)?,
    })
}

fn set_is_sm(owned: &mut Owned, is_sm: bool) {
    if let Some(link) = owned.ib.driver.link_mut().transmitter.built_in() {
        link.set_is_sm(is_sm);
    }
}

fn settle(owned: &mut Owned, manager: NonNull<Manager<'static>>) {
    // SAFETY: it is in the subnet's memory, and each reference ends before the next poll.
    let look = || unsafe {
        (
            manager.as_ref().is_settled(),
            manager.as_ref().report().sweeps,
        )
    };
    let (is_settled, first) = look();
    if !is_settled && owned.manager().is_at(manager.as_ptr()) {
        let is_over = |(is_settled, sweeps): (bool, u32)| {
            is_settled || sweeps.wrapping_sub(first) >= MOST_SWEEPS
        };
        owned.run_until(None, |_, _| is_over(look()).then_some(()));
    }
}

/// Starts a subnet manager and administrator, which works whenever the stack runs. A stack can have
/// one. `memory` needs `MADSTACK_MANAGER_WORDS`; leave it alone until the manager is stopped.
///
/// It has a LID for each of `port_count`, 16 multicast groups and one more for each node, and eight
/// memberships for each node. On a link with a built-in SMA it sets IsSM; otherwise the driver must.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_manage(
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
        let patience @ (timeout, retries) = config.check()?;
        let settings = sm::Config::new()
            .priority(config.priority as u8)
            .m_key(config.m_key)
            .timeout(timeout)
            .retries(retries);
        handle.enter(|owned| {
            if owned.manager().0.is_some() {
                return Err(MADSTACK_E_CLAIMED);
            }
            // SAFETY: the memory is the manager's from now on.
            let mut arena =
                unsafe { madstack_subnet::claim(owned, core::ptr::null(), memory, bytes) }?;
            arena.require(words_for(&config))?;
            let (place, manager) = (arena.reserve()?, arena.reserve()?);
            let storage = make_storage(&mut arena, &config)?;
            let manager =
                NonNull::from(manager.write(Manager::new(&mut owned.ib.stack, settings, storage)?));
            out.write(madstack_subnet::place(
                place,
                (stack, owned),
                Source::Managed(manager, settle),
                patience,
            ));
            owned.manager().0 = Some(manager);
            set_is_sm(owned, true);
            Ok(())
        })
    })
}

/// The result of a manager's last sweep.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_report {
    /// `sizeof(madstack_report)`, which the caller sets.
    pub size: u32,
    /// How many sweeps have ended.
    pub sweeps: u32,
    /// The port GUID of the master, if that is another manager.
    pub other_master: u64,
    /// The nodes that answered.
    pub nodes: u32,
    /// The switches among them.
    pub switches: u32,
    /// The ports that have a link.
    pub linked_ports: u32,
    /// Those of them that are Active.
    pub active_ports: u32,
    /// How many things could not be read or written.
    pub failures: u32,
    /// The Sets that the sweep sent.
    pub writes: u32,
}

// SAFETY: it has only integers.
unsafe impl Growable for madstack_report {}

fn running(subnet: &madstack_subnet, owned: &mut Owned) -> Result<NonNull<Manager<'static>>> {
    match subnet.source {
        Source::Managed(manager, _) if owned.manager().is_at(manager.as_ptr()) => Ok(manager),
        _ => Err(MADSTACK_E_STALE),
    }
}

/// Runs the stack until the manager has done what it can, and fills in `report`. It gives `MADSTACK_OK`
/// if there is a link and every linked port is Active, and otherwise `MADSTACK_E_INCOMPLETE`; or `MADSTACK_E_SIZE` if the
/// subnet is too large, and so nothing was written. The manager goes on in each case.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_manage_wait(
    subnet: *mut madstack_subnet,
    report: *mut madstack_report,
) -> madstack_status {
    let wait = |subnet: &mut madstack_subnet, owned: &mut Owned| {
        // SAFETY: `report` is null or has `size` bytes.
        let (manager, out) = (running(subnet, owned)?, unsafe {
            GrowableOut::new(report)
        }?);
        settle(owned, manager);
        // SAFETY: it is in the subnet's memory, and the stack is not running.
        let report = unsafe { manager.as_ref() }.report();
        out.write(&madstack_report {
            size: 0,
            sweeps: report.sweeps,
            other_master: report.other_master.map_or(0, |guid| guid.0),
            nodes: report.nodes,
            switches: report.switches,
            linked_ports: report.linked_ports,
            active_ports: report.active_ports,
            failures: report.failures,
            writes: report.writes,
        });
        match report.shortage {
            Some(_) => Err(MADSTACK_E_SIZE),
            None => report.is_up().then_some(()).ok_or(MADSTACK_E_INCOMPLETE),
        }
    };
    // SAFETY: `subnet` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack_subnet::enter(subnet, wait) })
}

/// Takes the last events of a stopped manager's agents, which are none of the caller's.
struct Stopped(&'static Manager<'static>);

impl Service for Stopped {
    fn owns(&self, origin: Origin) -> bool {
        self.0.owns(origin)
    }

    fn handle_event(&mut self, _: &mut Stack<'_>, _: Event) {}
}

/// Stops a manager. The fabric stays as it is.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_manage_stop(subnet: *mut madstack_subnet) -> madstack_status {
    let stop = |subnet: &mut madstack_subnet, owned: &mut Owned| {
        // SAFETY: it is in the subnet's memory, and does not run again.
        let manager = unsafe { running(subnet, owned)?.as_ref() };
        set_is_sm(owned, false);
        manager.stop(&mut owned.ib.stack);
        let mut stopped = Stopped(manager);
        owned.manager().0 = Some(NonNull::from(&mut stopped));
        owned.ib.deliver_events();
        owned.manager().0 = None;
        Ok(())
    };
    // SAFETY: `subnet` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack_subnet::enter(subnet, stop) })
}
