//! Asks the node at a directed route for its name, and waits 50 ms for each attempt.

use mad_core::attr::{Attribute, NodeDescription};
use mad_core::wire::{Address, Method, Smp};
use mad_core::{AgentConfig, AgentSlot, Config, Driver, Event, Request, Slot, Stack};
use {mad_link_sim::SimLink, mad_os_linux::LinuxOs, std::time::Duration};

fn main() -> anyhow::Result<()> {
    let route = std::env::args().nth(1).unwrap_or("0,1,3".into()).parse()?;

    let mut driver = Driver::new(LinuxOs::new()?, SimLink::built_in());
    let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
    let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
    let agent = stack.register(AgentConfig::client())?;

    let get = Smp::directed(Method::GET, NodeDescription::ID, 0, &route).into_inner();
    let request = Request::new(Address::DIRECTED, &get).timeout(Duration::from_millis(50));
    stack.send(agent, request)?;

    if let Event::Ended(ended) = driver.next_event(&mut stack) {
        println!("{}", ended.attribute::<NodeDescription>()?.text());
    }
    Ok(())
}
