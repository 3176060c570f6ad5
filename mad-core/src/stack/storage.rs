//! All the memory of a stack, in one piece.

use super::managed::Managed;
use super::{AgentSlot, Slot, rmpp};

/// The memory of one stack, for a `static` or a local.
///
/// - `SLOTS` limits the unfinished sends and the unread MADs, together. A quarter are for the latter.
/// - `AGENTS` limits the agents. An [`Interface`](crate::Interface) uses one for its own calls.
/// - `BUFFERS` limits the multi-packet messages in progress, and `BUFFER_BYTES` the length of each
///   with its headers. There can be 64, and without the feature `rmpp` they are not used.
///
/// ```
/// use mad_core::Resources;
///
/// let single_packets = Resources::<8>::new();
/// let with_tables = Resources::<16, 4, 2, 8192>::new();
/// ```
#[derive(Debug)]
pub struct Resources<
    const SLOTS: usize,
    const AGENTS: usize = 4,
    const BUFFERS: usize = 0,
    const BUFFER_BYTES: usize = 0,
> {
    slots: [Slot; SLOTS],
    agents: [AgentSlot; AGENTS],
    buffers: [[u8; BUFFER_BYTES]; BUFFERS],
}

impl<const SLOTS: usize, const AGENTS: usize, const BUFFERS: usize, const BUFFER_BYTES: usize>
    Resources<SLOTS, AGENTS, BUFFERS, BUFFER_BYTES>
{
    /// Unused memory. Sizes that no stack can have do not compile.
    pub const fn new() -> Self {
        const {
            assert!(matches!(SLOTS, 1..=0xffff), "give 1 to 65535 slots");
            assert!(matches!(AGENTS, 1..=0xffff), "give 1 to 65535 agents");
            assert!(BUFFERS <= 64, "give at most 64 buffers");
        }
        Self {
            slots: [Slot::EMPTY; SLOTS],
            agents: [AgentSlot::EMPTY; AGENTS],
            buffers: [[0; BUFFER_BYTES]; BUFFERS],
        }
    }
}

impl<const SLOTS: usize, const AGENTS: usize, const BUFFERS: usize, const BUFFER_BYTES: usize>
    Default for Resources<SLOTS, AGENTS, BUFFERS, BUFFER_BYTES>
{
    fn default() -> Self {
        Self::new()
    }
}

/// What a stack is made in: borrowed [`Resources`] or, with the feature `alloc`, memory of its own.
#[derive(Debug)]
pub struct Storage<'a> {
    /// There are 1 to 65,535.
    pub(super) slots: Managed<'a, [Slot]>,
    pub(super) agents: Managed<'a, [AgentSlot]>,
    pub(super) rmpp: rmpp::Resources<'a>,
}

impl<'a, const SLOTS: usize, const AGENTS: usize, const BUFFERS: usize, const BUFFER_BYTES: usize>
    From<&'a mut Resources<SLOTS, AGENTS, BUFFERS, BUFFER_BYTES>> for Storage<'a>
{
    fn from(resources: &'a mut Resources<SLOTS, AGENTS, BUFFERS, BUFFER_BYTES>) -> Self {
        Self {
            slots: resources.slots.as_mut_slice().into(),
            agents: resources.agents.as_mut_slice().into(),
            rmpp: rmpp::Resources::in_slice(resources.buffers.as_flattened_mut(), BUFFERS),
        }
    }
}

#[cfg(feature = "alloc")]
impl Storage<'static> {
    /// Memory that the stack owns, so that it can be moved and kept like any value. It has at least
    /// one slot. Multi-packet messages take what they need, up to `rmpp_bytes` in all.
    pub fn on_heap(slots: u16, agents: u16, rmpp_bytes: usize) -> Self {
        Self {
            slots: Managed::Owned(alloc::vec![Slot::EMPTY; slots.max(1).into()].into()),
            agents: Managed::Owned(alloc::vec![AgentSlot::EMPTY; agents.into()].into()),
            rmpp: rmpp::Resources::on_heap(rmpp_bytes),
        }
    }
}
