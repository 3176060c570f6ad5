//! `guest/scenarios.c` on the kernel and on our libibumad, judged by `docs/linux.md`.

use std::path::Path;

use crate::rig::Guest;
use mad_interop::{OPENSM, under_run};

const PAGE: &str = include_str!("../../../../docs/linux.md");
const HEADING: &str = "| Scenario | Linux | madstack | Why |";

/// A scenario, Linux's result and ours.
type Difference<'a> = [&'a str; 3];

const EXPECTED: &[Difference<'static>] = &[
    ["Length field of a timeout's record", "0", "88"],
    ["OUIs in one class", "8 then ENOMEM", "32 then ENOMEM"],
    ["Class versions 0x82 and 0x83", "ok, EINVAL", "ok, ok"],
    ["Claiming the CM's Send", "EINVAL", "ok"],
    ["Claiming an SMP class", "EPROTONOSUPPORT", "ok"],
    [
        "RMPP segment 3 before 2",
        "nothing, ACK 3/65, method 0x1 of 688 bytes",
        "ACK 1/65, ACK 3/65, method 0x1 of 688 bytes",
    ],
    [
        "RMPP STOP, as the sender sees it",
        "nothing",
        "ECONNABORTED",
    ],
    [
        "RMPP with no ACK and no retries",
        "ETIMEDOUT, sent once, no ABORT",
        "ETIMEDOUT, repeated, ABORT",
    ],
    ["RMPP response whose ACKs stop", "nothing", "ETIMEDOUT"],
    [
        "RMPP request acknowledged and unanswered",
        "ETIMEDOUT, not retried",
        "ETIMEDOUT, retried",
    ],
    [
        "RMPP TID used again at once",
        "method 0x1 of 1040 bytes, nothing",
        "method 0x1 of 1040 bytes, method 0x1 of 1041 bytes",
    ],
    [
        "RMPP single segment that claims 999 bytes",
        "ACK 1/1, method 0x1 of 256 bytes",
        "ABORT 119, nothing",
    ],
];

#[test]
fn the_manual_lists_each_difference() {
    let table = PAGE.lines().skip_while(|line| *line != HEADING).skip(2);
    let names = table.map_while(|row| Some(row.strip_prefix("| ")?.split_once(" |")?.0));
    let expected = EXPECTED.iter().map(|[name, ..]| *name);
    assert_eq!(Vec::from_iter(names), Vec::from_iter(expected));
}

fn differences<'a>(linux: &'a str, ours: &'a str) -> Vec<Difference<'a>> {
    assert_eq!(linux.lines().count(), ours.lines().count());
    let pairs = linux.lines().zip(ours.lines());
    let rows = pairs.filter(|(linux, ours)| linux != ours).map(|pair| {
        let [(name, linux), (our_name, ours)] =
            <[_; 2]>::from(pair).map(|line| line.split_once(": ").expect(line));
        assert_eq!(name, our_name);
        [name, linux, ours]
    });
    rows.collect()
}

/// The guest's very program. OpenSM gives the port its LID first.
fn on_the_drop_in() -> String {
    let initramfs = std::env::var_os("MADSTACK_GUEST_INITRAMFS").unwrap();
    let program = Path::new(&initramfs).with_file_name("root/bin/scenarios");
    let script = format!("{OPENSM} -o -t 30000 >&2; exec '{}'", program.display());
    under_run("", &script)
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn we_differ_from_linux_exactly_where_the_manual_says() {
    let guest = Guest::take();
    // The port sends to its own address.
    let mut job = guest.spawn("/bin/ip link set lo up && exec scenarios");
    let ours = on_the_drop_in();
    let linux = job.wait().join("\n");
    println!("Linux:\n{linux}\n\nmadstack:\n{ours}");

    assert_eq!(differences(&linux, &ours), EXPECTED);
}
