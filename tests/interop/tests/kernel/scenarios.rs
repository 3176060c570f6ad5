//! `guest/scenarios.c` on the kernel and on our libibumad, judged by `docs/linux.md`.

use std::path::Path;

use crate::rig::Guest;
use mad_interop::{OPENSM, under_run};

const PAGE: &str = include_str!("../../../../docs/linux.md");
const HEADING: &str = "| Scenario | Linux | madstack | Why |";

/// A scenario, Linux's result and ours.
type Difference<'a> = [&'a str; 3];

fn listed() -> Vec<Difference<'static>> {
    let table = PAGE.lines().skip_while(|line| *line != HEADING).skip(2);
    let rows = table.take_while(|line| line.starts_with('|')).map(|row| {
        let cells: Vec<_> = row.split('|').map(|c| c.trim_matches([' ', '`'])).collect();
        assert!(!cells[4].is_empty(), "no reason is given: {row}");
        [cells[1], cells[2], cells[3]]
    });
    rows.collect()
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

    let (found, listed) = (differences(&linux, &ours), listed());
    let unlisted: Vec<_> = found.iter().filter(|row| !listed.contains(row)).collect();
    let gone: Vec<_> = listed.iter().filter(|row| !found.contains(row)).collect();
    assert!(
        unlisted.is_empty() && gone.is_empty(),
        "not in docs/linux.md: {unlisted:#?}\nin docs/linux.md, and not seen: {gone:#?}"
    );
}
