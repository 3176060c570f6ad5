//! The stack under Embassy. It needs no `Osal` and no `Driver`, and nothing blocks.
//!
//! [`AsyncDriver`] is the whole port. It uses nothing from `std`, so firmware can copy it.

use core::time::Duration;

use embassy_executor::Spawner;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use embassy_time::{TICK_HZ, TimeoutError, Timer, WithTimeout};
use mad_core::attr::{Attribute, NodeDescription};
use mad_core::link::Link;
use mad_core::wire::{Address, Method, Smp};
use mad_core::{AgentConfig, AgentSlot, Config, Event, Request, Slot, Stack};
use mad_link_sim::SimLink;
use mad_osal::{ClockSpec, Now, Stamp, Ticks, Timebase, Wait, Width, earliest};

/// A real link's receive interrupt signals this. The simulated one has a deadline instead.
static PACKET: Signal<CriticalSectionRawMutex, ()> = Signal::new();

struct AsyncDriver<L> {
    link: L,
    time: Timebase,
}

impl<L: Link> AsyncDriver<L> {
    fn new(clock: ClockSpec, link: L) -> Self {
        let time = Timebase::starting_at(clock, ticks());
        Self { link, time }
    }

    /// Runs the stack until it has an event. Dropping the future loses nothing.
    async fn next_event(&mut self, stack: &mut Stack<'_>) -> Event {
        loop {
            stack.poll(self.now(), &mut self.link);
            match stack.next_event() {
                Some(event) => return event,
                None => self.wait(stack).await,
            }
        }
    }

    async fn wait(&mut self, stack: &Stack<'_>) {
        let now = self.now();
        let deadline = earliest(stack.deadline(), self.link.deadline(now));
        match self.time.plan_wait(deadline) {
            // There is work already, but other tasks get a turn first.
            Wait::Poll => Timer::after_ticks(0).await,
            Wait::For(Ticks(ticks)) => {
                let limit = embassy_time::Duration::from_ticks(ticks);
                if let Err(TimeoutError) = PACKET.wait().with_timeout(limit).await {
                    self.time.wait_elapsed();
                }
            }
            Wait::Forever => PACKET.wait().await,
        }
    }

    fn now(&mut self) -> Now {
        self.time.observe(ticks())
    }
}

fn ticks() -> Stamp {
    Stamp(embassy_time::Instant::now().as_ticks())
}

async fn ask_for_names() -> anyhow::Result<()> {
    let clock = ClockSpec::hertz(Width::U64, TICK_HZ)?;
    let mut driver = AsyncDriver::new(clock, SimLink::built_in());
    let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
    let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
    let agent = stack.register(AgentConfig::client())?;
    let send = |stack: &mut Stack<'_>, route: &str, timeout| {
        let get = Smp::directed(Method::GET, NodeDescription::ID, 0, &route.parse()?).into_inner();
        anyhow::Ok(stack.send(
            agent,
            Request::new(Address::DIRECTED, &get).timeout(timeout),
        )?)
    };

    // Port 8 of the switch has no cable.
    for route in ["0,1,3", "0,1,8"] {
        send(&mut stack, route, Duration::from_millis(20))?;
        show(route, driver.next_event(&mut stack).await);
    }

    // While the stack waits the executor is free, here to run a timer that loses patience.
    let id = send(&mut stack, "0,1,8", Duration::from_secs(3600))?;
    let patience = embassy_time::Duration::from_millis(50);
    if let Err(TimeoutError) = driver.next_event(&mut stack).with_timeout(patience).await {
        stack.cancel(id)?;
        show("0,1,8", driver.next_event(&mut stack).await);
    }
    Ok(())
}

fn show(route: &str, event: Event) {
    let Event::Ended(ended) = event else { return };
    match ended.attribute::<NodeDescription>() {
        Ok(name) => println!("{route}: {}", name.text()),
        Err(error) => println!("{route}: {error}"),
    }
}

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let result = ask_for_names().await;
    // The executor would run for ever.
    let result = result.inspect_err(|error| eprintln!("Error: {error}"));
    std::process::exit(result.is_err().into());
}
