//! A server on a thread, and clients that behave and that do not.

#![cfg(target_os = "linux")]

use std::cell::Cell;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::{fs, iter};

use mad_core::link::kit;
use mad_core::wire::{Address, AttributeId, Class, DirectedPath, Lid, Mad, Method, Smp, Tid};
use mad_core::{Resources, Target};
use mad_interop::wait_for;
use mad_os_linux::LinuxOs;
use mad_umad_engine::{Error, Header, Notifier, PortFile, Registration, Transport};
use mad_umad_server::protocol::{self, Call};
use mad_umad_server::{Change, Connection, Listener, Remote, Server, Settings, SocketLink, Status};
use tempfile::TempDir;

/// As the manual gives it.
const MAX_UNFINISHED: usize = 65_536;
const AN_HOUR_MS: u32 = 3_600_000;

thread_local!(static IS_PORTABLE: Cell<bool> = const { Cell::new(false) });

struct Served {
    running: Option<(Notifier, JoinHandle<()>)>,
    folder: TempDir,
}

impl Served {
    fn start() -> Self {
        let is_portable = IS_PORTABLE.get();
        let folder = TempDir::new().unwrap();
        let listener = Listener::bind(&folder.path().join("socket")).unwrap();
        let (running, stop) = Notifier::pair().unwrap();
        let thread = thread::spawn(move || {
            let (settings, os) = (Settings::default(), || LinuxOs::new().unwrap());
            let host = settings
                .host(settings.simulate().unwrap(), os(), os())
                .unwrap();
            let (_ringer, bell) = Notifier::pair().unwrap();
            let server = if is_portable {
                Server::portable(listener, host, bell)
            } else {
                Server::new(listener, host, |os, source| os.inner_mut().watch(source))
            };
            server.unwrap().run(stop.as_fd(), drop).unwrap();
        });
        Self {
            running: Some((running, thread)),
            folder,
        }
    }

    fn stop(&mut self) {
        if let Some((running, thread)) = self.running.take() {
            drop(running);
            thread.join().unwrap();
        }
    }

    fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    fn open(&self, registration: Registration) -> Box<dyn PortFile> {
        let file = Remote::new(self.socket(), None).open(0).unwrap();
        assert_eq!(file.register(&registration), Ok(0));
        file
    }

    fn client(&self) -> Box<dyn PortFile> {
        self.open(Registration::default())
    }

    fn status(&self) -> Status {
        Connection::new(&self.socket()).unwrap().status().unwrap()
    }

    fn set(&self, fault: &str) {
        Connection::new(&self.socket())
            .unwrap()
            .change(Change::Set(fault.into()))
            .unwrap();
    }

    fn assert_serves(&self) {
        let client = self.client();
        ask(&*client, "0,1", 1).unwrap();
        assert_eq!(next(&*client), (0, 1));
    }

    /// Writes `bytes`, and gives what comes back before the server hangs up.
    fn rubbish(&self, bytes: &[u8]) -> String {
        let mut socket = UnixStream::connect(self.socket()).unwrap();
        socket.write_all(bytes).unwrap();
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer).unwrap();
        String::from_utf8_lossy(&answer).into()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.stop();
    }
}

fn ask(file: &dyn PortFile, route: &str, tid: u32) -> Result<(), Error> {
    let path = route.parse().unwrap();
    let mut mad = Smp::directed(Method::GET, AttributeId::NODE_INFO, 0, &path).into_inner();
    mad.set_tid(Tid(tid.into()));
    let header = Header {
        timeout_ms: AN_HOUR_MS,
        ..Header::for_peer(&Address::DIRECTED)
    };
    file.send(&header, mad.as_bytes())
}

/// The status and the TID of the next message.
fn next(file: &dyn PortFile) -> (u32, u32) {
    wait_for("a message", || {
        let mut found = None;
        let mut look = |header: &Header, bytes: &[u8]| {
            found = Some((header.status, Mad::from_slice(bytes).unwrap().tid().low()));
            true
        };
        file.receive(&mut look).unwrap();
        found
    })
}

#[test]
fn the_socket_is_private_and_goes_with_the_server() {
    let mut served = Served::start();
    assert_eq!(
        served.socket().metadata().unwrap().permissions().mode() & 0o077,
        0
    );
    served.stop();
    assert!(!served.socket().exists());
}

#[test]
fn only_an_abandoned_socket_is_replaced() {
    let served = Served::start();
    let [abandoned, file] = ["abandoned", "file"].map(|name| served.folder.path().join(name));
    drop(UnixListener::bind(&abandoned).unwrap());
    fs::write(&file, "precious").unwrap();

    assert!(Listener::bind(&abandoned).is_ok());
    assert!(Listener::bind(&file).is_err());
    assert!(Listener::bind(&served.socket()).is_err());
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");
    served.assert_serves();
}

#[test]
fn rubbish_is_answered_with_its_cause_and_ends_only_that_connection() {
    let served = Served::start();
    let mut newer = protocol::encode(&Call::Status, &[]).unwrap();
    newer[4] = 99;
    let unknown = protocol::encode(&"Reboot", &[]).unwrap();
    assert!(
        served
            .rubbish(b"GET / HTTP/1.1\r\n\r\n")
            .contains("not madstack")
    );
    assert!(served.rubbish(&newer).contains("version 99"));
    assert!(served.rubbish(&unknown).contains("bad head"));
    served.assert_serves();
}

#[test]
fn clients_that_stall_in_a_call_or_never_take_answers_hold_nobody_up() {
    let served = Served::start();
    let call = protocol::encode(&Call::Status, &[]).unwrap();
    let [mut halting, mut deaf] = [(); 2].map(|()| UnixStream::connect(served.socket()).unwrap());
    halting.write_all(&call[..call.len() - 1]).unwrap();

    // The listing of these is more than a socket holds.
    let waiters = [(); 3].map(|()| served.client());
    for (waiter, tid) in waiters
        .iter()
        .flat_map(|waiter| iter::repeat(waiter).zip(0..1000))
    {
        ask(&**waiter, "0,1,8", tid).unwrap();
    }
    deaf.write_all(&call).unwrap();
    deaf.read_exact(&mut [0; 1]).unwrap();
    served.assert_serves();
    assert!(served.status().ports[0].outstanding.len() > 2000);
}

#[test]
fn a_client_that_never_reads_is_stopped_and_then_gets_every_reply_in_order() {
    let served = Served::start();
    let flooder = served.client();
    let accepted = (0..1_000_000)
        .take_while(|&tid| ask(&*flooder, "0", tid).is_ok())
        .count();
    assert!(
        (MAX_UNFINISHED..MAX_UNFINISHED + 1024).contains(&accepted),
        "{accepted}"
    );
    served.assert_serves();
    for tid in 0..accepted as u32 {
        assert_eq!(next(&*flooder), (0, tid));
    }
}

#[test]
fn a_client_that_goes_loses_its_own_requests_and_no_others() {
    let served = Served::start();
    let [leaver, stayer] = [(); 2].map(|()| served.client());
    ask(&*leaver, "0,1,8", 1).unwrap();
    ask(&*stayer, "0,1,8", 2).unwrap();
    drop(leaver);
    let port = wait_for("the file to close", || {
        served.status().ports.pop().filter(|port| port.files == 1)
    });
    assert_eq!((port.agents, port.counters["cancelled"]), (1, 1));
    assert!(matches!(&port.outstanding[..], [left] if left.tid.ends_with("00000002")));
}

#[test]
fn a_server_that_has_gone_is_an_error_in_every_call() {
    let mut served = Served::start();
    let client = served.client();
    served.stop();
    let errors = [
        client.clear_ready().unwrap_err(),
        client.register(&Registration::default()).unwrap_err(),
        client.unregister(0).unwrap_err(),
        ask(&*client, "0", 1).unwrap_err(),
        Remote::new(served.socket(), None).device().unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.errno()), [libc::EIO; 5]);
}

#[test]
fn a_packet_meets_the_faults_once_in_each_direction() {
    let served = Served::start();
    let client = served.client();
    let listener = served.open(Registration {
        class: Class::SUBNET_LID_ROUTED.0,
        class_version: 1,
        methods: [1 << Method::GET.0, 0],
        ..Registration::default()
    });
    served.set("duplicate=1");
    let copies = || served.status().injected["duplicated"];

    // From one program to another there is one direction.
    let own = Remote::new(served.socket(), None).device().unwrap().ports[0].lid;
    let mad = Smp::lid_routed(Method::GET, AttributeId::SM_INFO, 0).into_inner();
    let header = Header::for_peer(&Address::subnet_management(Lid(own)));
    client.send(&header, mad.as_bytes()).unwrap();
    assert_eq!([next(&*listener), next(&*listener)], [(0, 0); 2]);
    assert_eq!(copies(), 1);

    // A node answers both copies of a request, and each answer is copied on its way back.
    ask(&*client, "0,1", 1).unwrap();
    wait_for("three spare replies", || {
        (served.status().ports[0].dropped.get("unmatched") == Some(&3)).then_some(())
    });
    assert_eq!(copies(), 1 + 3);
}

#[test]
fn the_socket_link_passes_the_kit() {
    let served = Served::start();
    let mut link = SocketLink::open(Remote::new(served.socket(), None)).unwrap();
    let mut os = LinuxOs::new().unwrap();
    os.watch(link.as_fd()).unwrap();
    let switch = Target::from(DirectedPath::new(&[1]).unwrap());
    let (get, mut resources) = (kit::node_info(switch), Resources::<24>::new());
    assert_eq!(
        kit::check(&mut os, &mut link, &mut resources, switch.request(&get)),
        Ok(())
    );
}

#[test]
fn the_portable_server_does_the_same() {
    IS_PORTABLE.set(true);
    rubbish_is_answered_with_its_cause_and_ends_only_that_connection();
    clients_that_stall_in_a_call_or_never_take_answers_hold_nobody_up();
    a_client_that_goes_loses_its_own_requests_and_no_others();
    a_server_that_has_gone_is_an_error_in_every_call();
    a_packet_meets_the_faults_once_in_each_direction();
    the_socket_link_passes_the_kit();
}
