//! Topology files: any text, or a sound file with edits. What is read must survive being written.

use std::sync::LazyLock;

use mad_topology::Topology;

use crate::input::Input;

const IBSIM: &str =
    "Switch 4 \"s\"\n[1] \"a\"[1] w=4\n[2] \"b\"[2]\n\nHca 1 \"a\"\n[1] \"s\"[1]\n\nHca 2 \"b\"\n";
const AWKWARD: &str = include_str!("../../../backends/sim/topology/tests/fixtures/awkward.topo");
static DUMP: LazyLock<String> = LazyLock::new(|| written(&Topology::load("fat-tree:2:2").unwrap()));

pub(crate) fn run(bytes: &[u8]) -> bool {
    let input = &mut Input(bytes);
    let mut text = input.pick(&[IBSIM, AWKWARD, &DUMP, ""]).as_bytes().to_vec();
    while let Some(action) = input.action(4) {
        let place = |input: &mut Input<'_>| {
            usize::from(u16::from_le_bytes([input.byte(), input.byte()])) % (text.len() + 1)
        };
        let (at, from, len) = (place(input), place(input), usize::from(input.below(64)));
        let (removed, added) = match action {
            0 => (len, Vec::new()),
            1 => (0, text[from..].iter().take(len).copied().collect()),
            2 => (0, input.take(len).to_vec()),
            _ => (1, input.take(1).to_vec()),
        };
        text.splice(at..text.len().min(at + removed), added);
    }
    let text = String::from_utf8_lossy(&text);
    // A file may name others, which are not the fuzzer's to open.
    if text.to_ascii_lowercase().contains("include") {
        return false;
    }
    match Topology::parse(&text, "fuzzed") {
        Ok(topology) => {
            let again = Topology::parse(&written(&topology), "written").unwrap();
            assert_eq!(shape(&again), shape(&topology));
            topology.cables().count() > 0
        }
        Err(error) => {
            let is_safe = |c: char| !c.is_control() || c == '\n';
            assert!(error.to_string().chars().all(is_safe), "{error:?}");
            false
        }
    }
}

fn written(topology: &Topology) -> String {
    let mut text = Vec::new();
    topology.write_ibnetdiscover("fuzzed", &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn shape(topology: &Topology) -> (usize, usize) {
    (topology.nodes().len(), topology.cables().count())
}
