//! A real server, on a socket in a private directory, and clients that make strange calls.

use std::io::{IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

use mad_core::wire::{Mad, Tid};
use mad_os_virtual::VirtualOs;
use mad_umad_engine::{Error, Header, Notifier, Record, Registration};
use mad_umad_server::protocol::{self, Call};
use mad_umad_server::{Change, Listener, Server, Settings};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use serde_json::Value;

use crate::input::Input;

const NAMES: [&str; 9] = [
    "ca1",
    "ca2",
    "ca1:1",
    "switch1:2",
    "loss=0.5",
    "delay=9",
    "mute=ca2",
    "clock=frozen",
    "clock=jump",
];

/// The shared memory is two rings. Each has four control words, a cache line apart, then records.
const LINE: usize = 64;
const RECORDS: usize = 256;
const RING: usize = 4 * LINE + RECORDS * size_of::<Record>();

struct Client {
    socket: UnixStream,
    /// The shared memory, and then the notifier.
    handles: Vec<OwnedFd>,
    written: u32,
}

impl Client {
    fn read(&mut self) -> Vec<u8> {
        let (mut answer, mut chunk) = (Vec::new(), [0; 4096]);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        loop {
            let mut extra = RecvAncillaryBuffer::new(&mut space);
            let into = &mut [IoSliceMut::new(&mut chunk)];
            match recvmsg(&self.socket, into, &mut extra, RecvFlags::CMSG_CLOEXEC) {
                Ok(got) if got.bytes > 0 => answer.extend(&chunk[..got.bytes]),
                _ => return answer,
            }
            if let Some(RecvAncillaryMessage::ScmRights(handles)) = extra.drain().next() {
                self.handles.extend(handles);
            }
        }
    }

    /// Sends through the ring, or else sets one of the control words.
    fn write_memory(&mut self, input: &mut Input<'_>) {
        let put = |at: usize, bytes: &[u8]| rustix::io::pwrite(&self.handles[0], bytes, at as u64);
        if input.rarely() {
            let at = input.pick(&[0, RING]) + usize::from(input.below(4)) * LINE;
            put(at, &input.near(self.written).to_ne_bytes()).unwrap();
            return;
        }
        let mut record = message(input);
        let length = input.near(record.len() as u32).to_ne_bytes();
        record.resize(size_of::<Record>(), 0);
        record[std::mem::offset_of!(Header, length)..][..4].copy_from_slice(&length);
        let place = self.written as usize % RECORDS;
        put(4 * LINE + place * record.len(), &record).unwrap();
        self.written += 1;
        put(0, &self.written.to_ne_bytes()).unwrap();
    }
}

struct Served {
    server: mad_umad_server::NetworkServer<VirtualOs>,
    /// It is always readable, so each run of the server is one turn of its loop.
    stop: (Notifier, Notifier),
}

pub(crate) fn run(bytes: &[u8]) -> bool {
    let (input, os) = (&mut Input(bytes), VirtualOs::default());
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("socket");
    let mut served = Served::new(&socket, &os);
    let mut clients = [served.open(&socket), served.open(&socket)];
    let mut has_sent = false;
    while let Some(action) = input.action(16) {
        let client = &mut clients[usize::from(input.flag())];
        if action >= 13 {
            client.write_memory(input);
            continue;
        }
        let (head, body) = call(action, input);
        let mut frame = protocol::encode(&head, &[&body]).unwrap();
        if input.rarely() {
            input.patch(&mut frame);
            frame.truncate(input.near(frame.len() as u32) as usize);
        }
        match served.ask(client, &frame) {
            Some(answer) => has_sent |= head == Call::Send && answer.is_ok(),
            None => *client = served.open(&socket),
        }
        if input.rarely() {
            os.advance(input.duration());
        }
    }
    // Whatever they did, the next client is served.
    served.open(&socket);
    has_sent
}

impl Served {
    fn new(socket: &Path, os: &VirtualOs) -> Self {
        let mut settings = Settings::default();
        settings.scratch = socket.parent().map(Into::into);
        let host = settings.host(settings.simulate().unwrap(), os.clone(), os.clone());
        let server = Server::new(
            Listener::bind(socket).unwrap(),
            host.unwrap(),
            |_, _| Ok(()),
        );
        let (server, stop) = (server.unwrap(), Notifier::pair().unwrap());
        stop.0.notify().unwrap();
        Self { server, stop }
    }

    fn open(&mut self, socket: &Path) -> Client {
        let mut client = Client {
            socket: UnixStream::connect(socket).unwrap(),
            handles: Vec::new(),
            written: 0,
        };
        client.socket.set_nonblocking(true).unwrap();
        let (node, port) = (None, 0);
        let open = protocol::encode(&Call::Open { node, port }, &[]).unwrap();
        assert_eq!(self.ask(&mut client, &open), Some(Ok(Value::Null)));
        client
    }

    fn ask(&mut self, client: &mut Client, frame: &[u8]) -> Option<Result<Value, Error>> {
        client.socket.write_all(frame).ok()?;
        for _ in 0..3 {
            self.server.run(self.stop.1.as_fd(), |_| ()).unwrap();
        }
        Some(protocol::parse(&client.read()).expect("a bad answer")?.head)
    }
}

fn call(action: u8, input: &mut Input<'_>) -> (Call, Vec<u8>) {
    let call = match action {
        0 => {
            let node = input.flag().then(|| name(input));
            match (input.below(3), input.below(32)) {
                (port, 31) => Call::IssmPath { node, port },
                (port, 16..) => Call::Open { node, port },
                _ => Call::Device { node },
            }
        }
        1 => Call::Change(match input.below(4) {
            0 => Change::Set(name(input)),
            1 => Change::Clear(input.flag().then(|| name(input))),
            2 => Change::Pull(name(input)),
            _ => Change::Restore(name(input)),
        }),
        2 => Call::Status,
        3 => Call::Fetch,
        4 => Call::Unregister(input.near(0)),
        5..8 => Call::Register(Registration {
            class: input.pick(&[0, 0x81, 0x01, 0x03, 0x30, 0x07, 0xff]),
            class_version: 1,
            oui: input.near(1),
            methods: [input.byte().into(), 0],
            rmpp_version: input.pick(&[0, 1, 1, 2]),
            runs_own_rmpp: input.rarely(),
            repeats_requests: input.rarely(),
        }),
        _ => return (Call::Send, message(input)),
    };
    (call, Vec::new())
}

fn name(input: &mut Input<'_>) -> String {
    let (start, len) = (input.pick(&NAMES), input.pick(&[0, 0, 0, 1, 4, 20]));
    let kept = input.near(start.len() as u32) as usize;
    start.get(..kept).unwrap_or(start).to_owned() + &String::from_utf8_lossy(input.take(len))
}

fn message(input: &mut Input<'_>) -> Vec<u8> {
    let mut packet = crate::mad::packet(input);
    packet.mad.set_tid(Tid(input.byte().into()));
    let header = Header {
        agent: input.near(0),
        timeout_ms: input.pick(&[0, 1, 200, u32::MAX]),
        retries: input.near(1),
        ..Header::for_peer(&packet.peer)
    };
    let mut body = [bytemuck::bytes_of(&header), packet.mad.as_bytes()].concat();
    // The Active flag of RMPP.
    body[Header::LEN + 26] |= u8::from(input.flag());
    let len = input.pick(&[Mad::LEN, Mad::LEN, Mad::LEN, 1000, 40, 23]);
    body.resize(input.near((Header::LEN + len) as u32) as usize % 4096, 0);
    input.patch(&mut body);
    body
}
