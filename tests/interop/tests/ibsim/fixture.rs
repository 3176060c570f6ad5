//! Fabrics, and ways to sweep them and compare the results.

use std::collections::BTreeSet;
use std::process::Command;

use mad_interop::{Ibsim, OPENSM, Running, madstack, run};

/// Parallel and loopback cables, a two-port CA, gaps in the ports, and mixed rates.
pub(crate) const MIXED: &str = r#"
Switch 8 "leaf" # "leaf #1" enhanced port 0 lid 1 lmc 0
[1] "one"[1] # lid 0 4xEDR
[2] "two"[2] w=1
[3] "spine"[3] w=3 s=7
[4] "spine"[5]
[7] "leaf"[8]
[8] "leaf"[7]

vendid=0x2c9
devid=0x1021
switchguid=0x2c90300000a00
Switch 6 "spine"
[1] "two"[1] # lid 0 4xFDR
[3] "leaf"[3] w=3 s=3
[5] "leaf"[4]

Hca 1 "one"
[1] "leaf"[1] # lid 4 lmc 1 "leaf #1" lid 1 4xEDR

caguid+0x100
Hca 2 "two" # "host two"
[1] "spine"[1] # lid 8 lmc 0 "spine" lid 0 4xFDR
[2] "leaf"[2] w=1
"#;

/// A dump's records, whose order means nothing, without its heading or what only we write.
pub(crate) fn records(dump: &str) -> BTreeSet<String> {
    let shared = |text: &str| {
        Vec::from_iter(text.lines().filter(|line| !line.starts_with("# ["))).join("\n")
    };
    let records = dump.split("\n\n").map(|text| shared(text.trim()));
    let records: BTreeSet<_> = records.filter(|text| text.starts_with("vendid")).collect();
    assert!(records.len() > 1, "{dump}");
    records
}

pub(crate) fn on(ibsim: &Ibsim, words: &str) -> Command {
    madstack(&format!("{words} --link {} --timeout 30000", ibsim.link()))
}

pub(crate) fn fat_tree(shape: &str) -> String {
    let words = format!("discover --format ibnetdiscover --fabric fat-tree:{shape}");
    run(&mut madstack(&words)).success()
}

pub(crate) fn ibnetdiscover(ibsim: &Ibsim, options: &str) -> String {
    run(&mut ibsim.client(&format!("ibnetdiscover -t 30000 {options}"))).success()
}

/// The long timeout is for a loaded machine: nothing here is lost.
pub(crate) fn start_opensm(ibsim: &Ibsim) -> Running {
    Running::spawn(&mut ibsim.client(&format!("{OPENSM} -t 30000")))
}
