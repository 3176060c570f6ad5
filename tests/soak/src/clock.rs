//! A node's OS: a counter that misbehaves, a timer, and waits.

use std::cell::Cell;
use std::rc::Rc;

use mad_osal::{ClockSpec, Osal, Rate, Stamp, Ticks, Wait, Wake, Wakeup, Width};

use crate::random::Random;
use crate::world::World;
use crate::{MICROSECOND, MILLISECOND, Mark, NEVER, Nanos, SECOND};

const RATES: [u64; 8] = [
    100,
    1024,
    32_768,
    1_000_000,
    14_318_180,
    168_000_000,
    SECOND,
    3_000_000_000,
];
/// Widths and rates. None of them goes half way round in the longest stall.
const TIMERS: [(u8, u64); 5] = [
    (16, 100),
    (32, 100),
    (32, 1000),
    (32, 1_000_000),
    (64, SECOND),
];
/// Sixteen leaps while the timer stands still would look like a timer that has stopped.
const UPSETS_IN_A_TICK: u32 = 14;
/// Far more readings than any run needs.
const READING_LIMIT: u64 = 100_000_000;

/// The true time, while the driver has control.
pub(crate) type Truth = Rc<Cell<Nanos>>;

/// A piece of hardware that counts.
#[derive(Clone, Copy)]
struct Source {
    spec: ClockSpec,
    hertz: u64,
    step: u64,
    mask: u64,
    /// Added to the true count, to give the reading.
    offset: u64,
}

#[derive(Clone)]
pub(crate) struct Clock {
    pub(crate) truth: Truth,
    counter: Source,
    timer: Option<Source>,
    /// What the counter reads at every boot.
    first_reading: u64,
    /// The true count when it froze.
    frozen_at: Option<u64>,
    /// The true count at the last reading, and that reading.
    last: (u64, u64),
    /// A reading of the timer, and how often the counter has been upset while that lasted.
    upsets: (u64, u32),
    readings: u64,
    pub(crate) wraps: u64,
    /// Whether it has always told the truth, so that timeouts must be punctual.
    pub(crate) is_flawless: bool,
    /// It has misbehaved, or gone unread for too long, since this was last taken.
    pub(crate) was_upset: bool,
    /// Time that passes straight after the next reading of the counter.
    pub(crate) stall: Nanos,
    /// How often an unrelated event comes while the counter is frozen.
    chatter: Option<Nanos>,
    /// Whether a wait takes its time. If not, it returns at once and the node sleeps until `wait_ends`.
    pub(crate) blocks: bool,
    pub(crate) wait_ends: Option<Nanos>,
}

impl Source {
    fn new(bits: u8, hertz: u64, step: u64, random: &mut Random) -> Self {
        let (width, rate) = (Width::new(bits).unwrap(), Rate::hertz(hertz).unwrap());
        Self {
            spec: ClockSpec::new(width, rate, Ticks(step)).unwrap(),
            hertz,
            step,
            mask: u64::MAX >> (64 - bits),
            offset: random.between(1, hertz * 4).wrapping_neg(),
        }
    }

    fn count(&self, now: Nanos) -> u64 {
        let exact = now / SECOND * self.hertz + now % SECOND * self.hertz / SECOND;
        exact - exact % self.step
    }

    fn show(&self, count: u64) -> u64 {
        count.wrapping_add(self.offset) & self.mask
    }

    fn nanos(&self, ticks: u64) -> Nanos {
        let part = (ticks % self.hertz * SECOND).div_ceil(self.hertz);
        (ticks / self.hertz)
            .saturating_mul(SECOND)
            .saturating_add(part)
    }
}

impl Clock {
    pub(crate) fn new(world: &mut World) -> Self {
        let random = &mut world.random;
        let any_width = random.byte(16..65);
        let bits = random.pick(&[16, 24, 32, 64, any_width, any_width]);
        // A counter that wraps more than once a second would fill the run with wake-ups.
        let rates = RATES.partition_point(|&hertz| hertz <= u64::MAX >> (64 - bits));
        let hertz = random.pick(&RATES[..rates]);
        let step = random.pick(&[1, 1, (hertz / 1000).max(1), (hertz / 100).max(1)]);
        let counter = Source::new(bits, hertz, step, random);
        let (timer_bits, timer_hertz) = random.pick(&TIMERS);
        let timer = (!random.one_in(4)).then(|| Source::new(timer_bits, timer_hertz, 1, random));
        let chatter = (timer.is_some() && random.one_in(2))
            .then(|| random.between(MILLISECOND, 20 * MILLISECOND));
        world.tally.note_if(bits == 16, Mark::Clock16Bits);
        world.tally.note_if(bits == 64, Mark::Clock64Bits);
        world
            .tally
            .note_if(timer.is_none(), Mark::ClockWithoutTimer);
        let specs = (counter.spec, timer.map(|timer| timer.spec));
        world.trace(format_args!("{specs:?}"));
        Self {
            truth: Truth::default(),
            counter,
            timer,
            first_reading: counter.offset,
            frozen_at: None,
            last: (0, counter.show(0)),
            upsets: (0, 0),
            readings: 0,
            wraps: 0,
            is_flawless: true,
            was_upset: false,
            stall: 0,
            chatter,
            blocks: false,
            wait_ends: None,
        }
    }

    /// The same hardware after a reset, which starts the counter where it always starts.
    pub(crate) fn rebooted(&self, now: Nanos) -> Self {
        let (mut clock, count) = (self.clone(), self.counter.count(now));
        clock.counter.offset = self.first_reading.wrapping_sub(count);
        clock.last = (count, clock.counter.show(count));
        (clock.frozen_at, clock.wait_ends, clock.is_flawless) = (None, None, true);
        clock.truth.set(now);
        clock
    }

    pub(crate) fn has_timer(&self) -> bool {
        self.timer.is_some()
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.frozen_at.is_some()
    }

    pub(crate) fn chatter(&self) -> Option<Nanos> {
        self.chatter.filter(|_| self.is_frozen())
    }

    /// How late a timer may be, unless the clock has given an excuse.
    pub(crate) fn tolerance(&self) -> Option<Nanos> {
        let step = self.counter.nanos(self.counter.step);
        self.is_flawless.then_some(4 * step + 4)
    }

    /// How early a timer may be: the slack that the manual states.
    pub(crate) fn slack(&self) -> Nanos {
        match self.coarser_step() {
            Some(step) if !self.is_flawless => MILLISECOND.max(4 * step),
            _ => 0,
        }
    }

    /// How much longer than twice its length a timeout may take, if anything is promised.
    pub(crate) fn grace(&self) -> Option<Nanos> {
        self.coarser_step().map(|step| MILLISECOND.max(10 * step))
    }

    fn coarser_step(&self) -> Option<Nanos> {
        let counter_step = self.counter.nanos(self.counter.step);
        self.timer.map(|timer| timer.nanos(1).max(counter_step))
    }

    /// Makes the counter misbehave. With no timer, call it straight after a reading.
    pub(crate) fn upset(&mut self, world: &mut World, was_seen_frozen: bool) {
        if let Some(tick) = self.timer.map(|timer| timer.count(world.now)) {
            let earlier = if self.upsets.0 == tick {
                self.upsets.1
            } else {
                0
            };
            self.upsets = (tick, earlier + 1);
            if earlier >= UPSETS_IN_A_TICK {
                return;
            }
        }
        (self.is_flawless, self.was_upset) = (false, true);
        if self.is_frozen() {
            return self.thaw(world, was_seen_frozen);
        }
        let has_timer = self.has_timer();
        let (random, counter) = (&mut world.random, &mut self.counter);
        // A fall of half the range or more would be a rise.
        let distance = random.between(1, (counter.hertz * 100).min(counter.mask / 4));
        let count = counter.count(world.now);
        // Only a timer can show that a leap forward is one.
        let mark = match random.below(if has_timer { 4 } else { 2 }) {
            0 => {
                self.frozen_at = Some(random.pick(&[self.last.0, count]));
                Mark::ClockFroze
            }
            1 => {
                counter.offset = counter.offset.wrapping_sub(distance);
                Mark::ClockFell
            }
            2 => {
                counter.offset = counter.offset.wrapping_add(distance);
                Mark::ClockLeapt
            }
            _ => {
                counter.offset = count.wrapping_neg();
                Mark::ClockRestarted
            }
        };
        world.note(mark);
    }

    pub(crate) fn thaw(&mut self, world: &mut World, was_seen_frozen: bool) {
        let Some(frozen_at) = self.frozen_at.take() else {
            return;
        };
        self.was_upset = true;
        // Catching up after a freeze that nobody saw is a leap forward.
        if (was_seen_frozen || self.has_timer()) && world.random.one_in(2) {
            world.note(Mark::ClockCaughtUp);
        } else {
            let lost = self.counter.count(world.now) - frozen_at;
            self.counter.offset = self.counter.offset.wrapping_sub(lost);
            world.note(Mark::ClockThawed);
        }
    }
}

/// The world wakes a node itself.
#[derive(Clone)]
pub(crate) struct NoWaker;

impl Wake for NoWaker {
    fn wake(&self) {}
}

impl Osal for Clock {
    type Waker = NoWaker;

    fn clock(&self) -> ClockSpec {
        self.counter.spec
    }

    fn ticks(&mut self) -> Stamp {
        self.readings += 1;
        assert!(self.readings < READING_LIMIT, "the driver never returns");
        let now = self.truth.get();
        self.truth.set(now + std::mem::take(&mut self.stall));
        let count = self.counter.count(now);
        let shown = self.counter.show(self.frozen_at.unwrap_or(count));
        let (previous_count, previously_shown) = std::mem::replace(&mut self.last, (count, shown));
        if count - previous_count > self.counter.mask / 2 {
            (self.is_flawless, self.was_upset) = (false, true);
        }
        self.wraps += u64::from(self.is_flawless && shown < previously_shown);
        Stamp(shown)
    }

    /// Like an RTOS's, a wait is as short as the contract allows.
    fn wait(&mut self, limit: Wait) -> Wakeup {
        let (now, counter) = (self.truth.get(), &self.counter);
        let end = match limit {
            Wait::Poll => now,
            Wait::For(ticks) => {
                let end = (self.last.0 + ticks.0).next_multiple_of(counter.step);
                // Until a freeze is found, a deadline can stay one tick away, and no real wait is so short.
                let overhead = if self.is_frozen() {
                    10 * MICROSECOND
                } else {
                    0
                };
                counter.nanos(end).max(now + overhead)
            }
            Wait::Forever => NEVER,
        };
        if !self.blocks {
            self.wait_ends = Some(end);
            return Wakeup::Spurious;
        }
        let event = self.chatter().map_or(NEVER, |period| now + period);
        self.truth.set(end.min(event));
        if end <= event {
            Wakeup::Elapsed
        } else {
            Wakeup::Event
        }
    }

    fn waker(&self) -> NoWaker {
        NoWaker
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.timer.map(|timer| timer.spec)
    }

    fn timer_ticks(&mut self) -> Stamp {
        let now = self.truth.get();
        Stamp(self.timer.map_or(0, |timer| timer.show(timer.count(now))))
    }
}
