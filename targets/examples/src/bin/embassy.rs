//! The stack under Embassy: one task calls it directly, and then runs it for two others.

use core::time::Duration;

use embassy_executor::Spawner;
use embassy_futures::join::join;
use embassy_futures::select::select;
use embassy_time::{TICK_HZ, Timer, WithTimeout};
use mad_core::attr::NodeDescription;
use mad_core::share::{AsyncDesk, Signal};
use mad_core::wire::DirectedPath;
use mad_core::{AgentConfig, Async, Interface, Resources, Target};
use mad_link_sim::SimLink;
use mad_osal::{AsyncOsal, ClockSpec, Stamp, Width};

/// A real link's receive interrupt raises this too. The simulated one has a deadline instead.
static SIGNAL: Signal = Signal::new();
static DESK: AsyncDesk<2> = AsyncDesk::empty();

/// The whole port. Firmware would also give a spare hardware counter, as `timer`.
struct EmbassyTime(ClockSpec);

impl AsyncOsal for EmbassyTime {
    fn clock(&self) -> ClockSpec {
        self.0
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(embassy_time::Instant::now().as_ticks())
    }

    async fn sleep(&mut self, length: Duration) {
        Timer::after_ticks(self.0.rate().ticks_covering(length).0).await;
    }
}

async fn run() -> anyhow::Result<()> {
    let os = Async::new(EmbassyTime(ClockSpec::hertz(Width::U64, TICK_HZ)?), &SIGNAL);
    let mut resources = Resources::<8>::new();
    let mut ib = Interface::new(os, SimLink::built_in(), &mut resources);
    let name: NodeDescription = ib.get(Target::LOCAL).await?;
    println!("this is {}", name.text());

    // Port 8 of the switch has no cable.
    let (ca3, nowhere) = ("0,1,3".parse()?, "0,1,8".parse()?);
    let tasks = async {
        join(
            show(nowhere, Duration::from_millis(20)),
            show(ca3, Duration::from_secs(1)),
        )
        .await;
        // Dropping a call cancels its request.
        let call = show(nowhere, Duration::from_secs(3600));
        let _ = call
            .with_timeout(embassy_time::Duration::from_millis(50))
            .await;
        show(ca3, Duration::from_secs(1)).await;
    };
    let mut clerk = DESK.open(ib.register(AgentConfig::client())?, &SIGNAL);
    select(ib.run(&mut clerk), tasks).await;
    println!("{} cancelled", ib.stack.counters().cancelled);
    Ok(())
}

async fn show(route: DirectedPath, timeout: Duration) {
    match DESK
        .get::<NodeDescription>(Target::from(route).timeout(timeout))
        .await
    {
        Ok(name) => println!("{route}: {}", name.text()),
        Err(error) => println!("{route}: {error}"),
    }
}

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let result = run().await.inspect_err(|error| eprintln!("Error: {error}"));
    // The executor would run for ever.
    std::process::exit(result.is_err().into());
}
