//! A node's counter and timer, which misbehave, and the real timebase on top of them.

use mad_osal::{ClockFault, ClockSpec, Instant, Now, Rate, Stamp, Ticks, Timebase, Wait, Width};

use crate::dice::Dice;
use crate::world::World;
use crate::{Mark, NEVER, Nanos, SECOND};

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

pub(crate) struct Clock {
    time: Timebase,
    hertz: u64,
    step: u64,
    mask: u64,
    /// Added to the true count, to give the reading.
    offset: u64,
    /// The true count when it froze.
    frozen_at: Option<u64>,
    /// The true count at the last reading, and that reading.
    last: (u64, u64),
    /// Whether it has always told the truth, so that lateness can be judged too.
    is_flawless: bool,
    wait_ends: Nanos,
}

impl Clock {
    pub(crate) fn new(world: &mut World) -> Self {
        let dice = &mut world.dice;
        let any_width = dice.0.u8(16..=64);
        let bits = dice.pick(&[16, 24, 32, 64, any_width, any_width]);
        let mask = u64::MAX >> (64 - bits);
        // A counter that wraps more than once a second would fill the run with wake-ups.
        let hertz = dice.pick(&RATES[..RATES.partition_point(|&hertz| hertz <= mask)]);
        let step = dice.pick(&[1, 1, (hertz / 1000).max(1), (hertz / 100).max(1)]);
        let offset = dice.between(1, hertz * 4).wrapping_neg();
        let rate = Rate::hertz(hertz).unwrap();
        let spec = ClockSpec::new(Width::new(bits).unwrap(), rate, Ticks(step)).unwrap();
        world.tally.note_if(bits == 16, Mark::Clock16Bits);
        world.tally.note_if(bits == 64, Mark::Clock64Bits);
        world.trace(format_args!("{spec:?}"));
        Self {
            time: Timebase::starting_at(spec, Stamp(offset & mask)),
            hertz,
            step,
            mask,
            offset,
            frozen_at: None,
            last: (0, offset & mask),
            is_flawless: true,
            wait_ends: NEVER,
        }
    }

    /// Ends any wait, and reads the counter.
    pub(crate) fn read(&mut self, world: &mut World) -> Now {
        if world.now >= std::mem::replace(&mut self.wait_ends, NEVER) {
            self.time.wait_elapsed();
        }
        let count = self.count(world.now);
        let shown = self.frozen_at.unwrap_or(count).wrapping_add(self.offset) & self.mask;
        let (previous_count, previously_shown) = std::mem::replace(&mut self.last, (count, shown));
        self.is_flawless &= count - previous_count <= self.mask / 2;
        let wrapped = self.is_flawless && shown < previously_shown;
        world.tally.note_if(wrapped, Mark::ClockWrapped);

        let now = self.time.observe(Stamp(shown));
        if let Some(fault) = self.time.take_fault() {
            assert!(!self.is_flawless, "a good clock was called {fault:?}");
            world.tally[Mark::ClockFaultReported] += 1;
        }
        now
    }

    /// Starts a wait, and gives its end. Like an RTOS's, it is as short as the contract allows.
    pub(crate) fn sleep(&mut self, now: Nanos, deadline: Option<Instant>) -> Nanos {
        self.wait_ends = match self.time.plan_wait(deadline) {
            Wait::Poll => now,
            Wait::For(ticks) => {
                let end = (self.last.0 + ticks.0).next_multiple_of(self.step);
                self.nanos(end).max(now)
            }
            Wait::Forever => NEVER,
        };
        self.wait_ends
    }

    /// How late a timer may be, unless the clock has given an excuse.
    pub(crate) fn tolerance(&self) -> Option<Nanos> {
        self.is_flawless.then(|| 4 * self.nanos(self.step) + 4)
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.frozen_at.is_some()
    }

    /// Freezes, thaws or drops the counter. Call it straight after a reading.
    pub(crate) fn upset(&mut self, world: &mut World) {
        self.is_flawless = false;
        let mark = match self.frozen_at {
            Some(_) => return self.thaw(world),
            None if world.dice.one_in(2) => {
                self.frozen_at = Some(self.last.0);
                Mark::ClockFroze
            }
            None => {
                self.offset = self.offset.wrapping_sub(self.fall(&mut world.dice));
                Mark::ClockFell
            }
        };
        world.note(mark);
    }

    pub(crate) fn thaw(&mut self, world: &mut World) {
        let Some(frozen_at) = self.frozen_at.take() else {
            return;
        };
        // Catching up after a freeze that nobody saw is a jump forward, which cannot be survived.
        if self.time.health().fault == Some(ClockFault::Frozen) && world.dice.one_in(2) {
            world.note(Mark::ClockCaughtUp);
        } else {
            self.offset = self.offset.wrapping_sub(self.count(world.now) - frozen_at);
            world.note(Mark::ClockThawed);
        }
    }

    /// A fall of half the range or more would be a rise.
    fn fall(&self, dice: &mut Dice) -> u64 {
        dice.between(1, (self.hertz * 100).min(self.mask / 4))
    }

    fn count(&self, now: Nanos) -> u64 {
        let exact = now / SECOND * self.hertz + now % SECOND * self.hertz / SECOND;
        exact - exact % self.step
    }

    fn nanos(&self, ticks: u64) -> Nanos {
        let part = (ticks % self.hertz * SECOND).div_ceil(self.hertz);
        ((ticks / self.hertz).saturating_mul(SECOND)).saturating_add(part)
    }
}
