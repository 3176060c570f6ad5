//! A server of a vendor class, whose reply is too long for one MAD, and its client.
//!
//! Both are on one port here, and the simulated fabric loops their packets back. The server is a
//! service, so it runs while the client's call blocks.

use mad_core::attr::PortInfo;
use mad_core::wire::{Address, AttributeId, Class, Mad, Method, Oui, Status};
use mad_core::{
    AgentConfig, Claim, Event, Handler, Interface, MethodMask, Request, Resources, Stack, Target,
};
use mad_link_sim::SimLink;
use mad_os_linux::LinuxOs;

const CLASS: Class = Class(0x30);
const VERSION: u8 = 1;
/// A locally administered OUI. Use your own.
const OUI: Oui = Oui(0x02_0000);
const EVENT_LOG: AttributeId = AttributeId(0x0010);
const UNKNOWN: AttributeId = AttributeId(0x0011);

fn main() -> anyhow::Result<()> {
    let mut resources = Resources::<8, 2, 2, 4096>::new();
    let mut ib = Interface::new(LinuxOs::new()?, SimLink::built_in(), &mut resources);
    let claim = Claim::new(CLASS, VERSION, MethodMask::of(&[Method::GET])).oui(OUI);
    let server = ib.register(AgentConfig::server(claim).rmpp())?;
    let mut ib = ib.serving(Handler::new(server, serve));

    let peer = Address::general_services(ib.get::<PortInfo>(Target::LOCAL)?.lid());
    for attribute in [UNKNOWN, EVENT_LOG] {
        let mut get = Mad::new(CLASS, VERSION, Method::GET, attribute);
        get.set_oui(OUI);
        match ib.call(Request::new(peer, &get), &mut [0; 4096]) {
            Ok(data) => print!("attribute {attribute}:\n{}", str::from_utf8(data)?),
            Err(error) => println!("attribute {attribute}: {error}"),
        }
    }
    Ok(())
}

fn serve(stack: &mut Stack<'_>, event: Event) {
    // A response is a send, so its end is an event too.
    let Event::Received(mut incoming) = event else {
        return;
    };
    let log: String = (1..=300).map(|n| format!("event {n}\n")).collect();
    let agent = incoming.agent;
    let response = match incoming.message.mad.attribute_id() {
        EVENT_LOG => incoming.make_response(Status::OK).data(log.as_bytes()),
        _ => incoming.make_response(Status::UNSUPPORTED),
    };
    if let Err(error) = stack.send(agent, response) {
        eprintln!("cannot reply, so the client will ask again: {error}");
    }
}
