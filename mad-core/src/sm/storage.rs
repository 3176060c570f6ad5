//! All the memory of a manager.

use super::groups::Groups;
use super::plan::{LIDS_PER_BLOCK, Plan};
use super::{BlockSlot, GroupSlot, LidSlot, LinkSlot, MemberSlot, PlanSlot, QuerySlot, SwitchSlot};
use crate::discover::{NodeSlot, PortSlot, Subnet};
use crate::list::List;

/// How many queries of the administrator can be in progress in [`Resources`].
const QUERIES: usize = 2;

/// The memory of one manager, for a `static` or a local.
///
/// - `NODES` limits the nodes, of which `SWITCHES` may be switches.
/// - `PORTS` limits their ports, cabled or not. A switch has one more than its sockets.
/// - `LID_BLOCKS` limits the LIDs: the highest is 64 times this, less one.
/// - `GROUPS` limits the multicast groups, and `MEMBERS` the members of all of them together.
#[derive(Debug)]
pub struct Resources<
    const NODES: usize,
    const PORTS: usize,
    const SWITCHES: usize = 4,
    const LID_BLOCKS: usize = 1,
    const GROUPS: usize = 16,
    const MEMBERS: usize = 128,
> {
    nodes: [NodeSlot; NODES],
    ports: [PortSlot; PORTS],
    plans: [PlanSlot; PORTS],
    links: [LinkSlot; PORTS],
    switches: [SwitchSlot; SWITCHES],
    blocks: [[BlockSlot; LID_BLOCKS]; SWITCHES],
    lids: [[LidSlot; LIDS_PER_BLOCK]; LID_BLOCKS],
    groups: [GroupSlot; GROUPS],
    members: [MemberSlot; MEMBERS],
    queries: [QuerySlot; QUERIES],
}

impl<const N: usize, const P: usize, const S: usize, const L: usize, const G: usize, const M: usize>
    Resources<N, P, S, L, G, M>
{
    /// Unused memory.
    pub const fn new() -> Self {
        Self {
            nodes: [NodeSlot::EMPTY; _],
            ports: [PortSlot::EMPTY; _],
            plans: [PlanSlot::EMPTY; _],
            links: [LinkSlot::EMPTY; _],
            switches: [SwitchSlot::EMPTY; _],
            blocks: [const { [BlockSlot::EMPTY; _] }; _],
            lids: [const { [LidSlot::EMPTY; _] }; _],
            groups: [GroupSlot::EMPTY; _],
            members: [MemberSlot::EMPTY; _],
            queries: [QuerySlot::EMPTY; _],
        }
    }
}

impl<const N: usize, const P: usize, const S: usize, const L: usize, const G: usize, const M: usize>
    Default for Resources<N, P, S, L, G, M>
{
    fn default() -> Self {
        Self::new()
    }
}

/// The same memory in parts, for sizes that are known only at run time.
#[derive(Debug)]
pub struct Slices<'a> {
    /// One for each node.
    pub nodes: &'a mut [NodeSlot],
    /// One for each port, and one more for each switch.
    pub ports: &'a mut [PortSlot],
    /// As many as `ports`.
    pub plans: &'a mut [PlanSlot],
    /// As many as `ports`.
    pub links: &'a mut [LinkSlot],
    /// One for each switch.
    pub switches: &'a mut [SwitchSlot],
    /// For each switch, one for every 64 `lids`.
    pub blocks: &'a mut [BlockSlot],
    /// One for each LID, from 0.
    pub lids: &'a mut [LidSlot],
    /// One for each multicast group. At most 1,024 are used.
    pub groups: &'a mut [GroupSlot],
    /// One for each member of each group.
    pub members: &'a mut [MemberSlot],
    /// One for each query that can be in progress.
    pub queries: &'a mut [QuerySlot],
}

/// What a manager is made in: [`Resources`], [`Slices`] or, with the feature `alloc`, the heap.
#[derive(Debug)]
pub struct Storage<'a> {
    pub(super) subnet: Subnet<'a>,
    pub(super) plan: Plan<'a>,
    pub(super) groups: Groups<'a>,
    pub(super) queries: List<'a, QuerySlot>,
}

impl<'a> From<Slices<'a>> for Storage<'a> {
    fn from(slices: Slices<'a>) -> Self {
        Self {
            subnet: Subnet::new(List::in_slice(slices.nodes), List::in_slice(slices.ports)),
            plan: Plan::new(
                List::in_slice(slices.plans),
                List::in_slice(slices.links),
                List::in_slice(slices.switches),
                List::in_slice(slices.blocks),
                List::in_slice(slices.lids),
            ),
            groups: Groups::new(
                List::in_slice(slices.groups),
                List::in_slice(slices.members),
            ),
            queries: List::in_slice(slices.queries),
        }
    }
}

impl<
    'a,
    const N: usize,
    const P: usize,
    const S: usize,
    const L: usize,
    const G: usize,
    const M: usize,
> From<&'a mut Resources<N, P, S, L, G, M>> for Storage<'a>
{
    fn from(resources: &'a mut Resources<N, P, S, L, G, M>) -> Self {
        Self::from(Slices {
            nodes: &mut resources.nodes,
            ports: &mut resources.ports,
            plans: &mut resources.plans,
            links: &mut resources.links,
            switches: &mut resources.switches,
            blocks: resources.blocks.as_flattened_mut(),
            lids: resources.lids.as_flattened_mut(),
            groups: &mut resources.groups,
            members: &mut resources.members,
            queries: &mut resources.queries,
        })
    }
}

#[cfg(feature = "alloc")]
impl Storage<'static> {
    /// Memory that grows with the subnet, up to 1 GiB of forwarding tables.
    pub fn on_heap() -> Self {
        const MOST: usize = 1 << 24;
        Self {
            subnet: Subnet::on_heap(),
            plan: Plan::new(
                List::on_heap(MOST),
                List::on_heap(MOST),
                List::on_heap(MOST),
                List::on_heap(MOST),
                List::on_heap(MOST),
            ),
            groups: Groups::new(List::on_heap(MOST), List::on_heap(MOST)),
            queries: List::on_heap(1024),
        }
    }
}
