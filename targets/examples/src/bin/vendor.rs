//! A server of a vendor class, whose reply is too long for one MAD, and its client.
//!
//! Each has its own stack, on its own adapter of one simulated fabric.

use anyhow::Context;
use mad_core::rmpp::{self, SliceBuffers};
use mad_core::wire::{Address, AttributeId, Class, Mad, Method, Oui, Status};
use mad_core::{
    AgentConfig, AgentSlot, Claim, Config, Ended, Event, Incoming, MethodMask, Request, Slot, Stack,
};
use mad_link_sim::Fabric;
use mad_os_linux::LinuxOs;
use mad_osal::{Timebase, earliest};
use mad_topology::Topology;

const CLASS: Class = Class(0x30);
const VERSION: u8 = 1;
/// A locally administered OUI. Use your own.
const OUI: Oui = Oui(0x02_0000);
const EVENT_LOG: AttributeId = AttributeId(0x0010);
const UNKNOWN: AttributeId = AttributeId(0x0011);

fn main() -> anyhow::Result<()> {
    let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
    let mut memory = [0; 8192];
    let mut buffers = SliceBuffers::new(&mut memory, 2);
    let mut server = Stack::new(Config::default(), &mut slots, &mut agents)?;
    server.set_rmpp(rmpp::Config::default(), &mut buffers)?;
    let claim = Claim::new(CLASS, VERSION, MethodMask::of(&[Method::GET])).oui(OUI);
    server.register(AgentConfig::server(claim).rmpp())?;

    let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
    let mut memory = [0; 8192];
    let mut buffers = SliceBuffers::new(&mut memory, 2);
    let mut client = Stack::new(Config::default(), &mut slots, &mut agents)?;
    client.set_rmpp(rmpp::Config::default(), &mut buffers)?;
    let agent = client.register(AgentConfig::client().rmpp())?;

    // Only a managed fabric carries MADs by LID.
    let mut fabric = Fabric::managed(Topology::built_in())?;
    let server_end = fabric.topology().attachment_point(Some("ca2"))?;
    let client_end = fabric.topology().attachment_point(Some("ca1"))?;
    let (server_port, client_port) = (fabric.attach(server_end)?, fabric.attach(client_end)?);
    let server_lid = fabric.port_info(server_end).context("no such port")?.lid();

    for attribute in [UNKNOWN, EVENT_LOG] {
        let mut get = Mad::new(CLASS, VERSION, Method::GET, attribute);
        get.set_oui(OUI);
        let request = Request::new(Address::general_services(server_lid), &get);
        client.send(agent, request)?;
    }

    // A `Driver` runs one stack. These two share a thread, so they need a loop of their own.
    let mut os = LinuxOs::new()?;
    let mut time = Timebase::new(&mut os);
    while client.counters().answered < 2 {
        let deadline = earliest(server.deadline(), client.deadline());
        if fabric.next_ready().is_none() {
            time.wait_until(&mut os, earliest(deadline, fabric.deadline()));
        }
        let now = time.now(&mut os);
        fabric.poll(now);
        server.poll(now, &mut fabric.port(server_port));
        client.poll(now, &mut fabric.port(client_port));

        // A response is a send, so it has an event too. Taking that frees its slot.
        while let Some(event) = server.next_event() {
            if let Event::Received(incoming) = event {
                serve(&mut server, incoming)?;
            }
        }
        while let Some(Event::Ended(ended)) = client.next_event() {
            show(&client, &ended)?;
        }
    }
    Ok(())
}

fn serve(stack: &mut Stack<'_>, mut incoming: Incoming) -> anyhow::Result<()> {
    let log: String = (1..=300).map(|n| format!("event {n}\n")).collect();
    let agent = incoming.agent;
    let response = match incoming.message.mad.attribute_id() {
        EVENT_LOG => incoming.make_response(Status::OK).data(log.as_bytes()),
        _ => incoming.make_response(Status::UNSUPPORTED),
    };
    stack.send(agent, response)?;
    Ok(())
}

fn show(stack: &Stack<'_>, ended: &Ended) -> anyhow::Result<()> {
    let reply = ended.reply()?;
    let (attribute, status) = (reply.mad.attribute_id(), reply.mad.status());
    println!("attribute {attribute}: {}", status.meaning());
    if status.is_ok() {
        // The stack lends the data until its next event is taken.
        print!("{}", str::from_utf8(stack.data(reply)?)?);
    }
    Ok(())
}
