//! Each field's place in `mad-core`'s source, against the same field in Debian's headers.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::process::Command;

use mad_interop::{run, workspace_root};

/// A field's first bit and its length.
type Places = BTreeMap<String, (usize, usize)>;

/// The fields that a file declares: `name, set_name: T = (byte, bit, bits)` and `Name = Place<..>`,
/// and `const NAME: usize` as a place of no length. `start` picks the part after that text.
fn ours(file: &str, start: &str) -> Places {
    let source = fs::read_to_string(workspace_root().join("mad-core/src").join(file)).unwrap();
    let source = &source[source.find(start).unwrap()..];
    let end = source.find("\n}\n").filter(|_| !start.is_empty());
    let mut places = Places::new();
    for line in source[..end.unwrap_or(source.len())].lines() {
        let Some((left, right)) = line.trim().split_once(" = ") else {
            continue;
        };
        let number = |term: &str| {
            let constant = || Some(places.get(term.trim())?.0 / 8);
            let header = (term == "Mad::HEADER_LEN").then_some(24);
            term.trim().parse().ok().or_else(constant).or(header)
        };
        let sums = right
            .trim_start_matches("Place")
            .trim_matches(['(', ')', '<', '>', ';']);
        let sums = sums
            .split(',')
            .map(|sum| sum.split('+').map(number).sum::<Option<usize>>());
        let name = left
            .split([',', ':'])
            .next()
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap();
        match sums.collect::<Option<Vec<_>>>().as_deref() {
            Some(&[byte, bit, bits]) => places.insert(name.into(), (8 * byte + bit, bits)),
            Some(&[byte]) if left.ends_with("usize") => places.insert(name.into(), (8 * byte, 0)),
            _ => None,
        };
    }
    places
}

/// `pairs` has a line for each field: our name, and a C expression of `p`, a `structure`. The C
/// program finds the bits on which each expression depends.
fn theirs(structure: &str, pairs: &str) -> Places {
    let mut body = String::new();
    for (name, value) in pairs.lines().filter_map(|line| line.trim().split_once(' ')) {
        writeln!(body, "FIELD(\"{name}\", {value});").unwrap();
    }
    let source = format!(
        r#"#include <stdio.h>
#include <string.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <infiniband/umad_types.h>
#include <iba/ib_types.h>
#define AT(member) (((uint8_t *)&p->member)[0] >> 7)
#define FIELD(name, value) do {{ \
    int first = -1, count = 0; \
    for (int bit = 0; bit < 2048; bit++) {{ \
        memset(bytes, 0, sizeof bytes), bytes[bit / 8] = 0x80 >> bit % 8; \
        if ((value) != 0 && count++ == 0) first = bit; \
    }} \
    printf("%s %d %d\n", name, first, count); \
}} while (0)
int main(void) {{ _Alignas(8) uint8_t bytes[256]; {structure} *p = (void *)bytes; {body} }}"#
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.c"), source).unwrap();
    let flags = [
        "-w",
        "-fno-strict-aliasing",
        "-I/usr/include/infiniband",
        "main.c",
    ];
    run(Command::new("cc").args(flags).current_dir(&folder)).success();
    let output = run(&mut Command::new(folder.path().join("a.out"))).success();
    let place = |line: &str| {
        let [name, first, count] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        // `AT` gives only a start.
        let is_start = name.bytes().all(|byte| !byte.is_ascii_lowercase());
        let count = if is_start { 0 } else { count.parse().unwrap() };
        (name.to_owned(), (first.parse().unwrap(), count))
    };
    output.lines().map(place).collect()
}

#[test]
#[ignore = "needs libopensm-dev and libibumad-dev"]
fn the_sa_header_and_records_are_opensms() {
    let header = "
        Key *(uint64_t *)p->sm_key
        AttributeOffset p->attr_offset
        ComponentMask p->comp_mask";
    let mut fields = ours("sa/header.rs", "");
    fields.remove("WORD");
    assert_eq!(fields, theirs("struct umad_sa_packet", header));
    assert_eq!(
        ours("sa/record.rs", "impl NodeRecord {"),
        theirs("ib_node_record_t", "lid p->lid\n INFO AT(node_info)")
    );
    let path = "
        service_id p->service_id
        DESTINATION_GID AT(dgid)
        SOURCE_GID AT(sgid)
        destination_lid p->dlid
        source_lid p->slid
        flow_label ib_path_rec_flow_lbl(p)
        hop_limit ib_path_rec_hop_limit(p)
        traffic_class p->tclass
        reversible p->num_path & ~ib_path_rec_num_path(p)
        path_count ib_path_rec_num_path(p)
        p_key p->pkey
        service_level ib_path_rec_sl(p)
        mtu_selector ib_path_rec_mtu_sel(p)
        rate_selector ib_path_rec_rate_sel(p)
        lifetime_selector ib_path_rec_pkt_life_sel(p)
        mtu ib_path_rec_mtu(p)
        rate ib_path_rec_rate(p)
        packet_lifetime ib_path_rec_pkt_life(p)";
    assert_eq!(
        ours("sa/record.rs", "impl PathRecord {"),
        theirs("ib_path_rec_t", path)
    );
}

#[test]
#[ignore = "needs libopensm-dev and libibumad-dev"]
fn a_member_record_is_libibumads() {
    let member = "
        q_key p->qkey
        lid p->mlid
        mtu_selector p->mtu >> UMAD_SA_SELECTOR_SHIFT
        mtu umad_sa_get_rate_mtu_or_life(p->mtu)
        traffic_class p->tclass
        p_key p->pkey
        rate_selector p->rate >> UMAD_SA_SELECTOR_SHIFT
        rate umad_sa_get_rate_mtu_or_life(p->rate)
        lifetime_selector p->pkt_life >> UMAD_SA_SELECTOR_SHIFT
        packet_lifetime umad_sa_get_rate_mtu_or_life(p->pkt_life)
        service_level ({ uint8_t v; umad_sa_mcm_get_sl_flow_hop(p->sl_flow_hop, &v, 0, 0); v; })
        flow_label ({ uint32_t v; umad_sa_mcm_get_sl_flow_hop(p->sl_flow_hop, 0, &v, 0); v; })
        hop_limit ({ uint8_t v; umad_sa_mcm_get_sl_flow_hop(p->sl_flow_hop, 0, 0, &v); v; })
        scope ({ uint8_t v; umad_sa_mcm_get_scope_state(p->scope_state, &v, 0); v; })
        join_state ({ uint8_t v; umad_sa_mcm_get_scope_state(p->scope_state, 0, &v); v; })
        is_proxy umad_sa_mcm_get_proxy_join(p)";
    assert_eq!(
        ours("sa/member.rs", "impl MemberRecord {"),
        theirs("struct umad_sa_mcmember_record", member)
    );
}

#[test]
#[ignore = "needs libopensm-dev and libibumad-dev"]
fn a_notice_is_opensms() {
    let notice = "
        is_generic ib_notice_is_generic(p)
        kind ib_notice_get_type(p)
        producer ib_notice_get_prod_type(p)
        trap_number p->g_or_v.generic.trap_num
        issuer_lid p->issuer_lid
        switch_lid p->data_details.ntc_128.sw_lid
        subject_lid p->data_details.ntc_144.lid | p->data_details.ntc_256.lid
        subject_port p->data_details.ntc_129_131.port_num
        capabilities p->data_details.ntc_144.new_cap_mask
        has_other_changes p->data_details.ntc_144.local_changes & TRAP_144_MASK_OTHER_LOCAL_CHANGES
        has_new_priority p->data_details.ntc_144.change_flgs & TRAP_144_MASK_SM_PRIORITY_CHANGE
        refused_method p->data_details.ntc_256.method
        refused_attribute p->data_details.ntc_256.attr_id
        refused_modifier p->data_details.ntc_256.attr_mod
        refused_key p->data_details.ntc_256.mkey";
    assert_eq!(
        ours("attr/notice.rs", ""),
        theirs("ib_mad_notice_attr_t", notice)
    );
}

#[test]
#[ignore = "needs libopensm-dev and libibumad-dev"]
fn the_rmpp_header_is_opensms() {
    let header = "
        HEADER AT(rmpp_version)
        Version p->rmpp_version
        Type p->rmpp_type
        Active p->rmpp_flags & IB_RMPP_FLAG_ACTIVE
        First p->rmpp_flags & IB_RMPP_FLAG_FIRST
        Last p->rmpp_flags & IB_RMPP_FLAG_LAST
        StatusCode p->rmpp_status
        Segment p->seg_num
        LengthOrWindow p->paylen_newwin
        RMPP_HEADER_END AT(sm_key)";
    assert_eq!(ours("wire/rmpp.rs", ""), theirs("ib_sa_mad_t", header));
}

/// Our names, each with Linux's names for that field.
const CM_FIELDS: &str = "
    sender_id REQ_LOCAL_COMM_ID MRA_LOCAL_COMM_ID REJ_LOCAL_COMM_ID REP_LOCAL_COMM_ID DREQ_LOCAL_COMM_ID
    receiver_id MRA_REMOTE_COMM_ID REJ_REMOTE_COMM_ID REP_REMOTE_COMM_ID RTU_REMOTE_COMM_ID
    req_service REQ_SERVICE_ID
    req_guid REQ_LOCAL_CA_GUID
    req_qpn REQ_LOCAL_QPN
    req_resources REQ_RESPONDER_RESOURCES
    req_depth REQ_INITIATOR_DEPTH
    req_passive_timeout REQ_REMOTE_CM_RESPONSE_TIMEOUT
    req_transport REQ_TRANSPORT_SERVICE_TYPE
    req_psn REQ_STARTING_PSN
    req_active_timeout REQ_LOCAL_CM_RESPONSE_TIMEOUT
    req_retry_count REQ_RETRY_COUNT
    req_p_key REQ_PARTITION_KEY
    req_mtu REQ_PATH_PACKET_PAYLOAD_MTU
    req_rnr_retry REQ_RNR_RETRY_COUNT
    req_cm_retries REQ_MAX_CM_RETRIES
    req_active_lid REQ_PRIMARY_LOCAL_PORT_LID
    req_passive_lid REQ_PRIMARY_REMOTE_PORT_LID
    req_flow_label REQ_PRIMARY_FLOW_LABEL
    req_rate REQ_PRIMARY_PACKET_RATE
    req_traffic_class REQ_PRIMARY_TRAFFIC_CLASS
    req_hop_limit REQ_PRIMARY_HOP_LIMIT
    req_service_level REQ_PRIMARY_SL
    req_subnet_local REQ_PRIMARY_SUBNET_LOCAL
    req_ack_timeout REQ_PRIMARY_LOCAL_ACK_TIMEOUT
    rep_qpn REP_LOCAL_QPN
    rep_psn REP_STARTING_PSN
    rep_resources REP_RESPONDER_RESOURCES
    rep_depth REP_INITIATOR_DEPTH
    rep_ack_delay REP_TARGET_ACK_DELAY
    rep_failover REP_FAILOVER_ACCEPTED
    rep_rnr_retry REP_RNR_RETRY_COUNT
    rep_guid REP_LOCAL_CA_GUID
    answers MRA_MESSAGE_MRAED REJ_MESSAGE_REJECTED
    mra_timeout MRA_SERVICE_TIMEOUT
    rej_extra_len REJ_REJECTED_INFO_LENGTH
    rej_reason REJ_REASON
    dreq_receiver_qpn DREQ_REMOTE_QPN_EECN";

#[test]
#[ignore = "needs linux-headers-amd64"]
fn cm_messages_are_linuxs() {
    let trees = fs::read_dir("/usr/src").unwrap();
    let header =
        |tree: fs::DirEntry| fs::read_to_string(tree.path().join("include/rdma/ibta_vol1_c12.h"));
    let header = trees
        .flatten()
        .flat_map(header)
        .next()
        .expect("Linux's headers are installed");
    let header = header.replace("\\\n", "");
    let linuxs = |name: &str| {
        let (_, rest) = header.split_once(&format!("#define CM_{name} ")).unwrap();
        let arguments = rest.split(')').next().unwrap().split(',');
        let numbers = arguments.filter_map(|number| number.trim().parse::<usize>().ok());
        let (byte, bit, bits) = match numbers.collect::<Vec<_>>()[..] {
            [byte] => (byte, 0, 64),
            [byte, bits] => (byte, 0, bits),
            [byte, bit, bits] => (byte, bit, bits),
            _ => panic!("{name}"),
        };
        (8 * (24 + byte) + bit, bits)
    };
    let mut fields = ours("cm/message.rs", "");
    for mut names in CM_FIELDS.trim().lines().map(str::split_whitespace) {
        let ours = fields.remove(names.next().unwrap());
        names.for_each(|name| assert_eq!(ours, Some(linuxs(name)), "{name}"));
    }
    assert_eq!(fields.remove("rej_guid"), Some((linuxs("REJ_ARI").0, 64)));
    let path = fields.remove("PATH").unwrap().0;
    let gids = ["LOCAL", "REMOTE"].map(|end| linuxs(&format!("REQ_PRIMARY_{end}_PORT_GID")).0);
    assert_eq!(gids, [path + 8 * 4, path + 8 * 20]);
    assert_eq!(Vec::from_iter(fields.keys()), ["BODY"]);

    let source = fs::read_to_string(workspace_root().join("mad-core/src/cm/message.rs")).unwrap();
    for kind in ["Req", "Mra", "Rej", "Rep", "Rtu | Self::Drep", "Dreq"] {
        for name in kind.split(" | Self::").map(str::to_uppercase) {
            let byte = linuxs(&format!("{name}_PRIVATE_DATA")).0 / 8 - 24;
            assert!(
                source.contains(&format!("Self::{kind} => {byte},")),
                "{name}"
            );
        }
    }
}
