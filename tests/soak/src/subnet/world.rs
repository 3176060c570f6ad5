//! A fabric with managers and clients on it, in virtual time.

use std::collections::BTreeMap;
use std::time::Duration;

use mad_core::link::Link;
use mad_core::sa::{self, Filter, JoinState, MemberRecord, Query, Record, SaError};
use mad_core::sm::{self, Manager};
use mad_core::wire::{Address, Gid, Mad};
use mad_core::{
    AgentConfig, AgentId, Config, Ended, Event, Request, Retries, Service, Stack, Storage,
};
use mad_faults::{Fault, HeldSlot, Injector, Probability};
use mad_link_sim::{Attachment, Fabric};
use mad_osal::{Instant, Now, earliest};
use mad_topology::{End, Topology};

/// IPoIB's broadcast group.
pub const BROADCAST: Gid = Gid(0xff12_401b_ffff_0000_0000_0000_ffff_ffff_u128.to_be_bytes());
/// What a poll takes, so that faults can strike in the middle of a sweep.
const POLL: Duration = Duration::from_micros(5);

struct Host {
    attachment: Attachment,
    stack: Stack<'static>,
    client: AgentId,
    manager: Option<Manager<'static>>,
    due: Option<Instant>,
    /// The outcome of the client's send, with all of its reply.
    outcome: Option<(Ended, Vec<u8>)>,
}

/// A fabric, and a stack on each port that has been used.
#[expect(missing_debug_implementations, reason = "nothing prints it")]
pub struct Subnet {
    /// To break, and to judge.
    pub fabric: Fabric,
    /// The Sets of all managers' sweeps that have ended.
    pub writes: u32,
    hosts: BTreeMap<End, Host>,
    injector: Injector<[HeldSlot; 0]>,
    now: Now,
}

impl Subnet {
    /// As at power-on.
    pub fn new(topology: Topology) -> Self {
        Self {
            fabric: Fabric::new(topology),
            writes: 0,
            hosts: BTreeMap::new(),
            injector: Injector::new(1, []),
            now: Now::exact(Instant::ZERO),
        }
    }

    /// Has every stack lose packets, each way.
    pub fn set_loss(&mut self, loss: Probability, seed: u64) {
        self.injector = Injector::new(seed, []);
        self.injector
            .set(Fault::Loss(loss))
            .expect("it is a link's fault");
    }

    /// The named node's port, or a switch's port 0.
    pub fn port(&self, name: &str) -> End {
        self.fabric
            .topology()
            .attachment_point(Some(name))
            .expect("there is such a node")
    }

    /// Starts a manager, in place of any that the port has.
    pub fn start(&mut self, port: End, config: sm::Config) {
        self.start_in(port, config, sm::Storage::on_heap());
    }

    /// The same, in this storage.
    pub fn start_in(&mut self, port: End, config: sm::Config, storage: sm::Storage<'static>) {
        self.kill(port);
        let host = self.host(port);
        host.manager =
            Some(Manager::new(&mut host.stack, config, storage).expect("it has the agents"));
        let attachment = host.attachment;
        self.fabric.set_is_sm(attachment, true);
    }

    /// Ends a port's manager and its stack, with no word to anyone.
    pub fn kill(&mut self, port: End) {
        if let Some(host) = self.hosts.remove(&port) {
            self.fabric.set_is_sm(host.attachment, false);
            self.host(port);
        }
    }

    /// The manager on a port.
    pub fn manager(&self, port: End) -> Option<&Manager<'static>> {
        self.hosts.get(&port)?.manager.as_ref()
    }

    /// Lets time pass.
    pub fn run(&mut self, time: Duration) {
        let end = self.now.deadline(time);
        while !self.now.has_reached(end) {
            self.turn(end);
        }
    }

    /// Sends a request from a port, and gives its outcome and all of its reply.
    pub fn send(&mut self, from: End, request: Request<'_>) -> (Ended, Vec<u8>) {
        let host = self.host(from);
        host.stack
            .send(host.client, request)
            .expect("the stack has room");
        loop {
            self.turn(Instant::NEVER);
            if let Some(outcome) = self.host(from).outcome.take() {
                return outcome;
            }
        }
    }

    /// Sends a MAD to the SA, again and again until it is answered.
    pub fn ask(&mut self, from: End, mad: &Mad) -> (Ended, Vec<u8>) {
        self.send(
            from,
            Request::new(self.administrator(from), mad).retries(Retries(30)),
        )
    }

    /// Runs the query that `make` gives.
    pub fn query<R: Record>(
        &mut self,
        from: End,
        make: fn(AgentId, Address, Filter<R>) -> Query<R>,
        filter: Filter<R>,
    ) -> Result<Vec<R>, SaError> {
        let (sa, now) = (self.administrator(from), self.now);
        let host = self.host(from);
        make(host.client, sa, filter)
            .retries(Retries(30))
            .advance(&mut host.stack, now)?;
        loop {
            self.turn(Instant::NEVER);
            if let Some((ended, whole)) = self.host(from).outcome.take() {
                let reply = ended.reply().map_err(SaError::NoReply)?;
                return Ok(sa::Records::parse(&reply.mad, &whole)?.collect());
            }
        }
    }

    /// What joins a port to a group, or with the right mask creates that.
    pub fn membership(&self, port: End, group: Gid, state: JoinState) -> MemberRecord {
        let (info, node) = (self.fabric.port_info(port), self.fabric.node_info(port));
        let (info, node) = info.zip(node).expect("it is a port");
        let mut record = MemberRecord::ZERO;
        record.set_group(group);
        record.set_port(Gid::from_parts(info.gid_prefix(), node.port_guid()));
        record.set_join_state(state);
        record.set_p_key(0xffff);
        record
    }

    /// Joins a port to a group. Any but the broadcast group is created if need be.
    pub fn join(
        &mut self,
        port: End,
        group: Gid,
        state: JoinState,
    ) -> Result<MemberRecord, SaError> {
        let mask = if group == BROADCAST {
            MemberRecord::JOIN
        } else {
            MemberRecord::CREATE
        };
        Ok(self.query(
            port,
            Query::set,
            Filter::matching(self.membership(port, group, state), mask),
        )?[0])
    }

    fn administrator(&self, from: End) -> Address {
        sa::address(&self.fabric.port_info(from).expect("it is a port"))
    }

    fn host(&mut self, port: End) -> &mut Host {
        self.hosts.entry(port).or_insert_with(|| {
            let config = Config::new()
                .window(8)
                .seed(self.now.instant().as_nanos() as u32);
            let mut stack = Stack::with_storage(config, Storage::on_heap(32, 4, 1 << 24))
                .expect("the sizes are sound");
            Host {
                attachment: self.fabric.attach(port).expect("it is a port"),
                client: stack
                    .register(AgentConfig::client().rmpp())
                    .expect("it is the first"),
                stack,
                manager: None,
                due: None,
                outcome: None,
            }
        })
    }

    fn turn(&mut self, limit: Instant) {
        let now = self.now;
        self.fabric.poll(now);
        for host in self.hosts.values_mut() {
            let sweeps = host.manager.as_ref().map(|manager| manager.report().sweeps);
            host.stack.poll(
                now,
                &mut self.injector.wrap(self.fabric.port(host.attachment)),
            );
            host.work(now);
            let report = host.manager.as_ref().map(Manager::report);
            self.writes += report
                .filter(|report| Some(report.sweeps) != sweeps)
                .map_or(0, |report| report.writes);
        }
        let mut next = self.fabric.deadline();
        for host in self.hosts.values() {
            let waiting = self.fabric.port(host.attachment).deadline(now);
            next = earliest(
                earliest(next, waiting),
                host.outcome
                    .as_ref()
                    .map_or(host.due, |_| Some(Instant::ZERO)),
            );
        }
        let next = next
            .unwrap_or(Instant::NEVER)
            .min(limit)
            .max(now.deadline(POLL));
        assert_ne!(next, Instant::NEVER, "nothing will ever happen");
        self.now = Now::exact(next);
    }
}

impl Host {
    fn work(&mut self, now: Now) {
        while let Some(event) = self.stack.next_event() {
            match (event, &mut self.manager) {
                (Event::Ended(ended), _) if ended.agent == self.client => {
                    let whole = self
                        .stack
                        .bytes(&ended.message)
                        .unwrap_or_default()
                        .to_vec();
                    self.outcome = Some((ended, whole));
                }
                (event, Some(manager)) => manager.handle_event(&mut self.stack, event),
                (event, None) => panic!("nobody owns {event:?}"),
            }
        }
        let due = self
            .manager
            .as_mut()
            .and_then(|manager| manager.work(&mut self.stack, now));
        self.due = earliest(due, self.stack.deadline());
    }
}
