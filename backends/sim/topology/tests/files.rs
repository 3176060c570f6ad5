//! Topology files, as tools write them and as people save them.

use std::fs;

use mad_core::attr::NodeType;
use mad_core::wire::{Guid, Lid};
use mad_topology::{NodeIndex, Topology};
use proptest::prelude::*;

/// A loopback cable, a two-port CA, a router, and descriptions that look like syntax.
const AWKWARD: &str = include_str!("fixtures/awkward.topo");

fn parse(text: &str) -> Topology {
    Topology::parse(text, "t").unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn refusal(text: &str) -> String {
    Topology::parse(text, "t").unwrap_err().to_string()
}

fn written(fabric: &Topology) -> String {
    let mut text = Vec::new();
    fabric.write_ibnetdiscover("a sample", &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn read_bytes(bytes: &[u8]) -> Result<Topology, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Topology::read(&file).map_err(|error| error.to_string())
}

#[test]
fn a_dump_keeps_its_guids_descriptions_lids_and_rates() {
    let fabric = parse(AWKWARD);
    let [leaf, old, host, router] = fabric.nodes() else {
        panic!("{fabric:?}");
    };
    assert_eq!(
        [&leaf.description, &old.description],
        ["leaf #1", "the \"old\" one"]
    );
    assert_eq!((leaf.vendor_id.0, leaf.device_id), (0x2c9, 0xd2f2));
    assert_eq!(leaf.system_guid, Guid(0x2c90300000aaa));
    assert!(leaf.enhanced_port_0 && !old.enhanced_port_0);
    assert_eq!(router.node_type, NodeType::ROUTER);
    let port = &host.ports()[2];
    assert_eq!(
        (port.guid, port.lid, port.lmc),
        (Guid(0x2c90300000112), Lid(8), 1)
    );
    let rates = fabric.cables().map(|(_, cable)| cable.rate.to_string());
    assert!(rates.eq(["4xNDR", "12xQDR", "2xHDR", "4xFDR", "1xDDR"]));
    assert_eq!(fabric.attachment_point(None), Ok(NodeIndex(2).port(2)));
}

#[test]
fn a_dump_is_written_back_as_it_was() {
    assert_eq!(written(&parse(AWKWARD)), AWKWARD);
}

#[test]
fn the_way_a_dump_was_saved_makes_no_difference() {
    let edits: [&[(&str, &str)]; 13] = [
        &[("\n", "\r\n")],
        &[("\n", "\r")],
        &[("#\n# Top", "\u{feff}#\n# Top")],
        &[("\t", "    "), ("\n", "  \n  ")],
        &[("\n\n", "\n")],
        &[("# Init", "\x1b[01;31m\x1b[K# Init\x1b[m")],
        &[("\n", "\n\n")],
        &[
            ("Switch", "SWITCH"),
            ("Ca", "ca"),
            ("guid=0x", "GUID = 0X"),
            ("xNDR", "Xndr"),
        ],
        &[("\"S-0002c90300000a00\"[", "\"s-0002C90300000A00\"[")],
        &[(
            "\n[3]",
            "\nibwarn: [77] _do_madrpc: recv failed: timed out\n[3]",
        )],
        &[("#\n# Top", "[root@head ~]# ibnetdiscover\n#\n# Top")],
        &[("caguid=0x2c90300000100\n", "")],
        &[
            (
                "\nvendid=0x2c9\ndevid=0xd",
                "\nChassis 1 (guid 0xaaa)\n# Spine Nodes\nvendid=0x2c9\ndevid=0xd",
            ),
            ("=0x2c90300000aaa", "=0x2c90300000aaa\t\t# Chassis 1 (Leaf)"),
            (
                "(2c90300000a00)",
                "(2c90300000a00)\t# ISR9288 Spine 1 Chip 1",
            ),
            ("[3]", "[3][ext 12]"),
            ("\nvendid=0x8f1", "\nNon-Chassis Nodes\n\nvendid=0x8f1"),
            ("xDDR", "xDDR s=2 w=1 v=4"),
        ],
    ];
    for edit in edits {
        let text = edit.iter().fold(AWKWARD.to_owned(), |text, (from, to)| {
            assert!(text.contains(from), "{from:?}");
            text.replace(from, to)
        });
        assert_eq!(parse(&text), parse(AWKWARD), "{edit:?}");
    }
}

#[test]
fn utf_16_and_latin_1_are_read() {
    let with_bom = format!("\u{feff}{AWKWARD}");
    let utf16: Vec<u8> = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = AWKWARD.chars().map(|c| c as u8).collect();
    assert_eq!(read_bytes(&utf16), Ok(parse(AWKWARD)));
    assert_eq!(read_bytes(&latin1), Ok(parse(AWKWARD)));
}

#[test]
fn ibsims_settings_number_nodes_and_settle_rates() {
    let fabric = parse(
        "Switch 4 \"s\"\n[1] \"a\"\n[2] \"a\"[2] w=3 s=7\n[3] \"m#b\" w=12\n\
         devid=7\nvendid=9\nHca 2 \"a\" # first host\n[1] \"s\"[1]\n[2] \"s\"[2] w=1 s=3\n\
         do Dump\nmodule=\"m\"\nextspeed=3\nHca 1 \"b\"\n\
         caguid=0x500\ncaguid+16\nCa 1 \"c\"\n[1] \"d\"\nCa 1 \"d\"\n[1] \"c\"",
    );
    let nodes = fabric.nodes().iter();
    let facts: Vec<_> = nodes
        .map(|n| (&*n.description, n.guid.0, n.vendor_id.0, n.device_id))
        .collect();
    let expected = [
        ("s", 0x200000, 0, 0),
        ("first host", 0x100000, 9, 7),
        ("m#b", 0x100003, 0, 7),
        ("m#c", 0x510, 0, 7),
        ("m#d", 0x512, 0, 7),
    ];
    assert_eq!(facts, expected);
    let rates = fabric.cables().map(|(_, cable)| cable.rate.to_string());
    assert_eq!(
        rates.collect::<Vec<_>>(),
        ["4xSDR", "1xDDR", "12xSDR", "4xEDR"]
    );
}

#[test]
fn a_fault_is_reported_with_its_line_and_cause() {
    let start = "Switch 4 \"s\"\n[1] \"a\"[1] s=4\nCa 2 \"a\"\n";
    for (last_line, cause) in [
        (
            "[2] \"s\"[1]",
            "two cables on port 1 of \"s\": it already goes to \"a\"[1], by line 2",
        ),
        ("[1] \"s\"[2]", "two cables on port 1 of \"a\""),
        ("[2] \"t\"[1]", "unknown peer \"t\""),
        ("[3] \"s\"[2]", "\"a\" has ports 1 to 2"),
        ("[2] \"s\"[5]", "\"s\" has ports 1 to 4"),
        ("[2] \"s\"[0]", "no cable can go to port 0"),
        ("[300] \"s\"[2]", "a port number from 1 to 254"),
        ("[1] \"s\"[1] s=2", "no speed in common"),
        ("[1] \"s\"[1] # lid 70000", "a 16-bit LID"),
        ("[2] \"s", "the peer's id"),
        ("Ca 1 \"s\"", "already a node \"s\", from line 1"),
        ("Ca 1 \"H-0000000000200000\"", "already belongs to \"s\""),
        ("Switch 255 \"t\"", "1 to 254 ports"),
        ("Swich 8 \"t\"", "\"swich\" is not a kind of node"),
        ("Swich 8 t", "\"swich\" is not a kind of node"),
        ("Hac 1 t", "\"hac\" is not a kind of node"),
        ("sped=4", "\"sped\" is not a setting"),
        ("do Quit", "\"Quit\" has no counterpart"),
        ("do Unlink \"nobody\"[1]", "nobody"),
        ("do Error \"s\" 50 21", "attribute"),
        ("Unlink \"s\"[1]", "Unlink"),
        ("speed 4", "expected = after"),
        ("@[2] \"up\"", "aliases"),
        ("include \"absent\"", "cannot include \"absent\""),
    ] {
        let error = refusal(&format!("{start}{last_line}\n"));
        assert!(
            error.starts_with("t:4: ") && error.contains(cause),
            "{error}"
        );
    }
    assert!(refusal("hello\n").starts_with("t: there are no nodes"));
}

#[test]
fn includes_are_followed_but_not_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    let (outer, inner) = (folder.path().join("outer"), folder.path().join("inner"));
    fs::write(&outer, "Ca 1 \"a\"\n[1] \"b\"\ninclude \"inner\"").unwrap();
    fs::write(&inner, "Ca 1 \"b\"").unwrap();
    assert_eq!(Topology::read(&outer).unwrap().cables().count(), 1);
    fs::write(&inner, "\ninclude \"inner\"").unwrap();
    let error = Topology::read(&outer).unwrap_err();
    assert_eq!((error.file(), error.line()), (&*inner, Some(2)));
}

#[test]
fn input_beyond_the_limits_is_refused() {
    let nodes = |count| {
        (0..count)
            .map(|n| format!("Ca 1 \"{n}\"\n"))
            .collect::<String>()
    };
    assert!(refusal(&nodes(100_001)).starts_with("t:100001: a fabric has at most"));
    assert!(refusal(&"x".repeat(5_000)).contains("4096 bytes"));
    assert!(
        read_bytes(b"\x1f\x8b\x08\0\0\0")
            .unwrap_err()
            .contains("not a text file")
    );
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse
        .as_file()
        .set_len(Topology::MAX_FILE_BYTES + 1)
        .unwrap();
    assert!(
        Topology::read(&sparse)
            .unwrap_err()
            .to_string()
            .contains("512 MiB")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_description_stays_a_description(text in r#"([#"=\\\n\r\t é]|lid 5|1xSDR|\[2\]|\PC){0,12}"#) {
        let mut fabric = Topology::built_in();
        let describe = |fabric: &mut Topology, text: &str| {
            (0..2).for_each(|node| fabric[NodeIndex(node)].description = text.into());
        };
        describe(&mut fabric, &text);
        let read_back = parse(&written(&fabric));
        describe(&mut fabric, &text.replace(mad_core::attr::drives_terminals, " "));
        prop_assert_eq!(read_back, fabric);
    }

    #[test]
    fn a_damaged_dump_is_refused_or_read_consistently(at in 0..AWKWARD.len(), cut in 0..9usize, junk in "\\PC{0,3}") {
        let [start, end] = [at, at + cut].map(|index| AWKWARD.floor_char_boundary(index));
        let text = format!("{}{junk}{}", &AWKWARD[..start], &AWKWARD[end..]);
        if let Ok(fabric) = Topology::parse(&text, "t") {
            for (end, cable) in fabric.cables() {
                prop_assert_eq!(fabric.cable(cable.peer).map(|back| back.peer), Some(end));
            }
        }
    }
}

#[test]
fn a_damaged_line_is_refused_and_a_prompt_is_not() {
    let with = |line| format!("Switch 8 \"s\"\n{line}\nCa 1 \"a\"\n");
    for damaged in [
        "Swich \"t\"",
        "2] \"a\"[1]",
        "(3) \"a\"[1]",
        "ext_speed=8",
        "ca-guid = 7",
    ] {
        assert!(refusal(&with(damaged)).contains('2'), "{damaged}");
    }
    assert_eq!(parse(&with("\u{200b}Switch 8 \"t\"")).nodes().len(), 3);
    assert_eq!(
        parse(&with("[root@head ~]# ssh n1 \"ls\"")).nodes().len(),
        2
    );
}

#[test]
fn a_rate_counts_on_either_side_of_a_quote_in_a_comment() {
    for rate in ["4xNDR", "4xFDR10"] {
        let text = format!("Switch 8 \"s\"\n[1] \"a\"[1] # {rate} to \"rack 3\"\nCa 1 \"a\"\n");
        assert!(written(&parse(&text)).contains(rate));
    }
}

#[test]
fn ends_that_disagree_settle_on_the_lower_rate_and_an_unknown_one_gives_way() {
    for (ours, theirs, rate, best, warnings) in [
        ("# 4xQDR", "# 4xEDR", "4xQDR", "4xEDR", 1),
        ("# 4xQDR", "w=1", "1xQDR", "4xQDR", 1),
        ("# 4x???", "# 4xNDR", "4xNDR", "4xNDR", 0),
        ("# 4xZDR", "", "4x???", "4xSDR", 1),
        ("# ?xHDR", "", "?xHDR", "4xHDR", 1),
    ] {
        let fabric = parse(&format!(
            "Ca 1 \"a\"\n[1] \"b\" {ours}\nCa 1 \"b\"\n[1] \"a\" {theirs}"
        ));
        let (_, cable) = fabric.cables().next().unwrap();
        let found = (
            cable.known.to_string(),
            cable.best.to_string(),
            fabric.warnings().len(),
        );
        assert_eq!(
            found,
            (rate.into(), best.into(), warnings),
            "{ours} {theirs}"
        );
        assert_eq!(parse(&written(&fabric)).cables().next().unwrap().1, cable);
    }
}

#[test]
fn a_listing_of_ports_gives_adapters_with_two_ports_and_any_names_in_any_order() {
    let listing = "\
        CA 4 2 0x0000000000000102 4x QDR - SW 1 2 0x0000000000000a00 ( 'a' - 'b' - 'it's' )\n\
        CA 3 1 0x0000000000000101 1x FDR10 - SW 1 1 0x0000000000000a00 ( 'a' - 'b' - 'it's' )\n\
        CA 5 1 0x0000000000000103 4x ??? - SW 1 3 0x0000000000000a00 ( 'a' - 'b' - 'it's' )\n\
        SW 1 4 0x0000000000000a00 4x SDR   'it's'";
    for text in [
        listing.to_owned(),
        Vec::from_iter(listing.lines().rev()).join("\n"),
    ] {
        let fabric = parse(&text);
        let node = |guid| &fabric[fabric.find(guid).unwrap()];
        let facts =
            ["a00", "101", "103"].map(|guid| (&*node(guid).description, node(guid).port_count()));
        assert_eq!(facts, [("it's", 4), ("a' - 'b", 2), ("a' - 'b", 1)]);
        assert_eq!(
            (node("101").ports()[2].lid, fabric.nodes().len()),
            (Lid(4), 3)
        );
        let rates = node("a00")
            .cables()
            .map(|(_, cable)| cable.known.to_string());
        assert!(rates.eq(["1xFDR10", "4xQDR", "4x???"]));
    }
}

#[test]
fn other_listings_are_refused_by_name() {
    for (text, name) in [
        ("Ca\t: 0x0002c90300000100 ports 1 \"host\"", "ibhosts"),
        (
            "Switch   : 0x0002c90300000a00 ports 8 devid 0xd2f0 vendid 0x2c9 \"leaf\"",
            "ibnetdiscover -l",
        ),
        ("CA 'mlx5_0'\n\tPort 1:\n\t\tPort GUID: 0x1", "ibstat"),
        ("SwitchName=s0 Nodes=n[1-4]", "Slurm"),
    ] {
        assert!(refusal(text).contains(name), "{}", refusal(text));
    }
}
