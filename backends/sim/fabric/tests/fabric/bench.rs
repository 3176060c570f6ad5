//! A fabric with stacks on it, and the requests that the tests share.

use std::time::Duration;

use mad_core::attr::{Attribute, NodeDescription, PhysicalState, PortInfo, PortState, SwitchInfo};
use mad_core::perf::{Counter, Layout, PortCounters};
use mad_core::wire::{
    Address, AttributeId, Class, DirectedPath, Lid, Mad, Method, Packet, PortNumber, Smp, Status,
};
use mad_core::{
    AgentConfig, AgentId, AgentSlot, Claim, Config, Ended, Event, Message, MethodMask, Request,
    Retries, Slot, Stack,
};
use mad_faults::Fault;
use mad_link_sim::{Attachment, Fabric};
use mad_osal::{Instant, Now, earliest};
use mad_topology::{End, Topology};

/// The index of the stack that is attached first.
pub(crate) const HOME: usize = 0;
pub(crate) const TIMEOUT: Duration = Duration::from_millis(200);

pub(crate) struct Host {
    pub(crate) attachment: Attachment,
    pub(crate) stack: Stack<'static>,
    pub(crate) received: Vec<Message>,
    client: AgentId,
}

pub(crate) struct Bench {
    pub(crate) fabric: Fabric,
    pub(crate) hosts: Vec<Host>,
    now: Now,
    ended: Vec<Ended>,
}

impl Bench {
    /// With a stack on `ca1`.
    pub(crate) fn new(fabric: Fabric) -> Self {
        let mut bench = Self {
            fabric,
            hosts: Vec::new(),
            now: Now::exact(Instant::ZERO),
            ended: Vec::new(),
        };
        bench.attach("ca1");
        bench
    }

    /// The built-in fabric, where `switch1` has LID 1 and `caN` has LID N + 1.
    pub(crate) fn fresh() -> Self {
        Self::new(Fabric::new(Topology::built_in()))
    }

    pub(crate) fn managed() -> Self {
        Self::new(Fabric::managed(Topology::built_in()).unwrap())
    }

    pub(crate) fn end(&self, node: &str, port: u8) -> End {
        self.fabric.topology().find(node).unwrap().port(port)
    }

    pub(crate) fn port(&self, node: &str, port: u8) -> PortInfo {
        self.fabric.port_info(self.end(node, port)).unwrap()
    }

    pub(crate) fn attach(&mut self, node: &str) -> usize {
        let attachment = self.fabric.attach(self.end(node, 1)).unwrap();
        let slots = Box::leak(Box::new([Slot::EMPTY; 32]));
        let agents = Box::leak(Box::new([AgentSlot::EMPTY; 4]));
        let mut stack = Stack::new(Config::new().window(4), slots, agents).unwrap();
        let client = stack.register(AgentConfig::client()).unwrap();
        self.hosts.push(Host {
            attachment,
            stack,
            received: Vec::new(),
            client,
        });
        attachment.index()
    }

    pub(crate) fn listen(&mut self, host: usize, class: Class, method: Method) {
        let claim = Claim::new(class, 1, MethodMask::of(&[method]));
        self.hosts[host]
            .stack
            .register(AgentConfig::server(claim))
            .unwrap();
    }

    pub(crate) fn send(&mut self, host: usize, packet: &Packet, retries: u8) {
        let Host { stack, client, .. } = &mut self.hosts[host];
        let request = Request::new(packet.peer, &packet.mad);
        let request = if packet.mad.is_response() {
            request.no_reply()
        } else {
            request.timeout(TIMEOUT).retries(Retries(retries.into()))
        };
        stack.send(*client, request).unwrap();
    }

    /// Runs everything for `time`, and gives the sends that ended.
    pub(crate) fn run(&mut self, time: Duration) -> Vec<Ended> {
        let end = self.now.deadline(time);
        loop {
            self.fabric.poll(self.now);
            (0..self.hosts.len()).for_each(|host| self.poll(host));
            while let Some(ready) = self.fabric.next_ready() {
                self.poll(ready.index());
            }
            let deadlines = self.hosts.iter().map(|host| host.stack.deadline());
            let next = deadlines
                .fold(self.fabric.deadline(), earliest)
                .unwrap_or(Instant::NEVER);
            self.now = Now::exact(next.clamp(self.now.instant(), end));
            if next > end {
                return std::mem::take(&mut self.ended);
            }
        }
    }

    fn poll(&mut self, host: usize) {
        let host = &mut self.hosts[host];
        host.stack
            .poll(self.now, &mut self.fabric.port(host.attachment));
        while let Some(event) = host.stack.next_event() {
            match event {
                Event::Received(incoming) => host.received.push(incoming.message),
                Event::Ended(ended) => self.ended.push(ended),
            }
        }
    }

    pub(crate) fn ask_from(&mut self, host: usize, packet: &Packet) -> Option<Mad> {
        self.send(host, packet, 0);
        let ended = self.run(TIMEOUT).pop().unwrap();
        Some(ended.reply().ok()?.mad.clone())
    }

    pub(crate) fn ask(&mut self, packet: &Packet) -> Option<Mad> {
        self.ask_from(HOME, packet)
    }

    /// The description in the answer to `packet`.
    pub(crate) fn name(&mut self, packet: &Packet) -> Option<String> {
        Some(
            NodeDescription::from_bytes(data(&self.ask(packet)?))
                .text()
                .into(),
        )
    }

    /// Sets the start of an attribute, and zeros the rest.
    pub(crate) fn set(
        &mut self,
        path: &str,
        id: AttributeId,
        modifier: u32,
        start: &[u8],
    ) -> Status {
        let mut packet = get(path, id, modifier);
        packet.mad.set_method(Method::SET);
        Smp::new(&mut packet.mad).unwrap().data_mut()[..start.len()].copy_from_slice(start);
        self.ask(&packet).unwrap().status()
    }

    pub(crate) fn set_port(&mut self, path: &str, port: u32, change: impl FnOnce(&mut PortInfo)) {
        let mut info =
            PortInfo::from_bytes(data(&self.ask(&get(path, PortInfo::ID, port)).unwrap()));
        info.set_state(PortState::NO_CHANGE);
        info.set_physical_state(PhysicalState::NO_CHANGE);
        change(&mut info);
        assert_eq!(
            self.set(path, PortInfo::ID, port, info.as_bytes()),
            Status::OK
        );
    }

    pub(crate) fn set_multicast_top(&mut self, path: &str, top: Lid) {
        let mut info =
            SwitchInfo::from_bytes(data(&self.ask(&get(path, SwitchInfo::ID, 0)).unwrap()));
        info.set_multicast_top(top);
        assert_eq!(
            self.set(path, SwitchInfo::ID, 0, info.as_bytes()),
            Status::OK
        );
    }

    pub(crate) fn fault(&mut self, text: &str) {
        self.fabric.set_fault(Fault::parse(text).unwrap()).unwrap();
    }

    /// All 64 bits of a counter.
    pub(crate) fn counter(&mut self, lid: u16, port: u8, counter: Counter) -> u64 {
        let mad = PortCounters::new(Layout::Extended, PortNumber(port)).to_mad(Method::GET);
        let peer = Address::general_services(Lid(lid));
        let reply = self.ask(&Packet { peer, mad }).unwrap();
        PortCounters::of(&reply).unwrap().get(counter).unwrap()
    }

    pub(crate) fn drops(&self) -> Vec<(&'static str, u64)> {
        self.fabric
            .drops()
            .iter()
            .map(|(reason, count)| (reason.name(), count))
            .collect()
    }
}

pub(crate) fn data(mad: &Mad) -> [u8; 64] {
    *mad.as_bytes()[64..].first_chunk().unwrap()
}

pub(crate) fn get(path: &str, id: AttributeId, modifier: u32) -> Packet {
    let path: DirectedPath = path.parse().unwrap();
    let mad = Smp::directed(Method::GET, id, modifier, &path).into_inner();
    Packet {
        peer: Address::DIRECTED,
        mad,
    }
}

pub(crate) fn name_at(path: &str) -> Packet {
    get(path, NodeDescription::ID, 0)
}

pub(crate) fn name_of(lid: u16) -> Packet {
    let mad = Smp::lid_routed(Method::GET, NodeDescription::ID, 0).into_inner();
    Packet {
        peer: Address::subnet_management(Lid(lid)),
        mad,
    }
}

pub(crate) fn general(lid: u16, class: Class, attribute: u16) -> Packet {
    let mad = Mad::new(class, 1, Method::GET, AttributeId(attribute));
    Packet {
        peer: Address::general_services(Lid(lid)),
        mad,
    }
}

/// A request that any node answers, and that is not an SMP.
pub(crate) fn ping(lid: u16) -> Packet {
    general(lid, Class::PERFORMANCE, 0x0001)
}
