//! Two queues of records in memory that a client and the server share.
//!
//! Neither side trusts the other: each keeps its own position to itself, checks the other's, and
//! copies a record out before looking at it.

use std::array;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use mad_umad_engine::{Error, Record};
use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::mm::{self, MapFlags, ProtFlags};

/// A power of two, so that positions may wrap.
pub(crate) const CAPACITY: u32 = 256;
const WORDS: usize = size_of::<Record>() / size_of::<usize>();

/// A word with a cache line to itself.
#[repr(C, align(64))]
struct Line(AtomicU32);

#[repr(C)]
struct Ring {
    written: Line,
    read: Line,
    /// Set by a side that wants to be notified when the other moves, and cleared by the other side.
    reader_waits: Line,
    writer_waits: Line,
    records: [[AtomicUsize; WORDS]; CAPACITY as usize],
}

/// Which of the two rings.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Towards {
    Server,
    Client,
}

#[derive(Debug)]
pub(crate) struct Rings(NonNull<[Ring; 2]>);

#[expect(unsafe_code, reason = "shared memory")]
// SAFETY: the mapping holds only atomics, and belongs to no thread.
unsafe impl Send for Rings {}
#[expect(unsafe_code, reason = "shared memory")]
// SAFETY: as for `Send`.
unsafe impl Sync for Rings {}

#[expect(unsafe_code, reason = "shared memory")]
impl Rings {
    const LEN: usize = size_of::<[Ring; 2]>();

    /// Makes memory that nobody can cut short, which would fault whoever has it mapped.
    pub(crate) fn create() -> Result<OwnedFd, Error> {
        let memory = fs::memfd_create("madstack", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::ftruncate(&memory, Self::LEN as u64)?;
        fs::fcntl_add_seals(
            &memory,
            SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL,
        )?;
        Ok(memory)
    }

    pub(crate) fn map(memory: impl AsFd) -> Result<Arc<Self>, Error> {
        let is_sound = usize::try_from(fs::fstat(&memory)?.st_size) == Ok(Self::LEN)
            && fs::fcntl_get_seals(&memory)?.contains(SealFlags::SHRINK);
        if !is_sound {
            return Err(damaged());
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the address, so no existing mapping is replaced.
        let start = unsafe {
            mm::mmap(
                ptr::null_mut(),
                Self::LEN,
                access,
                MapFlags::SHARED,
                memory,
                0,
            )
        };
        Ok(Arc::new(Self(
            NonNull::new(start?.cast()).ok_or_else(damaged)?,
        )))
    }

    fn ring(&self, towards: Towards) -> &Ring {
        // SAFETY: the mapping is aligned to a page, keeps its length, and lasts as long as `self`.
        // Any bytes are valid atomics, which others may change at any time.
        let rings = unsafe { self.0.as_ref() };
        &rings[towards as usize]
    }
}

#[expect(unsafe_code, reason = "shared memory")]
impl Drop for Rings {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and no borrow of it is left.
        let _ = unsafe { mm::munmap(self.0.as_ptr().cast(), Self::LEN) };
    }
}

fn damaged() -> Error {
    Error::new(libc::EIO, "the shared memory is damaged")
}

impl Line {
    /// Reads first, so that a clear flag costs no write to the other side's cache.
    fn take_flag(&self) -> bool {
        self.0.load(SeqCst) != 0 && self.0.swap(0, SeqCst) != 0
    }
}

#[derive(Debug)]
pub(crate) struct Writer {
    rings: Arc<Rings>,
    towards: Towards,
    written: u32,
}

impl Writer {
    pub(crate) fn new(rings: Arc<Rings>, towards: Towards) -> Self {
        let written = 0;
        Self {
            rings,
            towards,
            written,
        }
    }

    fn ring(&self) -> &Ring {
        self.rings.ring(self.towards)
    }

    fn len(&self) -> u32 {
        self.written.wrapping_sub(self.ring().read.0.load(SeqCst))
    }

    pub(crate) fn has_room(&self) -> bool {
        self.len() < CAPACITY
    }

    /// There must be room.
    pub(crate) fn push(&mut self, record: &Record) {
        let place = &self.ring().records[(self.written % CAPACITY) as usize];
        for (place, word) in place
            .iter()
            .zip(bytemuck::cast::<_, [usize; WORDS]>(*record))
        {
            place.store(word, Relaxed);
        }
        self.written = self.written.wrapping_add(1);
        self.ring().written.0.store(self.written, SeqCst);
    }

    /// Whether the reader has records and must be notified for them.
    pub(crate) fn must_notify(&self) -> bool {
        let flag = &self.ring().reader_waits;
        flag.0.load(SeqCst) != 0 && self.len() != 0 && flag.take_flag()
    }

    /// Asks to be notified for room. Look for room again afterwards.
    pub(crate) fn wait_for_room(&self) {
        self.ring().writer_waits.0.store(1, SeqCst);
    }

    /// Has the first record ring the reader, as if it had asked.
    pub(crate) fn assume_reader_waits(&self) {
        self.ring().reader_waits.0.store(1, SeqCst);
    }
}

#[derive(Debug)]
pub(crate) struct Reader {
    rings: Arc<Rings>,
    towards: Towards,
    read: u32,
}

impl Reader {
    pub(crate) fn new(rings: Arc<Rings>, towards: Towards) -> Self {
        let read = 0;
        Self {
            rings,
            towards,
            read,
        }
    }

    fn ring(&self) -> &Ring {
        self.rings.ring(self.towards)
    }

    fn len(&self) -> u32 {
        self.ring().written.0.load(SeqCst).wrapping_sub(self.read)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Copies the oldest record.
    pub(crate) fn peek(&self) -> Result<Option<Record>, Error> {
        let place = &self.ring().records[(self.read % CAPACITY) as usize];
        let copy = || array::from_fn::<_, WORDS, _>(|word| place[word].load(Relaxed));
        match self.len() {
            0 => Ok(None),
            1..=CAPACITY => Ok(Some(bytemuck::cast(copy()))),
            _ => Err(damaged()),
        }
    }

    /// Removes the oldest record, and says whether the writer must be notified for the room.
    pub(crate) fn pop(&mut self) -> bool {
        self.read = self.read.wrapping_add(1);
        self.ring().read.0.store(self.read, SeqCst);
        self.ring().writer_waits.take_flag()
    }

    /// Asks to be notified for records. Look for records again afterwards.
    pub(crate) fn wait_for_records(&self) {
        self.ring().reader_waits.0.store(1, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use mad_umad_engine::Header;

    use super::*;

    fn ends() -> (Writer, Reader) {
        let memory = Rings::create().unwrap();
        let map = || Rings::map(&memory).unwrap();
        (
            Writer::new(map(), Towards::Server),
            Reader::new(map(), Towards::Server),
        )
    }

    fn record(number: u32) -> Record {
        Record::new(&Header::default(), &number.to_ne_bytes().repeat(64))
    }

    #[test]
    fn records_keep_their_order_as_the_ring_fills_and_wraps() {
        let (mut writer, mut reader) = ends();
        let mut next = 0;
        for expected in 0..3 * CAPACITY {
            while writer.has_room() {
                writer.push(&record(next));
                next += 1;
            }
            assert_eq!(next, expected + CAPACITY);
            assert_eq!(
                reader.peek().unwrap().unwrap().start,
                record(expected).start
            );
            reader.pop();
        }
    }

    #[test]
    fn each_side_is_rung_once_and_only_if_it_asked() {
        let (mut writer, mut reader) = ends();
        reader.wait_for_records();
        assert!(!writer.must_notify());
        writer.push(&record(0));
        writer.push(&record(1));
        assert_eq!([writer.must_notify(), writer.must_notify()], [true, false]);
        writer.wait_for_room();
        assert_eq!([reader.pop(), reader.pop()], [true, false]);
    }

    #[test]
    fn an_impossible_position_is_an_error() {
        let (writer, reader) = ends();
        writer.ring().written.0.store(CAPACITY + 1, SeqCst);
        assert_eq!(reader.peek().unwrap_err(), damaged());
    }

    #[test]
    fn the_memory_cannot_be_cut_short() {
        assert!(fs::ftruncate(Rings::create().unwrap(), 0).is_err());
    }
}
