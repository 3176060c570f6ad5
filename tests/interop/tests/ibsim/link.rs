//! `IbsimLink`, and the slots that ibsim gives its clients.

use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;

use mad_core::attr::{Attribute, Capabilities, NodeInfo};
use mad_core::link::{Link, Received, SendToken, kit};
use mad_core::wire::{Address, DirectedPath, Guid, Method, Packet, Smp, Tid};
use mad_core::{Resources, Target};
use mad_interop::{Ibsim, Running, run, wait_for};
use mad_link_ibsim::IbsimLink;
use mad_link_umad::UmadLink;
use mad_os_linux::LinuxOs;
use mad_osal::{Instant, Now};
use tempfile::NamedTempFile;

use crate::fixture::{MIXED, on};

const IBSIM_CLIENTS: usize = 10;

fn assert_all_slots_are_free(ibsim: &Ibsim) {
    let links = (0..IBSIM_CLIENTS).map(|_| IbsimLink::connect(ibsim.name(), None));
    links.collect::<Result<Vec<_>, _>>().unwrap();
}

#[test]
#[ignore = "needs ibsim"]
fn all_64_bits_of_a_tid_come_back() {
    let ibsim = Ibsim::start(MIXED);
    let _in_slot_0 = IbsimLink::connect(ibsim.name(), None).unwrap();
    let mut link = IbsimLink::connect(ibsim.name(), None).unwrap();
    let mut mad = Smp::directed(Method::GET, NodeInfo::ID, 0, &DirectedPath::LOCAL).into_inner();
    let (tid, now) = (Tid(0xfedc_ba98_7654_3210), Now::exact(Instant::ZERO));
    mad.set_tid(tid);
    let mut packet = Packet {
        peer: Address::DIRECTED,
        mad,
    };
    link.transmit(now, &packet, SendToken::UNTRACKED).unwrap();
    assert_eq!(
        wait_for("the reply", || link.receive(now, &mut packet)),
        Received::Packet
    );
    assert_eq!(
        (packet.mad.method(), packet.mad.tid()),
        (Method::GET_RESPONSE, tid)
    );
}

#[test]
#[ignore = "needs ibsim"]
fn the_link_gives_its_ports_attributes_and_clears_is_sm_when_dropped() {
    let ibsim = Ibsim::start(MIXED);
    let [watcher, mut manager] =
        [(); 2].map(|()| IbsimLink::connect(ibsim.name(), Some("one")).unwrap());
    assert_eq!(watcher.node_info().unwrap().port_guid(), Guid(0x10_0001));
    assert_eq!(watcher.p_keys().unwrap()[..2], [0xffff, 0]);
    let is_sm = || {
        watcher
            .port_info()
            .unwrap()
            .capabilities()
            .contains(Capabilities::IS_SM)
    };
    manager.set_is_sm(true).unwrap();
    assert!(is_sm());
    drop(manager);
    assert!(!is_sm());
}

#[test]
#[ignore = "needs ibsim"]
fn the_slot_is_freed_at_the_end_and_on_ctrl_c() {
    let ibsim = Ibsim::start(MIXED);
    run(&mut on(&ibsim, "discover")).success();
    assert_all_slots_are_free(&ibsim);

    let capture = NamedTempFile::new().unwrap();
    let mut stuck = Running::spawn(
        on(&ibsim, "discover --fault loss=1")
            .arg("--pcap")
            .arg(capture.path()),
    );
    let captured = || capture.as_file().metadata().unwrap().len();
    stuck.wait_for("its first request", |_| (captured() > 256).then_some(()));
    stuck.signal("INT");
    assert_eq!(stuck.finish().status.signal(), Some(2));
    assert_all_slots_are_free(&ibsim);
}

#[test]
#[ignore = "needs ibsim"]
fn the_link_passes_the_kit() {
    let ibsim = Ibsim::start(MIXED);
    let link = IbsimLink::connect(ibsim.name(), Some("one")).unwrap();
    assert_passes_the_kit(link);
}

#[test]
#[ignore = "needs ibsim"]
fn the_umad_link_passes_the_kit() {
    // Only a process that starts under `ibsim-run` finds ibsim in the kernel's place.
    if std::env::var_os("IS_UNDER_IBSIM").is_some() {
        return assert_passes_the_kit(UmadLink::open(None, None).unwrap());
    }
    let ibsim = Ibsim::start(MIXED);
    let mut again = ibsim.client("");
    again.arg(std::env::current_exe().unwrap());
    again.args(["--ignored", "the_umad_link_passes_the_kit"]);
    again.env("IS_UNDER_IBSIM", "1").env("SIM_HOST", "one");
    assert!(run(&mut again).success().contains("1 passed"));
}

fn assert_passes_the_kit(mut link: impl Link + AsFd) {
    let mut os = LinuxOs::new().unwrap();
    os.watch(link.as_fd()).unwrap();
    let switch = Target::from(DirectedPath::new(&[1]).unwrap());
    let (get, mut resources) = (kit::node_info(switch), Resources::<24>::new());
    assert_eq!(
        kit::check(&mut os, &mut link, &mut resources, switch.request(&get)),
        Ok(())
    );
}
