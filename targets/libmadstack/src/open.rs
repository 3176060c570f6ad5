//! Makes a stack in the caller's memory, and closes it.

use core::ffi::c_void;
use core::time::Duration;

use mad_core::rmpp::{self, SliceBuffers};
use mad_core::share::InboxSlot;
use mad_core::{AgentSlot, Config, Driver, Interface, Slot, Stack};
use mad_osal::{Now, Osal};

use crate::arena::{Arena, WORD, fits};
use crate::argument::{self, Growable, Out, count};
use crate::handle::{PortInbox, madstack};
use crate::link::{ForeignLink, madstack_link};
use crate::os::{ForeignOs, madstack_os};
use crate::owned::Owned;
use crate::status::madstack_status::*;
use crate::status::{Result, madstack_status, status_of};

/// A term of `MADSTACK_WORDS`: what every stack needs.
pub const MADSTACK_BASE_WORDS: usize = 352;
/// A term of `MADSTACK_WORDS`: what a slot needs.
pub const MADSTACK_SLOT_WORDS: usize = 60;
/// A term of `MADSTACK_WORDS`: what an agent needs.
pub const MADSTACK_AGENT_WORDS: usize = 8;
/// A term of `MADSTACK_WORDS`: what an entry of the inbox needs.
pub const MADSTACK_INBOX_WORDS: usize = 42;

const MOST_RMPP_BUFFERS: u32 = 64;

const _: () = {
    assert!(fits::<(madstack, PortInbox, SliceBuffers<'_>)>(
        MADSTACK_BASE_WORDS - 8
    ));
    assert!(fits::<Slot>(MADSTACK_SLOT_WORDS));
    assert!(fits::<AgentSlot>(MADSTACK_AGENT_WORDS));
    assert!(fits::<InboxSlot>(MADSTACK_INBOX_WORDS));
};

/// A stack's capacities and settings. No count may exceed 65535.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_config {
    /// `sizeof(madstack_config)`.
    pub size: u32,
    /// A send holds a slot until its event is taken, and so does an unsolicited MAD. At least 1.
    pub slot_count: u32,
    /// How many of the slots are set aside for unsolicited MADs. Default: a quarter.
    pub receive_queue: u32,
    /// How many agents there can be. The blocking calls use one between them, and a manager three.
    pub agent_count: u32,
    /// How many packets and completions can wait for a poll. At least 1.
    pub inbox: u32,
    /// How many SMPs may await replies at once. Others queue, and their timeouts do not run. Other
    /// classes are never limited. Default: no limit.
    pub window: u32,
    /// Buffers for messages longer than one MAD, at most 64. Each transfer in progress uses one,
    /// and so does the last message taken.
    pub rmpp_buffers: u32,
    /// The size of each, which must hold a whole message with its headers.
    pub rmpp_buffer_bytes: u32,
    /// Repairs a lost RMPP segment after this much silence, instead of after a timeout. On a slower
    /// link the interval grows to fit. Default 2.
    pub rmpp_fast_repair_ms: u32,
    /// How long the driver may stay busy, or sit on a packet, before sends fail with
    /// `MADSTACK_E_STALLED`. Default 2000.
    pub link_patience_ms: u32,
    /// TIDs start from the counter's reading. If that is the same at every boot, give a random number
    /// or a count of boots here, so that a late reply to the last boot's request matches nothing.
    pub tid_seed: u32,
}

// SAFETY: it has only integers.
unsafe impl Growable for madstack_config {
    const FIRST_SIZE: usize = core::mem::offset_of!(Self, tid_seed);
}

/// A setting in milliseconds, where zero asks for the default.
pub(crate) fn millis(setting: u32) -> Option<Duration> {
    (setting != 0).then(|| Duration::from_millis(setting.into()))
}

impl madstack_config {
    fn rmpp_bytes(&self) -> usize {
        (self.rmpp_buffer_bytes as usize).saturating_mul(self.rmpp_buffers as usize)
    }

    /// Holds callers to `MADSTACK_WORDS` even if less would do, so that later releases can use it.
    fn check(&self, bytes: usize) -> Result {
        let words = MADSTACK_BASE_WORDS
            + usize::from(count(self.slot_count)?) * MADSTACK_SLOT_WORDS
            + usize::from(count(self.agent_count)?) * MADSTACK_AGENT_WORDS
            + usize::from(count(self.inbox)?) * MADSTACK_INBOX_WORDS;
        if self.inbox == 0 || self.rmpp_buffers > MOST_RMPP_BUFFERS {
            Err(MADSTACK_E_INVALID)
        } else if bytes < (words * WORD).saturating_add(self.rmpp_bytes()) {
            Err(MADSTACK_E_SIZE)
        } else {
            Ok(())
        }
    }

    fn make_stack(&self, arena: &mut Arena, now: Now) -> Result<Stack<'static>> {
        let mut config = Config::new()
            .window(count(self.window)?)
            .link_backlog(count(self.inbox)?)
            .seed(self.tid_seed.wrapping_add(now.seed()));
        if self.receive_queue != 0 {
            config = config.receive_queue(count(self.receive_queue)?);
        }
        if let Some(patience) = millis(self.link_patience_ms) {
            config = config.link_patience(patience);
        }
        let mut rmpp = rmpp::Config::default();
        if let Some(first_probe) = millis(self.rmpp_fast_repair_ms) {
            rmpp = rmpp.fast_repair(first_probe);
        }
        let slots = arena.fill(self.slot_count as usize, &Slot::EMPTY)?;
        let agents = arena.fill(self.agent_count as usize, &AgentSlot::EMPTY)?;
        let buffers = SliceBuffers::new(
            arena.fill(self.rmpp_bytes(), &0)?,
            self.rmpp_buffers as usize,
        );
        let mut stack = Stack::new(config, slots, agents).or(Err(MADSTACK_E_INVALID))?;
        stack
            .set_rmpp(rmpp, arena.reserve()?.write(buffers))
            .or(Err(MADSTACK_E_INVALID))?;
        Ok(stack)
    }
}

/// Makes a stack in `memory`, which needs `MADSTACK_WORDS` and must not hold an open one. The three
/// structs are copied. Leave the memory alone until the stack is closed.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_open(
    memory: *mut c_void,
    bytes: usize,
    config: *const madstack_config,
    os: *const madstack_os,
    link: *const madstack_link,
    stack: *mut *mut madstack,
) -> madstack_status {
    status_of(|| {
        // SAFETY: each struct is null or has `size` bytes, and the memory is ours until the stack closes.
        let (config, os, link, out, mut arena) = unsafe {
            (
                argument::read(config)?,
                ForeignOs::new(os)?,
                ForeignLink::new(link)?,
                Out::new(stack)?,
                Arena::new(memory, bytes)?,
            )
        };
        config.check(bytes)?;
        let place = arena.reserve()?;
        let deliveries = arena.fill(config.inbox as usize, &InboxSlot::EMPTY)?;
        let inbox: &PortInbox = arena.reserve()?.write(PortInbox::new(deliveries));
        let waker = os.waker();
        let mut driver = Driver::new(os, inbox.feed(link, waker));
        let stack = config.make_stack(&mut arena, driver.now())?;
        let owned = Owned::new(Interface::of_parts(stack, driver));
        out.write(madstack::place(place, inbox, waker, owned));
        Ok(())
    })
}

/// Closes a stack, once every send has ended and every event has been taken. Stop its manager
/// and the driver's deliveries first. The handle is refused from then on, for as long as its memory is left alone.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_close(stack: *mut madstack) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null, or a handle whose memory is still in place.
        let handle = unsafe { madstack::get(stack) }?;
        handle.enter(|owned| {
            if owned.ib.stack.is_idle() && owned.manager().0.is_none() {
                handle.unseal();
                Ok(())
            } else {
                Err(MADSTACK_E_NOT_IDLE)
            }
        })
    })
}
